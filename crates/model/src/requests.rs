//! What the loop thread says of requests. Instants are on the monotonic clock.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{shorten, to_ms};

/// The connection closed before any status was sent.
pub const NO_STATUS: u16 = 0;
pub const JOB_DONE: u16 = 1;
pub const JOB_FAILED: u16 = 2;
/// It was dropped before its end, and is in no figure but loop time.
pub const UNCOUNTED: u16 = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestIds {
    pub request_id: Option<Arc<str>>,
    pub trace_id: Option<Arc<str>>,
}

/// One route's open requests at one instant.
#[derive(Clone, Debug, Default)]
pub struct OpenRequests {
    pub route: u16,
    pub count: u64,
    pub oldest_began_at: u64,
    /// The starts of those that have sent no status. Young ones may be left out.
    pub waiting_since: Vec<u64>,
    /// Of the oldest of those.
    pub ids: RequestIds,
}

/// One request, with how long it took or has been open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimedRequest {
    #[serde(rename = "durationNs")]
    pub duration: u64,
    #[serde(flatten)]
    pub ids: RequestIds,
}

/// A `TimedRequest` as users see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShownRequest {
    pub duration_ms: f64,
    #[serde(flatten)]
    pub ids: RequestIds,
}

impl TimedRequest {
    pub fn shown(&self) -> ShownRequest {
        ShownRequest { duration_ms: to_ms(self.duration), ids: self.ids.clone() }
    }

    /// For one from a recording, whose ids may have any length.
    pub fn shortened(&self) -> Self {
        let short = |id: &Option<Arc<str>>| id.as_deref().map(|id| shorten::name(id).into());
        let ids = RequestIds { request_id: short(&self.ids.request_id), trace_id: short(&self.ids.trace_id) };
        Self { duration: self.duration, ids }
    }

    /// Ties go by the ids, so that a merge does not depend on its order.
    pub fn keep_longer(kept: &mut Option<Self>, other: Option<&Self>) {
        fn rank(request: &TimedRequest) -> impl Ord + '_ {
            (request.duration, &request.ids.trace_id, &request.ids.request_id)
        }
        if other.map(rank) > kept.as_ref().map(rank) {
            *kept = other.cloned();
        }
    }
}
