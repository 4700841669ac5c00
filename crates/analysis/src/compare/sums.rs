//! What a batch of intervals adds up to. Every compared figure is a function of such sums.

use std::collections::BTreeMap;

use super::ladder::Ladder;
use super::outcomes::Outcomes;
use crate::model::counts::middle_of;
use crate::model::incident::Cause;
use crate::model::lag::Lag;
use crate::model::line::record::Record;
use crate::model::series::Series;
use crate::model::shorten;
use crate::model::snapshot::Counters;
use crate::recording::merge::Merge;
use crate::recording::routes::MOST_MERGED_ROUTES;

pub trait Sum: Clone + Default {
    fn absorb(&mut self, other: &Self);

    fn of_all<'a>(parts: impl Iterator<Item = &'a Self>) -> Self
    where
        Self: 'a,
    {
        let mut sum = Self::default();
        parts.for_each(|part| sum.absorb(part));
        sum
    }
}

/// Counts by the index of their bucket.
#[derive(Clone, Default)]
struct Buckets(BTreeMap<u16, f64>);

impl Buckets {
    fn add(&mut self, buckets: &[(usize, u64)]) {
        buckets.iter().for_each(|&(index, count)| *self.0.entry(index as u16).or_default() += count as f64);
    }

    fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(&index, count)| *self.0.entry(index).or_default() += count);
    }

    /// Each value and its count, in ascending order.
    fn values(&self) -> impl DoubleEndedIterator<Item = (f64, f64)> {
        self.0.iter().map(|(&index, &count)| (middle_of(index.into()) as f64, count))
    }
}

/// Busy time, split by whether the thread had a CPU.
#[derive(Clone, Copy, Default)]
pub struct Scheduling {
    pub own: f64,
    pub starved: f64,
}

impl Scheduling {
    /// Starved time for each unit of own time.
    pub fn starvation(self) -> f64 {
        self.starved / self.own.max(1.0)
    }

    pub fn starved_share(self) -> f64 {
        self.starved / (self.own + self.starved).max(1.0)
    }

    /// The starved time beyond what `tolerated` starvation would have given.
    pub fn excess(self, tolerated: f64) -> f64 {
        (self.starved - tolerated * self.own).max(0.0)
    }
}

#[derive(Clone, Default)]
pub struct LoopSums {
    pub counters: Counters,
    totals: [f64; Series::COUNT],
    busy: Buckets,
}

impl Sum for LoopSums {
    fn absorb(&mut self, other: &Self) {
        self.counters = self.counters.combine(&other.counters, u64::saturating_add);
        self.totals.iter_mut().zip(other.totals).for_each(|(total, more)| *total += more);
        self.busy.absorb(&other.busy);
    }
}

impl LoopSums {
    pub fn total(&self, series: Series) -> f64 {
        self.totals[series as usize]
    }

    /// At least a nanosecond, so that it can be divided by.
    pub fn elapsed(&self) -> f64 {
        (self.counters.wait as f64 + self.total(Series::Busy)).max(1.0)
    }

    pub fn scheduling(&self) -> Scheduling {
        let starved = (self.counters.starved as f64).min(self.total(Series::Busy));
        Scheduling { own: self.total(Series::Busy) - starved, starved }
    }

    /// Nothing says which iterations were starved, so the excess is taken from the longest: the most that it explains.
    pub fn lag(&self, tolerated: f64) -> Lag {
        let clipped_at = |height: f64| {
            let stretches = self.busy.values().rev().map(|(length, count)| (length.min(height), count));
            Lag::of_stretches(stretches.collect(), self.elapsed())
        };
        let (whole, excess) = (clipped_at(f64::INFINITY), self.scheduling().excess(tolerated));
        if excess > 0.0 { clipped_at(whole.quantile(1.0 - excess / self.elapsed())) } else { whole }
    }

    pub fn stalled(&self, tolerated: f64) -> f64 {
        let Counters { stalled, stalls, stalls_by_cause, .. } = self.counters;
        if tolerated.is_infinite() {
            return stalled as f64;
        }
        let by_machine: f64 =
            [Cause::Starved, Cause::Suspended].map(|cause| stalls_by_cause[cause as usize] as f64).iter().sum();
        (stalled as f64 * (1.0 - by_machine / stalls.max(1) as f64) - self.scheduling().excess(tolerated)).max(0.0)
    }
}

#[derive(Clone, Default)]
pub struct RouteSums {
    /// Those that ended, which the times are of.
    pub requests: f64,
    pub outcomes: Outcomes,
    pub loop_time: f64,
    pub duration: f64,
    longest: f64,
    durations: Buckets,
    /// Of the whole loop, in the intervals in which the route had requests.
    pub scheduling: Scheduling,
}

impl Sum for RouteSums {
    fn absorb(&mut self, other: &Self) {
        self.requests += other.requests;
        self.outcomes.absorb(&other.outcomes);
        self.loop_time += other.loop_time;
        self.duration += other.duration;
        self.longest = self.longest.max(other.longest);
        self.durations.absorb(&other.durations);
        self.scheduling.own += other.scheduling.own;
        self.scheduling.starved += other.scheduling.starved;
    }
}

impl RouteSums {
    pub fn ladder(&self) -> Ladder {
        Ladder(self.durations.values().map(|(duration, count)| (duration.min(self.longest), count)).collect())
    }

    /// What a duration is divided by, if all that a request waits for was slowed as much as the loop.
    pub fn slowdown(&self, tolerated: f64) -> f64 {
        let busy = (self.scheduling.own + self.scheduling.starved).max(1.0);
        busy / (busy - self.scheduling.excess(tolerated)).max(1.0)
    }
}

#[derive(Clone, Default)]
pub struct Batch {
    pub of_loop: LoopSums,
    pub routes: BTreeMap<String, RouteSums>,
}

impl Batch {
    /// `merge` has just decoded this record.
    pub fn add(&mut self, record: &Record, merge: &Merge) {
        let mut interval = LoopSums { counters: record.counters(), ..LoopSums::default() };
        record.series.iter().for_each(|(&series, recorded)| interval.totals[series as usize] = recorded.total as f64);
        self.of_loop.absorb(&interval);
        self.of_loop.busy.add(merge.latest_buckets(Series::Busy));
        for (route, buckets) in record.routes.iter().zip(merge.latest_route_buckets()) {
            let name = shorten::name(&route.route);
            if self.routes.len() >= MOST_MERGED_ROUTES && !self.routes.contains_key(&*name) {
                continue;
            }
            let sums = self.routes.entry(name.into_owned()).or_default();
            sums.durations.add(buckets);
            sums.absorb(&RouteSums {
                requests: route.duration.count as f64,
                outcomes: Outcomes::answered(route),
                loop_time: route.loop_ns as f64,
                duration: route.duration.total as f64,
                longest: route.duration.max as f64,
                durations: Buckets::default(),
                scheduling: interval.scheduling(),
            });
        }
    }
}
