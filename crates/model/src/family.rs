//! How a metric is exported.

use serde::Serialize;

use super::metrics::{COLUMNS, Column};
use super::series::Series;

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
    PoolBusy,
    PoolWait,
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

/// The columns that a path names, each with what stands for its `*`.
pub fn matching(path: &str) -> impl Iterator<Item = (&'static str, &'static Column)> {
    let ends = path.split_once('*');
    COLUMNS.iter().filter_map(move |column| match ends {
        Some((start, end)) => Some((column.path.strip_prefix(start)?.strip_suffix(end)?, column)),
        None => (column.path == path).then_some(("", column)),
    })
}
