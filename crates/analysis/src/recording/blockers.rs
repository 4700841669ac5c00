//! The blockers of many lines, added up.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::routes::RouteShares;
use crate::model::from_ms;
use crate::model::line::profile::Unfolded;
use crate::model::line::record::Record;
use crate::model::ranking::Charge;
use crate::model::recurrence::{Stretch, keep_worst};
use crate::model::stack::{ANONYMOUS, FunctionId};

const MOST_CHARGES: usize = 1024;
/// Whether a blocker recurs is decided in the first so many threads that have it.
const MOST_THREADS_OF_A_BLOCKER: usize = 256;

struct Entry {
    charge: Charge,
    routes: RouteShares,
    /// Its blocks in each thread. Judged together, one start-up after another would pass for a recurrence.
    threads: BTreeMap<usize, (u64, Stretch)>,
}

#[derive(Default)]
pub struct MergedBlockers {
    entries: BTreeMap<FunctionId, Entry>,
    /// The time that each thread's lines cover.
    spans: Vec<Stretch>,
    /// Some were found without the sampler, which alone says where a function begins.
    has_startless: bool,
}

/// The charge keeps the stack of its worst case.
fn add_charge(charge: &mut Charge, more: &Charge) {
    if more.max > charge.max {
        (charge.stack, charge.phase) = (Arc::clone(&more.stack), more.phase);
    }
    charge.mixed = charge.mixed.saturating_add(more.mixed);
    charge.absorb(more);
}

/// A blocker of unknown start joins the one of known start that has its name and file, if there is just one.
fn join_startless(charges: impl Iterator<Item = Charge>) -> Vec<Charge> {
    let (mut placed, mut startless): (Vec<_>, Vec<_>) =
        charges.partition(|charge| charge.stack.culprit().is_some_and(|site| site.start != (0, 0)));
    let name = |charge: &Charge| {
        let frame = charge.stack.culprit()?.frame().clone();
        Some(((&*frame.function == ANONYMOUS).then_some(frame.line), frame.function, frame.file))
    };
    let mut by_name = HashMap::new();
    for (at, charge) in placed.iter().enumerate() {
        by_name.entry(name(charge)).and_modify(|only| *only = None).or_insert(Some(at));
    }
    startless.retain(|charge| {
        by_name.get(&name(charge)).copied().flatten().map(|at| add_charge(&mut placed[at], charge)).is_none()
    });
    [placed, startless].concat()
}

impl MergedBlockers {
    /// Threads are numbered in the order in which they come.
    pub fn add(&mut self, record: &Record, profile: &Unfolded, thread: usize) {
        let interval = Stretch::at(from_ms(record.from)).with(Stretch::at(from_ms(record.to)));
        match self.spans.get_mut(thread) {
            Some(span) => *span = span.with(interval),
            None => self.spans.push(interval),
        }
        for blocker in &record.blockers {
            let more = blocker.to_charge(profile);
            let Some(operation) = more.stack.operation() else { continue };
            let (route, time, count) = (more.route.clone(), more.total, more.count);
            let known = self.entries.entry(operation).and_modify(|entry| add_charge(&mut entry.charge, &more));
            let entry =
                known.or_insert(Entry { charge: more, routes: RouteShares::default(), threads: BTreeMap::new() });
            entry.charge.route = entry.routes.add(route, time);
            if entry.threads.len() < MOST_THREADS_OF_A_BLOCKER || entry.threads.contains_key(&thread) {
                let stretch = blocker.stretch_from(interval.first);
                let seen = entry.threads.entry(thread).or_insert((0, stretch));
                *seen = (seen.0.saturating_add(count), seen.1.with(stretch));
            }
            self.has_startless |= !record.features.sampler;
        }
        if self.entries.len() > MOST_CHARGES {
            let mut entries = Vec::from_iter(std::mem::take(&mut self.entries));
            let recurs = |(_, entry): &(_, Entry)| self.judged(entry).is_recurring();
            keep_worst(&mut entries, MOST_CHARGES / 2, |(_, entry)| entry.charge.total, recurs);
            self.entries = entries.into_iter().collect();
        }
    }

    fn judged(&self, Entry { charge, threads, .. }: &Entry) -> Charge {
        let (mut followed, mut recurred) = (0u64, 0u64);
        for (&thread, &(count, stretch)) in threads {
            followed = followed.saturating_add(count);
            if stretch.recurs(count, self.spans[thread].length()) {
                recurred = recurred.saturating_add(count);
            }
        }
        let scaled = u128::from(charge.count) * u128::from(recurred) / u128::from(followed.max(1));
        Charge { recurred: scaled as u64, ..charge.clone() }
    }

    pub fn charges(&self) -> Vec<Charge> {
        let charges = self.entries.values().map(|entry| self.judged(entry));
        if self.has_startless { join_startless(charges) } else { charges.collect() }
    }

    pub fn recurring_operations(&self) -> HashSet<FunctionId> {
        self.entries.iter().filter(|(_, entry)| self.judged(entry).is_recurring()).map(|(&id, _)| id).collect()
    }
}
