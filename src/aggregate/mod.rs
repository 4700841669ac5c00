//! The side thread's side: turns samples into snapshots, and watches the loop while it is blocked.

mod census;
mod cpu_readings;
pub mod dump;
pub mod histograms;
pub mod history;
mod loop_state;
pub mod memory;
pub mod profile_history;
mod stall_requests;
mod stalls;
pub mod thread_pool;
mod watchdog;

use std::sync::Arc;

use crate::exchange::live::Live;
use crate::exchange::message::{LongIteration, LongTask, Message};
use crate::model::incident::{Block, RECENT_STALLS, Stall};
use crate::model::memory::Memory;
use crate::model::requests::RequestIds;
use crate::model::routes::{RequestToken, RouteNews};
use crate::model::series::Phase;
use crate::model::snapshot::Snapshot;
use crate::model::{MILLISECOND, SECOND, to_ms};
use crate::probe::inbox::Inbox;
use crate::profile::blame::Findings;
use crate::profile::route_table::UnansweredRequests;
use crate::profile::{Profiler, StackSource};
use census::Census;
use cpu_readings::{CpuReading, CpuReadings};
use histograms::Histograms;
use history::{FINEST_STEP, History};
use loop_state::LoopState;
use memory::MemoryWatch;
use stall_requests::StallRequests;
use stalls::StallFacts;
use thread_pool::PoolTally;
use watchdog::Watchdog;

/// Under the budget, what the loop has sent is taken in this often.
const THRIFTY_STEP: u64 = 400 * MILLISECOND;

/// The loop thread, as seen from another thread.
pub trait Watched: StackSource {
    fn epoch_ms(&self) -> f64;
    fn idle_time(&self) -> u64;
    /// The resident memory of its process.
    fn rss(&self) -> Option<u64>;
    /// It runs or waits for a CPU. False if that cannot be seen.
    fn is_runnable(&self) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub stall: u64,
    pub hang: u64,
}

#[derive(Debug)]
pub enum Event {
    Stall(Arc<Stall>),
    Hang(Block),
    Unanswered(UnansweredRequests),
    HeapNearlyFull(Memory),
    /// JavaScript is to say what it knows of this request.
    Question(RequestToken),
    /// JavaScript is to look at the requests that have been open for a while.
    Review,
}

pub struct Aggregator {
    pub limits: Limits,
    live: Arc<Live>,
    inbox: Inbox,
    histograms: Histograms,
    pub profiler: Profiler,
    /// Storms that the samples have found, beyond those that the probe counts.
    sampled_storms: u64,
    stall_requests: StallRequests,
    census: Census,
    cpu_readings: CpuReadings,
    pub thread_pool: PoolTally,
    pub memory: MemoryWatch,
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
    wants_samples: bool,
    /// The start of the iteration, until the doze is accounted for.
    dozed_in: Option<u64>,
    events: Vec<Event>,
}

impl Aggregator {
    pub fn new(live: Arc<Live>, inbox: Inbox, limits: Limits) -> Self {
        Self {
            limits,
            live,
            inbox,
            histograms: Histograms::default(),
            profiler: Profiler::default(),
            sampled_storms: 0,
            stall_requests: StallRequests::default(),
            census: Census::default(),
            cpu_readings: CpuReadings::default(),
            thread_pool: PoolTally::default(),
            memory: MemoryWatch::default(),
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
            wants_samples: false,
            dozed_in: None,
            events: Vec::new(),
        }
    }

    /// Monitoring starts, or starts again.
    pub fn resume(&mut self, watched: &impl Watched, in_startup: bool) {
        let now = watched.now();
        self.startup_before = self.draft.startup;
        self.starting_since = in_startup.then_some(now);
        self.watchdog = Watchdog::default();
        self.thread_pool.pause();
        self.read_cpu(watched);
    }

    pub fn live(&self) -> Arc<Live> {
        Arc::clone(&self.live)
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Whether [`Self::glance`] will do, this long after the last full step.
    pub fn may_glance(&self, since_step: u64) -> bool {
        since_step < THRIFTY_STEP
            && self.profiler.is_thrifty(&self.live)
            && self.live.stalls.get() == self.draft.counters.stalls
            && self.dozed_in.is_none()
            && self.events.is_empty()
            && !self.inbox.is_filling()
            && !(self.stall_requests.is_waiting() && self.inbox.has_route_news())
    }

    /// The part of [`Self::catch_up`] that cannot be done later.
    pub fn glance(&mut self, watched: &impl Watched) {
        self.look(watched, watched.now());
        self.read_cpu(watched);
    }

    fn look(&mut self, watched: &impl Watched, now: u64) {
        self.seen = loop_state::look(&self.live, watched, now);
        // At once, since an interrupt is of use only straight after the sample that it follows.
        self.profiler.stall_threshold = self.limits.stall;
        self.profiler.receive(watched, &self.live, self.seen.known_busy_since(), self.inbox.captures.try_iter());
    }

    /// Takes in all that the loop thread has sent. Returns true if a stall was among it.
    pub fn catch_up(&mut self, watched: &impl Watched) -> bool {
        let now = watched.now();
        // Looking first means that the wait is never ahead of the samples.
        self.look(watched, now);
        self.draft.counters.wait = self.draft.counters.wait.max(self.seen.wait);
        if let Some(iteration) = self.dozed_in.take() {
            self.fill_in_doze(iteration, now);
        }

        let short_task_time = self.live.short_task_time.get();
        // Before the ring, which a request enters before it leaves this table.
        self.profiler.requests.note_open(&self.live);
        let long_tasks = self.receive();
        // Again, for any sample that these tasks had since.
        self.profiler.receive(watched, &self.live, self.seen.known_busy_since(), self.inbox.captures.try_iter());
        self.read_cpu(watched);
        long_tasks.iter().for_each(|task| self.blame(task));
        // Every long task of an earlier iteration was sent before this one began. So was any before `stop()`.
        let settled = if self.seen.iteration_start == 0 { now } else { self.seen.iteration_start };
        self.profiler.settle(settled, short_task_time, now);
        self.profiler.requests.forget_before(settled);

        let stalled = !self.unexplained.is_empty();
        for stall in std::mem::take(&mut self.unexplained) {
            self.explain(&stall, now);
        }
        // A parked worker may be so for good.
        let has_stopped = self.seen.iteration_start == 0;
        self.profiler.charge_routes(now, has_stopped);
        self.profiler.add_to_profile(settled);
        self.events.extend(self.profiler.requests.take_questions().into_iter().map(Event::Question));
        let ready =
            self.stall_requests.complete(&mut self.draft, |owner| self.profiler.route_of(owner), now, has_stopped);
        let stalled = stalled || !ready.is_empty();
        self.events.extend(ready.into_iter().map(Event::Stall));
        self.longest_tasks.retain(|findings| findings.task.end >= self.seen.iteration_start);
        stalled
    }

    /// Samples a long task and reports a hang. Returns when the side thread should look again.
    pub fn watch(&mut self, watched: &impl Watched) -> u64 {
        let now = watched.now();
        let sample_in = self.profiler.sample(watched, &self.live, self.seen.known_busy_since());
        self.wants_samples = sample_in.is_some();
        if self.watchdog.note(now, &self.seen, self.limits.hang) {
            self.events.extend(self.block(now).map(Event::Hang));
        }
        self.watchdog.plan(watched.now(), self.limits, sample_in, self.profiler.is_thrifty(&self.live))
    }

    /// The start of the iteration that the loop was last seen asleep in, if V8's hooks will tell when it wakes.
    pub fn asleep_in(&self) -> Option<u64> {
        let is_quiet = self.live.features().tasks && !self.wants_samples && self.seen.phase == Some(Phase::Poll);
        Some(self.seen.iteration_start).filter(|&start| is_quiet && start != 0 && self.seen.busy_since.is_none())
    }

    /// False if the loop has woken. Otherwise it is sure to see the flag, since looking takes libuv's lock.
    pub fn begin_doze(&mut self, watched: &impl Watched, length: u64) -> bool {
        self.live.side_dozes.set(1);
        let seen = loop_state::look(&self.live, watched, watched.now());
        self.dozed_in = self.asleep_in().filter(|&start| seen.busy_since.is_none() && seen.iteration_start == start);
        self.dozed_in.inspect(|_| self.watchdog.plan_doze(length)).is_some()
    }

    /// Adds the snapshots that were slept through, so that a short window stays short.
    fn fill_in_doze(&mut self, iteration: u64, now: u64) {
        let mut snapshot = Snapshot::clone(&self.history.newest);
        // Unless the loop has woken, a reading is due now and stands for the doze, as each does for its gap.
        if self.asleep_in() != Some(iteration) {
            self.thread_pool.add_idle(now);
        }
        let until = self.draft.counters.wait.min(snapshot.counters.wait + SECOND);
        while snapshot.counters.wait + FINEST_STEP < until {
            snapshot.counters.wait += FINEST_STEP;
            snapshot.through += FINEST_STEP;
            snapshot.at += to_ms(FINEST_STEP);
            self.history.push(snapshot.clone());
        }
    }

    /// The iteration under way, if it has been busy for long enough to be news.
    pub fn block(&self, now: u64) -> Option<Block> {
        let (since, is_hang) = self.watchdog.block(now)?;
        let stack = self.profiler.running_stack(self.live.task_start().unwrap_or(since), now);
        let phase = self.seen.phase.filter(|&phase| self.live.features().six_phases || phase == Phase::Poll);
        let started_at = self.epoch_offset_ms + to_ms(since);
        Some(Block { started_at, blocked: now.saturating_sub(since), is_hang, phase, stack })
    }

    pub fn is_blocked(&self, now: u64) -> bool {
        self.watchdog.block(now).is_some()
    }

    pub fn has_hung(&self) -> bool {
        self.watchdog.has_hung()
    }

    pub fn publish(&mut self, watched: &impl Watched) {
        let now = watched.now();
        let draft = &mut self.draft;
        draft.features = self.live.features();
        draft.counters.requests = self.live.mailbox.request_count();
        self.histograms.write_to(draft, &self.live);
        draft.counters.dropped += self.live.lost_requests.get();
        self.thread_pool.write_to(draft);
        draft.counters.storms += self.sampled_storms;
        (draft.counters.cpu, draft.counters.starved) = (self.live.cpu.get(), self.live.starved.get());
        draft.counters.task_squares = self.live.task_squares.get();
        let (open, hang_after) = (&self.live.open_requests, self.limits.hang);
        let seen_at = open.frozen_at.instant().unwrap_or(now);
        self.profiler.routes.set_open(self.census.take(open, seen_at, hang_after, &mut self.events));
        self.events.extend(self.profiler.routes.age_open(seen_at, hang_after).into_iter().map(Event::Unanswered));
        self.profiler.write_to(draft);
        self.memory.write_to(draft, &self.live.heap, seen_at, || watched.rss());
        self.events.extend(
            draft.memory.filter(|memory| self.memory.take_turn_to_warn(memory, now)).map(Event::HeapNearlyFull),
        );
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

    fn read_cpu(&mut self, watched: &impl Watched) {
        let (cpu, at) = (watched.cpu_time(), watched.now());
        if let Some(cpu) = cpu {
            let reading = CpuReading { at, cpu, wait: self.seen.off_duty, planned_gap: self.watchdog.interval() };
            // A stall that has just ended still needs the readings from inside it.
            self.cpu_readings.push(reading, self.seen.busy_since.filter(|_| self.unexplained.is_empty()));
        }
        // Instants follow the wall clock when it is set, but not the jitter of reading two clocks.
        let offset_ms = watched.epoch_ms() - to_ms(at);
        if (offset_ms - self.epoch_offset_ms).abs() > 1000.0 {
            self.epoch_offset_ms = offset_ms;
        }
    }

    /// Gives the long tasks, which wait for their stacks.
    fn receive(&mut self) -> Vec<LongTask> {
        self.live.ring_readings.add(1);
        let (backlog, mut long_tasks) = (self.inbox.backlog(), Vec::new());
        // Only now, since a route's name is sent before its first request.
        self.receive_route_news();
        self.inbox.take_samples(
            backlog,
            |sample| self.histograms.record(sample),
            |request| self.profiler.finish_request(&request),
        );
        for _ in 0..backlog.messages {
            match self.inbox.messages.try_recv() {
                Ok(Message::Began { at }) => self.begin(at),
                Ok(Message::LongTask(task)) => long_tasks.push(task),
                Ok(Message::Stall(stall)) => self.unexplained.push(stall),
                Err(_) => break,
            }
        }
        long_tasks
    }

    fn receive_route_news(&mut self) {
        for news in self.inbox.route_news.try_iter() {
            match news {
                RouteNews::Name(name) => self.profiler.routes.announce(name),
                RouteNews::Slow { route, duration, ids } => self.profiler.routes.identify(route, duration, ids),
                RouteNews::Description { token, route, request_id, trace_id, is_sampled } => {
                    self.census
                        .describe(token, RequestIds { request_id: request_id.clone(), trace_id: trace_id.clone() });
                    self.stall_requests.describe(token, (request_id, trace_id, is_sampled));
                    route.into_iter().for_each(|route| self.profiler.requests.learn_route(token, route));
                }
            }
        }
    }

    fn blame(&mut self, finished: &LongTask) {
        let task = finished.task;
        // Frozen time is starved time too where the side thread was kept waiting beside the loop's.
        let (cpu, frozen) = self.cpu_readings.during(task.start, task.end).unwrap_or_default();
        let findings =
            self.profiler.blame(finished, (task.starved + frozen).min(task.duration() - cpu).max(task.starved));
        self.sampled_storms += u64::from(finished.possible_storms) * u64::from(findings.many_microtasks);
        if task.duration() * 4 >= self.limits.stall {
            if self.longest_tasks.len() == RECENT_STALLS {
                let shortest = (0..RECENT_STALLS).min_by_key(|&index| self.longest_tasks[index].task.duration());
                self.longest_tasks.swap_remove(shortest.unwrap_or(0));
            }
            self.longest_tasks.push(findings);
        }
    }

    fn explain(&mut self, stall: &LongIteration, now: u64) {
        let findings_of = |(start, _)| self.longest_tasks.iter().find(|findings| findings.task.start == start);
        let facts = StallFacts {
            features: self.live.features(),
            threshold: self.limits.stall,
            memory: self.memory.read(&self.live.heap, now),
            cpu_and_frozen: self.cpu_readings.during(stall.start, stall.end),
            longest_task: findings_of(stall.work.longest),
            longest_native: findings_of(stall.work.longest_native),
        };
        let (explained, owner) = stalls::explain(stall, self.epoch_offset_ms + to_ms(stall.start), &facts);
        let explained = Arc::new(explained);
        let counters = &mut self.draft.counters;
        counters.stalls += 1;
        counters.stalled += stall.end - stall.start;
        if let Some(cause) = explained.cause {
            counters.stalls_by_cause[cause as usize] += 1;
            self.profiler.labeller.note_stall(stall.start, stall.end, cause);
        }
        let recent = Arc::make_mut(&mut self.draft.recent_stalls);
        if recent.len() == RECENT_STALLS {
            recent.remove(0);
        }
        recent.push((counters.stalls, Arc::clone(&explained)));
        stalls::keep_long(Arc::make_mut(&mut self.draft.long_stalls), counters.stalls, Arc::clone(&explained));
        self.stall_requests.add(counters.stalls, explained, owner, now);
    }
}

#[cfg(test)]
mod tests;
