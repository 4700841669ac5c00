//! Decides from a task's stack samples which functions its time belongs to.

use crate::model::MICROSECOND;
use crate::model::message::Task;
use crate::model::stack::{Frame, calls, culprit};

/// An interruptible thread answers in microseconds. After this long it was inside a native call.
pub const LATE: u64 = 500 * MICROSECOND;
/// A function is shared by the samples when it is on the stack for this share of their weight.
const SHARED: f64 = 0.8;

#[derive(Clone, Debug)]
pub struct Sample {
    pub requested_at: u64,
    /// `requested_at` plus any collections that the request waited for.
    pub counts_from: u64,
    /// The stretch of the task that the sample stands for.
    pub weight: u64,
    pub late: bool,
    pub in_drain: bool,
    pub frames: Vec<Frame>,
}

impl Sample {
    fn in_next_tick(&self) -> bool {
        let runs_ticks = |frame: &Frame| frame.function == "processTicksAndRejections" && !frame.is_application();
        !self.in_drain && self.frames.iter().any(runs_ticks)
    }

    fn root(&self) -> Option<&Frame> {
        self.frames.iter().rfind(|frame| frame.is_application())
    }

    /// Most samples of a queue that refills itself land between two entries, and say nothing about either.
    pub fn fell_between_jobs(&self) -> bool {
        !self.late && self.root().is_none() && (self.in_drain || self.in_next_tick())
    }

    /// A late sample is taken at the first interruptible point after a native call, which may be the
    /// entry of an innocent function. Its leaf stands only if it was seen running beforehand.
    pub fn discount_unproven_leaf(&mut self, earlier: &[Sample]) {
        let Some(leaf) = self.frames.first().filter(|leaf| self.late && leaf.is_application()) else { return };
        if !earlier.iter().any(|sample| !sample.late && calls(&sample.frames, leaf)) {
            self.frames.remove(0);
        }
    }
}

/// One callback's, or one resumed function's, part of a task.
#[derive(Clone, Debug)]
pub struct Blame {
    /// Innermost first; the first application frame is the function to blame.
    pub frames: Vec<Frame>,
    /// The first and last line of that function that the samples showed.
    pub lines: (u32, u32),
    pub duration: u64,
    pub in_drain: bool,
    pub late: bool,
    /// The samples parted below the blamed function.
    pub mixed: bool,
}

fn weight<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> f64 {
    samples.into_iter().map(|sample| sample.weight as f64).sum()
}

/// The share of the time outside drains that the samples saw in the nextTick queue.
pub fn next_tick_share(samples: &[Sample]) -> f64 {
    let outside_drains = || samples.iter().filter(|sample| !sample.in_drain);
    weight(outside_drains().filter(|sample| sample.in_next_tick())) / weight(outside_drains()).max(1.0)
}

/// Splits the task's time, less GC, among the sampled callbacks. Heaviest first.
pub fn apportion(task: &Task, samples: &[Sample]) -> Vec<Blame> {
    let without_gc = 1.0 - task.in_gc as f64 / task.duration().max(1) as f64;
    let mut blames = Vec::new();
    for (in_drain, time) in [(true, task.in_microtasks), (false, task.duration().saturating_sub(task.in_microtasks))] {
        let mut rest: Vec<&Sample> =
            samples.iter().filter(|sample| sample.in_drain == in_drain && !sample.fell_between_jobs()).collect();
        // Samples with no application frame keep their weight, so that nobody else is charged for their time.
        let time_per_weight = time as f64 * without_gc / weight(rest.iter().copied()).max(1.0);
        while let Some(root) = rest.iter().find_map(|sample| sample.root()) {
            let group: Vec<&Sample>;
            (group, rest) = rest.iter().partition(|sample| sample.root().is_some_and(|own| own.same_function(root)));
            blames.extend(blame_shared_function(&group, time_per_weight));
        }
    }
    blames.sort_by_key(|blame| std::cmp::Reverse(blame.duration));
    blames
}

/// The group has one root, so the search for a shared function always ends.
fn blame_shared_function(group: &[&Sample], time_per_weight: f64) -> Option<Blame> {
    let total = weight(group.iter().copied());
    let through = |function: &Frame| weight(group.iter().copied().filter(|sample| calls(&sample.frames, function)));
    let shared_depth = |sample: &Sample| {
        sample.frames.iter().position(|frame| frame.is_application() && through(frame) >= SHARED * total)
    };
    let (sample, depth) = group.iter().filter_map(|&sample| Some((sample, shared_depth(sample)?))).min_by(
        |(a, a_depth), (b, b_depth)| {
            let callers = |sample: &Sample, depth| sample.frames.len() - depth;
            // The deepest function is the one that the fewest samples pass through, or failing that has more callers.
            through(&a.frames[*a_depth])
                .total_cmp(&through(&b.frames[*b_depth]))
                .then(callers(b, *b_depth).cmp(&callers(a, *a_depth)))
                .then(b.weight.cmp(&a.weight))
        },
    )?;
    let function = &sample.frames[depth];
    let is_leaf = |sample: &&Sample| culprit(&sample.frames).is_some_and(|leaf| leaf.same_function(function));
    let lines = group.iter().filter_map(|sample| sample.frames.iter().find(|frame| frame.same_function(function)));
    let lines = lines.fold((u32::MAX, 0), |(first, last), frame| (first.min(frame.line), last.max(frame.line)));
    Some(Blame {
        // Node's own frames above the function are kept: they name the native call.
        frames: sample.frames[if is_leaf(&sample) { 0 } else { depth }..].to_vec(),
        lines,
        duration: (total * time_per_weight) as u64,
        in_drain: sample.in_drain,
        late: weight(group.iter().copied().filter(|sample| sample.late)) * 2.0 > total,
        mixed: weight(group.iter().copied().filter(is_leaf)) < SHARED * total,
    })
}
