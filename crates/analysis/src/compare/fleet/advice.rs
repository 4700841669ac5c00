//! Why a canary cannot pass yet, and what would settle it. A fleet cannot be run again, but it can be waited for.

use crate::compare::changes::Change;
use crate::compare::findings::Finding::{self, *};
use crate::compare::pair::{LEAST_BATCHES, LEAST_SECONDS, Pair};
use crate::compare::probes::is_probe_name;
use crate::compare::side_by_side::{Census, Health, SideBySide};
use crate::compare::{Comparison, Verdict};

/// With fewer, each route is too thin to decide, and a canary that gets no traffic would pass.
const LEAST_REQUESTS: f64 = 200.0;
/// For each of the canary's targets, and twice as many as for each stable one.
const MANY_RESTARTS: f64 = 2.0;
const MANY_SILENT: f64 = 0.1;
const LONGEST_WAIT_MS: f64 = 86_400_000.0;
const MOST_PROCESSES_ADVISED: f64 = 50.0;
/// Warm-up takes a process's first step, and more if they are dear.
const STEPS_OF_WARMUP: f64 = 2.0;

fn unwell([stable, canary]: [Health; 2]) -> impl Iterator<Item = Finding> {
    let stands_out = |count: fn(Health) -> usize, least: f64| {
        let [before, after] = [stable, canary].map(|side| count(side) as f64 / side.targets.max(1) as f64);
        after >= least && after > 2.0 * before
    };
    let silent = stands_out(|side| side.silent, MANY_SILENT).then_some(CanarySilent(canary));
    silent.into_iter().chain(stands_out(|side| side.restarts, MANY_RESTARTS).then_some(CanaryRestarts(canary)))
}

fn too_soon(side_by_side: SideBySide, pair: &Pair, sides: [Census; 2], warmup_ms: f64) -> Option<Finding> {
    let SideBySide { overlap, step_ms, .. } = side_by_side;
    let side = (0..2).filter(|&side| pair.lacks_data(side)).min_by_key(|&side| sides[side].steps)?;
    let of_steps = LEAST_BATCHES.saturating_sub(sides[side].steps) as f64 * step_ms;
    let of_warmup = (warmup_ms + STEPS_OF_WARMUP * step_ms - (overlap.to - overlap.from)).max(0.0);
    Some(
        match sides[side].is_absent
            && pair.job.serves_requests
            && overlap.to - overlap.from > warmup_ms + 2.0 * of_steps
        {
            true => TooFewRequests { side, requests: 0.0, wait_ms: None },
            false => TooSoon { wait_ms: (of_warmup + of_steps).max(LEAST_SECONDS * 1000.0) },
        },
    )
}

/// Unless neither side has anything but scrapes and health checks, as in a process that only runs jobs.
fn too_few_requests(pair: &Pair, steady_ms: f64) -> Option<Finding> {
    let load = || pair.conditions.routes.iter().filter(|(name, _)| !is_probe_name(name));
    let counts = [0, 1].map(|side| load().map(|(_, route)| route.requests[side]).sum::<f64>());
    let side = usize::from(counts[1] <= counts[0]);
    let wait_ms = Some(steady_ms * (LEAST_REQUESTS / counts[side] - 1.0)).filter(|&ms| ms <= LONGEST_WAIT_MS);
    let requests = counts[side];
    (requests < LEAST_REQUESTS && counts[1 - side] > 0.0).then_some(TooFewRequests { side, requests, wait_ms })
}

/// Waiting shrinks only the part of the error that is not a difference between processes.
fn unsettled(change: Change, sides: [Census; 2], steady_ms: f64, step_ms: f64) -> Finding {
    let times = change.runs_needed.unwrap_or(f64::INFINITY);
    let times_as_long = change.passing / (1.0 / times - (1.0 - change.passing));
    let wait_ms = Some((steady_ms * (times_as_long - 1.0)).max(step_ms));
    let wait_ms = wait_ms.filter(|&ms| times_as_long > 0.0 && ms <= LONGEST_WAIT_MS);
    let fewer = sides[0].processes.min(sides[1].processes) as f64;
    let processes = Some((fewer * times).ceil().max(fewer + 1.0)).filter(|&it| it <= MOST_PROCESSES_ADVISED);
    Unsettled { would_matter: change.would_matter(), change, wait_ms, processes }
}

pub fn advise(side_by_side: SideBySide, comparison: &mut Comparison, leading: &Pair, warmup_ms: f64) {
    let [Some(stable), Some(canary)] = leading.sides.map(|side| side.census) else { return };
    let sides = [stable, canary];
    let steady_ms = leading.seconds(1) * 1000.0 / canary.processes.max(1) as f64;
    let scraping = side_by_side.fleet.scraping.as_ref();
    let mut obstacles = Vec::from_iter(scraping.into_iter().flat_map(|scraping| unwell(scraping.health)));
    if comparison.verdict == Verdict::Regressed {
        comparison.summary.append(&mut obstacles);
    } else if obstacles.is_empty() {
        obstacles
            .extend(too_soon(side_by_side, leading, sides, warmup_ms).or_else(|| too_few_requests(leading, steady_ms)));
    }
    if !obstacles.is_empty() {
        (comparison.verdict, comparison.summary) = (Verdict::Inconclusive, obstacles);
    }
    if !leading.is_comparable() {
        // A few moments of each side say nothing of how they differ.
        comparison.warnings.retain(|warning| matches!(warning, OldHang { .. } | Note { .. }));
    }
    for finding in &mut comparison.summary {
        *finding = match std::mem::replace(finding, NothingCompared) {
            Undecided { change, .. } => unsettled(change, sides, steady_ms, side_by_side.step_ms),
            UndecidedByNoise { change, starved } => UnsettledByNoise { change, starved },
            UndecidedByMix { change } => UnsettledByMix { change },
            other => other,
        };
    }
}
