//! A line's `threadPool`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::hdr;
use crate::snapshot::Span;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedPool<'a> {
    pub size: u32,
    pub busy_us: u64,
    pub capacity_us: u64,
    pub max_wait_ns: u64,
    #[serde(borrow)]
    pub wait_hdr: Cow<'a, str>,
}

impl RecordedPool<'_> {
    pub fn of(span: Span) -> Option<Self> {
        let pool = span.thread_pool();
        (pool.capacity() > 0).then(|| Self {
            size: pool.size(),
            busy_us: pool.busy(),
            capacity_us: pool.capacity(),
            max_wait_ns: pool.longest_wait(),
            wait_hdr: hdr::encode(&pool.waits()).into(),
        })
    }
}
