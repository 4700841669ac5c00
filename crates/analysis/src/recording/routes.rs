//! The sum of many lines' routes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::hdr::{Decoder, MOST_SAMPLES};
use crate::model::counts::middle_of;
use crate::model::line::hdr::RecordedSeries;
use crate::model::line::record::Record;
use crate::model::line::routes::RecordedRoute;
use crate::model::open::Open;
use crate::model::requests::TimedRequest;
use crate::model::route_sums::{ByRoute, RouteSum};
use crate::model::routes::RouteTotals;
use crate::model::shorten;
use crate::model::slowest::Slowest;
use crate::model::tally::Tally;

/// More than one thread has, since a merge may be of several services. Each takes about 50 kB.
pub const MOST_MERGED_ROUTES: usize = 256;
const MOST_ROUTES_OF_A_BLOCKER: usize = 16;

#[derive(Default)]
pub struct MergedRoutes {
    sums: ByRoute<RouteSum, MOST_MERGED_ROUTES>,
    /// By run: the number of its latest line, and what was open in each row at the end of that.
    open: HashMap<usize, (u32, Vec<(usize, Open)>)>,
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
        routes.iter().zip(&mut self.decoded).all(|(route, buckets)| {
            let RecordedRoute { statuses, errors, abandoned, duration, open, .. } = route;
            buckets.clear();
            let samples = decoder.decode(&duration.hdr, buckets).unwrap_or(u64::MAX);
            [samples, statuses.total(), *errors, *abandoned].iter().all(|&part| part <= duration.count)
                && open.unanswered <= open.count
        })
    }

    /// Adds the routes of the record that was decoded last.
    pub fn add(&mut self, record: &Record, run: usize) {
        let mut open = Vec::new();
        for (route, buckets) in record.routes.iter().zip(&self.decoded) {
            let RecordedSeries { count, total, max, .. } = route.duration;
            let totals = RouteTotals {
                statuses: route.statuses.clone(),
                errors: route.errors,
                abandoned: route.abandoned,
                loop_time: route.loop_ns,
                duration: Tally { count, total, max, ..Tally::default() },
                slowest: Slowest::of_whole(route.slowest()),
                ..RouteTotals::default()
            };
            let (name, buckets) =
                (shorten::name(&route.route), buckets.iter().map(|&(at, count)| (middle_of(at), count)));
            self.sums.row(&name).add(&totals, buckets);
            if !route.open.is_empty() {
                let oldest_unanswered = route.open.oldest_unanswered.as_ref().map(TimedRequest::shortened);
                open.push((self.sums.place(&name), Open { oldest_unanswered, ..route.open }));
            }
        }
        let latest = self.open.entry(run).or_default();
        if record.seq >= latest.0 {
            *latest = (record.seq, open);
        }
    }

    pub fn totals(&self) -> Arc<Vec<Arc<RouteTotals>>> {
        let mut totals = self.sums.totals();
        for (place, open) in self.open.values().flat_map(|(_, open)| open) {
            Arc::make_mut(&mut Arc::make_mut(&mut totals)[*place]).open.add(open);
        }
        totals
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
