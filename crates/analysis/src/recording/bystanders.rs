//! The loop's figures of the threads that served no request, such as a cluster's primary, to be taken off the whole.

use std::collections::{BTreeMap, HashMap};

use crate::model::counts::{Recorder, middle_of};
use crate::model::line::record::Record;
use crate::model::series::Series;
use crate::model::snapshot::{Counters, Snapshot};

/// With more than these at any point of the reading, no thread is set apart.
const MOST_THREADS: usize = 4096;

#[derive(Default)]
struct Sum {
    count: u64,
    total: u64,
    max: u64,
    buckets: BTreeMap<usize, u64>,
}

#[derive(Default)]
struct Thread {
    counters: Counters,
    series: [Sum; Series::COUNT],
}

#[derive(Default)]
pub struct Bystanders {
    /// Those with no request so far. Lines come in any order, so each is kept by itself until the end.
    threads: HashMap<usize, Thread>,
    are_too_many: bool,
}

impl Bystanders {
    pub fn add(&mut self, thread: usize, record: &Record, buckets: &[Vec<(usize, u64)>; Series::COUNT]) {
        self.are_too_many |= self.threads.len() >= MOST_THREADS && !self.threads.contains_key(&thread);
        if self.are_too_many {
            return self.threads.clear();
        }
        let thread = self.threads.entry(thread).or_default();
        thread.counters = thread.counters.combine(&record.counters(), u64::saturating_add);
        for (&series, recorded) in &record.series {
            let sum = &mut thread.series[series as usize];
            sum.count = sum.count.saturating_add(recorded.count);
            sum.total = sum.total.saturating_add(recorded.total);
            sum.max = sum.max.max(recorded.max);
            for &(index, count) in &buckets[series as usize] {
                let known = sum.buckets.entry(index).or_default();
                *known = known.saturating_add(count);
            }
        }
    }

    pub fn remove(&mut self, thread: usize) {
        self.threads.remove(&thread);
    }

    pub fn count(&self) -> usize {
        self.threads.len()
    }

    /// Their part of `whole`, with no lists.
    pub fn part_of(&self, whole: &Snapshot) -> Snapshot {
        let Snapshot { began_at, features, .. } = *whole;
        let mut part = Snapshot { began_at, at: began_at, features, ..Snapshot::default() };
        for thread in self.threads.values() {
            part.counters = part.counters.combine(&thread.counters, u64::saturating_add);
        }
        for (series, tally) in part.tallies.iter_mut().enumerate() {
            let mut recorder = Recorder::default();
            for sum in self.threads.values().map(|thread| &thread.series[series]) {
                tally.count = tally.count.saturating_add(sum.count);
                tally.total = tally.total.saturating_add(sum.total);
                tally.max = tally.max.max(sum.max);
                sum.buckets.iter().for_each(|(&index, &count)| recorder.record(middle_of(index), count));
            }
            recorder.copy_changes(&mut tally.counts);
        }
        part
    }
}
