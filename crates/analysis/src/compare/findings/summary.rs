//! The reasons for a verdict, the gravest first.

use super::Finding::{self, *};
use super::causes;
use crate::compare::changes::Change;
use crate::compare::figures::Kind;
use crate::compare::pair::{LEAST_BATCHES, LEAST_RUNS, LEAST_SECONDS, Pair};
use crate::compare::{Comparison, Verdict};

const MOST_ROUTES: usize = 2;
const MOST_RUNS_ADVISED: f64 = 30.0;
/// Lag explains a route's rise if it grew by this share of it.
const EXPLAINED_BY_LAG: f64 = 0.25;

fn moved(change: &Change) -> Finding {
    Moved { change: change.clone() }
}

fn shortfall(pair: &Pair, side: usize) -> Finding {
    let (intervals, ms) = (pair.sides[side].batches().min(LEAST_BATCHES), pair.seconds(side) * 1000.0);
    if intervals == 0 {
        return NothingLeft { side, role: pair.job.clone() };
    }
    let least_ms = LEAST_SECONDS * 1000.0;
    let more_ms = ((LEAST_BATCHES - intervals) as f64 * ms / intervals as f64).max(least_ms - ms);
    TooLittle { side, intervals, least_intervals: LEAST_BATCHES, ms, least_ms, more_ms }
}

fn undecided(change: Change, pair: &Pair) -> Finding {
    let runs = pair.sides[0].runs().min(pair.sides[1].runs()) as f64;
    match change.runs_needed.map(|times| (runs * times).ceil().max(runs + 1.0).max(LEAST_RUNS as f64)) {
        Some(needed) => {
            let runs_needed = (needed <= MOST_RUNS_ADVISED).then_some(needed);
            Undecided { would_matter: change.severity() >= 0.5, change, runs_needed }
        }
        None if pair.conditions.shifted_route().is_some() => UndecidedByMix { change },
        None => UndecidedByNoise { change, starved: pair.conditions.starved_shares() },
    }
}

fn unchanged(changes: &[Change]) -> Finding {
    let deciding = || changes.iter().filter(|change| change.decides);
    let is_headline =
        |change: &&Change| change.metric == "lag.p99Ms" || matches!(change.kind, Kind::Cost | Kind::Median);
    WithinMargins { deciding: deciding().count(), examples: deciding().filter(is_headline).take(3).cloned().collect() }
}

/// Of each route the change that went furthest, and of those the gravest first.
fn worst_by_route<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<&'a Change> {
    let mut changes = Vec::from_iter(changes);
    // A median is what most users meet, so it speaks for its route.
    let grade = |change: &Change| [Kind::Errors, Kind::Median, Kind::Mean].iter().position(|&kind| kind == change.kind);
    changes.sort_by(|a, b| {
        (grade(a).unwrap_or(3).cmp(&grade(b).unwrap_or(3))).then(b.severity().total_cmp(&a.severity()))
    });
    let mut seen = std::collections::HashSet::new();
    changes.retain(|change| seen.insert(&change.route));
    changes
}

fn regressions(pair: &Pair, changes: &[Change]) -> Vec<Finding> {
    let changes = Vec::from_iter(changes.iter().filter(|change| change.role.as_ref() == pair.role()));
    let reasons = changes.iter().copied().filter(|change| change.decides && change.verdict == Verdict::Regressed);
    let (of_routes, of_loop): (Vec<_>, Vec<_>) = reasons.partition(|change| change.route.is_some());
    let by_tail = of_loop.iter().any(|change| change.kind != Kind::Cost);
    let lag = changes.iter().find(|change| change.metric == "lag.p99Ms").map_or(0.0, |lag| lag.after - lag.before);
    let is_bystander = |change: &Change| {
        by_tail && change.kind != Kind::Errors && lag > EXPLAINED_BY_LAG * (change.after - change.before)
    };
    let (bystanders, of_routes): (Vec<_>, Vec<_>) =
        worst_by_route(of_routes.into_iter()).into_iter().partition(|change| is_bystander(change));

    let mut findings = Vec::new();
    for change in of_routes.iter().take(MOST_ROUTES) {
        findings.push(moved(change));
        findings.extend(causes::of_route(pair, change, &changes));
    }
    findings.extend(of_loop.iter().take(2).map(|change| moved(change)));
    findings.extend(if of_loop.is_empty() { causes::blockers(pair) } else { causes::of_loop(pair, &changes, by_tail) });
    let others = of_routes.iter().skip(MOST_ROUTES).chain(&bystanders);
    let routes = Vec::from_iter(others.filter_map(|change| change.route.clone()));
    findings.extend((!routes.is_empty()).then_some(AlsoWorse { routes }));
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| seen.insert(serde_json::json!(finding)));
    findings
}

pub fn summary(comparison: &Comparison, pairs: &[Pair]) -> Vec<Finding> {
    let Comparison { verdict, changes, .. } = comparison;
    let mut findings = Vec::from_iter(comparison.new_hangs.first().cloned().map(|hang| NewHang { hang }));
    let unmet = comparison.limits.iter().filter(|limit| limit.exceeded || limit.value.is_none());
    findings.extend(unmet.cloned().map(UnmetLimit));
    if changes.is_empty() {
        let lacking = (0..2).filter(|&side| *verdict != Verdict::Regressed && pairs[0].lacks_data(side));
        return findings.into_iter().chain(lacking.map(|side| shortfall(&pairs[0], side))).collect();
    }
    let compared = pairs.iter().filter(|pair| pair.is_comparable());
    let mut reasons = Vec::from_iter(changes.iter().filter(|change| change.decides && change.verdict == *verdict));
    match verdict {
        Verdict::Regressed => {
            findings.extend(compared.flat_map(|pair| regressions(pair, changes)));
            return findings;
        }
        Verdict::Unchanged => findings.push(unchanged(changes)),
        Verdict::Improved => findings.extend(reasons.iter().take(2).map(|change| moved(change))),
        Verdict::Inconclusive => {
            reasons.sort_by(|a, b| b.severity().total_cmp(&a.severity()));
            let pair_of = |change: &Change| pairs.iter().find(|pair| pair.role() == change.role.as_ref());
            findings.extend(reasons.first().and_then(|&change| Some(undecided(change.clone(), pair_of(change)?))));
            if findings.is_empty() {
                findings.push(NothingCompared);
            }
        }
    }
    findings.into_iter().chain(compared.flat_map(causes::blockers)).collect()
}
