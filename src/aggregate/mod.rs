//! The side thread's side: turns samples into snapshots, and watches the loop while it is blocked.

mod blame;
mod blocker_table;
mod cpu_readings;
pub mod histograms;
pub mod history;
mod loop_state;
mod sampler;
mod stalls;
mod watchdog;

use std::sync::Arc;

use crate::model::incident::{RECENT_STALLS, Stall};
use crate::model::live::Live;
use crate::model::message::{LongIteration, LongTask, Message, Task};
use crate::model::series::Phase;
use crate::model::snapshot::Snapshot;
use crate::model::stack::Stack;
use crate::model::{MILLISECOND, to_ms};
use crate::probe::outbox::Inbox;
use blocker_table::{BlockerTable, Unsampled};
use cpu_readings::{CpuReading, CpuReadings};
use histograms::Histograms;
use history::History;
use loop_state::LoopState;
use sampler::Sampler;
use stalls::{Findings, StallFacts};
use watchdog::Watchdog;

/// A part of a task shorter than this is not worth a place among the blockers.
const SHORTEST_CHARGE: u64 = 2 * MILLISECOND;

/// The loop thread, as seen from another thread.
pub trait Watched {
    fn now(&self) -> u64;
    fn epoch_ms(&self) -> f64;
    fn idle_time(&self) -> u64;
    fn cpu_time(&self) -> Option<u64>;
    fn request_stack(&self);
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub stall: u64,
    pub hang: u64,
}

#[derive(Debug)]
pub struct Hang {
    pub blocked: u64,
    pub phase: Option<Phase>,
    pub stack: Option<Arc<Stack>>,
}

#[derive(Debug)]
pub enum Event {
    Stall(Arc<Stall>),
    /// A stack that is, or may soon be, shown, and so may need its source map applied.
    Stack(Arc<Stack>),
    Hang(Hang),
}

impl Event {
    pub fn stack(&self) -> Option<&Arc<Stack>> {
        match self {
            Self::Stall(stall) => stall.stack.as_ref(),
            Self::Stack(stack) => Some(stack),
            Self::Hang(hang) => hang.stack.as_ref(),
        }
    }
}

pub struct Aggregator {
    pub limits: Limits,
    live: Arc<Live>,
    inbox: Inbox,
    histograms: Histograms,
    sampler: Sampler,
    blockers: BlockerTable,
    cpu_readings: CpuReadings,
    watchdog: Watchdog,
    seen: LoopState,
    longest_tasks: Vec<Findings>,
    /// Stalls wait here for the CPU reading that follows them.
    unexplained: Vec<LongIteration>,
    /// The next snapshot.
    draft: Snapshot,
    history: History,
    /// The monotonic instant at which measured time would have begun, had it never been paused.
    origin: Option<u64>,
    starting_since: Option<u64>,
    startup_before: u64,
    epoch_offset_ms: f64,
    lost_stalls: (u64, u64),
    events: Vec<Event>,
}

impl Aggregator {
    pub fn new(live: Arc<Live>, inbox: Inbox, limits: Limits) -> Self {
        Self {
            limits,
            live,
            inbox,
            histograms: Histograms::default(),
            sampler: Sampler::default(),
            blockers: BlockerTable::default(),
            cpu_readings: CpuReadings::default(),
            watchdog: Watchdog::default(),
            seen: LoopState::default(),
            longest_tasks: Vec::new(),
            unexplained: Vec::new(),
            draft: Snapshot::default(),
            history: History::default(),
            origin: None,
            starting_since: None,
            startup_before: 0,
            epoch_offset_ms: 0.0,
            lost_stalls: (0, 0),
            events: Vec::new(),
        }
    }

    /// Monitoring starts, or starts again.
    pub fn resume(&mut self, watched: &impl Watched, in_startup: bool) {
        let now = watched.now();
        self.startup_before = self.draft.startup;
        self.starting_since = in_startup.then_some(now);
        self.watchdog = Watchdog::default();
        self.read_cpu(watched, 0);
    }

    pub fn hide_frames_from(&mut self, directory: &str) {
        self.sampler.own_directory = Some(directory.to_owned());
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Takes in all that the loop thread has sent. Returns true if a stall was among it.
    pub fn catch_up(&mut self, watched: &impl Watched) -> bool {
        let now = watched.now();
        // Looking first means that the wait is never ahead of the samples.
        self.seen = loop_state::look(&self.live, watched, now);
        self.draft.counters.wait = self.draft.counters.wait.max(self.seen.wait);

        // Bounded, because a busy loop may send as fast as this receives.
        let mut long_tasks = Vec::new();
        for _ in 0..self.inbox.messages.len() {
            let Ok(message) = self.inbox.messages.try_recv() else { break };
            match message {
                Message::Samples(batch) => self.histograms.record(&batch),
                Message::Began { at } => self.begin(at),
                Message::LongTask(task) => long_tasks.push(task),
                Message::Stall(stall) => self.unexplained.push(stall),
            }
        }
        self.receive_captures();
        let overslept = self.watchdog.overslept(now);
        self.read_cpu(watched, overslept);
        long_tasks.iter().for_each(|task| self.blame(task));

        let stalled = !self.unexplained.is_empty();
        for stall in std::mem::take(&mut self.unexplained) {
            self.explain(&stall);
        }
        self.longest_tasks.retain(|findings| findings.task.end >= self.seen.iteration_start);
        stalled
    }

    /// Samples a long task and reports a hang. Returns when the side thread should look again.
    pub fn watch(&mut self, watched: &impl Watched) -> u64 {
        let now = watched.now();
        self.sampler.refill(now);
        let task_since = self.live.task_since.instant().filter(|_| self.live.features().stacks);
        if let Some(task_since) = task_since
            && self.live.stack_requested_at.get() == 0
            && self.sampler.should_request(now, task_since, self.limits.stall)
        {
            self.live.stack_requested_at.set(watched.now());
            watched.request_stack();
        }
        if let Some(blocked) = self.watchdog.note(now, &self.seen, self.limits.hang) {
            let stack = task_since.and_then(|since| self.running_stack(since, now));
            let phase = self.seen.phase.filter(|&phase| self.live.features().six_phases || phase == Phase::Poll);
            self.events.push(Event::Hang(Hang { blocked, phase, stack }));
        }
        let awaited_since = self.live.stack_requested_at.instant();
        let sample_in = task_since.and_then(|since| self.sampler.next_look_in(now, since, awaited_since));
        self.watchdog.plan(now, self.limits, sample_in, self.sampler.has_budget())
    }

    pub fn publish(&mut self, watched: &impl Watched) {
        let now = watched.now();
        let draft = &mut self.draft;
        draft.features = self.live.features();
        draft.counters.requests = self.live.requests.get();
        self.histograms.write_to(draft, &self.live);
        if let Some(blockers) = self.blockers.take_if_changed() {
            draft.blockers = Arc::new(blockers);
        }
        let lost = (self.live.lost_stalls.count.get(), self.live.lost_stalls.total.get());
        let (count_before, total_before) = std::mem::replace(&mut self.lost_stalls, lost);
        draft.counters.stalls += lost.0 - count_before;
        draft.counters.stalled += lost.1 - total_before;
        if let Some(since) = self.starting_since {
            draft.startup = self.startup_before + (now - since);
        }

        draft.through = self.origin.map_or(now, |origin| origin + draft.elapsed());
        draft.at = self.epoch_offset_ms + to_ms(draft.through);
        if draft.elapsed() == 0 {
            draft.began_at = draft.at;
        }
        self.history.push(draft.clone());
    }

    fn begin(&mut self, at: u64) {
        if let Some(since) = self.starting_since.take() {
            self.draft.startup = self.startup_before + at.saturating_sub(since);
        }
        // The last snapshot is from before this start, so it holds exactly the time of earlier runs.
        let elapsed = self.history.newest.elapsed();
        self.origin = Some(at.saturating_sub(elapsed));
        if elapsed == 0 {
            self.draft.began_at = self.epoch_offset_ms + to_ms(at);
        }
    }

    fn read_cpu(&mut self, watched: &impl Watched, overslept: u64) {
        let (cpu, at) = (watched.cpu_time(), watched.now());
        if let Some(cpu) = cpu {
            let reading = CpuReading { at, cpu, wait: self.draft.counters.wait, overslept };
            // A stall that has just ended still needs the readings from inside it.
            self.cpu_readings.push(reading, self.seen.busy_since.filter(|_| self.unexplained.is_empty()));
        }
        // Instants follow the wall clock when it is set, but not the jitter of reading two clocks.
        let offset_ms = watched.epoch_ms() - to_ms(at);
        if (offset_ms - self.epoch_offset_ms).abs() > 1000.0 {
            self.epoch_offset_ms = offset_ms;
        }
    }

    fn receive_captures(&mut self) {
        while let Ok(capture) = self.inbox.captures.try_recv() {
            self.sampler.receive(&capture, self.limits.stall);
            // So that the maps have been read by the time that the task ends.
            self.events.push(Event::Stack(Arc::new(Stack::new(capture.frames()))));
        }
    }

    fn blame(&mut self, finished: &LongTask) {
        let (task, samples) = (finished.task, self.sampler.take_samples(finished));
        // Like a collection, a freeze of the whole process is no function's doing.
        let frozen = self.cpu_readings.during(task.start, task.end).map_or(0, |(_, frozen)| frozen);
        let nobodys = (task.in_gc + frozen).min(task.duration());
        let blames = blame::apportion(&Task { in_gc: nobodys, ..task }, &samples);
        let duration = task.duration() - nobodys;
        if duration >= SHORTEST_CHARGE {
            self.watchdog.note_long_task(task.end);
            let phase = finished.phase.unwrap_or(Phase::Poll);
            // A stall is never charged to a function that was not seen in it.
            let estimated = duration < self.limits.stall;
            if estimated && samples.iter().all(blame::Sample::fell_between_jobs) {
                self.blockers.note_unsampled(phase, duration, task.end);
            } else {
                let mut stands_for = estimated.then(|| self.blockers.take_unsampled(phase, duration, task.end));
                for blame in blames.iter().filter(|blame| blame.duration >= SHORTEST_CHARGE) {
                    let mut unsampled: Unsampled = stands_for.take().unwrap_or_default();
                    unsampled.total = (unsampled.total as f64 * blame.duration as f64 / duration as f64) as u64;
                    self.events.extend(self.blockers.charge(blame, phase, unsampled, task.end).map(Event::Stack));
                }
            }
        }
        if task.duration() * 4 >= self.limits.stall {
            if self.longest_tasks.len() == RECENT_STALLS {
                let shortest = (0..RECENT_STALLS).min_by_key(|&index| self.longest_tasks[index].task.duration());
                self.longest_tasks.swap_remove(shortest.unwrap_or(0));
            }
            self.longest_tasks.push(Findings { task, blames, next_tick_share: blame::next_tick_share(&samples) });
        }
    }

    fn running_stack(&self, since: u64, now: u64) -> Option<Arc<Stack>> {
        // Whatever the task ran before the hang began is innocent, so its first quarter is left out.
        let samples = self.sampler.samples_since(since + now.saturating_sub(since) / 4);
        let in_drain = samples.last()?.in_drain;
        let task =
            Task { start: since, end: now, in_microtasks: u64::from(in_drain) * (now - since), ..Task::default() };
        blame::apportion(&task, samples).into_iter().next().map(|blame| Arc::new(Stack::new(blame.frames)))
    }

    fn explain(&mut self, stall: &LongIteration) {
        let facts = StallFacts {
            features: self.live.features(),
            threshold: self.limits.stall,
            cpu_readings: self.cpu_readings.during(stall.start, stall.end),
            longest_task: self.longest_tasks.iter().find(|findings| findings.task == stall.work.longest),
        };
        let explained = Arc::new(stalls::explain(stall, self.epoch_offset_ms + to_ms(stall.start), &facts));
        let counters = &mut self.draft.counters;
        counters.stalls += 1;
        counters.stalled += stall.end - stall.start;
        if let Some(cause) = explained.cause {
            counters.stalls_by_cause[cause as usize] += 1;
        }
        let recent = Arc::make_mut(&mut self.draft.recent_stalls);
        if recent.len() == RECENT_STALLS {
            recent.remove(0);
        }
        recent.push((counters.stalls, Arc::clone(&explained)));
        stalls::keep_long(Arc::make_mut(&mut self.draft.long_stalls), counters.stalls, Arc::clone(&explained));
        self.events.push(Event::Stall(explained));
    }
}

#[cfg(test)]
mod tests;
