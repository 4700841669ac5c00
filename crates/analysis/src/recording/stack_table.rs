//! Stacks as a page gets them: each frame, and each path from an outermost frame, is stored once.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::model::profile::{Fold, ProfileSample, ROUTE_LABEL};
use crate::model::stack::{Frame, FunctionId, Site, hotspot_at};
use crate::model::to_ms;

/// A sample that comes after either of these is reached keeps only its hotspot.
const MOST_WHOLE_SAMPLES: usize = 20_000;
const MOST_SAMPLE_NODES: usize = 60_000;
/// After this, not even that.
const MOST_SAMPLES: usize = MOST_WHOLE_SAMPLES + 5_000;
const MOST_LINES_OF_A_FUNCTION: usize = 64;

/// Distinct values, numbered in the order in which they came.
pub struct Numbered<T> {
    pub values: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

impl<T: Serialize> Serialize for Numbered<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.values.serialize(serializer)
    }
}

/// The node of a stack's innermost frame. An empty stack has none.
pub type StackId = Option<u32>;

#[derive(Default, Serialize)]
pub struct StackTable {
    /// Each with a number that the frames of one function share.
    frames: Numbered<(Frame, u32)>,
    /// A caller's node, and a frame.
    nodes: Numbered<(StackId, u32)>,
    #[serde(skip)]
    functions: Numbered<FunctionId>,
}

impl StackTable {
    pub fn nodes(&self) -> usize {
        self.nodes.values.len()
    }

    fn push(&mut self, caller: StackId, frame: Frame, function: FunctionId) -> StackId {
        let frame = self.frames.number((frame, self.functions.number(function)));
        Some(self.nodes.number((caller, frame)))
    }

    pub fn add(&mut self, sites: &[Arc<Site>]) -> StackId {
        sites.iter().rev().fold(None, |caller, site| self.push(caller, site.frame().clone(), site.key()))
    }

    pub fn copy_from(&mut self, other: &Self, stack: StackId) -> StackId {
        let node = |id: StackId| id.map(|id| other.nodes.values[id as usize]);
        let path: Vec<_> = std::iter::successors(node(stack), |&(caller, _)| node(caller)).collect();
        path.into_iter().rev().fold(None, |caller, (_, frame)| {
            let (frame, function) = &other.frames.values[frame as usize];
            self.push(caller, frame.clone(), other.functions.values[*function as usize])
        })
    }
}

/// What tells samples apart. Only the hotspot keeps its line, which makes for far fewer of them.
#[derive(Default, Serialize)]
pub struct SampleTable {
    stacks: StackTable,
    /// A stack, its route, and whether it lacks its callers.
    samples: Vec<(StackId, Option<Arc<str>>, bool)>,
    /// By function's number: the line on which it begins, if that is known, and those that it was seen on.
    lines: Vec<BTreeSet<u32>>,
    /// For each sample, the one that has only its hotspot.
    #[serde(skip)]
    pub bare: Vec<u32>,
    #[serde(skip)]
    numbers: HashMap<u64, u32>,
}

impl SampleTable {
    pub fn number(&mut self, sample: &ProfileSample) -> u32 {
        let number = self.find_or_add(sample);
        self.lines.resize_with(self.stacks.functions.values.len(), BTreeSet::new);
        sample.sites.iter().filter(|site| !site.generated.is_nodes()).for_each(|site| self.note_lines(site));
        number
    }

    fn note_lines(&mut self, site: &Site) {
        let Some(&function) = self.stacks.functions.numbers.get(&site.key()) else { return };
        let lines = &mut self.lines[function as usize];
        // A source map is not applied to a function's start.
        let start = if std::ptr::eq(site.frame(), &site.generated) { site.start.0 } else { 0 };
        for line in [start, site.frame().line] {
            if line > 0 && lines.len() < MOST_LINES_OF_A_FUNCTION {
                lines.insert(line);
            }
        }
    }

    fn find_or_add(&mut self, sample: &ProfileSample) -> u32 {
        let (hotspot, route) = (hotspot_at(&sample.sites), sample.labels.get(ROUTE_LABEL));
        let mut hasher = DefaultHasher::new();
        (route, sample.is_folded, sample.sites.get(hotspot).map(|site| site.frame().line)).hash(&mut hasher);
        sample.sites.iter().for_each(|site| site.key().hash(&mut hasher));
        let key = hasher.finish();
        if let Some(&number) = self.numbers.get(&key) {
            return number;
        }

        let is_bare = sample.is_folded && sample.sites.len() <= 1;
        let bare = (!is_bare).then(|| self.find_or_add(&sample.folded(Fold::Hotspot)));
        let is_full = self.samples.len() >= MOST_WHOLE_SAMPLES || self.stacks.nodes() >= MOST_SAMPLE_NODES;
        if let Some(bare) = bare.filter(|_| is_full) {
            return bare;
        }
        if self.samples.len() >= MOST_SAMPLES && (route.is_some() || !sample.sites.is_empty()) {
            return self.find_or_add(&ProfileSample { is_folded: true, ..ProfileSample::default() });
        }
        let stack = sample.sites.iter().enumerate().rev().fold(None, |caller, (at, site)| {
            let line = if at == hotspot { site.frame().line } else { 0 };
            self.stacks.push(caller, Frame { line, column: 0, ..site.frame().clone() }, site.key())
        });
        let number = self.samples.len() as u32;
        self.samples.push((stack, route.cloned(), sample.is_folded));
        self.bare.push(bare.unwrap_or(number));
        self.numbers.insert(key, number);
        number
    }
}

/// What a flame graph is drawn from.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SampledTime {
    #[serde(flatten)]
    table: SampleTable,
    times_ms: Vec<f64>,
}

impl SampledTime {
    pub fn of<'a>(samples: impl Iterator<Item = &'a ProfileSample>) -> Self {
        let (mut heaviest_first, mut all) = (samples.collect::<Vec<_>>(), Self::default());
        heaviest_first.sort_by_key(|sample| Reverse(sample.time));
        for sample in heaviest_first {
            let number = all.table.number(sample) as usize;
            all.times_ms.resize(all.table.samples.len(), 0.0);
            all.times_ms[number] += to_ms(sample.time);
        }
        all
    }
}
