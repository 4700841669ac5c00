//! Sampled stacks and their time, in bounded memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::hotspots::HotspotTotal;
use super::series::Series;
use super::snapshot::Span;
use super::stack::{Frame, FunctionId, Site, Stack, hotspot_at};

/// What a sample takes up beside its frames, counted in frames.
const SAMPLE_OVERHEAD: usize = 8;

/// What tells samples of one stack apart, by name.
pub type Labels = BTreeMap<Arc<str>, Arc<str>>;
pub const ROUTE_LABEL: &str = "route";
pub const PHASE_LABEL: &str = "phase";
/// That of the stall that the sample was in, if it was in one.
pub const CAUSE_LABEL: &str = "cause";
/// As V8's own profiles have it.
pub const GARBAGE_COLLECTOR: &str = "(garbage collector)";

#[derive(Clone, Debug, Default)]
pub struct ProfileSample {
    /// Innermost first. Empty for time whose function there was no room for.
    pub sites: Vec<Arc<Site>>,
    pub labels: Labels,
    /// Only the frames at the hotspot are left, so the outermost is not where the task began.
    pub is_folded: bool,
    pub time: u64,
}

/// The samples between two instants, in epoch milliseconds.
pub struct TimedProfile {
    pub samples: Vec<ProfileSample>,
    pub from: f64,
    pub to: f64,
}

/// How much of a stack is left when there is no room for all of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    HotspotAndCallee,
    Hotspot,
    Nothing,
}

impl ProfileSample {
    /// No function is charged for collections, but a flame graph without them would hide their weight.
    pub fn of_collections(span: Span) -> Option<Self> {
        let time = Series::GC.into_iter().map(|series| span.total(series)).fold(0, u64::saturating_add);
        let site = || Site::of_frame(Frame { function: GARBAGE_COLLECTOR.into(), ..Frame::default() });
        (time > 0).then(|| Self { sites: vec![site()], time, ..Self::default() })
    }

    pub fn hotspot(&self) -> Option<FunctionId> {
        self.sites.get(hotspot_at(&self.sites)).map(|site| site.key())
    }

    pub fn folded(&self, fold: Fold) -> Self {
        let at = hotspot_at(&self.sites);
        let kept = match fold {
            Fold::HotspotAndCallee => at.saturating_sub(1)..at + 1,
            Fold::Hotspot => at..at + 1,
            Fold::Nothing => 0..0,
        };
        let sites = self.sites.get(kept).unwrap_or_default().to_vec();
        Self { sites, labels: self.labels.clone(), is_folded: true, time: self.time }
    }

    /// Such a sample stands for any line of its function.
    fn is_bare_hotspot(&self) -> bool {
        self.is_folded && self.sites.len() == 1
    }

    pub fn key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.labels, self.is_folded).hash(&mut hasher);
        if self.is_bare_hotspot() {
            self.hotspot().hash(&mut hasher);
        } else {
            for site in &self.sites {
                (site.function, site.generated.line, site.generated.column, site.frame().line).hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    fn size(&self) -> usize {
        Self::size_of(&self.sites, &self.labels)
    }

    /// Counted in frames.
    pub fn size_of(sites: &[Arc<Site>], labels: &Labels) -> usize {
        sites.len() + labels.len() + SAMPLE_OVERHEAD
    }
}

/// Holds up to `MOST_FRAMES` frames. Beyond that the lightest stacks are folded towards their hotspot.
#[derive(Clone, Debug, Default)]
pub struct Profile<const MOST_FRAMES: usize = 32_768> {
    samples: BTreeMap<u64, ProfileSample>,
    size: usize,
}

impl<const MOST_FRAMES: usize> Profile<MOST_FRAMES> {
    pub fn charge(&mut self, sites: &[Arc<Site>], time: u64) {
        if !sites.is_empty() {
            self.add(ProfileSample { sites: sites.to_vec(), time, ..ProfileSample::default() });
        }
    }

    pub fn add(&mut self, sample: ProfileSample) {
        self.insert(sample);
        if self.size > MOST_FRAMES {
            self.prune();
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.samples.into_values().for_each(|sample| self.add(sample));
    }

    pub fn samples(&self) -> impl Iterator<Item = &ProfileSample> {
        self.samples.values()
    }

    pub fn into_samples(self) -> impl Iterator<Item = ProfileSample> {
        self.samples.into_values()
    }

    /// Each hotspot's total and the sample that shows it best, heaviest first.
    pub fn by_hotspot(&self) -> Vec<(u64, &ProfileSample)> {
        let mut groups: BTreeMap<FunctionId, Vec<&ProfileSample>> = BTreeMap::new();
        for (hotspot, sample) in self.samples().filter_map(|sample| Some((sample.hotspot()?, sample))) {
            groups.entry(hotspot).or_default().push(sample);
        }
        let total = |samples: &[&ProfileSample]| samples.iter().map(|each| each.time).fold(0, u64::saturating_add);
        let mut hotspots: Vec<_> =
            groups.values().filter_map(|samples| Some((total(samples), most_typical(samples)?))).collect();
        hotspots.sort_by_key(|&(total, _)| Reverse(total));
        hotspots
    }

    pub fn hotspots(&self) -> Vec<HotspotTotal> {
        let routes = self.main_routes();
        let hotspot = |(id, (total, sample)): (u64, (u64, &ProfileSample))| {
            let from_callee = &sample.sites[hotspot_at(&sample.sites).saturating_sub(1)..];
            let route = routes.get(&sample.hotspot()).and_then(|&(_, route)| route.cloned());
            HotspotTotal { id, total, route, stack: Stack::new(from_callee.to_vec()) }
        };
        (1..).zip(self.by_hotspot()).map(hotspot).collect()
    }

    /// For each hotspot, the route that it has the most time from, and that time. Having no route counts as one.
    fn main_routes(&self) -> HashMap<Option<FunctionId>, (u128, Option<&Arc<str>>)> {
        let mut times = HashMap::<_, u128>::new();
        for sample in self.samples() {
            *times.entry((sample.hotspot(), sample.labels.get(ROUTE_LABEL))).or_default() += u128::from(sample.time);
        }
        let mut routes = HashMap::new();
        for ((hotspot, route), time) in times {
            let most = routes.entry(hotspot).or_default();
            *most = (time, route).max(*most);
        }
        routes
    }

    fn insert(&mut self, sample: ProfileSample) {
        let time = sample.time;
        let kept = self.samples.entry(sample.key()).or_insert_with(|| {
            self.size += sample.size();
            ProfileSample { time: 0, ..sample }
        });
        kept.time = kept.time.saturating_add(time);
    }

    fn prune(&mut self) {
        for fold in [Fold::HotspotAndCallee, Fold::Hotspot, Fold::Nothing] {
            let mut samples: Vec<_> = self.samples().collect();
            samples.sort_by_key(|sample| Reverse(sample.time));
            let mut room = MOST_FRAMES / 4;
            if fold == Fold::Nothing {
                // A heavy hotspot keeps its light samples too, or its total would be short.
                let totals: HashMap<_, _> =
                    self.by_hotspot().into_iter().map(|(total, sample)| (sample.hotspot(), total)).collect();
                samples.sort_by_cached_key(|sample| Reverse((totals.get(&sample.hotspot()), sample.hotspot())));
                room *= 2;
            }
            let mut pruned = Self::default();
            for sample in samples {
                room = room.saturating_sub(sample.size());
                pruned.insert(match fold {
                    _ if room > 0 => sample.clone(),
                    // Labels can be as many as stacks.
                    Fold::Nothing => ProfileSample { labels: Labels::new(), ..sample.folded(fold) },
                    _ => sample.folded(fold),
                });
            }
            *self = pruned;
            if self.size <= MOST_FRAMES * 3 / 4 {
                return;
            }
        }
    }
}

/// Of one hotspot's samples, the heaviest on the line, and in the function called there, that have the most time.
fn most_typical<'a>(samples: &[&'a ProfileSample]) -> Option<&'a ProfileSample> {
    let view = |sample: &ProfileSample| {
        let at = hotspot_at(&sample.sites);
        (sample.sites[at].generated.line, at.checked_sub(1).map(|callee| sample.sites[callee].function))
    };
    let mut times = HashMap::<_, u128>::new();
    for sample in samples.iter().filter(|sample| !sample.is_bare_hotspot()) {
        *times.entry(view(sample)).or_default() += u128::from(sample.time);
    }
    samples.iter().copied().max_by_key(|sample| (times.get(&view(sample)), !sample.is_folded, sample.time))
}
