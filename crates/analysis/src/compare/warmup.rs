//! Finds the steps in which a role's threads were warm and under load.

use serde::Serialize;

use super::roles::Role;
use super::survey::{Step, Thread};
use crate::model::{MILLISECOND, to_ms};

/// A step is idle with less than this share of the usual requests and of the usual work.
const IDLE_BELOW: f64 = 0.2;
/// Code is still cold while it costs this many times what it does later.
const COLD_ABOVE: f64 = 1.3;
/// Intervals do not end exactly on time, so `--warmup 2s` must not take a third one of a second.
const SLACK: f64 = 0.05;

pub type Steps = Vec<(u32, Step)>;

pub fn quantile(values: impl Iterator<Item = f64>, quantile: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get((values.len().saturating_sub(1) as f64 * quantile).round() as usize).copied().unwrap_or(0.0)
}

/// Leaves out the idle time around a load test, and between two.
fn active(thread: &Thread, serves_requests: bool) -> Steps {
    let mut steps: Steps = thread.steps.iter().map(|(&key, &step)| (key, step)).collect();
    steps.retain(|(_, step)| step.elapsed > 0.0);
    // With no requests to go by, a few long blocks must not make the rest look idle.
    let usual = if serves_requests { 0.75 } else { 0.5 };
    let least = |part: fn(&Step) -> f64| {
        IDLE_BELOW * quantile(steps.iter().map(|(_, step)| part(step) / step.elapsed).filter(|&rate| rate > 0.0), usual)
    };
    let (least_requests, least_work) = (least(|step| step.requests), least(|step| step.own));
    steps.retain(|(_, step)| step.requests / step.elapsed > least_requests || step.own / step.elapsed >= least_work);
    steps
}

/// The active steps from the first request on.
fn under_load(thread: &Thread, serves_requests: bool) -> Steps {
    let is_early = |(_, step): &(u32, Step)| serves_requests && step.requests == 0.0;
    active(thread, serves_requests).into_iter().skip_while(is_early).collect()
}

/// How long the thread took to warm up under load, in milliseconds: its first step, and those that were still dear.
fn time_to_warm(steps: &Steps, serves_requests: bool) -> f64 {
    let cost = |(_, step): &(u32, Step)| step.own / if serves_requests { step.requests.max(1.0) } else { step.elapsed };
    let (early, late) = steps.split_at(steps.len() / 2);
    let warm = quantile(late.iter().map(cost), 0.5);
    let cold = early.iter().skip(1).take_while(|step| cost(step) > COLD_ABOVE * warm).last().or(early.first());
    cold.map_or(0.0, |(_, last)| last.to - steps[0].1.from)
}

/// A recording whose first lines were rotated away begins warm.
pub fn has_start(thread: &Thread) -> bool {
    thread.steps.contains_key(&0)
}

pub enum Warmup {
    /// Milliseconds from a thread's start.
    Given(f64),
    /// Milliseconds under load, the same for both sides, since code keeps growing faster.
    Found(f64),
}

impl Warmup {
    pub fn find(role: &Role) -> Self {
        let lengths = role.threads.each_ref().map(|threads| {
            let started = threads.iter().filter(|thread| has_start(thread));
            let length = |thread: &&Thread| {
                time_to_warm(&under_load(thread, role.job.serves_requests), role.job.serves_requests)
            };
            quantile(started.map(length), 0.5)
        });
        Self::Found(lengths[0].max(lengths[1]))
    }

    pub fn steady(&self, thread: &Thread, serves_requests: bool) -> Steps {
        match *self {
            Self::Given(length) => {
                let is_past = |step: &Step| step.from + SLACK * (step.to - step.from) >= thread.total.from + length;
                active(thread, serves_requests).into_iter().filter(|(_, step)| is_past(step)).collect()
            }
            Self::Found(_) if !has_start(thread) => active(thread, serves_requests),
            Self::Found(length) => {
                let mut steps = under_load(thread, serves_requests);
                let is_cold = |(_, step): &&(u32, Step)| (step.from + step.to) / 2.0 < steps[0].1.from + length;
                steps.split_off(steps.iter().take_while(is_cold).count().max(1).min(steps.len() / 2))
            }
        }
    }
}

/// What a typical thread of one side did before its steady part.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Startup {
    pub startup_ms: f64,
    pub left_out_ms: f64,
    pub own_ms: f64,
    pub longest_block_ms: f64,
}

impl Startup {
    /// Each thread comes with the key of its first steady step. One that was scraped is the sum of `processes`.
    pub fn of(threads: &[(&Thread, u32)], processes: impl Fn(&Thread) -> usize) -> Self {
        let early: Vec<Option<Step>> = (threads.iter())
            .map(|(thread, first)| thread.steps.range(..first).map(|(_, &step)| step).reduce(Step::joined))
            .collect();
        let typical = |part: fn(&Step) -> f64| {
            let each = |(step, (thread, _)): (&Option<Step>, &(&Thread, u32))| {
                step.as_ref().map_or(0.0, part) / processes(thread) as f64
            };
            quantile(early.iter().zip(threads).map(each), 0.5) / MILLISECOND as f64
        };
        Self {
            startup_ms: quantile(threads.iter().map(|(thread, _)| to_ms(thread.startup)), 0.5),
            left_out_ms: typical(|step| step.elapsed),
            own_ms: typical(|step| step.own),
            longest_block_ms: typical(|step| step.longest_block),
        }
    }
}
