//! Weighs readings of the thread pool by the time that each stands for.

use crate::model::MICROSECOND;
use crate::model::counts::Recorder;
use crate::model::snapshot::Snapshot;
use crate::model::thread_pool::PoolTotals;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PoolReading {
    pub at: u64,
    pub size: u32,
    pub busy_threads: u32,
    /// The longest wait among the canaries that began since the last reading, or that are still waiting.
    ///
    /// The queue is first in, first out, so its oldest entry is older than x for just as much of the time as a new
    /// entry would wait longer than x. That lets a wait count while it lasts.
    pub wait: u64,
    pub lookup_wait: u64,
}

#[derive(Default)]
pub struct PoolTally {
    totals: PoolTotals,
    /// Of jobs and of lookups. Made with the first reading, since many processes never have a pool.
    waits: Option<[Recorder; 2]>,
    last_at: Option<u64>,
    is_seen: bool,
}

impl PoolTally {
    /// The time until the next reading is left out.
    pub fn pause(&mut self) {
        self.last_at = None;
    }

    /// A reading stands for the time since the one before. Without one, the figures are null until the next.
    pub fn add(&mut self, reading: Option<PoolReading>) {
        self.is_seen = reading.is_some();
        let last_at = std::mem::replace(&mut self.last_at, reading.map(|reading| reading.at));
        let Some((reading, last_at)) = reading.zip(last_at) else { return };
        let time = reading.at.saturating_sub(last_at) / MICROSECOND;
        if time == 0 {
            return;
        }
        let totals = &mut self.totals;
        totals.size = reading.size;
        totals.busy += time * u64::from(reading.busy_threads);
        totals.capacity += time * u64::from(reading.size);
        let queues = [(&mut totals.jobs, reading.wait), (totals.lookups.get_or_insert_default(), reading.lookup_wait)];
        for ((waits, wait), recorder) in queues.into_iter().zip(self.waits.get_or_insert_default()) {
            waits.longest = waits.longest.max(wait);
            recorder.record(wait, time);
        }
    }

    /// The pool had no work since the last reading.
    pub fn add_idle(&mut self, until: u64) {
        if self.is_seen && self.totals.size > 0 {
            self.add(Some(PoolReading { at: until, size: self.totals.size, ..PoolReading::default() }));
        }
    }

    pub fn write_to(&mut self, snapshot: &mut Snapshot) {
        snapshot.features.thread_pool = self.is_seen && self.waits.is_some();
        if let Some([jobs, lookups]) = &mut self.waits {
            jobs.update(&mut self.totals.jobs.counts);
            lookups.update(&mut self.totals.lookups.get_or_insert_default().counts);
            snapshot.thread_pool = self.totals.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MILLISECOND;
    use crate::model::metrics::Figures;

    fn after(tally: &mut PoolTally, readings: &[Option<(u64, u32, u64)>]) -> Snapshot {
        for reading in readings {
            tally.add(reading.map(|(at_ms, busy_threads, wait_ms)| PoolReading {
                at: at_ms * MILLISECOND,
                size: 4,
                busy_threads,
                wait: wait_ms * MILLISECOND,
                lookup_wait: 2 * wait_ms * MILLISECOND,
            }));
        }
        let mut snapshot = Snapshot::default();
        tally.write_to(&mut snapshot);
        snapshot
    }

    #[test]
    fn readings_count_by_their_time_and_gaps_and_repeats_do_not() {
        let tally = &mut PoolTally::default();
        assert_eq!(Figures::of(after(tally, &[None, Some((0, 0, 0))]).whole()).get("threadPool.size"), None);
        let full = after(tally, &[Some((100, 4, 80)), Some((200, 4, 80)), Some((200, 4, 80))]);
        let all = after(tally, &[None, Some((5000, 4, 900)), Some((5800, 1, 0))]);

        let figure = |span, path: &str| Figures::of(span).get(&format!("threadPool.{path}")).unwrap();
        assert_eq!(figure(all.whole(), "utilization"), 0.4);
        assert_eq!((figure(all.whole(), "wait.p50Ms"), figure(all.whole(), "wait.maxMs")), (0.0, 80.0));
        assert_eq!(figure(all.whole(), "lookupWait.maxMs"), 160.0);
        assert!((figure(all.whole(), "wait.meanMs") - 16.0).abs() < 0.16);
        assert!((figure(all.whole(), "wait.p90Ms") - 80.0).abs() < 0.8);
        assert_eq!((figure(all.since(&full), "utilization"), figure(all.since(&full), "wait.maxMs")), (0.25, 0.0));
        assert_eq!(Figures::of(after(tally, &[None]).whole()).get("threadPool.utilization"), None);
    }
}
