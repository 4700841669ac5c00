//! Numbers in `Metrics`, addressed by paths such as `lag.p99Ms`.

use serde_json::Value;

use crate::model::series::Features;
use crate::model::snapshot::{Snapshot, Span};

pub struct Figures(Value);

impl Figures {
    pub fn of(span: Span) -> Self {
        Self(serde_json::to_value(span.metrics_with_stacks_as(|_| ())).unwrap_or_default())
    }

    /// `None` where the figure is not measured.
    pub fn get(&self, path: &str) -> Option<f64> {
        path.split('.').try_fold(&self.0, |value, key| value.get(key))?.as_f64()
    }

    /// What one thread would show in a window: counts and totals are scaled to its length.
    pub fn typical_of_window(&self, path: &str, window_ms: f64) -> Option<f64> {
        const ADDITIVE: [&str; 10] = [
            "count",
            "totalMs",
            "tasks",
            "executed",
            "largeDrains",
            "iterations",
            "requests",
            "waitMs",
            "elapsedMs",
            "dropped",
        ];
        let is_additive = ADDITIVE.contains(&path.rsplit('.').next()?);
        let elapsed_ms = self.get("elapsedMs").filter(|&elapsed_ms| elapsed_ms > 0.0)?;
        Some(self.get(path)? * if is_additive { window_ms / elapsed_ms } else { 1.0 })
    }
}

/// Every path that a rule may name.
pub fn numeric_paths() -> Vec<String> {
    fn collect(value: &Value, path: &str, paths: &mut Vec<String>) {
        match value {
            Value::Number(_) if path != ".from" && path != ".to" => paths.push(path[1..].to_owned()),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| collect(field, &format!("{path}.{key}"), paths))
            }
            _ => {}
        }
    }
    let mut paths = Vec::new();
    collect(&Figures::of(Snapshot { features: Features::ALL, ..Snapshot::default() }.whole()).0, "", &mut paths);
    paths
}
