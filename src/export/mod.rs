//! Cumulative histograms at an exporter's own bounds. No count in them ever falls.

mod blockers;
mod exemplar;
pub mod pool;
mod routes;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::SECOND;
use crate::model::counts::Added;
use crate::model::family::Exported;
use crate::model::metric_source::Source;
use crate::model::metrics::{Figures, matching};
use crate::model::series::Series;
use crate::model::snapshot::{Snapshot, Span};
use crate::model::table::{FAMILIES, METRICS};
use blockers::{ExportedBlocker, export_blockers};
use exemplar::{TracedStall, latest_traced_stall};
use routes::{ExportedRoute, export_routes};

/// Ascending upper bounds, in seconds; for `perDrain`, in microtasks.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bounds {
    lag: Vec<f64>,
    pool_wait: Vec<f64>,
    routes: Vec<f64>,
    series: BTreeMap<Series, Vec<f64>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    from: f64,
    /// By Prometheus name: a value for each key, or how much lies at or below each bound, the count and the sum.
    reading: BTreeMap<&'static str, Vec<f64>>,
    routes: Vec<ExportedRoute>,
    blockers: Vec<ExportedBlocker>,
    unrouted_seconds: Option<f64>,
    traced_stall: Option<TracedStall>,
}

/// How many lie at or below each bound, and then how many there are.
fn count_within(added: &Added, bounds: &[f64], unit: f64) -> Vec<u64> {
    let (mut within, mut seen) = (Vec::with_capacity(bounds.len() + 1), 0);
    added.buckets().for_each(|(middle, count)| {
        while bounds.get(within.len()).is_some_and(|&bound| bound < middle as f64 / unit) {
            within.push(seen);
        }
        seen += count;
    });
    within.resize(bounds.len() + 1, seen);
    within
}

fn cumulative(span: Span, series: Series, bounds: &[f64]) -> Vec<f64> {
    let unit = if series == Series::PerDrain { 1.0 } else { SECOND as f64 };
    at_bounds(&span.added(series), span.total(series) as f64, unit, bounds)
}

fn at_bounds(values: &Added, sum: f64, unit: f64, bounds: &[f64]) -> Vec<f64> {
    count_within(values, bounds, unit).into_iter().map(|count| count as f64).chain([sum / unit]).collect()
}

/// Counts time rather than events, so that sums over a fleet stay weighted by time. Lag is at most x
/// throughout the wait, and for the last min(B, x) of each busy stretch B.
///
/// OpenMetrics and OpenTelemetry allow only whole counts, so each is a microsecond.
/// Each bucket is worked out in integers and rounded on its own, so that neither it nor a running total can fall.
fn lag_in_microseconds(span: Span, bounds: &[f64]) -> Vec<f64> {
    let busy = span.added(Series::Busy);
    let mut stretches = busy.buckets().peekable();
    let (mut longer, mut time_in_shorter, mut previous, mut microseconds) = (busy.count(), 0, 0, 0);
    let limits = bounds.iter().map(|bound| (bound * SECOND as f64).round() as u64).chain([u64::MAX]);
    let mut within: Vec<f64> = limits
        .map(|limit| {
            while let Some((duration, count)) = stretches.next_if(|&(duration, _)| duration <= limit) {
                time_in_shorter += duration * count;
                longer -= count;
            }
            let time = span.counters().wait + time_in_shorter + longer * limit;
            microseconds += (time - std::mem::replace(&mut previous, time) + 500) / 1000;
            microseconds as f64
        })
        .collect();
    within.push(span.lag().integral() / SECOND as f64 / 1000.0);
    within
}

fn is_measured(span: Span, series: Series) -> bool {
    METRICS.iter().any(|metric| {
        matches!(metric.source, Source::Distribution(own) | Source::Sizes(own) if own == series)
            && (metric.needs)(span.newer.features)
    })
}

/// `span` is the whole of the sum of `threads`, from which routes and stalls are read.
pub fn export(span: Span, threads: &[Arc<Snapshot>], bounds: &Bounds) -> Export {
    let (Figures(row), counters) = (Figures::of(span), span.counters());
    let pool = span.newer.features.thread_pool.then(|| span.thread_pool());
    let unrouted_ms = matching("unroutedMs").map(|(_, column)| row[column.index]).find(|value| !value.is_nan());
    let reading = FAMILIES.iter().filter_map(|family| {
        let in_unit = |value: f64| if family.unit == "s" { (value * 1e6).round() / 1e9 } else { value };
        let values = match family.source {
            Exported::One(path) | Exported::Each(path, _) => {
                matching(path).map(|(_, column)| in_unit(row[column.index])).collect()
            }
            Exported::StallsByCause => {
                let unknown = counters.stalls.saturating_sub(counters.stalls_by_cause.iter().sum());
                counters.stalls_by_cause.into_iter().chain([unknown]).map(|count| count as f64).collect()
            }
            Exported::Histogram(series) => {
                cumulative(span, series, bounds.series.get(&series).filter(|_| is_measured(span, series))?)
            }
            Exported::Lag => lag_in_microseconds(span, &bounds.lag),
            Exported::TaskSquares => vec![span.newer.features.tasks.then_some(counters.task_squares)? as f64 / 1e12],
            Exported::PoolBusy => vec![pool?.busy() as f64 / 1e6],
            Exported::PoolWait(queue) => {
                let waits = pool?.waits(queue)?;
                at_bounds(&waits.added(), waits.integral(), SECOND as f64, &bounds.pool_wait)
            }
        };
        Some((family.prometheus, values))
    });
    Export {
        from: span.from(),
        reading: reading.collect(),
        routes: export_routes(threads, &bounds.routes),
        blockers: export_blockers(span.newer),
        unrouted_seconds: unrouted_ms.map(|ms| (ms * 1e6).round() / 1e9),
        traced_stall: latest_traced_stall(threads),
    }
}
