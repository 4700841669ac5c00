//! The bounded table of where all task time goes, by the innermost function of the application's own code.

use std::collections::HashMap;
use std::sync::Arc;

use super::requests::RouteVote;
use crate::model::hotspots::HotspotTotal;
use crate::model::stack::{FunctionId, Site, Stack, hotspot_at};

const MOST_HOTSPOTS: usize = 384;

struct Entry {
    hotspot: HotspotTotal,
    last_charged: u64,
    /// The line, and the function called there, of the stack that is shown...
    shown: (u32, Option<FunctionId>),
    /// ...and by how much time it leads all others. One that has most of the time always ends up ahead.
    lead: u64,
    routes: RouteVote,
}

#[derive(Default)]
pub struct HotspotTable {
    entries: HashMap<FunctionId, Entry>,
    next_id: u64,
    changed: bool,
}

impl HotspotTable {
    pub fn charge(&mut self, sites: &[Arc<Site>], time: u64, now: u64) {
        let at = hotspot_at(sites);
        let Some(site) = sites.get(at) else { return };
        let from_callee = &sites[at.saturating_sub(1)..];
        let view = (site.generated.line, (at > 0).then(|| from_callee[0].function));
        if self.entries.len() == MOST_HOTSPOTS && !self.entries.contains_key(&site.key()) {
            self.evict();
        }
        let entry = self.entries.entry(site.key()).or_insert_with(|| {
            self.next_id += 1;
            let hotspot =
                HotspotTotal { id: self.next_id, total: 0, route: None, stack: Stack::new(from_callee.to_vec()) };
            Entry { hotspot, last_charged: now, shown: view, lead: 0, routes: RouteVote::default() }
        });
        if entry.shown == view {
            entry.lead += time;
        } else if entry.lead >= time {
            entry.lead -= time;
        } else {
            (entry.hotspot.stack, entry.shown, entry.lead) =
                (Stack::new(from_callee.to_vec()), view, time - entry.lead);
        }
        (entry.hotspot.total, entry.last_charged, self.changed) = (entry.hotspot.total + time, now, true);
    }

    pub fn credit_route(&mut self, sites: &[Arc<Site>], route: Option<&Arc<str>>, time: u64) {
        if let Some(entry) = sites.get(hotspot_at(sites)).and_then(|site| self.entries.get_mut(&site.key())) {
            entry.routes.add(&mut entry.hotspot.route, route, time);
            self.changed = true;
        }
    }

    /// The heavier half stays. Of the rest the stalest go, so that a new hotspot can always enter.
    fn evict(&mut self) {
        let mut entries: Vec<_> = self.entries.drain().collect();
        entries.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.hotspot.total));
        entries[MOST_HOTSPOTS / 2..].sort_by_key(|(_, entry)| std::cmp::Reverse(entry.last_charged));
        self.entries.extend(entries.into_iter().take(MOST_HOTSPOTS * 7 / 8));
    }

    /// In the order of their ids.
    pub fn take_if_changed(&mut self) -> Option<Vec<HotspotTotal>> {
        std::mem::take(&mut self.changed).then(|| {
            let mut hotspots: Vec<_> = self.entries.values().map(|entry| entry.hotspot.clone()).collect();
            hotspots.sort_unstable_by_key(|hotspot| hotspot.id);
            hotspots
        })
    }
}
