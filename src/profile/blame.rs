//! Decides from a task's stack samples which functions its time belongs to.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::owner::Owner;
use super::samples::Sample;
use crate::exchange::message::{FEW_MICROTASKS, MANY_MICROTASKS, Task};
use crate::model::stack::{FunctionId, Site, Stack, culprit_at};

/// A function is shared by the samples when it is on the stack for this share of their weight.
const SHARED: f64 = 0.8;

/// One callback's, or one resumed function's, part of a task.
#[derive(Clone, Debug)]
pub struct Blame {
    /// Innermost first, from the function to blame or the calls into Node that it made.
    pub sites: Vec<Arc<Site>>,
    pub duration: u64,
    pub in_drain: bool,
    pub late: bool,
    /// Whom the time was for, the heaviest first.
    pub owners: Vec<(Owner, u64)>,
    /// The samples parted below the blamed function.
    pub mixed: bool,
}

/// What the samples said about one task.
pub struct Findings {
    pub task: Task,
    /// The part that no function is blamed for: collections, and time without a CPU.
    pub nobodys: u64,
    /// Heaviest first.
    pub blames: Vec<Blame>,
    /// The share of the time outside drains that went to the nextTick queue.
    pub next_tick_share: f64,
    /// Whether the time in each queue went to many entries rather than to one long one.
    pub many_microtasks: bool,
    pub many_ticks: bool,
}

fn weight<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> f64 {
    samples.into_iter().map(|sample| sample.weight as f64).sum()
}

/// The share of the samples' weight that their longest entry of a queue has. `None` with too few to tell.
fn longest_job<'a>(samples: impl Iterator<Item = &'a Sample>) -> Option<f64> {
    let samples: Vec<_> = samples.collect();
    // V8's walk can miss the innermost function. So a rare sample in the queue's own code does not outweigh the ids.
    let ids = Vec::from_iter(samples.iter().filter_map(|sample| sample.job));
    let between_jobs = samples.iter().filter(|sample| !sample.is_blank && sample.fell_between_jobs()).count();
    if ids.len() >= 3 && ids.iter().all(|&id| id == ids[0]) && between_jobs * 10 <= samples.len() {
        return Some(1.0);
    }
    let mut job = None;
    let mut is_same_job = |sample: &Sample| {
        let before = job;
        job = sample.job.or(job);
        (before.is_none() || job == before) && (sample.is_blank || !sample.fell_between_jobs() || sample.in_drain)
    };
    let (mut longest, mut run) = (0.0, 0.0);
    for sample in &samples {
        run = sample.weight as f64 + if is_same_job(sample) { run } else { 0.0 };
        longest = f64::max(longest, run);
    }
    (samples.len() >= 3).then(|| longest / weight(samples))
}

impl Findings {
    pub fn new(task: Task, nobodys: u64, samples: &[Sample]) -> Self {
        let outside_drains = || samples.iter().filter(|sample| !sample.in_drain && !sample.is_blank);
        let ticks = || outside_drains().filter(|sample| sample.in_next_tick());
        let many_microtasks =
            match (task.microtasks.map(u64::from), longest_job(samples.iter().filter(|sample| sample.in_drain))) {
                (None, _) => true,
                (Some(..=FEW_MICROTASKS), _) => false,
                (Some(count), None) => count >= MANY_MICROTASKS,
                // Thousands of promises are worth a cure of their own, even beside the one long function that made them.
                (Some(count), Some(longest)) => longest < if count >= 1000 { 0.8 } else { 0.34 },
            };
        Self {
            task,
            nobodys,
            blames: apportion(&task, nobodys, samples),
            next_tick_share: weight(ticks()) / weight(outside_drains()).max(1.0),
            many_microtasks,
            many_ticks: longest_job(ticks()).is_some_and(|longest| longest < 0.5),
        }
    }
}

/// Each telling sample with the part of the task's time that it stands for. The probe knows how long the
/// drains took, so the samples inside and outside them are scaled apart.
pub fn shares<'a>(task: &Task, nobodys: u64, samples: &'a [Sample]) -> Vec<(&'a Sample, f64)> {
    let somebodys = 1.0 - nobodys as f64 / task.duration().max(1) as f64;
    let mut shares = Vec::new();
    for (in_drain, time) in [(true, task.in_microtasks), (false, task.duration().saturating_sub(task.in_microtasks))] {
        let telling = || samples.iter().filter(move |sample| sample.in_drain == in_drain && sample.is_telling());
        let time_per_weight = time as f64 * somebodys / weight(telling()).max(1.0);
        shares.extend(telling().map(|sample| (sample, sample.weight as f64 * time_per_weight)));
    }
    shares
}

/// Splits the task's time among the sampled callbacks. A sample with no frames keeps its time, so that
/// nobody else is charged for it.
fn apportion(task: &Task, nobodys: u64, samples: &[Sample]) -> Vec<Blame> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    // A late sample in Node's own code was taken after the culprit had returned.
    let names_someone = |sample: &Sample| sample.root().is_some() || !(sample.late || sample.sites.is_empty());
    for (sample, time) in shares(task, nobodys, samples).into_iter().filter(|(sample, _)| names_someone(sample)) {
        let key = (sample.in_drain, sample.root().map(|root| root.function));
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, group)) => group.push((sample, time)),
            None => groups.push((key, vec![(sample, time)])),
        }
    }
    let blame = |group: &[(&Sample, f64)]| blame_shared_function(group).map(|blame| name_by_longest_job(blame, group));
    let mut blames: Vec<_> = groups.iter().filter_map(|(_, group)| blame(group)).collect();
    blames.sort_by_key(|blame| std::cmp::Reverse(blame.duration));
    blames
}

/// A library runs all of an operation's microtasks through a few general functions. The longest
/// microtask, which usually made the others, says more about what the operation was.
fn name_by_longest_job(blame: Blame, group: &[(&Sample, f64)]) -> Blame {
    let jobs = group.chunk_by(|(a, _), (b, _)| a.job == b.job).filter(|job| job.len() >= 3 && job.len() < group.len());
    let longest = jobs.filter(|_| blame.in_drain).filter_map(blame_shared_function).max_by_key(|job| job.duration);
    let library_call = |blame: &Blame| {
        let stack = Stack::new(blame.sites.clone());
        stack.culprit()?.frame().package().and(stack.operation())
    };
    match longest {
        Some(job) if library_call(&job).is_some_and(|call| Some(call) == library_call(&blame)) => {
            Blame { sites: job.sites, ..blame }
        }
        _ => blame,
    }
}

/// The time of the samples that pass through a function, and how many callers its outermost call has had at most.
#[derive(Default)]
struct Through {
    time: f64,
    depth: usize,
    last_sample: Option<usize>,
}

/// The deepest function that is shared. Node's own count only for a group that has no others.
fn shared_function(group: &[(&Sample, f64)], total: f64) -> Option<FunctionId> {
    let mut through: HashMap<FunctionId, Through> = HashMap::new();
    for (index, (sample, time)) in group.iter().enumerate() {
        let is_all_nodes = sample.root().is_none();
        for (depth, site) in
            sample.sites.iter().rev().enumerate().filter(|(_, s)| is_all_nodes || !s.generated.is_nodes())
        {
            let entry = through.entry(site.function).or_default();
            if entry.last_sample.replace(index) != Some(index) {
                (entry.time, entry.depth) = (entry.time + time, entry.depth.max(depth));
            }
        }
    }
    let shared = through.iter().filter(|(_, through)| through.time >= SHARED * total);
    shared.max_by_key(|(function, through)| (through.depth, **function)).map(|(function, _)| *function)
}

fn by_owner(group: &[(&Sample, f64)]) -> Vec<(Owner, u64)> {
    let mut times = HashMap::<_, u64>::new();
    group.iter().for_each(|(sample, time)| *times.entry(sample.owner.unwrap_or_default()).or_default() += *time as u64);
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort_by_key(|&(owner, time)| std::cmp::Reverse((time, owner)));
    times
}

/// Keeps the samples of the kind that has the most time. Each comes with its time and an index into its sites, and
/// `kind_of` also says how much of that time counts.
fn keep_heaviest<K: Ord>(samples: &mut Vec<(&Sample, f64, usize)>, kind_of: impl Fn(&Sample, usize) -> (K, f64)) {
    let mut times = BTreeMap::<K, f64>::new();
    for &(sample, time, at) in samples.iter() {
        let (kind, share) = kind_of(sample, at);
        *times.entry(kind).or_default() += time * share;
    }
    if let Some((heaviest, _)) = times.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
        samples.retain(|&(sample, _, at)| kind_of(sample, at).0 == heaviest);
    }
}

fn blame_shared_function(group: &[(&Sample, f64)]) -> Option<Blame> {
    let time_of = |wanted: &dyn Fn(&Sample) -> bool| {
        group.iter().filter(|(sample, _)| wanted(sample)).map(|(_, time)| time).sum::<f64>()
    };
    let total = time_of(&|_| true);
    let function = shared_function(group, total)?;
    let is_leaf = |sample: &Sample| sample.sites[culprit_at(&sample.sites)].function == function;
    let mostly_leaf = time_of(&is_leaf) * 2.0 >= total;

    // The stack that is shown has the function's busiest line, and a known line before an unknown one.
    let shown_from = |sample: &Sample| match mostly_leaf {
        true => is_leaf(sample).then(|| culprit_at(&sample.sites)),
        false => sample.sites.iter().rposition(|site| site.function == function),
    };
    let mut on_path: Vec<_> =
        group.iter().filter_map(|&(sample, time)| Some((sample, time, shown_from(sample)?))).collect();
    let is_start = |site: &Site| (site.generated.line, site.generated.column) == site.start;
    keep_heaviest(&mut on_path, |sample, at| {
        (sample.sites[at].generated.line, if is_start(&sample.sites[at]) { 0.25 } else { 1.0 })
    });
    // From there it follows the heaviest call at each step inward, and then the heaviest caller outward.
    for direction in [-1, 1].into_iter().skip(usize::from(!mostly_leaf)) {
        for distance in 1.. {
            let function = |sample: &Sample, at: usize| {
                sample.sites.get(at.checked_add_signed(direction * distance)?).map(|site| site.function)
            };
            keep_heaviest(&mut on_path, |sample, at| (function(sample, at), 1.0));
            if on_path.len() < 2 || function(on_path[0].0, on_path[0].2).is_none() {
                break;
            }
        }
    }
    let &(sample, _, at) = on_path.last()?;
    Some(Blame {
        // Node's own frames above the function are kept: they name the native call.
        sites: sample.sites[if mostly_leaf { 0 } else { at }..].to_vec(),
        duration: total as u64,
        in_drain: sample.in_drain,
        late: time_of(&|sample| sample.late) * 2.0 > total,
        owners: by_owner(group),
        mixed: time_of(&is_leaf) < SHARED * total,
    })
}
