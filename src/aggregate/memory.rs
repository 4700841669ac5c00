//! Makes a thread's memory of the readings of its heap, and tells a steady climb from ups and downs.

use crate::exchange::heap::{SharedHeap, Survivors};
use crate::model::SECOND;
use crate::model::memory::{CROWDED, ExternalCourse, Memory};
use crate::model::snapshot::Snapshot;

const READ_RSS_EVERY: u64 = SECOND / 2;
const LEVELS: usize = 100;
/// A climb is judged by its last two steps, each of at least this part of the limit.
const STEPS_TO_LIMIT: u64 = 7;
/// In a crowded heap, a climb outlasts collections that find a little less for this long.
const CLIMB_HOLDS_FOR: u64 = 60 * SECOND;
/// A nearly full heap is mentioned again when it has gained this share of its limit, or after this long.
const WARN_AGAIN_FROM: f64 = 0.05;
const WARN_AGAIN_AFTER: u64 = 600 * SECOND;

/// The limit of the old generation, which V8 does not tell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Generations {
    /// Where it was set outright.
    pub old: Option<u64>,
    pub young: u64,
}

impl Generations {
    fn old_part_of(self, limit: u64) -> u64 {
        // NODE_OPTIONS may have been changed for the program's children before it was read.
        let old = self.old.filter(|old| old + 2 * self.young >= limit).or(limit.checked_sub(self.young));
        old.filter(|old| (1..limit).contains(old)).unwrap_or(limit)
    }
}

/// For each hundredth of the limit, the latest collection that left that much.
struct Climb {
    levels: [Option<Survivors>; LEVELS],
    latest: Option<Survivors>,
    /// Bytes a second.
    pace: u64,
    holds_until: u64,
}

impl Default for Climb {
    fn default() -> Self {
        Self { levels: [None; LEVELS], latest: None, pace: 0, holds_until: 0 }
    }
}

impl Climb {
    fn add(&mut self, survivors: Survivors, limit: u64) {
        if self.latest.replace(survivors) != Some(survivors) {
            self.levels[((survivors.bytes * LEVELS as u64 / limit) as usize).min(LEVELS - 1)] = Some(survivors);
            let (pace, is_crowded) =
                (self.steady_pace(survivors, limit), survivors.bytes as f64 >= limit as f64 * CROWDED);
            if pace.is_some() && is_crowded {
                self.holds_until = survivors.at + CLIMB_HOLDS_FOR;
            }
            self.pace = pace.unwrap_or(if survivors.at < self.holds_until { self.pace } else { 0 });
        }
    }

    /// The slower of the last two steps, so that one large request is no climb. `None` if it is levelling off.
    fn steady_pace(&self, top: Survivors, limit: u64) -> Option<u64> {
        let step = limit / STEPS_TO_LIMIT;
        let step_below = |upper: Survivors| {
            let is_below = |lower: &Survivors| lower.at < upper.at && lower.bytes + step <= upper.bytes;
            let lower = self.levels.into_iter().flatten().filter(is_below).max_by_key(|lower| lower.at)?;
            Some((lower, (upper.bytes - lower.bytes) as f64 * SECOND as f64 / (upper.at - lower.at) as f64))
        };
        let (middle, later) = step_below(top)?;
        let (bottom, earlier) = step_below(middle)?;
        // A cache fills more slowly the fuller it is. Both distances are from the middle of the later step.
        let (behind, ahead) = ((top.bytes - bottom.bytes) / 2, limit.saturating_sub(top.bytes.midpoint(middle.bytes)));
        let pace_at_limit = later - (earlier - later) * ahead as f64 / behind.max(1) as f64;
        (pace_at_limit > 0.0).then_some(later.min(earlier) as u64)
    }

    /// V8 collects before the limit. So a climb has ended if it would be there by now, and no collection has come.
    fn pace_at(&self, now: u64, limit: u64) -> u64 {
        let Some(Survivors { at, bytes }) = self.latest else { return 0 };
        let gained = (now.saturating_sub(at) / SECOND).saturating_mul(self.pace);
        if gained > limit.saturating_sub(bytes) { 0 } else { self.pace }
    }
}

#[derive(Default)]
pub struct MemoryWatch {
    pub generations: Generations,
    climb: Climb,
    most_held: u64,
    rss: Option<u64>,
    rss_due_at: u64,
    /// When the last warning was given, and the live share then.
    warned: Option<(u64, f64)>,
}

impl MemoryWatch {
    pub fn read(&mut self, heap: &SharedHeap, now: u64) -> Option<Memory> {
        let (reading, survivors) = (heap.latest()?, heap.survivors());
        let limit = self.generations.old_part_of(reading.limit).max(1);
        survivors.into_iter().for_each(|survivors| self.climb.add(survivors, limit));
        self.most_held = self.most_held.max(reading.held);
        Some(Memory {
            heap_used: reading.used,
            heap_held: self.most_held,
            heap_limit: reading.limit,
            heap_live: survivors.map(|survivors| survivors.bytes),
            heap_live_limit: limit,
            heap_growth: self.climb.pace_at(now, limit),
            external: reading.external,
            rss: self.rss,
        })
    }

    pub fn write_to(
        &mut self,
        snapshot: &mut Snapshot,
        heap: &SharedHeap,
        now: u64,
        rss: impl FnOnce() -> Option<u64>,
    ) {
        let before = snapshot.memory.map(|memory| memory.heap_used);
        if snapshot.features.gc && (now >= self.rss_due_at || heap.latest().map(|reading| reading.used) != before) {
            (self.rss, self.rss_due_at) = (rss().or(self.rss), now + READ_RSS_EVERY);
        }
        snapshot.memory = self.read(heap, now).filter(|_| snapshot.features.gc);
        // What is loaded at start-up is no growth.
        if let Some(Memory { external, .. }) = snapshot.memory.filter(|_| snapshot.elapsed() > 0) {
            let course = snapshot.external_course.get_or_insert(ExternalCourse { first: external, peak: external });
            course.peak = course.peak.max(external);
        }
    }

    pub fn take_turn_to_warn(&mut self, memory: &Memory, now: u64) -> bool {
        let Some(share) = memory.live_share().filter(|_| memory.is_nearly_full()) else { return false };
        let is_due =
            self.warned.is_none_or(|(at, then)| now >= at + WARN_AGAIN_AFTER || share >= then + WARN_AGAIN_FROM);
        if is_due {
            self.warned = Some((now, share));
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::heap::HeapReading;

    const LIMIT: u64 = 1_000_000_000;

    /// The seconds at which it warns, given those of the collections, and the share of the limit that each leaves.
    fn warnings(collections: impl IntoIterator<Item = (u64, f64)>) -> Vec<u64> {
        let (mut watch, heap) = (MemoryWatch::default(), SharedHeap::default());
        heap.set_latest(HeapReading { used: 1, limit: LIMIT, ..HeapReading::default() });
        let warns = |&(second, share): &(u64, f64)| {
            let at = second * SECOND;
            heap.set_survivors(Survivors { at, bytes: (share * LIMIT as f64) as u64 });
            let memory = watch.read(&heap, at).unwrap();
            watch.take_turn_to_warn(&memory, at)
        };
        collections.into_iter().filter(warns).map(|(second, _)| second).collect()
    }

    /// A collection every two seconds, each of which also finds up to 4% in requests under way.
    fn under_load(seconds: u64, share: impl Fn(f64) -> f64) -> impl Iterator<Item = (u64, f64)> {
        let mut random = fastrand::Rng::with_seed(seconds);
        (2..seconds).step_by(2).map(move |second| (second, share(second as f64) + random.f64() * 0.04))
    }

    #[test]
    fn a_leak_is_told_with_a_third_of_its_time_left_and_then_seldom() {
        let told = warnings(under_load(360, |second| second / 360.0));
        assert!((225..255).contains(&told[0]) && told.len() <= 7, "{told:?}");
        assert_eq!(warnings([(36, 0.1), (144, 0.4), (252, 0.7), (306, 0.85)]), [252, 306]);
    }

    #[test]
    fn a_slow_leak_is_told_when_the_heap_is_nearly_full() {
        let told = warnings(under_load(90_000, |second| second / 100_000.0));
        assert!((76_000..80_000).contains(&told[0]), "{told:?}");
    }

    #[test]
    fn a_cache_that_levels_off_is_not() {
        assert_eq!(warnings(under_load(9000, |second| (second / 100.0).min(0.62))), [0; 0]);
        assert_eq!(warnings(under_load(9000, |second| 0.7 * (1.0 - (-second / 100.0).exp()))), [0; 0]);
        assert_eq!(warnings([(10, 0.1), (40, 0.4), (200, 0.7), (300, 0.7)]), [0; 0]);
    }

    #[test]
    fn nor_is_one_large_request() {
        assert_eq!(
            warnings(under_load(9000, |second| if second == 8000.0 { 0.75 } else { (second / 100.0).min(0.5) })),
            [0; 0]
        );
    }

    #[test]
    fn a_climb_that_no_collection_confirms_has_ended() {
        let mut climb = Climb::default();
        [(10, 10), (40, 40), (70, 70)]
            .into_iter()
            .for_each(|(at, bytes)| climb.add(Survivors { at: at * SECOND, bytes }, 100));
        assert_eq!([100, 101].map(|second| climb.pace_at(second * SECOND, 100)), [1, 0]);
    }

    #[test]
    fn a_climb_in_a_crowded_heap_outlasts_a_pause_of_a_minute() {
        let mut climb = Climb::default();
        let paces = [(10, 10), (40, 40), (70, 70), (129, 69), (131, 69)].map(|(at, bytes)| {
            climb.add(Survivors { at: at * SECOND, bytes }, 100);
            climb.pace
        });
        assert_eq!(paces, [0, 0, 1, 1, 0]);
    }

    #[test]
    fn the_old_generation_is_never_larger_than_the_heap() {
        let old = |old, young| Generations { old, young }.old_part_of(248);
        assert_eq!([old(Some(200), 30), old(None, 48), old(Some(900), 48), old(None, 900)], [200, 200, 248, 248]);
        assert_eq!(old(Some(32), 48), 200, "a flag that V8 never saw");
    }
}
