//! Works out the table of metrics for a span: as a row of numbers, by path, or as the public JSON.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::series::{Features, Series};
use super::snapshot::Span;
use super::table::{Lists, METRICS};
use super::to_ms;

pub const PERCENTILES: [f64; 4] = [0.5, 0.9, 0.99, 0.999];
const DISTRIBUTION: [&str; 8] = [".count", ".totalMs", ".meanMs", ".p50Ms", ".p90Ms", ".p99Ms", ".p999Ms", ".maxMs"];

/// A metric's kind, which gives its unit and how it merges, and where its value comes from.
#[derive(Clone, Copy)]
pub enum Source {
    /// Adds up over time and over threads.
    Count(fn(Span) -> u64),
    /// Adds up likewise. Nanoseconds, shown as milliseconds.
    Time(fn(Span) -> u64),
    /// Does not add up, and is worked out anew after a merge.
    Gauge(fn(Span) -> f64),
    /// A histogram of durations, with an exact count and total.
    Distribution(Series),
    /// A histogram of counts.
    Sizes(Series),
    Lag,
    PoolWait,
    /// See [`Lists`].
    List,
}

pub type Needs = fn(Features) -> bool;

pub struct Metric {
    pub path: &'static str,
    pub source: Source,
    pub needs: Needs,
    pub meaning: &'static str,
}

pub const fn metric(path: &'static str, source: Source, needs: Needs, meaning: &'static str) -> Metric {
    Metric { path, source, needs, meaning }
}

/// The fields of a `Summary`, in milliseconds.
pub fn summary(mean: u64, [p50, p90, p99, p999]: [u64; 4], max: u64) -> [f64; 6] {
    [mean, p50, p90, p99, p999, max].map(|value| to_ms(value.min(max)))
}

impl Source {
    /// What each of its columns adds to the metric's path.
    fn suffixes(self) -> &'static [&'static str] {
        match self {
            Self::Distribution(_) => &DISTRIBUTION,
            Self::Lag | Self::PoolWait => &DISTRIBUTION[2..],
            Self::Sizes(_) => &[".p50", ".p99", ".max"],
            _ => &[""],
        }
    }

    fn write(self, span: Span, row: &mut Vec<f64>) {
        match self {
            Self::Count(count) => row.push(count(span) as f64),
            Self::Time(time) => row.push(to_ms(time(span))),
            Self::Gauge(value) => row.push(value(span)),
            Self::Distribution(series) => {
                let (count, total) = (span.count(series), span.total(series));
                row.extend([count as f64, to_ms(total)]);
                row.extend(summary(total / count.max(1), span.added(series).quantiles(PERCENTILES), span.max(series)));
            }
            Self::Sizes(series) => {
                let ([p50, p99], max) = (span.added(series).quantiles([0.5, 0.99]), span.max(series));
                row.extend([p50, p99, max].map(|value| value.min(max) as f64));
            }
            Self::Lag => {
                let lag = span.lag();
                let percentiles = PERCENTILES.map(|quantile| lag.quantile(quantile) as u64);
                row.extend(summary(lag.mean() as u64, percentiles, span.max(Series::Busy)));
            }
            Self::PoolWait => row.extend(span.thread_pool().wait_summary()),
            Self::List => row.push(0.0),
        }
    }
}

/// One place in a row, with a path such as `lag.p99Ms`.
pub struct Column {
    pub index: usize,
    pub path: String,
    pub is_additive: bool,
    pub is_list: bool,
}

pub static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let all = METRICS.iter().flat_map(|metric| metric.source.suffixes().iter().map(move |suffix| (metric, suffix)));
    let column = |(index, (metric, suffix)): (usize, (&Metric, &&str))| Column {
        index,
        path: format!("{}{suffix}", metric.path),
        is_additive: matches!(metric.source, Source::Count(_) | Source::Time(_)) || DISTRIBUTION[..2].contains(suffix),
        is_list: matches!(metric.source, Source::List),
    };
    all.enumerate().map(column).collect()
});

/// A number for each column. What is not measured is NaN, which no figure ever is.
pub struct Figures(pub Vec<f64>);

impl Figures {
    pub fn of(span: Span) -> Self {
        let mut row = Vec::with_capacity(COLUMNS.len());
        for metric in METRICS {
            if (metric.needs)(span.newer.features) {
                metric.source.write(span, &mut row);
            } else {
                row.extend(metric.source.suffixes().iter().map(|_| f64::NAN));
            }
        }
        Self(row)
    }

    pub fn get(&self, path: &str) -> Option<f64> {
        let column = COLUMNS.iter().find(|column| column.path == path && !column.is_list)?;
        Some(self.0[column.index]).filter(|value| !value.is_nan())
    }

    /// What one thread would show in a window: counts and totals are scaled to its length.
    pub fn typical_of_window(&self, path: &str, window_ms: f64) -> Option<f64> {
        let is_additive = COLUMNS.iter().any(|column| column.path == path && column.is_additive);
        let elapsed_ms = self.get("elapsedMs").filter(|&elapsed_ms| elapsed_ms > 0.0)?;
        Some(self.get(path)? * if is_additive { window_ms / elapsed_ms } else { 1.0 })
    }
}

impl Span<'_> {
    /// The public `Metrics`, less the status that JavaScript adds.
    pub fn to_json(self) -> Value {
        let mut lists = json!(Lists::of(self, |(_, stall)| Arc::clone(stall), Arc::clone));
        let mut metrics = Value::Null;
        for (column, value) in COLUMNS.iter().zip(Figures::of(self).0) {
            *column.path.split('.').fold(&mut metrics, |parent, key| &mut parent[key]) = match value {
                _ if column.is_list && !value.is_nan() => lists[&column.path].take(),
                _ if value == value as u64 as f64 => json!(value as u64),
                _ => json!(value),
            };
        }
        null_if_unmeasured(&mut metrics);
        metrics
    }
}

fn null_if_unmeasured(value: &mut Value) {
    let Value::Object(fields) = value else { return };
    fields.values_mut().for_each(null_if_unmeasured);
    if fields.values().all(Value::is_null) {
        *value = Value::Null;
    }
}
