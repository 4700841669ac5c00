//! Gives a stall its cause and its stack.

use std::sync::Arc;

use super::blame::Blame;
use crate::model::incident::{Cause, LONGEST_STALLS, Stall};
use crate::model::message::{LongIteration, Task};
use crate::model::series::Features;
use crate::model::stack::Stack;
use crate::model::to_ms;

/// With lengths in random order, a million stalls leave about 125 candidates.
const MOST_LONG_STALLS: usize = 128;

/// What the samples said about one task.
pub struct Findings {
    pub task: Task,
    pub blames: Vec<Blame>,
    pub next_tick_share: f64,
}

pub struct StallFacts<'a> {
    pub features: Features,
    pub threshold: u64,
    /// CPU time, and time for which the whole process was frozen.
    pub cpu_readings: Option<(u64, u64)>,
    pub longest_task: Option<&'a Findings>,
}

fn cause(stall: &LongIteration, facts: &StallFacts) -> Option<Cause> {
    let (duration, work, longest) = (stall.end - stall.start, stall.work, stall.work.longest);
    let most_of = |part: u64, whole: u64| part * 2 >= whole;
    if facts.cpu_readings.is_some_and(|(_, frozen)| most_of(frozen, duration)) {
        return Some(Cause::Suspended);
    }
    if most_of(work.in_gc, duration) {
        return Some(Cause::Gc);
    }
    if !most_of(work.in_tasks, duration) {
        return None;
    }
    if longest.duration() * 4 < duration && longest.duration() < facts.threshold {
        return Some(Cause::Backlog);
    }
    // In a list of timers or immediates, only the samples tell ticks from the callback.
    let outside_drains = longest.duration().saturating_sub(longest.in_microtasks);
    let sampled_ticks = facts.longest_task.map_or(0.0, |findings| findings.next_tick_share) * outside_drains as f64;
    let in_ticks = longest.in_next_tick.max(sampled_ticks as u64);
    let parts = [
        (outside_drains.saturating_sub(in_ticks), Cause::Callback),
        (in_ticks, Cause::NextTick),
        (longest.in_microtasks, Cause::Microtasks),
    ];
    parts.into_iter().max().map(|(_, cause)| cause)
}

pub fn explain(stall: &LongIteration, started_at: f64, facts: &StallFacts) -> Stall {
    let cause = cause(stall, facts);
    let blame = facts.longest_task.and_then(|findings| {
        let fits = |blame: &&Blame| match cause {
            Some(Cause::Callback | Cause::NextTick) => !blame.in_drain,
            Some(Cause::Microtasks) => blame.in_drain,
            Some(Cause::Gc) => true,
            Some(Cause::Backlog | Cause::Suspended) | None => false,
        };
        // A bystander that ran briefly before or after an unsampled block is not its cause.
        let matters =
            |blame: &&Blame| blame.duration * 8 >= findings.task.duration().saturating_sub(findings.task.in_gc);
        findings.blames.iter().find(fits).filter(matters)
    });
    Stall {
        started_at,
        duration_ms: to_ms(stall.end - stall.start),
        phase: stall.phase,
        cause,
        cpu_ms: facts.cpu_readings.map(|(cpu, _)| to_ms(cpu)),
        gc_ms: facts.features.gc.then(|| to_ms(stall.work.in_gc)),
        microtasks: facts.features.microtask_count.then_some(stall.work.microtasks),
        stack: blame.map(|blame| Arc::new(Stack::new(blame.frames.clone()))),
        stack_is_late: blame.is_some_and(|blame| blame.late),
    }
}

/// Adds the newest stall to those that can be among the longest of a span that ends now or later.
pub fn keep_long(kept: &mut Vec<(u64, Arc<Stall>)>, number: u64, stall: Arc<Stall>) {
    kept.push((number, stall));
    let longer = |than: &Stall, among: &[(u64, Arc<Stall>)]| {
        among.iter().filter(|(_, other)| other.duration_ms > than.duration_ms).count()
    };
    // A span that holds a stall holds all later ones, so one with enough longer successors never shows again.
    let mut can_show = (0..kept.len()).map(|at| longer(&kept[at].1, &kept[at..]) < LONGEST_STALLS).collect::<Vec<_>>();
    if can_show.iter().filter(|&&shows| shows).count() > MOST_LONG_STALLS {
        // Only stalls that shrink steadily get here. The older half keeps its longest, and the newer half stays.
        let older = (0..kept.len() - MOST_LONG_STALLS / 2).filter(|&at| can_show[at]);
        let shortest = older.min_by(|&a, &b| kept[a].1.duration_ms.total_cmp(&kept[b].1.duration_ms));
        can_show[shortest.unwrap_or(0)] = false;
    }
    let mut can_show = can_show.into_iter();
    kept.retain(|_| can_show.next().unwrap_or(true));
}
