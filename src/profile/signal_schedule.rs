//! When to sample the loop. Looks come at a steady, jittered rate while the loop has work, so that they find each
//! function in proportion to its time, and faster inside a long task. Each look takes the kernel's next tick if that
//! finds the thread running, and otherwise the stack of a wait that it finds the thread in.
//!
//! Under the budget, a loop whose tasks are short gets sparse looks, and a task that grows long ends the wait for one.

use super::samples::Sample;
use crate::exchange::live::Live;
use crate::exchange::message::{LONG_TASK, Task};
use crate::model::{MICROSECOND, MILLISECOND, SECOND};

/// Looks are paid for from a balance that grows at this rate, so over time there are no more than this.
const LOOKS_PER_SECOND: f64 = 120.0;
const STEADY_INTERVAL: u64 = 10 * MILLISECOND;
/// With its jitter and a tick, it stays below the stall threshold.
const SPARSE_INTERVAL: u64 = 30 * MILLISECOND;
/// Looks are sparse only while long tasks have less than one part in this many of all task time.
const FEW_LONG_TASKS: u64 = 10;
/// The budget applies after this many looks, or as soon as the loop is under load.
const OPENING_LOOKS: u64 = 4000;
/// A full balance buys ten seconds or more of this, which is what gives a test or a short run its precision.
const BURST_INTERVAL: u64 = 2 * MILLISECOND;
const FULL_BALANCE: f64 = 5000.0;
/// Only long tasks may draw on this last part of the balance.
const KEPT_FOR_LONG_TASKS: f64 = 1000.0;
/// A deep stack that takes this long to walk costs a further look.
const COST_OF_A_LOOK: u64 = 30 * MICROSECOND;
/// A task of this age is probably a long one.
pub const LONG_AFTER: u64 = 2 * MILLISECOND;
/// How long after its tick a look gives up on an answer.
const PATIENCE: std::ops::Range<u64> = 250 * MICROSECOND..750 * MICROSECOND;
const MOST_UNEXPLAINED_LOOKS: u64 = 16;
const LONGEST_INTERVAL: u64 = 200 * MILLISECOND;
/// The loop has work worth sampling while it is busy for this much of each `ACTIVE_FOR`.
const LEAST_WORK: u64 = 4 * MILLISECOND;
const ACTIVE_FOR: u64 = 2 * SECOND;
const STARVATION_MEASURED_OVER: u64 = 100 * MILLISECOND;

/// The age of a task from which it is sampled more often.
pub fn rate_rises_after(stall_threshold: u64) -> u64 {
    (stall_threshold / 4).min(12 * MILLISECOND)
}

/// A sparse look stands for far more than the start of one long task, all the rest of which is sampled closely.
pub fn weigh_start(task: &Task, samples: &mut [Sample]) {
    for sample in samples.iter_mut().filter(|sample| sample.weight > STEADY_INTERVAL) {
        sample.weight = sample.weight.min(sample.at.saturating_sub(task.start).max(LONG_TASK));
    }
}

/// The ticks that are to answer.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub from: u64,
    pub or_in_long_task: bool,
}

impl Wanted {
    /// Safe in a signal handler.
    pub fn is_now(self, live: &Live, now: u64) -> bool {
        now >= self.from || (self.or_in_long_task && live.is_in_long_task(now))
    }
}

pub struct SignalSchedule {
    looks: u64,
    /// An instant, and all time in long and in short tasks before it.
    tasks_counted_from: (u64, u64, u64),
    has_long_tasks: bool,
    /// The budget applies, and so ordinary looks are at the steady rate or sparse.
    is_thrifty: bool,
    /// The look under way is a sparse one.
    is_sparse: bool,
    tick: u64,
    spent: f64,
    refilled_at: u64,
    active_until: u64,
    /// An instant, and all task time before it.
    work_counted_from: (u64, u64),
    /// An instant, and all starved time before it.
    starved_counted_from: (u64, u64),
    /// The share of the time just past in which the loop was starved.
    starved_share: f64,
    wanted_from: u64,
    due_at: u64,
    /// The mean of the interval under way.
    interval: u64,
    has_work: bool,
    is_answered: bool,
    /// The time of the looks whose tick found the thread off its CPU, until one sees why.
    unexplained: u64,
    random: fastrand::Rng,
}

impl Default for SignalSchedule {
    fn default() -> Self {
        Self {
            looks: 0,
            tasks_counted_from: (0, 0, 0),
            has_long_tasks: false,
            is_thrifty: false,
            is_sparse: false,
            tick: 0,
            spent: 0.0,
            refilled_at: 0,
            active_until: 0,
            work_counted_from: (0, 0),
            starved_counted_from: (0, 0),
            starved_share: 0.0,
            wanted_from: 0,
            due_at: 0,
            interval: 0,
            has_work: false,
            is_answered: false,
            unexplained: 0,
            random: fastrand::Rng::with_seed(1),
        }
    }
}

impl SignalSchedule {
    pub fn charge_for(&mut self, cost: u64) {
        self.spent += cost as f64 / COST_OF_A_LOOK as f64;
    }

    pub fn is_thrifty(&self, live: &Live) -> bool {
        live.is_budgeted.get() != 0 && (live.is_under_load.get() != 0 || self.looks >= OPENING_LOOKS)
    }

    /// `long_time` is all time in long tasks so far.
    pub fn note_work(&mut self, now: u64, long_time: u64, live: &Live) {
        let short_time = live.short_task_time.get();
        let (since, worked_before) = self.work_counted_from;
        if long_time + short_time >= worked_before + LEAST_WORK {
            (self.active_until, self.work_counted_from) = (now + ACTIVE_FOR, (now, long_time + short_time));
        } else if now >= since + ACTIVE_FOR {
            self.work_counted_from = (now, long_time + short_time);
        }
        let (since, long_before, short_before) = self.tasks_counted_from;
        if now >= since + ACTIVE_FOR {
            self.has_long_tasks = (long_time - long_before) * (FEW_LONG_TASKS - 1) > short_time - short_before;
            self.tasks_counted_from = (now, long_time, short_time);
        }
        self.is_thrifty = self.is_thrifty(live);
        self.note_starvation(now, live.starved.get());
    }

    /// `starved` is all starved time so far.
    fn note_starvation(&mut self, now: u64, starved: u64) {
        let (since, before) = self.starved_counted_from;
        if now >= since + STARVATION_MEASURED_OVER {
            self.starved_share = (starved.saturating_sub(before) as f64 / (now - since) as f64).min(0.9);
            self.starved_counted_from = (now, starved);
        }
    }

    /// The side thread is also woken for other reasons, and those would bias the samples.
    pub fn is_due(&self, now: u64) -> bool {
        now >= self.due_at
    }

    pub fn due_in(&self, now: u64) -> u64 {
        self.due_at.saturating_sub(now)
    }

    pub fn wanted(&self) -> Wanted {
        Wanted { from: self.wanted_from, or_in_long_task: self.is_sparse }
    }

    /// Ends the look, and gives the time that its sample stands for. Using the interval, and not the distance to the
    /// task's other samples, is what keeps the start of a task from being undercounted.
    pub fn note_answer(&mut self, came_early: bool) -> u64 {
        (self.due_at, self.is_answered) = (0, true);
        if came_early { self.tick } else { self.interval }
    }

    /// Ends a look, and says whether to search for a wait. `since` is when the work under way began.
    pub fn end_look(&mut self, now: u64, since: Option<u64>) -> bool {
        if std::mem::take(&mut self.is_answered) {
            return false;
        }
        self.unexplained = match since {
            None => 0,
            Some(_) if self.has_work => (self.unexplained + self.interval).min(MOST_UNEXPLAINED_LOOKS * self.interval),
            // Nothing announces a wait, so the first look at a loop that had no work stands for all of it.
            Some(since) => now.saturating_sub(since.max(self.refilled_at)),
        };
        since.is_some()
    }

    /// A short wait is often over by the end of its look, so one that is seen also stands for those that were not.
    pub fn take_weight_of_wait(&mut self) -> u64 {
        std::mem::take(&mut self.unexplained)
    }

    /// Returns how soon to look again; `None` for a loop with next to no work, whose every tick is wanted. `age` is
    /// that of the task under way.
    pub fn plan(&mut self, now: u64, age: Option<u64>, stall_threshold: u64, tick: u64) -> Option<u64> {
        let earned = now.saturating_sub(std::mem::replace(&mut self.refilled_at, now)) as f64 / SECOND as f64;
        self.spent = (self.spent - earned * LOOKS_PER_SECOND).clamp(0.0, FULL_BALANCE) + 1.0;

        let left = FULL_BALANCE - self.spent;
        let may_be_sparse = self.is_thrifty && !self.has_long_tasks;
        self.is_sparse = may_be_sparse && age.is_none_or(|age| age < LONG_TASK);
        let usual = match () {
            _ if self.is_sparse => SPARSE_INTERVAL.min(stall_threshold * 3 / 5),
            _ if left > KEPT_FOR_LONG_TASKS && (may_be_sparse || !self.is_thrifty) => BURST_INTERVAL,
            _ => STEADY_INTERVAL,
        };
        // Samples grow further apart as a task ages, so even an endless one costs little.
        let interval = match age {
            Some(age) if age >= rate_rises_after(stall_threshold) && left > 0.0 => (age / 32).max(MILLISECOND),
            Some(age) => (age / 8).max(usual),
            None if now < self.active_until => usual,
            None => 0,
        }
        .min(LONGEST_INTERVAL);
        // The faster rates go by the loop's own progress, or they would take the CPU that it is short of.
        let slowed = (interval as f64 / (1.0 - self.starved_share)) as u64;
        (self.has_work, self.interval) = (interval > 0, interval.max(slowed.min(STEADY_INTERVAL)).max(tick));
        (self.looks, self.tick) = (self.looks + u64::from(self.has_work), tick);
        // A steady interval would fall into step with the application's timers. It counts from the last one, and not
        // from the answer, so that no tick's chance depends on what an earlier one found.
        let spread = (self.interval / if self.is_sparse { 3 } else { 2 }).min(self.interval - tick);
        let gap = self.random.u64(self.interval - spread..=self.interval + spread);
        self.wanted_from = if self.interval == tick { now } else { now.max(self.wanted_from.min(now) + gap) };
        self.due_at = if self.has_work { self.wanted_from + tick + self.random.u64(PATIENCE) } else { 0 };
        self.has_work.then(|| self.due_at - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_starved_loop_is_looked_at_less_often_but_at_the_steady_rate_at_least() {
        for (starved, expected_ms) in [(0, 2), (SECOND / 2, 4), (SECOND, 10)] {
            let mut schedule = SignalSchedule::default();
            schedule.note_starvation(SECOND, starved);
            schedule.plan(SECOND, Some(0), 50 * MILLISECOND, MILLISECOND);
            assert_eq!(schedule.note_answer(false), expected_ms * MILLISECOND);
        }
    }
}
