//! What each host did. Only sums and maxima, which an idle thread beside the serving one cannot water down.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::line::record::Record;
use crate::model::series::Series;
use crate::model::to_ms;

pub const MOST_HOSTS: usize = 4096;

#[derive(Default)]
struct Totals {
    requests: u64,
    stalls: u64,
    stalled: u64,
    longest_busy: u64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Host<'a> {
    pub host: &'a str,
    pub requests: u64,
    pub stalls: u64,
    pub stalled_ms: f64,
    pub lag_max_ms: f64,
}

#[derive(Default)]
pub struct Hosts {
    totals: BTreeMap<String, Totals>,
    pub has_dropped: bool,
}

impl Hosts {
    pub fn add(&mut self, record: &Record) {
        let Some(host) = record.origin.short_host() else { return };
        if self.totals.len() >= MOST_HOSTS && !self.totals.contains_key(&host) {
            self.has_dropped = true;
            return;
        }
        let totals = self.totals.entry(host).or_default();
        totals.requests = totals.requests.saturating_add(record.counters.requests);
        totals.stalls = totals.stalls.saturating_add(record.stalls.count);
        totals.stalled = totals.stalled.saturating_add(record.stalls.total_ns);
        totals.longest_busy = totals.longest_busy.max(record.series.get(&Series::Busy).map_or(0, |busy| busy.max));
    }

    /// The most stalled first.
    pub fn list(&self) -> Vec<Host<'_>> {
        let mut hosts = Vec::from_iter(&self.totals);
        hosts.sort_by_key(|(_, totals)| std::cmp::Reverse((totals.stalled, totals.longest_busy)));
        let hosts = hosts.into_iter().map(|(host, &Totals { requests, stalls, stalled, longest_busy })| Host {
            host,
            requests,
            stalls,
            stalled_ms: to_ms(stalled),
            lag_max_ms: to_ms(longest_busy),
        });
        hosts.collect()
    }
}
