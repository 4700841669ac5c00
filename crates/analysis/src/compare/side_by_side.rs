//! What is different when two versions run side by side. docs/canary.md explains it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::survey::{Step, Survey, Thread};
use super::warmup::{Steps, Warmup, has_start, quantile};

#[derive(Default, Deserialize)]
pub struct Fleet {
    /// `None` for recordings.
    #[serde(skip)]
    pub scraping: Option<Scraping>,
}

pub struct Scraping {
    /// How many processes were added up under each thread's id.
    pub sizes: HashMap<String, usize>,
    pub slice_ms: f64,
    pub health: [Health; 2],
    /// Of the buckets of a route's durations, in nanoseconds.
    pub route_bounds: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Health {
    /// A process and those that took its place are one.
    pub targets: usize,
    pub restarts: usize,
    /// At the end, while they were still meant to run.
    pub silent: usize,
}

/// The time in which both sides ran, in epoch milliseconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Overlap {
    pub from: f64,
    pub to: f64,
}

/// A fleet whose recordings have been surveyed.
#[derive(Clone, Copy)]
pub struct SideBySide<'a> {
    pub fleet: &'a Fleet,
    pub overlap: Overlap,
    /// How often more evidence comes.
    pub step_ms: f64,
}

/// Lines are not written at the same instants, so sides that have only just met may seem not to have.
const MAY_MISS_BY_STEPS: f64 = 2.0;

/// A process's first line may hold all of its start, and its last is cut short.
fn usual_step_ms(surveys: [&Survey; 2]) -> f64 {
    let steps = surveys.iter().flat_map(|side| side.threads.values()).flat_map(|thread| thread.steps.values());
    quantile(steps.map(|step| step.to - step.from), 0.5)
}

impl<'a> SideBySide<'a> {
    pub fn of(fleet: &'a Fleet, surveys: [&Survey; 2]) -> Result<Self, String> {
        if let Some(services) =
            surveys.iter().filter_map(|side| side.whole.labels.get("service")).find(|it| it.len() > 1)
        {
            let services = Vec::from_iter(services.iter().map(String::as_str)).join(", ");
            return Err(format!("a side has more than one service ({services}); choose with --where service=NAME"));
        }
        let totals = surveys.map(|side| side.threads.values().map(|thread| thread.total).reduce(Step::joined));
        let [Some(before), Some(after)] = totals else { return Err("a side has no recording in that time".into()) };
        let (from, to) = (before.from.max(after.from), before.to.min(after.to));
        let step_ms = fleet.scraping.as_ref().map_or_else(|| usual_step_ms(surveys), |scraping| scraping.slice_ms);
        if from > to + MAY_MISS_BY_STEPS * step_ms && fleet.scraping.is_none() {
            return Err("the versions did not run side by side; `loopscope compare` judges one after the other".into());
        }
        Ok(Self { fleet, overlap: Overlap { from: from.min(to), to }, step_ms })
    }

    pub fn is_scraped(self) -> bool {
        self.fleet.scraping.is_some()
    }

    /// Traffic changes through the day, so only the time in which both sides met it counts.
    pub fn steady(self, thread: &Thread, serves_requests: bool, warmup: &Warmup) -> Steps {
        // `--warmup` counts from a process's start, and not from where `--since` cut it.
        let warmup = if has_start(thread) { warmup } else { &Warmup::Given(0.0) };
        let mut steps = warmup.steady(thread, serves_requests);
        steps.retain(|(_, step)| (self.overlap.from..=self.overlap.to).contains(&((step.from + step.to) / 2.0)));
        steps
    }

    pub fn processes_in(self, thread: &Thread) -> usize {
        self.fleet.scraping.as_ref().and_then(|scraping| scraping.sizes.get(&thread.id)).copied().unwrap_or(1)
    }

    /// `steady` has each thread that is compared.
    pub fn census(self, all: &[&Thread], steady: &[(&Thread, Steps)]) -> Census {
        Census {
            processes: steady.iter().map(|(thread, _)| self.processes_in(thread)).sum(),
            steps: steady.iter().map(|(_, steps)| steps.len()).max().unwrap_or(0),
            is_absent: all.is_empty(),
        }
    }
}

/// One side of one role.
#[derive(Clone, Copy, Debug)]
pub struct Census {
    pub processes: usize,
    /// The steady ones of the process that has the most. Many processes do not make up for a short time.
    pub steps: usize,
    /// No process has this role, as when none has been sent a request.
    pub is_absent: bool,
}
