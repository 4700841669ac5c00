//! The public JSON read back into types, for tests to assert on. It needs only the fields that they use.

use serde::{Deserialize, Serialize};

use crate::hotspots::Hotspot;
use crate::incident::{Blocker, Stall};
use crate::snapshot::Span;
pub use crate::tally::{Distribution, Summary};

#[derive(Debug, Serialize, Deserialize)]
pub struct PhaseMetrics {
    #[serde(flatten)]
    pub time: Distribution,
    pub tasks: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Phases {
    pub timers: PhaseMetrics,
    pub pending: PhaseMetrics,
    pub idle_prepare: PhaseMetrics,
    pub poll: PhaseMetrics,
    pub check: PhaseMetrics,
    pub close: PhaseMetrics,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PerDrain {
    pub p50: u64,
    pub p99: u64,
    pub max: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Microtasks {
    pub drains: Distribution,
    pub executed: Option<u64>,
    pub per_drain: Option<PerDrain>,
    pub large_drains: u64,
    pub storms: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Gc {
    pub minor: Distribution,
    pub major: Distribution,
    pub incremental: Distribution,
    pub weakcb: Distribution,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stalls {
    pub count: u64,
    pub total_ms: f64,
    pub recent: Vec<Stall>,
    pub longest: Vec<Stall>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    pub from: f64,
    pub to: f64,
    pub elapsed_ms: f64,
    pub startup_ms: f64,
    pub iterations: u64,
    pub requests: u64,
    pub wait_ms: f64,
    pub utilization: f64,
    pub cpu_ms: Option<f64>,
    pub starved_ms: Option<f64>,
    pub lag: Summary,
    pub busy: Distribution,
    pub phases: Phases,
    pub timed_ms: Option<f64>,
    pub coverage: Option<f64>,
    pub tasks: Option<Distribution>,
    pub microtasks: Option<Microtasks>,
    pub next_tick: Option<Distribution>,
    pub gc: Option<Gc>,
    pub stalls: Stalls,
    pub blockers: Vec<Blocker>,
    pub hotspots: Option<Vec<Hotspot>>,
    pub routes: Option<Vec<crate::routes::Route>>,
    pub unrouted_ms: Option<f64>,
    pub dropped: u64,
}

impl Span<'_> {
    pub fn metrics(self) -> Metrics {
        serde_json::from_value(self.to_json()).unwrap()
    }
}
