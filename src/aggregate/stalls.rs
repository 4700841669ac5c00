//! Gives a stall its cause and its stack.

use std::sync::Arc;

use crate::exchange::message::{LongIteration, MANY_MICROTASKS};
use crate::model::incident::{Cause, LONGEST_STALLS, Stall};
use crate::model::memory::Memory;
use crate::model::series::Features;
use crate::model::stack::Stack;
use crate::model::to_ms;
use crate::profile::blame::{Blame, Findings};
use crate::profile::owner::Owner;

/// With lengths in random order, a million stalls leave about 125 candidates.
const MOST_LONG_STALLS: usize = 128;

pub struct StallFacts<'a> {
    pub features: Features,
    pub threshold: u64,
    pub memory: Option<Memory>,
    /// CPU time, and time for which the whole process was frozen.
    pub cpu_and_frozen: Option<(u64, u64)>,
    pub longest_task: Option<&'a Findings>,
    pub longest_native: Option<&'a Findings>,
}

/// The cause, and the findings that have the stack, with whether to look for that inside their drains.
type Diagnosis<'a> = (Option<Cause>, Option<(&'a Findings, Option<bool>)>);

/// The pauses, and what the collector's threads took from the loop's outside them.
fn time_in_gc(&LongIteration { start, end, work, .. }: &LongIteration) -> u64 {
    let outside_pauses = 1.0 - (work.in_gc as f64 / (end - start).max(1) as f64).min(1.0);
    work.in_gc + if work.is_collecting { (work.lost_to_gc as f64 * outside_pauses) as u64 } else { 0 }
}

fn diagnose<'a>(stall: &LongIteration, facts: &StallFacts<'a>) -> Diagnosis<'a> {
    let (duration, work, (_, longest)) = (stall.end - stall.start, stall.work, stall.work.longest);
    let most_of = |part: u64| part * 2 >= duration;
    let anywhere_in = |findings: Option<&'a Findings>| findings.map(|findings| (findings, None));
    let collected = most_of(time_in_gc(stall));
    // Whoever allocated last did not fill the heap, and more CPU would not empty it.
    let heap_is_full = facts.memory.is_some_and(|memory| memory.is_crowded());
    if collected && heap_is_full {
        return (Some(Cause::Gc), None);
    }
    if most_of(work.starved) {
        // Code that would have stalled the loop on a CPU of its own is still to blame.
        if longest.saturating_sub(facts.longest_task.map_or(work.starved, |found| found.task.starved)) < facts.threshold
        {
            return match work.lost_to_gc * 2 >= work.starved {
                true => (Some(Cause::Gc), anywhere_in(facts.longest_task).filter(|_| !heap_is_full)),
                false => (Some(Cause::Starved), None),
            };
        }
    } else if facts.cpu_and_frozen.is_some_and(|(_, frozen)| most_of(frozen.saturating_sub(work.starved))) {
        return (Some(Cause::Suspended), None);
    }
    let native = facts.longest_native.filter(|found| found.task.duration() > longest && !found.blames.is_empty());
    if collected {
        return (Some(Cause::Gc), anywhere_in(native.or(facts.longest_task)));
    }
    if native.is_some_and(|found| found.task.duration() * 4 >= duration) {
        return (Some(Cause::Callback), anywhere_in(native));
    }
    if !most_of(work.in_tasks) {
        return (None, None);
    }
    if longest * 4 < duration && longest < facts.threshold {
        return (Some(Cause::Backlog), None);
    }
    // In a list of timers or immediates, only the samples tell ticks from the callback.
    let (found, outside_drains) = (facts.longest_task, longest.saturating_sub(work.in_microtasks));
    let in_ticks =
        work.in_next_tick.max((found.map_or(0.0, |found| found.next_tick_share) * outside_drains as f64) as u64);
    let in_drain = work.in_microtasks >= in_ticks.max(outside_drains.saturating_sub(in_ticks));
    // One long function is a callback, whichever queue ran it.
    let is_counted = facts.features.microtask_count;
    let cause = match found {
        Some(found) if in_drain && found.many_microtasks => Cause::Microtasks,
        None if in_drain && (!is_counted || work.microtasks >= MANY_MICROTASKS) => Cause::Microtasks,
        _ if !in_drain && in_ticks * 2 >= outside_drains && found.is_none_or(|found| found.many_ticks) => {
            Cause::NextTick
        }
        _ => Cause::Callback,
    };
    (Some(cause), found.map(|found| (found, Some(in_drain))))
}

/// Gives whom it was mostly for, too.
pub fn explain(stall: &LongIteration, started_at: f64, facts: &StallFacts) -> (Stall, Owner) {
    let (cause, place) = diagnose(stall, facts);
    let blame = place.and_then(|(findings, in_drain)| {
        // A bystander that ran briefly before or after an unsampled block is not its cause.
        let explained = findings.blames.iter().map(|blame| blame.duration).sum::<u64>() + findings.nobodys;
        let matters = |blame: &&Blame| blame.duration * 7 >= findings.task.duration().saturating_sub(explained);
        findings.blames.iter().find(|blame| in_drain.is_none_or(|wanted| blame.in_drain == wanted)).filter(matters)
    });
    let duration = stall.end - stall.start;
    let pressure = facts.memory.filter(|_| facts.features.gc).and_then(|memory| memory.pressure());
    let explained = Stall {
        started_at,
        duration_ms: to_ms(duration),
        phase: stall.phase,
        cause,
        cpu_ms: facts.cpu_and_frozen.map(|(cpu, _)| to_ms(cpu.min(duration.saturating_sub(stall.work.starved)))),
        starved_ms: facts
            .features
            .scheduling
            .then(|| to_ms((stall.work.starved - stall.work.lost_to_gc).min(duration))),
        gc_ms: facts.features.gc.then(|| to_ms(time_in_gc(stall))),
        heap_pressure: pressure.map(|pressure| (pressure * 1000.0).ceil() / 1000.0),
        microtasks: facts.features.microtask_count.then_some(stall.work.microtasks),
        route: None,
        request_id: None,
        trace_id: None,
        trace_is_sampled: false,
        stack: blame.map(|blame| Stack::new(blame.sites.clone())),
        stack_is_late: blame.is_some_and(|blame| blame.late),
    };
    (explained, blame.map(|blame| Owner::of_most(&blame.owners)).unwrap_or_default())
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
