//! A sparse table of numbers that add up. lib/report/page/selection/tallies.js reads it.

use crate::model::line::hdr::RecordedSeries;
use crate::model::statuses::Status;
use crate::recording::slices::BUCKETS_PER_CELL;

/// A number's key is its row times this, plus its column.
const COLUMNS: u32 = 1000;
pub const COUNT: u32 = 0;
/// Times are whole microseconds.
pub const TOTAL: u32 = 1;
/// The one column that is not added up.
pub const MAX: u32 = 2;
pub const ERRORS: u32 = 3;
pub const LOOP_TIME: u32 = 4;
pub const ABANDONED: u32 = 5;
pub const FIRST_STATUS: u32 = 6;
const FIRST_BUCKET: u32 = 64;
const _: () = assert!(FIRST_STATUS + Status::COUNT as u32 <= FIRST_BUCKET);

pub fn micros(nanos: u64) -> u64 {
    nanos.saturating_add(500) / 1000
}

/// In the order of their keys, once `sorted`.
#[derive(Clone, Default)]
pub struct Tallies(Vec<(u32, u64)>);

impl Tallies {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn put(&mut self, row: u32, column: u32, value: u64) {
        let key = row * COLUMNS + column;
        match self.0.last_mut() {
            Some(last) if last.0 == key => combine(last, value),
            _ if value > 0 => self.0.push((key, value)),
            _ => {}
        }
    }

    pub fn put_times(&mut self, row: u32, series: &RecordedSeries) {
        self.put(row, COUNT, series.count);
        self.put(row, TOTAL, micros(series.total));
        self.put(row, MAX, micros(series.max));
    }

    pub fn put_buckets(&mut self, row: u32, buckets: &[(usize, u64)]) {
        for &(index, count) in buckets {
            self.put(row, FIRST_BUCKET + (index / BUCKETS_PER_CELL) as u32, count);
        }
    }

    pub fn sorted(mut self) -> Self {
        self.0.sort_by_key(|&(key, _)| key);
        self.0.dedup_by(|later, first| (later.0 == first.0).then(|| combine(first, later.1)).is_some());
        self
    }

    pub fn absorb(&mut self, other: &Self) {
        let (known, mut at) = (self.0.len(), 0);
        for &(key, value) in &other.0 {
            while at < known && self.0[at].0 < key {
                at += 1;
            }
            match self.0[..known].get_mut(at) {
                Some(own) if own.0 == key => combine(own, value),
                _ => self.0.push((key, value)),
            }
        }
        if self.0.len() > known {
            self.0.sort_by_key(|&(key, _)| key);
            self.0.shrink_to_fit();
        }
    }

    /// All but the `most` largest numbers move to the row that `heirs` gives for theirs.
    pub fn fold(&mut self, most: usize, heirs: &[u32]) {
        if self.0.len() > most {
            self.0.select_nth_unstable_by_key(most, |&(key, value)| (std::cmp::Reverse(value), key));
            for (key, _) in &mut self.0[most..] {
                *key = heirs[(*key / COLUMNS) as usize] * COLUMNS + *key % COLUMNS;
            }
            *self = std::mem::take(self).sorted();
        }
    }

    /// The distance from each key to the next, and the values. Apart, they compress better.
    pub fn to_lists(&self) -> (Vec<u32>, Vec<u64>) {
        let mut last = 0;
        self.0.iter().map(|&(key, value)| (key - std::mem::replace(&mut last, key), value)).unzip()
    }
}

fn combine((key, value): &mut (u32, u64), more: u64) {
    *value = if *key % COLUMNS == MAX { more.max(*value) } else { value.saturating_add(more) };
}
