//! Finds tasks, drains and nextTick runs in the sequence of V8's call and microtask callbacks.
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

use super::{Clocks, Probe};
use crate::exchange::message::{FEW_MICROTASKS, Kind, LONG_TASK, LongTask, MANY_MICROTASKS, Message, Task};
use crate::model::series::{Phase, Series};
use crate::model::{MICROSECOND, SECOND};

/// Without the microtask count, only its length tells a drain with work from an empty one.
const SHORTEST_UNCOUNTED_DRAIN: u64 = 10 * MICROSECOND;
/// Keeps a sum of squares far from its limit.
const LONGEST_SQUARED: u64 = 10 * SECOND;

/// An instant, with all GC time before it.
#[derive(Clone, Copy, Default)]
struct Stamp {
    at: u64,
    gc: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Idle,
    /// In a callback, or in a list of them.
    Callback,
    /// In a call that follows a callback with no drain between: more of the same task either way.
    Continuation,
    /// In a call that follows a drain: the task's nextTick run, or the next task.
    Undecided,
    Ticks,
    /// The callback has returned, and its drain is due.
    Returned,
    Drained,
}

#[derive(Default)]
pub(super) struct Tasks {
    state: State,
    /// The open task, and the GC time before it.
    open: Option<(Task, u64)>,
    /// Where the open task ends, as far as is known.
    end: Stamp,
    /// Where the call under way began, or resumed after a drain.
    resumed: Stamp,
    drain_start: Option<Stamp>,
    last_drain_was_empty: bool,
    in_ticks: u64,
    possible_storms: u8,
}

impl Tasks {
    fn in_call(&self) -> bool {
        matches!(self.state, State::Callback | State::Continuation | State::Undecided | State::Ticks)
    }

    pub fn in_drain(&self) -> bool {
        self.drain_start.is_some()
    }
}

impl<C: Clocks> Probe<C> {
    /// V8's hooks were installed from JavaScript, so a task is already under way.
    pub fn join_task(&mut self, in_drain: bool) {
        if self.iteration.is_none() {
            return;
        }
        let now = self.stamp();
        self.open_task(now);
        self.tasks.resumed = now;
        self.tasks.drain_start = in_drain.then_some(now);
        self.tasks.state = if in_drain { State::Returned } else { State::Callback };
    }

    /// Ends the task under way here, because no further mark will come.
    pub(super) fn interrupt_task(&mut self) {
        if self.tasks.in_drain() || self.tasks.in_call() {
            if self.tasks.state == State::Undecided {
                self.open_task(self.tasks.resumed);
            }
            let now = self.stamp();
            if let (Some((task, _)), Some(start)) = (&mut self.tasks.open, self.tasks.drain_start) {
                task.in_microtasks += now.at - start.at;
            }
            self.tasks.end = now;
        }
        self.tasks.drain_start = None;
        self.end_tasks();
    }

    /// A phase ends, and any task with it.
    #[inline]
    pub(super) fn end_tasks(&mut self) {
        if self.tasks.state != State::Idle || self.tasks.in_drain() {
            self.become_idle();
        }
    }

    /// Out of line, to keep the markers short when no task ran.
    #[inline(never)]
    fn become_idle(&mut self) {
        self.close_task();
        self.tasks.state = State::Idle;
        self.tasks.drain_start = None;
        self.live().task_since.set(0);
    }

    #[inline]
    pub fn call_entered(&mut self) {
        if self.tasks.in_call() || self.tasks.in_drain() || self.iteration.is_none() {
            return;
        }
        self.note_wake();
        let now = self.stamp();
        self.tasks.resumed = now;
        let ticks_may_follow = !(self.tasks.last_drain_was_empty && self.in_list_phase());
        self.tasks.state = match self.tasks.state {
            State::Returned => State::Continuation,
            State::Drained if ticks_may_follow => {
                self.live().task_since.set(now.at);
                State::Undecided
            }
            _ => {
                self.open_task(now);
                State::Callback
            }
        };
    }

    #[inline]
    pub fn call_completed(&mut self) {
        if !self.tasks.in_call() {
            return;
        }
        if self.tasks.state == State::Undecided {
            self.open_task(self.tasks.resumed);
        }
        self.tasks.end = self.stamp();
        match self.tasks.state {
            State::Ticks => self.end_tasks(),
            _ => self.tasks.state = State::Returned,
        }
    }

    /// Our own microtask ran, ahead of all others in the queue.
    #[inline]
    pub fn drain_started(&mut self) {
        if self.tasks.in_drain() || self.iteration.is_none() {
            return;
        }
        self.note_wake();
        let start = if self.tasks.state == State::Returned { self.tasks.end } else { self.stamp() };
        self.tasks.drain_start = Some(start);
        if matches!(self.tasks.state, State::Idle | State::Drained) {
            self.live().task_since.set(start.at);
        }
    }

    /// `executed` leaves out our own microtasks, and is `None` where V8's counter cannot be read.
    #[inline]
    pub fn drain_ended(&mut self, executed: Option<u64>) {
        let Some(start) = self.tasks.drain_start.take() else { return };
        let end = if executed == Some(0) { start } else { self.stamp() };
        let duration = end.at - start.at;
        let empty = executed.map_or(duration < SHORTEST_UNCOUNTED_DRAIN, |executed| executed == 0);

        match self.tasks.state {
            // Node repeats a nextTick run only after a drain with work, so this call is a list after all.
            State::Ticks if self.tasks.last_drain_was_empty && self.in_list_phase() => {
                self.open_task(self.tasks.resumed);
                self.tasks.state = State::Callback;
            }
            State::Continuation | State::Undecided | State::Ticks => {
                self.tasks.in_ticks += start.at - self.tasks.resumed.at;
                self.tasks.state = State::Ticks;
            }
            State::Idle | State::Drained if empty => return self.live().task_since.set(0),
            // Native code settled a promise without calling into JavaScript.
            State::Idle | State::Drained => self.open_task(start),
            State::Callback | State::Returned => {}
        }
        if !empty {
            self.record_drain(duration, executed);
        }
        self.tasks.last_drain_was_empty = empty;
        self.tasks.end = end;
        self.tasks.resumed = end;
        if !self.tasks.in_call() {
            self.tasks.state = State::Drained;
            self.live().task_since.set(0);
        } else if self.tasks.state == State::Callback && self.in_list_phase() {
            self.open_task(end);
        }
    }

    pub(super) fn in_drain(&self) -> bool {
        self.tasks.in_drain()
    }

    fn in_list_phase(&self) -> bool {
        self.phase().is_none_or(Phase::runs_lists)
    }

    #[inline]
    fn stamp(&mut self) -> Stamp {
        Stamp { at: self.clocks.now(), gc: self.gc.total }
    }

    fn record_drain(&mut self, duration: u64, executed: Option<u64>) {
        let kind = self.kind_of_drain(duration, executed);
        match executed {
            Some(executed) => self.outbox.push_together([(kind, duration), (Kind::of(Series::PerDrain), executed)]),
            None => self.outbox.push(kind, duration),
        }
        self.work.microtasks += executed.unwrap_or(0);
        if let Some((task, _)) = &mut self.tasks.open {
            task.in_microtasks += duration;
            task.microtasks =
                executed.map(|more| task.microtasks.unwrap_or(0).saturating_add(more.try_into().unwrap_or(u32::MAX)));
        }
    }

    #[inline]
    fn kind_of_drain(&mut self, duration: u64, executed: Option<u64>) -> Kind {
        let count = executed.unwrap_or(0);
        if count >= self.thresholds.large_drain_microtasks {
            return Kind::STORM;
        }
        if duration < self.thresholds.large_drain_duration {
            return Kind::of(Series::Drains);
        }
        let starved = self.read_starvation(duration);
        if let Some((task, _)) = &mut self.tasks.open {
            task.starved += starved;
        }
        if duration - starved < self.thresholds.large_drain_duration {
            return Kind::of(Series::Drains);
        }
        let will_be_sampled = self.features.stacks && duration >= LONG_TASK;
        self.tasks.possible_storms =
            self.tasks.possible_storms.saturating_add((will_be_sampled && count > FEW_MICROTASKS).into());
        if !will_be_sampled && count >= MANY_MICROTASKS { Kind::STORM } else { Kind::LARGE_DRAIN }
    }

    #[inline]
    fn open_task(&mut self, start: Stamp) {
        self.close_task();
        if start.at >= self.tasks.end.at + LONG_TASK && self.features.sampler {
            self.report_native_work(start);
        }
        self.tasks.open = Some((Task { start: start.at, ..Task::default() }, start.gc));
        self.tasks.end = start;
        self.live().task_since.set(start.at);
    }

    /// Node can work for long before it calls into JavaScript, as when it decodes a worker's message.
    #[inline(never)]
    fn report_native_work(&mut self, until: Stamp) {
        let start = self.awake_since().max(self.tasks.end.at);
        let duration = until.at.saturating_sub(start);
        if duration >= LONG_TASK {
            let (in_gc, starved) = ((until.gc - self.tasks.end.gc).min(duration), self.read_starvation(duration));
            self.work.longest_native = std::cmp::max_by_key(self.work.longest_native, (start, duration), |each| each.1);
            self.send_long_task(Task { start, end: until.at, in_gc, starved, ..Task::default() }, true);
        }
    }

    fn send_long_task(&mut self, task: Task, is_native: bool) {
        let (phase, unanswered_since) = (self.phase(), self.live().stack_requested_at.instant());
        let possible_storms = std::mem::take(&mut self.tasks.possible_storms);
        self.outbox.send(Message::LongTask(LongTask { task, phase, unanswered_since, possible_storms, is_native }));
    }

    #[inline]
    fn close_task(&mut self) {
        let Some((mut task, gc_before)) = self.tasks.open.take() else { return };
        task.end = self.tasks.end.at;
        task.in_gc = self.tasks.end.gc - gc_before;
        task.in_next_tick = std::mem::take(&mut self.tasks.in_ticks);
        if task.in_next_tick > 0 {
            self.outbox.push(Kind::of(Series::NextTick), task.in_next_tick);
        }
        let (phase, duration) = (self.phase(), task.duration());
        self.outbox.push(phase.map_or(Kind::of(Series::Tasks), Kind::task_in), duration);
        self.work.tasks += 1;
        self.work.in_tasks += duration;
        task.starved = (task.starved + self.starved_of(duration, duration)).min(duration);
        if duration > self.work.longest.1 {
            self.work.longest = (task.start, duration);
            (self.work.in_microtasks, self.work.in_next_tick) = (task.in_microtasks, task.in_next_tick);
        }
        let own_time = duration.saturating_sub(task.in_gc + task.starved);
        let squares = &self.live().task_squares;
        squares.set(squares.get().saturating_add((own_time.min(LONGEST_SQUARED) / MICROSECOND).pow(2)));
        if duration < LONG_TASK {
            self.live().short_task_time.add(own_time);
        } else if self.features.stacks {
            self.send_long_task(task, false);
        }
    }
}
