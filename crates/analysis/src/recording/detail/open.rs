//! Each thread's open requests at the end of each step. lib/report/page/selection/open.js reads them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::grid::{Cell, Grid};
use super::tallies::{Tallies, micros};
use crate::model::open::Open;
use crate::model::requests::RequestIds;
use crate::recording::slices::Extent;
use crate::recording::stack_table::Numbered;

const MOST_CELLS: usize = 6000;
const MOST_BYTES: usize = 300_000;
const MOST_IDS: usize = 1024;

pub struct OpenRequests {
    grid: Grid,
    ids: Numbered<RequestIds>,
}

impl Default for OpenRequests {
    fn default() -> Self {
        Self { grid: Grid::of_latest(MOST_CELLS, MOST_BYTES), ids: Numbered::default() }
    }
}

impl OpenRequests {
    /// `routes` has each one's row. A line in which nothing is open counts too, since it ends what was.
    pub fn add<'a>(&mut self, thread: u32, extent: Extent, routes: impl Iterator<Item = (u32, &'a Open)>) {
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
        self.grid.add(thread, &Cell { extent, tallies: tallies.sorted(), stalls: Vec::new() }, None);
    }

    pub fn into_json(mut self) -> Value {
        json!({ "grid": self.grid.pack(0.0, None), "ids": self.ids })
    }
}
