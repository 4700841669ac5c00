//! Requests, added up by their route.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::tally::{PERCENTILES, Tally, summary};
use super::to_ms;

/// lib/routes/names.js has the same limit, and gives every further route one name.
pub const MOST_ROUTES: usize = 100;

/// Stands for a request, or a call of `withRoute`, from its start until well after its end. Never zero.
pub type RequestToken = u32;
pub const TOKEN_BITS: u32 = 23;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FinishedRequest {
    pub token: RequestToken,
    /// The index that its name was announced with.
    pub route: u16,
    pub failed: bool,
    pub duration: u64,
}

/// What JavaScript says besides, which needs memory of its own.
#[derive(Clone, Debug)]
pub enum RouteNews {
    /// Names come in the order of their indexes, each before its first use.
    Name(Arc<str>),
    /// The answer about a request that was seen in a long task. Its router may not have chosen a route yet.
    Description { token: RequestToken, route: Option<u16>, request_id: Option<Arc<str>>, trace_id: Option<Arc<str>> },
}

/// A route's running totals.
#[derive(Clone, Debug, Default)]
pub struct RouteTotals {
    pub name: Arc<str>,
    pub errors: u64,
    pub loop_time: u64,
    /// Its count is the number of requests that have ended.
    pub duration: Tally,
}

/// What one route did in a span.
#[derive(Clone, Copy)]
pub struct RouteSpan<'a> {
    pub older: &'a RouteTotals,
    pub newer: &'a RouteTotals,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Duration {
    pub count: u64,
    pub total_ms: f64,
    pub mean_ms: f64,
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p99_ms: f64,
    pub p999_ms: f64,
    pub max_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub route: Arc<str>,
    pub requests: u64,
    pub errors: u64,
    pub duration: Duration,
    pub loop_ms: Option<f64>,
}

impl RouteSpan<'_> {
    pub fn requests(&self) -> u64 {
        self.newer.duration.count - self.older.duration.count
    }

    pub fn errors(&self) -> u64 {
        self.newer.errors - self.older.errors
    }

    pub fn loop_time(&self) -> u64 {
        self.newer.loop_time - self.older.loop_time
    }

    pub(super) fn to_route(self, has_loop_time: bool) -> Route {
        let (newer, older, count) = (&self.newer.duration, &self.older.duration, self.requests());
        let (total, percentiles) =
            (newer.total - older.total, newer.counts.since(&older.counts).quantiles(PERCENTILES));
        let [mean_ms, p50_ms, p90_ms, p99_ms, p999_ms, max_ms] =
            summary(total / count.max(1), percentiles, newer.max_since(older));
        Route {
            route: Arc::clone(&self.newer.name),
            requests: count,
            errors: self.errors(),
            duration: Duration { count, total_ms: to_ms(total), mean_ms, p50_ms, p90_ms, p99_ms, p999_ms, max_ms },
            loop_ms: has_loop_time.then(|| to_ms(self.loop_time())),
        }
    }
}
