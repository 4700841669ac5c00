//! Each route's running totals.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Serialize;

use super::slowest_log::SlowestLog;
use super::unanswered::Unanswered;
use crate::model::counts::Recorder;
use crate::model::requests::{JOB_FAILED, NO_STATUS, OpenRequests, RequestIds, ShownRequest, TimedRequest};
use crate::model::routes::{FinishedRequest, MOST_ROUTES, RouteTotals};
use crate::model::statuses::Status;

/// Ids wait for their request until the next snapshot or the one after it.
const MOST_EARLY_IDS: usize = 512;

/// What a warning says.
#[derive(Debug, Serialize)]
pub struct UnansweredRequests {
    pub route: Arc<str>,
    pub count: u64,
    pub oldest: ShownRequest,
}

/// The requests that have ended since the last snapshot.
struct Ended {
    count: u64,
    total: u64,
    longest: u64,
    errors: u64,
    abandoned: u64,
    statuses: [u64; Status::COUNT],
}

impl Ended {
    const NONE: Self = Self { count: 0, total: 0, longest: 0, errors: 0, abandoned: 0, statuses: [0; Status::COUNT] };
}

struct Entry {
    totals: Arc<RouteTotals>,
    ended: Ended,
    durations: Recorder,
    slowest: SlowestLog,
    unanswered: Unanswered,
    changed: bool,
}

impl Entry {
    fn add_ended(&mut self, ids: RequestIds) {
        let (totals, ended) = (Arc::make_mut(&mut self.totals), std::mem::replace(&mut self.ended, Ended::NONE));
        self.slowest.add(&mut totals.slowest, totals.duration.count, &TimedRequest { duration: ended.longest, ids });
        totals.errors += ended.errors;
        totals.abandoned += ended.abandoned;
        totals.statuses.extend(Status::all().zip(ended.statuses));
        let duration = &mut totals.duration;
        duration.count += ended.count;
        duration.total = duration.total.saturating_add(ended.total);
        duration.max = duration.max.max(ended.longest);
        self.durations.update(&mut duration.counts);
        self.changed = true;
    }
}

#[derive(Default)]
pub struct RouteTable {
    entries: Vec<Entry>,
    /// By route and duration, latest first.
    early_ids: VecDeque<((u16, u64), RequestIds)>,
    pub unrouted: u64,
}

impl RouteTable {
    pub fn announce(&mut self, name: Arc<str>) {
        if self.entries.len() < MOST_ROUTES {
            self.entries.push(Entry {
                totals: Arc::new(RouteTotals { name, ..RouteTotals::default() }),
                ended: Ended::NONE,
                durations: Recorder::default(),
                slowest: SlowestLog::default(),
                unanswered: Unanswered::default(),
                changed: true,
            });
        }
    }

    pub fn name(&self, route: Option<u16>) -> Option<&Arc<str>> {
        self.entries.get(usize::from(route?)).map(|entry| &entry.totals.name)
    }

    #[inline]
    pub fn record(&mut self, &FinishedRequest { route, status, abandoned, duration, .. }: &FinishedRequest) {
        let Some(Entry { ended, durations, unanswered, .. }) = self.entries.get_mut(usize::from(route)) else { return };
        ended.count += 1;
        ended.total = ended.total.saturating_add(duration);
        ended.longest = ended.longest.max(duration);
        ended.errors += u64::from(matches!(status, NO_STATUS | JOB_FAILED | 500..));
        ended.abandoned += u64::from(abandoned);
        if let Some(status) = Status::of(status) {
            ended.statuses[status.index()] += 1;
        }
        if status != NO_STATUS {
            unanswered.note_answer(duration);
        }
        durations.record(duration, 1);
    }

    /// Gives the ids of the request that took exactly this long, before or after it is recorded.
    pub fn identify(&mut self, route: u16, duration: u64, ids: RequestIds) {
        let Some(entry) = self.entries.get_mut(usize::from(route)) else { return };
        if entry.slowest.identify(duration, &ids) {
            entry.slowest.write_to(&mut Arc::make_mut(&mut entry.totals).slowest);
            entry.changed = true;
        }
        self.early_ids.truncate(MOST_EARLY_IDS - 1);
        self.early_ids.push_front(((route, duration), ids));
    }

    /// A route that is left out has none open.
    pub fn set_open(&mut self, census: Vec<OpenRequests>) {
        self.entries.iter_mut().for_each(|entry| entry.unanswered.set_open(OpenRequests::default()));
        for open in census {
            if let Some(entry) = self.entries.get_mut(usize::from(open.route)) {
                entry.unanswered.set_open(open);
            }
        }
    }

    pub fn charge(&mut self, route: Option<u16>, time: u64) {
        match route.and_then(|route| self.entries.get_mut(usize::from(route))) {
            Some(entry) => {
                (Arc::make_mut(&mut entry.totals).loop_time, entry.changed) = (entry.totals.loop_time + time, true)
            }
            None => self.unrouted += time,
        }
    }

    /// Brings the ages of open requests up to now, and gives what is due to be warned of.
    pub fn age_open(&mut self, now: u64, hang_after: u64) -> Vec<UnansweredRequests> {
        let age = |entry: &mut Entry| {
            let open = entry.unanswered.open_at(now, hang_after);
            if open != entry.totals.open {
                (Arc::make_mut(&mut entry.totals).open, entry.changed) = (open, true);
            }
            let RouteTotals { name, open, .. } = &*entry.totals;
            let oldest =
                open.oldest_unanswered.as_ref().filter(|_| entry.unanswered.take_turn_to_warn(now, hang_after))?;
            Some(UnansweredRequests { route: Arc::clone(name), count: open.unanswered, oldest: oldest.shown() })
        };
        self.entries.iter_mut().filter_map(age).collect()
    }

    pub fn take_if_changed(&mut self) -> Option<Vec<Arc<RouteTotals>>> {
        let mut has_changed = false;
        for (route, entry) in (0..).zip(&mut self.entries) {
            if entry.ended.count > 0 {
                let known = self.early_ids.iter().find(|(key, _)| *key == (route, entry.ended.longest));
                entry.add_ended(known.map(|(_, ids)| ids.clone()).unwrap_or_default());
            }
            has_changed |= std::mem::take(&mut entry.changed);
        }
        has_changed.then(|| self.entries.iter().map(|entry| Arc::clone(&entry.totals)).collect())
    }
}

#[cfg(test)]
mod tests;
