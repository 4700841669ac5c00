//! Samples long tasks with interrupts alone, where signals cannot be used.

use super::samples::{Sample, Samples};
use crate::exchange::message::{Capture, LongTask};
use crate::model::stack::Site;
use crate::model::{MICROSECOND, MILLISECOND};

/// An interruptible thread answers in microseconds. After this long it was inside a native call.
const LATE: u64 = 500 * MICROSECOND;
/// How long after a long task more of them are expected.
const ALERT_FOR: u64 = crate::model::SECOND;
/// The closest that two samples follow each other.
const FINEST_INTERVAL: u64 = 2 * MILLISECOND;
/// In an optimised `await` storm as few as one capture in fifty has a frame, so a sample is asked for again.
const RETRY_INTERVAL: u64 = 150 * MICROSECOND;
const MOST_RETRIES: u32 = 64;
/// Retrying stops once the later half of the task so far has this many samples with a frame.
const ENOUGH_SAMPLES: usize = 2;
/// Sampling may take one part in this many of a core, except inside a stall.
const BUDGET_DIVISOR: u64 = 200;
const MOST_SAVED_UP: i64 = 10 * MILLISECOND as i64;
/// What a capture costs outside our own callback: V8's interrupt, and a wake of the side thread.
const INTERRUPT_COST: u64 = 50 * MICROSECOND;

/// Samples grow further apart as a task ages, so even an endless one costs little.
fn interval_at(age: u64) -> u64 {
    (age / 8).clamp(FINEST_INTERVAL, 500 * MILLISECOND)
}

#[derive(Default)]
pub struct InterruptSampler {
    alert_until: u64,
    /// The start of the task that was last asked for a stack.
    task_since: u64,
    next_request_at: u64,
    /// How often in a row the sample under way has been asked for again.
    retries: u32,
    /// The sampler's overdraft: zero is a full budget.
    spent: i64,
    refilled_at: u64,
}

impl InterruptSampler {
    pub fn note_long_task(&mut self, at: u64) {
        self.alert_until = at + ALERT_FOR;
    }

    pub fn refill(&mut self, now: u64) {
        let earned = now.saturating_sub(std::mem::replace(&mut self.refilled_at, now)) / BUDGET_DIVISOR;
        self.spent = (self.spent - earned as i64).max(0);
    }

    /// Whether to interrupt the task that has been running since `task_since`.
    pub fn take_turn_to_request(&mut self, now: u64, task_since: u64, stall_threshold: u64) -> bool {
        let age = now.saturating_sub(task_since);
        let due = if task_since == self.task_since {
            now >= self.next_request_at
        } else {
            age >= FINEST_INTERVAL * 3 / 4 && (self.has_budget() || age >= stall_threshold / 2)
        };
        if due {
            if std::mem::replace(&mut self.task_since, task_since) != task_since {
                self.retries = 0;
            }
            // A little early, so that a look at the same interval does not just miss it.
            self.next_request_at = now + interval_at(age) * 3 / 4;
        }
        due
    }

    fn has_budget(&self) -> bool {
        self.spent < MOST_SAVED_UP
    }

    /// How soon to look again, if a task is being sampled or long ones are expected.
    pub fn next_look_in(&self, now: u64, task_since: Option<u64>, awaited_since: Option<u64>) -> Option<u64> {
        if task_since != Some(self.task_since) {
            return (self.has_budget() && now < self.alert_until).then_some(FINEST_INTERVAL);
        }
        let awaits_retry = self.retries > 0 && awaited_since.is_none_or(|since| now < since + LATE);
        Some(if awaits_retry { RETRY_INTERVAL } else { self.next_request_at.saturating_sub(now).max(FINEST_INTERVAL) })
    }

    fn wants_retry(&self, samples: &Samples, at: u64, stall_threshold: u64) -> bool {
        let age = at.saturating_sub(self.task_since);
        let recent = samples.since(self.task_since + age / 2);
        let telling = recent.iter().filter(|sample| !sample.fell_between_jobs()).count();
        // A stall is worth its first name whatever the budget says.
        let affordable = self.has_budget() || (age >= stall_threshold / 2 && telling == 0);
        affordable && telling < ENOUGH_SAMPLES && self.retries < MOST_RETRIES
    }

    pub fn receive(&mut self, capture: &Capture, samples: &mut Samples, stall_threshold: u64) {
        self.spent += (capture.cost + INTERRUPT_COST) as i64;
        let mut sample = Sample {
            phase: None,
            at: capture.requested_at,
            weight: capture.delay + interval_at(capture.requested_at.saturating_sub(self.task_since)),
            late: capture.delay >= LATE,
            came_early: false,
            in_drain: capture.in_drain,
            is_blank: false,
            is_native: false,
            task_since: 0,
            request: 0,
            owner: None,
            job: capture.job,
            sites: capture.frames().into_iter().map(Site::of_frame).collect(),
        };
        sample.discount_unproven_leaf(samples.since(self.task_since));
        let repeats_a_miss = sample.fell_between_jobs() && self.retries > 0;
        if sample.fell_between_jobs() && self.wants_retry(samples, sample.at, stall_threshold) {
            (self.retries, self.next_request_at) = (self.retries + 1, 0);
        } else {
            self.retries = 0;
        }
        if !repeats_a_miss {
            samples.push(sample);
        }
    }
}

/// Corrects the weights of a finished task's samples for where it ended.
pub fn weigh_to_end(finished: &LongTask, samples: &mut Vec<Sample>) {
    let task = finished.task;
    for sample in samples.iter_mut() {
        // No sample stands for more than the task had left, or the code that ends a task would share its blame.
        sample.weight = sample.weight.min(task.end - sample.at + FINEST_INTERVAL);
    }
    let is_of_task = |at: &u64| (task.start..task.end).contains(at) && samples.last().is_none_or(|last| last.at != *at);
    if let Some(at) = finished.unanswered_since.filter(is_of_task) {
        // The task ended inside a native call. Whoever was sampled before must not inherit that time.
        let weight = task.end - at;
        samples.push(Sample {
            at,
            weight,
            late: weight >= LATE,
            in_drain: weight <= task.in_microtasks,
            ..Sample::default()
        });
    }
}
