//! What is concluded from snapshots: alerts, exports, recordings and comparisons.

pub mod alerts;
pub mod compare;
pub mod export;
pub mod paths;
pub mod pool;
pub mod recording;
pub mod report;
