//! A line's `routes`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::hdr::{self, RecordedSeries};
use crate::routes::RouteSpan;
use crate::shorten;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedRoute<'a> {
    #[serde(borrow)]
    pub route: Cow<'a, str>,
    pub errors: u64,
    pub loop_ns: u64,
    /// Its count is the number of requests.
    #[serde(borrow)]
    pub duration: RecordedSeries<'a>,
}

impl RecordedRoute<'_> {
    pub fn of(span: RouteSpan) -> Self {
        let (newer, older) = (&span.newer.duration, &span.older.duration);
        Self {
            route: shorten::name(&span.newer.name).into_owned().into(),
            errors: span.errors(),
            loop_ns: span.loop_time(),
            duration: RecordedSeries {
                count: span.requests(),
                total: newer.total - older.total,
                max: newer.max_since(older),
                hdr: hdr::encode(&newer.counts.since(&older.counts)).into(),
            },
        }
    }
}
