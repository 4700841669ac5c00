//! Fits an interval's stacks and samples into a line's `profile`, the most telling first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use serde::Serialize;

use super::profile::{RecordedProfile, SampleGroup, StackIndex};
use crate::hotspots::HEAVIEST_HOTSPOTS;
use crate::profile::{Fold, Labels, Profile, ProfileSample};
use crate::shorten;
use crate::stack::{Site, Stack};

/// Set aside with each stack, for its index and time among the samples.
const SAMPLE_BYTES: usize = 16;
/// A hang may be the last that is heard of a process, so this much of its stack is kept however full the line is.
const BLOCK_DEPTH: usize = 32;

pub fn json_length(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

#[derive(Default)]
struct Table<T> {
    rows: Vec<T>,
    indexes: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash + Serialize> Table<T> {
    fn index_of(&mut self, row: T, bytes: &mut usize) -> u32 {
        *self.indexes.entry(row).or_insert_with_key(|row| {
            *bytes += json_length(row) + 1;
            self.rows.push(row.clone());
            self.rows.len() as u32 - 1
        })
    }

    fn truncate(&mut self, length: usize) {
        self.rows.drain(length..).for_each(|row| _ = self.indexes.remove(&row));
    }
}

#[derive(Default)]
struct Packer {
    strings: Table<String>,
    functions: Table<[u32; 4]>,
    frames: Table<Vec<u32>>,
    /// Each stack's frames, outermost first, and its row.
    stacks: Vec<(Vec<u32>, Vec<u32>)>,
    bytes: usize,
}

impl Packer {
    fn string(&mut self, text: &str) -> u32 {
        self.strings.index_of(shorten::name(text).into_owned(), &mut self.bytes)
    }

    fn frame(&mut self, site: &Site) -> u32 {
        let (generated, shown) = (&site.generated, site.frame());
        let function = [self.string(&generated.function), self.string(&generated.file), site.start.0, site.start.1];
        let mut row = vec![self.functions.index_of(function, &mut self.bytes), generated.line, generated.column];
        if shown != generated {
            row.extend([self.string(&shown.function), self.string(&shown.file), shown.line, shown.column]);
        }
        self.frames.index_of(row, &mut self.bytes)
    }

    /// Gives the stack's index, unless adding it would take the tables past `limit` bytes.
    fn stack(&mut self, sites: &[Arc<Site>], limit: usize) -> Option<StackIndex> {
        let (strings, functions, frames, bytes) =
            (self.strings.rows.len(), self.functions.rows.len(), self.frames.rows.len(), self.bytes);
        let fitting = |site: &Arc<Site>| Some(self.frame(site)).filter(|_| self.bytes <= limit.max(bytes));
        let path: Option<Vec<u32>> = sites.iter().rev().map(fitting).collect();
        let index = path.and_then(|path| self.path(path, limit));
        if index.is_none() {
            self.strings.truncate(strings);
            self.functions.truncate(functions);
            self.frames.truncate(frames);
            self.bytes = bytes;
        }
        index
    }

    fn stack_at_any_cost(&mut self, sites: &[Arc<Site>]) -> StackIndex {
        self.stack(sites, usize::MAX).expect("there is no limit")
    }

    fn path(&mut self, path: Vec<u32>, limit: usize) -> Option<StackIndex> {
        let known = self.stacks.iter().position(|(known, _)| *known == path);
        known.or_else(|| {
            let shared =
                self.stacks.iter().map(|(known, _)| known.iter().zip(&path).take_while(|(a, b)| a == b).count());
            let (shared, Reverse(base)) = shared.zip((0..).map(Reverse)).max().unwrap_or_default();
            let row = [&[base, shared as u32], &path[shared..]].concat();
            self.bytes += json_length(&row) + 1 + SAMPLE_BYTES;
            (self.bytes <= limit).then(|| self.stacks.push((path, row))).map(|()| self.stacks.len() - 1)
        })
    }
}

/// Gives the profile in about `budget` bytes, and the index in it of each of `incidents` and then of `block`.
pub fn pack(
    profile: &Profile,
    incidents: &[&Stack],
    block: Option<&Stack>,
    budget: usize,
) -> (RecordedProfile<'static>, Vec<StackIndex>) {
    let mut packer = Packer::default();
    // Room for whole stacks is given out only once every incident and hotspot can be told apart.
    let mut indexes: Vec<_> =
        incidents.iter().map(|stack| packer.stack_at_any_cost(&shorten::to_operation(stack))).collect();
    indexes.extend(block.map(|stack| packer.stack_at_any_cost(&shorten::to_depth(stack, BLOCK_DEPTH))));
    let budget = budget.max(packer.bytes + budget / 2);
    let hotspots = profile.by_hotspot();
    let heaviest = || hotspots.iter().take(HEAVIEST_HOTSPOTS).map(|(_, sample)| sample);
    heaviest().for_each(|sample| _ = packer.stack(&sample.folded(Fold::HotspotAndCallee).sites, budget));
    let bare: HashMap<_, _> = (hotspots.iter())
        .filter_map(|(_, sample)| Some((sample.hotspot(), packer.stack(&sample.folded(Fold::Hotspot).sites, budget)?)))
        .collect();

    let for_incidents = budget - budget.saturating_sub(packer.bytes) / 4;
    for (stack, index) in incidents.iter().zip(&mut indexes) {
        *index = packer.stack(stack.sites(), for_incidents).unwrap_or(*index);
    }
    heaviest().for_each(|sample| _ = packer.stack(&sample.sites, budget));

    let mut samples: Vec<&ProfileSample> = profile.samples().collect();
    samples.sort_by_key(|sample| Reverse(sample.time));
    let mut groups: BTreeMap<(&Labels, bool), BTreeMap<StackIndex, u64>> = BTreeMap::new();
    for sample in samples {
        let whole = packer.stack(&sample.sites, budget);
        let stack = whole
            .or_else(|| packer.stack(&sample.folded(Fold::HotspotAndCallee).sites, budget))
            .or_else(|| bare.get(&sample.hotspot()).copied())
            .unwrap_or_else(|| packer.stack_at_any_cost(&[]));
        let times = groups.entry((&sample.labels, sample.is_folded || whole.is_none())).or_default();
        *times.entry(stack).or_default() += sample.time;
    }

    let group = |((labels, folded), times): ((&Labels, bool), BTreeMap<StackIndex, u64>)| SampleGroup {
        labels: labels.clone(),
        folded,
        times: times.into_iter().collect(),
    };
    let recorded = RecordedProfile {
        strings: packer.strings.rows.into_iter().map(Into::into).collect(),
        functions: packer.functions.rows,
        frames: packer.frames.rows,
        stacks: packer.stacks.into_iter().map(|(_, row)| row).collect(),
        samples: groups.into_iter().map(group).collect(),
    };
    (recorded, indexes)
}
