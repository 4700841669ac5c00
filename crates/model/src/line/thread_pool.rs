//! A line's `threadPool`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::hdr;
use crate::snapshot::Span;
use crate::thread_pool::Queue;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedPool<'a> {
    pub size: u32,
    pub busy_us: u64,
    pub capacity_us: u64,
    pub max_wait_ns: u64,
    #[serde(borrow)]
    pub wait_hdr: Cow<'a, str>,
    #[serde(default)]
    pub max_lookup_wait_ns: u64,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub lookup_wait_hdr: Option<Cow<'a, str>>,
}

impl RecordedPool<'_> {
    pub fn of(span: Span) -> Option<Self> {
        let pool = Some(span.thread_pool()).filter(|pool| pool.capacity() > 0)?;
        let (jobs, lookups) = (pool.waits(Queue::Jobs)?, pool.waits(Queue::Lookups));
        Some(Self {
            size: pool.size(),
            busy_us: pool.busy(),
            capacity_us: pool.capacity(),
            max_wait_ns: jobs.longest(),
            wait_hdr: hdr::encode(&jobs.added()).into(),
            max_lookup_wait_ns: lookups.map_or(0, |waits| waits.longest()),
            lookup_wait_hdr: lookups.map(|waits| hdr::encode(&waits.added()).into()),
        })
    }
}
