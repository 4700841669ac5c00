//! Decides when to ask for a stack, and keeps the answers until their task ends.

use super::blame::{LATE, Sample};
use crate::model::message::{Capture, LongTask};
use crate::model::{MICROSECOND, MILLISECOND};

/// The closest that two samples follow each other.
pub const FINEST_INTERVAL: u64 = 2 * MILLISECOND;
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
const MOST_SAMPLES: usize = 128;

/// Samples grow further apart as a task ages, so even an endless one costs little.
fn interval_at(age: u64) -> u64 {
    (age / 8).clamp(FINEST_INTERVAL, 500 * MILLISECOND)
}

#[derive(Default)]
pub struct Sampler {
    /// Frames from here are left out, so that our work is its caller's, or nobody's.
    pub own_directory: Option<String>,
    samples: Vec<Sample>,
    /// The start of the task that was last asked for a stack.
    task_since: u64,
    next_request_at: u64,
    /// How often in a row the sample under way has been asked for again.
    retries: u32,
    /// The sampler's overdraft: zero is a full budget.
    spent: i64,
    refilled_at: u64,
}

impl Sampler {
    pub fn refill(&mut self, now: u64) {
        let earned = now.saturating_sub(std::mem::replace(&mut self.refilled_at, now)) / BUDGET_DIVISOR;
        self.spent = (self.spent - earned as i64).max(0);
    }

    /// Whether to interrupt the task that has been running since `task_since`.
    pub fn should_request(&mut self, now: u64, task_since: u64, stall_threshold: u64) -> bool {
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

    pub fn has_budget(&self) -> bool {
        self.spent < MOST_SAVED_UP
    }

    /// How soon to look at the task under way again, if it has been sampled already.
    pub fn next_look_in(&self, now: u64, task_since: u64, awaited_since: Option<u64>) -> Option<u64> {
        let awaits_retry = self.retries > 0 && awaited_since.is_none_or(|since| now < since + LATE);
        let next_sample_in = self.next_request_at.saturating_sub(now).max(FINEST_INTERVAL);
        (task_since == self.task_since).then_some(if awaits_retry { RETRY_INTERVAL } else { next_sample_in })
    }

    fn wants_retry(&self, at: u64, stall_threshold: u64) -> bool {
        let age = at.saturating_sub(self.task_since);
        let recent = self.samples_since(self.task_since + age / 2);
        let telling = recent.iter().filter(|sample| !sample.fell_between_jobs()).count();
        // A stall is worth its first name whatever the budget says.
        let affordable = self.has_budget() || (age >= stall_threshold / 2 && telling == 0);
        affordable && telling < ENOUGH_SAMPLES && self.retries < MOST_RETRIES
    }

    pub fn receive(&mut self, capture: &Capture, stall_threshold: u64) {
        self.spent += (capture.cost + INTERRUPT_COST) as i64;
        let mut sample = Sample {
            requested_at: capture.requested_at,
            counts_from: capture.taken_at - capture.delay,
            weight: capture.delay + interval_at(capture.requested_at.saturating_sub(self.task_since)),
            late: capture.delay >= LATE,
            in_drain: capture.in_drain,
            frames: capture.frames(),
        };
        sample.frames.retain(|frame| self.own_directory.as_ref().is_none_or(|own| !frame.file.starts_with(own)));
        let earlier = self.samples.partition_point(|earlier| earlier.requested_at < self.task_since);
        sample.discount_unproven_leaf(&self.samples[earlier..]);
        let repeats_a_miss = sample.fell_between_jobs() && self.retries > 0;
        if sample.fell_between_jobs() && self.wants_retry(sample.requested_at, stall_threshold) {
            (self.retries, self.next_request_at) = (self.retries + 1, 0);
        } else {
            self.retries = 0;
        }
        if repeats_a_miss {
            return;
        }
        if self.samples.len() == MOST_SAMPLES {
            let least_telling =
                |index: &usize| (!self.samples[*index].fell_between_jobs(), self.samples[*index].weight);
            self.samples.remove((0..MOST_SAMPLES).min_by_key(least_telling).unwrap_or(0));
        }
        self.samples.push(sample);
    }

    pub fn samples_since(&self, instant: u64) -> &[Sample] {
        &self.samples[self.samples.partition_point(|sample| sample.requested_at < instant)..]
    }

    /// Removes the samples of a finished task, and any that no task claimed before it.
    pub fn take_samples(&mut self, finished: &LongTask) -> Vec<Sample> {
        let task = finished.task;
        let ended = self.samples.partition_point(|sample| sample.requested_at < task.end);
        let mut samples: Vec<Sample> =
            self.samples.drain(..ended).filter(|sample| sample.requested_at >= task.start).collect();
        for sample in &mut samples {
            // No sample stands for more than the task had left, or the code that ends a task would share its blame.
            sample.weight = sample.weight.min(task.end.saturating_sub(sample.counts_from) + FINEST_INTERVAL);
        }
        let unanswered = finished.unanswered_since.filter(|&at| {
            (task.start..task.end).contains(&at) && samples.last().is_none_or(|last| last.requested_at != at)
        });
        if let Some(requested_at) = unanswered {
            // The task ended inside a native call. Whoever was sampled before must not inherit that time.
            let weight = task.end - requested_at;
            let in_drain = weight <= task.in_microtasks;
            samples.push(Sample {
                requested_at,
                counts_from: requested_at,
                weight,
                late: weight >= LATE,
                in_drain,
                frames: Vec::new(),
            });
        }
        samples
    }
}
