//! A line's `routes`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::hdr::{self, RecordedSeries};
use crate::open::Open;
use crate::requests::{RequestIds, TimedRequest};
use crate::routes::RouteSpan;
use crate::shorten;
use crate::statuses::Statuses;

/// The fields that have a default mean something only with the feature `outcomes`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedRoute<'a> {
    #[serde(borrow)]
    pub route: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "Statuses::is_empty")]
    pub statuses: Statuses,
    pub errors: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub abandoned: u64,
    pub loop_ns: u64,
    /// Its count is the number of requests.
    #[serde(borrow)]
    pub duration: RecordedSeries<'a>,
    /// Of the request that took the duration's `max`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub slowest: RequestIds,
    /// At the line's end.
    #[serde(default, skip_serializing_if = "Open::is_empty")]
    pub open: Open,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl RecordedRoute<'_> {
    pub fn of(span: RouteSpan) -> Self {
        let (newer, older) = (&span.newer.duration, &span.older.duration);
        Self {
            route: shorten::name(&span.newer.name).into_owned().into(),
            statuses: span.statuses(),
            errors: span.errors(),
            abandoned: span.abandoned(),
            loop_ns: span.loop_time(),
            duration: RecordedSeries {
                count: span.requests(),
                total: newer.total - older.total,
                max: span.longest_duration(),
                hdr: hdr::encode(&newer.counts.since(&older.counts)).into(),
            },
            slowest: span.slowest().map(|request| request.ids.clone()).unwrap_or_default(),
            open: span.newer.open.clone(),
        }
    }

    pub fn slowest(&self) -> Option<TimedRequest> {
        let request = TimedRequest { duration: self.duration.max, ids: self.slowest.clone() };
        (self.duration.count > 0).then(|| request.shortened())
    }
}
