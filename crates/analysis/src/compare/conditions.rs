//! What differed between two sides apart from the code: the machine, the traffic and what was measured.

use std::collections::BTreeMap;

use super::probes::is_probe_name;
use super::sums::{LoopSums, Scheduling};
use crate::model::SECOND;
use crate::model::series::Features;
use crate::model::snapshot::Span;

/// The starved share of busy time from which the loop's wall-clock figures say more of the machine than of the code.
const NOISY_FROM: f64 = 0.1;
/// Starved for this share of all time, a loop queues its requests, and their durations could hide anything.
const OVERWHELMED_FROM: f64 = 0.4;
const TRAFFIC_MAY_DIFFER_BY: f64 = 1.25;
/// The mix has changed if the same code would cost this many times as much, or as little, for it.
const MIX_MAY_COST: f64 = 1.12;
/// Or if a route with this share of the loop's time makes up this many times as much, or as little, of the requests.
const HEAVY_ROUTE: f64 = 0.1;
const SHARE_MAY_DIFFER_BY: f64 = 1.5;
/// A route with fewer requests than this, or less than this share of them, is not expected to give a narrow interval.
const THIN_BELOW: (f64, f64) = (50.0, 0.01);
/// With this share of the requests, a route is part of the load whatever its name.
const LOAD_FROM: f64 = 0.1;
/// As lib/routes/names.js calls it.
pub const UNMATCHED: &str = "(unmatched)";

/// Before and after.
#[derive(Clone, Copy, Default)]
pub struct RouteTraffic {
    pub requests: [f64; 2],
    pub loop_time: [f64; 2],
}

pub struct Conditions {
    /// What both sides measured.
    pub features: Features,
    pub scheduling: [Scheduling; 2],
    /// A second, for each thread.
    pub request_rates: [f64; 2],
    pub routes: BTreeMap<String, RouteTraffic>,
    pub is_overwhelmed: bool,
    /// On either side, more than half of the loop's time has no route.
    pub is_mostly_unrouted: bool,
    requests: [f64; 2],
    unrouted: [f64; 2],
}

fn differs(a: f64, b: f64, factor: f64) -> bool {
    a.max(b) > a.min(b) * factor
}

impl Conditions {
    pub fn of(spans: [Span; 2], sums: [&LoopSums; 2]) -> Self {
        let features = spans[0].newer.features.shared_with(spans[1].newer.features);
        let mut routes = BTreeMap::<String, RouteTraffic>::new();
        for (side, span) in spans.into_iter().enumerate().filter(|_| features.routes) {
            for route in span.route_spans() {
                let traffic = routes.entry(route.newer.name.to_string()).or_default();
                (traffic.requests[side], traffic.loop_time[side]) = (route.requests() as f64, route.loop_time() as f64);
            }
        }
        Self {
            features,
            scheduling: sums.map(|sums| if features.scheduling { sums.scheduling() } else { Scheduling::default() }),
            request_rates: sums.map(|sums| sums.counters.requests as f64 * SECOND as f64 / sums.elapsed()),
            is_overwhelmed: sums.iter().any(|sums| sums.scheduling().starved >= OVERWHELMED_FROM * sums.elapsed()),
            is_mostly_unrouted: spans.iter().any(Span::is_mostly_unrouted),
            requests: [0, 1].map(|side| routes.values().map(|route| route.requests[side]).sum::<f64>().max(1.0)),
            unrouted: sums.map(|sums| sums.counters.unrouted as f64),
            routes,
        }
    }

    /// A handful of health checks is not the load.
    pub fn per_request(&self) -> bool {
        self.request_rates.iter().all(|&rate| rate >= 1.0)
    }

    pub fn least_starvation(&self) -> f64 {
        let [before, after] = self.scheduling.map(Scheduling::starvation);
        if self.features.scheduling { before.min(after) } else { f64::INFINITY }
    }

    pub fn starved_shares(&self) -> [f64; 2] {
        self.scheduling.map(Scheduling::starved_share)
    }

    pub fn starved_gap(&self) -> f64 {
        (self.scheduling[0].starved_share() - self.scheduling[1].starved_share()).abs()
    }

    pub fn is_noisy(&self) -> bool {
        self.scheduling.iter().any(|side| side.starved_share() >= NOISY_FROM)
    }

    pub fn traffic_differs(&self) -> bool {
        let [before, after] = self.request_rates;
        before.max(after) > 1.0 && differs(before, after, TRAFFIC_MAY_DIFFER_BY)
    }

    /// The route's share of the requests, before and after.
    pub fn shares(&self, route: &RouteTraffic) -> [f64; 2] {
        [0, 1].map(|side| route.requests[side] / self.requests[side])
    }

    pub fn is_thin(&self, route: &str) -> bool {
        let route = &self.routes[route];
        route.requests.iter().any(|&requests| requests < THIN_BELOW.0)
            || self.shares(route).iter().any(|&share| share < THIN_BELOW.1)
    }

    /// A scrape or a health check. One that has a server of its own, with no router, is unmatched.
    pub fn is_probe(&self, route: &str) -> bool {
        let is_aside = self.shares(&self.routes[route]).iter().all(|&share| share < LOAD_FROM);
        is_aside && (is_probe_name(route) || (route == UNMATCHED && self.is_thin(route)))
    }

    /// If the mix of routes changed by enough to move the whole loop's figures: the route that did most to it.
    pub fn shifted_route(&self) -> Option<(&String, &RouteTraffic)> {
        // What one request costs the old code, so that a route which the change made dearer is no excuse.
        let cost = |route: &RouteTraffic| {
            let side = usize::from(route.requests[0] == 0.0);
            // Or a route could count as heavy by a sliver of the time.
            let unknown = if self.is_mostly_unrouted { self.unrouted[side] / self.requests[side] } else { 0.0 };
            route.loop_time[side] / route.requests[side].max(1.0) + unknown
        };
        let weights = |route: &RouteTraffic| self.shares(route).map(|share| share * cost(route));
        let load = || self.routes.iter().filter(|(name, _)| !self.is_probe(name));
        let totals = [0, 1].map(|side| load().map(|(_, route)| weights(route)[side]).sum::<f64>());
        let has_moved = |route: &RouteTraffic| {
            let ([before, after], [share_before, share_after]) = (weights(route), self.shares(route));
            (before / totals[0]).max(after / totals[1]) >= HEAVY_ROUTE
                && differs(share_before, share_after, SHARE_MAY_DIFFER_BY)
        };
        let moved = |route: &RouteTraffic| (weights(route)[1] - weights(route)[0]).abs();
        let has_shifted = differs(totals[0], totals[1], MIX_MAY_COST) || load().any(|(_, route)| has_moved(route));
        load().filter(|_| has_shifted).max_by(|(_, a), (_, b)| moved(a).total_cmp(&moved(b)))
    }

    /// What each of a route's requests has gained on the loop, if all that the whole loop gained is that route's.
    pub fn most_loop_time_gained(&self, route: &str) -> f64 {
        let routed = |side: usize| self.routes.values().map(|route| route.loop_time[side]).sum::<f64>();
        let [before, after] = [0, 1].map(|side| (routed(side) + self.unrouted[side]) / self.requests[side]);
        (after - before) / self.shares(&self.routes[route])[1]
    }

    /// Callbacks are not always followed to their request, and awaits are. So a port can move time to a route, or
    /// from it, that was spent all along.
    pub fn is_reattributed(&self, route: &str) -> bool {
        let change = |time: [f64; 2]| time[1] / self.requests[1] - time[0] / self.requests[0];
        change(self.unrouted) / change(self.routes[route].loop_time) <= -0.5
    }
}
