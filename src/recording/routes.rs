//! A line's `routes`, and their sum over many lines.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::format::RecordedSeries;
use super::hdr::{self, Decoder, MOST_SAMPLES};
use super::shorten;
use crate::model::counts::middle_of;
use crate::model::route_sums::{ByRoute, RouteSum};
use crate::model::routes::{RouteSpan, RouteTotals};
use crate::model::snapshot::Tally;

/// More than one thread has, since a merge may be of several services. Each takes about 50 kB.
pub const MOST_MERGED_ROUTES: usize = 256;
const MOST_ROUTES_OF_A_BLOCKER: usize = 16;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedRoute<'a> {
    #[serde(borrow)]
    pub route: Cow<'a, str>,
    pub errors: u64,
    pub loop_ns: u64,
    /// Its count is the number of requests.
    #[serde(borrow)]
    pub duration: RecordedSeries<'a>,
}

impl RecordedRoute<'_> {
    pub fn of(span: RouteSpan) -> Self {
        let (newer, older) = (&span.newer.duration, &span.older.duration);
        Self {
            route: shorten::name(&span.newer.name).into_owned().into(),
            errors: span.errors(),
            loop_ns: span.loop_time(),
            duration: RecordedSeries {
                count: span.requests(),
                total: newer.total - older.total,
                max: newer.max_since(older),
                hdr: hdr::encode(&newer.counts.since(&older.counts)).into(),
            },
        }
    }
}

#[derive(Default)]
pub struct MergedRoutes {
    sums: ByRoute<RouteSum, MOST_MERGED_ROUTES>,
    pub(super) decoded: Vec<Vec<(usize, u64)>>,
}

impl MergedRoutes {
    /// False if they are damaged.
    pub fn decode(&mut self, routes: &[RecordedRoute], decoder: &mut Decoder) -> bool {
        let requests = routes.iter().map(|route| route.duration.count).fold(0, u64::saturating_add);
        if routes.len() > MOST_MERGED_ROUTES || requests > MOST_SAMPLES {
            return false;
        }
        self.decoded.resize_with(routes.len(), Vec::new);
        routes.iter().zip(&mut self.decoded).all(|(RecordedRoute { errors, duration, .. }, buckets)| {
            buckets.clear();
            decoder.decode(&duration.hdr, buckets).is_some_and(|samples| samples.max(*errors) <= duration.count)
        })
    }

    /// Adds the routes that were decoded last.
    pub fn add(&mut self, routes: &[RecordedRoute]) {
        for (route, buckets) in routes.iter().zip(&self.decoded) {
            let RecordedSeries { count, total, max, .. } = route.duration;
            let duration = Tally { count, total, max, ..Tally::default() };
            let totals = RouteTotals { errors: route.errors, loop_time: route.loop_ns, duration, name: Arc::default() };
            let buckets = buckets.iter().map(|&(index, count)| (middle_of(index), count));
            self.sums.row(&shorten::name(&route.route)).add(&totals, buckets);
        }
    }

    pub fn totals(&self) -> Arc<Vec<Arc<RouteTotals>>> {
        self.sums.totals()
    }
}

/// A blocker's time, by the route that each line gave it.
#[derive(Default)]
pub struct RouteShares(BTreeMap<Option<Arc<str>>, u64>);

impl RouteShares {
    /// Gives the route that now has the most.
    pub fn add(&mut self, route: Option<Arc<str>>, time: u64) -> Option<Arc<str>> {
        let share = self.0.entry(route).or_default();
        *share = share.saturating_add(time);
        if self.0.len() > MOST_ROUTES_OF_A_BLOCKER {
            let lightest = self.0.iter().min_by_key(|(_, time)| **time)?.0.clone();
            self.0.remove(&lightest);
        }
        self.0.iter().max_by_key(|(_, time)| **time)?.0.clone()
    }
}
