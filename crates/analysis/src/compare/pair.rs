//! One role's two sides, and what was found between them.

use serde::Serialize;

use super::blockers::BlockerChanges;
use super::conditions::Conditions;
use super::figures::{Measured, measure_loop};
use super::roles::Job;
use super::route_figures::RouteSides;
use super::same_code::Roots;
use super::steady::Steady;
use crate::model::SECOND;
use crate::model::metrics::Figures;
use crate::model::snapshot::{Snapshot, Span};

pub const LEAST_RUNS: usize = 3;
pub const LEAST_BATCHES: usize = 4;
pub const LEAST_SECONDS: f64 = 2.0;

/// A maximum. One event sets it, so it has no interval and decides nothing.
#[derive(Debug, Serialize)]
pub struct Peak {
    pub metric: &'static str,
    pub before: f64,
    pub after: f64,
}

pub struct Pair<'a> {
    pub job: &'a Job,
    pub is_leading: bool,
    pub sides: [&'a Steady; 2],
    snapshots: [Snapshot; 2],
    pub conditions: Conditions,
    pub roots: Roots,
    pub blockers: BlockerChanges,
}

impl<'a> Pair<'a> {
    pub fn new(job: &'a Job, is_leading: bool, sides: [&'a Steady; 2]) -> Self {
        let snapshots = sides.map(|side| side.merge.snapshot());
        let (spans, sums) = (snapshots.each_ref().map(Snapshot::whole), sides.map(Steady::of_loop));
        let (conditions, roots) = (Conditions::of(spans, sums.each_ref().map(|sums| &sums.whole)), Roots::of(spans));
        let blockers = BlockerChanges::of(spans, &roots);
        Self { job, is_leading, sides, snapshots, conditions, roots, blockers }
    }

    pub fn spans(&self) -> [Span<'_>; 2] {
        self.snapshots.each_ref().map(Snapshot::whole)
    }

    /// What a [`Change`](super::changes::Change) has as its role.
    pub fn role(&self) -> Option<&'a Job> {
        (!self.is_leading).then_some(self.job)
    }

    pub fn seconds(&self, side: usize) -> f64 {
        self.snapshots[side].elapsed() as f64 / SECOND as f64
    }

    pub fn lacks_data(&self, side: usize) -> bool {
        let steady = self.sides[side];
        let is_brief = match steady.census {
            Some(census) => census.steps < LEAST_BATCHES,
            None => steady.batches() < LEAST_BATCHES && steady.runs() < LEAST_RUNS,
        };
        self.seconds(side) < LEAST_SECONDS || is_brief
    }

    pub fn is_comparable(&self) -> bool {
        !self.lacks_data(0) && !self.lacks_data(1)
    }

    pub fn measure(&self) -> Vec<Measured> {
        let loops = self.sides.map(Steady::of_loop);
        let mut measured = measure_loop(&loops, &self.conditions);
        let mut routes = Vec::from_iter(&self.conditions.routes);
        routes.sort_by(|(_, a), (_, b)| b.requests[1].total_cmp(&a.requests[1]));
        for (route, _) in routes {
            measured.extend(
                RouteSides::new(route, self.sides, &self.conditions).measure(loops.each_ref().map(|side| &side.whole)),
            );
        }
        measured
    }

    pub fn peaks(&self) -> Vec<Peak> {
        let [before, after] = self.spans().map(Figures::of);
        let peak = |metric| Some(Peak { metric, before: before.get(metric)?, after: after.get(metric)? });
        ["lag.maxMs", "microtasks.drains.maxMs", "microtasks.perDrain.max"].into_iter().filter_map(peak).collect()
    }
}
