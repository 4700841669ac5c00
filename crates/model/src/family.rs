//! How a metric is exported.

use serde::Serialize;

use super::series::Series;
use super::thread_pool::Queue;

#[derive(Clone, Copy, Serialize)]
pub struct Dimension {
    pub label: &'static str,
    pub attribute: &'static str,
}

#[derive(Clone, Copy)]
pub enum Exported {
    /// The number at a path: a counter if it is additive, and otherwise a gauge that merges by its maximum.
    One(&'static str),
    /// Likewise, for each key that can stand for the path's `*`.
    Each(&'static str, Dimension),
    StallsByCause,
    Histogram(Series),
    Lag,
    TaskSquares,
    PoolBusy,
    PoolWait(Queue),
}

pub struct Family {
    pub prometheus: Text,
    pub otel: Text,
    pub unit: Text,
    pub source: Exported,
    pub help: Text,
}

type Text = &'static str;

pub const fn family(prometheus: Text, otel: Text, unit: Text, source: Exported, help: Text) -> Family {
    Family { prometheus, otel, unit, source, help }
}
