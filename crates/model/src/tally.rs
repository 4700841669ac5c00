//! The running totals of one distribution, and its summary.

use serde::{Deserialize, Serialize};

use super::counts::Counts;
use super::to_ms;

pub const PERCENTILES: [f64; 4] = [0.5, 0.9, 0.99, 0.999];

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// `count`, `total` and `max` are exact; `counts` lacks dropped samples.
    pub count: u64,
    pub total: u64,
    pub max: u64,
    pub counts: Counts,
}

impl Tally {
    /// Exact when a record was set since; otherwise from the histogram, within the bounds that the totals give.
    pub fn max_since(&self, older: &Self) -> u64 {
        if self.max > older.max {
            return self.max;
        }
        let highest = self.counts.since(&older.counts).buckets().next_back().map_or(0, |(middle, _)| middle);
        let total = self.total - older.total;
        highest.max(total.div_ceil((self.count - older.count).max(1))).min(total).min(self.max)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub mean_ms: f64,
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p99_ms: f64,
    pub p999_ms: f64,
    pub max_ms: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Distribution {
    pub count: u64,
    pub total_ms: f64,
    #[serde(flatten)]
    pub summary: Summary,
}

impl Summary {
    pub fn of(mean: u64, percentiles: [u64; 4], max: u64) -> Self {
        let [mean_ms, p50_ms, p90_ms, p99_ms, p999_ms, max_ms] = summary(mean, percentiles, max);
        Self { mean_ms, p50_ms, p90_ms, p99_ms, p999_ms, max_ms }
    }
}

/// The fields of a `Summary`, in milliseconds.
pub fn summary(mean: u64, [p50, p90, p99, p999]: [u64; 4], max: u64) -> [f64; 6] {
    [mean, p50, p90, p99, p999, max].map(|value| to_ms(value.min(max)))
}
