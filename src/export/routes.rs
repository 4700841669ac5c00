//! Each route's counters, gauges and histogram. lib/exporters/route-families.js names them.

use std::sync::Arc;

use serde::Serialize;

use super::count_within;
use crate::model::SECOND;
use crate::model::open::Open;
use crate::model::route_sums::ByRoute;
use crate::model::routes::MOST_ROUTES;
use crate::model::snapshot::Snapshot;
use crate::model::statuses::Statuses;

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ExportedRoute {
    pub route: Arc<str>,
    pub requests: u64,
    pub statuses: Statuses,
    pub errors: u64,
    pub abandoned: u64,
    pub open: u64,
    pub oldest_open_seconds: f64,
    pub unanswered: u64,
    pub loop_seconds: Option<f64>,
    /// How many lie at or below each bound, how many there are, and their sum.
    pub duration: (Vec<u64>, f64),
}

#[derive(Default)]
struct Sum {
    requests: u64,
    statuses: Statuses,
    errors: u64,
    abandoned: u64,
    open: Open,
    loop_time: u64,
    duration: u64,
    within: Vec<u64>,
}

/// Threads are added up at the exporter's bounds, which is far cheaper than merging their histograms.
pub fn export_routes(threads: &[Arc<Snapshot>], bounds: &[f64]) -> Vec<ExportedRoute> {
    let mut sums = ByRoute::<Sum, MOST_ROUTES>::default();
    let nothing = Default::default();
    for route in threads.iter().flat_map(|thread| thread.routes.iter()) {
        let sum = sums.row(&route.name);
        sum.requests += route.duration.count;
        sum.statuses.extend(route.statuses.iter());
        sum.errors += route.errors;
        sum.abandoned += route.abandoned;
        sum.open.add(&route.open);
        sum.loop_time += route.loop_time;
        sum.duration = sum.duration.saturating_add(route.duration.total);
        let within = count_within(&route.duration.counts.since(&nothing), bounds, SECOND as f64);
        sum.within.resize(within.len(), 0);
        sum.within.iter_mut().zip(within).for_each(|(own, more)| *own += more);
    }
    let has_loop_time = threads.iter().any(|thread| thread.features.has_loop_time_by_route());
    let seconds = |time| time as f64 / SECOND as f64;
    let used = sums.rows().iter().filter(|(_, sum)| sum.requests > 0 || sum.loop_time > 0 || !sum.open.is_empty());
    let exported = used.map(|(route, sum)| ExportedRoute {
        route: Arc::clone(route),
        requests: sum.requests,
        statuses: sum.statuses.clone(),
        errors: sum.errors,
        abandoned: sum.abandoned,
        open: sum.open.count,
        oldest_open_seconds: seconds(sum.open.oldest),
        unanswered: sum.open.unanswered,
        loop_seconds: has_loop_time.then(|| seconds(sum.loop_time)),
        duration: (sum.within.clone(), seconds(sum.duration)),
    });
    exported.collect()
}
