//! Which blockers a change brought, and which it made worse.

use serde::Serialize;

use super::same_code::Roots;
use crate::model::incident::Blocker;
use crate::model::ranking::{Charge, fold_operations, rank};
use crate::model::snapshot::Span;
use crate::model::stack::{ANONYMOUS, Frame};
use crate::model::{MILLISECOND, SECOND};

/// Below this share of elapsed time, a function is as likely to have been caught by a hiccup of the machine.
const LEAST_SHARE: f64 = 0.002;
const LEAST_COUNT: u64 = 3;
/// Shorter blocks may have lain just under the length at which a task is looked at.
const LEAST_MEAN: f64 = 4.5 * MILLISECOND as f64;
/// One block of this length is enough.
const LONG_BLOCK: u64 = 50 * MILLISECOND;
/// A function has grown if the lag that it causes has, by this factor.
const GROWTH: f64 = 3.0;
const LONGER: f64 = 1.5;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocking {
    pub mean_ms: f64,
    /// For each thread.
    pub per_second: f64,
}

impl Blocking {
    fn of<'a>(charges: impl Iterator<Item = &'a Charge>, span: Span) -> Self {
        let (count, total) =
            charges.fold((0.0, 0.0), |(count, total), each| (count + each.count as f64, total + each.total as f64));
        Self {
            mean_ms: total / f64::max(count, 1.0) / MILLISECOND as f64,
            per_second: count * SECOND as f64 / span.elapsed().max(1) as f64,
        }
    }

    /// Lag grows with the square of a block's length.
    fn lag(self) -> f64 {
        self.per_second * self.mean_ms.powi(2)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GrownBlocker {
    #[serde(flatten)]
    pub blocker: Blocker,
    pub before: Blocking,
    pub after: Blocking,
}

/// Each list has the most time first.
#[derive(Default)]
pub struct BlockerChanges {
    pub new: Vec<Blocker>,
    pub grown: Vec<GrownBlocker>,
}

fn culprit(charge: &Charge) -> Option<&Frame> {
    charge.stack.culprit().map(|site| site.frame())
}

/// Chance decides whether an operation is charged to a function or to the caller that its samples share.
fn is_same_operation(old: &Charge, new: &Charge, roots: &Roots) -> bool {
    culprit(old).zip(culprit(new)).is_some_and(|(before, after)| {
        roots.is_same(before, after)
            || (old.mixed > 0 && new.stack.frames().any(|frame| roots.is_same(before, frame)))
            || (new.mixed > 0 && old.stack.frames().any(|frame| roots.is_same(frame, after)))
    })
}

/// A port may move a function to another file. It then keeps its name and its route.
fn may_have_moved(old: &Charge, new: &Charge) -> bool {
    let name = |charge| culprit(charge).map(|frame| &*frame.function).filter(|&name| name != ANONYMOUS);
    old.route.is_some() && old.route == new.route && name(old).is_some() && name(old) == name(new)
}

impl BlockerChanges {
    pub fn of(spans: [Span; 2], roots: &Roots) -> Self {
        let mut changes = Self::default();
        if !spans.iter().all(|span| span.newer.features.stacks) {
            return changes;
        }
        let (known, mut charges) = (spans[0].charges(), spans[1].charges());
        fold_operations(&mut charges);
        let lag =
            |charges: &[Charge], span| charges.iter().map(|each| Blocking::of([each].into_iter(), span).lag()).sum();
        let (lag_before, lag_after): (f64, f64) = (lag(&known, spans[0]), lag(&charges, spans[1]));
        let is_gone =
            Vec::from_iter(known.iter().map(|old| !charges.iter().any(|new| is_same_operation(old, new, roots))));
        for charge in &charges {
            let is_it = |&(old, &is_gone): &(&Charge, &bool)| {
                is_same_operation(old, charge, roots) || (is_gone && may_have_moved(old, charge))
            };
            let before = Blocking::of(known.iter().zip(&is_gone).filter(is_it).map(|(old, _)| old), spans[0]);
            let after = Blocking::of([charge].into_iter(), spans[1]);
            let is_frequent =
                charge.count >= LEAST_COUNT && charge.total as f64 >= LEAST_SHARE * spans[1].elapsed() as f64;
            // Unless all blockers together cause more lag, this one only got the blame that another had before.
            let adds_lag =
                lag_after - lag_before >= after.lag() / 2.0 && after.lag() >= (lag_before / 4.0).max(lag_after / 20.0);
            let is_notable = charge.max >= LONG_BLOCK
                || (is_frequent && adds_lag && after.mean_ms * MILLISECOND as f64 >= LEAST_MEAN);
            let Some(blocker) = rank(vec![charge.clone()], Clone::clone).pop().filter(|_| is_notable) else { continue };
            if before.per_second == 0.0 {
                changes.new.push(blocker);
            } else if after.lag() >= GROWTH * before.lag() {
                changes.grown.push(GrownBlocker { blocker, before, after });
            }
        }
        changes.new.sort_by(|a, b| b.total_ms.total_cmp(&a.total_ms));
        changes.grown.sort_by(|a, b| b.blocker.total_ms.total_cmp(&a.blocker.total_ms));
        changes
    }

    pub fn has_longer_blocks(&self) -> bool {
        !self.new.is_empty() || self.grown.iter().any(|grown| grown.after.mean_ms >= LONGER * grown.before.mean_ms)
    }
}
