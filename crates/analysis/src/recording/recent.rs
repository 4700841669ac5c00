//! The present state of each recorded thread, for `top`. lib/native/top.d.ts names the fields.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::merge::{Merge, Outcome};
use super::read::{Sink, Skipped};
use super::report::{Note, notes};
use crate::model::alert_episode::AlertEpisode;
use crate::model::incident::{RECENT_STALLS, Stall};
use crate::model::line::profile::Unfolded;
use crate::model::line::record::{Origin, Record};
use crate::model::metrics::Figures;
use crate::model::stack::Stack;

/// Just under the default interval, so that the line before the latest stays out however the two jitter.
const WINDOW_MS: f64 = 9500.0;
/// More than the shortest interval gives in the window.
const MOST_LINES: usize = 128;
/// A line can wait 2 s for source maps, and end a second before it is written.
const GRACE_MS: f64 = 4000.0;
/// As in lib/cli/top.js.
const NEXT_DOWNLOAD_MS: f64 = 2000.0;
const ENDED_SHOWN_FOR_MS: f64 = 60_000.0;
pub const SILENT_SHOWN_FOR_MS: f64 = 600_000.0;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum State {
    Running,
    Blocked,
    /// Its next line is overdue.
    Silent,
    Ended,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Block {
    blocked_ms: f64,
    is_hang: bool,
    stack: Option<Arc<Stack>>,
}

/// What a thread's latest line says of it.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Latest {
    #[serde(flatten)]
    origin: Origin,
    seen_at: f64,
    block: Option<Block>,
    firing: Vec<AlertEpisode>,
    #[serde(skip)]
    seq: u32,
    /// `None` once it has ended.
    #[serde(skip)]
    next_line_at: Option<f64>,
}

impl Latest {
    fn of(record: &Record, profile: &Unfolded) -> Self {
        Self {
            origin: record.origin.clone(),
            seen_at: record.seen_until(),
            block: (record.block.as_ref()).map(|block| Block {
                blocked_ms: block.blocked_ms,
                is_hang: block.is_hang,
                stack: block.stack.map(|index| profile.stack(index)),
            }),
            firing: record.alerts.iter().filter(|alert| alert.resolved_at.is_none()).cloned().collect(),
            seq: record.seq,
            next_line_at: record.interval_ms.filter(|_| !record.is_last).map(|ms| record.seen_until() + ms),
        }
    }

    fn state(&self, now: f64) -> State {
        match self.next_line_at {
            None => State::Ended,
            Some(due) if now > due + GRACE_MS => State::Silent,
            Some(_) if self.block.is_some() => State::Blocked,
            Some(_) => State::Running,
        }
    }

    fn is_shown(&self, now: f64) -> bool {
        now < self.next_line_at.map_or(self.seen_at + ENDED_SHOWN_FOR_MS, |due| due + SILENT_SHOWN_FOR_MS)
    }
}

#[derive(Default)]
struct Thread {
    latest: Latest,
    /// Those of the window by their number, each with its end.
    lines: BTreeMap<u32, (f64, String)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ThreadFigures {
    elapsed_ms: Option<f64>,
    requests: Option<f64>,
    utilization: Option<f64>,
    starved_ms: Option<f64>,
    lag_p99_ms: Option<f64>,
    lag_max_ms: Option<f64>,
    pool_wait_p99_ms: Option<f64>,
    lookup_wait_p99_ms: Option<f64>,
    memory: Option<Value>,
}

impl ThreadFigures {
    fn of(merge: &Merge) -> Self {
        let snapshot = merge.snapshot();
        let figures = Figures::of(snapshot.whole());
        Self {
            elapsed_ms: figures.get("elapsedMs"),
            requests: figures.get("requests"),
            utilization: figures.get("utilization"),
            starved_ms: figures.get("starvedMs"),
            lag_p99_ms: figures.get("lag.p99Ms"),
            lag_max_ms: figures.get("lag.maxMs"),
            pool_wait_p99_ms: figures.get("threadPool.wait.p99Ms"),
            lookup_wait_p99_ms: figures.get("threadPool.lookupWait.p99Ms"),
            memory: snapshot.memory.map(|memory| memory.to_json()),
        }
    }
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    latest: Latest,
    state: State,
    figures: Option<ThreadFigures>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct ThreadStall {
    #[serde(flatten)]
    stall: Arc<Stall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
    pid: u32,
    thread_id: u32,
    #[serde(skip)]
    run: String,
}

#[derive(Serialize)]
pub struct View {
    threads: Vec<Row>,
    figures: Option<Value>,
    stalls: Vec<ThreadStall>,
    pub notes: Vec<Note>,
}

/// Takes lines in any order, and any number of times.
#[derive(Default)]
pub struct Recent {
    pub now: f64,
    /// The lines were downloaded just now. Only then does a dump tell of the present.
    pub is_downloaded: bool,
    /// The earliest end of a line, since this was last cleared.
    pub earliest: Option<f64>,
    threads: BTreeMap<String, Thread>,
    /// Latest first.
    stalls: Vec<ThreadStall>,
}

impl Sink for Recent {
    fn add(&mut self, record: &Record) -> Outcome {
        let Some(profile) = record.unfold().filter(|_| record.has_sound_instants()) else { return Outcome::Damaged };
        self.earliest = Some(record.seen_until().min(self.earliest.unwrap_or(f64::MAX)));
        if record.is_dumped() && !self.is_downloaded {
            return Outcome::Merged;
        }
        let thread = self.threads.entry(record.run.clone()).or_default();
        if record.is_dumped() && record.from < thread.latest.seen_at {
            // This dump takes the place of the one before it.
            *thread = Thread::default();
        }
        if record.seq >= thread.latest.seq {
            thread.latest = Latest::of(record, &profile);
            if record.is_dumped() {
                thread.latest.next_line_at = Some(self.now + NEXT_DOWNLOAD_MS);
            }
        }
        let window_start = thread.latest.seen_at - WINDOW_MS;
        thread.lines.retain(|&seq, (to, _)| *to > window_start && (thread.latest.seq - seq) < MOST_LINES as u32);
        if record.to > window_start && record.elapsed() > 0 {
            thread.lines.insert(record.seq, (record.to, record.to_line()));
        }
        self.add_stalls(record, &profile);
        Outcome::Merged
    }

    /// Only the few lines that it keeps are ever decoded.
    fn inflated(&self) -> u64 {
        0
    }
}

impl Recent {
    fn add_stalls(&mut self, record: &Record, profile: &Unfolded) {
        for recorded in &record.stalls.recent {
            let started_at = recorded.started_at;
            let place = self.stalls.partition_point(|kept| kept.stall.started_at > started_at);
            let is_known = self.stalls.iter().any(|kept| kept.stall.started_at == started_at && kept.run == record.run);
            if place < RECENT_STALLS && !is_known {
                let (stall, &Origin { pid, thread_id, .. }) = (profile.stall(recorded), &record.origin);
                let (host, run) = (record.origin.short_host(), record.run.clone());
                self.stalls.insert(place, ThreadStall { stall, host, pid, thread_id, run });
                self.stalls.truncate(RECENT_STALLS);
            }
        }
    }

    pub fn forget_old(&mut self) {
        self.threads.retain(|_, thread| thread.latest.is_shown(self.now));
        self.stalls.retain(|kept| kept.stall.started_at + kept.stall.duration_ms > self.now - SILENT_SHOWN_FOR_MS);
    }

    /// Only a running thread has figures. Another's last good line says nothing of the present.
    pub fn view(&self) -> View {
        let (now, mut all) = (self.now, Merge::default());
        let row = |Thread { latest, lines }: &Thread| {
            let (state, mut own) = (latest.state(now), Merge::default());
            let lines = lines.values().filter(|_| state == State::Running);
            for record in lines.filter_map(|(_, line)| serde_json::from_str::<Record>(line).ok()) {
                own.add(&record);
                all.add(&record);
            }
            Row { latest: latest.clone(), state, figures: (own.intervals > 0).then(|| ThreadFigures::of(&own)) }
        };
        View {
            threads: self.threads.values().map(row).collect(),
            figures: (all.intervals > 0).then(|| all.snapshot().whole().to_json()),
            stalls: self.stalls.clone(),
            notes: notes(&all, &Skipped::default()),
        }
    }
}
