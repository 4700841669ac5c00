//! Coarse summaries of parts of a recording: the points of a chart, and the units of a comparison.

use std::collections::BTreeMap;

use crate::model::MILLISECOND;
use crate::model::counts::{BUCKET_COUNT, middle_of};
use crate::model::lag::Lag;
use crate::model::line::record::Record;
use crate::model::series::Series;

/// Eight of the histogram's buckets make one here, which keeps lag within 3%.
pub(super) const BUCKETS_PER_CELL: usize = 8;
const MOST_POINTS: usize = 480;
pub(super) const FINEST_STEP_MS: f64 = 31.25;

#[derive(Clone, Debug, Default)]
pub struct Slice {
    pub intervals: u64,
    pub wait: f64,
    pub requests: f64,
    pub large_drains: f64,
    pub stalled: f64,
    totals: [f64; Series::COUNT],
    maxima: [f64; Series::COUNT],
    /// The number of busy stretches of each length, and their sum.
    busy: Vec<(f64, f64)>,
}

impl Slice {
    pub fn of(record: &Record, busy: &[(usize, u64)]) -> Self {
        let mut slice = Self {
            intervals: 1,
            wait: record.counters.wait as f64,
            requests: record.counters.requests as f64,
            large_drains: record.counters.large_drains as f64,
            stalled: record.stalls.total_ns as f64,
            busy: vec![(0.0, 0.0); BUCKET_COUNT / BUCKETS_PER_CELL],
            ..Self::default()
        };
        for (&series, recorded) in &record.series {
            (slice.totals[series as usize], slice.maxima[series as usize]) =
                (recorded.total as f64, recorded.max as f64);
        }
        for &(index, count) in busy {
            let cell = &mut slice.busy[index / BUCKETS_PER_CELL];
            *cell = (cell.0 + count as f64, cell.1 + count as f64 * middle_of(index) as f64);
        }
        slice
    }

    pub fn absorb(&mut self, other: &Self) {
        self.intervals += other.intervals;
        self.wait += other.wait;
        self.requests += other.requests;
        self.large_drains += other.large_drains;
        self.stalled += other.stalled;
        for series in 0..Series::COUNT {
            self.totals[series] += other.totals[series];
            self.maxima[series] = self.maxima[series].max(other.maxima[series]);
        }
        self.busy.resize(self.busy.len().max(other.busy.len()), (0.0, 0.0));
        self.busy.iter_mut().zip(&other.busy).for_each(|(own, more)| *own = (own.0 + more.0, own.1 + more.1));
    }

    pub fn total(&self, series: Series) -> f64 {
        self.totals[series as usize]
    }

    pub fn max(&self, series: Series) -> f64 {
        self.maxima[series as usize]
    }

    /// At least a nanosecond, so that it can be divided by.
    pub fn elapsed(&self) -> f64 {
        (self.wait + self.total(Series::Busy)).max(1.0)
    }

    pub fn utilization(&self) -> f64 {
        self.total(Series::Busy) / self.elapsed()
    }

    pub fn lag(&self) -> Lag {
        let stretches =
            self.busy.iter().rev().filter(|(count, _)| *count > 0.0).map(|&(count, sum)| (sum / count, count));
        Lag::of_stretches(stretches.collect(), self.elapsed())
    }
}

/// The wall-clock time from the start of the first of some intervals to the end of the last.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub from: f64,
    pub to: f64,
}

impl Extent {
    /// The clock can be set back during an interval.
    pub fn of(from: f64, to: f64) -> Self {
        Self { from: from.min(to), to: to.max(from) }
    }

    pub fn with(self, other: Self) -> Self {
        Self { from: self.from.min(other.from), to: self.to.max(other.to) }
    }

    pub fn middle(self) -> f64 {
        (self.from + self.to) / 2.0
    }
}

/// Slices over wall-clock time, in steps that double whenever there would be too many.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    doublings: i32,
    slices: BTreeMap<u64, (Extent, Slice)>,
}

impl Timeline {
    pub fn step_ms(&self) -> f64 {
        FINEST_STEP_MS * 2f64.powi(self.doublings)
    }

    pub fn add(&mut self, from: f64, to: f64, slice: &Slice) {
        let extent = Extent::of(from, to);
        self.absorb((extent.middle() / self.step_ms()) as u64, extent, slice);
        while self.slices.len() > MOST_POINTS {
            self.double_step();
        }
    }

    fn absorb(&mut self, step: u64, extent: Extent, slice: &Slice) {
        let known = self.slices.entry(step).or_insert((extent, Slice::default()));
        known.0 = known.0.with(extent);
        known.1.absorb(slice);
    }

    /// In steps shorter than an interval, processes that ran side by side would take turns to fill them.
    pub fn widen_to_whole_intervals(&mut self) {
        let elapsed_ms = self.slices().map(|(_, slice)| slice.elapsed()).sum::<f64>() / MILLISECOND as f64;
        let intervals: u64 = self.slices().map(|(_, slice)| slice.intervals).sum();
        while self.step_ms() < elapsed_ms / intervals.max(1) as f64 {
            self.double_step();
        }
    }

    fn double_step(&mut self) {
        self.doublings += 1;
        for (step, (extent, slice)) in std::mem::take(&mut self.slices) {
            self.absorb(step / 2, extent, &slice);
        }
    }

    /// In order, each with the epoch milliseconds of its middle.
    pub fn slices(&self) -> impl Iterator<Item = (f64, &Slice)> {
        self.slices.iter().map(|(&step, (_, slice))| ((step as f64 + 0.5) * self.step_ms(), slice))
    }

    /// Of the same slices.
    pub fn extents(&self) -> impl Iterator<Item = Extent> {
        self.slices.values().map(|&(extent, _)| extent)
    }
}
