//! Where a regression lies.

use std::collections::BTreeMap;

use super::Finding::{self, *};
use crate::compare::Verdict;
use crate::compare::changes::Change;
use crate::compare::figures::{Kind, LARGE_DRAINS, STORMS};
use crate::compare::pair::Pair;
use crate::model::MILLISECOND;
use crate::model::hotspots::{Hotspot, rank};
use crate::model::metrics::Figures;
use crate::model::profile::ROUTE_LABEL;
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Span;
use crate::model::stack::{ANONYMOUS, Frame};

/// Something is the cause when it makes this much of the growth. A drain also delays the work behind it,
/// which lengthens iterations that hold no drain.
const SHARE_OF_A_CAUSE: f64 = 0.25;
const MOST_BLOCKERS: usize = 3;

/// How much a series grew: by its long values for a rise in lag, and otherwise by its share of time.
fn growth([before, after]: [Span; 2], series: Series, by_tail: bool) -> f64 {
    let weight = |span: Span| {
        let squares = || span.added(series).buckets().map(|(value, count)| (value as f64).powi(2) * count as f64).sum();
        (if by_tail { squares() } else { span.total(series) as f64 }) / span.elapsed().max(1) as f64
    };
    weight(after) - weight(before)
}

fn which_phase(pair: &Pair, by_tail: bool) -> Option<Finding> {
    let grew = |phase: &Phase| growth(pair.spans(), phase.series(), by_tail);
    let phase = Phase::ALL.into_iter().max_by(|a, b| grew(a).total_cmp(&grew(b)))?;
    (pair.conditions.features.six_phases && grew(&phase) > 0.0).then_some(GrownPhase { phase })
}

fn why_blocks_grew(pair: &Pair, changes: &[&Change]) -> Option<Finding> {
    pair.conditions.features.tasks.then_some(())?;
    let grew = |series| growth(pair.spans(), series, true);
    let is_cause = |series| grew(series) > SHARE_OF_A_CAUSE * grew(Series::Busy).max(0.0);
    let rose = |metric| changes.iter().find(|change| change.metric == metric && change.verdict == Verdict::Regressed);
    let [drain_before, drain_after] = pair.spans().map(|span| span.max(Series::PerDrain));
    let has_longer_queues = !pair.conditions.features.microtask_count || drain_after / 4 > drain_before;
    let evidence = rose(STORMS).or(rose(LARGE_DRAINS).filter(|_| !pair.conditions.features.storms));
    Some(if is_cause(Series::Drains) && (evidence.is_some() || has_longer_queues) {
        LongerDrains { evidence: evidence.map(|&change| change.clone()) }
    } else if is_cause(Series::Tasks) {
        LongerTasks
    } else {
        MoreTasks
    })
}

/// The function whose time grew the most, for each request or second.
fn dearer_code(pair: &Pair, route: Option<&str>) -> Option<Finding> {
    let [before, after] = pair.spans().map(|span| rank(span.hotspots(), |_| ()));
    let per_request = pair.conditions.per_request();
    let loads =
        [0, 1].map(|side| pair.seconds(side) * if per_request { pair.conditions.request_rates[side] } else { 1.0 });
    let rise = |hotspot: &Hotspot<()>| {
        let same = before.iter().filter(|old| pair.roots.is_same(&old.frame, &hotspot.frame));
        hotspot.total_ms / loads[1] - same.map(|old| old.total_ms).sum::<f64>() / loads[0]
    };
    let candidates = after.iter().filter(|hotspot| route.is_none() || hotspot.route.as_deref() == route);
    let dearest = candidates.max_by(|a, b| rise(a).total_cmp(&rise(b))).filter(|_| !before.is_empty())?;
    let route = dearest.route.as_deref().map(str::to_owned);
    (rise(dearest) > 0.0).then(|| DearerCode { frame: dearest.frame.clone(), route })
}

/// The application's function that most of a route's samples lie under.
fn handler(pair: &Pair, route: &str) -> Option<Frame> {
    let mut times = BTreeMap::<(&str, &str), (u128, usize)>::new();
    let samples = pair.sides[1].merge.profile.samples();
    for sample in samples.filter(|sample| sample.labels.get(ROUTE_LABEL).is_some_and(|label| **label == *route)) {
        let is_named = |frame: &&Frame| frame.is_own() && &*frame.function != ANONYMOUS;
        let own = sample.sites.iter().map(|site| site.frame()).filter(is_named).enumerate();
        for (function, depth) in
            BTreeMap::from_iter(own.map(|(depth, frame)| ((&*frame.function, &*frame.file), depth)))
        {
            let (time, outermost) = times.entry(function).or_default();
            (*time, *outermost) = (*time + u128::from(sample.time), depth.max(*outermost));
        }
    }
    let ((function, file), _) = times.into_iter().max_by_key(|&(_, weight)| weight)?;
    Some(Frame { function: function.into(), file: file.into(), line: 0, column: 0 })
}

pub fn blockers(pair: &Pair) -> Vec<Finding> {
    let new = pair.blockers.new.iter().map(|new| (new.total_ms, NewBlocker { blocker: new.clone() }));
    let grown = pair.blockers.grown.iter().map(|it| (it.blocker.total_ms, GrownBlocker { blocker: it.clone() }));
    let mut all = Vec::from_iter(new.chain(grown));
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = all.first().map_or(0.0, |(most, _)| most / 5.0);
    all.into_iter().take(MOST_BLOCKERS).filter(|(time, _)| *time >= least).map(|(_, finding)| finding).collect()
}

/// `changes` are all of the role's.
pub fn of_loop(pair: &Pair, changes: &[&Change], by_tail: bool) -> Vec<Finding> {
    let mut findings = blockers(pair);
    if findings.is_empty() {
        findings.extend(dearer_code(pair, None));
    }
    findings.extend(which_phase(pair, by_tail));
    findings.extend(why_blocks_grew(pair, changes).filter(|_| by_tail));
    findings
}

pub fn of_route(pair: &Pair, change: &Change, changes: &[&Change]) -> Option<Finding> {
    let route = change.route.as_deref()?;
    let rise = |change: &Change| change.after - change.before;
    let is_cause = |time: f64| time > SHARE_OF_A_CAUSE * rise(change);
    let loop_time = changes.iter().find(|other| other.kind == Kind::LoopTime && other.route == change.route);
    let is_on_loop = loop_time.is_some_and(|time| time.set_aside.is_none() && is_cause(rise(time)));
    let mean_wait_ms = pair.spans().map(|span| Figures::of(span).get("threadPool.wait.meanMs").unwrap_or(0.0));
    if change.kind == Kind::Errors {
        Some(RouteFails { handler: handler(pair, route) })
    } else if change.kind == Kind::LoopTime || is_on_loop {
        dearer_code(pair, Some(route))
    } else if is_cause(mean_wait_ms[1] - mean_wait_ms[0]) {
        Some(RouteWaitsForPool { mean_wait_ms, handler: handler(pair, route) })
    } else if pair.conditions.is_mostly_unrouted
        && is_cause(pair.conditions.most_loop_time_gained(route) / MILLISECOND as f64)
    {
        dearer_code(pair, None)
    } else {
        Some(RouteWaits { handler: handler(pair, route) })
    }
}
