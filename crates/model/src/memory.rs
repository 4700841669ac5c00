//! One thread's heap and its process's memory, in bytes.

use serde::{Deserialize, Serialize};

/// The pressure above which a heap is nearly full. From this share on, V8 may give up. lib/wording/memory.js has it too.
pub const NEARLY_FULL: f64 = 0.8;
/// From this share on, V8 collects ever more often. Below it, a leak cannot be told from a cache that is filling.
pub const CROWDED: f64 = 2.0 / 3.0;
const ON_COURSE_WITHIN_SECONDS: u64 = 3600;

/// Its serde names are those of a recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Memory {
    pub heap_used: u64,
    /// The most that V8 has held for the heap, used or not. It keeps pages that it has given up in a pool.
    pub heap_held: u64,
    pub heap_limit: u64,
    /// After the latest full collection.
    pub heap_live: Option<u64>,
    /// The old generation's part of the limit. The process dies when `heap_live` gets there.
    pub heap_live_limit: u64,
    /// For each second, while `heap_live` climbs steadily.
    pub heap_growth: u64,
    pub external: u64,
    pub rss: Option<u64>,
}

impl Memory {
    fn share(&self, bytes: u64) -> f64 {
        (bytes as f64 / self.heap_live_limit.max(1) as f64).min(1.0)
    }

    pub fn live_share(&self) -> Option<f64> {
        self.heap_live.map(|live| self.share(live))
    }

    /// The live share of the limit, or 1 while it is on course to get there.
    pub fn pressure(&self) -> Option<f64> {
        let (share, room) = (self.live_share()?, self.heap_live_limit.saturating_sub(self.heap_live?));
        let arrives = room <= self.heap_growth.saturating_mul(ON_COURSE_WITHIN_SECONDS);
        Some(if share >= CROWDED && arrives { 1.0 } else { share })
    }

    pub fn is_nearly_full(&self) -> bool {
        self.pressure().is_some_and(|pressure| pressure > NEARLY_FULL)
    }

    pub fn is_crowded(&self) -> bool {
        self.live_share().is_some_and(|share| share >= CROWDED)
    }

    /// What is resident, and not known to V8: addons', Node's and the allocator's own.
    pub fn native(&self) -> Option<u64> {
        Some(self.rss?.saturating_sub(self.heap_held).saturating_sub(self.external))
    }

    /// Stands for several threads. One that has had no full collection is judged by all that it uses.
    pub fn nearest_limit(all: impl IntoIterator<Item = Self>) -> Option<Self> {
        let nearness = |memory: &Self| {
            let share = memory.share(memory.heap_live.unwrap_or(memory.heap_used));
            (memory.is_nearly_full(), share.to_bits(), memory.rss)
        };
        all.into_iter().max_by_key(nearness)
    }
}

/// External memory comes and goes between two lines of a recording, so its course is followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExternalCourse {
    pub first: u64,
    pub peak: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heap(live: u64, heap_growth: u64) -> Memory {
        Memory { heap_live: Some(live), heap_live_limit: 100_000, heap_growth, ..Memory::default() }
    }

    #[test]
    fn growth_counts_from_two_thirds_and_within_an_hour() {
        let pressures = [heap(60_000, 900), heap(70_000, 0), heap(70_000, 8), heap(70_000, 9), heap(101_000, 0)];
        assert_eq!(pressures.map(|memory| memory.pressure().unwrap()), [0.6, 0.7, 0.7, 1.0, 1.0]);
        assert_eq!(Memory::default().pressure(), None);
    }

    #[test]
    fn the_thread_nearest_its_limit_is_not_the_largest() {
        let large = Memory { heap_live_limit: 1_000_000, ..heap(500_000, 0) };
        assert_eq!(Memory::nearest_limit([heap(60_000, 0), large]), Some(heap(60_000, 0)));
        assert_eq!(Memory::nearest_limit([heap(70_000, 900), heap(75_000, 0)]), Some(heap(70_000, 900)));
    }
}
