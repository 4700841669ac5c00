//! Keeps a route's slowest request since each snapshot that still exists: exact, in memory that follows their number.

use std::sync::{Arc, Weak};

use crate::model::requests::{RequestIds, TimedRequest};
use crate::model::slowest::Slowest;

struct Start {
    ended: u64,
    mark: Weak<()>,
    slowest: TimedRequest,
}

#[derive(Default)]
pub struct SlowestLog {
    /// Oldest first, and so longest first.
    starts: Vec<Start>,
}

impl SlowestLog {
    /// `request` is the slowest of those that ended after the first `ended`, which `published` covers.
    pub fn add(&mut self, published: &mut Slowest, ended: u64, request: &TimedRequest) {
        let mark = Arc::downgrade(&std::mem::take(&mut published.mark));
        self.starts.push(Start { ended, mark, slowest: request.clone() });
        // The whole span begins at no snapshot.
        self.starts.retain(|start| start.ended == 0 || start.mark.strong_count() > 0);
        for start in self.starts.iter_mut().rev().take_while(|start| start.slowest.duration <= request.duration) {
            start.slowest.clone_from(request);
        }
        self.write_to(published);
    }

    /// False if no span has that request as its slowest.
    pub fn identify(&mut self, duration: u64, ids: &RequestIds) -> bool {
        let matching = self.starts.iter_mut().filter(|start| start.slowest.duration == duration);
        matching.map(|start| start.slowest.ids.clone_from(ids)).count() > 0
    }

    pub fn write_to(&self, published: &mut Slowest) {
        let runs = self.starts.chunk_by(|a, b| a.slowest.duration == b.slowest.duration);
        published.peaks = runs.map(|run| (run[0].ended, run[0].slowest.clone())).collect();
    }
}
