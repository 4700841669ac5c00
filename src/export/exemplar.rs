//! The stall that leads from a graph to a trace.

use std::sync::Arc;

use serde::Serialize;

use crate::model::incident::Cause;
use crate::model::snapshot::Snapshot;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TracedStall {
    trace_id: Arc<str>,
    cause: Option<Cause>,
    duration_ms: f64,
    started_at: f64,
}

/// An overlong exemplar would cost the application its whole scrape, so only a W3C trace id will do.
fn is_trace_id(id: &Arc<str>) -> bool {
    id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit())
}

pub fn latest_traced_stall(threads: &[Arc<Snapshot>]) -> Option<TracedStall> {
    let traced = threads.iter().flat_map(|thread| thread.recent_stalls.iter()).filter_map(|(_, stall)| {
        let trace_id = stall.trace_id.clone().filter(|id| stall.trace_is_sampled && is_trace_id(id))?;
        Some(TracedStall { trace_id, cause: stall.cause, duration_ms: stall.duration_ms, started_at: stall.started_at })
    });
    traced.max_by(|a, b| a.started_at.total_cmp(&b.started_at))
}
