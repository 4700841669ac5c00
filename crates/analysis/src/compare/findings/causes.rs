//! Where a regression of the loop lies.

use super::Finding::{self, *};
use crate::compare::Verdict;
use crate::compare::changes::Change;
use crate::compare::figures::{LARGE_DRAINS, STORMS};
use crate::compare::pair::Pair;
use crate::model::hotspots::{Hotspot, rank};
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Span;

/// Something is the cause when it makes this much of the growth. A drain also delays the work behind it,
/// which lengthens iterations that hold no drain.
pub const SHARE_OF_A_CAUSE: f64 = 0.25;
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
pub fn dearer_code(pair: &Pair, route: Option<&str>) -> Option<Finding> {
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

/// The line to change, if the causes name one. A drain needs its yield in the function that keeps being resumed, which
/// is the outermost, whichever of its callees takes the time.
pub fn start_at(causes: &[Finding]) -> Option<Finding> {
    let is_drain = causes.iter().any(|cause| matches!(cause, LongerDrains { .. }));
    causes.iter().find_map(|cause| {
        let blocker = match cause {
            NewBlocker { blocker } => blocker,
            GrownBlocker { blocker } => &blocker.blocker,
            _ => return None,
        };
        let mut own = blocker.stack.frames().filter(|frame| frame.is_own());
        let frame = if is_drain { own.last() } else { own.next() }?.clone();
        Some(StartAt { frame, route: blocker.route.as_deref().map(str::to_owned), is_drain })
    })
}
