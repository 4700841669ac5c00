//! What a verdict does not cover, and differences between the sides that could be mistaken for the change.

use std::collections::BTreeSet;

use super::Finding::{self, *};
use crate::compare::changes::Change;
use crate::compare::figures::Kind;
use crate::compare::pair::Pair;
use crate::compare::set_aside::SetAside;
use crate::compare::{Comparison, Verdict};
use crate::model::series::{Features, Series};
use crate::model::{MILLISECOND, to_ms};
use crate::recording::hangs::Hang;
use crate::recording::merge::is_same_detail;

/// A maximum is worth a word when it is this many times what it was, and at least a stall.
const MUCH_LONGER: f64 = 4.0;
const STALL_MS: f64 = 50.0;
/// A role that worked less than this is not missed.
const LEAST_WORK: u64 = 200 * MILLISECOND;

fn uncompared(pair: &Pair) -> Option<Finding> {
    pair.spans().iter().any(|span| span.total(Series::Busy) >= LEAST_WORK).then_some(())?;
    let side = (0..2).find(|&side| pair.lacks_data(side))?;
    Some(OneSidedRole { role: pair.job.clone(), side, has_none: pair.sides[side].batches() == 0 })
}

fn set_aside(pair: &Pair, changes: &[Change]) -> Vec<Finding> {
    let is_probe = |change: &Change| change.route.as_deref().is_some_and(|route| pair.conditions.is_probe(route));
    // A tail is seldom sharp, and the summary says how much it leaves open.
    let is_usual = |change: &Change| change.kind == Kind::Tail && change.set_aside == Some(SetAside::FewRequests);
    let of_role = || changes.iter().filter(|it| it.role.as_ref() == pair.role() && !is_probe(it) && !is_usual(it));
    let explain = |reason: SetAside| {
        let changes = Vec::from_iter(of_role().filter(|change| change.set_aside == Some(reason)).cloned());
        let routes = Vec::from_iter(BTreeSet::from_iter(changes.iter().filter_map(|change| change.route.clone())));
        Some(match reason {
            SetAside::Noise => AsideForNoise { changes, starved: pair.conditions.starved_shares() },
            SetAside::Traffic => AsideForTraffic { changes },
            SetAside::Mix => {
                let (route, traffic) = pair.conditions.shifted_route()?;
                AsideForMix { route: route.clone(), shares: pair.conditions.shares(traffic) }
            }
            SetAside::Attribution => AsideForAttribution { routes },
            SetAside::Unrouted => AsideForUnrouted,
            SetAside::FewRequests => AsideForFewRequests { routes },
            // That is so of every percentile, and is said beside the evidence.
            SetAside::Buckets => return None,
        })
    };
    BTreeSet::from_iter(of_role().filter_map(|change| change.set_aside)).into_iter().filter_map(explain).collect()
}

fn one_sided_routes(pair: &Pair, side: usize) -> Option<Finding> {
    let routes = pair.conditions.routes.iter().filter(|(name, _)| !pair.conditions.is_probe(name));
    let has_any = |name: &str, side: usize| pair.sides[side].outcomes_of(name).requests > 0.0;
    let only = routes.filter(|(name, route)| route.requests[side] > 1.0 && !has_any(name, 1 - side));
    let routes = Vec::from_iter(only.map(|(name, _)| name.clone()));
    (!routes.is_empty()).then_some(OneSidedRoutes { side, routes })
}

fn unlike_sides(Pair { conditions, sides, .. }: &Pair) -> [Option<Finding>; 6] {
    let versions = sides.map(|side| Vec::from_iter(side.merge.node_versions.iter().cloned()));
    let features = sides.map(|side| side.merge.features());
    let lacking = |has: fn(Features) -> bool| {
        Some(Vec::from_iter((0..2).filter(|&side| !has(features[side])))).filter(|sides| !sides.is_empty())
    };
    [
        conditions.traffic_differs().then_some(TrafficDiffers { rates: conditions.request_rates }),
        (versions[0] != versions[1]).then_some(NodeDiffers { versions }),
        (!is_same_detail(features[0], features[1])).then_some(DetailDiffers),
        lacking(|has| has.routes).filter(|_| conditions.per_request()).map(|sides| WithoutRoutes { sides }),
        lacking(|has| has.outcomes || !has.routes)
            .filter(|_| conditions.per_request())
            .map(|sides| WithoutStatuses { sides }),
        lacking(|has| has.scheduling).map(|sides| WithoutScheduling { sides }),
    ]
}

fn rare_blocks(pair: &Pair, verdict: Verdict) -> [Option<Finding>; 2] {
    let grew = |[before, after]: [f64; 2]| after > MUCH_LONGER * before.max(STALL_MS);
    let steady = pair.spans().map(|span| to_ms(span.max(Series::Busy)));
    let early = pair.sides.map(|side| side.startup.longest_block_ms);
    [
        (grew(steady) && verdict != Verdict::Regressed).then_some(RareBlock { longest_ms: steady }),
        grew(early).then_some(WarmupBlock { longest_ms: early }),
    ]
}

pub fn warnings(comparison: &Comparison, pairs: &[Pair], old_hangs: &[Hang]) -> Vec<Finding> {
    let mut warnings = Vec::from_iter(old_hangs.first().cloned().map(|hang| OldHang { hang }));
    if pairs[0].sides.iter().all(|side| side.batches() > 0) {
        warnings.extend(unlike_sides(&pairs[0]).into_iter().flatten());
    }
    if pairs[0].is_comparable() {
        warnings.extend(rare_blocks(&pairs[0], comparison.verdict).into_iter().flatten());
        for pair in pairs {
            warnings.extend(uncompared(pair));
            warnings.extend(set_aside(pair, &comparison.changes));
            warnings.extend((0..2).filter(|_| pair.is_comparable()).filter_map(|side| one_sided_routes(pair, side)));
        }
    }
    warnings
}
