//! Stack samples, kept until it is known which task they belong to.

use std::sync::Arc;

use crate::model::stack::{Frame, Site, WASM, calls};

const MOST_SAMPLES: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub at: u64,
    /// The stretch of the task that the sample stands for.
    pub weight: u64,
    /// An interrupt that had to wait for a native call to return.
    pub late: bool,
    /// It ended the wait for a sparse look, because its task had grown long.
    pub came_early: bool,
    pub in_drain: bool,
    pub phase: Option<crate::model::series::Phase>,
    /// Taken in a collection, or between two frames: it says nothing, and its stretch is shared out.
    pub is_blank: bool,
    /// Taken outside every task.
    pub is_native: bool,
    /// Differs from one microtask or tick to the next, where it is known.
    pub job: Option<u64>,
    /// The start of its task, or zero.
    pub task_since: u64,
    /// The token in its context, which may be anybody's.
    pub request: crate::model::routes::RequestToken,
    /// `None` until it has been decided.
    pub owner: Option<super::owner::Owner>,
    pub sites: Vec<Arc<Site>>,
}

impl Sample {
    pub fn in_next_tick(&self) -> bool {
        let runs_ticks =
            |site: &Arc<Site>| site.generated.is_nodes() && &*site.generated.function == "processTicksAndRejections";
        !self.in_drain && self.sites.iter().any(runs_ticks)
    }

    /// The outermost function outside Node: the callback, or the function that was resumed.
    pub fn root(&self) -> Option<&Arc<Site>> {
        self.sites.iter().rfind(|site| !site.generated.is_nodes())
    }

    /// Many samples of a queue that refills itself land between two entries, and say nothing about either.
    pub fn fell_between_jobs(&self) -> bool {
        let in_queues_own_code = |site: &Arc<Site>| {
            ["node:internal/process/task_queues", "node:internal/async_hooks", "node:internal/fixed_queue"]
                .contains(&&*site.generated.file)
        };
        !self.late && (self.in_drain || self.in_next_tick()) && self.sites.iter().all(in_queues_own_code)
    }

    pub fn is_telling(&self) -> bool {
        !self.is_blank && !self.fell_between_jobs()
    }

    /// A late sample is taken at the first interruptible point after a native call, which may be the
    /// entry of an innocent function. Its leaf stands only if it was seen running beforehand.
    pub fn discount_unproven_leaf(&mut self, earlier: &[Sample]) {
        let Some(leaf) = self.sites.first().filter(|leaf| self.late && !leaf.generated.is_nodes()) else { return };
        if !earlier.iter().any(|sample| !sample.late && calls(&sample.sites, leaf.function)) {
            self.sites.remove(0);
        }
    }
}

/// WebAssembly has no file, so it is counted with the dependency, or the part of Node, that called it.
pub fn give_wasm_to_callers(sites: &mut [Arc<Site>]) {
    let mut file: Arc<str> = WASM.into();
    for index in (0..sites.len()).rev() {
        if &*sites[index].generated.file != WASM {
            continue;
        }
        if let Some(caller) = sites.get(index + 1).map(|site| &site.generated).filter(|it| !it.file.starts_with(WASM)) {
            file = match caller.package() {
                Some(_) => format!("{WASM}{}", caller.file).into(),
                None if caller.is_nodes() => Arc::clone(&caller.file),
                None => WASM.into(),
            };
        }
        let function = Arc::clone(&sites[index].generated.function);
        sites[index] = Site::of_frame(Frame { function, file: Arc::clone(&file), line: 0, column: 0 });
        sites[index].set_original(None);
    }
}

/// In the order in which they were taken.
#[derive(Default)]
pub struct Samples {
    all: Vec<Sample>,
    /// The instant from which samples are new, or have changed, since `take_fresh` was last called.
    fresh_from: Option<u64>,
}

impl Samples {
    pub fn push(&mut self, sample: Sample) {
        if self.all.len() == MOST_SAMPLES {
            // The sample whose neighbours are closest is missed least.
            let gap =
                |&at: &usize| (self.all[at].is_telling(), self.all[at + 1].at.saturating_sub(self.all[at - 1].at));
            let at = (1..MOST_SAMPLES - 1).min_by_key(gap).unwrap_or(0);
            let removed = self.all.remove(at);
            self.all[at].weight += removed.weight * u64::from(removed.is_telling());
        }
        self.fresh_from.get_or_insert(sample.at);
        self.all.push(sample);
    }

    pub fn last(&self) -> Option<&Sample> {
        self.all.last()
    }

    pub fn at_mut(&mut self, instant: u64) -> Option<&mut Sample> {
        self.fresh_from = Some(self.fresh_from.map_or(instant, |from| from.min(instant)));
        self.all.iter_mut().rfind(|sample| sample.at == instant)
    }

    pub fn take_fresh(&mut self) -> &[Sample] {
        let from = self.fresh_from.take();
        self.since(from.unwrap_or(u64::MAX))
    }

    pub fn since(&self, instant: u64) -> &[Sample] {
        &self.all[self.all.partition_point(|sample| sample.at < instant)..]
    }

    pub fn take_before(&mut self, instant: u64) -> Vec<Sample> {
        self.all.drain(..self.all.partition_point(|sample| sample.at < instant)).collect()
    }
}
