//! Which exported series stands for which part of a line.

use std::sync::Arc;

use super::buckets::{spread, stretches};
use super::group::{Extent, Group, ROUTE_BUCKETS, Slice};
use crate::model::counts::{Counts, Recorder};
use crate::model::incident::Cause;
use crate::model::line::record::{Origin, Record};
use crate::model::open::Open;
use crate::model::profile::Profile;
use crate::model::routes::RouteTotals;
use crate::model::series::{Features, Phase, Series};
use crate::model::snapshot::{Counters, Snapshot};
use crate::model::statuses::{Status, Statuses};
use crate::model::tally::Tally;
use crate::model::thread_pool::{PoolTotals, Waits};
use crate::model::{MICROSECOND, MILLISECOND, SECOND};

/// Declares each name once, so that `NAMES` cannot lack one.
macro_rules! series {
    ($($constant:ident = $name:literal),* $(,)?) => {
        $(const $constant: &str = concat!("loopscope_", $name);)*
        /// What to ask Prometheus for.
        pub const NAMES: &[&str] = &[ROUTE_BUCKETS, $($constant),*];
    };
}

series! {
    LAG_BUCKETS = "lag_seconds_bucket",
    LAG_SUM = "lag_seconds_sum",
    PHASES = "phase_seconds_total",
    WAIT = "wait_seconds_total",
    CPU = "cpu_seconds_total",
    STARVED = "starved_seconds_total",
    ITERATIONS = "iterations_total",
    REQUESTS = "requests_total",
    STALLS = "stalls_total",
    STALLED = "stall_seconds_total",
    TASK_BUCKETS = "task_seconds_bucket",
    TASK_SUM = "task_seconds_sum",
    TASK_SQUARES = "task_squares_total",
    DRAIN_BUCKETS = "drain_seconds_bucket",
    DRAIN_SUM = "drain_seconds_sum",
    LARGE_DRAINS = "large_drains_total",
    STORMS = "storms_total",
    MICROTASKS = "microtasks_total",
    GC = "gc_seconds_total",
    POOL_SIZE = "thread_pool_size",
    POOL_BUSY = "thread_pool_busy_seconds_total",
    POOL_WAIT_SUM = "thread_pool_wait_seconds_sum",
    STARTUP = "startup_seconds",
    UNROUTED = "unrouted_seconds_total",
    ROUTE_SUM = "route_duration_seconds_sum",
    ROUTE_ERRORS = "route_errors_total",
    ROUTE_STATUSES = "route_statuses_total",
    ROUTE_ABANDONED = "route_abandoned_total",
    ROUTE_OPEN = "route_open_requests",
    ROUTE_UNANSWERED = "route_unanswered_requests",
    ROUTE_LOOP = "route_loop_seconds_total",
}

const GC_KINDS: [&str; 4] = ["minor", "major", "incremental", "weakcb"];

fn nanoseconds(seconds: f64) -> u64 {
    (seconds * SECOND as f64).round() as u64
}

/// A route has no series before its first request, so one group that has routes speaks for all.
pub fn features(groups: &[Group]) -> Features {
    let all = |name| groups.iter().all(|group| group.has(name));
    let any = |name| groups.iter().any(|group| group.has(name));
    // Merged phases are exported as zeros.
    let has_close = |group: &Group| group.total(PHASES, Phase::Close.name()) > 0.0;
    Features {
        six_phases: groups.iter().all(has_close),
        tasks: all(TASK_SQUARES),
        microtask_count: all(MICROTASKS),
        gc: all(GC),
        sampler: all(UNROUTED),
        request_slot: all(UNROUTED),
        scheduling: all(STARVED),
        storms: all(STORMS),
        routes: any(ROUTE_SUM) || all(UNROUTED),
        outcomes: any(ROUTE_OPEN) || !any(ROUTE_SUM),
        thread_pool: all(POOL_SIZE),
        ..Features::default()
    }
}

/// Its `max` only bounds the values.
fn tally(values: &[(f64, f64)], total: u64) -> Tally {
    let (mut recorder, mut counts) = (Recorder::default(), Counts::default());
    values.iter().for_each(|&(value, count)| recorder.record(value as u64, count as u64));
    recorder.update(&mut counts);
    let count = values.iter().map(|&(_, count)| count as u64).sum();
    Tally { count, total, max: values.iter().map(|&(value, _)| value as u64).max().unwrap_or(0), counts }
}

fn tallies(slice: &Slice) -> [Tally; Series::COUNT] {
    let mut tallies = <[Tally; Series::COUNT]>::default();
    let mut set = |series: Series, tally| tallies[series as usize] = tally;
    // A line has only the series that have a count.
    let only = |total: u64| Tally { count: 1, total, ..Tally::default() };
    for phase in Phase::ALL {
        set(phase.series(), only(nanoseconds(slice.added_to(PHASES, phase.name()))));
    }
    for (series, kind) in Series::GC.into_iter().zip(GC_KINDS) {
        set(series, only(nanoseconds(slice.added_to(GC, kind))));
    }
    set(Series::PerDrain, only(slice.added(MICROTASKS) as u64));
    for (series, buckets, sum) in [(Series::Tasks, TASK_BUCKETS, TASK_SUM), (Series::Drains, DRAIN_BUCKETS, DRAIN_SUM)]
    {
        set(series, tally(&spread(&slice.buckets(buckets)), nanoseconds(slice.added(sum))));
    }
    // Lag counts microseconds, and its sum is in seconds times those.
    let times = slice.buckets(LAG_BUCKETS).into_iter().map(|(bound, count)| (bound, count * MICROSECOND as f64));
    let integral = slice.added(LAG_SUM) * SECOND as f64 * MICROSECOND as f64;
    let busy = stretches(&Vec::from_iter(times), integral, slice.added(ITERATIONS));
    set(Series::Busy, tally(&busy, nanoseconds(slice.added(PHASES))));
    tallies
}

fn counters(slice: &Slice) -> Counters {
    let (count, time) = (|name| slice.added(name) as u64, |name| nanoseconds(slice.added(name)));
    Counters {
        wait: time(WAIT),
        requests: count(REQUESTS),
        large_drains: count(LARGE_DRAINS),
        storms: count(STORMS),
        cpu: time(CPU),
        starved: time(STARVED),
        unrouted: time(UNROUTED),
        task_squares: (slice.added(TASK_SQUARES) * ((SECOND / MICROSECOND) as f64).powi(2)) as u64,
        stalls: count(STALLS),
        stalled: time(STALLED),
        stalls_by_cause: Cause::ALL.map(|cause| slice.added_to(STALLS, cause.name()) as u64),
        ..Counters::default()
    }
}

/// Only its utilization and its mean wait are kept.
fn thread_pool(slice: &Slice, processes: f64) -> PoolTotals {
    let microseconds = (slice.added(WAIT) + slice.added(PHASES)) * (SECOND / MICROSECOND) as f64;
    let (size, mean_wait) = (slice.latest(POOL_SIZE) / processes, slice.added(POOL_WAIT_SUM) / microseconds.max(1.0));
    let waits = tally(&[(nanoseconds(mean_wait) as f64, microseconds * MICROSECOND as f64 / MILLISECOND as f64)], 0);
    PoolTotals {
        size: size.round() as u32,
        busy: nanoseconds(slice.added(POOL_BUSY)) / MICROSECOND,
        capacity: (size * microseconds) as u64,
        jobs: Waits { counts: waits.counts, longest: waits.max },
        lookups: None,
    }
}

fn route(name: &str, slice: &Slice) -> RouteTotals {
    let status = |key: &str| Status::all().find(|status| status.to_string() == key);
    let statuses = slice.added_by_key(ROUTE_STATUSES).filter_map(|(key, count)| Some((status(key)?, count as u64)));
    RouteTotals {
        name: name.into(),
        statuses: Statuses::from_iter(statuses),
        errors: slice.added(ROUTE_ERRORS) as u64,
        abandoned: slice.added(ROUTE_ABANDONED) as u64,
        loop_time: nanoseconds(slice.added(ROUTE_LOOP)),
        duration: tally(&spread(&slice.buckets(ROUTE_BUCKETS)), nanoseconds(slice.added(ROUTE_SUM))),
        open: Open {
            count: slice.latest(ROUTE_OPEN) as u64,
            unanswered: (slice.latest(ROUTE_UNANSWERED) - slice.inherited(ROUTE_UNANSWERED)) as u64,
            ..Open::default()
        },
        ..RouteTotals::default()
    }
}

fn line(snapshot: &Snapshot, id: &str, seq: u32) -> Record<'static> {
    let mut line = Record::of(snapshot.whole(), &Profile::default(), None, id, seq, Origin::default());
    for (recorded, span) in line.routes.iter_mut().zip(snapshot.whole().route_spans()) {
        recorded.duration.max = span.newer.duration.max;
    }
    line
}

/// No line ends later than `until`, which can be before the last cut.
pub fn of_group(group: &Group, id: &str, features: Features, until: f64) -> Vec<Record<'static>> {
    let of_extent = |Extent { seq, from, to, cut }| {
        let (slices, processes) = (group.slices(cut), group.processes as f64);
        let routes = slices.iter().filter_map(|(name, slice)| Some(Arc::new(route((*name)?, slice))));
        let of_loop = &slices[&None];
        let snapshot = Snapshot {
            began_at: from,
            at: to.min(until).max(from),
            startup: nanoseconds(of_loop.latest(STARTUP) / processes),
            features,
            counters: counters(of_loop),
            tallies: tallies(of_loop),
            thread_pool: thread_pool(of_loop, processes),
            routes: Arc::new(routes.collect()),
            ..Snapshot::default()
        };
        line(&snapshot, id, seq)
    };
    group.extents().map(of_extent).collect()
}

/// For a side that has not been scraped often enough to have a slice.
pub fn empty(id: &str, features: Features, from: f64, to: f64) -> Record<'static> {
    line(&Snapshot { began_at: from, at: to, features, ..Snapshot::default() }, id, 0)
}
