//! A route's slowest request in any span.

use std::sync::Arc;

use super::requests::TimedRequest;

/// The slowest request of each span that ends at one snapshot and begins at another that still exists.
#[derive(Clone, Debug, Default)]
pub struct Slowest {
    /// Longest first. Each is that of the spans that begin once this many requests have ended, up to the next.
    pub peaks: Vec<(u64, TimedRequest)>,
    /// Its holders tell src/profile/slowest_log.rs that a span may yet begin here.
    pub mark: Arc<()>,
}

impl Slowest {
    /// For totals that are only ever read whole.
    pub fn of_whole(request: Option<TimedRequest>) -> Self {
        Self { peaks: request.into_iter().map(|request| (0, request)).collect(), ..Self::default() }
    }

    /// Of the requests after the first `ended`, if there are any.
    pub fn after(&self, ended: u64) -> Option<&TimedRequest> {
        self.peaks.iter().rev().find(|(from, _)| *from <= ended).map(|(_, request)| request)
    }
}
