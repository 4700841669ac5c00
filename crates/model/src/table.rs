//! Every metric, declared once.
//! `UPDATE_TABLE=1 cargo test --workspace --no-default-features table` writes what follows from it:
//! lib/native/table.json and the reference in docs/metrics.md.

use std::sync::Arc;

use serde::Serialize;

use super::family::{Dimension, Exported, Family, family};
use super::hotspots::{self, Hotspot};
use super::incident::{Blocker, Stall};
use super::metric_source::Source::{Bytes, Count, Distribution, Gauge, Lag, List, PoolWait, Sizes, Time};
use super::metric_source::{Metric, Needs, metric};
use super::ranking::rank;
use super::routes::Route;
use super::series::Phase;
use super::series::Series::*;
use super::snapshot::Span;
use super::stack::Stack;
use super::thread_pool::Queue::{Jobs, Lookups};
use super::to_ms;

const ALWAYS: Needs = |_| true;
const TASKS: Needs = |has| has.tasks;
const PHASE_TASKS: Needs = |has| has.tasks && has.six_phases;
const MICROTASK_COUNT: Needs = |has| has.tasks && has.microtask_count;
const GC: Needs = |has| has.gc;
const SCHEDULING: Needs = |has| has.scheduling;
const THREAD_POOL: Needs = |has| has.thread_pool;

/// The fields of `Metrics`, in order. One is null without what it needs, and so is an object that has only nulls.
#[rustfmt::skip]
pub static METRICS: &[Metric] = &[
    metric("from", Gauge(|span| span.from()), ALWAYS, "When the span begins."),
    metric("to", Gauge(|span| span.newer.at), ALWAYS, "When it ends."),
    metric("elapsedMs", Time(|span| span.elapsed()), ALWAYS, "The six phases and the wait."),
    metric("startupMs", Gauge(|span| to_ms(span.newer.startup)), ALWAYS, "From load to the first iteration."),
    metric("iterations", Count(|span| span.count(Busy)), ALWAYS, "Turns of the loop."),
    metric("requests", Count(|span| span.counters().requests), ALWAYS, "HTTP server requests begun."),
    metric("waitMs", Time(|span| span.counters().wait), ALWAYS, "Asleep in poll."),
    metric("utilization", Gauge(|span| span.total(Busy) as f64 / span.elapsed().max(1) as f64), ALWAYS,
        "The busy share of elapsed time."),
    metric("cpuMs", Time(|span| span.counters().cpu), SCHEDULING, "The loop thread's CPU time."),
    metric("starvedMs", Time(|span| span.counters().starved), SCHEDULING, "Busy and ready to run, but given no CPU."),
    metric("lag", Lag, ALWAYS, "How long an event that arrives at a random instant waits."),
    metric("busy", Distribution(Busy), ALWAYS, "Each iteration, without its wait."),
    metric("phases.timers", Distribution(Timers), ALWAYS, "The timers phase of each iteration."),
    metric("phases.timers.tasks", Count(|span| tasks_in(span, Phase::Timers)), PHASE_TASKS, "Its tasks."),
    metric("phases.pending", Distribution(Pending), ALWAYS, "The pending phase of each iteration."),
    metric("phases.pending.tasks", Count(|span| tasks_in(span, Phase::Pending)), PHASE_TASKS, "Its tasks."),
    metric("phases.idlePrepare", Distribution(IdlePrepare), ALWAYS, "The idlePrepare phase of each iteration."),
    metric("phases.idlePrepare.tasks", Count(|span| tasks_in(span, Phase::IdlePrepare)), PHASE_TASKS, "Its tasks."),
    metric("phases.poll", Distribution(Poll), ALWAYS, "The poll phase of each iteration, without its wait."),
    metric("phases.poll.tasks", Count(|span| tasks_in(span, Phase::Poll)), TASKS, "Its tasks."),
    metric("phases.check", Distribution(Check), ALWAYS, "The check phase of each iteration."),
    metric("phases.check.tasks", Count(|span| tasks_in(span, Phase::Check)), TASKS, "Its tasks."),
    metric("phases.close", Distribution(Close), ALWAYS, "The close phase of each iteration."),
    metric("phases.close.tasks", Count(|span| tasks_in(span, Phase::Close)), PHASE_TASKS, "Its tasks."),
    metric("timedMs", Time(|span| span.timed()), TASKS, "Busy time in which each task and drain was timed."),
    metric("coverage", Gauge(|span| span.coverage()), TASKS, "Its share of all busy time."),
    metric("tasks", Distribution(Tasks), TASKS, "Each callback, with the ticks and microtasks that follow it."),
    metric("microtasks.drains", Distribution(Drains), TASKS, "Each non-empty drain of the microtask queue."),
    metric("microtasks.executed", Count(|span| span.total(PerDrain)), MICROTASK_COUNT, "Microtasks run."),
    metric("microtasks.perDrain", Sizes(PerDrain), MICROTASK_COUNT, "The number of microtasks in each drain."),
    metric("microtasks.largeDrains", Count(|span| span.counters().large_drains), TASKS, "Drains that reached a limit."),
    metric("microtasks.storms", Count(|span| span.counters().storms), |has| MICROTASK_COUNT(has) && has.storms,
        "Large drains made of many microtasks, not of one long one."),
    metric("nextTick", Distribution(NextTick), TASKS, "Each task's time in the nextTick queue."),
    metric("gc.minor", Distribution(GcMinor), GC, "Each collection of the young generation."),
    metric("gc.major", Distribution(GcMajor), GC, "Each full collection."),
    metric("gc.incremental", Distribution(GcIncremental), GC, "Each pause that starts a marking."),
    metric("gc.weakcb", Distribution(GcWeakcb), GC, "Each pause for weak callbacks."),
    metric("memory.heapUsedBytes", Bytes(|memory| Some(memory.heap_used)), ALWAYS, "The heap, with its garbage."),
    metric("memory.heapLiveBytes", Bytes(|memory| memory.heap_live), ALWAYS, "What the latest full collection left."),
    metric("memory.heapLimitBytes", Bytes(|memory| Some(memory.heap_limit)), ALWAYS, "V8's `heap_size_limit`."),
    metric("memory.heapLiveLimitBytes", Bytes(|memory| Some(memory.heap_live_limit)), ALWAYS,
        "The part of it that the live heap may fill."),
    metric("memory.heapGrowthBytesPerSecond", Bytes(|memory| memory.heap_live.and(Some(memory.heap_growth))), ALWAYS,
        "The pace of a steady climb, or 0."),
    metric("memory.heapPressure", Gauge(heap_pressure), ALWAYS, "The live share of that part, or 1 on course to fill it."),
    metric("memory.externalBytes", Bytes(|memory| Some(memory.external)), ALWAYS, "Buffers and the like."),
    metric("memory.rssBytes", Bytes(|memory| memory.rss), ALWAYS, "The process's resident memory."),
    metric("stalls.count", Count(|span| span.counters().stalls), ALWAYS, "Iterations that reached the threshold."),
    metric("stalls.totalMs", Time(|span| span.counters().stalled), ALWAYS, "Time in stalls."),
    metric("stalls.recent", List, ALWAYS, "The last 32 stalls, oldest first."),
    metric("stalls.longest", List, ALWAYS, "The 10 longest stalls, longest first."),
    metric("blockers", List, ALWAYS, "20 of the functions that held the loop longest, favouring those that recur."),
    metric("hotspots", List, |has| has.sampler, "The 20 functions with the most task time, however short the tasks."),
    metric("routes", List, |has| has.routes, "Each route's requests, statuses, duration and time on the loop."),
    metric("unanswered", Gauge(|span| span.unanswered() as f64), |has| has.routes && has.outcomes,
        "Requests that have waited far too long for a status, at the span's end."),
    metric("unroutedMs", Time(|span| span.counters().unrouted), |has| has.routes && has.has_loop_time_by_route(),
        "Task time that belongs to no request, or whose request is unknown."),
    metric("threadPool.size", Gauge(|span| span.thread_pool().size().into()), THREAD_POOL,
        "Threads in the process's pool."),
    metric("threadPool.utilization", Gauge(|span| span.thread_pool().utilization()), THREAD_POOL,
        "The share of their time spent in jobs."),
    metric("threadPool.wait", PoolWait(Jobs), THREAD_POOL,
        "How long a job queued at a random instant waits for a thread."),
    metric("threadPool.lookupWait", PoolWait(Lookups), THREAD_POOL, "Likewise for `dns.lookup`."),
    metric("dropped", Count(|span| span.counters().dropped), ALWAYS, "Samples that missed the histograms."),
];

fn heap_pressure(span: Span) -> f64 {
    span.newer.memory.and_then(|memory| memory.pressure()).unwrap_or(f64::NAN)
}

fn tasks_in(span: Span, phase: Phase) -> u64 {
    span.counters().tasks_by_phase[phase as usize]
}

/// Each `List`, under its path. `T` stands for a stall and `S` for a stack.
#[derive(Serialize)]
pub struct Lists<T, S> {
    #[serde(rename = "stalls.recent")]
    recent: Vec<T>,
    #[serde(rename = "stalls.longest")]
    longest: Vec<T>,
    blockers: Vec<Blocker<S>>,
    hotspots: Vec<Hotspot<S>>,
    routes: Vec<Route>,
}

impl<T, S> Lists<T, S> {
    pub fn of(span: Span, stall: impl Fn(&(u64, Arc<Stall>)) -> T, stack: impl Fn(&Arc<Stack>) -> S) -> Self {
        Self {
            recent: span.recent_stalls().map(&stall).collect(),
            longest: span.longest_stalls().into_iter().map(&stall).collect(),
            blockers: rank(span.charges(), &stack),
            hotspots: hotspots::rank(span.hotspots(), &stack),
            routes: span.routes(),
        }
    }
}

const PHASE: Dimension = Dimension { label: "phase", attribute: "loopscope.phase.name" };
const GC_KIND: Dimension = Dimension { label: "kind", attribute: "loopscope.gc.kind" };
pub const CAUSE: Dimension = Dimension { label: "cause", attribute: "loopscope.stall.cause" };

/// What both exporters publish, in order: the Prometheus name, the OpenTelemetry name and unit, the source, the help.
#[rustfmt::skip]
pub static FAMILIES: &[Family] = &[
    family("loopscope_lag_seconds", "loopscope.lag", "s", Exported::Lag,
        "How long an event arriving at a random instant waits for the loop. Each count is a microsecond of time."),
    family("loopscope_lag_max_seconds", "loopscope.lag_max", "s", Exported::One("lag.maxMs"),
        "The longest lag since monitoring began."),
    family("loopscope_phase_seconds_total", "loopscope.phase.time", "s", Exported::Each("phases.*.totalMs", PHASE),
        "Busy time in each phase of the loop."),
    family("loopscope_wait_seconds_total", "loopscope.wait.time", "s", Exported::One("waitMs"),
        "Time asleep in poll."),
    family("loopscope_cpu_seconds_total", "loopscope.cpu.time", "s", Exported::One("cpuMs"),
        "CPU time of the loop's thread."),
    family("loopscope_starved_seconds_total", "loopscope.starved.time", "s", Exported::One("starvedMs"),
        "Time in which the loop was busy and ready to run, but was given no CPU."),
    family("loopscope_iterations_total", "loopscope.iterations", "{iteration}", Exported::One("iterations"),
        "Iterations of the loop."),
    family("loopscope_requests_total", "loopscope.requests", "{request}", Exported::One("requests"),
        "HTTP server requests begun."),
    family("loopscope_stalls_total", "loopscope.stalls", "{stall}", Exported::StallsByCause,
        "Iterations that were busy for the stall threshold or longer."),
    family("loopscope_stall_seconds_total", "loopscope.stall.time", "s", Exported::One("stalls.totalMs"),
        "Time in stalls."),
    family("loopscope_coverage_seconds_total", "loopscope.coverage.time", "s", Exported::One("timedMs"),
        "Busy time in which each task and drain was timed. Its rate over that of all phases is the coverage."),
    family("loopscope_task_seconds", "loopscope.task.duration", "s", Exported::Histogram(Tasks),
        "Each entry from the loop into JavaScript, with the drains that follow it."),
    family("loopscope_task_squares_total", "loopscope.task.squares", "{square_second}", Exported::TaskSquares,
        "Each task's length in seconds, without GC and starved time, squared. A lost yield raises it, and a busy machine does not."),
    family("loopscope_phase_tasks_total", "loopscope.phase.tasks", "{task}", Exported::Each("phases.*.tasks", PHASE),
        "Tasks in each phase of the loop."),
    family("loopscope_drain_seconds", "loopscope.drain.duration", "s", Exported::Histogram(Drains),
        "Each non-empty drain of the microtask queue."),
    family("loopscope_large_drains_total", "loopscope.large_drains", "{drain}", Exported::One("microtasks.largeDrains"),
        "Drains that reached a largeDrain limit."),
    family("loopscope_storms_total", "loopscope.storms", "{drain}", Exported::One("microtasks.storms"),
        "Large drains made of many microtasks, not of one long one."),
    family("loopscope_microtasks_total", "loopscope.microtasks", "{microtask}", Exported::One("microtasks.executed"),
        "Microtasks run."),
    family("loopscope_next_tick_seconds_total", "loopscope.next_tick.time", "s", Exported::One("nextTick.totalMs"),
        "Time in the nextTick queue."),
    family("loopscope_gc_seconds_total", "loopscope.gc.time", "s", Exported::Each("gc.*.totalMs", GC_KIND),
        "Time in garbage collection pauses."),
    family("loopscope_gc_pauses_total", "loopscope.gc.pauses", "{pause}", Exported::Each("gc.*.count", GC_KIND),
        "Garbage collection pauses."),
    family("loopscope_heap_used_bytes", "loopscope.heap.used", "By", Exported::One("memory.heapUsedBytes"),
        "The heap with its garbage, at a recent collection."),
    family("loopscope_heap_live_bytes", "loopscope.heap.live", "By", Exported::One("memory.heapLiveBytes"),
        "What the latest full collection left of the heap."),
    family("loopscope_heap_limit_bytes", "loopscope.heap.limit", "By", Exported::One("memory.heapLimitBytes"),
        "The limit of the heap, with its young generation."),
    family("loopscope_heap_live_limit_bytes", "loopscope.heap.live_limit", "By",
        Exported::One("memory.heapLiveLimitBytes"), "The live heap at which the process runs out of memory."),
    family("loopscope_heap_growth_bytes_per_second", "loopscope.heap.growth", "By/s",
        Exported::One("memory.heapGrowthBytesPerSecond"), "The pace at which the live heap climbs steadily, or 0."),
    family("loopscope_heap_pressure_ratio", "loopscope.heap.pressure", "1", Exported::One("memory.heapPressure"),
        "The live heap over its limit, or 1 while it is on course to get there."),
    family("loopscope_external_bytes", "loopscope.external", "By", Exported::One("memory.externalBytes"),
        "Memory outside the heap that JavaScript objects hold, such as Buffers."),
    family("loopscope_rss_bytes", "loopscope.rss", "By", Exported::One("memory.rssBytes"),
        "The process's resident memory."),
    family("loopscope_thread_pool_size", "loopscope.thread_pool.size", "{thread}", Exported::One("threadPool.size"),
        "Threads in the process's thread pool."),
    family("loopscope_thread_pool_busy_seconds_total", "loopscope.thread_pool.busy.time", "s", Exported::PoolBusy,
        "Time that the pool's threads spent in jobs, added up. Its rate over the size is the utilization."),
    family("loopscope_thread_pool_wait_seconds", "loopscope.thread_pool.wait", "s", Exported::PoolWait(Jobs),
        "How long a job queued at a random instant waits for a thread. Each count is a microsecond of time."),
    family("loopscope_thread_pool_lookup_wait_seconds", "loopscope.thread_pool.lookup_wait", "s",
        Exported::PoolWait(Lookups),
        "How long a dns.lookup at a random instant waits for a thread. Each count is a microsecond of time."),
    family("loopscope_startup_seconds", "loopscope.startup.duration", "s", Exported::One("startupMs"),
        "From load to the loop's first iteration."),
    family("loopscope_dropped_samples_total", "loopscope.dropped_samples", "{sample}", Exported::One("dropped"),
        "Samples that missed the histograms because the side thread fell behind."),
];
