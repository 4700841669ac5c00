//! The second reading of a side: each role's steady intervals, merged, and in batches within runs.

use std::collections::BTreeMap;

use super::outcomes::{Ledger, Lost, Outcomes, Part};
use super::roles::{Role, runs};
use super::side_by_side::{Census, SideBySide};
use super::statistics::Resampled;
use super::sums::{Batch, LoopSums, RouteSums, Sum};
use super::survey::{Step, Thread};
use super::warmup::{Startup, Warmup};
use crate::model::line::record::Record;
use crate::recording::merge::{Merge, Outcome};
use crate::recording::read::Sink;

/// Neighbouring intervals resemble each other, so a side's are joined into at most this many batches.
const MOST_BATCHES: usize = 24;

/// One side of one role.
pub struct Steady {
    pub merge: Merge,
    pub startup: Startup,
    /// Only of a fleet.
    pub census: Option<Census>,
    runs: Vec<Vec<Batch>>,
}

impl Steady {
    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    pub fn batches(&self) -> usize {
        self.runs.iter().map(Vec::len).sum()
    }

    pub fn of_loop(&self) -> Resampled<LoopSums> {
        self.of_runs(self.runs.iter().map(|run| run.iter().map(|batch| &batch.of_loop).collect()).collect())
    }

    pub fn of_route(&self, route: &str) -> Resampled<RouteSums> {
        self.of_runs(
            self.runs.iter().map(|run| run.iter().filter_map(|batch| batch.routes.get(route)).collect()).collect(),
        )
    }

    pub fn outcomes_of(&self, route: &str) -> Outcomes {
        Outcomes::of_all(self.runs.iter().flatten().filter_map(|batch| Some(&batch.routes.get(route)?.outcomes)))
    }

    pub fn resampled<T: Sum>(&self, of_batch: impl Fn(&Batch) -> Option<T>) -> Resampled<T> {
        let runs = Vec::from_iter(self.runs.iter().map(|run| Vec::from_iter(run.iter().filter_map(&of_batch))));
        self.of_runs(runs.iter().map(|run| run.iter().collect()).collect())
    }

    fn of_runs<T: Sum>(&self, runs: Vec<Vec<&T>>) -> Resampled<T> {
        Resampled::of(runs).of_processes(self.census.map(|census| census.processes))
    }
}

struct Placed<'a> {
    thread: &'a Thread,
    role: usize,
    run: usize,
    batch_by_step: BTreeMap<u32, usize>,
    ledger: Ledger,
}

#[derive(Default)]
pub struct SteadyReading<'a> {
    pub roles: Vec<Steady>,
    threads: BTreeMap<&'a str, Placed<'a>>,
    /// Finds the damaged and repeated ones among the other lines.
    left_out: Merge,
}

/// In proportion to each batch's requests.
fn spread(lost: Lost, route: &str, batches: &mut [Batch]) {
    let parts = Vec::from_iter(batches.iter_mut().filter_map(|batch| Some(&mut batch.routes.get_mut(route)?.outcomes)));
    let (requests, count) = (parts.iter().map(|part| part.requests).sum::<f64>(), parts.len() as f64);
    for part in parts {
        part.add_lost(lost, if requests > 0.0 { part.requests / requests } else { 1.0 / count });
    }
}

fn middle(step: &Step) -> f64 {
    (step.from + step.to) / 2.0
}

/// The instants at which each batch after the first begins, so that all have about as many steps.
fn boundaries(threads: &[(&Thread, Vec<(u32, Step)>)], most: usize) -> Vec<f64> {
    let mut instants = Vec::from_iter(threads.iter().flat_map(|(_, steps)| steps).map(|(_, step)| middle(step)));
    instants.sort_by(f64::total_cmp);
    let batches = threads.iter().map(|(_, steps)| steps.len()).max().unwrap_or(0).min(most);
    let mut boundaries = Vec::from_iter((1..batches).map(|batch| instants[batch * instants.len() / batches]));
    boundaries.dedup();
    boundaries.retain(|&instant| instant > instants[0]);
    boundaries
}

impl<'a> SteadyReading<'a> {
    pub fn plan(&mut self, role: &Role<'a>, side: usize, warmup: &Warmup, fleet: Option<SideBySide>) {
        let steady_steps = |thread| match fleet {
            Some(fleet) => fleet.steady(thread, role.job.serves_requests, warmup),
            None => warmup.steady(thread, role.job.serves_requests),
        };
        let steady_run = |threads: &[&'a Thread]| {
            let steady = threads.iter().map(|&thread| (thread, steady_steps(thread)));
            Some(Vec::from_iter(steady.filter(|(_, steps)| !steps.is_empty()))).filter(|run| !run.is_empty())
        };
        let planned = match fleet {
            Some(_) => Vec::from_iter(role.threads[side].chunks(1).filter_map(steady_run)),
            None => Vec::from_iter(runs(&role.threads[side]).filter_map(steady_run)),
        };
        let firsts = Vec::from_iter(planned.iter().flatten().map(|(thread, steps)| (*thread, steps[0].0)));
        let mut runs = vec![Vec::new(); planned.len().min(MOST_BATCHES)];
        for (index, threads) in planned.iter().enumerate() {
            let (run, boundaries) = (index % runs.len(), boundaries(threads, MOST_BATCHES / runs.len()));
            runs[run].resize(boundaries.len() + 1, Batch::default());
            for (thread, steps) in threads {
                let batch = |step| boundaries.partition_point(|&boundary| boundary <= middle(step));
                let batch_by_step = steps.iter().map(|(key, step)| (*key, batch(step))).collect();
                self.threads.insert(
                    &thread.id,
                    Placed { thread, role: self.roles.len(), run, batch_by_step, ledger: Ledger::default() },
                );
            }
        }
        let startup = Startup::of(&firsts, |thread| fleet.map_or(1, |fleet| fleet.processes_in(thread)));
        let census = fleet.map(|fleet| fleet.census(&role.threads[side], &planned.concat()));
        self.roles.push(Steady { merge: Merge::default(), startup, census, runs });
    }

    /// Adds the requests that were lost, which only all of a thread's lines tell.
    pub fn finished(mut self) -> Self {
        for placed in self.threads.values() {
            for (route, lost) in placed.ledger.lost() {
                spread(lost, route, &mut self.roles[placed.role].runs[placed.run]);
            }
        }
        self
    }

    /// Whether an interval comes before its thread's steady part. A thread that has none is all warm-up.
    pub fn is_in_warmup(&self, thread: &str, instant: f64) -> bool {
        let began = |placed: &Placed| Some(placed.thread.steps[placed.batch_by_step.keys().next()?].from);
        self.threads.get(thread).and_then(began).is_none_or(|began| instant < began)
    }
}

impl Sink for SteadyReading<'_> {
    fn inflated(&self) -> u64 {
        self.roles.iter().map(|role| role.merge.inflated()).sum::<u64>() + self.left_out.inflated()
    }

    fn add(&mut self, record: &Record) -> Outcome {
        let Some(placed) = self.threads.get_mut(&*record.run) else { return Outcome::Merged };
        let (steady, step) = (&mut self.roles[placed.role], placed.thread.step_of(record.seq));
        let Some(&batch) = placed.batch_by_step.get(&step) else {
            let part = if placed.batch_by_step.range(..step).next().is_some() { Part::Idle } else { Part::Warmup };
            if record.elapsed() == 0 && part == Part::Idle {
                return steady.merge.add(record);
            }
            if self.left_out.add(record) == Outcome::Merged {
                placed.ledger.add(record, part);
            }
            return Outcome::Merged;
        };
        let outcome = steady.merge.add(record);
        if outcome == Outcome::Merged {
            steady.runs[placed.run][batch].add(record, &steady.merge);
            placed.ledger.add(record, Part::Steady);
        }
        outcome
    }
}
