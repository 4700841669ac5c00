//! The running totals of one distribution, and its summary.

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

/// The fields of a `Summary`, in milliseconds.
pub fn summary(mean: u64, [p50, p90, p99, p999]: [u64; 4], max: u64) -> [f64; 6] {
    [mean, p50, p90, p99, p999, max].map(|value| to_ms(value.min(max)))
}
