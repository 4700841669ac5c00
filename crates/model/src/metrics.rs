//! Works out the table of metrics for a span: as a row of numbers, by path, or as the public JSON.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::memory::Memory;
use super::metric_source::{DISTRIBUTION, Metric, Source};
use super::snapshot::{Snapshot, Span};
use super::table::{Lists, METRICS};

/// One place in a row, with a path such as `lag.p99Ms`.
pub struct Column {
    pub index: usize,
    pub path: String,
    pub is_additive: bool,
    pub is_list: bool,
}

pub static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let all = METRICS.iter().flat_map(|metric| metric.source.suffixes().iter().map(move |suffix| (metric, suffix)));
    let column = |(index, (metric, suffix)): (usize, (&Metric, &&str))| Column {
        index,
        path: format!("{}{suffix}", metric.path),
        is_additive: matches!(metric.source, Source::Count(_) | Source::Time(_)) || DISTRIBUTION[..2].contains(suffix),
        is_list: matches!(metric.source, Source::List),
    };
    all.enumerate().map(column).collect()
});

/// The columns that a path names, each with what stands for its `*`.
pub fn matching(path: &str) -> impl Iterator<Item = (&'static str, &'static Column)> {
    let ends = path.split_once('*');
    COLUMNS.iter().filter_map(move |column| match ends {
        Some((start, end)) => Some((column.path.strip_prefix(start)?.strip_suffix(end)?, column)),
        None => (column.path == path).then_some(("", column)),
    })
}

/// A number for each column. What is not measured is NaN, which no figure ever is.
pub struct Figures(pub Vec<f64>);

impl Figures {
    pub fn of(span: Span) -> Self {
        let mut row = Vec::with_capacity(COLUMNS.len());
        for metric in METRICS {
            if (metric.needs)(span.newer.features) {
                metric.source.write(span, &mut row);
            } else {
                row.extend(metric.source.suffixes().iter().map(|_| f64::NAN));
            }
        }
        Self(row)
    }

    pub fn get(&self, path: &str) -> Option<f64> {
        let column = COLUMNS.iter().find(|column| column.path == path && !column.is_list)?;
        Some(self.0[column.index]).filter(|value| !value.is_nan())
    }

    /// What one thread would show in a window: counts and totals are scaled to its length.
    pub fn typical_of_window(&self, path: &str, window_ms: f64) -> Option<f64> {
        let is_additive = COLUMNS.iter().any(|column| column.path == path && column.is_additive);
        let elapsed_ms = self.get("elapsedMs").filter(|&elapsed_ms| elapsed_ms > 0.0)?;
        Some(self.get(path)? * if is_additive { window_ms / elapsed_ms } else { 1.0 })
    }
}

impl Span<'_> {
    /// The public `Metrics`, less the status that JavaScript adds.
    pub fn to_json(self) -> Value {
        let mut lists = json!(Lists::of(self, |(_, stall)| Arc::clone(stall), Arc::clone));
        let mut metrics = Value::Null;
        for (column, value) in COLUMNS.iter().zip(Figures::of(self).0) {
            *column.path.split('.').fold(&mut metrics, |parent, key| &mut parent[key]) = match value {
                _ if column.is_list && !value.is_nan() => lists[&column.path].take(),
                _ if value == value as u64 as f64 => json!(value as u64),
                _ => json!(value),
            };
        }
        null_if_unmeasured(&mut metrics);
        metrics
    }
}

impl Memory {
    /// As `Metrics` has it.
    pub fn to_json(self) -> Value {
        Snapshot { memory: Some(self), ..Snapshot::default() }.whole().to_json()["memory"].take()
    }
}

fn null_if_unmeasured(value: &mut Value) {
    let Value::Object(fields) = value else { return };
    fields.values_mut().for_each(null_if_unmeasured);
    if fields.values().all(Value::is_null) {
        *value = Value::Null;
    }
}
