//! Finds where tasks begin, in the sequence of V8's call and microtask callbacks. It reads no clock.
//!
//! Node enters JavaScript in these shapes (`[ ]` is a call from native code, `d` a drain):
//!
//! ```text
//! [callback] d                      no tick was queued
//! [callback] [ticks d]              ticks were queued
//! [callback] d [ticks d]            a microtask queued a tick
//! [timer d timer d timer] d         a list of timers or immediates
//! ```
//!
//! So a call that follows a task is its nextTick run exactly when a drain ends inside it.

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum State {
    #[default]
    Idle,
    Drained,
    /// The callback has returned, and its drain is due.
    Returned,
    /// In a callback, or in a list of them.
    Callback,
    /// In a call that follows a callback with no drain between: more of the same task either way.
    Continuation,
    /// In a call that follows a drain: the task's nextTick run, or the next task.
    Undecided,
    Ticks,
}

/// What a drain followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Before {
    Callback,
    Ticks,
    /// The next callback of a list, which had been taken for ticks. A task began where the call resumed.
    ListAfterAll,
    /// No JavaScript: native code settled a promise. Unless it is empty, a task began with the drain.
    Nothing,
}

#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub state: State,
    last_drain_was_empty: bool,
}

impl Shape {
    #[inline]
    pub fn in_call(self) -> bool {
        self.state >= State::Callback
    }

    /// A call begins. Gives whether a task begins with it.
    #[inline]
    pub fn enter(&mut self, in_list_phase: bool) -> bool {
        self.state = match self.state {
            State::Returned => State::Continuation,
            State::Drained if !(self.last_drain_was_empty && in_list_phase) => State::Undecided,
            _ => State::Callback,
        };
        self.state == State::Callback
    }

    /// The call ends. Gives whether it has turned out to be a task of its own.
    #[inline]
    pub fn complete(&mut self) -> bool {
        let before = self.state;
        self.state = if before == State::Ticks { State::Idle } else { State::Returned };
        before == State::Undecided
    }

    /// A drain ends.
    #[inline]
    pub fn drain(&mut self, is_empty: bool, in_list_phase: bool) -> Before {
        let (before, state) = match self.state {
            // Node repeats a nextTick run only after a drain with work.
            State::Ticks if self.last_drain_was_empty && in_list_phase => (Before::ListAfterAll, State::Callback),
            State::Continuation | State::Undecided | State::Ticks => (Before::Ticks, State::Ticks),
            State::Idle | State::Drained if is_empty => return Before::Nothing,
            State::Idle | State::Drained => (Before::Nothing, State::Drained),
            State::Returned => (Before::Callback, State::Drained),
            State::Callback => (Before::Callback, State::Callback),
        };
        *self = Self { state, last_drain_was_empty: is_empty };
        before
    }

    /// After a drain: whether the next task of a list begins.
    #[inline]
    pub fn list_goes_on(self, in_list_phase: bool) -> bool {
        self.state == State::Callback && in_list_phase
    }
}
