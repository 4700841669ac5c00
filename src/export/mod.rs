//! Cumulative histograms at an exporter's own bounds. No count in them ever falls.

pub mod pool;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::SECOND;
use crate::model::incident::Cause;
use crate::model::metrics::Metrics;
use crate::model::series::Series;
use crate::model::snapshot::Span;

/// Ascending upper bounds, in seconds; for `perDrain`, in microtasks.
#[derive(Deserialize)]
pub struct Bounds {
    lag: Vec<f64>,
    series: BTreeMap<Series, Vec<f64>>,
}

#[derive(Debug, Serialize)]
pub struct Cumulative {
    /// How much lies at or below each bound.
    pub within: Vec<f64>,
    pub count: f64,
    pub sum: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    figures: Metrics<()>,
    stalls_by_cause: BTreeMap<Cause, u64>,
    lag: Cumulative,
    series: BTreeMap<Series, Cumulative>,
}

fn cumulative(span: Span, series: Series, bounds: &[f64]) -> Cumulative {
    let unit = if series == Series::PerDrain { 1.0 } else { SECOND as f64 };
    let (mut within, mut seen) = (Vec::with_capacity(bounds.len()), 0.0);
    span.added(series).buckets().for_each(|(middle, count)| {
        while bounds.get(within.len()).is_some_and(|&bound| bound < middle as f64 / unit) {
            within.push(seen);
        }
        seen += count as f64;
    });
    within.resize(bounds.len(), seen);
    Cumulative { within, count: seen, sum: span.total(series) as f64 / unit }
}

/// Counts time rather than events, so that sums over a fleet stay weighted by time. Lag is at most x
/// throughout the wait, and for the last min(B, x) of each busy stretch B.
///
/// OpenMetrics and OpenTelemetry allow only whole counts, so each is a microsecond.
/// Each bucket is worked out in integers and rounded on its own, so that neither it nor a running total can fall.
fn lag_in_microseconds(span: Span, bounds: &[f64]) -> Cumulative {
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
    let count = within.pop().unwrap_or_default();
    Cumulative { within, count, sum: span.lag().integral() / SECOND as f64 / 1000.0 }
}

pub fn export(span: Span, bounds: &Bounds) -> Export {
    let mut figures = span.metrics_with_stacks_as(|_| ());
    figures.stalls.recent.clear();
    figures.stalls.longest.clear();
    figures.blockers.clear();
    Export {
        figures,
        stalls_by_cause: Cause::ALL.into_iter().zip(span.counters().stalls_by_cause).collect(),
        lag: lag_in_microseconds(span, &bounds.lag),
        series: bounds.series.iter().map(|(&series, bounds)| (series, cumulative(span, series, bounds))).collect(),
    }
}
