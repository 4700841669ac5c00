//! The reasons for a verdict, the gravest first.

use super::causes;
use super::phrases::{SIDES, amount, hung, listed, moved, number, percent, sentence};
use crate::compare::changes::Change;
use crate::compare::figures::Kind;
use crate::compare::limits::CheckedLimit;
use crate::compare::pair::{LEAST_BATCHES, LEAST_RUNS, LEAST_SECONDS, Pair};
use crate::compare::{Comparison, Verdict};

const MOST_ROUTES: usize = 2;
const MOST_RUNS_ADVISED: f64 = 30.0;
/// Lag explains a route's rise if it grew by this share of it.
const EXPLAINED_BY_LAG: f64 = 0.25;

fn shortfall(pair: &Pair, side: usize) -> String {
    let (name, batches, seconds) = (SIDES[side], pair.sides[side].batches(), pair.seconds(side));
    if batches == 0 {
        return format!(
            "Too little data {name}: nothing is left of its {} after warm-up. Record for longer, under load.",
            pair.name
        );
    }
    let missing = LEAST_BATCHES.saturating_sub(batches) as f64;
    let more_seconds = (missing * seconds / batches as f64).max(LEAST_SECONDS - seconds).ceil();
    format!(
        "Too little data {name}: {} of the {LEAST_BATCHES} active intervals needed after warm-up, and {} s of at least \
         {LEAST_SECONDS} s. Record about {more_seconds} s more.",
        batches.min(LEAST_BATCHES),
        number(seconds),
    )
}

fn limit(checked: &CheckedLimit) -> Option<String> {
    let (metric, limit) = (&checked.metric, checked.limit);
    let Some(value) = checked.value else {
        return Some(format!("The limit on {metric} could not be checked: the after side did not measure it."));
    };
    let route = checked.route.as_ref().map_or(String::new(), |route| format!(" on {route}"));
    checked.exceeded.then(|| format!("Over the limit: {metric} is {}{route}, and may be {limit}.", number(value)))
}

fn undecided(change: &Change, pair: &Pair) -> String {
    let runs = pair.sides[0].runs().min(pair.sides[1].runs()) as f64;
    let doubt = match change.severity() >= 0.5 {
        true => "That would matter, but could be chance".to_owned(),
        false => format!("A rise beyond the margin of {} is not ruled out", amount(change, change.margin)),
    };
    let advice = match change.runs_needed.map(|times| (runs * times).ceil().max(runs + 1.0).max(LEAST_RUNS as f64)) {
        Some(needed) if needed <= MOST_RUNS_ADVISED => format!("{doubt}; about {needed} runs a side should settle it"),
        Some(_) => format!("{doubt}; record longer runs, and more of them, under steadier load"),
        None if pair.conditions.shifted_route().is_some() => {
            "The mix of requests differs too much to trust that; record both sides under the same load".to_owned()
        }
        None => {
            let [before, after] = pair.conditions.scheduling.map(|side| percent(side.starved_share()));
            format!(
                "The machine withheld {before} of the loop's busy time before and {after} after, which could explain \
                 or hide a difference; record again on a quieter machine, with the sides in turns"
            )
        }
    };
    format!("{} {advice}.", sentence(&moved(change)))
}

fn unchanged(changes: &[Change]) -> String {
    let deciding = || changes.iter().filter(|change| change.decides);
    let is_headline =
        |change: &&Change| change.metric == "lag.p99Ms" || matches!(change.kind, Kind::Cost | Kind::Median);
    let margins = deciding().filter(is_headline).take(3);
    let margins =
        Vec::from_iter(margins.map(|change| format!("+{} for {}", amount(change, change.margin), change.label)));
    let such_as = if margins.is_empty() { String::new() } else { format!(", such as {}", listed(margins)) };
    format!("All {} deciding figures are shown to be within their margins{such_as}.", deciding().count())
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

fn regressions(pair: &Pair, changes: &[Change]) -> Vec<String> {
    let changes = Vec::from_iter(changes.iter().filter(|change| change.role.as_deref() == pair.role()));
    let reasons = changes.iter().copied().filter(|change| change.decides && change.verdict == Verdict::Regressed);
    let (of_routes, of_loop): (Vec<_>, Vec<_>) = reasons.partition(|change| change.route.is_some());
    let by_tail = of_loop.iter().any(|change| change.kind != Kind::Cost);
    let lag = changes.iter().find(|change| change.metric == "lag.p99Ms").map_or(0.0, |lag| lag.after - lag.before);
    let is_bystander = |change: &Change| {
        by_tail && change.kind != Kind::Errors && lag > EXPLAINED_BY_LAG * (change.after - change.before)
    };
    let (bystanders, of_routes): (Vec<_>, Vec<_>) =
        worst_by_route(of_routes.into_iter()).into_iter().partition(|change| is_bystander(change));

    let mut sentences = Vec::new();
    for change in of_routes.iter().take(MOST_ROUTES) {
        sentences.push(sentence(&moved(change)));
        sentences.extend(causes::of_route(pair, change, &changes));
    }
    sentences.extend(of_loop.iter().take(2).map(|change| sentence(&moved(change))));
    sentences.extend(if of_loop.is_empty() {
        causes::blockers(pair)
    } else {
        causes::of_loop(pair, &changes, by_tail)
    });
    let others =
        Vec::from_iter(of_routes.iter().skip(MOST_ROUTES).chain(&bystanders).filter_map(|change| change.route.clone()));
    sentences.extend((!others.is_empty()).then(|| format!("Also worse: {}.", listed(others))));
    let mut seen = std::collections::HashSet::new();
    sentences.retain(|sentence| seen.insert(sentence.clone()));
    sentences
}

pub fn summary(comparison: &Comparison, pairs: &[Pair]) -> Vec<String> {
    let Comparison { verdict, changes, .. } = comparison;
    let hang = comparison.new_hangs.first().map(|hang| format!("The loop of process {} {}.", hang.pid, hung(hang)));
    let mut sentences = Vec::from_iter(hang.into_iter().chain(comparison.limits.iter().filter_map(limit)));
    if changes.is_empty() {
        let lacking = (0..2).filter(|&side| *verdict != Verdict::Regressed && pairs[0].lacks_data(side));
        return sentences.into_iter().chain(lacking.map(|side| shortfall(&pairs[0], side))).collect();
    }
    let compared = pairs.iter().filter(|pair| pair.is_comparable());
    let mut reasons = Vec::from_iter(changes.iter().filter(|change| change.decides && change.verdict == *verdict));
    match verdict {
        Verdict::Regressed => {
            sentences.extend(compared.flat_map(|pair| regressions(pair, changes)));
            return sentences;
        }
        Verdict::Unchanged => sentences.push(unchanged(changes)),
        Verdict::Improved => sentences.extend(reasons.iter().take(2).map(|change| sentence(&moved(change)))),
        Verdict::Inconclusive => {
            reasons.sort_by(|a, b| b.severity().total_cmp(&a.severity()));
            let pair_of = |change: &Change| pairs.iter().find(|pair| pair.role() == change.role.as_deref());
            sentences.extend(reasons.first().and_then(|change| Some(undecided(change, pair_of(change)?))));
            if sentences.is_empty() {
                sentences.push("No figure could be compared; record both sides under the same load.".to_owned());
            }
        }
    }
    sentences.into_iter().chain(compared.flat_map(causes::blockers)).collect()
}
