//! Where task time goes, however short the tasks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::stack::{Frame, Stack, hotspot_at};
use super::to_ms;

pub const HEAVIEST_HOTSPOTS: usize = 20;

/// A function's running total.
#[derive(Clone, Debug)]
pub struct HotspotTotal {
    pub id: u64,
    pub total: u64,
    /// Where most of its time came from.
    pub route: Option<Arc<str>>,
    /// From the function that it mostly calls, if any, outwards.
    pub stack: Arc<Stack>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hotspot<S = Arc<Stack>> {
    #[serde(flatten)]
    pub frame: Frame,
    pub total_ms: f64,
    pub route: Option<Arc<str>>,
    pub stack: S,
}

/// What was added between two lists that are in the order of their ids.
pub fn since(newer: &[HotspotTotal], older: &[HotspotTotal]) -> Vec<HotspotTotal> {
    let added = newer.iter().filter_map(|hotspot| {
        let before = older.binary_search_by_key(&hotspot.id, |each| each.id).map_or(0, |at| older[at].total);
        (hotspot.total > before).then(|| HotspotTotal { total: hotspot.total - before, ..hotspot.clone() })
    });
    added.collect()
}

pub fn rank<S>(mut totals: Vec<HotspotTotal>, show: impl Fn(&Arc<Stack>) -> S) -> Vec<Hotspot<S>> {
    totals.sort_by_key(|hotspot| std::cmp::Reverse(hotspot.total));
    let hotspots = totals.into_iter().filter_map(|HotspotTotal { total, route, stack, .. }| {
        let frame = stack.sites().get(hotspot_at(stack.sites()))?.frame().clone();
        Some(Hotspot { frame, total_ms: to_ms(total), route, stack: show(&stack) })
    });
    hotspots.take(HEAVIEST_HOTSPOTS).collect()
}
