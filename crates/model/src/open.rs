//! A route's requests that have not ended, at one instant.

use serde::{Deserialize, Serialize};

use super::requests::TimedRequest;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Open {
    pub count: u64,
    #[serde(rename = "oldestNs")]
    pub oldest: u64,
    /// Those that have waited far too long for a status.
    #[serde(default)]
    pub unanswered: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oldest_unanswered: Option<TimedRequest>,
}

impl Open {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Adds another thread's.
    pub fn add(&mut self, more: &Self) {
        self.count = self.count.saturating_add(more.count);
        self.oldest = self.oldest.max(more.oldest);
        self.unanswered = self.unanswered.saturating_add(more.unanswered);
        TimedRequest::keep_longer(&mut self.oldest_unanswered, more.oldest_unanswered.as_ref());
    }
}
