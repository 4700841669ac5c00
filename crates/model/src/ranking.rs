//! Ranks the functions that held the loop, with one entry for each operation.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::incident::{Blocker, WORST_BLOCKERS};
use super::recurrence::{Stretch, keep_worst};
use super::series::Phase;
use super::stack::{FunctionId, Stack};
use super::to_ms;

/// What one function has been charged with.
#[derive(Clone, Debug)]
pub struct Charge {
    pub stack: Arc<Stack>,
    pub phase: Phase,
    /// Where most of its time came from.
    pub route: Option<Arc<str>>,
    pub count: u64,
    /// Tasks whose samples parted below this function.
    pub mixed: u64,
    pub total: u64,
    pub max: u64,
    /// On the monotonic clock. A merge has none.
    pub stretch: Option<Stretch>,
    /// Of `count`, the blocks in threads where it recurs. Only a span can tell.
    pub recurred: u64,
}

impl Charge {
    pub fn new(stack: Arc<Stack>, phase: Phase) -> Self {
        Self { stack, phase, route: None, count: 0, mixed: 0, total: 0, max: 0, stretch: None, recurred: 0 }
    }

    pub fn is_recurring(&self) -> bool {
        self.recurred > self.count / 2
    }

    pub fn function(&self) -> Option<FunctionId> {
        self.stack.culprit().map(|site| site.function)
    }

    pub fn absorb(&mut self, other: &Self) {
        if other.total > self.total {
            self.route.clone_from(&other.route);
        }
        self.count = self.count.saturating_add(other.count);
        self.recurred = self.recurred.saturating_add(other.recurred);
        self.total = self.total.saturating_add(other.total);
        self.max = self.max.max(other.max);
    }

    fn mean(&self) -> u64 {
        self.total / self.count.max(1)
    }

    /// If it also runs beneath `parent`, both may be views of one operation.
    fn is_about_as_long_as(&self, parent: &Self) -> bool {
        self.count > 0 && self.mean() / 2 <= parent.mean() && parent.mean() / 2 <= self.mean()
    }
}

/// For each function whose samples parted, the charges that have it on their stack. Each stack is walked once.
fn beneath_parents(charges: &[Charge]) -> BTreeMap<FunctionId, Vec<usize>> {
    let parents = charges.iter().filter(|charge| charge.mixed > 0).filter_map(Charge::function);
    let mut beneath = BTreeMap::from_iter(parents.map(|function| (function, Vec::new())));
    for (at, charge) in charges.iter().enumerate() {
        for site in charge.stack.sites() {
            if let Some(found) = beneath.get_mut(&site.function).filter(|found| found.last() != Some(&at)) {
                found.push(at);
            }
        }
    }
    beneath
}

/// A short task gets two or three samples, so chance decides whether they agree on a leaf or only
/// on its caller. Over many tasks one of the two readings wins, and takes the other's charges.
pub fn fold_operations(charges: &mut Vec<Charge>) {
    // One of a library's functions can be the culprit of calls to several others.
    let keys: Vec<_> = charges.iter().map(|charge| charge.stack.culprit().map(|site| site.key())).collect();
    for later in 0..charges.len() {
        if let Some(first) = keys[..later].iter().position(|key| *key == keys[later]) {
            let charge = charges[later].clone();
            charges[first].absorb(&charge);
            charges[later].count = 0;
        }
    }
    let beneath = beneath_parents(charges);
    for parent in 0..charges.len() {
        if charges[parent].mixed == 0 || charges[parent].count == 0 {
            continue;
        }
        let mut leaves = charges[parent].function().and_then(|id| beneath.get(&id)).cloned().unwrap_or_default();
        leaves.retain(|&leaf| leaf != parent && charges[leaf].is_about_as_long_as(&charges[parent]));
        let Some(&main_leaf) = leaves.iter().max_by_key(|&&leaf| charges[leaf].count) else { continue };
        let in_leaves: u128 = leaves.iter().map(|&leaf| u128::from(charges[leaf].count)).sum();
        let in_main_leaf = u128::from(charges[main_leaf].count);
        let (winner, losers) = if charges[main_leaf].count > charges[parent].count && in_main_leaf * 10 >= in_leaves * 9
        {
            (main_leaf, vec![parent])
        } else if u128::from(charges[parent].mixed) * 4 >= in_leaves {
            (parent, leaves)
        } else {
            continue;
        };
        for loser in losers {
            let charge = charges[loser].clone();
            charges[winner].absorb(&charge);
            charges[loser].count = 0;
        }
    }
    charges.retain(|charge| charge.count > 0);
}

pub fn rank<S>(mut charges: Vec<Charge>, mut show: impl FnMut(&Arc<Stack>) -> S) -> Vec<Blocker<S>> {
    fold_operations(&mut charges);
    keep_worst(&mut charges, WORST_BLOCKERS, |charge| charge.total, Charge::is_recurring);
    let blockers = charges.iter().filter_map(|charge| {
        Some(Blocker {
            frame: charge.stack.culprit()?.frame().clone(),
            count: charge.count,
            total_ms: to_ms(charge.total),
            max_ms: to_ms(charge.max),
            recurring: charge.is_recurring(),
            phase: charge.phase,
            caller: charge.stack.caller().cloned(),
            route: charge.route.clone(),
            stack: show(&charge.stack),
        })
    });
    blockers.collect()
}
