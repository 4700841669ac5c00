//! Who has the loop's time: when to take a stack, how to name it, and whom to charge. It reaches the
//! loop thread only through [`StackSource`], so tests feed it.

pub mod blame;
mod blocker_table;
mod code_map;
mod hotspot_table;
mod interrupt_sampler;
mod samples;
mod signal_sampler;
mod signal_schedule;
pub mod source_maps;
mod symbols;

use std::sync::Arc;

use crate::model::code::{AddressSample, CodeEvent};
use crate::model::live::{Live, SamplerFault};
use crate::model::message::{Capture, LONG_TASK, LongTask, Task};
use crate::model::profile::Profile;
use crate::model::series::Phase;
use crate::model::snapshot::Snapshot;
use crate::model::stack::{Site, Stack};
use crate::model::{MILLISECOND, SECOND};
use blame::Findings;
use blocker_table::BlockerTable;
use hotspot_table::HotspotTable;
use interrupt_sampler::InterruptSampler;
use samples::{Sample, Samples};
use signal_sampler::SignalSampler;

const ENTRY_POINTS: [&str; 3] = ["index.js", "prometheus.js", "otel.js"];
/// A part of a task shorter than this is not worth a place among the blockers.
const SHORTEST_CHARGE: u64 = 2 * MILLISECOND;
/// No sample stands for more unsampled time than this, or for any that is older than `UNSAMPLED_EXPIRES_AFTER`.
const MOST_UNSAMPLED: u64 = 100 * MILLISECOND;
const UNSAMPLED_EXPIRES_AFTER: u64 = 60 * SECOND;

/// The loop thread, as another thread can sample it.
pub trait StackSource {
    fn now(&self) -> u64;
    fn cpu_time(&self) -> Option<u64>;
    /// The answer comes as a [`Capture`], once JavaScript can be interrupted.
    fn request_interrupt(&self);
    /// `None` where signals cannot be used.
    fn sampler(&self) -> Option<&dyn SignalSource> {
        None
    }
}

pub trait SignalSource {
    /// With a new id, V8 announces all code afresh.
    fn id(&self) -> u64;
    /// Signals the thread unless a sample is outstanding, and waits up to `patience` for the answer.
    fn signal(&self, patience: u64) -> Option<AddressSample>;
    /// An answer that `signal` did not wait for.
    fn take_sample(&self) -> Option<AddressSample>;
    fn code_events_sent(&self) -> u64;
    fn next_code_event(&self) -> Option<CodeEvent>;
    /// The exported function that a return address is in, without its parameters.
    fn native_name(&self, address: usize) -> Option<String>;
}

#[derive(Default)]
pub struct Profiler {
    pub stall_threshold: u64,
    pub map_sources: bool,
    /// Frames from here are left out, so that our work is its caller's, or nobody's.
    pub own_directory: Option<String>,
    sampler_id: Option<u64>,
    signals: SignalSampler,
    interrupts: InterruptSampler,
    samples: Samples,
    blockers: BlockerTable,
    hotspots: HotspotTable,
    profile: Profile,
    /// Samples of short tasks, which share the time of all such tasks.
    short_samples: Vec<Sample>,
    /// How much of the probe's total for short tasks has been taken over.
    short_time_seen: u64,
    /// Time that no sample stands for yet, and since when.
    unsampled: (u64, u64),
    long_time: u64,
    has_new_stacks: bool,
}

impl Profiler {
    /// Takes in the stacks that the loop thread has answered with.
    pub fn receive(&mut self, source: &impl StackSource, live: &Live, captures: impl Iterator<Item = Capture>) {
        let sampler = source.sampler().filter(|_| live.sampler_fault().is_none());
        let sampler_id = sampler.map(SignalSource::id);
        if std::mem::replace(&mut self.sampler_id, sampler_id) != sampler_id {
            self.signals.restart();
        }
        if let Some(sampler) = sampler {
            self.signals.receive(sampler, captures, &mut self.samples);
            if self.signals.has_lost_code_events() {
                live.set_sampler_fault(SamplerFault::CodeEventsTaken);
            }
        } else {
            captures.for_each(|each| self.interrupts.receive(&each, &mut self.samples, self.stall_threshold));
        }
        self.map_latest();
    }

    /// Takes a stack if one is due, and says how soon to look again. `busy_since` is the
    /// iteration's, once it is certain to be awake.
    pub fn sample(&mut self, source: &impl StackSource, live: &Live, busy_since: Option<u64>) -> Option<u64> {
        let (now, features, stall) = (source.now(), live.features(), self.stall_threshold);
        let task_since = live.task_since.instant().filter(|_| features.stacks);
        if let Some(sampler) = source.sampler().filter(|sampler| Some(sampler.id()) == self.sampler_id) {
            let since = task_since.or(busy_since);
            if let Some(since) = since.filter(|_| self.signals.schedule.is_due(now)) {
                self.signals.sample(source, sampler, live, since.min(now), &mut self.samples);
                self.map_latest();
            }
            let age = task_since
                .or(since.filter(|_| self.samples.last().is_some_and(|last| last.is_native)))
                .map(|since| now.saturating_sub(since));
            return self.signals.schedule.plan(now, age, self.long_time + live.short_task_time.get(), stall);
        }
        self.interrupts.refill(now);
        if let Some(since) = task_since
            && live.stack_requested_at.get() == 0
            && self.interrupts.should_request(now, since, stall)
        {
            live.stack_requested_at.set(source.now());
            source.request_interrupt();
        }
        self.interrupts.next_look_in(now, task_since, live.stack_requested_at.instant())
    }

    /// Charges a task that has ended. `kept_from_cpu` is how much of it was starved or frozen.
    pub fn blame(&mut self, finished: &LongTask, kept_from_cpu: u64) -> Findings {
        let (task, by_signal) = (finished.task, self.sampler_id.is_some());
        self.set_aside_samples_before(task.start);
        let mut samples = self.samples.take_before(task.end);
        // A sample that was taken as a task began or ended can fall on the other side of its mark.
        samples.retain(|sample| sample.is_native == finished.is_native);
        if !by_signal {
            interrupt_sampler::weigh_to_end(finished, &mut samples);
        }
        samples.iter_mut().for_each(|sample| self.hide_own_frames(&mut sample.sites));

        // A collection is kept from the CPU like any other work, so the two overlap in proportion.
        let outside_gc = 1.0 - task.in_gc as f64 / task.duration().max(1) as f64;
        let nobodys = (task.in_gc + (kept_from_cpu as f64 * outside_gc) as u64).min(task.duration());
        let (findings, duration) = (Findings::new(task, nobodys, &samples), task.duration() - nobodys);
        self.long_time += duration;
        if duration >= LONG_TASK {
            self.interrupts.note_long_task(task.end);
            self.charge_blockers(finished, &findings, duration, &samples);
        }
        if by_signal && !finished.is_native && duration < signal_schedule::rate_rises_after(self.stall_threshold) {
            // Many tasks this short get no sample, so they share their samples and their time with the shorter ones.
            self.short_samples.extend(samples.into_iter().filter(Sample::is_telling));
            self.add_unsampled(duration, task.end);
        } else if by_signal {
            let mut left = duration;
            for (sample, time) in blame::shares(&task, nobodys, &samples) {
                self.charge_profile(&sample.sites, time as u64, task.end);
                left = left.saturating_sub(time as u64);
            }
            // As for blockers, a stall's time never goes to a function that was not seen in it.
            if duration < self.stall_threshold && !finished.is_native {
                self.add_unsampled(left, task.end);
            }
        }
        findings
    }

    /// No long task from before `instant` is still to come, so the samples up to it are of short ones.
    pub fn settle(&mut self, instant: u64, short_task_time: u64, now: u64) {
        self.set_aside_samples_before(instant);
        let added = short_task_time.saturating_sub(std::mem::replace(&mut self.short_time_seen, short_task_time));
        self.add_unsampled(added, now);
        let mut samples = std::mem::take(&mut self.short_samples);
        samples.retain(|_| self.sampler_id.is_some());
        let Some(each) = self.unsampled.0.checked_div(samples.len() as u64) else { return };
        self.unsampled.0 = 0;
        for sample in &mut samples {
            self.hide_own_frames(&mut sample.sites);
            self.charge_profile(&sample.sites, each.min(MOST_UNSAMPLED), now);
        }
    }

    /// The stack of a task that is still running.
    pub fn running_stack(&self, since: u64, now: u64) -> Option<Arc<Stack>> {
        // Whatever the task ran before the hang began is innocent, so its first quarter is left out.
        let start = since + now.saturating_sub(since) / 4;
        let mut samples = self.samples.since(start).to_vec();
        let in_microtasks = u64::from(samples.last()?.in_drain) * (now - start);
        let task = Task { start, end: now, in_microtasks, ..Task::default() };
        samples.iter_mut().for_each(|sample| self.hide_own_frames(&mut sample.sites));
        Findings::new(task, 0, &samples).blames.into_iter().next().map(|blame| Stack::new(blame.sites))
    }

    pub fn write_to(&mut self, snapshot: &mut Snapshot) {
        if let Some(blockers) = self.blockers.take_if_changed() {
            snapshot.blockers = Arc::new(blockers);
        }
        if let Some(hotspots) = self.hotspots.take_if_changed() {
            snapshot.hotspots = Arc::new(hotspots);
        }
    }

    /// Whether anything has turned up, since this was last asked, that a source map would apply to.
    pub fn take_has_mappable(&mut self) -> bool {
        std::mem::take(&mut self.has_new_stacks) | std::mem::take(&mut self.signals.has_seen_inline_map)
    }

    fn charge_blockers(&mut self, finished: &LongTask, findings: &Findings, duration: u64, samples: &[Sample]) {
        let (phase, now) = (finished.phase.unwrap_or(Phase::Poll), finished.task.end);
        // A stall is never charged to a function that was not seen in it.
        let estimated = duration < self.stall_threshold && !finished.is_native;
        if estimated && !samples.iter().any(Sample::is_telling) {
            return self.blockers.note_unsampled(phase, duration, now);
        }
        let mut stands_for = estimated.then(|| self.blockers.take_unsampled(phase, duration, now));
        for blame in findings.blames.iter().filter(|blame| blame.duration >= SHORTEST_CHARGE) {
            let mut unsampled = stands_for.take().unwrap_or_default();
            unsampled.total = (unsampled.total as f64 * blame.duration as f64 / duration as f64) as u64;
            self.blockers.charge(blame, phase, unsampled, now);
        }
    }

    fn charge_profile(&mut self, sites: &[Arc<Site>], time: u64, now: u64) {
        self.hotspots.charge(sites, time, now);
        self.profile.charge(sites, time);
    }

    /// Every stack that was charged since this was last asked.
    pub fn take_profile(&mut self) -> Profile {
        std::mem::take(&mut self.profile)
    }

    fn set_aside_samples_before(&mut self, instant: u64) {
        let is_of_short_task = |sample: &Sample| sample.is_telling() && !sample.is_native;
        self.short_samples.extend(self.samples.take_before(instant).into_iter().filter(is_of_short_task));
    }

    fn add_unsampled(&mut self, time: u64, now: u64) {
        let (earlier, since) = self.unsampled;
        let is_current = earlier > 0 && now < since + UNSAMPLED_EXPIRES_AFTER;
        self.unsampled = if is_current { (earlier + time, since) } else { (time, now) };
    }

    fn hide_own_frames(&self, sites: &mut Vec<Arc<Site>>) {
        let (Some(own), before) = (&self.own_directory, sites.len()) else { return };
        let is_ours = |file: &str| {
            file.strip_prefix(&**own).is_some_and(|rest| rest.starts_with("lib/") || ENTRY_POINTS.contains(&rest))
        };
        sites.retain(|site| !is_ours(&site.generated.file));
        if sites.len() < before && sites.iter().all(|site| site.generated.is_nodes()) {
            sites.clear();
        }
    }

    /// Mapping begins with a task's first sample, so that it is mostly done when the task ends.
    fn map_latest(&mut self) {
        for sample in self.samples.take_fresh() {
            self.has_new_stacks = true;
            if self.map_sources {
                source_maps::apply(&sample.sites);
            }
        }
    }
}

#[cfg(test)]
mod tests;
