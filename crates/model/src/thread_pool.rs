//! libuv's thread pool, which all threads of a process share. Its figures are weighted by time, in microseconds.

use super::counts::{Added, Counts};
use super::tally::{PERCENTILES, summary};

#[derive(Clone, Debug, Default)]
pub struct PoolTotals {
    pub size: u32,
    /// Microseconds of its threads' time: in jobs, and in all.
    pub busy: u64,
    pub capacity: u64,
    /// For each wait, the microseconds for which it held.
    pub waits: Counts,
    pub longest_wait: u64,
}

#[derive(Clone, Copy)]
pub struct PoolSpan<'a> {
    pub older: &'a PoolTotals,
    pub newer: &'a PoolTotals,
}

impl<'a> PoolSpan<'a> {
    pub fn size(self) -> u32 {
        self.newer.size
    }

    pub fn busy(self) -> u64 {
        self.newer.busy - self.older.busy
    }

    pub fn capacity(self) -> u64 {
        self.newer.capacity - self.older.capacity
    }

    pub fn utilization(self) -> f64 {
        self.busy() as f64 / self.capacity().max(1) as f64
    }

    pub fn waits(self) -> Added<'a> {
        self.newer.waits.since(&self.older.waits)
    }

    /// The wait integrated over time, in nanoseconds times microseconds.
    pub fn wait_integral(self) -> f64 {
        self.waits().buckets().map(|(wait, time)| wait as f64 * time as f64).sum()
    }

    /// Exact when a record was set in the span; otherwise from the histogram.
    pub fn longest_wait(self) -> u64 {
        if self.newer.longest_wait > self.older.longest_wait {
            return self.newer.longest_wait;
        }
        self.waits().buckets().next_back().map_or(0, |(wait, _)| wait.min(self.newer.longest_wait))
    }

    pub fn wait_summary(self) -> [f64; 6] {
        let waits = self.waits();
        let mean = self.wait_integral() / waits.count().max(1) as f64;
        summary(mean as u64, waits.quantiles(PERCENTILES), self.longest_wait())
    }
}
