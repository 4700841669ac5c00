//! Finds a line whose time was already read from another medium or dump. Within a recording, `seq` tells repeats.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use crate::model::line::record::{Medium, Record};

const MEDIA: [Medium; 3] = [Medium::File, Medium::Log, Medium::Dump];

/// Stretches of measured time, from start to end. None touches another.
#[derive(Default)]
struct Covered(BTreeMap<u64, u64>);

impl Covered {
    fn overlaps(&self, start: u64, end: u64) -> bool {
        self.0.range(..end).next_back().is_some_and(|(_, &known_end)| known_end > start)
    }

    fn add(&mut self, mut start: u64, mut end: u64) {
        while let Some((&known_start, &known_end)) = self.0.range(..=end).next_back()
            && known_end >= start
        {
            self.0.remove(&known_start);
            (start, end) = (start.min(known_start), end.max(known_end));
        }
        self.0.insert(start, end);
    }
}

#[derive(Default)]
pub struct Overlaps {
    /// By a hash of the thread's name, which the input could make as long as a line.
    threads: HashMap<u64, [Covered; MEDIA.len()]>,
    hasher: RandomState,
}

impl Overlaps {
    /// A line from the middle of a block has no length, and stands for the instant that follows it.
    pub fn repeats(&self, record: &Record) -> bool {
        let Some(placement) = &record.placement else { return false };
        let Some(covered) = self.threads.get(&self.hasher.hash_one(&placement.thread)) else { return false };
        let (start, end) = (placement.offset_ns, placement.offset_ns.saturating_add(record.elapsed().max(1)));
        let mut others = MEDIA.into_iter().filter(|&medium| medium != placement.medium || medium == Medium::Dump);
        others.any(|medium| covered[medium as usize].overlaps(start, end))
    }

    pub fn add(&mut self, record: &Record) {
        let Some(placement) = record.placement.as_ref().filter(|_| record.elapsed() > 0) else { return };
        let covered = self.threads.entry(self.hasher.hash_one(&placement.thread)).or_default();
        covered[placement.medium as usize]
            .add(placement.offset_ns, placement.offset_ns.saturating_add(record.elapsed()));
    }

    pub fn forget_dumps(&mut self) {
        self.threads.values_mut().for_each(|covered| covered[Medium::Dump as usize].0.clear());
    }
}
