//! The longest stalls of each step of time, and of each thread.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use super::grid::Grid;
use crate::model::incident::{LONGEST_STALLS, Stall};
use crate::recording::stack_table::{StackId, StackTable};

const MOST_STALLS: usize = 10_000;
const MOST_NODES: usize = 40_000;

#[derive(Serialize)]
pub struct KeptStall {
    #[serde(flatten)]
    pub stall: Stall<StackId>,
    pub thread: u32,
    /// The middle of its interval, which gives the step that it is counted in.
    pub at: f64,
}

pub fn is_among_longest(kept: &[Arc<KeptStall>], duration_ms: f64) -> bool {
    kept.get(LONGEST_STALLS - 1).is_none_or(|last| duration_ms > last.stall.duration_ms)
}

fn sort(stalls: &mut [Arc<KeptStall>]) {
    stalls.sort_by(|a, b| b.stall.duration_ms.total_cmp(&a.stall.duration_ms));
}

pub fn keep_longest(kept: &mut Vec<Arc<KeptStall>>, more: &[Arc<KeptStall>]) {
    kept.extend_from_slice(more);
    sort(kept);
    kept.truncate(LONGEST_STALLS);
}

/// As many of each cell's stalls as there is room for, longest first, and how many that is. Their stacks are copied.
pub fn choose(grids: &[Grid], from: &StackTable, to: &mut StackTable) -> (Vec<KeptStall>, usize) {
    let first_of_each = |most: usize| {
        let (cells, mut seen) = (grids.iter().flat_map(Grid::cells), HashSet::new());
        cells.flat_map(move |cell| cell.stalls.iter().take(most)).filter(move |kept| seen.insert(Arc::as_ptr(kept)))
    };
    let most = (1..=LONGEST_STALLS).rev().find(|&most| first_of_each(most).count() <= MOST_STALLS).unwrap_or(1);
    let mut chosen: Vec<_> = first_of_each(most).cloned().collect();
    sort(&mut chosen);
    let copy = |kept: &Arc<KeptStall>| {
        let stall = kept.stall.with_stack_as(|&id| to.copy_from(from, id.filter(|_| to.nodes() < MOST_NODES)));
        KeptStall { stall, ..**kept }
    };
    (chosen.iter().map(copy).collect(), most)
}
