//! The options, as lib/config/options.js hands them over once it has checked them.

use std::path::PathBuf;

use serde::Deserialize;

use crate::aggregate::Limits;
use crate::aggregate::memory::Generations;
use crate::alerts::Rule;
use crate::host::default_young_generation;
use crate::model::from_ms;
use crate::model::line::record::Origin;
use crate::model::series::Features;
use crate::probe::Thresholds;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Output {
    Descriptor(i32),
    Path(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RecordTarget {
    File(PathBuf),
    Directory(PathBuf),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub features: Features,
    pub is_budgeted: bool,
    pub stall_threshold_ms: f64,
    pub large_drain_microtasks: u64,
    pub large_drain_duration_ms: f64,
    pub hang_after_ms: f64,
    /// Where a flag or a worker's limits set them.
    pub old_generation_bytes: Option<u64>,
    pub young_generation_bytes: Option<u64>,
    pub hang_output: Option<Output>,
    /// `None` without a logger.
    pub log_interval_ms: Option<f64>,
    /// Someone in JavaScript wants stalls. Nothing wakes the loop for nobody.
    pub report_stalls: bool,
    pub report_alerts: bool,
    /// Empty when neither JavaScript nor a recording would get them.
    pub alerts: Vec<Rule>,
    pub map_sources: bool,
    /// Where our own JavaScript is.
    pub own_directory: String,
    pub record: Option<RecordTarget>,
    pub record_to_log: bool,
    pub record_interval_ms: f64,
    pub origin: Origin,
}

impl Settings {
    pub fn is_recording(&self) -> bool {
        self.record.is_some() || self.record_to_log
    }

    pub fn thresholds(&self) -> Thresholds {
        Thresholds {
            stall: from_ms(self.stall_threshold_ms),
            large_drain_microtasks: self.large_drain_microtasks,
            large_drain_duration: from_ms(self.large_drain_duration_ms),
            is_budgeted: self.is_budgeted,
        }
    }

    pub fn generations(&self) -> Generations {
        let young = self.young_generation_bytes.or_else(|| self.features.gc.then(default_young_generation));
        Generations { old: self.old_generation_bytes, young: young.unwrap_or(0) }
    }

    pub fn limits(&self) -> Limits {
        Limits { stall: from_ms(self.stall_threshold_ms), hang: from_ms(self.hang_after_ms) }
    }
}
