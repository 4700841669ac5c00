//! The public `Metrics`, less the status that JavaScript adds. index.d.ts defines each field.

use std::sync::Arc;

use serde::Serialize;

use super::incident::{Blocker, Stall};
use super::ranking::rank;
use super::series::{Phase, Series};
use super::snapshot::Span;
use super::stack::Stack;
use super::to_ms;

const PERCENTILES: [f64; 4] = [0.5, 0.9, 0.99, 0.999];

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub mean_ms: f64,
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p99_ms: f64,
    pub p999_ms: f64,
    pub max_ms: f64,
}

impl Summary {
    fn new(mean: u64, percentiles: [u64; 4], max: u64) -> Self {
        let [p50_ms, p90_ms, p99_ms, p999_ms] = percentiles.map(|value| to_ms(value.min(max)));
        Self { mean_ms: to_ms(mean.min(max)), p50_ms, p90_ms, p99_ms, p999_ms, max_ms: to_ms(max) }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Distribution {
    pub count: u64,
    pub total_ms: f64,
    #[serde(flatten)]
    pub summary: Summary,
}

#[derive(Debug, Serialize)]
pub struct PhaseMetrics {
    #[serde(flatten)]
    pub time: Distribution,
    pub tasks: Option<u64>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Phases {
    pub timers: PhaseMetrics,
    pub pending: PhaseMetrics,
    pub idle_prepare: PhaseMetrics,
    pub poll: PhaseMetrics,
    pub check: PhaseMetrics,
    pub close: PhaseMetrics,
}

#[derive(Debug, Serialize)]
pub struct PerDrain {
    pub p50: u64,
    pub p99: u64,
    pub max: u64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Microtasks {
    pub drains: Distribution,
    pub executed: Option<u64>,
    pub per_drain: Option<PerDrain>,
    pub large_drains: u64,
}

#[derive(Debug, Serialize)]
pub struct Gc {
    pub minor: Distribution,
    pub major: Distribution,
    pub incremental: Distribution,
    pub weakcb: Distribution,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stalls<S> {
    pub count: u64,
    pub total_ms: f64,
    pub recent: Vec<Stall<S>>,
    pub longest: Vec<Stall<S>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics<S = Arc<Stack>> {
    pub from: f64,
    pub to: f64,
    pub elapsed_ms: f64,
    pub startup_ms: f64,
    pub iterations: u64,
    pub requests: u64,
    pub wait_ms: f64,
    pub utilization: f64,
    pub lag: Summary,
    pub busy: Distribution,
    pub phases: Phases,
    pub tasks: Option<Distribution>,
    pub microtasks: Option<Microtasks>,
    pub next_tick: Option<Distribution>,
    pub gc: Option<Gc>,
    pub stalls: Stalls<S>,
    pub blockers: Vec<Blocker<S>>,
    pub dropped: u64,
}

impl Span<'_> {
    pub fn metrics(&self) -> Metrics {
        self.metrics_with_stacks_as(Arc::clone)
    }

    pub fn metrics_with_stacks_as<S>(&self, mut show: impl FnMut(&Arc<Stack>) -> S) -> Metrics<S> {
        let (features, counters) = (self.newer.features, self.counters());
        let phase = |phase: Phase| PhaseMetrics {
            time: self.distribution(phase.series()),
            tasks: (features.tasks && features.separates(phase)).then_some(counters.tasks_by_phase[phase as usize]),
        };
        let [timers, pending, idle_prepare, poll, check, close] = Phase::ALL.map(phase);
        let lag = self.lag();
        Metrics {
            from: self.from(),
            to: self.newer.at,
            elapsed_ms: to_ms(self.elapsed()),
            startup_ms: to_ms(self.newer.startup),
            iterations: self.count(Series::Busy),
            requests: counters.requests,
            wait_ms: to_ms(counters.wait),
            utilization: self.total(Series::Busy) as f64 / self.elapsed().max(1) as f64,
            lag: Summary::new(
                lag.mean() as u64,
                PERCENTILES.map(|quantile| lag.quantile(quantile) as u64),
                self.max(Series::Busy),
            ),
            busy: self.distribution(Series::Busy),
            phases: Phases { timers, pending, idle_prepare, poll, check, close },
            tasks: features.tasks.then(|| self.distribution(Series::Tasks)),
            microtasks: features.tasks.then(|| Microtasks {
                drains: self.distribution(Series::Drains),
                executed: features.microtask_count.then(|| self.total(Series::PerDrain)),
                per_drain: features.microtask_count.then(|| self.per_drain()),
                large_drains: counters.large_drains,
            }),
            next_tick: features.tasks.then(|| self.distribution(Series::NextTick)),
            gc: features.gc.then(|| Gc {
                minor: self.distribution(Series::GcMinor),
                major: self.distribution(Series::GcMajor),
                incremental: self.distribution(Series::GcIncremental),
                weakcb: self.distribution(Series::GcWeakcb),
            }),
            stalls: Stalls {
                count: counters.stalls,
                total_ms: to_ms(counters.stalled),
                recent: self.recent_stalls().map(|stall| stall.with_stack_as(&mut show)).collect(),
                longest: self.longest_stalls().iter().map(|stall| stall.with_stack_as(&mut show)).collect(),
            },
            blockers: rank(self.charges(), &mut show),
            dropped: counters.dropped,
        }
    }

    /// The phase that took the most time, if the loop did anything.
    pub fn dominant_phase(&self) -> Option<Phase> {
        let busiest = Phase::ALL.into_iter().max_by_key(|phase| self.total(phase.series()));
        busiest
            .filter(|&phase| self.total(phase.series()) > 0 && (self.newer.features.six_phases || phase == Phase::Poll))
    }

    fn distribution(&self, series: Series) -> Distribution {
        let (count, total) = (self.count(series), self.total(series));
        let summary = Summary::new(total / count.max(1), self.added(series).quantiles(PERCENTILES), self.max(series));
        Distribution { count, total_ms: to_ms(total), summary }
    }

    fn per_drain(&self) -> PerDrain {
        let max = self.max(Series::PerDrain);
        let [p50, p99] = self.added(Series::PerDrain).quantiles([0.5, 0.99]).map(|value| value.min(max));
        PerDrain { p50, p99, max }
    }
}
