//! Cumulative histograms at an exporter's own bounds. No count in them ever falls.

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

/// For each bound, the number and the sum of the recorded values at or below it; then the same for all.
fn sweep(span: Span, series: Series, bounds: &[f64], unit: f64) -> (Vec<(f64, f64)>, (f64, f64)) {
    let (mut below, mut seen) = (Vec::with_capacity(bounds.len()), (0.0, 0.0));
    span.added(series).buckets().for_each(|(middle, count)| {
        let value = middle as f64 / unit;
        while bounds.get(below.len()).is_some_and(|&bound| bound < value) {
            below.push(seen);
        }
        seen = (seen.0 + count as f64, seen.1 + count as f64 * value);
    });
    below.resize(bounds.len(), seen);
    (below, seen)
}

fn cumulative(span: Span, series: Series, bounds: &[f64]) -> Cumulative {
    let unit = if series == Series::PerDrain { 1.0 } else { SECOND as f64 };
    let (below, (count, _)) = sweep(span, series, bounds, unit);
    Cumulative {
        within: below.into_iter().map(|(count, _)| count).collect(),
        count,
        sum: span.total(series) as f64 / unit,
    }
}

/// Counts seconds of time rather than events, so that sums over a fleet stay weighted by time. Lag is
/// at most x throughout the wait, and for the last min(B, x) of each busy stretch B.
pub fn cumulative_lag(span: Span, bounds: &[f64]) -> Cumulative {
    let seconds = |nanoseconds: f64| nanoseconds / SECOND as f64;
    let (below, (stretches, busy)) = sweep(span, Series::Busy, bounds, SECOND as f64);
    let wait = seconds(span.counters().wait as f64);
    let within = below.iter().zip(bounds).map(|((count, sum), bound)| (sum + (stretches - count) * bound).min(busy));
    Cumulative {
        within: within.map(|busy| wait + busy).collect(),
        count: wait + busy,
        sum: seconds(seconds(span.lag().integral())),
    }
}

pub fn export(span: Span, bounds: &Bounds) -> Export {
    let mut figures = span.metrics_with_stacks_as(|_| ());
    figures.stalls.recent.clear();
    figures.blockers.clear();
    Export {
        figures,
        stalls_by_cause: Cause::ALL.into_iter().zip(span.counters().stalls_by_cause).collect(),
        lag: cumulative_lag(span, &bounds.lag),
        series: bounds.series.iter().map(|(&series, bounds)| (series, cumulative(span, series, bounds))).collect(),
    }
}
