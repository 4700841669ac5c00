//! Stalls and blockers in their public shape.
//!
//! `S` stands for a stack: the frames themselves, or an id where JavaScript already has them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::series::Phase;
use super::stack::{Frame, Stack};

pub const RECENT_STALLS: usize = 32;
pub const LONGEST_STALLS: usize = 10;
pub const WORST_BLOCKERS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Callback,
    Microtasks,
    NextTick,
    Gc,
    Backlog,
    Suspended,
    Starved,
}

impl Cause {
    pub const ALL: [Self; 7] =
        [Self::Callback, Self::Microtasks, Self::NextTick, Self::Gc, Self::Backlog, Self::Suspended, Self::Starved];

    pub fn name(self) -> &'static str {
        ["callback", "microtasks", "nextTick", "gc", "backlog", "suspended", "starved"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stall<S = Arc<Stack>> {
    pub started_at: f64,
    pub duration_ms: f64,
    pub phase: Option<Phase>,
    pub cause: Option<Cause>,
    pub cpu_ms: Option<f64>,
    pub starved_ms: Option<f64>,
    pub gc_ms: Option<f64>,
    pub microtasks: Option<u64>,
    #[serde(default)]
    pub heap_pressure: Option<f64>,
    pub route: Option<Arc<str>>,
    pub request_id: Option<Arc<str>>,
    pub trace_id: Option<Arc<str>>,
    /// Only such a trace was recorded, and can be an exemplar.
    #[serde(skip)]
    pub trace_is_sampled: bool,
    pub stack: Option<S>,
    pub stack_is_late: bool,
}

impl<S> Stall<S> {
    pub fn with_stack_as<T>(&self, show: impl FnOnce(&S) -> T) -> Stall<T> {
        Stall {
            started_at: self.started_at,
            duration_ms: self.duration_ms,
            phase: self.phase,
            cause: self.cause,
            cpu_ms: self.cpu_ms,
            starved_ms: self.starved_ms,
            gc_ms: self.gc_ms,
            microtasks: self.microtasks,
            heap_pressure: self.heap_pressure,
            route: self.route.clone(),
            request_id: self.request_id.clone(),
            trace_id: self.trace_id.clone(),
            trace_is_sampled: self.trace_is_sampled,
            stack: self.stack.as_ref().map(show),
            stack_is_late: self.stack_is_late,
        }
    }
}

/// An iteration that is still busy.
#[derive(Clone, Debug)]
pub struct Block {
    /// Epoch milliseconds, the same each time that it is looked at.
    pub started_at: f64,
    pub blocked: u64,
    /// It has reached `hangAfterMs`.
    pub is_hang: bool,
    pub phase: Option<Phase>,
    pub stack: Option<Arc<Stack>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocker<S = Arc<Stack>> {
    #[serde(flatten)]
    pub frame: Frame,
    pub count: u64,
    pub total_ms: f64,
    pub max_ms: f64,
    pub recurring: bool,
    pub phase: Phase,
    pub caller: Option<Frame>,
    pub route: Option<Arc<str>>,
    pub stack: S,
}
