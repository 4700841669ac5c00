//! The units of evidence. Samples within a run are far from independent, so they are never the unit.

use serde::Serialize;

use crate::model::SECOND;
use crate::recording::merge::Merge;
use crate::recording::slices::Slice;

pub const LEAST_RUNS: usize = 3;
pub const LEAST_INTERVALS: usize = 5;
pub const LEAST_TIME: f64 = 2.0 * SECOND as f64;
/// Neighbouring intervals resemble each other, so they are joined into at most this many batches.
const MOST_BATCHES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Unit {
    Run,
    Interval,
}

/// Leaves out the idle time around a load test, and idle helper processes.
fn active<'a>(slices: impl Iterator<Item = &'a Slice>) -> Vec<&'a Slice> {
    let mut slices: Vec<&Slice> = slices.collect();
    let mut busiest_first = slices.clone();
    busiest_first.sort_by(|a, b| b.utilization().total_cmp(&a.utilization()));
    let mut quarter = slices.iter().map(|slice| slice.elapsed()).sum::<f64>() / 4.0;
    let typical = busiest_first.iter().find(|slice| {
        quarter -= slice.elapsed();
        quarter <= 0.0
    });
    let least = typical.map_or(0.0, |slice| slice.utilization() / 5.0);
    slices.retain(|slice| slice.utilization() >= least);
    slices
}

fn batches(merge: &Merge) -> Vec<Slice> {
    let slices = active(merge.timeline.slices().map(|(_, slice)| slice));
    let total: f64 = slices.iter().map(|slice| slice.elapsed()).sum();
    let (mut batches, mut before) = (vec![Slice::default(); slices.len().min(MOST_BATCHES)], 0.0);
    for slice in slices {
        let batch = (before + slice.elapsed() / 2.0) / total * batches.len() as f64;
        let batch = (batch as usize).min(batches.len() - 1);
        batches[batch].absorb(slice);
        before += slice.elapsed();
    }
    batches.retain(|batch| batch.intervals > 0);
    batches
}

/// Whole runs where both sides have enough of them; otherwise batches of intervals.
pub fn units(sides: [&Merge; 2]) -> (Unit, [Vec<Slice>; 2]) {
    let is_long = |run: &&Slice| run.elapsed() >= LEAST_TIME;
    let runs =
        sides.map(|side| active(side.run_slices.iter().filter(is_long)).into_iter().cloned().collect::<Vec<_>>());
    if runs.iter().all(|runs| runs.len() >= LEAST_RUNS) {
        (Unit::Run, runs)
    } else {
        (Unit::Interval, sides.map(batches))
    }
}
