//! Who has the loop's time: when to take a stack, how to name it, and whom to charge. It reaches the
//! loop thread only through [`StackSource`], so tests feed it.

pub mod blame;
mod blocker_table;
mod code_map;
mod hotspot_table;
mod interrupt_sampler;
mod labels;
pub mod owner;
mod requests;
pub mod route_table;
mod samples;
mod signal_sampler;
mod signal_schedule;
mod slowest_log;
pub mod source_maps;
mod symbols;
mod unanswered;

use std::sync::Arc;

use crate::exchange::code::{AddressSample, CodeEvent};
use crate::exchange::live::Live;
use crate::exchange::message::{Capture, LONG_TASK, LongTask, Task};
use crate::model::profile::Profile;
use crate::model::requests::UNCOUNTED;
use crate::model::routes::FinishedRequest;
use crate::model::series::Phase;
use crate::model::snapshot::Snapshot;
use crate::model::stack::{Site, Stack};
use crate::model::{MILLISECOND, SECOND};
use blame::Findings;
use blocker_table::BlockerTable;
use hotspot_table::HotspotTable;
use interrupt_sampler::InterruptSampler;
use labels::{Labeller, TimedSample};
use owner::Owner;
use requests::{Owed, Requests};
use route_table::RouteTable;
use samples::{Sample, Samples};
use signal_sampler::{Look, SignalSampler};
pub use signal_schedule::Wanted;

const ENTRY_POINTS: [&str; 3] = ["index.js", "prometheus.js", "otel.js"];
/// A part of a task shorter than this is not worth a place among the blockers.
const SHORTEST_CHARGE: u64 = 2 * MILLISECOND;
/// No sample stands for more unsampled time than this, or for any that is older than `UNSAMPLED_EXPIRES_AFTER`.
const MOST_UNSAMPLED: u64 = 100 * MILLISECOND;
/// Time that is left over is spread over about this many samples.
const LEFT_OVER_SPREAD: u64 = 16;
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
    /// The time between the kernel's ticks. A running thread can be sampled only at those.
    fn tick(&self) -> u64;
    /// Asks for a sample at the first wanted tick that finds the thread running. The answer wakes the asker.
    fn ask(&self, wanted: Wanted);
    fn take_sample(&self) -> Option<AddressSample>;
    /// The stack of a thread that is in a wait at this moment. The thread notices nothing.
    fn sample_waiting(&self) -> Option<AddressSample>;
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
    pub labeller: Labeller,
    /// The same samples twice: for the next line of a recording, and for the next snapshot.
    profile: Profile,
    unpublished: Profile,
    pub requests: Requests,
    pub routes: RouteTable,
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
    /// Takes in the stacks that the loop thread has answered with. `busy_since` is the iteration's, once it is
    /// certain to be awake.
    pub fn receive(
        &mut self,
        source: &impl StackSource,
        live: &Live,
        busy_since: Option<u64>,
        captures: impl Iterator<Item = Capture>,
    ) {
        let sampler = source.sampler().filter(|_| live.sampler_fault().is_none());
        let sampler_id = sampler.map(SignalSource::id);
        if std::mem::replace(&mut self.sampler_id, sampler_id) != sampler_id {
            self.signals.restart();
        }
        if let Some(sampler) = sampler {
            self.signals.receive(&Look { thread: source, sampler, live, busy_since }, captures, &mut self.samples);
        } else {
            captures.for_each(|each| self.interrupts.receive(&each, &mut self.samples, self.stall_threshold));
        }
        self.map_latest();
    }

    /// Takes or asks for a stack if one is due, and says how soon to look again.
    pub fn sample(&mut self, source: &impl StackSource, live: &Live, busy_since: Option<u64>) -> Option<u64> {
        let (now, features, stall) = (source.now(), live.features(), self.stall_threshold);
        let task_since = live.task_start().filter(|_| features.stacks);
        if let Some(sampler) = source.sampler().filter(|sampler| Some(sampler.id()) == self.sampler_id) {
            if !self.signals.schedule.is_due(now) {
                return Some(self.signals.schedule.due_in(now));
            }
            let since = task_since.or(busy_since);
            if self.signals.schedule.end_look(now, since) {
                self.signals.sample_waiting(&Look { thread: source, sampler, live, busy_since }, &mut self.samples);
                self.map_latest();
            }
            if let Some(last) = self.samples.last().filter(|last| since.is_some_and(|at| last.at >= at + stall / 4)) {
                self.requests.want(last.request, now);
                live.wanted_task.set(last.task_since);
            }
            live.mailbox.wanted_requests.set(self.requests.wanted_bits());
            let native_since = busy_since.filter(|_| self.samples.last().is_some_and(|last| last.is_native));
            let since = task_since.or(native_since.map(|since| since.max(live.marked_at.get())));
            let schedule = &mut self.signals.schedule;
            schedule.note_work(now, self.long_time, live);
            let look_in = schedule.plan(source.now(), since.map(|at| now.saturating_sub(at)), stall, sampler.tick());
            sampler.ask(schedule.wanted());
            return look_in;
        }
        self.interrupts.refill(now);
        if let Some(since) = task_since
            && live.stack_requested_at.get() == 0
            && self.interrupts.take_turn_to_request(now, since, stall)
        {
            live.stack_requested_at.set(source.now());
            source.request_interrupt();
        }
        self.interrupts.next_look_in(now, task_since, live.stack_requested_at.instant())
    }

    /// Whether the side thread is held to the budget.
    pub fn is_thrifty(&self, live: &Live) -> bool {
        self.signals.schedule.is_thrifty(live)
    }

    /// Charges a task that has ended. `kept_from_cpu` is how much of it was starved or frozen.
    pub fn blame(&mut self, finished: &LongTask, kept_from_cpu: u64) -> Findings {
        let (task, by_signal) = (finished.task, self.sampler_id.is_some());
        self.note_first_calls_before(task.end);
        self.set_aside_samples_before(task.start);
        let mut samples = self.samples.take_before(task.end);
        // A sample that was taken as a task began or ended can fall on the other side of its mark.
        samples.retain(|sample| sample.is_native == finished.is_native);
        if !by_signal {
            interrupt_sampler::weigh_to_end(finished, &mut samples);
        } else if task.duration() >= signal_schedule::rate_rises_after(self.stall_threshold) {
            signal_schedule::weigh_start(&task, &mut samples);
        }
        samples.iter_mut().for_each(|sample| self.tidy(&mut sample.sites));
        samples.iter_mut().for_each(|sample| self.requests.find_owner(sample, &self.signals.symbols.code));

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
                self.charge_sample(sample, time as u64, task.end);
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
        self.note_first_calls_before(instant);
        self.set_aside_samples_before(instant);
        let added = short_task_time.saturating_sub(std::mem::replace(&mut self.short_time_seen, short_task_time));
        self.add_unsampled(added, now);
        let mut samples = std::mem::take(&mut self.short_samples);
        samples.retain(|_| self.sampler_id.is_some());
        // Sharing out all the time at once would cheat a task's first function, whose tasks get the most samples.
        // So each sample has most of its own weight, and a little of whatever is left over.
        let left_over = self.unsampled.0.saturating_sub(samples.iter().map(|sample| sample.weight).sum());
        let bonus = left_over / (LEFT_OVER_SPREAD + samples.len() as u64);
        for sample in &mut samples {
            let time = (sample.weight * 7 / 8 + bonus).min(self.unsampled.0).min(MOST_UNSAMPLED);
            self.unsampled.0 -= time;
            self.tidy(&mut sample.sites);
            self.requests.find_owner(sample, &self.signals.symbols.code);
            self.charge_sample(sample, time, now);
        }
        if !samples.is_empty() {
            self.unsampled.1 = now;
        }
    }

    /// The stack of a task that is still running.
    pub fn running_stack(&self, since: u64, now: u64) -> Option<Arc<Stack>> {
        // Whatever the task ran before the hang began is innocent, so its first quarter is left out.
        let start = since + now.saturating_sub(since) / 4;
        let mut samples = self.samples.since(start).to_vec();
        let in_microtasks = u64::from(samples.last()?.in_drain) * (now - start);
        let task = Task { start, end: now, in_microtasks, ..Task::default() };
        samples.iter_mut().for_each(|sample| self.tidy(&mut sample.sites));
        Findings::new(task, 0, &samples).blames.into_iter().next().map(|blame| Stack::new(blame.sites))
    }

    pub fn write_to(&mut self, snapshot: &mut Snapshot) {
        if let Some(blockers) = self.blockers.take_if_changed() {
            snapshot.blockers = Arc::new(blockers);
            snapshot.offenders = self.blockers.offenders.clone();
        }
        if let Some(hotspots) = self.hotspots.take_if_changed() {
            snapshot.hotspots = Arc::new(hotspots);
        }
        if let Some(routes) = self.routes.take_if_changed() {
            snapshot.routes = Arc::new(routes);
        }
        snapshot.counters.unrouted = self.routes.unrouted;
    }

    /// Whether anything has turned up, since this was last asked, that a source map would apply to.
    pub fn take_has_mappable(&mut self) -> bool {
        std::mem::take(&mut self.has_new_stacks) | std::mem::take(&mut self.signals.has_seen_inline_map)
    }

    /// Whether interrupts have contradicted the code events, since this was last asked.
    pub fn take_has_doubts(&mut self) -> bool {
        std::mem::take(&mut self.signals.has_doubts)
    }

    fn charge_blockers(&mut self, finished: &LongTask, findings: &Findings, duration: u64, samples: &[Sample]) {
        let (phase, now) = (finished.phase.unwrap_or(Phase::Poll), finished.task.end);
        // A stall is never charged to a function that was not seen in it.
        let estimated = duration < self.stall_threshold && !finished.is_native;
        // Such samples never fall in a task's beginning, which here is most of it.
        let sees_only_end = duration < 2 * LONG_TASK && samples.first().is_some_and(|first| first.came_early);
        if estimated && (sees_only_end || !samples.iter().any(Sample::is_telling)) {
            return self.blockers.note_unsampled(phase, duration, now);
        }
        let mut stands_for = estimated.then(|| self.blockers.take_unsampled(phase, duration, now));
        for blame in findings.blames.iter().filter(|blame| blame.duration >= SHORTEST_CHARGE) {
            let mut unsampled = stands_for.take().unwrap_or_default();
            unsampled.total = (unsampled.total as f64 * blame.duration as f64 / duration as f64) as u64;
            let Some(operation) = self.blockers.charge(blame, phase, unsampled, now) else { continue };
            for &(owner, time) in &blame.owners {
                self.requests.charge(owner, Owed::Blocker { operation, time }, now);
            }
        }
    }

    fn charge_sample(&mut self, sample: &Sample, time: u64, now: u64) {
        if time == 0 {
            return;
        }
        self.hotspots.charge(&sample.sites, time, now);
        let timed = TimedSample { at: sample.at, phase: sample.phase, sites: sample.sites.clone(), time };
        self.requests.charge(sample.owner.unwrap_or_default(), Owed::Sample(timed), now);
    }

    pub fn finish_request(&mut self, request: &FinishedRequest) {
        if request.status != UNCOUNTED {
            self.routes.record(request);
        }
        self.requests.finish(request);
    }

    pub fn route_of(&self, owner: Owner) -> Option<Arc<str>> {
        self.routes.name(self.requests.route_of(owner)).cloned()
    }

    /// Charges the time whose route has become known, or never will.
    pub fn charge_routes(&mut self, now: u64, has_stopped: bool) {
        for (owed, route) in self.requests.take_ready(now, has_stopped) {
            let name = self.routes.name(route).cloned();
            match owed {
                Owed::Blocker { operation, time } => self.blockers.credit_route(operation, name.as_ref(), time),
                Owed::Sample(sample) => {
                    self.routes.charge(route, sample.time);
                    self.hotspots.credit_route(&sample.sites, name.as_ref(), sample.time);
                    if !sample.sites.is_empty() {
                        self.labeller.add(sample, name);
                    }
                }
            }
        }
    }

    /// Every stall that began before `settled` has been told to the labeller.
    pub fn add_to_profile(&mut self, settled: u64) {
        for sample in self.labeller.take_labelled(settled) {
            self.unpublished.add(sample.clone());
            self.profile.add(sample);
        }
    }

    /// As [`Self::take_profile`], for a second taker.
    pub fn take_unpublished(&mut self) -> Profile {
        std::mem::take(&mut self.unpublished)
    }

    /// Every stack that was charged since this was last asked.
    pub fn take_profile(&mut self) -> Profile {
        std::mem::take(&mut self.profile)
    }

    fn note_first_calls_before(&mut self, instant: u64) {
        for mut call in Vec::from_iter(self.signals.first_calls.extract_if(.., |call| call.at < instant)) {
            self.tidy(&mut call.sites);
            self.requests.note_first_call(&call);
        }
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

    /// Gives WebAssembly a file, and hides our own frames.
    fn tidy(&self, sites: &mut Vec<Arc<Site>>) {
        samples::give_wasm_to_callers(sites);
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
