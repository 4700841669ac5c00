//! An alert from when it fires until it resolves, as recordings keep it.

use serde::{Deserialize, Serialize};

use super::incident::Cause;
use super::series::Phase;
use super::stack::Frame;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AlertEpisode {
    pub name: String,
    pub metric: String,
    pub route: Option<String>,
    pub limit: f64,
    /// When it fired.
    pub value: f64,
    pub fired_at: f64,
    pub resolved_at: Option<f64>,
    /// How long before it fired the first window that was over the limit began. Older recordings lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lookback_ms: Option<f64>,
    /// These three are what dominated the rule's window when it fired.
    pub phase: Option<Phase>,
    pub cause: Option<Cause>,
    /// The worst blocker's nearest frame of own code, or else the blocker itself.
    pub blocker: Option<Frame>,
    /// For a rule on `unanswered`: the route that had the most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst_route: Option<String>,
}

impl AlertEpisode {
    /// Within one thread.
    pub fn is_same(&self, other: &Self) -> bool {
        self.fired_at == other.fired_at && self.name == other.name
    }
}
