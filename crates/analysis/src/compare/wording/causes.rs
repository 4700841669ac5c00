//! Where a regression lies, and what to change.

use std::collections::BTreeMap;

use super::phrases::{blocker_name, file_name, function_at, moved, number};
use crate::compare::Verdict;
use crate::compare::changes::Change;
use crate::compare::figures::{Kind, LARGE_DRAINS, STORMS};
use crate::compare::pair::Pair;
use crate::model::hotspots::{Hotspot, rank};
use crate::model::metrics::Figures;
use crate::model::profile::ROUTE_LABEL;
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Span;
use crate::model::stack::{ANONYMOUS, Frame, Owner};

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

fn which_phase(pair: &Pair, by_tail: bool) -> Option<String> {
    let grew = |phase: &Phase| growth(pair.spans(), phase.series(), by_tail);
    let phase = Phase::ALL.into_iter().max_by(|a, b| grew(a).total_cmp(&grew(b)))?;
    let is_known = pair.conditions.features.six_phases && grew(&phase) > 0.0;
    is_known.then(|| format!("The growth is mostly in the {} phase.", phase.name()))
}

fn why_blocks_grew(pair: &Pair, changes: &[&Change]) -> Option<String> {
    pair.conditions.features.tasks.then_some(())?;
    let grew = |series| growth(pair.spans(), series, true);
    let is_cause = |series| grew(series) > SHARE_OF_A_CAUSE * grew(Series::Busy).max(0.0);
    let rose = |metric| changes.iter().find(|change| change.metric == metric && change.verdict == Verdict::Regressed);
    let [drain_before, drain_after] = pair.spans().map(|span| span.max(Series::PerDrain));
    let has_longer_queues = !pair.conditions.features.microtask_count || drain_after / 4 > drain_before;
    let evidence = rose(STORMS).or(rose(LARGE_DRAINS).filter(|_| !pair.conditions.features.storms));
    Some(if is_cause(Series::Drains) && (evidence.is_some() || has_longer_queues) {
        format!(
            "It is microtasks: {}. An `await` of a ready value lets no I/O in; every few milliseconds of work, \
             `await setImmediate()` from node:timers/promises.",
            evidence.map_or("drains grew longer".to_owned(), |change| moved(change))
        )
    } else if is_cause(Series::Tasks) {
        "It is not microtasks, but long synchronous work: make it asynchronous, split it, or move it to a worker thread."
            .to_owned()
    } else {
        "It is not microtasks, nor one long task, but many callbacks in one turn: limit how many start at once."
            .to_owned()
    })
}

/// The function whose time grew the most, for each request or second.
fn dearer_code(pair: &Pair, route: Option<&str>) -> Option<String> {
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
    let on_route = dearest.route.as_ref().map_or(String::new(), |route| format!(", on {route}"));
    (rise(dearest) > 0.0).then(|| format!("Time grew the most in {}{on_route}.", function_at(&dearest.frame)))
}

/// The application's function that most of a route's samples lie under.
fn handler(pair: &Pair, route: &str) -> String {
    let mut times = BTreeMap::<(&str, &str), (u128, usize)>::new();
    let samples = pair.sides[1].merge.profile.samples();
    for sample in samples.filter(|sample| sample.labels.get(ROUTE_LABEL).is_some_and(|label| **label == *route)) {
        let is_named = |frame: &&Frame| frame.owner() == Owner::Application && &*frame.function != ANONYMOUS;
        let own = sample.sites.iter().map(|site| site.frame()).filter(is_named).enumerate();
        for (function, depth) in
            BTreeMap::from_iter(own.map(|(depth, frame)| ((&*frame.function, file_name(frame)), depth)))
        {
            let (time, outermost) = times.entry(function).or_default();
            (*time, *outermost) = (*time + u128::from(sample.time), depth.max(*outermost));
        }
    }
    let most = times.into_iter().max_by_key(|&(_, weight)| weight);
    most.map_or(String::new(), |((function, file), _)| format!(" Its code runs in {function} ({file})."))
}

pub fn blockers(pair: &Pair) -> Vec<String> {
    let new = pair.blockers.new.iter().map(|blocker| {
        let held = match (blocker.count, number(blocker.total_ms / blocker.count.max(1) as f64)) {
            (1, mean) => format!("once for {mean} ms"),
            (count, mean) => format!("{count} times for {mean} ms each"),
        };
        (blocker.total_ms, format!("New blocker: {} held the loop {held}.", blocker_name(blocker)))
    });
    let grown = pair.blockers.grown.iter().map(|grown| {
        let [before, after] = [grown.before, grown.after]
            .map(|each| format!("{} ms {} times a second", number(each.mean_ms), number(each.per_second)));
        (grown.blocker.total_ms, format!("Blocker {} grew from {before} to {after}.", blocker_name(&grown.blocker)))
    });
    let mut all = Vec::from_iter(new.chain(grown));
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = all.first().map_or(0.0, |(most, _)| most / 5.0);
    all.into_iter().take(MOST_BLOCKERS).filter(|(time, _)| *time >= least).map(|(_, sentence)| sentence).collect()
}

/// `changes` are all of the role's.
pub fn of_loop(pair: &Pair, changes: &[&Change], by_tail: bool) -> Vec<String> {
    let mut sentences = blockers(pair);
    if sentences.is_empty() {
        sentences.extend(dearer_code(pair, None));
    }
    sentences.extend(which_phase(pair, by_tail));
    sentences.extend(why_blocks_grew(pair, changes).filter(|_| by_tail));
    sentences
}

pub fn of_route(pair: &Pair, change: &Change, changes: &[&Change]) -> Option<String> {
    let route = change.route.as_deref()?;
    let rise = |change: &Change| change.after - change.before;
    let is_cause = |time: f64| time > SHARE_OF_A_CAUSE * rise(change);
    let loop_time = changes.iter().find(|other| other.kind == Kind::LoopTime && other.route == change.route);
    let [pool_before, pool_after] =
        pair.spans().map(|span| Figures::of(span).get("threadPool.wait.meanMs").unwrap_or(0.0));
    let advice = match change.kind {
        Kind::Errors => "Its requests now end in a status of 500 or more, or in no answer: look for a rejection or a \
                         thrown error that the old code did not have."
            .to_owned(),
        Kind::LoopTime => return dearer_code(pair, Some(route)),
        _ if loop_time.is_some_and(|time| time.set_aside.is_none() && is_cause(rise(time))) => {
            return dearer_code(pair, Some(route));
        }
        _ if is_cause(pool_after - pool_before) => format!(
            "The mean wait for the thread pool rose from {} to {} ms: start fewer jobs at once, or raise \
             UV_THREADPOOL_SIZE.",
            number(pool_before),
            number(pool_after)
        ),
        _ => "The loop does not explain it, so it waits longer: look for calls that ran side by side and are now \
              awaited one after another, and join them with `Promise.all`."
            .to_owned(),
    };
    Some(advice + &handler(pair, route))
}
