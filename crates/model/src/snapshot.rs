//! Everything measured up to one instant. Any span of time is the difference of two snapshots.

use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Serialize};

use super::counts::Added;
use super::hotspots::{self, HotspotTotal};
use super::incident::{Cause, LONGEST_STALLS, Stall};
use super::lag::Lag;
use super::memory::{ExternalCourse, Memory};
use super::offenders::Offenders;
use super::ranking::Charge;
use super::routes::{Route, RouteSpan, RouteTotals};
use super::series::{Features, Phase, Series};
use super::stack::Stack;
use super::tally::Tally;
use super::thread_pool::{PoolSpan, PoolTotals};

/// Running sums. Their serde names are those of a recording, where a new one needs `#[serde(default)]`.
/// The skipped ones are recorded in a shape of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counters {
    #[serde(rename = "waitNs")]
    pub wait: u64,
    pub requests: u64,
    pub dropped: u64,
    #[serde(skip)]
    pub tasks_by_phase: [u64; Phase::ALL.len()],
    pub large_drains: u64,
    #[serde(default)]
    pub storms: u64,
    #[serde(default, rename = "cpuNs")]
    pub cpu: u64,
    #[serde(default, rename = "starvedNs")]
    pub starved: u64,
    #[serde(default, rename = "unroutedNs")]
    pub unrouted: u64,
    /// The sum of each task's squared length in microseconds, without GC and starved time.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub task_squares: u64,
    /// Busy time in which tasks were counted, and not timed.
    #[serde(default, rename = "untimedNs", skip_serializing_if = "is_zero")]
    pub untimed: u64,
    #[serde(skip)]
    pub stalls: u64,
    #[serde(skip)]
    pub stalled: u64,
    #[serde(skip)]
    pub stalls_by_cause: [u64; Cause::ALL.len()],
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Counters {
    pub fn combine(&self, other: &Self, with: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            wait: with(self.wait, other.wait),
            requests: with(self.requests, other.requests),
            dropped: with(self.dropped, other.dropped),
            tasks_by_phase: std::array::from_fn(|i| with(self.tasks_by_phase[i], other.tasks_by_phase[i])),
            large_drains: with(self.large_drains, other.large_drains),
            storms: with(self.storms, other.storms),
            cpu: with(self.cpu, other.cpu),
            starved: with(self.starved, other.starved),
            unrouted: with(self.unrouted, other.unrouted),
            task_squares: with(self.task_squares, other.task_squares),
            untimed: with(self.untimed, other.untimed),
            stalls: with(self.stalls, other.stalls),
            stalled: with(self.stalled, other.stalled),
            stalls_by_cause: std::array::from_fn(|i| with(self.stalls_by_cause[i], other.stalls_by_cause[i])),
        }
    }
}

/// A function's running charges.
#[derive(Clone, Debug)]
pub struct BlockerTotals {
    pub id: u64,
    pub charge: Charge,
    /// Each charge that no later one exceeded, as (count by then, duration): the maximum of any span ending now.
    pub peaks: Vec<(u64, u64)>,
    /// Set when the next block ends: that is the first of any span that begins at this snapshot.
    pub next_at: Arc<OnceLock<u64>>,
}

impl BlockerTotals {
    pub fn new(id: u64, charge: Charge) -> Arc<Self> {
        Arc::new(Self { id, charge, peaks: Vec::new(), next_at: Arc::default() })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Epoch milliseconds at which measured time began, and up to which it is accounted for.
    pub began_at: f64,
    pub at: f64,
    /// `at` on the monotonic clock.
    pub through: u64,
    pub startup: u64,
    pub features: Features,
    pub counters: Counters,
    pub tallies: [Tally; Series::COUNT],
    pub thread_pool: PoolTotals,
    pub memory: Option<Memory>,
    /// From the end of start-up.
    pub external_course: Option<ExternalCourse>,
    /// Oldest first, each with the number of stalls up to and including it.
    pub recent_stalls: Arc<Vec<(u64, Arc<Stall>)>>,
    /// Numbered likewise: the candidates for the longest stalls of any span that ends now.
    pub long_stalls: Arc<Vec<(u64, Arc<Stall>)>>,
    pub blockers: Arc<Vec<Arc<BlockerTotals>>>,
    pub offenders: Offenders,
    /// In the order of their ids.
    pub hotspots: Arc<Vec<HotspotTotal>>,
    /// A route keeps its place from one snapshot to the next.
    pub routes: Arc<Vec<Arc<RouteTotals>>>,
}

impl Snapshot {
    pub fn tally(&self, series: Series) -> &Tally {
        &self.tallies[series as usize]
    }

    /// Phases and wait add up to this by construction.
    pub fn elapsed(&self) -> u64 {
        self.counters.wait.saturating_add(self.tally(Series::Busy).total)
    }

    pub fn stacks(&self) -> impl Iterator<Item = &Arc<Stack>> {
        let stalls = self.recent_stalls.iter().chain(self.long_stalls.iter());
        (stalls.filter_map(|(_, stall)| stall.stack.as_ref()))
            .chain(self.blockers.iter().map(|each| &each.charge.stack))
            .chain(self.hotspots.iter().map(|each| &each.stack))
    }

    /// A copy without stacks, which the older end of a span has no use for and would keep alive.
    pub fn as_start_of_span(&self) -> Self {
        static NO_STACK: LazyLock<Arc<Stack>> = LazyLock::new(|| Stack::new(Vec::new()));
        let bare = |blocker: &Arc<BlockerTotals>| {
            let charge = Charge { stack: Arc::clone(&NO_STACK), route: None, ..blocker.charge };
            Arc::new(BlockerTotals { id: blocker.id, charge, peaks: Vec::new(), next_at: Arc::clone(&blocker.next_at) })
        };
        Self {
            recent_stalls: Arc::default(),
            long_stalls: Arc::default(),
            offenders: Offenders::default(),
            blockers: Arc::new(self.blockers.iter().map(bare).collect()),
            hotspots: Arc::new(
                self.hotspots
                    .iter()
                    .map(|&HotspotTotal { id, total, .. }| HotspotTotal {
                        id,
                        total,
                        stack: Arc::clone(&NO_STACK),
                        route: None,
                    })
                    .collect(),
            ),
            ..self.clone()
        }
    }

    pub fn since<'a>(&'a self, older: &'a Self) -> Span<'a> {
        Span { older, newer: self }
    }

    pub fn whole(&self) -> Span<'_> {
        static NOTHING: LazyLock<Snapshot> = LazyLock::new(Snapshot::default);
        self.since(&NOTHING)
    }
}

#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub older: &'a Snapshot,
    pub newer: &'a Snapshot,
}

impl<'a> Span<'a> {
    pub fn from(&self) -> f64 {
        if self.older.elapsed() == 0 { self.newer.began_at } else { self.older.at }
    }

    pub fn elapsed(&self) -> u64 {
        self.newer.elapsed() - self.older.elapsed()
    }

    pub fn counters(&self) -> Counters {
        self.newer.counters.combine(&self.older.counters, u64::saturating_sub)
    }

    pub fn count(&self, series: Series) -> u64 {
        self.newer.tally(series).count - self.older.tally(series).count
    }

    pub fn total(&self, series: Series) -> u64 {
        self.newer.tally(series).total - self.older.tally(series).total
    }

    pub fn added(&self, series: Series) -> Added<'a> {
        self.newer.tally(series).counts.since(&self.older.tally(series).counts)
    }

    pub fn max(&self, series: Series) -> u64 {
        self.newer.tally(series).max_since(self.older.tally(series))
    }

    /// The phase that took the most time, if the loop did anything.
    pub fn dominant_phase(&self) -> Option<Phase> {
        let busiest = Phase::ALL.into_iter().max_by_key(|phase| self.total(phase.series()));
        busiest
            .filter(|&phase| self.total(phase.series()) > 0 && (self.newer.features.six_phases || phase == Phase::Poll))
    }

    /// Busy time in which each task and drain was timed.
    pub fn timed(&self) -> u64 {
        self.total(Series::Busy).saturating_sub(self.counters().untimed)
    }

    pub fn coverage(&self) -> f64 {
        if self.counters().untimed == 0 { 1.0 } else { self.timed() as f64 / self.total(Series::Busy).max(1) as f64 }
    }

    pub fn lag(&self) -> Lag {
        Lag::new(&self.added(Series::Busy), self.elapsed())
    }

    pub fn recent_stalls(&self) -> impl Iterator<Item = &'a (u64, Arc<Stall>)> {
        let before = self.older.counters.stalls;
        self.newer.recent_stalls.iter().filter(move |(number, _)| *number > before)
    }

    /// Longest first.
    pub fn longest_stalls(&self) -> Vec<&'a (u64, Arc<Stall>)> {
        let within = self.newer.long_stalls.iter().filter(|(number, _)| *number > self.older.counters.stalls);
        let mut stalls: Vec<_> = within.collect();
        stalls.sort_by(|(_, a), (_, b)| b.duration_ms.total_cmp(&a.duration_ms));
        stalls.truncate(LONGEST_STALLS);
        stalls
    }

    pub fn thread_pool(&self) -> PoolSpan<'a> {
        PoolSpan { older: &self.older.thread_pool, newer: &self.newer.thread_pool }
    }

    /// Those that did anything in the span, or have requests open at its end.
    pub fn route_spans(&self) -> impl Iterator<Item = RouteSpan<'a>> + use<'a> {
        static NOTHING: LazyLock<RouteTotals> = LazyLock::new(RouteTotals::default);
        let older = &self.older.routes;
        let spans = self.newer.routes.iter().enumerate();
        let spans =
            spans.map(|(index, newer)| RouteSpan { older: older.get(index).map_or(&NOTHING, |older| older), newer });
        spans.filter(|route| !route.is_idle())
    }

    /// By their time on the loop, then by their requests, then by name.
    pub fn routes(&self) -> Vec<Route> {
        let mut spans: Vec<_> = self.route_spans().collect();
        spans.sort_by_key(|route| (std::cmp::Reverse((route.loop_time(), route.requests())), &route.newer.name));
        spans.into_iter().map(|route| route.to_route(self.newer.features)).collect()
    }

    /// lib/wording/routes.js has the same rule.
    pub fn is_mostly_unrouted(&self) -> bool {
        self.counters().unrouted > self.route_spans().map(|route| route.loop_time()).fold(0, u64::saturating_add)
    }

    /// At its end.
    pub fn unanswered(&self) -> u64 {
        self.newer.routes.iter().map(|route| route.open.unanswered).fold(0, u64::saturating_add)
    }

    pub fn hotspots(&self) -> Vec<HotspotTotal> {
        hotspots::since(&self.newer.hotspots, &self.older.hotspots)
    }

    pub fn charges(&self) -> Vec<Charge> {
        let since_older = |blocker: &Arc<BlockerTotals>| {
            let mut charge = blocker.charge.clone();
            if let Some(before) = self.older.blockers.iter().find(|before| before.id == blocker.id) {
                charge.count -= before.charge.count;
                charge.mixed -= before.charge.mixed;
                charge.total -= before.charge.total;
                let peak = blocker.peaks.iter().find(|(count, _)| *count > before.charge.count);
                charge.max = peak.map_or(0, |&(_, duration)| duration).min(charge.total);
                if let Some((stretch, &first)) = charge.stretch.as_mut().zip(before.next_at.get()) {
                    stretch.first = first;
                }
            }
            if charge.stretch.is_some_and(|stretch| stretch.recurs(charge.count, self.elapsed())) {
                charge.recurred = charge.count;
            }
            (charge.count > 0).then_some(charge)
        };
        self.newer.blockers.iter().filter_map(since_older).collect()
    }
}
