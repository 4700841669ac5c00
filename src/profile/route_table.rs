//! Each route's running totals.

use std::sync::Arc;

use crate::model::counts::Recorder;
use crate::model::routes::{FinishedRequest, MOST_ROUTES, RouteTotals};

struct Entry {
    totals: Arc<RouteTotals>,
    durations: Recorder,
    changed: bool,
}

#[derive(Default)]
pub struct RouteTable {
    entries: Vec<Entry>,
    pub unrouted: u64,
}

impl RouteTable {
    pub fn announce(&mut self, name: Arc<str>) {
        if self.entries.len() < MOST_ROUTES {
            let totals = Arc::new(RouteTotals { name, ..RouteTotals::default() });
            self.entries.push(Entry { totals, durations: Recorder::default(), changed: true });
        }
    }

    pub fn name(&self, route: Option<u16>) -> Option<&Arc<str>> {
        self.entries.get(usize::from(route?)).map(|entry| &entry.totals.name)
    }

    pub fn record(&mut self, request: &FinishedRequest) {
        let Some(entry) = self.entries.get_mut(usize::from(request.route)) else { return };
        let RouteTotals { errors, duration, .. } = Arc::make_mut(&mut entry.totals);
        *errors += u64::from(request.failed);
        duration.count += 1;
        duration.total = duration.total.saturating_add(request.duration);
        duration.max = duration.max.max(request.duration);
        entry.durations.record(request.duration, 1);
        entry.changed = true;
    }

    pub fn charge(&mut self, route: Option<u16>, time: u64) {
        match route.and_then(|route| self.entries.get_mut(usize::from(route))) {
            Some(entry) => {
                (Arc::make_mut(&mut entry.totals).loop_time, entry.changed) = (entry.totals.loop_time + time, true)
            }
            None => self.unrouted += time,
        }
    }

    pub fn take_if_changed(&mut self) -> Option<Vec<Arc<RouteTotals>>> {
        self.entries.iter().any(|entry| entry.changed).then_some(())?;
        for entry in self.entries.iter_mut().filter(|entry| entry.changed) {
            entry.durations.update(&mut Arc::make_mut(&mut entry.totals).duration.counts);
            entry.changed = false;
        }
        Some(self.entries.iter().map(|entry| Arc::clone(&entry.totals)).collect())
    }
}
