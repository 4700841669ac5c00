//! The thread pool over many lines.

use super::hdr::{Decoder, MOST_SAMPLES};
use crate::model::counts::{Recorder, middle_of};
use crate::model::line::thread_pool::RecordedPool;
use crate::model::snapshot::Snapshot;
use crate::model::thread_pool::PoolTotals;

/// Every thread of a process records the same pool, so workers' lines count only where no main thread's has one.
#[derive(Default)]
pub struct PoolMerge {
    of_main_threads: Option<(PoolTotals, Recorder)>,
    of_workers: Option<(PoolTotals, Recorder)>,
    pub(super) decoded: Vec<(usize, u64)>,
}

impl PoolMerge {
    /// False if it is damaged.
    pub fn decode(&mut self, pool: &RecordedPool, decoder: &mut Decoder) -> bool {
        self.decoded.clear();
        pool.busy_us <= pool.capacity_us
            && decoder.decode(&pool.wait_hdr, &mut self.decoded).is_some_and(|time| time <= MOST_SAMPLES)
    }

    /// Adds the pool that was last decoded.
    pub fn add(&mut self, pool: &RecordedPool, thread_id: u32) {
        let sum = if thread_id == 0 { &mut self.of_main_threads } else { &mut self.of_workers };
        let (totals, waits) = sum.get_or_insert_default();
        totals.size = totals.size.max(pool.size);
        totals.busy = totals.busy.saturating_add(pool.busy_us);
        totals.capacity = totals.capacity.saturating_add(pool.capacity_us);
        totals.longest_wait = totals.longest_wait.max(pool.max_wait_ns);
        self.decoded.iter().for_each(|&(index, time)| waits.record(middle_of(index), time));
    }

    pub fn write_to(&self, snapshot: &mut Snapshot) {
        let sum = self.of_main_threads.as_ref().or(self.of_workers.as_ref());
        snapshot.features.thread_pool = sum.is_some();
        if let Some((totals, waits)) = sum {
            snapshot.thread_pool = totals.clone();
            waits.copy_changes(&mut snapshot.thread_pool.waits);
        }
    }
}
