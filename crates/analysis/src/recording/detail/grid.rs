//! Tallies by thread and step of time. The steps double until they fit in their share of a page.

use std::collections::BTreeMap;
use std::io::BufWriter;
use std::sync::Arc;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderStringWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::stalls::{KeptStall, keep_longest};
use super::tallies::Tallies;
use crate::recording::slices::{Extent, FINEST_STEP_MS};

/// A longer step would hold every instant that a recording can have.
const LONGEST_STEP_MS: f64 = 1e15;
/// Of a profile, in each cell that was joined from others.
const MOST_WHOLE_STACKS: usize = 600;

#[derive(Clone)]
pub struct Cell {
    pub extent: Extent,
    pub tallies: Tallies,
    /// Longest first.
    pub stalls: Vec<Arc<KeptStall>>,
}

impl Cell {
    fn absorb(&mut self, other: &Self) {
        self.extent = self.extent.with(other.extent);
        self.tallies.absorb(&other.tallies);
        keep_longest(&mut self.stalls, &other.stalls);
    }

    fn keep_later(&mut self, other: &Self) {
        if other.extent.to >= self.extent.to {
            self.tallies.clone_from(&other.tallies);
        }
        self.extent = self.extent.with(other.extent);
    }
}

pub struct Grid {
    most_cells: usize,
    most_bytes: usize,
    join: fn(&mut Cell, &Cell),
    step_ms: f64,
    cells: BTreeMap<(u32, u64), Cell>,
    numbers: usize,
}

/// `cells` is JSON, gzipped and in base64.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PackedGrid {
    step_ms: f64,
    cells: String,
}

/// `heirs` is for a profile, whose light stacks are folded when cells are joined: see [`Tallies::fold`].
impl Grid {
    pub fn new(most_cells: usize, most_bytes: usize) -> Self {
        Self { most_cells, most_bytes, join: Cell::absorb, step_ms: FINEST_STEP_MS, cells: BTreeMap::new(), numbers: 0 }
    }

    /// For numbers that do not add up over time: each cell has those of its last interval.
    pub fn of_latest(most_cells: usize, most_bytes: usize) -> Self {
        Self { join: Cell::keep_later, ..Self::new(most_cells, most_bytes) }
    }

    fn key(&self, thread: u32, extent: Extent) -> (u32, u64) {
        (thread, (extent.middle() / self.step_ms) as u64)
    }

    pub fn cell(&self, thread: u32, extent: Extent) -> Option<&Cell> {
        self.cells.get(&self.key(thread, extent))
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.cells.values()
    }

    pub fn add(&mut self, thread: u32, more: &Cell, heirs: Option<&[u32]>) {
        let key = self.key(thread, more.extent);
        self.numbers -= self.cells.get(&key).map_or(0, |cell| cell.tallies.len());
        let cell = self.cells.entry(key).and_modify(|cell| (self.join)(cell, more)).or_insert_with(|| more.clone());
        self.numbers += cell.tallies.len();
        // No number takes less than a byte, so this bounds memory without losing steps that would have fitted.
        while (self.cells.len() > self.most_cells || self.numbers > self.most_bytes) && self.double_step(heirs) {}
    }

    /// False if the steps can grow no more.
    fn double_step(&mut self, heirs: Option<&[u32]>) -> bool {
        if self.step_ms > LONGEST_STEP_MS {
            return false;
        }
        self.step_ms *= 2.0;
        for ((thread, step), cell) in std::mem::take(&mut self.cells) {
            if let Some(first) = self.cells.get_mut(&(thread, step / 2)) {
                (self.join)(first, &cell);
                heirs.inspect(|heirs| first.tallies.fold(MOST_WHOLE_STACKS, heirs));
            } else {
                self.cells.insert((thread, step / 2), cell);
            }
        }
        self.numbers = self.cells.values().map(|cell| cell.tallies.len()).sum();
        true
    }

    /// `None` if even one step for each thread is too much.
    pub fn pack(&mut self, least_step_ms: f64, heirs: Option<&[u32]>) -> Option<PackedGrid> {
        while self.step_ms < least_step_ms && self.double_step(heirs) {}
        loop {
            let (cells, count) = (self.encode(), self.cells.len());
            if cells.len() <= self.most_bytes {
                return Some(PackedGrid { step_ms: self.step_ms, cells });
            }
            while self.cells.len() > count * 3 / 4 && self.double_step(heirs) {}
            if self.cells.len() == count {
                return None;
            }
        }
    }

    fn encode(&self) -> String {
        let row = |(&(thread, step), Cell { extent, tallies, .. }): (&(u32, u64), &Cell)| {
            (thread, step, extent.from.round() as u64, extent.to.round() as u64, tallies.to_lists())
        };
        let rows: Vec<_> = self.cells.iter().map(row).collect();
        let mut text = BufWriter::new(GzEncoder::new(EncoderStringWriter::new(&STANDARD), Compression::default()));
        let written = serde_json::to_writer(&mut text, &rows).ok().and_then(|()| text.into_inner().ok()?.finish().ok());
        written.expect("writing to memory cannot fail").into_inner()
    }
}

#[cfg(test)]
mod tests {
    use super::super::tallies::{MAX, TOTAL};
    use super::*;

    /// A second of noise in each of `rows`, which compresses badly.
    fn noisy(second: u32, rows: u32, column: u32, random: &mut fastrand::Rng) -> Cell {
        let mut tallies = Tallies::default();
        (0..rows).for_each(|row| tallies.put(row, column, random.u64(1..1 << 30)));
        let from = f64::from(second) * 1000.0;
        Cell { extent: Extent::of(from, from + 1000.0), tallies, stalls: Vec::new() }
    }

    fn values<'a>(cells: impl Iterator<Item = &'a Cell>) -> impl Iterator<Item = u64> {
        cells.flat_map(|cell| cell.tallies.to_lists().1)
    }

    #[test]
    fn steps_double_until_they_fit_and_keep_the_maxima() {
        let (mut grid, mut random) = (Grid::new(1500, 20_000), fastrand::Rng::with_seed(1));
        let cells: Vec<_> = (0..5000).map(|second| noisy(second, 20, MAX, &mut random)).collect();
        (0..).zip(&cells).for_each(|(at, cell)| grid.add(at % 4, cell, None));
        assert!((5000..=20_000).contains(&grid.pack(0.0, None).unwrap().cells.len()));
        assert_eq!(values(grid.cells()).max(), values(cells.iter()).max());
    }

    #[test]
    fn light_stacks_are_folded_without_losing_their_time() {
        let (mut grid, mut random) = (Grid::new(2, 100_000), fastrand::Rng::with_seed(1));
        let cells: Vec<_> = (0..3).map(|second| noisy(second, 2000, TOTAL, &mut random)).collect();
        cells.iter().for_each(|cell| grid.add(0, cell, Some(&[0; 2000])));
        assert!(grid.cells().any(|cell| cell.tallies.len() <= MOST_WHOLE_STACKS + 1));
        assert_eq!(values(grid.cells()).sum::<u64>(), values(cells.iter()).sum::<u64>());
    }

    #[test]
    fn what_does_not_add_up_is_that_of_the_last_interval_in_any_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut cells: Vec<_> = (0..100).map(|second| noisy(second, 3, TOTAL, &mut random)).collect();
        let last: Vec<_> = values(cells.last().into_iter()).collect();
        random.shuffle(&mut cells);
        let mut grid = Grid::of_latest(1, 1000);
        cells.iter().for_each(|cell| grid.add(0, cell, None));
        assert_eq!(values(grid.cells()).collect::<Vec<_>>(), last);
    }

    #[test]
    fn what_cannot_fit_is_left_out_whole() {
        let (mut grid, mut random) = (Grid::new(1500, 500), fastrand::Rng::with_seed(1));
        (0..10).for_each(|thread| grid.add(thread, &noisy(thread, 100, TOTAL, &mut random), None));
        assert!(grid.pack(0.0, None).is_none());
    }
}
