//! The sum of many lines' routes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::hdr::{Decoder, MOST_SAMPLES};
use crate::model::counts::middle_of;
use crate::model::line::hdr::RecordedSeries;
use crate::model::line::routes::RecordedRoute;
use crate::model::route_sums::{ByRoute, RouteSum};
use crate::model::routes::RouteTotals;
use crate::model::shorten;
use crate::model::tally::Tally;

/// More than one thread has, since a merge may be of several services. Each takes about 50 kB.
pub const MOST_MERGED_ROUTES: usize = 256;
const MOST_ROUTES_OF_A_BLOCKER: usize = 16;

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
