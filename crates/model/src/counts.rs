//! Immutable copies of HDR histograms that share what has not changed.
//!
//! A copy is cut into octaves of 128 buckets. Successive copies point at the same octave until it
//! changes, which keeps fifteen minutes of history small, and the difference of two copies answers
//! a percentile by opening one octave.

use std::sync::Arc;

use hdrhistogram::Histogram;

const BUCKETS: usize = 128;
pub const OCTAVES: usize = 41;
pub const BUCKET_COUNT: usize = OCTAVES * BUCKETS;
/// About 39 hours in nanoseconds. Larger values land in the last bucket.
pub const HIGHEST: u64 = (1 << (OCTAVES + 6)) - 1;

/// Two significant digits: a bucket's middle is within 0.4% of any value in it.
pub fn new_histogram() -> Histogram<u64> {
    Histogram::new_with_bounds(1, HIGHEST, 2).expect("the bounds are constants")
}

/// The middle of the bucket that has this index in the HDR layout.
pub fn middle_of(index: usize) -> u64 {
    bucket_middle(index / BUCKETS, index % BUCKETS)
}

fn bucket_middle(octave: usize, bucket: usize) -> u64 {
    match octave {
        0 => bucket as u64,
        _ => (((BUCKETS + bucket) as u64) << (octave - 1)) + ((1 << (octave - 1)) >> 1),
    }
}

#[derive(Clone, Debug)]
enum Cells {
    Narrow(Arc<[u16; BUCKETS]>),
    Medium(Arc<[u32; BUCKETS]>),
    Wide(Arc<[u64; BUCKETS]>),
}

/// The total lies beside the pointer, so that finding a percentile's octave follows none.
#[derive(Clone, Debug)]
struct Octave {
    total: u64,
    cells: Cells,
}

impl Octave {
    fn new(counts: [u64; BUCKETS]) -> Self {
        let cells = match counts.iter().fold(0, |bits, count| bits | count) {
            ..=0xffff => Cells::Narrow(Arc::new(counts.map(|count| count as u16))),
            0x1_0000..=0xffff_ffff => Cells::Medium(Arc::new(counts.map(|count| count as u32))),
            _ => Cells::Wide(Arc::new(counts)),
        };
        Self { total: counts.iter().sum(), cells }
    }

    fn counts(&self) -> [u64; BUCKETS] {
        match &self.cells {
            Cells::Narrow(cells) => std::array::from_fn(|bucket| cells[bucket].into()),
            Cells::Medium(cells) => std::array::from_fn(|bucket| cells[bucket].into()),
            Cells::Wide(cells) => **cells,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Counts(Arc<[Option<Octave>; OCTAVES]>);

impl Default for Counts {
    fn default() -> Self {
        Self(Arc::new([const { None }; OCTAVES]))
    }
}

impl Counts {
    pub fn since<'a>(&'a self, older: &'a Self) -> Added<'a> {
        let total = |counts: &Self, octave: usize| counts.0[octave].as_ref().map_or(0, |octave| octave.total);
        let totals = std::array::from_fn(|octave| total(self, octave) - total(older, octave));
        Added { newer: self, older, totals }
    }
}

/// The index of a value's bucket in the HDR layout. A float's exponent is the octave and its first seven bits are the
/// bucket, and converting is quicker than finding the highest bit.
#[inline]
fn index_of(value: u64) -> usize {
    const FIRST_EXPONENT: usize = 1023 + 6;
    if value < BUCKETS as u64 {
        return value as usize;
    }
    ((value.min(HIGHEST) as i64 as f64).to_bits() >> (52 - BUCKETS.ilog2())) as usize - FIRST_EXPONENT * BUCKETS
}

/// A histogram that is being recorded into. docs/design.md says why it is not the library's.
pub struct Recorder {
    counts: Box<[u64; BUCKET_COUNT]>,
    /// One bit for each octave that changed since the last copy.
    changed: u64,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { counts: vec![0; BUCKET_COUNT].try_into().expect("it has that length"), changed: 0 }
    }
}

impl Recorder {
    #[inline]
    pub fn record(&mut self, value: u64, times: u64) {
        let index = index_of(value);
        self.counts[index] = self.counts[index].saturating_add(times);
        self.changed |= 1 << (index / BUCKETS);
    }

    /// Brings up to date the copy that this was last called with.
    pub fn update(&mut self, copy: &mut Counts) {
        self.copy_changes(copy);
        self.changed = 0;
    }

    /// Writes the octaves that changed since the last `update`.
    pub fn copy_changes(&self, copy: &mut Counts) {
        for octave in (0..OCTAVES).filter(|octave| self.changed >> octave & 1 == 1) {
            Arc::make_mut(&mut copy.0)[octave] = Some(Octave::new(self.counts.as_chunks().0[octave]));
        }
    }
}

/// The values recorded between two copies of one histogram.
pub struct Added<'a> {
    newer: &'a Counts,
    older: &'a Counts,
    totals: [u64; OCTAVES],
}

impl Added<'_> {
    pub fn count(&self) -> u64 {
        self.totals.iter().sum()
    }

    fn octave(&self, octave: usize) -> [u64; BUCKETS] {
        let open = |counts: &Counts| counts.0[octave].as_ref().map_or([0; BUCKETS], Octave::counts);
        let (newer, older) = (open(self.newer), open(self.older));
        std::array::from_fn(|bucket| newer[bucket] - older[bucket])
    }

    /// Each occupied bucket's middle and count, in ascending order.
    pub fn buckets(&self) -> impl DoubleEndedIterator<Item = (u64, u64)> {
        (0..OCTAVES).filter(|&octave| self.totals[octave] > 0).flat_map(|octave| {
            let occupied = self.octave(octave).into_iter().enumerate().filter(|&(_, count)| count > 0);
            occupied.map(move |(bucket, count)| (bucket_middle(octave, bucket), count))
        })
    }

    /// The values at ascending `quantiles`, by nearest rank; zeros when nothing was recorded.
    pub fn quantiles<const N: usize>(&self, quantiles: [f64; N]) -> [u64; N] {
        let count = self.count();
        let ranks = quantiles.map(|quantile| ((quantile * count as f64).ceil() as u64).clamp(1, count.max(1)));
        let mut values = [0; N];
        let (mut next, mut below) = (0, 0);
        for (octave, &total) in self.totals.iter().enumerate() {
            if next < N && below + total >= ranks[next] {
                let mut seen = below;
                for (bucket, count) in self.octave(octave).into_iter().enumerate() {
                    seen += count;
                    while next < N && seen >= ranks[next] {
                        values[next] = bucket_middle(octave, bucket);
                        next += 1;
                    }
                }
            }
            below += total;
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_lands_in_the_bucket_that_the_hdr_library_gives_it() {
        let (library, mut random) = (new_histogram(), fastrand::Rng::with_seed(1));
        let (mut recorder, mut copy) = (Recorder::default(), Counts::default());
        let edges = (0..47).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]);
        for value in edges.chain((0..10_000).map(|_| random.u64(..=HIGHEST) >> random.u32(..47))) {
            let before = copy.clone();
            recorder.record(value, 3);
            recorder.update(&mut copy);
            let added: Vec<_> = copy.since(&before).buckets().collect();
            assert_eq!(added, [(library.median_equivalent(value.min(HIGHEST)), 3)], "{value}");
        }
    }
}
