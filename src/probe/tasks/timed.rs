//! Times a task, its drains and its nextTick runs.
//!
//! Timing is taken up in the middle of a stretch. That has done the same thing since about when it was first sighted,
//! so the last reading of the clock stands for the marks in between.

use super::shape::{Before, Shape, State};
use super::{Clocks, Engine, Needs, Probe, Stamp, Stretch};
use crate::exchange::message::{FEW_MICROTASKS, Kind, LONG_TASK, LongTask, MANY_MICROTASKS, Message, Task};
use crate::model::series::Series;
use crate::model::{MICROSECOND, SECOND};

/// Without the microtask count, only its length tells a drain with work from an empty one.
const SHORTEST_UNCOUNTED_DRAIN: u64 = 10 * MICROSECOND;
/// Keeps a sum of squares far from its limit.
const LONGEST_SQUARED: u64 = 10 * SECOND;

#[derive(Clone, Copy, Default)]
pub(super) struct Timing {
    shape: Shape,
    /// Where the open task began, and its parts.
    start: Option<Stamp>,
    task: Task,
    /// How many tasks it stands for; zero outside a slice.
    weight: u8,
    /// It may be long though it is young, since it was taken up in its middle.
    was_sighted: bool,
    /// Where it ends, as far as is known.
    end: Stamp,
    /// Where the call under way began, or resumed after a drain.
    resumed: Stamp,
    drain_start: Option<Stamp>,
    possible_storms: u8,
}

impl<C: Clocks> Probe<C> {
    /// The stretch under way becomes the open task, unless nothing has run in it.
    fn take_up_timing(&mut self, state: State) {
        let last = self.tasks.last;
        let start = (state != State::Idle).then_some(last);
        self.tasks.timing =
            Some(Timing { shape: Shape::at(state), start, end: last, resumed: last, ..Timing::default() });
    }

    fn state_in_call(&self) -> State {
        if self.in_list_phase() { State::Callback } else { State::Continuation }
    }

    fn timing(&mut self) -> &mut Timing {
        self.tasks.timing.get_or_insert_default()
    }

    /// Goes back to the short path, unless a slice is at hand, or the open task is of one or may be notable.
    fn settle_timing(&mut self) {
        let (last, notable) = (self.tasks.last, self.tasks.notable);
        let Timing { shape, start, weight, drain_start, was_sighted, .. } = *self.timing();
        let is_wanted = start.is_some_and(|start| weight > 0 || was_sighted || last.at >= start.at + notable);
        let goes_on = is_wanted || drain_start.is_some() || self.tasks.slices.is_at_hand();
        if !goes_on {
            self.tasks.timing = None;
            if self.tasks.stretch != Stretch::Fresh {
                self.tasks.stretch = if shape.state >= State::Returned { Stretch::Called } else { Stretch::Drained };
                self.work.in_untimed_tasks += start.map_or(0, |start| last.at - start.at);
                self.live().task_since.set(last.at);
            }
        }
        self.live().wants_timing.set(goes_on.into());
        self.live().is_timing.set(goes_on.into());
        self.live().is_under_load.set(self.tasks.is_under_load().into());
    }

    /// A task is already under way: V8's hooks were installed from JavaScript, or a wait outside the loop is over.
    pub fn join_task(&mut self, in_drain: bool) {
        if self.iteration.is_none() {
            return;
        }
        let now = self.stamp();
        self.tasks.stretch = Stretch::Called;
        self.open_task(now);
        let timing = self.timing();
        (timing.resumed, timing.drain_start) = (now, in_drain.then_some(now));
        timing.shape.state = if in_drain { State::Returned } else { State::Callback };
        self.settle_timing();
    }

    /// Ends the task under way here, because no further mark will come.
    pub(in crate::probe) fn interrupt_task(&mut self) {
        if self.tasks.timing.is_none() {
            self.take_up_timing(if self.tasks.stretch == Stretch::Called { State::Callback } else { State::Idle });
        }
        let (Timing { shape, resumed, drain_start, .. }, now) = (*self.timing(), self.stamp());
        if drain_start.is_some() || shape.in_call() {
            if shape.state == State::Undecided {
                self.open_task(resumed);
            }
            let timing = self.timing();
            timing.task.in_microtasks += drain_start.map_or(0, |start| now.at - start.at);
            timing.end = now;
        }
        self.tasks.stretch = Stretch::Fresh;
        self.end_timed_tasks();
    }

    #[inline(never)]
    pub(super) fn end_timed_tasks(&mut self) {
        self.close_task();
        let timing = self.timing();
        (timing.shape.state, timing.drain_start) = (State::Idle, None);
        self.live().task_since.set(0);
        self.settle_timing();
    }

    pub(super) fn in_timed_call(&self) -> bool {
        self.tasks.timing.as_ref().is_some_and(|timing| timing.shape.in_call() || timing.drain_start.is_some())
    }

    pub(super) fn time_call(&mut self, engine: &impl Engine) -> Needs {
        if self.tasks.timing.is_none() {
            if self.tasks.stretch != Stretch::Fresh && engine.in_javascript() {
                self.take_up_timing(self.state_in_call());
                self.timing().was_sighted = true;
                self.settle_timing();
                return Needs { returns: true, marker: false };
            }
            let has_run = self.tasks.stretch == Stretch::Called;
            self.take_up_timing(if has_run { State::Returned } else { State::Idle });
            self.timing().was_sighted = has_run;
        }
        if self.iteration.is_none() {
            return Needs { returns: true, marker: false };
        }
        let (now, in_list_phase) = (self.stamp(), self.in_list_phase());
        self.tasks.stretch = Stretch::Called;
        self.timing().resumed = now;
        let begins_task = self.timing().shape.enter(in_list_phase);
        if begins_task {
            self.open_task(now);
        } else if self.timing().shape.state == State::Undecided {
            self.live().task_since.set(now.at);
        }
        self.settle_timing();
        let is_timing = self.tasks.timing.is_some();
        Needs { returns: is_timing, marker: is_timing && begins_task }
    }

    pub fn call_completed(&mut self) {
        let Some(Timing { shape, resumed, .. }) = self.tasks.timing.as_mut().filter(|it| it.shape.in_call()) else {
            return;
        };
        let resumed = *resumed;
        if shape.complete() {
            self.open_task(resumed);
        }
        self.timing().end = self.stamp();
        match self.timing().shape.state {
            State::Idle => self.end_timed_tasks(),
            _ => self.settle_timing(),
        }
    }

    #[inline(never)]
    pub(super) fn time_drain_start(&mut self) {
        let Timing { shape, end, drain_start, .. } = *self.timing();
        if drain_start.is_some() || self.iteration.is_none() {
            return;
        }
        let start = if shape.state == State::Returned { end } else { self.stamp() };
        self.timing().drain_start = Some(start);
        if shape.state <= State::Drained {
            self.live().task_since.set(start.at);
        }
    }

    #[inline(never)]
    pub(super) fn time_drain_end(&mut self, executed: Option<u64>, engine: &impl Engine) {
        if self.iteration.is_none() {
            return;
        }
        let (is_taken_up, was_sighted) = (self.tasks.timing.is_none(), self.wants_timing());
        if is_taken_up {
            self.take_up_timing(match self.tasks.stretch {
                _ if engine.in_javascript() => self.state_in_call(),
                Stretch::Called => State::Returned,
                _ => State::Idle,
            });
            self.timing().was_sighted = was_sighted;
        }
        self.choose_slices();
        self.tasks.stretch = Stretch::Drained;
        let Timing { shape, end, resumed, drain_start, .. } = *self.timing();
        let (start, end) = match drain_start.or((shape.state == State::Returned && !is_taken_up).then_some(end)) {
            Some(start) if executed == Some(0) => (start, start),
            Some(start) => (start, self.read_clock()),
            None => {
                let end = self.read_clock();
                (self.start_of_unmarked_drain(end, executed), end)
            }
        };
        self.mark(std::cmp::max_by_key(end, self.tasks.last, |stamp| stamp.at));
        let (duration, in_list_phase) = (end.at - start.at, self.in_list_phase());
        let is_empty = executed.map_or(duration < SHORTEST_UNCOUNTED_DRAIN, |executed| executed == 0);

        self.timing().drain_start = None;
        let before = self.timing().shape.drain(is_empty, in_list_phase);
        match before {
            Before::ListAfterAll => self.open_task(resumed),
            // Unless it was sighted, the time may have gone to the call before this one.
            Before::Ticks if was_sighted => self.timing().task.in_next_tick += start.at.saturating_sub(resumed.at),
            Before::Nothing if !is_empty => self.open_task(start),
            _ => {}
        }
        if !is_empty {
            self.record_drain(duration, executed);
        }
        self.tasks.slices.end_stretch(end.at);
        let timing = self.timing();
        if !is_empty || before != Before::Nothing {
            (timing.end, timing.resumed) = (end, end);
        }
        if !timing.shape.in_call() {
            self.live().task_since.set(0);
        } else if timing.shape.list_goes_on(in_list_phase) {
            self.open_task(end);
        }
        self.settle_timing();
    }

    /// With no microtask of ours at its head, it began between the last sighting outside it and the first inside.
    fn start_of_unmarked_drain(&mut self, end: Stamp, executed: Option<u64>) -> Stamp {
        let earliest = self.tasks.last.at.max(self.woke_unseen(end.at));
        if executed.is_none_or(|executed| executed == 0) {
            return end;
        }
        let since_earliest = |at: u64| Some(at).filter(|&at| at >= earliest);
        let (outside, inside) = (self.live().seen_outside_drain_at.get(), self.live().seen_in_drain_at.get());
        let is_likelier_drain =
            self.timing().shape.state <= State::Drained || executed >= Some(self.thresholds.large_drain_microtasks);
        let at = match (since_earliest(outside), since_earliest(inside)) {
            (Some(outside), Some(inside)) => outside.midpoint(inside),
            (Some(outside), None) if is_likelier_drain => outside.midpoint(end.at),
            (None, Some(_)) => earliest,
            (None, None) if is_likelier_drain => earliest,
            (_, None) => end.at,
        };
        Stamp { at: at.min(end.at), gc: self.tasks.last.gc }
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
        let (weight, timing) = (self.tasks.slices.weight(), self.timing());
        *timing =
            Timing { start: Some(start), task: Task::default(), weight, was_sighted: false, end: start, ..*timing };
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
        let Some(start) = self.timing().start.take() else { return };
        let Timing { task, weight, end, .. } = *self.timing();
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
