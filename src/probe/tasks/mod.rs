//! V8's marks, on the path that most take under load: it follows the shape of tasks, counts them and their
//! microtasks, and reads the clock once for each drain. It hands over to [`timed`] for the tasks of a slice, and in
//! the middle of any task that proves to be rare.

mod shape;
mod slices;
mod timed;

use super::{Clocks, Probe};
use crate::exchange::message::{Kind, NOTABLE_TASK};
use crate::model::MILLISECOND;
use crate::model::series::{Phase, Series};
use shape::{Before, Shape, State};
use slices::Slices;
use timed::Timing;

/// The sampler's ticks place the start of a drain closely enough to tell whether it lasted this long.
const SHORTEST_SIGHTED_LIMIT: u64 = 10 * MILLISECOND;

/// An instant, with all GC time before it.
#[derive(Clone, Copy, Default)]
struct Stamp {
    at: u64,
    gc: u64,
}

pub(super) struct Tasks {
    shape: Shape,
    /// Every drain is to have our microtask at its head, and not only those that are timed.
    marks_all_drains: bool,
    /// Where the open task began.
    start: Option<Stamp>,
    /// The latest reading of the clock.
    last: Stamp,
    /// A task that has lasted this long is timed from there on, and stands for itself alone.
    notable: u64,
    /// Those that ended in the phase under way, and were not recorded.
    untimed: u64,
    slices: Slices,
    /// `None` while marks take the short path.
    timing: Option<Timing>,
}

impl Tasks {
    pub fn new(seed: u64) -> Self {
        Self {
            shape: Shape::default(),
            marks_all_drains: true,
            start: None,
            last: Stamp::default(),
            notable: NOTABLE_TASK,
            untimed: 0,
            slices: Slices::new(seed),
            timing: Some(Timing::default()),
        }
    }

    /// The budget is in force, so the kernel is asked less often too.
    pub fn is_under_load(&self) -> bool {
        self.slices.weight > 1
    }
}

impl<C: Clocks> Probe<C> {
    /// Follows a change of thresholds or features.
    pub(super) fn set_budget(&mut self) {
        let (limits, features, now) = (self.thresholds, self.features, self.clocks.now());
        self.tasks.notable = NOTABLE_TASK.min(limits.large_drain_duration);
        self.tasks.marks_all_drains = !features.sampler || limits.large_drain_duration < SHORTEST_SIGHTED_LIMIT;
        // Without the count, only its length tells a drain with work from an empty one.
        self.tasks.slices.set_budgeted(limits.is_budgeted && features.microtask_count, now);
        self.live().is_budgeted.set(limits.is_budgeted.into());
        self.live().wants_timing.set(1);
    }

    /// `in_drain` is V8's answer, which tells a call that a microtask makes from one that the loop makes.
    #[inline]
    pub fn call_entered(&mut self, in_drain: impl FnOnce() -> bool) {
        if self.tasks.shape.in_call() || in_drain() {
            return;
        }
        if self.tasks.shape.state == State::Idle {
            self.note_wake();
        }
        if self.wants_timing() {
            return self.time_call();
        }
        if self.tasks.shape.enter(self.in_list_phase()) {
            self.open_untimed_task();
        } else if self.tasks.shape.state == State::Undecided {
            self.live().task_since.set(self.tasks.last.at);
        }
    }

    #[inline]
    pub fn call_completed(&mut self) {
        if !self.tasks.shape.in_call() {
            return;
        }
        if self.wants_timing() {
            return self.time_return();
        }
        if self.tasks.shape.complete() {
            self.open_untimed_task();
        } else if self.tasks.shape.state == State::Idle {
            self.close_untimed_task();
            self.live().task_since.set(0);
        }
    }

    /// Our own microtask ran, ahead of all others in the queue.
    #[inline]
    pub fn drain_started(&mut self) {
        self.note_wake();
        if self.wants_timing() {
            return self.time_drain_start();
        }
        let now = self.clocks.now();
        self.live().seen_outside_drain_at.set(now);
        self.live().seen_in_drain_at.set(now);
    }

    /// `executed` leaves out our own microtasks, and is `None` where V8's counter cannot be read.
    /// Gives whether the next drain is to have our microtask at its head.
    #[inline]
    pub fn drain_ended(&mut self, executed: Option<u64>) -> bool {
        let is_ordinary = !self.wants_timing()
            && executed.is_some_and(|count| count < self.thresholds.large_drain_microtasks && self.pass_drain(count));
        if !is_ordinary {
            self.time_drain_end(executed);
        }
        self.tasks.marks_all_drains || self.tasks.timing.is_some()
    }

    /// False, with nothing changed, if the drain or its task needs a closer look.
    #[inline]
    fn pass_drain(&mut self, executed: u64) -> bool {
        let (mut shape, in_list_phase) = (self.tasks.shape, self.in_list_phase());
        match shape.drain(executed == 0, in_list_phase) {
            Before::Nothing => return executed == 0,
            Before::ListAfterAll => return false,
            Before::Callback | Before::Ticks => {}
        }
        let now = self.read_clock();
        if self.tasks.start.is_none_or(|start| now.at >= start.at + self.tasks.notable) {
            return false;
        }
        self.mark(now);
        self.tasks.shape = shape;
        if executed > 0 {
            self.count_microtasks(executed);
        }
        if !shape.in_call() {
            self.live().task_since.set(0);
        } else if shape.list_goes_on(in_list_phase) {
            self.open_untimed_task();
        }
        true
    }

    #[inline]
    fn count_microtasks(&mut self, executed: u64) {
        self.work.microtasks += executed;
        match self.live().small_drains.get(executed as usize) {
            Some(drains) => drains.add(1),
            None => self.outbox.push_count(Kind::of(Series::PerDrain), executed),
        }
    }

    /// It begins at the latest reading of the clock, so it also has the native work that led to it.
    #[inline]
    fn open_untimed_task(&mut self) {
        self.close_untimed_task();
        self.tasks.start = Some(self.tasks.last);
        self.live().task_since.set(self.tasks.last.at);
        self.tasks.slices.until_next -= 1;
        if self.tasks.slices.until_next == 0 {
            self.live().wants_timing.set(1);
        }
    }

    #[inline]
    fn close_untimed_task(&mut self) {
        if let Some(start) = self.tasks.start.take() {
            self.count_untimed_task(self.tasks.last.at - start.at);
        }
    }

    #[inline]
    fn count_untimed_task(&mut self, duration: u64) {
        self.tasks.untimed += 1;
        self.work.in_untimed_tasks += duration;
    }

    /// A phase ends, and any task with it.
    #[inline]
    pub(super) fn end_tasks(&mut self, now: u64) {
        if self.tasks.shape.state != State::Idle || self.tasks.untimed > 0 || self.in_marked_drain() {
            self.become_idle();
        }
        self.mark(Stamp { at: now, gc: self.gc.total });
    }

    /// Out of line, to keep the markers short when no task ran.
    #[inline(never)]
    fn become_idle(&mut self) {
        self.tasks.shape.state = State::Idle;
        match self.tasks.timing {
            Some(_) => self.end_timed_tasks(),
            None => self.close_untimed_task(),
        }
        let untimed = std::mem::take(&mut self.tasks.untimed);
        self.work.tasks += untimed;
        if let Some(phase) = self.phase() {
            self.live().untimed_tasks[phase as usize].add(untimed);
        }
        self.live().task_since.set(0);
    }

    /// The loop has slept since the clock was last read.
    pub(super) fn resume_tasks(&mut self) {
        // A task is being timed, or native work has been sighted, and either needs to know of the time until now.
        if !self.wants_timing() {
            let now = self.stamp();
            self.tasks.slices.review(now.at);
            if self.tasks.slices.until_next == 0 {
                self.live().wants_timing.set(1);
            }
        }
    }

    #[inline]
    fn wants_timing(&self) -> bool {
        self.live().wants_timing.get() != 0
    }

    #[inline]
    fn in_list_phase(&self) -> bool {
        self.phase().is_none_or(Phase::runs_lists)
    }

    #[inline]
    fn read_clock(&mut self) -> Stamp {
        Stamp { at: self.clocks.now(), gc: self.gc.total }
    }

    #[inline]
    fn mark(&mut self, now: Stamp) {
        self.tasks.last = now;
        self.live().marked_at.set(now.at);
    }

    #[inline]
    fn stamp(&mut self) -> Stamp {
        let now = self.read_clock();
        self.mark(now);
        now
    }
}
