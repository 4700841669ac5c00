//! One line of a recording, format version 1. A released field never changes its name or meaning.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::block::RecordedBlock;
use super::hdr::{self, RecordedSeries};
use super::packing::{json_length, pack};
use super::profile::{RecordedProfile, Unfolded};
use super::routes::RecordedRoute;
use super::stack::RecordedStack;
use super::thread_pool::RecordedPool;
use crate::alert_episode::AlertEpisode;
use crate::incident::{Cause, Stall, WORST_BLOCKERS};
use crate::profile::Profile;
use crate::ranking::Charge;
use crate::recurrence::{Stretch, keep_worst};
use crate::series::{Features, Phase, Series};
use crate::shorten;
use crate::snapshot::{Counters, Span};
use crate::stack::Stack;

pub const FORMAT: &str = "loopscope";
pub const VERSION: u64 = 1;
/// How every line begins, up to the version's digits.
pub const LINE_START: &str = r#"{"format":"loopscope","version":"#;
/// The profile gets what the rest of a line, not counting its routes, leaves of this, and no less than `LEAST_PROFILE_BYTES`.
const LINE_BYTES: usize = 28_000;
const LEAST_PROFILE_BYTES: usize = 9_000;
/// Inline stacks get the greatest of these depths at which they all fit in `INLINE_BYTES`, or else none.
const INLINE_DEPTHS: [usize; 5] = [32, 16, 8, 4, 1];
const INLINE_BYTES: usize = 5_000;
/// The year 10000, in epoch milliseconds.
const LATEST_INSTANT: f64 = 253_402_300_800_000.0;

/// The thread that is recorded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub pid: u32,
    pub thread_id: u32,
    pub node: String,
    /// The name of the file that the process was started with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    pub labels: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stall_threshold_ms: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedStall<'a> {
    #[serde(borrow, flatten)]
    pub inline: Stall<RecordedStack<'a>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stack_index: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    added_cause: Option<Cause>,
}

/// The first release skips a line that has a cause it does not know, so later causes go in fields of their own.
fn is_added(cause: &Cause) -> bool {
    *cause > Cause::Suspended
}

impl RecordedStall<'_> {
    fn of(stall: &Stall, depth: usize) -> Self {
        let mut inline = stall.with_stack_as(|stack| RecordedStack::of(stack, depth));
        Self { added_cause: inline.cause.take_if(|cause| is_added(cause)), inline, stack_index: None }
    }

    pub fn to_stall(&self, profile: &Unfolded) -> Arc<Stall> {
        let stall = self.inline.with_stack_as(|stack| stack.to_stack(self.stack_index, profile));
        Arc::new(Stall { cause: self.added_cause.or(stall.cause), ..stall })
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedStalls<'a> {
    pub count: u64,
    pub total_ns: u64,
    pub by_cause: BTreeMap<Cause, u64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub by_added_cause: BTreeMap<Cause, u64>,
    #[serde(borrow)]
    pub recent: Vec<RecordedStall<'a>>,
    /// Those of the interval's longest stalls that are not among the recent ones.
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<RecordedStall<'a>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedBlocker<'a> {
    count: u64,
    mixed: u64,
    total_ns: u64,
    max_ns: u64,
    /// When its first and its last block ended, after the interval's start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ends_ns: Option<[u64; 2]>,
    phase: Phase,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    route: Option<Cow<'a, str>>,
    #[serde(borrow)]
    stack: RecordedStack<'a>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stack_index: Option<usize>,
}

impl RecordedBlocker<'_> {
    pub fn to_charge(&self, profile: &Unfolded) -> Charge {
        let Self { count, mixed, total_ns: total, max_ns: max, phase, .. } = *self;
        let route = self.route.as_deref().map(|route| shorten::name(route).into());
        Charge { route, count, mixed, total, max, ..Charge::new(self.stack.to_stack(self.stack_index, profile), phase) }
    }

    /// A line that does not say has its blocks in its middle.
    pub fn stretch_in(&self, interval: Stretch) -> Stretch {
        let ends = self.ends_ns.unwrap_or([interval.length() / 2; 2]);
        let [first, last] = ends.map(|after| interval.first.saturating_add(after));
        Stretch { first, last }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    pub format: Cow<'a, str>,
    pub version: u64,
    /// Random for each thread's recording; with `seq` it identifies the interval.
    pub run: String,
    pub seq: u32,
    pub origin: Origin,
    pub features: Features,
    pub from: f64,
    pub to: f64,
    pub startup_ns: u64,
    #[serde(flatten)]
    pub counters: Counters,
    pub tasks_by_phase: BTreeMap<Phase, u64>,
    #[serde(borrow)]
    pub stalls: RecordedStalls<'a>,
    #[serde(borrow)]
    pub blockers: Vec<RecordedBlocker<'a>>,
    #[serde(borrow)]
    pub series: BTreeMap<Series, RecordedSeries<'a>>,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub thread_pool: Option<RecordedPool<'a>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<RecordedProfile<'a>>,
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<RecordedRoute<'a>>,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub block: Option<RecordedBlock<'a>>,
    /// Those that were firing at any time in the interval.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<AlertEpisode>,
    /// The next line is due within this long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interval_ms: Option<f64>,
    /// None is, unless monitoring starts again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_last: bool,
}

fn without_zeros<K: Ord>(keys: impl IntoIterator<Item = K>, counts: impl IntoIterator<Item = u64>) -> BTreeMap<K, u64> {
    keys.into_iter().zip(counts).filter(|&(_, count)| count > 0).collect()
}

impl Record<'_> {
    pub fn of(span: Span, profile: &Profile, run: &str, seq: u32, origin: Origin) -> Self {
        let (counters, mut charges) = (span.counters(), span.charges());
        // What blocks once in each interval recurs only over a longer span.
        let lasting = Vec::from_iter(span.newer.whole().charges().into_iter().filter(Charge::is_recurring));
        let recurs = |charge: &Charge| {
            charge.is_recurring() || lasting.iter().any(|known| Arc::ptr_eq(&known.stack, &charge.stack))
        };
        keep_worst(&mut charges, WORST_BLOCKERS, |charge| charge.total, recurs);
        let recent: Vec<_> = span.recent_stalls().map(|(_, stall)| stall).collect();
        let mut earlier: Vec<_> = span.longest_stalls().into_iter().map(|(_, stall)| stall).collect();
        earlier.retain(|long| !recent.iter().any(|recent| Arc::ptr_eq(long, recent)));
        let of_stalls = earlier.iter().chain(&recent).filter_map(|stall| stall.stack.as_deref());
        let stacks: Vec<&Stack> = charges.iter().map(|charge| &*charge.stack).chain(of_stalls).collect();
        let inline_bytes =
            |depth| stacks.iter().map(|stack| json_length(&RecordedStack::of(stack, depth))).sum::<usize>();
        let depth = INLINE_DEPTHS.into_iter().find(|&depth| inline_bytes(depth) <= INLINE_BYTES).unwrap_or(0);

        let start = span.newer.through.saturating_sub(span.elapsed());
        let blocker =
            |&Charge { ref stack, phase, ref route, count, mixed, total, max, stretch, .. }| RecordedBlocker {
                count,
                mixed,
                total_ns: total,
                max_ns: max,
                ends_ns: stretch.map(|Stretch { first, last }| [first, last].map(|end| end.saturating_sub(start))),
                phase,
                route: route.as_deref().map(|route| shorten::name(route).into_owned().into()),
                stack: RecordedStack::of(stack, depth),
                stack_index: None,
            };
        let stall = |stall: &&Arc<Stall>| RecordedStall::of(stall, depth);
        let (by_added_cause, by_cause) =
            without_zeros(Cause::ALL, counters.stalls_by_cause).into_iter().partition(|(cause, _)| is_added(cause));
        let series = |series| {
            let (count, total, max) = (span.count(series), span.total(series), span.max(series));
            (count > 0)
                .then(|| (series, RecordedSeries { count, total, max, hdr: hdr::encode(&span.added(series)).into() }))
        };
        let mut record = Self {
            format: FORMAT.into(),
            version: VERSION,
            run: run.to_owned(),
            seq,
            origin,
            features: span.newer.features,
            from: span.from(),
            to: span.newer.at,
            startup_ns: span.newer.startup,
            counters,
            tasks_by_phase: without_zeros(Phase::ALL, counters.tasks_by_phase),
            stalls: RecordedStalls {
                count: counters.stalls,
                total_ns: counters.stalled,
                by_cause,
                by_added_cause,
                recent: recent.iter().map(stall).collect(),
                earlier: earlier.iter().map(stall).collect(),
            },
            blockers: charges.iter().map(blocker).collect(),
            series: Series::ALL.into_iter().filter_map(series).collect(),
            thread_pool: RecordedPool::of(span),
            profile: None,
            routes: Vec::new(),
            block: None,
            alerts: Vec::new(),
            interval_ms: None,
            is_last: false,
        };
        if record.features.sampler || !stacks.is_empty() {
            let budget = LINE_BYTES.saturating_sub(json_length(&record)).max(LEAST_PROFILE_BYTES);
            let (profile, indexes) = pack(profile, &stacks, budget);
            record.stack_indexes().zip(indexes).for_each(|(field, index)| *field = index);
            record.profile = Some(profile);
        }
        record.routes = span.route_spans().map(RecordedRoute::of).collect();
        record
    }

    /// Of the blockers, the earlier stalls and the recent ones, in that order.
    fn stack_indexes(&mut self) -> impl Iterator<Item = &mut Option<usize>> {
        let stalls = self.stalls.earlier.iter_mut().chain(&mut self.stalls.recent);
        let of_stalls = stalls.filter(|stall| stall.inline.stack.is_some()).map(|stall| &mut stall.stack_index);
        self.blockers.iter_mut().map(|blocker| &mut blocker.stack_index).chain(of_stalls)
    }

    /// The frames of each stack that a merge makes of this line.
    pub fn depths(&self) -> impl Iterator<Item = u64> {
        let stalls = self.stalls.earlier.iter().chain(&self.stalls.recent);
        let of_stalls = stalls.filter_map(|stall| Some((stall.inline.stack.as_ref()?, stall.stack_index)));
        let of_block = self.block.iter().filter_map(|block| Some((block.stack.as_ref()?, None)));
        let of_blockers = self.blockers.iter().map(|blocker| (&blocker.stack, blocker.stack_index));
        let depth = |(inline, index): (&RecordedStack, Option<usize>)| {
            self.profile
                .as_ref()
                .zip(index)
                .and_then(|(profile, index)| profile.depth_of(index))
                .unwrap_or(inline.depth())
        };
        of_stalls
            .chain(of_block)
            .chain(of_blockers)
            .map(depth)
            .chain(self.profile.iter().flat_map(RecordedProfile::depths))
    }

    /// Busy time and waiting, in nanoseconds. A line that was written in the middle of a block has none.
    pub fn elapsed(&self) -> u64 {
        self.counters.wait.saturating_add(self.series.get(&Series::Busy).map_or(0, |busy| busy.total))
    }

    /// `to`, or later if the loop is blocked.
    pub fn seen_until(&self) -> f64 {
        self.block.as_ref().map_or(self.to, |block| self.to.max(block.started_at + block.blocked_ms))
    }

    pub fn has_sound_instants(&self) -> bool {
        let of_block = self.block.iter().flat_map(|block| [block.started_at, block.blocked_ms]);
        let of_alerts = self.alerts.iter().flat_map(|alert| [alert.fired_at, alert.resolved_at.unwrap_or(0.0)]);
        [self.from, self.to].into_iter().chain(of_block).chain(of_alerts).all(|at| (0.0..LATEST_INSTANT).contains(&at))
    }

    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("a record has only string keys") + "\n"
    }

    pub fn counters(&self) -> Counters {
        Counters {
            tasks_by_phase: Phase::ALL.map(|phase| self.tasks_by_phase.get(&phase).copied().unwrap_or(0)),
            stalls: self.stalls.count,
            stalled: self.stalls.total_ns,
            stalls_by_cause: Cause::ALL.map(|cause| {
                self.stalls.by_cause.get(&cause).or(self.stalls.by_added_cause.get(&cause)).copied().unwrap_or(0)
            }),
            ..self.counters
        }
    }
}
