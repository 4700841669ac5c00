//! The recent past as a recording, from the snapshots that windows are read from. Those are thinned with age and keep
//! no stacks, so older lines are longer, and have only the stalls and blockers that the newest snapshot still has.

use std::sync::Arc;

use super::history::FINEST_STEP;
use crate::model::alert_episode::AlertEpisode;
use crate::model::incident::Stall;
use crate::model::line::alerts::{MOST_IN_A_LINE, shortened};
use crate::model::line::record::{Medium, Origin, Placement, Record};
use crate::model::profile::Profile;
use crate::model::ranking::Charge;
use crate::model::series::Series;
use crate::model::snapshot::{BlockerTotals, Snapshot, Span};

pub struct Dump {
    /// From `History::cuts`.
    pub cuts: Vec<Arc<Snapshot>>,
    /// The `run` of all its dumps, so that they count as one thread.
    pub thread: String,
    pub origin: Origin,
    pub alerts: Arc<Vec<AlertEpisode>>,
}

impl Dump {
    pub fn to_text(&self, mut profile_of: impl FnMut(Span) -> Profile) -> String {
        let Some(newest) = self.cuts.last() else { return String::new() };
        let line = |pair: &[Arc<Snapshot>]| {
            let (older, newer) = (&pair[0], with_stacks(pair[1].since(&pair[0]), newest));
            let (span, offset_ns) = (newer.since(older), older.elapsed());
            // Lines of two dumps then share a number only if they overlap.
            let seq = (offset_ns / FINEST_STEP) as u32;
            let until = if Arc::ptr_eq(&pair[1], newest) { f64::MAX } else { newer.at };
            let record = Record {
                placement: Some(Placement { medium: Medium::Dump, thread: self.thread.clone(), offset_ns }),
                alerts: self.alerts_between(span.from(), until),
                ..Record::of(span, &profile_of(span), None, &self.thread, seq, self.origin.clone())
            };
            record.to_line()
        };
        self.cuts.windows(2).map(line).collect()
    }

    fn alerts_between(&self, from: f64, until: f64) -> Vec<AlertEpisode> {
        let was_firing =
            |alert: &&AlertEpisode| alert.fired_at <= until && alert.resolved_at.is_none_or(|at| at > from);
        let as_then = |alert: &AlertEpisode| AlertEpisode {
            resolved_at: alert.resolved_at.filter(|&at| at <= until),
            ..shortened(alert)
        };
        self.alerts.iter().rev().filter(was_firing).take(MOST_IN_A_LINE).map(as_then).collect()
    }
}

/// The span's end, with what `Snapshot::as_start_of_span` took from it.
fn with_stacks(span: Span, newest: &Snapshot) -> Snapshot {
    let (end, longest_busy) = (span.newer, span.max(Series::Busy));
    let by_then = |stalls: &[(u64, Arc<Stall>)]| {
        Arc::new(stalls.iter().filter(|(number, _)| *number <= end.counters.stalls).cloned().collect())
    };
    let restored = |then: &Arc<BlockerTotals>| {
        let now = newest.blockers.iter().find(|now| now.id == then.id)?;
        // A later and longer block has taken the place of this span's longest, which leaves only a bound.
        let bounded = |&(count, peak): &(u64, u64)| match count > then.charge.count {
            true => (count, peak.min(longest_busy)),
            false => (count, peak),
        };
        Some(Arc::new(BlockerTotals {
            charge: Charge { stack: Arc::clone(&now.charge.stack), route: now.charge.route.clone(), ..then.charge },
            peaks: now.peaks.iter().map(bounded).collect(),
            ..BlockerTotals::clone(then)
        }))
    };
    Snapshot {
        recent_stalls: by_then(&newest.recent_stalls),
        long_stalls: by_then(&newest.long_stalls),
        blockers: Arc::new(end.blockers.iter().filter_map(restored).collect()),
        ..end.clone()
    }
}
