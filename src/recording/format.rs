//! One line of a recording, format version 1. A released field never changes its name or meaning.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hdr;
use crate::model::incident::{Cause, Stall, WORST_BLOCKERS};
use crate::model::ranking::Charge;
use crate::model::series::{Features, Phase, Series};
use crate::model::snapshot::{Counters, Span};
use crate::model::stack::{Frame, Stack};

pub const FORMAT: &str = "loopscope";
pub const VERSION: u64 = 1;
/// How every line begins, up to the version's digits.
pub const LINE_START: &str = r#"{"format":"loopscope","version":"#;

/// The thread that is recorded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub pid: u32,
    pub thread_id: u32,
    pub node: String,
    pub labels: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedSeries<'a> {
    pub count: u64,
    pub total: u64,
    pub max: u64,
    #[serde(borrow)]
    pub hdr: Cow<'a, str>,
}

#[derive(Debug, Serialize, Deserialize)]
struct RecordedFrame<'a> {
    #[serde(borrow)]
    function: Cow<'a, str>,
    #[serde(borrow)]
    file: Cow<'a, str>,
    line: u32,
    column: u32,
}

/// Stacks are most of a line and a merge keeps few of them, so their text stays in the line until then.
#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedStack<'a>(#[serde(borrow)] Vec<RecordedFrame<'a>>);

impl RecordedStack<'_> {
    fn of(stack: &Arc<Stack>) -> Self {
        let recorded = |frame: &Frame| RecordedFrame {
            function: frame.function.to_string().into(),
            file: frame.file.to_string().into(),
            line: frame.line,
            column: frame.column,
        };
        Self(stack.frames().map(recorded).collect())
    }

    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        self.0.iter().map(|frame| Frame {
            function: (*frame.function).into(),
            file: (*frame.file).into(),
            line: frame.line,
            column: frame.column,
        })
    }

    pub fn to_stack(&self) -> Arc<Stack> {
        Stack::of_frames(self.frames())
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedStalls<'a> {
    pub count: u64,
    pub total_ns: u64,
    pub by_cause: BTreeMap<Cause, u64>,
    #[serde(borrow)]
    pub recent: Vec<Stall<RecordedStack<'a>>>,
    /// Those of the interval's longest stalls that are not among the recent ones.
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Stall<RecordedStack<'a>>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedBlocker<'a> {
    count: u64,
    mixed: u64,
    total_ns: u64,
    max_ns: u64,
    phase: Phase,
    #[serde(borrow)]
    pub stack: RecordedStack<'a>,
}

impl RecordedBlocker<'_> {
    pub fn to_charge(&self) -> Charge {
        let Self { count, mixed, total_ns: total, max_ns: max, phase, .. } = *self;
        Charge { stack: self.stack.to_stack(), phase, count, mixed, total, max }
    }

    /// The charge keeps the stack of its worst case.
    pub fn add_to(&self, charge: &mut Charge) {
        if self.max_ns > charge.max {
            (charge.stack, charge.phase, charge.max) = (self.stack.to_stack(), self.phase, self.max_ns);
        }
        charge.count = charge.count.saturating_add(self.count);
        charge.mixed = charge.mixed.saturating_add(self.mixed);
        charge.total = charge.total.saturating_add(self.total_ns);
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
}

fn without_zeros<K: Ord>(keys: impl IntoIterator<Item = K>, counts: impl IntoIterator<Item = u64>) -> BTreeMap<K, u64> {
    keys.into_iter().zip(counts).filter(|&(_, count)| count > 0).collect()
}

impl Record<'_> {
    pub fn of(span: Span, run: &str, seq: u32, origin: Origin) -> Self {
        let (counters, mut charges) = (span.counters(), span.charges());
        charges.sort_by_key(|charge| std::cmp::Reverse(charge.total));
        let blocker = |Charge { stack, phase, count, mixed, total, max }| RecordedBlocker {
            count,
            mixed,
            total_ns: total,
            max_ns: max,
            phase,
            stack: RecordedStack::of(&stack),
        };
        let series = |series| {
            let (count, total, max) = (span.count(series), span.total(series), span.max(series));
            (count > 0)
                .then(|| (series, RecordedSeries { count, total, max, hdr: hdr::encode(&span.added(series)).into() }))
        };
        Self {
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
                by_cause: without_zeros(Cause::ALL, counters.stalls_by_cause),
                recent: span.recent_stalls().map(|(_, stall)| stall.with_stack_as(RecordedStack::of)).collect(),
                earlier: (span.longest_stalls().into_iter())
                    .filter(|(_, long)| !span.recent_stalls().any(|(_, recent)| Arc::ptr_eq(long, recent)))
                    .map(|(_, stall)| stall.with_stack_as(RecordedStack::of))
                    .collect(),
            },
            blockers: charges.into_iter().take(WORST_BLOCKERS).map(blocker).collect(),
            series: Series::ALL.into_iter().filter_map(series).collect(),
        }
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
