//! Requests, added up by their route.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::open::Open;
use super::requests::{RequestIds, ShownRequest, TimedRequest};
use super::series::Features;
use super::slowest::Slowest;
use super::statuses::Statuses;
use super::tally::{Distribution, PERCENTILES, Summary, Tally};
use super::to_ms;

/// lib/routes/names.js has the same limit, and gives every further route one name.
pub const MOST_ROUTES: usize = 100;

/// Stands for a request, or a call of `withRoute`, from its start until well after its end. Never zero.
pub type RequestToken = u32;
pub const TOKEN_BITS: u32 = 23;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FinishedRequest {
    pub token: RequestToken,
    /// The index that its name was announced with.
    pub route: u16,
    /// As it was sent, or one of the constants in `requests`.
    pub status: u16,
    /// The client left after the status and before the end.
    pub abandoned: bool,
    pub duration: u64,
    pub ended_at: u64,
    /// When its own code gave its response a status, which most do as they end it. `None` for a job.
    pub answered_at: Option<u64>,
    /// The start of that task, or zero.
    pub answered_in: u64,
    /// How many microtasks had finished by then, or zero.
    pub answered_after: u64,
}

/// What JavaScript says besides, which needs memory of its own.
#[derive(Clone, Debug)]
pub enum RouteNews {
    /// Names come in the order of their indexes, each before its first use.
    Name(Arc<str>),
    /// The answer about a request that was seen in a long task. Its router may not have chosen a route yet.
    Description {
        token: RequestToken,
        route: Option<u16>,
        request_id: Option<Arc<str>>,
        trace_id: Option<Arc<str>>,
        is_sampled: bool,
    },
    /// The ids of the request that took exactly this long.
    Slow { route: u16, duration: u64, ids: RequestIds },
}

/// A route's running totals.
#[derive(Clone, Debug, Default)]
pub struct RouteTotals {
    pub name: Arc<str>,
    pub statuses: Statuses,
    pub errors: u64,
    pub abandoned: u64,
    pub loop_time: u64,
    /// Its count is the number of requests that have ended.
    pub duration: Tally,
    pub slowest: Slowest,
    pub open: Open,
}

/// What one route did in a span.
#[derive(Clone, Copy)]
pub struct RouteSpan<'a> {
    pub older: &'a RouteTotals,
    pub newer: &'a RouteTotals,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub route: Arc<str>,
    pub requests: u64,
    pub statuses: Option<Statuses>,
    pub errors: u64,
    pub abandoned: Option<u64>,
    pub open: Option<u64>,
    pub oldest_open_ms: Option<f64>,
    pub unanswered: Option<u64>,
    pub oldest_unanswered: Option<ShownRequest>,
    pub duration: Distribution,
    pub slowest: Option<ShownRequest>,
    pub loop_ms: Option<f64>,
}

impl<'a> RouteSpan<'a> {
    pub fn requests(&self) -> u64 {
        self.newer.duration.count - self.older.duration.count
    }

    pub fn statuses(&self) -> Statuses {
        self.newer.statuses.since(&self.older.statuses)
    }

    pub fn errors(&self) -> u64 {
        self.newer.errors - self.older.errors
    }

    pub fn abandoned(&self) -> u64 {
        self.newer.abandoned - self.older.abandoned
    }

    pub fn loop_time(&self) -> u64 {
        self.newer.loop_time - self.older.loop_time
    }

    pub fn slowest(&self) -> Option<&'a TimedRequest> {
        self.newer.slowest.after(self.older.duration.count).filter(|_| self.requests() > 0)
    }

    pub fn longest_duration(&self) -> u64 {
        self.slowest().map_or(0, |request| request.duration)
    }

    pub fn is_idle(&self) -> bool {
        self.requests() == 0 && self.loop_time() == 0 && self.newer.open.is_empty()
    }

    pub(super) fn to_route(self, has: Features) -> Route {
        let (newer, older, count) = (&self.newer.duration, &self.older.duration, self.requests());
        let (total, percentiles) =
            (newer.total - older.total, newer.counts.since(&older.counts).quantiles(PERCENTILES));
        let summary = Summary::of(total / count.max(1), percentiles, self.longest_duration());
        let open = has.outcomes.then_some(&self.newer.open);
        Route {
            route: Arc::clone(&self.newer.name),
            requests: count,
            statuses: has.outcomes.then(|| self.statuses()),
            errors: self.errors(),
            abandoned: has.outcomes.then(|| self.abandoned()),
            open: open.map(|open| open.count),
            oldest_open_ms: open.filter(|open| !open.is_empty()).map(|open| to_ms(open.oldest)),
            unanswered: open.map(|open| open.unanswered),
            oldest_unanswered: open.and_then(|open| open.oldest_unanswered.as_ref()).map(TimedRequest::shown),
            duration: Distribution { count, total_ms: to_ms(total), summary },
            slowest: self.slowest().filter(|_| has.outcomes).map(TimedRequest::shown),
            loop_ms: has.has_loop_time_by_route().then(|| to_ms(self.loop_time())),
        }
    }
}
