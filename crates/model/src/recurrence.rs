//! Whether a function keeps blocking, or did so once or in one burst.

use std::cmp::Reverse;

const LEAST_BLOCKS: u64 = 3;

/// When the first and the last of some blocks of one thread ended, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub first: u64,
    pub last: u64,
}

impl Stretch {
    pub fn at(instant: u64) -> Self {
        Self { first: instant, last: instant }
    }

    pub fn with(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    pub fn length(self) -> u64 {
        self.last.saturating_sub(self.first)
    }

    /// The rule: three blocks or more, with the first and the last at least half of the span apart.
    pub fn recurs(self, count: u64, span: u64) -> bool {
        count >= LEAST_BLOCKS && self.length() >= span.div_ceil(2).max(1)
    }
}

/// Leaves `most` items, the heaviest first. The heaviest of all have a quarter of the places, and those that recur
/// have first call on the rest, so neither kind can crowd out the other.
pub fn keep_worst<T>(items: &mut Vec<T>, most: usize, total: impl Fn(&T) -> u64, recurs: impl Fn(&T) -> bool) {
    items.sort_by_key(|item| Reverse(total(item)));
    if items.len() > most {
        items[most / 4..].sort_by_cached_key(|item| !recurs(item));
        items.truncate(most);
        items.sort_by_key(|item| Reverse(total(item)));
    }
}
