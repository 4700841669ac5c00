//! A row of the table of metrics, and where its value comes from.

use super::memory::Memory;
use super::series::{Features, Series};
use super::snapshot::Span;
use super::tally::{PERCENTILES, summary};
use super::thread_pool::Queue;
use super::to_ms;

pub(super) const DISTRIBUTION: [&str; 8] =
    [".count", ".totalMs", ".meanMs", ".p50Ms", ".p90Ms", ".p99Ms", ".p999Ms", ".maxMs"];

/// A metric's kind, which gives its unit and how it merges, and where its value comes from.
#[derive(Clone, Copy)]
pub enum Source {
    /// Adds up over time and over threads.
    Count(fn(Span) -> u64),
    /// Adds up likewise. Nanoseconds, shown as milliseconds.
    Time(fn(Span) -> u64),
    /// Does not add up, and is worked out anew after a merge.
    Gauge(fn(Span) -> f64),
    /// Of the thread's memory at the span's end.
    Bytes(fn(Memory) -> Option<u64>),
    /// A histogram of durations, with an exact count and total.
    Distribution(Series),
    /// A histogram of counts.
    Sizes(Series),
    Lag,
    PoolWait(Queue),
    /// See the table's `Lists`.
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

impl Source {
    /// What each of its columns adds to the metric's path.
    pub(super) fn suffixes(self) -> &'static [&'static str] {
        match self {
            Self::Distribution(_) => &DISTRIBUTION,
            Self::Lag | Self::PoolWait(_) => &DISTRIBUTION[2..],
            Self::Sizes(_) => &[".p50", ".p99", ".max"],
            _ => &[""],
        }
    }

    pub(super) fn write(self, span: Span, row: &mut Vec<f64>) {
        match self {
            Self::Count(count) => row.push(count(span) as f64),
            Self::Time(time) => row.push(to_ms(time(span))),
            Self::Gauge(value) => row.push(value(span)),
            Self::Bytes(read) => row.push(span.newer.memory.and_then(read).map_or(f64::NAN, |bytes| bytes as f64)),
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
            Self::PoolWait(queue) => {
                row.extend(span.thread_pool().waits(queue).map_or([f64::NAN; 6], |waits| waits.summary()))
            }
            Self::List => row.push(0.0),
        }
    }
}
