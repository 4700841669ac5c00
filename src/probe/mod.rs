//! The loop thread's side: turns marks into samples, with no allocation or lock.

mod captures;
mod collector;
pub mod inbox;
mod iterations;
pub mod outbox;
mod parking;
pub mod requests;
mod ring;
mod starvation;
mod tasks;
mod wake_up;

use std::sync::Arc;

use crate::exchange::live::Live;
use crate::exchange::message::{Kind, Workload};
use crate::model::series::{Features, GcKind, Phase};
use iterations::Iteration;
use outbox::Outbox;
use starvation::Starvation;
use tasks::Tasks;
pub use tasks::{Engine, Needs};
use wake_up::WakeUps;

/// The clocks that the loop thread can read, all in nanoseconds.
pub trait Clocks {
    /// Monotonic, and never zero.
    fn now(&mut self) -> u64;
    /// libuv's cached time, which it refreshes whenever it wakes. Truncated to milliseconds.
    fn loop_time(&self) -> u64;
    /// All the time that libuv has counted as idle.
    fn idle_time(&self) -> u64;
    /// This thread's. It and the next three take a system call each.
    fn cpu_time(&self) -> u64;
    /// That of all the process's threads.
    fn process_cpu_time(&self) -> u64;
    /// Its time in the kernel's queue of threads that are ready to run.
    fn queued(&self) -> Option<u64>;
    /// How often it has given up the CPU of its own accord.
    fn sleeps(&self) -> Option<u64>;
}

#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub stall: u64,
    pub large_drain_microtasks: u64,
    pub large_drain_duration: u64,
    /// Under load, only some tasks are timed.
    pub is_budgeted: bool,
}

#[derive(Default)]
struct Collections {
    started: [u64; 4],
    last_end: u64,
    /// Pauses can nest; these three are of the outermost ones.
    total: u64,
    last_start: u64,
    /// The part of `total` that has kept the pending request for a stack waiting.
    since_request: u64,
}

pub struct Probe<C> {
    clocks: C,
    outbox: Outbox,
    thresholds: Thresholds,
    features: Features,
    /// `None` during start-up, which is in no figure but its own.
    iteration: Option<Iteration>,
    work: Workload,
    tasks: Tasks,
    gc: Collections,
    collector: collector::Collector,
    starvation: Starvation,
    wake_ups: WakeUps,
    parked: Option<parking::Parked>,
    longest_requests: requests::Longest,
}

impl<C: Clocks> Probe<C> {
    pub fn new(mut clocks: C, outbox: Outbox, thresholds: Thresholds, in_startup: bool) -> Self {
        let tasks = Tasks::new(clocks.now());
        let mut probe = Self {
            clocks,
            outbox,
            thresholds,
            features: Features::default(),
            iteration: None,
            work: Workload::default(),
            tasks,
            gc: Collections::default(),
            collector: collector::Collector::default(),
            starvation: Starvation::default(),
            wake_ups: WakeUps::default(),
            parked: None,
            longest_requests: requests::Longest::default(),
        };
        probe.live().stack_requested_at.set(0);
        probe.set_budget();
        if !in_startup {
            let now = probe.clocks.now();
            probe.begin_measuring(now, None);
        }
        probe
    }

    pub fn live(&self) -> &Live {
        &self.outbox.live
    }

    pub fn shared_live(&self) -> Arc<Live> {
        Arc::clone(&self.outbox.live)
    }

    pub fn features(&self) -> Features {
        self.features
    }

    pub fn set_features(&mut self, features: Features) {
        if !features.tasks {
            self.interrupt_task();
        }
        let scheduling = features.scheduling && self.clocks.queued().and(self.clocks.sleeps()).is_some();
        self.features = Features { scheduling, storms: features.microtask_count, ..features };
        self.live().set_features(self.features);
        self.set_budget();
        self.read_starvation(0);
    }

    pub fn set_thresholds(&mut self, thresholds: Thresholds) {
        self.thresholds = thresholds;
        self.set_budget();
    }

    pub fn set_side_thread(&mut self, thread: Option<std::thread::Thread>) {
        self.outbox.side_thread = thread;
    }

    pub fn now(&mut self) -> u64 {
        self.clocks.now()
    }

    fn phase(&self) -> Option<Phase> {
        self.iteration.as_ref().and_then(|iteration| iteration.phase)
    }

    pub fn gc_started(&mut self, kind: GcKind) {
        let now = self.clocks.now();
        if self.gc.started == [0; 4] {
            self.gc.last_start = now;
        }
        self.gc.started[kind as usize] = now;
        self.note_collection_start(kind, now);
        self.count_collections();
    }

    fn count_collections(&self) {
        self.live().collections.set(self.gc.started.iter().filter(|&&at| at != 0).count() as u64);
    }

    pub fn gc_ended(&mut self, kind: GcKind) {
        let started = std::mem::take(&mut self.gc.started[kind as usize]);
        self.count_collections();
        if started == 0 {
            return;
        }
        let now = self.clocks.now();
        self.gc.last_end = now;
        if self.gc.started == [0; 4] {
            if let Some(requested_at) = self.live().stack_requested_at.instant() {
                self.gc.since_request += now.saturating_sub(self.gc.last_start.max(requested_at));
            }
            self.gc.total += now - self.gc.last_start;
            self.work.in_gc += now - self.gc.last_start;
        }
        if self.iteration.is_some() {
            self.outbox.push(Kind::of(kind.series()), now - started);
        }
    }
}

#[cfg(any(test, feature = "fake-loop"))]
pub mod fake;
#[cfg(test)]
mod tests;
