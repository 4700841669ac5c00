//! Adds up intervals exactly, in memory that does not grow with their number.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::alerts::MergedAlerts;
use super::blockers::MergedBlockers;
use super::bystanders::Bystanders;
use super::detail::{Decoded, Detail};
use super::hangs::{Hang, Hangs};
use super::hdr::{Decoder, MOST_SAMPLES};
use super::hosts::Hosts;
use super::memory::MergedMemory;
use super::routes::MergedRoutes;
use super::slices::{Slice, Timeline};
use super::thread_pool::PoolMerge;
use crate::model::counts::{Recorder, middle_of};
use crate::model::incident::{LONGEST_STALLS, RECENT_STALLS, Stall};
use crate::model::line::profile::Unfolded;
use crate::model::line::record::Record;
use crate::model::profile::Profile;
use crate::model::series::{Features, Series};
use crate::model::snapshot::{BlockerTotals, Snapshot};

const MOST_PROFILE_FRAMES: usize = 1 << 18;
const MOST_DISTINCT: usize = 32;
/// Every run's id is kept, to tell repeated intervals.
const LONGEST_RUN_ID: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Merged,
    Duplicate,
    Damaged,
}

#[derive(Default)]
struct Run {
    number: usize,
    has_requests: bool,
    /// Its sequence numbers, as ranges from first to last.
    seen: BTreeMap<u32, u32>,
}

impl Run {
    fn insert(&mut self, seq: u32) -> bool {
        let first = match self.seen.range(..=seq).next_back() {
            Some((_, &last)) if seq <= last => return false,
            Some((&first, &last)) if seq == last + 1 => first,
            _ => seq,
        };
        let last = seq.checked_add(1).and_then(|next| self.seen.remove(&next)).unwrap_or(seq);
        self.seen.insert(first, last);
        true
    }
}

#[derive(Default)]
pub struct Merge {
    pub intervals: u64,
    pub node_versions: BTreeSet<String>,
    /// The least and the greatest that lines gave.
    pub stall_thresholds_ms: Option<[f64; 2]>,
    pub labels: BTreeMap<String, BTreeSet<String>>,
    /// Only what all intervals measured is reported.
    pub mixed_detail: bool,
    /// Some intervals have a profile and some have none.
    pub mixed_sampling: bool,
    /// Some intervals followed routes and some did not.
    pub mixed_routes: bool,
    /// Some intervals are from before routes had statuses.
    pub mixed_outcomes: bool,
    /// Covers every interval only if `features().sampler`.
    pub profile: Profile<MOST_PROFILE_FRAMES>,
    pub timeline: Timeline,
    /// Only for a page, since it takes time and memory.
    pub detail: Option<Box<Detail>>,
    runs: HashMap<String, Run>,
    totals: Snapshot,
    counts: [Recorder; Series::COUNT],
    stalls: Vec<Arc<Stall>>,
    /// Each with its host.
    pub(super) longest_stalls: Vec<(Arc<Stall>, Option<String>)>,
    pub(super) hosts: Hosts,
    pub(super) blockers: MergedBlockers,
    pub(super) bystanders: Bystanders,
    pub(super) hangs: Hangs,
    pub alerts: MergedAlerts,
    routes: MergedRoutes,
    thread_pool: PoolMerge,
    pub(super) memory: MergedMemory,
    decoder: Decoder,
    decoded: [Vec<(usize, u64)>; Series::COUNT],
}

fn note_distinct(values: &mut BTreeSet<String>, value: &str) {
    if values.len() < MOST_DISTINCT && !values.contains(value) {
        values.insert(value.to_owned());
    }
}

/// The other features follow from the release, the host and other options, not from the `detail` option.
pub fn is_same_detail(a: Features, b: Features) -> bool {
    let detail = |features| Features {
        sampler: false,
        scheduling: false,
        storms: false,
        routes: false,
        outcomes: false,
        thread_pool: false,
        ..features
    };
    detail(a) == detail(b)
}

impl Merge {
    pub fn new(with_detail: bool) -> Self {
        Self { detail: with_detail.then(Box::default), ..Self::default() }
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// A record is checked whole before any of it is added.
    pub fn add(&mut self, record: &Record) -> Outcome {
        let Some(profile) = record.unfold().filter(|_| self.decode(record)) else { return Outcome::Damaged };
        let number = self.runs.len();
        let run = self.runs.entry(record.run.clone()).or_insert_with(|| Run { number, ..Run::default() });
        if !run.insert(record.seq) {
            return Outcome::Duplicate;
        }
        run.has_requests |= record.counters.requests > 0;
        match run.has_requests {
            true => self.bystanders.remove(run.number),
            false => self.bystanders.add(run.number, record, &self.decoded),
        }
        let run_number = run.number;
        self.blockers.add(record, &profile, run_number);
        let slice = Slice::of(record, &self.decoded[Series::Busy as usize]);
        if record.block.is_none() || record.elapsed() > 0 {
            self.timeline.add(record.from, record.to, &slice);
        }
        self.hangs.add(record, &profile);
        self.alerts.add(record);
        self.hosts.add(record);
        self.add_totals(record);
        self.routes.add(record, run_number);
        self.memory.add(record, run_number);
        self.add_stalls(record, &profile);
        if let Some(detail) = &mut self.detail {
            let (busy, pool_waits) = (&self.decoded[Series::Busy as usize], &self.thread_pool.decoded);
            detail.add(record, &Decoded { busy, pool_waits, routes: &self.routes.decoded, profile: &profile });
        }
        profile.samples.into_iter().for_each(|sample| self.profile.add(sample));
        Outcome::Merged
    }

    fn decode(&mut self, record: &Record) -> bool {
        self.decoded.iter_mut().for_each(Vec::clear);
        record.run.len() <= LONGEST_RUN_ID
            && record.has_sound_instants()
            && record.thread_pool.iter().all(|pool| self.thread_pool.decode(pool, &mut self.decoder))
            && self.routes.decode(&record.routes, &mut self.decoder)
            && record.series.iter().all(|(&series, recorded)| {
                let samples = self.decoder.decode(&recorded.hdr, &mut self.decoded[series as usize]);
                recorded.count <= MOST_SAMPLES && samples.is_some_and(|samples| samples <= recorded.count)
            })
    }

    fn add_totals(&mut self, record: &Record) {
        let (totals, features) = (&mut self.totals, record.features);
        if self.intervals == 0 {
            (totals.began_at, totals.features) = (record.from, features);
        }
        self.intervals += 1;
        self.mixed_detail |= !is_same_detail(totals.features, features);
        self.mixed_sampling |= totals.features.sampler != features.sampler;
        self.mixed_routes |= totals.features.routes != features.routes;
        self.mixed_outcomes |= totals.features.outcomes != features.outcomes;
        totals.features = totals.features.shared_with(features);
        totals.began_at = totals.began_at.min(record.from);
        totals.at = totals.at.max(record.to);
        totals.startup = totals.startup.max(record.startup_ns);
        totals.counters = totals.counters.combine(&record.counters(), u64::saturating_add);
        for (&series, recorded) in &record.series {
            let (tally, counts) = (&mut totals.tallies[series as usize], &mut self.counts[series as usize]);
            tally.count = tally.count.saturating_add(recorded.count);
            tally.total = tally.total.saturating_add(recorded.total);
            tally.max = tally.max.max(recorded.max);
            self.decoded[series as usize].iter().for_each(|&(index, count)| counts.record(middle_of(index), count));
        }
        record.thread_pool.iter().for_each(|pool| self.thread_pool.add(pool, record.origin.thread_id));
        if let Some(ms) = record.origin.stall_threshold_ms {
            let [least, most] = self.stall_thresholds_ms.unwrap_or([ms; 2]);
            self.stall_thresholds_ms = Some([least.min(ms), most.max(ms)]);
        }
        note_distinct(&mut self.node_versions, &record.origin.node);
        for (name, value) in &record.origin.labels {
            if self.labels.len() < MOST_DISTINCT || self.labels.contains_key(name) {
                note_distinct(self.labels.entry(name.clone()).or_default(), value);
            }
        }
    }

    fn add_stalls(&mut self, record: &Record, profile: &Unfolded) {
        for stall in &record.stalls.recent {
            let place = self.stalls.partition_point(|kept| kept.started_at <= stall.started_at);
            if place > 0 || self.stalls.len() < RECENT_STALLS {
                self.stalls.insert(place, profile.stall(stall));
                self.stalls.drain(..self.stalls.len().saturating_sub(RECENT_STALLS));
            }
        }
        for stall in record.stalls.earlier.iter().chain(&record.stalls.recent) {
            let ahead = |(kept, _): &(Arc<Stall>, _)| {
                (kept.duration_ms, -kept.started_at) >= (stall.duration_ms, -stall.started_at)
            };
            let place = self.longest_stalls.partition_point(ahead);
            if place < LONGEST_STALLS {
                self.longest_stalls.insert(place, (profile.stall(stall), record.origin.short_host()));
                self.longest_stalls.truncate(LONGEST_STALLS);
            }
        }
    }

    /// The bytes that histograms have expanded to.
    pub fn inflated(&self) -> u64 {
        self.decoder.inflated
    }

    pub fn hangs(&self) -> Vec<Hang> {
        self.hangs.list(|run| self.runs.get(run)?.seen.values().next_back().copied())
    }

    /// Each occupied bucket's index and count, in the record that was added last.
    pub fn latest_buckets(&self, series: Series) -> &[(usize, u64)] {
        &self.decoded[series as usize]
    }

    /// Likewise for the duration of each of its routes.
    pub fn latest_route_buckets(&self) -> &[Vec<(usize, u64)>] {
        &self.routes.decoded
    }

    pub fn features(&self) -> Features {
        self.totals.features
    }

    /// Everything merged, as if one thread had measured it.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.totals.clone();
        self.thread_pool.write_to(&mut snapshot);
        snapshot.memory = self.memory.nearest_limit();
        for (tally, counts) in snapshot.tallies.iter_mut().zip(&self.counts) {
            counts.copy_changes(&mut tally.counts);
        }
        snapshot.recent_stalls = Arc::new((1..).zip(self.stalls.iter().cloned()).collect());
        snapshot.long_stalls =
            Arc::new((1..).zip(self.longest_stalls.iter().map(|(stall, _)| Arc::clone(stall))).collect());
        let charges = if snapshot.features.stacks { self.blockers.charges() } else { Vec::new() };
        snapshot.blockers = Arc::new((1..).zip(charges).map(|(id, charge)| BlockerTotals::new(id, charge)).collect());
        snapshot.hotspots = Arc::new(self.profile.hotspots());
        snapshot.routes = self.routes.totals();
        snapshot
    }
}
