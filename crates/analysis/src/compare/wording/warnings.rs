//! What a verdict does not cover, and differences between the sides that could be mistaken for the change.

use std::collections::BTreeSet;

use super::phrases::{SIDES, hung, listed, number, percent};
use crate::compare::changes::{Change, SetAside};
use crate::compare::pair::Pair;
use crate::compare::{Comparison, Verdict};
use crate::model::series::Series;
use crate::model::{MILLISECOND, to_ms};
use crate::recording::hangs::Hang;
use crate::recording::merge::is_same_detail;

/// A maximum is worth a word when it is this many times what it was, and at least a stall.
const MUCH_LONGER: f64 = 4.0;
const STALL_MS: f64 = 50.0;
/// A role that worked less than this is not missed.
const LEAST_WORK: u64 = 200 * MILLISECOND;

pub fn unread(role: &str, most: usize) -> String {
    format!("Not compared: {role}. Only {most} roles of thread are; compare its recordings on their own.")
}

fn uncompared(pair: &Pair) -> Option<String> {
    pair.spans().iter().any(|span| span.total(Series::Busy) >= LEAST_WORK).then_some(())?;
    let side = (0..2).find(|&side| pair.lacks_data(side))?;
    let lack = if pair.sides[side].batches() == 0 { "none" } else { "too little of them" };
    Some(format!("Not compared: {}, since the {} side has {lack}.", pair.name, SIDES[side]))
}

fn set_aside(pair: &Pair, changes: &[Change]) -> Vec<String> {
    let of_role = || changes.iter().filter(|change| change.role.as_deref() == pair.role());
    let explain = |reason: SetAside| {
        let these = || of_role().filter(move |change| change.set_aside == Some(reason));
        let labels = listed(these().map(|change| change.label.clone()).collect());
        let routes =
            || listed(BTreeSet::from_iter(these().filter_map(|change| change.route.clone())).into_iter().collect());
        Some(match reason {
            SetAside::Noise => {
                let [before, after] = pair.conditions.scheduling.map(|side| percent(side.starved_share()));
                format!(
                    "The machine withheld {before} of the loop's busy time before and {after} after. Set aside, in \
                     favour of figures that it does not blur: {labels}."
                )
            }
            SetAside::Traffic => format!("Set aside, since the traffic differs: {labels}."),
            SetAside::Mix => {
                let (route, traffic) = pair.conditions.shifted_route()?;
                let [before, after] = pair.conditions.shares(traffic).map(percent);
                format!(
                    "The mix of requests differs: {route} was {before} of them before and {after} after. Each route is \
                     judged on its own, and the whole loop is not."
                )
            }
            SetAside::Attribution => format!(
                "The loop time of {} is set aside: one side's callbacks were not followed to their requests.",
                routes()
            ),
            SetAside::FewRequests => format!("Too few requests to rule out a rise on {}.", routes()),
        })
    };
    BTreeSet::from_iter(of_role().filter_map(|change| change.set_aside)).into_iter().filter_map(explain).collect()
}

fn one_sided_routes(pair: &Pair) -> impl Iterator<Item = String> {
    (0..2).filter_map(|side| {
        let routes = pair.conditions.routes.iter();
        let only = routes.filter(|(_, route)| route.requests[side] > 1.0 && route.requests[1 - side] == 0.0);
        let names = Vec::from_iter(only.map(|(name, _)| name.clone()));
        (!names.is_empty()).then(|| format!("Only the {} side has requests to {}.", SIDES[side], listed(names)))
    })
}

fn unlike_sides(pair: &Pair) -> Vec<String> {
    let mut warnings = Vec::new();
    if pair.conditions.traffic_differs() {
        let [before, after] = pair.conditions.request_rates.map(number);
        warnings.push(format!(
            "Traffic differs: {before} requests a second for each thread before, {after} after. Lag grows with load."
        ));
    }
    let [before, after] = pair.sides.map(|side| Vec::from_iter(side.merge.node_versions.iter().cloned()).join(", "));
    if before != after {
        warnings.push(format!("The Node version differs: {before} before, {after} after."));
    }
    let features = pair.sides.map(|side| side.merge.features());
    if !is_same_detail(features[0], features[1]) {
        warnings.push(
            "`detail` differs, which changes the cost of monitoring; only what both sides measured is compared."
                .to_owned(),
        );
    }
    let lacking = |lacks: [bool; 2]| match lacks {
        [true, true] => Some("Both sides were"),
        [true, false] => Some("The before side was"),
        [false, true] => Some("The after side was"),
        [false, false] => None,
    };
    let unrouted = lacking(features.map(|has| !has.routes)).filter(|_| pair.conditions.per_request());
    warnings.extend(unrouted.map(|sides| {
        format!(
            "{sides} recorded without routes, as by the first release, so slower or failing requests cannot be seen."
        )
    }));
    warnings.extend(lacking(features.map(|has| !has.scheduling)).map(|sides| {
        format!(
            "{sides} recorded without CPU time and starved time, so a busy machine cannot be told from slower code."
        )
    }));
    warnings
}

fn rare_blocks(comparison: &Comparison, pair: &Pair) -> Vec<String> {
    let grew = |[before, after]: [f64; 2]| {
        (after > MUCH_LONGER * before.max(STALL_MS))
            .then(|| format!("grew from {} to {} ms", number(before), number(after)))
    };
    let steady = grew(pair.spans().map(|span| to_ms(span.max(Series::Busy))));
    let steady = steady.filter(|_| comparison.verdict != Verdict::Regressed);
    let early = grew(pair.sides.map(|side| side.startup.longest_block_ms));
    (steady.map(|grew| format!("The longest block {grew}, too rarely to decide the verdict.")).into_iter())
        .chain(early.map(|grew| format!("The longest block in warm-up {grew}; `--warmup 0` would count it.")))
        .collect()
}

pub fn warnings(comparison: &Comparison, pairs: &[Pair], old_hangs: &[Hang]) -> Vec<String> {
    let hang =
        old_hangs.first().map(|hang| format!("The after side {}, but the before side did the like.", hung(hang)));
    let mut warnings = Vec::from_iter(hang);
    if pairs[0].sides.iter().all(|side| side.batches() > 0) {
        warnings.extend(unlike_sides(&pairs[0]));
    }
    if pairs[0].is_comparable() {
        warnings.extend(rare_blocks(comparison, &pairs[0]));
        for pair in pairs {
            warnings.extend(uncompared(pair));
            warnings.extend(set_aside(pair, &comparison.changes));
            warnings.extend(one_sided_routes(pair).filter(|_| pair.is_comparable()));
        }
    }
    warnings
}
