//! Times a task, its drains and its nextTick runs.
//!
//! A notable task is taken up in its middle. The clock was last read less than a kernel tick before it was first
//! sighted, and it has done the same thing since, so that reading stands for the marks in between.

use super::shape::{Before, State};
use super::{Clocks, Probe, Stamp};
use crate::exchange::message::{FEW_MICROTASKS, Kind, LONG_TASK, LongTask, MANY_MICROTASKS, Message, Task};
use crate::model::series::Series;
use crate::model::{MICROSECOND, SECOND};

/// Without the microtask count, only its length tells a drain with work from an empty one.
const SHORTEST_UNCOUNTED_DRAIN: u64 = 10 * MICROSECOND;
/// Keeps a sum of squares far from its limit.
const LONGEST_SQUARED: u64 = 10 * SECOND;

#[derive(Default)]
pub(super) struct Timing {
    /// The parts of the open task.
    task: Task,
    /// How many tasks it stands for; zero outside a slice.
    weight: u8,
    /// Where it ends, as far as is known.
    end: Stamp,
    /// Where the call under way began, or resumed after a drain.
    resumed: Stamp,
    drain_start: Option<Stamp>,
    possible_storms: u8,
}

impl<C: Clocks> Probe<C> {
    /// Takes up the open task, if it has been untimed so far.
    fn timing(&mut self) -> &mut Timing {
        let last = self.tasks.last;
        self.tasks.timing.get_or_insert_with(|| Timing { end: last, resumed: last, ..Timing::default() })
    }

    /// Goes back to the short path, unless a slice is at hand or the open task is notable.
    fn settle_timing(&mut self) {
        let is_wanted = |timing: &Timing| {
            let is_notable = |start: Stamp| timing.weight > 0 || self.tasks.last.at >= start.at + self.tasks.notable;
            self.tasks.start.is_some_and(is_notable) || timing.drain_start.is_some()
        };
        if self.tasks.slices.until_next > 0 && !self.tasks.timing.as_ref().is_some_and(is_wanted) {
            self.tasks.timing = None;
        }
        self.live().wants_timing.set((self.tasks.timing.is_some() || self.tasks.slices.until_next == 0).into());
        self.live().is_under_load.set(self.tasks.is_under_load().into());
    }

    /// A task is already under way: V8's hooks were installed from JavaScript, or a wait outside the loop is over.
    pub fn join_task(&mut self, in_drain: bool) {
        if self.iteration.is_none() {
            return;
        }
        let now = self.stamp();
        self.open_task(now);
        let timing = self.timing();
        (timing.resumed, timing.drain_start) = (now, in_drain.then_some(now));
        self.tasks.shape.state = if in_drain { State::Returned } else { State::Callback };
        self.settle_timing();
    }

    /// Ends the task under way here, because no further mark will come.
    pub(in crate::probe) fn interrupt_task(&mut self) {
        let (resumed, drain_start) = (self.timing().resumed, self.timing().drain_start.take());
        let now = self.stamp();
        if drain_start.is_some() || self.tasks.shape.in_call() {
            if self.tasks.shape.state == State::Undecided {
                self.open_task(resumed);
            }
            let timing = self.timing();
            timing.task.in_microtasks += drain_start.map_or(0, |start| now.at - start.at);
            timing.end = now;
        }
        self.become_idle();
        self.live().wants_timing.set(1);
    }

    pub(super) fn end_timed_tasks(&mut self) {
        self.close_task();
        self.timing().drain_start = None;
        self.settle_timing();
    }

    #[inline(never)]
    pub(super) fn time_call(&mut self) {
        if self.timing().drain_start.is_some() || self.iteration.is_none() {
            return;
        }
        let now = self.stamp();
        self.timing().resumed = now;
        if self.tasks.shape.enter(self.in_list_phase()) {
            self.open_task(now);
        } else if self.tasks.shape.state == State::Undecided {
            self.live().task_since.set(now.at);
        }
        self.settle_timing();
    }

    #[inline(never)]
    pub(super) fn time_return(&mut self) {
        let resumed = self.timing().resumed;
        if self.tasks.shape.complete() {
            self.open_task(resumed);
        }
        self.timing().end = self.stamp();
        if self.tasks.shape.state == State::Idle {
            self.live().task_since.set(0);
            return self.end_timed_tasks();
        }
        self.settle_timing();
    }

    #[inline(never)]
    pub(super) fn time_drain_start(&mut self) {
        let has_timed_return = self.has_timed_return();
        if self.timing().drain_start.is_some() || self.iteration.is_none() {
            return;
        }
        let start = if has_timed_return { self.timing().end } else { self.stamp() };
        self.timing().drain_start = Some(start);
        if self.tasks.shape.state <= State::Drained {
            self.live().task_since.set(start.at);
        }
    }

    #[inline(never)]
    pub(super) fn time_drain_end(&mut self, executed: Option<u64>) {
        if self.iteration.is_none() {
            return;
        }
        let (has_timed_return, was_sighted) = (self.has_timed_return(), self.wants_timing());
        let timing = self.timing();
        let known_start = timing.drain_start.take().or(has_timed_return.then_some(timing.end));
        let (start, end) = match known_start {
            Some(start) if executed == Some(0) => (start, start),
            Some(start) => (start, self.read_clock()),
            None => {
                let end = self.read_clock();
                (self.start_of_unmarked_drain(end, executed), end)
            }
        };
        self.mark(std::cmp::max_by_key(end, self.tasks.last, |stamp| stamp.at));
        let duration = end.at - start.at;
        let is_empty = executed.map_or(duration < SHORTEST_UNCOUNTED_DRAIN, |executed| executed == 0);

        let (resumed, in_list_phase) = (self.timing().resumed, self.in_list_phase());
        // Unless it was sighted, a task that was taken up here may have spent its time in the call before this one.
        let call_is_known = was_sighted || self.tasks.shape.state != State::Continuation;
        match self.tasks.shape.drain(is_empty, in_list_phase) {
            Before::ListAfterAll => self.open_task(resumed),
            Before::Ticks if call_is_known => self.timing().task.in_next_tick += start.at.saturating_sub(resumed.at),
            Before::Nothing if is_empty => {
                self.live().task_since.set(0);
                return self.settle_timing();
            }
            Before::Nothing => self.open_task(start),
            Before::Callback | Before::Ticks => {}
        }
        if !is_empty {
            self.record_drain(duration, executed);
        }
        let timing = self.timing();
        (timing.end, timing.resumed) = (end, end);
        if !self.tasks.shape.in_call() {
            self.live().task_since.set(0);
        } else if self.tasks.shape.list_goes_on(in_list_phase) {
            self.open_task(end);
        }
        self.settle_timing();
    }

    fn has_timed_return(&self) -> bool {
        self.tasks.timing.is_some() && self.tasks.shape.state == State::Returned
    }

    /// With no microtask of ours at its head, it began between the last sighting outside it and the first inside.
    fn start_of_unmarked_drain(&mut self, end: Stamp, executed: Option<u64>) -> Stamp {
        if executed.is_none_or(|executed| executed == 0) {
            return end;
        }
        let earliest = self.tasks.last.at.max(self.woke_unseen(end.at));
        let since_earliest = |at: u64| Some(at).filter(|&at| at >= earliest);
        let (outside, inside) = (self.live().seen_outside_drain_at.get(), self.live().seen_in_drain_at.get());
        let is_likelier_drain =
            self.tasks.shape.state <= State::Drained || executed >= Some(self.thresholds.large_drain_microtasks);
        let at = match (since_earliest(outside), since_earliest(inside)) {
            (Some(outside), Some(inside)) => outside.midpoint(inside),
            (Some(outside), None) if is_likelier_drain => outside.midpoint(end.at),
            (None, Some(_)) => earliest,
            (None, None) if is_likelier_drain => earliest,
            (_, None) => end.at,
        };
        Stamp { at: at.min(end.at), gc: self.tasks.last.gc }
    }

    pub(in crate::probe) fn in_marked_drain(&self) -> bool {
        self.tasks.timing.as_ref().is_some_and(|timing| timing.drain_start.is_some())
    }

    /// Everything that lasts as long as a large drain is seen, so it stands for itself alone.
    fn weight_of_part(&mut self, duration: u64) -> u8 {
        if duration >= self.thresholds.large_drain_duration { 1 } else { self.timing().weight }
    }

    fn record_drain(&mut self, duration: u64, executed: Option<u64>) {
        let kind = self.kind_of_drain(duration, executed);
        let weight = if kind == Kind::STORM { 1 } else { self.weight_of_part(duration) };
        match executed {
            Some(executed) if weight == 0 => self.count_microtasks(executed),
            _ => {
                self.outbox.push_drain(kind, duration, weight, executed);
                self.work.microtasks += executed.unwrap_or(0);
            }
        }
        let task = &mut self.timing().task;
        task.in_microtasks += duration;
        task.microtasks =
            executed.map(|more| task.microtasks.unwrap_or(0).saturating_add(more.try_into().unwrap_or(u32::MAX)));
    }

    fn kind_of_drain(&mut self, duration: u64, executed: Option<u64>) -> Kind {
        let count = executed.unwrap_or(0);
        if count >= self.thresholds.large_drain_microtasks {
            return Kind::STORM;
        }
        if duration < self.thresholds.large_drain_duration {
            return Kind::of(Series::Drains);
        }
        let starved = self.read_starvation(duration);
        self.timing().task.starved += starved;
        if duration - starved < self.thresholds.large_drain_duration {
            return Kind::of(Series::Drains);
        }
        let will_be_sampled = self.features.stacks && duration >= LONG_TASK;
        let storms = &mut self.timing().possible_storms;
        *storms = storms.saturating_add((will_be_sampled && count > FEW_MICROTASKS).into());
        if !will_be_sampled && count >= MANY_MICROTASKS { Kind::STORM } else { Kind::LARGE_DRAIN }
    }

    fn open_task(&mut self, start: Stamp) {
        self.close_task();
        let previous_end = self.timing().end;
        if start.at >= previous_end.at + LONG_TASK && self.features.sampler {
            self.report_native_work(previous_end, start);
        }
        self.tasks.start = Some(start);
        let weight = self.tasks.slices.next(start.at);
        let timing = self.timing();
        (timing.task, timing.weight, timing.end) = (Task::default(), weight, start);
        self.live().task_since.set(start.at);
    }

    /// Node can work for long before it calls into JavaScript, as when it decodes a worker's message.
    #[inline(never)]
    fn report_native_work(&mut self, from: Stamp, until: Stamp) {
        let start = self.awake_since().max(from.at);
        let duration = until.at.saturating_sub(start);
        if duration >= LONG_TASK {
            let (in_gc, starved) = ((until.gc - from.gc).min(duration), self.read_starvation(duration));
            self.work.longest_native = std::cmp::max_by_key(self.work.longest_native, (start, duration), |each| each.1);
            self.send_long_task(Task { start, end: until.at, in_gc, starved, ..Task::default() }, true);
        }
    }

    fn send_long_task(&mut self, task: Task, is_native: bool) {
        let (phase, unanswered_since) = (self.phase(), self.live().stack_requested_at.instant());
        let possible_storms = std::mem::take(&mut self.timing().possible_storms);
        self.outbox.send(Message::LongTask(LongTask { task, phase, unanswered_since, possible_storms, is_native }));
    }

    fn close_task(&mut self) {
        let Some(start) = self.tasks.start.take() else { return };
        let &mut Timing { task, weight, end, .. } = self.timing();
        let mut task = Task { start: start.at, end: end.at, in_gc: end.gc.saturating_sub(start.gc), ..task };
        let duration = task.duration();
        if weight > 0 {
            self.tasks.slices.charge_for_task(duration * u64::from(weight));
        }
        let ticks_weight = self.weight_of_part(task.in_next_tick);
        if task.in_next_tick > 0 && ticks_weight > 0 {
            self.outbox.push_weighted(Kind::of(Series::NextTick), task.in_next_tick, ticks_weight);
        }
        let weight = if duration >= self.tasks.notable { 1 } else { weight };
        if weight == 0 {
            return self.count_untimed_task(duration);
        }
        self.outbox.push_weighted(self.phase().map_or(Kind::of(Series::Tasks), Kind::task_in), duration, weight);
        self.work.tasks += 1;
        self.work.in_tasks += duration;
        let weight = u64::from(weight);
        task.starved = (task.starved + self.starved_of(duration, duration * weight)).min(duration);
        if duration > self.work.longest.1 {
            self.work.longest = (task.start, duration);
            (self.work.in_microtasks, self.work.in_next_tick) = (task.in_microtasks, task.in_next_tick);
        }
        let own_time = duration.saturating_sub(task.in_gc + task.starved);
        let squares = &self.live().task_squares;
        squares.set(squares.get().saturating_add((own_time.min(LONGEST_SQUARED) / MICROSECOND).pow(2) * weight));
        if duration < LONG_TASK {
            self.live().short_task_time.add(own_time * weight);
        } else if self.features.stacks {
            self.send_long_task(task, false);
        }
    }
}
