//! `Metrics` as a row of numbers, which lib/native/unpack.js reads back in the same order. Printing and
//! parsing them as JSON would cost the loop thread more than working them out does.

use crate::model::incident::{Blocker, Stall};
use crate::model::metrics::{Distribution, Gc, Metrics, Microtasks, PerDrain, PhaseMetrics, Phases, Summary};

pub trait Pack {
    fn pack(&self, row: &mut Vec<f64>);
}

impl Pack for f64 {
    fn pack(&self, row: &mut Vec<f64>) {
        row.push(*self);
    }
}

impl Pack for u64 {
    fn pack(&self, row: &mut Vec<f64>) {
        row.push(*self as f64);
    }
}

/// Null is NaN, which no figure ever is.
impl<T: Pack> Pack for Option<T> {
    fn pack(&self, row: &mut Vec<f64>) {
        match self {
            Some(value) => value.pack(row),
            None => row.push(f64::NAN),
        }
    }
}

impl<T: Pack> Pack for Vec<T> {
    fn pack(&self, row: &mut Vec<f64>) {
        row.push(self.len() as f64);
        self.iter().for_each(|item| item.pack(row));
    }
}

/// Implements [`Pack`] as the listed parts, in order.
macro_rules! pack_as {
    ($type:ty, |$this:ident| [$($part:expr),* $(,)?]) => {
        impl Pack for $type {
            fn pack(&self, row: &mut Vec<f64>) {
                let $this = self;
                $($part.pack(row);)*
            }
        }
    };
}

pack_as!(Summary, |it| [it.mean_ms, it.p50_ms, it.p90_ms, it.p99_ms, it.p999_ms, it.max_ms]);
pack_as!(Distribution, |it| [it.count, it.total_ms, it.summary]);
pack_as!(PhaseMetrics, |it| [it.time, it.tasks]);
pack_as!(Phases, |it| [it.timers, it.pending, it.idle_prepare, it.poll, it.check, it.close]);
pack_as!(PerDrain, |it| [it.p50, it.p99, it.max]);
pack_as!(Microtasks, |it| [it.drains, it.executed, it.per_drain, it.large_drains]);
pack_as!(Gc, |it| [it.minor, it.major, it.incremental, it.weakcb]);
pack_as!(Blocker<u64>, |it| [it.stack, it.count, it.total_ms, it.max_ms, it.phase as u64]);
pack_as!(Stall<u64>, |it| [
    it.started_at,
    it.duration_ms,
    it.phase.map(|phase| phase as u64),
    it.cause.map(|cause| cause as u64),
    it.cpu_ms,
    it.gc_ms,
    it.microtasks,
    it.stack,
    u64::from(it.stack_is_late),
]);
pack_as!(Metrics<u64>, |it| [
    it.from,
    it.to,
    it.elapsed_ms,
    it.startup_ms,
    it.iterations,
    it.requests,
    it.wait_ms,
    it.utilization,
    it.lag,
    it.busy,
    it.phases,
    it.tasks,
    it.microtasks,
    it.next_tick,
    it.gc,
    it.stalls.count,
    it.stalls.total_ms,
    it.stalls.recent,
    it.stalls.longest,
    it.blockers,
    it.dropped,
]);
