//! What does not add up over time: each thread's open requests and memory at the end of each step.
//! lib/report/page/selection/ends.js reads it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::grid::{Cell, Grid};
use super::tallies::{Tallies, micros};
use crate::model::memory::Memory;
use crate::model::open::Open;
use crate::model::requests::RequestIds;
use crate::recording::routes::MOST_MERGED_ROUTES;
use crate::recording::slices::Extent;
use crate::recording::stack_table::Numbered;

const MOST_CELLS: usize = 6000;
const MOST_BYTES: usize = 400_000;
const MOST_IDS: usize = 1024;
/// Routes have the rows before it.
const MEMORY_ROW: u32 = MOST_MERGED_ROUTES as u32 + 1;

pub struct Ends {
    grid: Grid,
    ids: Numbered<RequestIds>,
}

impl Default for Ends {
    fn default() -> Self {
        Self { grid: Grid::of_latest(MOST_CELLS, MOST_BYTES), ids: Numbered::default() }
    }
}

/// Sizes are in kibibytes, and the pressure in millionths.
fn memory_columns(memory: &Memory) -> [u64; 8] {
    let sizes = [
        memory.heap_used,
        memory.heap_limit,
        memory.heap_live.unwrap_or(0),
        memory.heap_live_limit,
        memory.external,
        memory.rss.unwrap_or(0),
    ];
    let [used, limit, live, live_limit, external, rss] = sizes.map(|bytes| bytes.div_ceil(1024));
    [used, limit, live, live_limit, external, rss, memory.heap_growth, (memory.pressure().unwrap_or(0.0) * 1e6) as u64]
}

impl Ends {
    /// `routes` has each one's row. A line in which nothing is open counts too, since it ends what was.
    pub fn add<'a>(
        &mut self,
        thread: u32,
        extent: Extent,
        routes: impl Iterator<Item = (u32, &'a Open)>,
        memory: Option<Memory>,
    ) {
        let mut tallies = Tallies::default();
        // Several routes can share the row of those that there was no room for.
        let mut rows = BTreeMap::<u32, Open>::new();
        routes.for_each(|(row, open)| rows.entry(row).or_default().add(open));
        for (row, open) in rows {
            let oldest = open.oldest_unanswered.as_ref().map(|request| request.shortened()).unwrap_or_default();
            let has_ids = oldest.ids != RequestIds::default() && self.ids.values.len() < MOST_IDS;
            let ids = if has_ids { self.ids.number(oldest.ids) + 1 } else { 0 };
            let columns = [open.count, open.unanswered, micros(open.oldest), micros(oldest.duration), ids.into()];
            (0..).zip(columns).for_each(|(column, value)| tallies.put(row, column, value));
        }
        (0..)
            .zip(memory.iter().flat_map(memory_columns))
            .for_each(|(column, value)| tallies.put(MEMORY_ROW, column, value));
        self.grid.add(thread, &Cell { extent, tallies: tallies.sorted(), stalls: Vec::new() }, None);
    }

    pub fn into_json(mut self) -> Value {
        json!({ "grid": self.grid.pack(0.0, None), "ids": self.ids, "memoryRow": MEMORY_ROW })
    }
}
