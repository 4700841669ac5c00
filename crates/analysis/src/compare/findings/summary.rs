//! The reasons for a verdict, the gravest first.

use super::Finding::{self, *};
use super::causes;
use super::regressions::{moved, regressions};
use crate::compare::changes::Change;
use crate::compare::figures::Kind;
use crate::compare::pair::{LEAST_BATCHES, LEAST_RUNS, LEAST_SECONDS, Pair};
use crate::compare::set_aside::SetAside;
use crate::compare::{Comparison, Verdict};

const MOST_RUNS_ADVISED: f64 = 30.0;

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
            Undecided { would_matter: change.would_matter(), change, runs_needed }
        }
        None if pair.conditions.shifted_route().is_some() => UndecidedByMix { change },
        None => UndecidedByNoise { change, starved: pair.conditions.starved_shares() },
    }
}

/// The largest harm that the intervals allow: to the loop, to a route's usual and its slowest requests, and to its outcomes.
fn not_ruled_out(changes: &[Change], pairs: &[Pair]) -> Finding {
    use Kind::*;
    let is_probe = |change: &Change| {
        pair_of(change, pairs).zip(change.route.as_deref()).is_some_and(|(pair, route)| pair.conditions.is_probe(route))
    };
    // Where the loads differ, an interval is not of the code.
    let is_of_code =
        |change: &&Change| matches!(change.set_aside, None | Some(SetAside::Noise | SetAside::FewRequests));
    let harm = |change: &Change| match change.kind {
        Errors | Status => change.worst_harm(),
        _ => change.worst_harm() / change.margin,
    };
    let worst = |kinds: &[Kind]| {
        let of_kinds = changes.iter().filter(is_of_code).filter(|it| kinds.contains(&it.kind) && !is_probe(it));
        of_kinds.filter(|change| harm(change) > 0.0).max_by(|a, b| harm(a).total_cmp(&harm(b))).cloned()
    };
    let groups: [&[Kind]; 5] = [&[Lag, TaskLength, Cost], &[Median, Mean], &[Tail], &[Errors], &[Status]];
    NotRuledOut { changes: groups.into_iter().filter_map(worst).collect() }
}

fn pair_of<'a, 'b>(change: &Change, pairs: &'a [Pair<'b>]) -> Option<&'a Pair<'b>> {
    pairs.iter().find(|pair| pair.role() == change.role.as_ref())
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
        Verdict::Unchanged => {
            findings.extend([WithinMargins { deciding: reasons.len() }, not_ruled_out(changes, pairs)])
        }
        Verdict::Improved => {
            reasons.sort_by_key(|change| change.kind != Kind::Errors);
            findings.extend(reasons.iter().take(2).map(|change| moved(change)));
            findings.extend(reasons.iter().any(|change| change.kind == Kind::Errors).then_some(FewerErrors));
            findings.push(not_ruled_out(changes, pairs));
        }
        Verdict::Inconclusive => {
            reasons.sort_by(|a, b| b.severity().total_cmp(&a.severity()));
            findings
                .extend(reasons.first().and_then(|&change| Some(undecided(change.clone(), pair_of(change, pairs)?))));
            if findings.is_empty() {
                findings.push(NothingCompared);
            }
        }
    }
    findings.into_iter().chain(compared.flat_map(causes::blockers)).collect()
}
