//! The requests and jobs that are open. The loop thread writes, and any thread reads, also while the loop is blocked.

use std::sync::OnceLock;

use super::live::Gauge;
use crate::model::MILLISECOND;
use crate::model::routes::RequestToken;

/// lib/routes/names.js announces `(unmatched)` first.
pub const UNMATCHED: u16 = 0;
/// Most requests have ended by then, and are never reviewed.
const FIRST_REVIEW_AFTER: u64 = 100 * MILLISECOND;
/// From one review to the next, a request grows this many times as old.
const REVIEW_SPACING: u64 = 4;
/// Most responses have ended this long after their head.
const REVIEW_AFTER_ANSWER: u64 = 20 * MILLISECOND;
const CHUNK_SLOTS: usize = 512;
/// More requests than a heap can hold.
const MOST_CHUNKS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenRequest {
    pub slot: usize,
    pub token: RequestToken,
    /// `None` until a router has chosen.
    pub route: Option<u16>,
    pub began_at: u64,
    /// When its response got a status, and the start of that task.
    pub answered_at: Option<u64>,
    pub answered_in: u64,
    /// How many microtasks had finished by then.
    pub answered_after: u64,
    pub reviewed_at: Option<u64>,
}

impl OpenRequest {
    /// No event tells that a request has become a stream, or that its socket was taken over, so JavaScript has to look.
    /// It does so ever more rarely, which leaves a process with only long polls asleep.
    pub fn needs_review(&self, now: u64, hang_after: u64) -> bool {
        let last = self.answered_at.map_or(self.began_at + hang_after / 2, |at| at + REVIEW_AFTER_ANSWER);
        let steps = (now.saturating_sub(self.began_at) / FIRST_REVIEW_AFTER).max(1).ilog(REVIEW_SPACING);
        [self.began_at + FIRST_REVIEW_AFTER * REVIEW_SPACING.pow(steps), last]
            .into_iter()
            .any(|due| due <= now && self.reviewed_at < Some(due))
    }
}

/// Free while its token is zero.
#[derive(Debug, Default)]
#[repr(align(64))]
pub struct Slot {
    token: Gauge,
    began_at: Gauge,
    pub route: Gauge,
    pub answered_at: Gauge,
    pub answered_in: Gauge,
    pub answered_after: Gauge,
    pub reviewed_at: Gauge,
}

/// JavaScript chooses the slots, and takes the latest free one, so a few stay in the cache.
#[derive(Debug)]
pub struct OpenTable {
    chunks: Box<[OnceLock<Box<[Slot]>>]>,
    count: Gauge,
    /// No slot from here on has ever been used.
    used: Gauge,
    /// When monitoring stopped. The requests that were open then stay listed, and get no older.
    pub frozen_at: Gauge,
}

impl Default for OpenTable {
    fn default() -> Self {
        let chunks = (0..MOST_CHUNKS).map(|_| OnceLock::new()).collect();
        Self { chunks, count: Gauge::default(), used: Gauge::default(), frozen_at: Gauge::default() }
    }
}

impl OpenTable {
    #[inline]
    pub fn slot(&self, index: usize) -> Option<&Slot> {
        self.chunks.get(index / CHUNK_SLOTS)?.get()?.get(index % CHUNK_SLOTS)
    }

    /// Allocates only when more requests are open than ever before.
    #[inline]
    pub fn add(&self, index: usize, token: RequestToken, route: u16, began_at: u64) {
        let Some(chunk) = self.chunks.get(index / CHUNK_SLOTS) else { return };
        let slot = &chunk.get_or_init(|| (0..CHUNK_SLOTS).map(|_| Slot::default()).collect())[index % CHUNK_SLOTS];
        slot.began_at.set(began_at);
        slot.route.set(route.into());
        for unset in [&slot.answered_at, &slot.answered_in, &slot.reviewed_at] {
            unset.set(0);
        }
        self.count.add(u64::from(slot.token.get() == 0));
        self.used.set(self.used.get().max(index as u64 + 1));
        slot.token.set(token.into());
    }

    #[inline]
    pub fn remove(&self, index: usize) {
        if let Some(slot) = self.slot(index).filter(|slot| slot.token.get() != 0) {
            slot.token.set(0);
            self.count.set(self.count.get() - 1);
        }
    }

    pub fn clear(&self) {
        self.iter().for_each(|open| self.remove(open.slot));
        self.frozen_at.set(0);
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<OpenRequest> {
        let slot = self.slot(index)?;
        let token = Some(slot.token.get()).filter(|&token| token != 0)?;
        let open = OpenRequest {
            slot: index,
            token: token as RequestToken,
            route: Some(slot.route.get() as u16).filter(|&route| route != UNMATCHED),
            began_at: slot.began_at.get(),
            answered_at: slot.answered_at.instant(),
            answered_in: slot.answered_in.get(),
            answered_after: slot.answered_after.get(),
            reviewed_at: slot.reviewed_at.instant(),
        };
        // Another request may have taken the slot meanwhile.
        (slot.token.get() == token).then_some(open)
    }

    pub fn iter(&self) -> impl Iterator<Item = OpenRequest> {
        let used = if self.count.get() > 0 { self.used.get() } else { 0 };
        (0..used as usize).filter_map(|index| self.get(index))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_map() {
        let (table, mut truth, mut random) = (OpenTable::default(), BTreeMap::new(), fastrand::Rng::with_seed(1));
        for token in 1..20_000 {
            let index = random.usize(..token as usize / 10 + 1);
            if truth.remove(&index).is_some() {
                table.remove(index);
            } else {
                table.add(index, token, UNMATCHED, 1);
                truth.insert(index, token);
            }
            assert_eq!(table.count.get(), truth.len() as u64);
        }
        assert_eq!(BTreeMap::from_iter(table.iter().map(|open| (open.slot, open.token))), truth);
        table.clear();
        assert_eq!(table.iter().count(), 0);
    }

    #[test]
    fn a_reader_never_sees_parts_of_two_requests() {
        let table = OpenTable::default();
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                for token in 1..500_000 {
                    table.remove(0);
                    table.add(0, token, token as u16, token.into());
                }
            });
            while !writer.is_finished() {
                let Some(open) = table.get(0) else { continue };
                assert_eq!((open.began_at, open.route.unwrap_or(UNMATCHED)), (open.token.into(), open.token as u16));
            }
        });
    }
}
