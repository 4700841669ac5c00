//! V8's heap as the loop's thread last read it. No other thread may ask V8.

use std::sync::atomic::{AtomicU64, Ordering};

/// In bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeapReading {
    pub used: u64,
    pub held: u64,
    pub limit: u64,
    pub external: u64,
}

/// What a full collection left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Survivors {
    pub at: u64,
    pub bytes: u64,
}

/// A reader may get parts of two readings, each of which is true.
#[derive(Debug, Default)]
pub struct SharedHeap {
    latest: [AtomicU64; 4],
    survivors: [AtomicU64; 2],
}

fn store<const N: usize>(words: &[AtomicU64; N], values: [u64; N]) {
    // The first word goes last, since it says that there is a value.
    words.iter().zip(values).rev().for_each(|(word, value)| word.store(value, Ordering::Release));
}

fn load<const N: usize>(words: &[AtomicU64; N]) -> Option<[u64; N]> {
    Some(words.each_ref().map(|word| word.load(Ordering::Acquire))).filter(|values| values[0] != 0)
}

impl SharedHeap {
    pub fn set_latest(&self, HeapReading { used, held, limit, external }: HeapReading) {
        store(&self.latest, [used, held, limit, external]);
    }

    pub fn latest(&self) -> Option<HeapReading> {
        load(&self.latest).map(|[used, held, limit, external]| HeapReading { used, held, limit, external })
    }

    pub fn set_survivors(&self, Survivors { at, bytes }: Survivors) {
        store(&self.survivors, [at, bytes]);
    }

    pub fn survivors(&self) -> Option<Survivors> {
        load(&self.survivors).map(|[at, bytes]| Survivors { at, bytes })
    }
}
