//! One line of a recording, and how it is made.
//!
//! Within a version, a field never changes its name or meaning, and one that is added needs `#[serde(default)]`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hdr::{self, RecordedSeries};
use super::incidents::{RecordedBlock, RecordedBlocker, RecordedStalls, UNPACKED};
use super::memory::RecordedMemory;
use super::packing::{json_length, pack};
use super::profile::{RecordedProfile, StackIndex, Unfolded};
use super::routes::RecordedRoute;
use super::thread_pool::RecordedPool;
use crate::alert_episode::AlertEpisode;
use crate::incident::{Block, Cause, Stall, WORST_BLOCKERS};
use crate::profile::Profile;
use crate::ranking::Charge;
use crate::recurrence::keep_worst;
use crate::series::{Features, Phase, Series};
use crate::shorten;
use crate::snapshot::{Counters, Span};
use crate::stack::Stack;

pub const FORMAT: &str = "loopscope";
pub const VERSION: u64 = 2;
/// How every line begins, up to the version's digits.
pub const LINE_START: &str = r#"{"format":"loopscope","version":"#;
/// The profile gets what the rest of a line, not counting its routes, leaves of this, and no less than `LEAST_PROFILE_BYTES`.
const LINE_BYTES: usize = 28_000;
const LEAST_PROFILE_BYTES: usize = 9_000;
/// The year 10000, in epoch milliseconds.
const LATEST_INSTANT: f64 = 253_402_300_800_000.0;

/// The thread that is recorded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// In containers every pid is 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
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

impl Origin {
    pub fn short_host(&self) -> Option<String> {
        self.host.as_deref().map(|host| shorten::name(host).into_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Medium {
    File,
    Log,
    Dump,
}

/// A thread's time can be in a file, a log and many dumps, each cut at other instants. This lets it count once.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    pub medium: Medium,
    /// Random, and the same in all of them.
    pub thread: String,
    /// The thread's measured time before the line.
    pub offset_ns: u64,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    pub features: Features,
    pub from: f64,
    pub to: f64,
    pub startup_ns: u64,
    #[serde(flatten)]
    pub counters: Counters,
    pub tasks_by_phase: BTreeMap<Phase, u64>,
    pub stalls: RecordedStalls,
    pub blockers: Vec<RecordedBlocker<'a>>,
    #[serde(borrow)]
    pub series: BTreeMap<Series, RecordedSeries<'a>>,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub thread_pool: Option<RecordedPool<'a>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<RecordedMemory>,
    pub profile: RecordedProfile<'a>,
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<RecordedRoute<'a>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<RecordedBlock>,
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
    pub fn of(span: Span, profile: &Profile, block: Option<&Block>, run: &str, seq: u32, origin: Origin) -> Self {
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

        let start = span.newer.through.saturating_sub(span.elapsed());
        let stall = |stall: &&Arc<Stall>| stall.with_stack_as(|_| UNPACKED);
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
            placement: None,
            features: span.newer.features,
            from: span.from(),
            to: span.newer.at,
            startup_ns: span.newer.startup,
            counters,
            tasks_by_phase: without_zeros(Phase::ALL, counters.tasks_by_phase),
            stalls: RecordedStalls {
                count: counters.stalls,
                total_ns: counters.stalled,
                by_cause: without_zeros(Cause::ALL, counters.stalls_by_cause),
                recent: recent.iter().map(stall).collect(),
                earlier: earlier.iter().map(stall).collect(),
            },
            blockers: charges.iter().map(|charge| RecordedBlocker::of(charge, start)).collect(),
            series: Series::ALL.into_iter().filter_map(series).collect(),
            thread_pool: RecordedPool::of(span),
            memory: RecordedMemory::of(span),
            profile: RecordedProfile::default(),
            routes: Vec::new(),
            block: block.map(RecordedBlock::of),
            alerts: Vec::new(),
            interval_ms: None,
            is_last: false,
        };
        let budget = LINE_BYTES.saturating_sub(json_length(&record)).max(LEAST_PROFILE_BYTES);
        let (profile, indexes) = pack(profile, &stacks, block.and_then(|block| block.stack.as_deref()), budget);
        record.stack_indexes_mut().zip(indexes).for_each(|(field, index)| *field = index);
        Self { profile, routes: span.route_spans().map(RecordedRoute::of).collect(), ..record }
    }

    /// Of the blockers, the earlier stalls, the recent ones and the block, in that order.
    fn stack_indexes_mut(&mut self) -> impl Iterator<Item = &mut StackIndex> {
        let of_stalls =
            self.stalls.earlier.iter_mut().chain(&mut self.stalls.recent).flat_map(|stall| &mut stall.stack);
        let of_block = self.block.iter_mut().flat_map(|block| &mut block.stack);
        self.blockers.iter_mut().map(|blocker| &mut blocker.stack).chain(of_stalls).chain(of_block)
    }

    fn stack_indexes(&self) -> impl Iterator<Item = StackIndex> {
        let of_stalls = self.stalls.earlier.iter().chain(&self.stalls.recent).flat_map(|stall| stall.stack);
        let of_block = self.block.iter().flat_map(|block| block.stack);
        self.blockers.iter().map(|blocker| blocker.stack).chain(of_stalls).chain(of_block)
    }

    /// The frames of each stack that a merge makes of this line.
    pub fn depths(&self) -> impl Iterator<Item = u64> {
        self.stack_indexes().filter_map(|index| self.profile.depth_of(index)).chain(self.profile.depths())
    }

    /// `None` if the profile is damaged, or lacks a stack that the line refers to. See `depths` first.
    pub fn unfold(&self) -> Option<Unfolded> {
        self.profile.unfold().filter(|profile| self.stack_indexes().all(|index| index < profile.stacks.len()))
    }

    /// Busy time and waiting, in nanoseconds. A line that was written in the middle of a block has none.
    pub fn elapsed(&self) -> u64 {
        self.counters.wait.saturating_add(self.series.get(&Series::Busy).map_or(0, |busy| busy.total))
    }

    /// `to`, or later if the loop is blocked.
    pub fn seen_until(&self) -> f64 {
        self.block.as_ref().map_or(self.to, |block| self.to.max(block.started_at + block.blocked_ms))
    }

    pub fn is_dumped(&self) -> bool {
        self.placement.as_ref().is_some_and(|placement| placement.medium == Medium::Dump)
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
            stalls_by_cause: Cause::ALL.map(|cause| self.stalls.by_cause.get(&cause).copied().unwrap_or(0)),
            ..self.counters
        }
    }
}
