//! A line's `memory`.

use serde::{Deserialize, Serialize};

use crate::memory::{ExternalCourse, Memory};
use crate::snapshot::Span;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedMemory {
    /// At the interval's end.
    pub bytes: Memory,
    pub external: ExternalCourse,
}

impl RecordedMemory {
    pub fn of(Span { older, newer }: Span) -> Option<Self> {
        let (bytes, whole) = (newer.memory?, newer.external_course.unwrap_or_default());
        let first = older.external_course.and(older.memory).map_or(whole.first, |memory| memory.external);
        // Exact when a record was set in the interval; otherwise the higher of its ends.
        let has_record = older.external_course.is_none_or(|before| whole.peak > before.peak);
        let peak = if has_record { whole.peak } else { first };
        Some(Self { bytes, external: ExternalCourse { first, peak: peak.max(bytes.external) } })
    }
}
