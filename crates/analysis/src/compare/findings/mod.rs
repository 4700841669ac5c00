//! What there is to say of a comparison, as data. lib/wording/findings.js words it.
//! A pair is before and after, and a side is 0 or 1. test/fixtures/findings.json has an example of each kind.

mod causes;
mod regressions;
mod route_causes;
mod summary;
mod warnings;

use serde::Serialize;

use super::blockers::GrownBlocker;
use super::changes::Change;
use super::limits::CheckedLimit;
use super::roles::Job;
use super::side_by_side::Health;
use crate::model::incident::Blocker;
use crate::model::series::Phase;
use crate::model::stack::Frame;
use crate::model::statuses::Status;
use crate::recording::hangs::Hang;
use crate::recording::report::Note;
pub use summary::summary;
pub use warnings::warnings;

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Finding {
    NewHang { hang: Hang },
    UnmetLimit(CheckedLimit),
    NothingLeft { side: usize, role: Job },
    TooLittle { side: usize, intervals: usize, least_intervals: usize, ms: f64, least_ms: f64, more_ms: f64 },
    NothingCompared,
    WithinMargins { deciding: usize },
    NotRuledOut { changes: Vec<Change> },
    StartAt { frame: Frame, route: Option<String>, is_drain: bool },
    Moved { change: Change },
    Undecided { change: Change, would_matter: bool, runs_needed: Option<f64> },
    UndecidedByMix { change: Change },
    UndecidedByNoise { change: Change, starved: [f64; 2] },
    NewBlocker { blocker: Blocker },
    GrownBlocker { blocker: GrownBlocker },
    DearerCode { frame: Frame, route: Option<String> },
    GrownPhase { phase: Phase },
    LongerDrains { evidence: Option<Change> },
    LongerTasks,
    MoreTasks,
    RouteFails { status: Option<Status>, shares: [f64; 2], handler: Option<Frame> },
    RouteAbandoned { handler: Option<Frame> },
    FewerErrors,
    StatusShifts { status: String, rose: bool, handler: Option<Frame> },
    MiddlewareShifts { status: String, rose: bool, route: Option<String> },
    SharedWait { routes: Vec<String>, faster: Option<String>, handler: Option<Frame> },
    RouteWaitsForPool { mean_wait_ms: [f64; 2], handler: Option<Frame> },
    RouteWaits { handler: Option<Frame> },
    AlsoWorse { routes: Vec<String> },

    OldHang { hang: Hang },
    TrafficDiffers { rates: [f64; 2] },
    NodeDiffers { versions: [Vec<String>; 2] },
    DetailDiffers,
    WithoutRoutes { sides: Vec<usize> },
    WithoutStatuses { sides: Vec<usize> },
    WithoutScheduling { sides: Vec<usize> },
    RareBlock { longest_ms: [f64; 2] },
    WarmupBlock { longest_ms: [f64; 2] },
    OneSidedRole { role: Job, side: usize, has_none: bool },
    TooManyRoles { role: Job, most: usize },
    OneSidedRoutes { side: usize, routes: Vec<String> },
    AsideForNoise { changes: Vec<Change>, starved: [f64; 2] },
    AsideForTraffic { changes: Vec<Change> },
    AsideForMix { route: String, shares: [f64; 2] },
    AsideForAttribution { routes: Vec<String> },
    AsideForUnrouted,
    AsideForFewRequests { routes: Vec<String> },
    Note { side: usize, note: Note },

    TooSoon { wait_ms: f64 },
    TooFewRequests { side: usize, requests: f64, wait_ms: Option<f64> },
    Unsettled { change: Change, would_matter: bool, wait_ms: Option<f64>, processes: Option<f64> },
    UnsettledByMix { change: Change },
    UnsettledByNoise { change: Change, starved: [f64; 2] },
    CanarySilent(Health),
    CanaryRestarts(Health),
}
