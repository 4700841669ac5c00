//! What is concluded from snapshots: alerts, exports, recordings and comparisons.

pub mod alerts;
pub mod export;
pub mod paths;
