//! V8's marks, on the path that most take under load. It hears of no call's return, so it knows no tasks, only the
//! stretches between the ends of drains. It counts their microtasks and reads the clock once for each, and hands over
//! to [`timed`] for a slice, and in the middle of anything that proves to be rare.

mod shape;
mod slices;
mod timed;

use super::{Clocks, Probe};
use crate::exchange::message::{Kind, LONG_TASK};
use crate::model::MILLISECOND;
use crate::model::series::{Phase, Series};
use slices::Slices;
use timed::Timing;

/// The sampler's ticks place the start of a drain closely enough to tell whether it lasted this long.
const SHORTEST_SIGHTED_LIMIT: u64 = 10 * MILLISECOND;

/// What V8 can say of the present moment.
pub trait Engine {
    fn in_drain(&self) -> bool;
    /// Asked only as timing is taken up, since it walks the stack.
    fn in_javascript(&self) -> bool;
}

/// What the probe needs of V8 from here on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Needs {
    /// To hear when a call returns.
    pub returns: bool,
    /// Our microtask at the head of the next drain.
    pub marker: bool,
}

/// An instant, with all GC time before it.
#[derive(Clone, Copy, Default)]
struct Stamp {
    at: u64,
    gc: u64,
}

/// What has happened in the untimed stretch under way.
#[derive(Clone, Copy, PartialEq)]
enum Stretch {
    /// Nothing, in the whole phase.
    Fresh,
    Drained,
    /// JavaScript has run.
    Called,
}

pub(super) struct Tasks {
    stretch: Stretch,
    /// Every drain is to have our microtask at its head, and not only those that are timed.
    marks_all_drains: bool,
    /// The latest reading of the clock.
    last: Stamp,
    /// A task that has lasted this long is timed from there on, and stands for itself alone.
    notable: u64,
    slices: Slices,
    /// Timers have a budget of their own, or a few would be lost among many requests. The two change places.
    other_slices: Slices,
    is_on_timers: bool,
    /// `None` while marks take the short path.
    timing: Option<Timing>,
}

impl Tasks {
    pub fn new(seed: u64) -> Self {
        Self {
            stretch: Stretch::Fresh,
            marks_all_drains: true,
            last: Stamp::default(),
            notable: LONG_TASK,
            slices: Slices::new(seed),
            other_slices: Slices::new(!seed),
            is_on_timers: false,
            timing: Some(Timing::default()),
        }
    }

    /// The budget is in force, so the kernel is asked less often too.
    pub fn is_under_load(&self) -> bool {
        self.slices.is_sparse() || self.other_slices.is_sparse()
    }
}

impl<C: Clocks> Probe<C> {
    /// Follows a change of thresholds or features.
    pub(super) fn set_budget(&mut self) {
        let (limits, features, now) = (self.thresholds, self.features, self.clocks.now());
        self.tasks.notable = LONG_TASK.min(limits.large_drain_duration);
        self.tasks.marks_all_drains = !features.sampler || limits.large_drain_duration < SHORTEST_SIGHTED_LIMIT;
        for slices in [&mut self.tasks.slices, &mut self.tasks.other_slices] {
            // Without the count, only its length tells a drain with work from an empty one.
            slices.set_budgeted(limits.is_budgeted && features.microtask_count, now);
        }
        self.live().is_budgeted.set(limits.is_budgeted.into());
        self.live().wants_timing.set(1);
    }

    /// Gives nothing unless the call is timed.
    #[inline]
    pub fn call_entered(&mut self, engine: &impl Engine) -> Option<Needs> {
        if self.tasks.stretch == Stretch::Fresh || self.wants_timing() {
            return self.look_at_call(engine);
        }
        self.tasks.stretch = Stretch::Called;
        None
    }

    #[inline(never)]
    fn look_at_call(&mut self, engine: &impl Engine) -> Option<Needs> {
        if self.in_timed_call() || engine.in_drain() {
            return None;
        }
        if self.tasks.stretch == Stretch::Fresh {
            self.begin_phase_work();
        }
        let needs = self.wants_timing().then(|| self.time_call(engine));
        self.tasks.stretch = Stretch::Called;
        needs
    }

    /// JavaScript is about to run for the first time in this phase.
    fn begin_phase_work(&mut self) {
        let has_woken = self.note_wake();
        self.choose_slices();
        if has_woken {
            // Only a sighting makes the time until now worth keeping: it may be long native work.
            let now = if self.wants_timing() { self.read_clock() } else { self.stamp() };
            self.tasks.slices.review(now.at);
            self.tasks.other_slices.review(now.at);
        }
        if self.tasks.slices.is_at_hand() {
            self.live().wants_timing.set(1);
        }
        if self.tasks.timing.is_none() {
            self.live().task_since.set(self.tasks.last.at);
        }
    }

    fn choose_slices(&mut self) {
        let is_on_timers = self.phase() == Some(Phase::Timers);
        if std::mem::replace(&mut self.tasks.is_on_timers, is_on_timers) != is_on_timers {
            std::mem::swap(&mut self.tasks.slices, &mut self.tasks.other_slices);
        }
    }

    /// Our own microtask ran, ahead of all others in the queue.
    #[inline]
    pub fn drain_started(&mut self) {
        if self.tasks.stretch == Stretch::Fresh {
            self.begin_phase_work();
            self.tasks.stretch = Stretch::Drained;
        }
        if self.tasks.timing.is_some() {
            return self.time_drain_start();
        }
        let now = self.clocks.now();
        self.live().seen_outside_drain_at.set(now);
        self.live().seen_in_drain_at.set(now);
    }

    /// `executed` leaves out our own microtasks, and is `None` where V8's counter cannot be read.
    #[inline(always)]
    pub fn drain_ended(&mut self, executed: Option<u64>, engine: &impl Engine) -> Needs {
        if !executed.is_some_and(|executed| self.pass_drain(executed)) {
            self.time_drain_end(executed, engine);
        }
        let is_timing = self.tasks.timing.is_some();
        Needs { returns: is_timing, marker: is_timing || self.tasks.marks_all_drains }
    }

    /// False, with nothing changed, if the drain or its stretch needs a closer look.
    #[inline(always)]
    fn pass_drain(&mut self, executed: u64) -> bool {
        let is_rare = self.tasks.stretch == Stretch::Fresh || executed >= self.thresholds.large_drain_microtasks;
        if is_rare || self.wants_timing() {
            return false;
        }
        let now = self.read_clock();
        let duration = now.at - self.tasks.last.at;
        if duration >= self.tasks.notable {
            return false;
        }
        self.mark(now);
        self.live().task_since.set(now.at);
        self.count_untimed_task(duration);
        if executed > 0 {
            self.count_microtasks(executed);
        }
        self.tasks.stretch = self.stretch_after_drain();
        if self.tasks.slices.pass_stretch() {
            self.live().wants_timing.set(1);
        }
        true
    }

    /// A list goes on with no further call.
    #[inline]
    fn stretch_after_drain(&self) -> Stretch {
        if self.in_list_phase() { Stretch::Called } else { Stretch::Drained }
    }

    #[inline]
    fn count_microtasks(&mut self, executed: u64) {
        self.work.microtasks += executed;
        match self.live().small_drains.get(executed as usize) {
            Some(drains) => drains.add(1),
            None => self.outbox.push_count(Kind::of(Series::PerDrain), executed),
        }
    }

    #[inline]
    fn count_untimed_task(&mut self, duration: u64) {
        self.work.tasks += 1;
        self.work.in_untimed_tasks += duration;
    }

    /// A phase ends, and any task with it.
    #[inline]
    pub(super) fn end_tasks(&mut self, now: u64) {
        if std::mem::replace(&mut self.tasks.stretch, Stretch::Fresh) != Stretch::Fresh {
            if self.tasks.timing.is_some() {
                self.end_timed_tasks();
            }
            self.live().task_since.set(0);
        }
        self.mark(Stamp { at: now, gc: self.gc.total });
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
