//! A line's `stalls`, `blockers` and `block`. Their stacks are in its profile, and they hold only the indexes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::profile::{StackIndex, Unfolded};
use crate::incident::{Block, Cause, Stall};
use crate::ranking::Charge;
use crate::recurrence::Stretch;
use crate::series::Phase;
use crate::{shorten, to_ms};

/// Stands in until the profile has been packed, into the room that the rest of the line leaves.
pub(super) const UNPACKED: StackIndex = 0;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedStalls {
    pub count: u64,
    pub total_ns: u64,
    pub by_cause: BTreeMap<Cause, u64>,
    pub recent: Vec<Stall<StackIndex>>,
    /// Those of the interval's longest stalls that are not among the recent ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Stall<StackIndex>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedBlocker<'a> {
    count: u64,
    mixed: u64,
    total_ns: u64,
    max_ns: u64,
    /// When its first and its last block ended, after the interval's start.
    ends_ns: [u64; 2],
    phase: Phase,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    route: Option<Cow<'a, str>>,
    pub(super) stack: StackIndex,
}

impl RecordedBlocker<'_> {
    /// `start` is the interval's, on the monotonic clock.
    pub(super) fn of(charge: &Charge, start: u64) -> Self {
        let Charge { count, mixed, total: total_ns, max: max_ns, phase, .. } = *charge;
        let Stretch { first, last } = charge.stretch.unwrap_or(Stretch::at(start));
        let ends_ns = [first, last].map(|end| end.saturating_sub(start));
        let route = charge.route.as_deref().map(|route| shorten::name(route).into_owned().into());
        Self { count, mixed, total_ns, max_ns, ends_ns, phase, route, stack: UNPACKED }
    }

    pub fn to_charge(&self, profile: &Unfolded) -> Charge {
        let Self { count, mixed, total_ns: total, max_ns: max, phase, .. } = *self;
        let route = self.route.as_deref().map(|route| shorten::name(route).into());
        Charge { route, count, mixed, total, max, ..Charge::new(profile.stack(self.stack), phase) }
    }

    pub fn stretch_from(&self, start: u64) -> Stretch {
        let [first, last] = self.ends_ns.map(|after| start.saturating_add(after));
        Stretch { first, last }
    }
}

/// A block that is still going on has no iteration to be counted in, so lines describe it apart.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedBlock {
    pub started_at: f64,
    pub blocked_ms: f64,
    /// It has reached `hangAfterMs`.
    pub is_hang: bool,
    pub phase: Option<Phase>,
    pub stack: Option<StackIndex>,
}

impl RecordedBlock {
    pub(super) fn of(&Block { started_at, blocked, is_hang, phase, ref stack }: &Block) -> Self {
        Self { started_at, blocked_ms: to_ms(blocked), is_hang, phase, stack: stack.as_ref().map(|_| UNPACKED) }
    }
}
