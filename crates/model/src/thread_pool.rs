//! libuv's thread pool, which all threads of a process share. Its figures are weighted by time, in microseconds.

use std::sync::LazyLock;

use super::counts::{Added, Counts};
use super::tally::{PERCENTILES, summary};

/// What waits for a thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Queue {
    Jobs,
    /// libuv gives them only half of the threads.
    Lookups,
}

#[derive(Clone, Debug, Default)]
pub struct Waits {
    /// For each wait, the microseconds for which it held.
    pub counts: Counts,
    pub longest: u64,
}

#[derive(Clone, Debug, Default)]
pub struct PoolTotals {
    pub size: u32,
    /// Microseconds of its threads' time: in jobs, and in all.
    pub busy: u64,
    pub capacity: u64,
    pub jobs: Waits,
    /// Older recordings lack them.
    pub lookups: Option<Waits>,
}

impl PoolTotals {
    fn waits(&self, queue: Queue) -> Option<&Waits> {
        if queue == Queue::Jobs { Some(&self.jobs) } else { self.lookups.as_ref() }
    }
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

    pub fn waits(self, queue: Queue) -> Option<WaitSpan<'a>> {
        static NONE: LazyLock<Waits> = LazyLock::new(Waits::default);
        Some(WaitSpan { older: self.older.waits(queue).unwrap_or(&NONE), newer: self.newer.waits(queue)? })
    }
}

#[derive(Clone, Copy)]
pub struct WaitSpan<'a> {
    older: &'a Waits,
    newer: &'a Waits,
}

impl<'a> WaitSpan<'a> {
    pub fn added(self) -> Added<'a> {
        self.newer.counts.since(&self.older.counts)
    }

    /// The wait integrated over time, in nanoseconds times microseconds.
    pub fn integral(self) -> f64 {
        self.added().buckets().map(|(wait, time)| wait as f64 * time as f64).sum()
    }

    /// Exact when a record was set in the span; otherwise from the histogram.
    pub fn longest(self) -> u64 {
        if self.newer.longest > self.older.longest {
            return self.newer.longest;
        }
        self.added().buckets().next_back().map_or(0, |(wait, _)| wait.min(self.newer.longest))
    }

    pub fn summary(self) -> [f64; 6] {
        let added = self.added();
        let mean = self.integral() / added.count().max(1) as f64;
        summary(mean as u64, added.quantiles(PERCENTILES), self.longest())
    }
}
