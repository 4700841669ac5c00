//! A ring of words with one writing thread and one reader. A channel's locked instructions, and even a general ring's
//! handling of its ends, cost as much as the timestamps that are sent.

use std::sync::Arc;

use crate::exchange::live::Gauge;
use crate::exchange::word::Word;

/// 1 MiB: 50 ms of a loop that turns 500,000 times a second.
pub const CAPACITY: usize = 1 << 17;

/// Counts of words since the start, which never wrap.
#[derive(Default)]
struct Ends {
    written: Gauge,
    read: Gauge,
}

#[derive(Clone)]
pub struct Ring {
    words: Arc<[Gauge; CAPACITY]>,
    ends: Arc<Ends>,
}

impl Default for Ring {
    fn default() -> Self {
        let words: Arc<[Gauge]> = (0..CAPACITY).map(|_| Gauge::default()).collect();
        Self { words: words.try_into().expect("it has that length"), ends: Arc::default() }
    }
}

impl Ring {
    #[inline]
    pub fn unread(&self) -> usize {
        (self.ends.written.get() - self.ends.read.get()) as usize
    }

    /// The reader sees all of them or none. The caller has made sure that there is room.
    #[inline(always)]
    pub fn write(&self, words: impl Iterator<Item = Word>) {
        let slots = &*self.words;
        let end = words.fold(self.ends.written.get(), |at, word| {
            slots[at as usize % CAPACITY].set(word.0);
            at + 1
        });
        self.ends.written.set(end);
    }

    /// `count` is at most what was [`Self::unread`].
    #[inline]
    pub fn read(&self, count: usize, mut each: impl FnMut(Word)) {
        let (slots, start) = (&*self.words, self.ends.read.get());
        (start..start + count as u64).for_each(|at| each(Word(slots[at as usize % CAPACITY].get())));
        self.ends.read.set(start + count as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_thread_reads_every_word_in_order_and_never_half_a_group() {
        const GROUP: u64 = 7;
        const WORDS: u64 = GROUP * CAPACITY as u64;
        let (ring, mut next) = (Ring::default(), 0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for first in (0..WORDS).step_by(GROUP as usize) {
                    while ring.unread() + GROUP as usize > CAPACITY {
                        std::thread::yield_now();
                    }
                    ring.write((first..first + GROUP).map(Word));
                }
            });
            let mut is_right = true;
            while next < WORDS {
                ring.read(ring.unread(), |word| (is_right, next) = (is_right && word.0 == next, next + 1));
                is_right &= next % GROUP == 0;
            }
            assert!(is_right);
        });
    }
}
