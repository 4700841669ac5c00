//! The first reading of a side: which threads it has, and roughly what each did when.

use std::collections::BTreeMap;

use crate::model::line::record::{Origin, Record};
use crate::model::series::Series;
use crate::recording::merge::{Merge, Outcome};
use crate::recording::read::Sink;

/// Beyond this many, a thread's neighbouring intervals share a step.
const MOST_STEPS: usize = 512;

/// One or more neighbouring intervals of a thread. Instants are epoch milliseconds, and times nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub from: f64,
    pub to: f64,
    pub elapsed: f64,
    /// Busy, and not starved.
    pub own: f64,
    pub requests: f64,
    pub longest_block: f64,
}

impl Step {
    fn of(record: &Record) -> Self {
        let (busy, longest) = record.series.get(&Series::Busy).map_or((0, 0), |busy| (busy.total, busy.max));
        Self {
            from: record.from,
            to: record.to,
            elapsed: record.elapsed() as f64,
            own: busy.saturating_sub(record.counters.starved) as f64,
            requests: record.counters.requests as f64,
            longest_block: longest as f64,
        }
    }

    pub fn joined(self, other: Self) -> Self {
        Self {
            from: self.from.min(other.from),
            to: self.to.max(other.to),
            elapsed: self.elapsed + other.elapsed,
            own: self.own + other.own,
            requests: self.requests + other.requests,
            longest_block: self.longest_block.max(other.longest_block),
        }
    }
}

pub struct Thread {
    pub id: String,
    pub origin: Origin,
    pub startup: u64,
    pub total: Step,
    pub steps: BTreeMap<u32, Step>,
    doublings: u32,
}

impl Thread {
    pub fn step_of(&self, seq: u32) -> u32 {
        seq >> self.doublings
    }

    fn add(&mut self, key: u32, step: Step) {
        self.steps.entry(key).and_modify(|kept| *kept = kept.joined(step)).or_insert(step);
    }

    fn double_steps(&mut self) {
        self.doublings += 1;
        std::mem::take(&mut self.steps).into_iter().for_each(|(key, step)| self.add(key / 2, step));
    }
}

#[derive(Default)]
pub struct Survey {
    pub whole: Merge,
    pub threads: BTreeMap<String, Thread>,
}

impl Sink for Survey {
    fn inflated(&self) -> u64 {
        self.whole.inflated()
    }

    fn add(&mut self, record: &Record) -> Outcome {
        let outcome = self.whole.add(record);
        if outcome != Outcome::Merged {
            return outcome;
        }
        let step = Step::of(record);
        let known =
            self.threads.entry(record.run.clone()).and_modify(|thread| thread.total = thread.total.joined(step));
        let thread = known.or_insert_with(|| Thread {
            id: record.run.clone(),
            origin: record.origin.clone(),
            startup: 0,
            total: step,
            steps: BTreeMap::new(),
            doublings: 0,
        });
        thread.startup = thread.startup.max(record.startup_ns);
        thread.add(thread.step_of(record.seq), step);
        while thread.steps.len() > MOST_STEPS {
            thread.double_steps();
        }
        outcome
    }
}
