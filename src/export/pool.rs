//! The figures of several threads, added up so that no count falls when one of them ends.

use std::sync::Arc;

use arc_swap::ArcSwap;

use crate::aggregate::history::History;
use crate::model::counts::Recorder;
use crate::model::family::Exported;
use crate::model::series::{Features, Series};
use crate::model::snapshot::Snapshot;
use crate::model::table::FAMILIES;

/// Where one thread's monitor publishes. The monitor holds the only other reference.
pub type Published = Arc<ArcSwap<History>>;

#[derive(Default)]
pub struct Pool {
    members: Vec<Published>,
    ended: Arc<Snapshot>,
}

impl Pool {
    pub fn has(&self, thread: &Published) -> bool {
        self.members.iter().any(|member| Arc::ptr_eq(member, thread))
    }

    pub fn join(&mut self, thread: Published) {
        self.fold_ended();
        self.members.push(thread);
    }

    /// The parts to `sum`: one for each living thread, and one for all that have ended.
    pub fn snapshots(&mut self) -> Vec<Arc<Snapshot>> {
        self.fold_ended();
        self.members.iter().map(newest).chain([Arc::clone(&self.ended)]).collect()
    }

    fn fold_ended(&mut self) {
        let has_ended = |member: &mut Published| Arc::get_mut(member).is_some();
        let mut parts: Vec<_> = self.members.extract_if(.., has_ended).map(|member| newest(&member)).collect();
        if !parts.is_empty() {
            parts.push(Arc::clone(&self.ended));
            self.ended = Arc::new(sum(&parts));
        }
    }
}

fn newest(thread: &Published) -> Arc<Snapshot> {
    Arc::clone(&thread.load().newest)
}

/// A figure is measured if any thread measures it. Stalls and blockers are left out.
pub fn sum(parts: &[Arc<Snapshot>]) -> Snapshot {
    let mut total = Snapshot::default();
    for part in parts {
        total.startup = total.startup.max(part.startup);
        total.features = Features::from_bits(total.features.to_bits() | part.features.to_bits());
        total.counters = total.counters.combine(&part.counters, u64::saturating_add);
        for (tally, added) in total.tallies.iter_mut().zip(&part.tallies) {
            tally.count += added.count;
            tally.total = tally.total.saturating_add(added.total);
            tally.max = tally.max.max(added.max);
        }
    }
    // The thread pool is the process's, and the main thread exports it.
    total.features.thread_pool = false;
    // Series that no exporter shows as a histogram keep only their count, total and maximum.
    for family in FAMILIES {
        let series = match family.source {
            Exported::Histogram(series) => series,
            Exported::Lag => Series::Busy,
            _ => continue,
        };
        let mut recorder = Recorder::default();
        for part in parts {
            part.whole().added(series).buckets().for_each(|(middle, count)| recorder.record(middle, count));
        }
        recorder.update(&mut total.tallies[series as usize].counts);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thread_that_was_busy_for(duration: u64) -> Published {
        let (mut snapshot, mut recorder, mut history) = (Snapshot::default(), Recorder::default(), History::default());
        let busy = &mut snapshot.tallies[Series::Busy as usize];
        (busy.count, busy.total, busy.max) = (1, duration, duration);
        recorder.record(duration, 1);
        recorder.update(&mut busy.counts);
        history.push(snapshot);
        Arc::new(ArcSwap::from_pointee(history))
    }

    #[test]
    fn threads_come_and_go_and_each_counts_once_in_bounded_memory() {
        let (mut pool, mut living, mut random) = (Pool::default(), Vec::new(), fastrand::Rng::with_seed(1));
        let (mut total, mut max) = (0, 0);
        for count in 1..=300 {
            let duration = random.u64(1..1 << 32);
            (total, max) = (total + duration, duration.max(max));
            let thread = thread_that_was_busy_for(duration);
            pool.join(Arc::clone(&thread));
            living.push(thread);
            assert_eq!(pool.members.len(), living.len());
            living.retain(|_| random.u8(..4) > 0);
            if random.bool() {
                let all = sum(&pool.snapshots());
                let busy = all.tally(Series::Busy);
                assert_eq!((busy.count, busy.total, busy.max), (count, total, max));
                assert_eq!(all.whole().added(Series::Busy).count(), count);
            }
        }
    }
}
