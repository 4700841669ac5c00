//! The bounded table of functions that have held the loop.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::blame::Blame;
use super::requests::RouteVote;
use crate::model::SECOND;
use crate::model::incident::WORST_BLOCKERS;
use crate::model::offenders::Offenders;
use crate::model::ranking::Charge;
use crate::model::recurrence::Stretch;
use crate::model::series::Phase;
use crate::model::snapshot::BlockerTotals;
use crate::model::stack::{FunctionId, Stack};

const MOST_BLOCKERS: usize = 64;
const MOST_PATHS: usize = 16;
const MOST_PEAKS: usize = 16;
const UNSAMPLED_EXPIRES_AFTER: u64 = 10 * SECOND;

struct Entry {
    blocker: Arc<BlockerTotals>,
    operation: FunctionId,
    last_charged: u64,
    /// The paths to and through the function that is shown, by their hashes, and their times. The first is shown.
    paths: Vec<(u64, u64)>,
    /// By how much time the function that is shown leads the others of its operation.
    lead: u64,
    routes: RouteVote,
}

impl Entry {
    fn recurs(&self, now: u64) -> bool {
        let Charge { count, stretch, .. } = self.blocker.charge;
        stretch.is_some_and(|stretch| stretch.recurs(count, now.saturating_sub(stretch.first)))
    }
}

/// Adds time to a path, and says whether that has moved it to the front. A new one takes the lightest one's place.
fn becomes_heaviest(paths: &mut Vec<(u64, u64)>, stack: &Stack, time: u64) -> bool {
    let path = Vec::from_iter(stack.sites().iter().map(|site| site.function));
    let line = stack.culprit().map(|site| site.generated.line);
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((path, line));
    let shown = paths.first().map(|&(hash, _)| hash);
    let at = paths.iter().position(|&(known, _)| known == hash).unwrap_or_else(|| {
        paths.truncate(MOST_PATHS - 1);
        paths.push((hash, 0));
        paths.len() - 1
    });
    paths[at].1 += time;
    paths.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    shown != Some(paths[0].0)
}

/// Tasks that went unsampled, which the next sampled task of their phase and length stands for.
#[derive(Clone, Copy, Default)]
pub struct Unsampled {
    pub count: u64,
    pub total: u64,
    last_at: u64,
}

#[derive(Default)]
pub struct BlockerTable {
    entries: Vec<Entry>,
    pub offenders: Offenders,
    next_id: u64,
    unsampled: [[Unsampled; 8]; Phase::ALL.len()],
    changed: bool,
}

impl BlockerTable {
    fn class(&mut self, phase: Phase, duration: u64, now: u64) -> &mut Unsampled {
        let classes = &mut self.unsampled[phase as usize];
        let class = &mut classes[((duration >> 21).max(1).ilog2() as usize).min(classes.len() - 1)];
        if now.saturating_sub(class.last_at) > UNSAMPLED_EXPIRES_AFTER {
            *class = Unsampled::default();
        }
        class
    }

    pub fn note_unsampled(&mut self, phase: Phase, duration: u64, now: u64) {
        let class = self.class(phase, duration, now);
        *class = Unsampled { count: class.count + 1, total: class.total + duration, last_at: now };
    }

    pub fn take_unsampled(&mut self, phase: Phase, duration: u64, now: u64) -> Unsampled {
        std::mem::take(self.class(phase, duration, now))
    }

    /// Returns what it was charged under.
    pub fn charge(&mut self, blame: &Blame, phase: Phase, stands_for: Unsampled, now: u64) -> Option<FunctionId> {
        let stack = Stack::new(blame.sites.clone());
        let operation = stack.operation()?;
        self.offenders.charge(&blame.sites, 1 + stands_for.count, blame.duration + stands_for.total, now);
        let known = self.entries.iter().position(|entry| entry.operation == operation);
        let index = known.unwrap_or_else(|| self.open(operation, Arc::clone(&stack), phase, now));

        let entry = &mut self.entries[index];
        entry.last_charged = now;
        let BlockerTotals { charge, peaks, next_at, .. } = Arc::make_mut(&mut entry.blocker);
        std::mem::take(next_at).get_or_init(|| now);
        charge.stretch = Some(charge.stretch.unwrap_or(Stretch::at(now)).with(Stretch::at(now)));
        let is_shown_function = charge.function() == stack.culprit().map(|site| site.function);
        let takes_over = !is_shown_function && blame.duration > entry.lead;
        entry.lead = if is_shown_function { entry.lead + blame.duration } else { entry.lead.abs_diff(blame.duration) };
        if takes_over {
            entry.paths.clear();
        }
        if (is_shown_function || takes_over) && becomes_heaviest(&mut entry.paths, &stack, blame.duration) {
            (charge.stack, charge.phase) = (stack, phase);
        }
        charge.count += 1 + stands_for.count;
        charge.mixed += u64::from(blame.mixed) * (1 + stands_for.count);
        charge.total += blame.duration + stands_for.total;
        charge.max = charge.max.max(blame.duration);

        peaks.retain(|&(_, peak)| peak > blame.duration);
        peaks.push((charge.count, blame.duration));
        if peaks.len() > MOST_PEAKS {
            // Merge the two closest peaks, keeping the larger duration and the later count.
            let closest = (1..peaks.len()).min_by_key(|&later| peaks[later - 1].1 - peaks[later].1).unwrap_or(1);
            peaks[closest - 1].0 = peaks.remove(closest).0;
        }
        self.changed = true;
        Some(operation)
    }

    pub fn credit_route(&mut self, operation: FunctionId, route: Option<&Arc<str>>, time: u64) {
        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.operation == operation) {
            entry.routes.add(&mut Arc::make_mut(&mut entry.blocker).charge.route, route, time);
            self.changed = true;
        }
    }

    fn open(&mut self, operation: FunctionId, stack: Arc<Stack>, phase: Phase, now: u64) -> usize {
        if self.entries.len() == MOST_BLOCKERS {
            // The worst of all time stay, and as many that have recurred since they were first seen.
            // Of the rest the stalest goes, so a new offender can always enter.
            self.entries.sort_by_key(|entry| std::cmp::Reverse(entry.blocker.charge.total));
            self.entries[WORST_BLOCKERS..].sort_by_key(|entry| !entry.recurs(now));
            let recurring = self.entries[WORST_BLOCKERS..].iter().take_while(|entry| entry.recurs(now));
            let kept = WORST_BLOCKERS + recurring.take(WORST_BLOCKERS).count();
            self.entries[kept..].sort_by_key(|entry| std::cmp::Reverse(entry.last_charged));
            self.entries.pop();
        }
        self.next_id += 1;
        let blocker = BlockerTotals::new(self.next_id, Charge::new(stack, phase));
        self.entries.push(Entry {
            blocker,
            operation,
            last_charged: 0,
            paths: Vec::new(),
            lead: 0,
            routes: RouteVote::default(),
        });
        self.entries.len() - 1
    }

    pub fn take_if_changed(&mut self) -> Option<Vec<Arc<BlockerTotals>>> {
        std::mem::take(&mut self.changed).then(|| self.entries.iter().map(|entry| Arc::clone(&entry.blocker)).collect())
    }
}
