//! Why a route got worse.

use std::collections::BTreeMap;

use super::Finding::{self, *};
use super::causes::{SHARE_OF_A_CAUSE, dearer_code};
use crate::compare::changes::Change;
use crate::compare::conditions::UNMATCHED;
use crate::compare::figures::Kind;
use crate::compare::pair::Pair;
use crate::compare::route_figures::{ABANDONED_RATE, STATUS_SHARE};
use crate::model::MILLISECOND;
use crate::model::metrics::Figures;
use crate::model::profile::ROUTE_LABEL;
use crate::model::stack::{ANONYMOUS, Frame};

/// A route has clearly got faster if its median is at most this share of what it was.
const FASTER: f64 = 0.8;
/// A route has slowed with another if it gained this share of what that did, and of what would matter.
const ALIKE: f64 = 0.5;

fn rise(change: &Change) -> f64 {
    change.after - change.before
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

/// With the error whose share rose the most, if statuses were recorded.
fn fails(pair: &Pair, route: &str) -> Finding {
    let sides = pair.sides.map(|side| side.outcomes_of(route));
    let errors = sides[1].statuses.keys().filter(|status| status.is_error() && pair.conditions.features.outcomes);
    let shares = errors.map(|&status| (status, sides.each_ref().map(|side| side.share_of(status))));
    let (status, shares) = shares.max_by(|(_, a), (_, b)| (a[1] - a[0]).total_cmp(&(b[1] - b[0]))).unzip();
    RouteFails { status, shares: shares.unwrap_or_default(), handler: handler(pair, route) }
}

fn shifts(pair: &Pair, route: &str, change: &Change) -> Finding {
    let (status, rose) = (change.metric.trim_start_matches(STATUS_SHARE).to_owned(), rise(change) > 0.0);
    if route != UNMATCHED || pair.conditions.routes.len() == 1 {
        return StatusShifts { status, rose, handler: handler(pair, route) };
    }
    // The route that lost most of what middleware gained, or the reverse.
    let made_up = pair.conditions.routes.iter().map(|(name, traffic)| {
        let [before, after] = pair.conditions.shares(traffic);
        (name, (before - after) / rise(change))
    });
    let most = made_up.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, part)| part >= 0.5);
    MiddlewareShifts { status, rose, route: most.map(|(name, _)| name.clone()) }
}

/// Requests queue for something if several routes slow together, or only the slowest requests of one. A route that got
/// faster meanwhile may be what takes it from them.
fn waits(pair: &Pair, route: &str, change: &Change, changes: &[&Change]) -> Finding {
    let is_duration = |other: &&&Change| matches!(other.kind, Kind::Median | Kind::Mean | Kind::Tail);
    // A queue adds as much to a slow route as to a quick one, where it matters less.
    let rose_alike =
        |other: &Change| other.metric == change.metric && rise(other) >= ALIKE * rise(change).max(other.margin / 2.0);
    let slower = changes.iter().filter(is_duration).filter(|other| other.would_matter() || rose_alike(other));
    let mut routes = Vec::from_iter(slower.filter_map(|other| other.route.clone()));
    routes.dedup();
    routes.retain(|other| other == route || !(pair.conditions.is_thin(other) || pair.conditions.is_probe(other)));
    if routes.len() < 2 && change.kind != Kind::Tail {
        return RouteWaits { handler: handler(pair, route) };
    }
    let fell =
        |other: &&&Change| other.kind == Kind::Median && other.high < 0.0 && other.after <= FASTER * other.before;
    let faster = changes.iter().filter(fell).min_by(|a, b| rise(a).total_cmp(&rise(b))).and_then(|it| it.route.clone());
    SharedWait { routes, handler: faster.as_deref().and_then(|faster| handler(pair, faster)), faster }
}

/// `changes` are all of the role's.
pub fn of_route(pair: &Pair, change: &Change, changes: &[&Change]) -> Option<Finding> {
    let route = change.route.as_deref()?;
    let is_cause = |time: f64| time > SHARE_OF_A_CAUSE * rise(change);
    let loop_time = changes.iter().find(|other| other.kind == Kind::LoopTime && other.route == change.route);
    let is_on_loop = loop_time.is_some_and(|time| time.set_aside.is_none() && is_cause(rise(time)));
    let mean_wait_ms = pair.spans().map(|span| Figures::of(span).get("threadPool.wait.meanMs").unwrap_or(0.0));
    if change.metric == ABANDONED_RATE {
        Some(RouteAbandoned { handler: handler(pair, route) })
    } else if change.kind == Kind::Errors {
        Some(fails(pair, route))
    } else if change.kind == Kind::Status {
        Some(shifts(pair, route, change))
    } else if change.kind == Kind::LoopTime || is_on_loop {
        dearer_code(pair, Some(route))
    } else if is_cause(mean_wait_ms[1] - mean_wait_ms[0]) {
        Some(RouteWaitsForPool { mean_wait_ms, handler: handler(pair, route) })
    } else if pair.conditions.is_mostly_unrouted
        && is_cause(pair.conditions.most_loop_time_gained(route) / MILLISECOND as f64)
    {
        dearer_code(pair, None)
    } else if change.kind == Kind::Tail && pair.blockers.has_longer_blocks() {
        None
    } else {
        Some(waits(pair, route, change, changes))
    }
}
