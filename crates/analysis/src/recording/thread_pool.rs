//! The thread pool over many lines.

use super::hdr::{Decoder, MOST_SAMPLES};
use crate::model::counts::{Recorder, middle_of};
use crate::model::line::thread_pool::RecordedPool;
use crate::model::snapshot::Snapshot;
use crate::model::thread_pool::{PoolTotals, Waits};

#[derive(Default)]
struct WaitSum {
    recorder: Recorder,
    longest: u64,
}

impl WaitSum {
    fn add(&mut self, buckets: &[(usize, u64)], longest: u64) {
        self.longest = self.longest.max(longest);
        buckets.iter().for_each(|&(index, time)| self.recorder.record(middle_of(index), time));
    }

    fn to_waits(&self) -> Waits {
        let mut waits = Waits { longest: self.longest, ..Waits::default() };
        self.recorder.copy_changes(&mut waits.counts);
        waits
    }
}

#[derive(Default)]
struct Sum {
    totals: PoolTotals,
    jobs: WaitSum,
    lookups: WaitSum,
    lacks_lookups: bool,
}

/// Every thread of a process records the same pool, so workers' lines count only where no main thread's has one.
#[derive(Default)]
pub struct PoolMerge {
    of_main_threads: Option<Sum>,
    of_workers: Option<Sum>,
    /// The waits of jobs, and of lookups.
    pub(super) decoded: [Vec<(usize, u64)>; 2],
}

impl PoolMerge {
    /// False if it is damaged.
    pub fn decode(&mut self, pool: &RecordedPool, decoder: &mut Decoder) -> bool {
        let mut histograms = [Some(&pool.wait_hdr), pool.lookup_wait_hdr.as_ref()].into_iter().zip(&mut self.decoded);
        pool.busy_us <= pool.capacity_us
            && histograms.all(|(text, buckets)| {
                buckets.clear();
                text.is_none_or(|text| decoder.decode(text, buckets).is_some_and(|time| time <= MOST_SAMPLES))
            })
    }

    /// Adds the pool that was last decoded.
    pub fn add(&mut self, pool: &RecordedPool, thread_id: u32) {
        let sum = if thread_id == 0 { &mut self.of_main_threads } else { &mut self.of_workers };
        let Sum { totals, jobs, lookups, lacks_lookups } = sum.get_or_insert_default();
        totals.size = totals.size.max(pool.size);
        totals.busy = totals.busy.saturating_add(pool.busy_us);
        totals.capacity = totals.capacity.saturating_add(pool.capacity_us);
        jobs.add(&self.decoded[0], pool.max_wait_ns);
        lookups.add(&self.decoded[1], pool.max_lookup_wait_ns);
        *lacks_lookups |= pool.lookup_wait_hdr.is_none();
    }

    pub fn write_to(&self, snapshot: &mut Snapshot) {
        let sum = self.of_main_threads.as_ref().or(self.of_workers.as_ref());
        snapshot.features.thread_pool = sum.is_some();
        if let Some(sum) = sum {
            let lookups = (!sum.lacks_lookups).then(|| sum.lookups.to_waits());
            snapshot.thread_pool = PoolTotals { jobs: sum.jobs.to_waits(), lookups, ..sum.totals.clone() };
        }
    }
}
