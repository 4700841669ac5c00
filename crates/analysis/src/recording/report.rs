//! Everything that the command line and the page show of a set of recordings. lib/native/analysis.d.ts names the fields.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::model::incident::Cause;
use crate::model::series::{Features, Phase, Series};
use crate::model::snapshot::Snapshot;
use crate::model::{MILLISECOND, SECOND, to_ms};
use crate::recording::alerts::{MOST_ALERTS, MergedAlert};
use crate::recording::detail::Detail;
use crate::recording::hangs::Hang;
use crate::recording::hosts::{Host, MOST_HOSTS};
use crate::recording::memory::Courses;
use crate::recording::merge::Merge;
use crate::recording::range::Range;
use crate::recording::read::{Reader, Skipped};
use crate::recording::slices::{Extent, Slice};
use crate::recording::stack_table::SampledTime;

const CURVE_POINTS: usize = 41;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Point {
    at: f64,
    from: f64,
    to: f64,
    elapsed_ms: f64,
    lag_p50_ms: f64,
    lag_p99_ms: f64,
    lag_max_ms: f64,
    phase_shares: BTreeMap<Phase, f64>,
    requests_per_second: f64,
    large_drains_per_second: Option<f64>,
    longest_drain_ms: Option<f64>,
}

impl Point {
    fn new(at: f64, Extent { from, to }: Extent, slice: &Slice, features: Features) -> Self {
        let (lag, ms, seconds) = (slice.lag(), MILLISECOND as f64, slice.elapsed() / SECOND as f64);
        let longest = slice.max(Series::Busy);
        Self {
            at,
            from,
            to,
            elapsed_ms: slice.elapsed() / ms,
            lag_p50_ms: lag.quantile(0.5).min(longest) / ms,
            lag_p99_ms: lag.quantile(0.99).min(longest) / ms,
            lag_max_ms: longest / ms,
            phase_shares: Phase::ALL.map(|phase| (phase, slice.total(phase.series()) / slice.elapsed())).into(),
            requests_per_second: slice.requests / seconds,
            large_drains_per_second: features.tasks.then(|| slice.large_drains / seconds),
            longest_drain_ms: features.tasks.then(|| slice.max(Series::Drains) / ms),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Curves {
    quantiles: Vec<f64>,
    lag_ms: Vec<f64>,
    tasks_ms: Option<Vec<f64>>,
    drains_ms: Option<Vec<f64>>,
}

/// The loop's own figures for some of the threads. Their lists are empty.
#[derive(Serialize)]
struct Threads {
    runs: usize,
    figures: serde_json::Value,
}

/// Only if there are both kinds.
#[derive(Serialize)]
struct Roles {
    serving: Threads,
    others: Threads,
}

impl Roles {
    fn of(merge: &Merge, whole: &Snapshot) -> Option<Self> {
        let others = merge.bystanders.count();
        (1..merge.runs()).contains(&others).then_some(())?;
        let part = merge.bystanders.part_of(whole);
        let unlisted =
            Snapshot { at: whole.at, counters: whole.counters, tallies: whole.tallies.clone(), ..part.clone() };
        Some(Self {
            serving: Threads { runs: merge.runs() - others, figures: unlisted.since(&part).to_json() },
            others: Threads { runs: others, figures: part.whole().to_json() },
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    figures: serde_json::Value,
    roles: Option<Roles>,
    features: Features,
    stalls_by_cause: BTreeMap<Cause, u64>,
    stall_hosts: Vec<Option<&'a str>>,
    hosts: Vec<Host<'a>>,
    memory_courses: Courses,
    hangs: Vec<Hang>,
    alerts: Vec<MergedAlert>,
    range: Option<Range>,
    runs: usize,
    intervals: u64,
    node_versions: &'a BTreeSet<String>,
    labels: &'a BTreeMap<String, BTreeSet<String>>,
    skipped: &'a Skipped,
    notes: Vec<Note>,
    timeline: Vec<Point>,
    curves: Curves,
    profile: Option<SampledTime>,
    stall_thresholds_ms: Option<[f64; 2]>,
    detail: Option<serde_json::Value>,
}

/// What is missing from the figures. lib/wording/notes.js words it.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Note {
    Skipped(Skipped),
    MixedDetail,
    MixedSampling,
    MixedRoutes,
    MixedOutcomes,
    DroppedAlerts { kept: usize },
    DroppedHosts { kept: usize },
    NothingToFollow { reason: String },
    Unreadable { path: String, error: String },
}

pub fn notes(merge: &Merge, skipped: &Skipped) -> Vec<Note> {
    let notes = [
        (*skipped != Skipped::default()).then(|| Note::Skipped(skipped.clone())),
        merge.mixed_detail.then_some(Note::MixedDetail).or(merge.mixed_sampling.then_some(Note::MixedSampling)),
        merge.mixed_routes.then_some(Note::MixedRoutes),
        (merge.mixed_outcomes && merge.features().routes).then_some(Note::MixedOutcomes),
        merge.alerts.has_dropped.then_some(Note::DroppedAlerts { kept: MOST_ALERTS }),
        merge.hosts.has_dropped.then_some(Note::DroppedHosts { kept: MOST_HOSTS }),
    ];
    notes.into_iter().flatten().collect()
}

impl<'a> Report<'a> {
    pub fn of(reader: &'a Reader) -> Self {
        let range = Some(reader.filter.range).filter(|range| range.since.or(range.until).is_some());
        Self { range, ..Self::new(&reader.merge, &reader.skipped) }
    }

    pub fn with_detail(self, detail: Option<Box<Detail>>, merge: &Merge) -> Self {
        let json =
            |detail: Box<Detail>| detail.into_json(&self.hangs, &self.alerts, &merge.blockers.recurring_operations());
        Self { detail: detail.map(json), ..self }
    }

    pub fn new(merge: &'a Merge, skipped: &'a Skipped) -> Self {
        let snapshot = merge.snapshot();
        let (span, features) = (snapshot.whole(), snapshot.features);
        // From the minimum to 99.99%, ten points to each nine.
        let quantiles: [f64; CURVE_POINTS] = std::array::from_fn(|point| 1.0 - 0.1f64.powf(point as f64 / 10.0));
        let curve =
            |series, values: [u64; CURVE_POINTS]| values.map(|value| to_ms(value.min(span.max(series)))).to_vec();
        let sampled = |series| features.tasks.then(|| curve(series, span.added(series).quantiles(quantiles)));
        let (lag, mut timeline) = (span.lag(), merge.timeline.clone());
        if merge.runs() > 1 {
            timeline.widen_to_whole_intervals();
        }
        Self {
            figures: span.to_json(),
            roles: Roles::of(merge, &snapshot),
            features,
            stalls_by_cause: Cause::ALL.into_iter().zip(snapshot.counters.stalls_by_cause).collect(),
            stall_hosts: merge.longest_stalls.iter().map(|(_, host)| host.as_deref()).collect(),
            hosts: merge.hosts.list(),
            memory_courses: merge.memory.courses(),
            hangs: merge.hangs(),
            alerts: merge.alerts.list(),
            range: None,
            runs: merge.runs(),
            intervals: merge.intervals,
            node_versions: &merge.node_versions,
            labels: &merge.labels,
            skipped,
            notes: notes(merge, skipped),
            timeline: (timeline.slices().zip(timeline.extents()))
                .map(|((at, slice), extent)| Point::new(at, extent, slice, features))
                .collect(),
            profile: features.sampler.then(|| SampledTime::of(merge.profile.samples())),
            stall_thresholds_ms: merge.stall_thresholds_ms,
            detail: None,
            curves: Curves {
                quantiles: quantiles.to_vec(),
                lag_ms: curve(Series::Busy, quantiles.map(|quantile| lag.quantile(quantile) as u64)),
                tasks_ms: sampled(Series::Tasks),
                drains_ms: sampled(Series::Drains),
            },
        }
    }
}
