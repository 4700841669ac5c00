//! The figures of one route: how long its requests took, and how they ended.

use std::collections::BTreeSet;

use super::conditions::{Conditions, UNMATCHED};
use super::figures::{COST_DRIFT, Figure, Kind, MS, Matters, Measured, TAIL_DRIFT};
use super::outcomes::Outcomes;
use super::statistics::{Drift, Resampled, Scale, estimate, estimate_quantile};
use super::steady::Steady;
use super::sums::{Batch, LoopSums, RouteSums, Sum};
use crate::model::statuses::Status;

pub const ERROR_RATE: &str = "route.errorRate";
pub const ABANDONED_RATE: &str = "route.abandonedRate";
pub const LOOP_TIME: &str = "route.msPerRequest";
/// Followed by the status.
pub const STATUS_SHARE: &str = "route.statusShare.";

/// With fewer on a side, only a route's outcomes are judged.
const LEAST_REQUESTS: f64 = 5.0;
/// A share must move by this many requests, since a load that is cut off leaves a few unanswered.
const FEW_REQUESTS: f64 = 4.0;
const ERRORS_MATTER_FROM: f64 = 0.001;
const SHIFT_MATTERS_FROM: f64 = 0.005;
/// A request waits for the loop about this many times, and each is a chance to find it starved.
const TURNS_OF_A_REQUEST: f64 = 4.0;

struct Tail {
    metric: &'static str,
    /// The share of requests that take longer.
    beyond: f64,
    least_requests: f64,
    difference: f64,
    drift: f64,
}

const TAILS: [Tail; 2] = [
    Tail { metric: "route.duration.p90Ms", beyond: 0.1, least_requests: 100.0, difference: 2.0, drift: COST_DRIFT },
    Tail { metric: "route.duration.p99Ms", beyond: 0.01, least_requests: 500.0, difference: 5.0, drift: TAIL_DRIFT },
];

#[derive(Clone, Default)]
struct Share {
    part: f64,
    whole: f64,
}

impl Sum for Share {
    fn absorb(&mut self, other: &Self) {
        self.part += other.part;
        self.whole += other.whole;
    }
}

pub struct RouteSides<'a> {
    route: &'a str,
    sides: [&'a Steady; 2],
    conditions: &'a Conditions,
    sums: [Resampled<RouteSums>; 2],
}

impl<'a> RouteSides<'a> {
    pub fn new(route: &'a str, sides: [&'a Steady; 2], conditions: &'a Conditions) -> Self {
        Self { route, sides, conditions, sums: sides.map(|side| side.of_route(route)) }
    }

    /// A route that only the after side has is judged by its errors, against none.
    pub fn measure(&self, loops: [&LoopSums; 2]) -> Vec<Measured> {
        let mut measured = Vec::new();
        let has = |least: f64| self.sums.iter().all(|side| side.whole.requests >= least && side.batches() >= 2);
        if has(LEAST_REQUESTS) {
            measured.extend(self.times());
        }
        measured.extend(TAILS.iter().filter(|tail| has(tail.least_requests)).map(|tail| self.tail(tail, loops)));
        if self.outcomes()[1].requests > 0.0 {
            measured.extend(self.failures());
        }
        if self.conditions.features.outcomes {
            measured.extend(self.shifts());
        }
        measured.into_iter().map(|figure| Measured { route: Some(self.route.into()), ..figure }).collect()
    }

    fn outcomes(&self) -> [&Outcomes; 2] {
        self.sums.each_ref().map(|side| &side.whole.outcomes)
    }

    fn statuses(&self) -> BTreeSet<Status> {
        self.outcomes().iter().flat_map(|side| side.statuses.keys().copied()).collect()
    }

    fn times(&self) -> impl Iterator<Item = Measured> {
        let median = Figure::new(Kind::Median, "route.duration.p50Ms", 1.0, |sums: &RouteSums, tolerated| {
            sums.ladder().exceeded_by(0.5) / sums.slowdown(tolerated) / MS
        });
        let mean = Figure::new(Kind::Mean, "route.duration.meanMs", 1.0, |sums: &RouteSums, tolerated| {
            sums.duration / sums.requests / sums.slowdown(tolerated) / MS
        });
        let loop_time =
            Figure::new(Kind::LoopTime, LOOP_TIME, 0.5, |sums: &RouteSums, _| sums.loop_time / sums.requests / MS);
        let figures = [median, mean].into_iter().chain(self.conditions.features.sampler.then_some(loop_time));
        figures.map(|figure| figure.measure(&self.sums, self.conditions))
    }

    fn tail(&self, tail: &Tail, loops: [&LoopSums; 2]) -> Measured {
        let matters = Matters { ratio: 1.5, difference: tail.difference };
        let [as_recorded, levelled] = [f64::INFINITY, self.conditions.least_starvation()].map(|tolerated| {
            // Starvation slows all of a long request, and holds a short one up for as long as it does the loop.
            let level = |side: usize| {
                let lag = |tolerated| loops[side].lag(tolerated).quantile(1.0 - tail.beyond / TURNS_OF_A_REQUEST);
                let (slowdown, held_up) =
                    (self.sums[side].whole.slowdown(tolerated), lag(f64::INFINITY) - lag(tolerated));
                move |duration: f64| (duration / slowdown).min(duration - held_up).max(0.0) / MS
            };
            let shown = [0, 1].map(level);
            estimate_quantile(&self.sums, RouteSums::ladder, tail.beyond, shown, matters.scale(), tail.drift)
        });
        Measured { metric: tail.metric.into(), kind: Kind::Tail, matters, route: None, as_recorded, levelled }
    }

    fn failures(&self) -> Vec<Measured> {
        let failure = |metric: String, part: &dyn Fn(&Outcomes) -> f64| {
            self.share(Kind::Errors, metric, ERRORS_MATTER_FROM, |batch| {
                let outcomes = &batch.routes.get(self.route)?.outcomes;
                Some(Share { part: part(outcomes), whole: outcomes.requests })
            })
        };
        let mut measured = vec![failure(ERROR_RATE.into(), &|outcomes| outcomes.errors)];
        if !self.conditions.features.outcomes {
            return measured;
        }
        if self.outcomes().iter().any(|side| side.abandoned > 0.0) {
            measured.push(failure(ABANDONED_RATE.into(), &|outcomes| outcomes.abandoned));
        }
        // One kind of error can take the place of another, as when a 503 becomes a hang.
        let errors = Vec::from_iter(self.statuses().into_iter().filter(|status| status.is_error()));
        if errors.len() > 1 && self.outcomes()[0].errors >= FEW_REQUESTS {
            let of_status = |status| failure(format!("{STATUS_SHARE}{status}"), &|outcomes| outcomes.count_of(status));
            measured.extend(errors.into_iter().map(of_status));
        }
        measured
    }

    /// The commonest status only mirrors the others. What middleware answers is taken from the routes that it guards,
    /// so there a status is a share of all requests.
    fn shifts(&self) -> Vec<Measured> {
        let is_unmatched = self.route == UNMATCHED;
        if !is_unmatched && self.outcomes().iter().any(|side| side.requests == 0.0) {
            return Vec::new();
        }
        let all_of = |batch: &Batch| {
            let routes = batch.routes.iter().filter(|(name, _)| is_unmatched || *name == self.route);
            Outcomes::of_all(routes.map(|(_, route)| &route.outcomes))
        };
        let commonest = self.sides.iter().find_map(|side| {
            let statuses = side.resampled(|batch| Some(all_of(batch))).whole.statuses.into_iter();
            statuses.filter(|(status, _)| !status.is_error()).max_by(|a, b| a.1.total_cmp(&b.1))
        });
        let is_judged = |status: &Status| !status.is_error() && commonest.is_some_and(|(usual, _)| usual != *status);
        let least = if is_unmatched { ERRORS_MATTER_FROM } else { SHIFT_MATTERS_FROM };
        let shift = |status: Status| {
            self.share(Kind::Status, format!("{STATUS_SHARE}{status}"), least, |batch| {
                let part = batch.routes.get(self.route).map_or(0.0, |route| route.outcomes.count_of(status));
                Some(Share { part, whole: all_of(batch).requests }).filter(|share| share.whole > 0.0)
            })
        };
        self.statuses().into_iter().filter(is_judged).map(shift).collect()
    }

    fn share(&self, kind: Kind, metric: String, least: f64, of_batch: impl Fn(&Batch) -> Option<Share>) -> Measured {
        let sides = self.sides.map(|side| side.resampled(&of_batch));
        let [before, after] = sides.each_ref().map(|side| side.whole.whole);
        let of = [if before == 0.0 { after } else { before }, after];
        let (ratio, scale, between_runs) = match kind {
            Kind::Status => (1.0, Scale::RegularShare { of }, 0.0),
            _ => (1.5, Scale::Share { of }, TAIL_DRIFT),
        };
        let matters = Matters { ratio, difference: (FEW_REQUESTS / after).clamp(least, 0.25) };
        let value = |share: &Share| share.part / share.whole.max(1.0);
        let found = estimate(&sides, value, scale, Drift { between_runs, between_sides: 0.0 });
        Measured { metric, kind, matters, route: None, as_recorded: found.clone(), levelled: found }
    }
}
