//! The loop's present state, which the side thread reads without disturbing it.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU64, Ordering};

use super::heap::SharedHeap;
use super::mailbox::Mailbox;
use super::message::{Kind, LONG_TASK};
use super::open_requests::OpenTable;
use crate::model::series::{Features, Phase};

/// A number that one thread writes and any thread reads. Writing is a plain store, not a locked instruction.
#[derive(Debug, Default)]
pub struct Gauge(AtomicU64);

impl Gauge {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Release);
    }

    pub fn add(&self, amount: u64) {
        self.set(self.get() + amount);
    }

    /// For instants, where zero means "none".
    pub fn instant(&self) -> Option<u64> {
        Some(self.get()).filter(|&instant| instant != 0)
    }
}

/// Samples that found the channel full. They miss the histograms, but not the totals.
#[derive(Debug, Default)]
pub struct Lost {
    pub count: Gauge,
    pub total: Gauge,
    pub max: Gauge,
}

impl Lost {
    pub fn add(&self, value: u64, weight: u8) {
        self.total.add(value * u64::from(weight));
        self.max.set(self.max.get().max(value));
        self.count.add(weight.into());
    }
}

/// Why the sampler, having started, cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SamplerFault {
    SignalTaken = 1,
    SignalBlocked,
    RivalAddon,
    CodeEventsTaken,
    CodeEventsLost,
    UnsafeFlag,
    LongScriptName,
}

impl SamplerFault {
    /// Each says only what was observed.
    const REASONS: [(Self, &str); 7] = [
        (Self::SignalTaken, "the application has taken over its signal"),
        (Self::SignalBlocked, "its signal was sent, and did not arrive"),
        (Self::RivalAddon, "another addon imports V8's code events, which have room for one listener"),
        (Self::CodeEventsTaken, "V8's code events no longer reach it"),
        (Self::CodeEventsLost, "one of V8's code events was lost"),
        (Self::UnsafeFlag, "it is not safe with --interpreted-frames-native-stack; remove that flag"),
        (
            Self::LongScriptName,
            "V8 would copy a very long script name, such as a data: URL, for each function; load that script from a file",
        ),
    ];

    pub fn describe(self) -> &'static str {
        Self::REASONS[self as usize - 1].1
    }
}

pub const SMALL_DRAINS: usize = 32;

/// In this order, so that a task touches one or two cache lines.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Live {
    /// Zero between tasks. See [`Self::task_start`].
    pub task_since: Gauge,
    /// When the loop's thread last read its clock for a task or a phase.
    pub marked_at: Gauge,
    /// Not zero if the next mark is to be timed. Any thread may set it.
    pub wants_timing: Gauge,
    /// Written by the side thread: how often it has begun to read the ring.
    pub ring_readings: Gauge,
    /// Written by the side thread: the start of a long task. It wants the requests that this answers described.
    pub wanted_task: Gauge,
    pub open_requests: OpenTable,
    /// Untimed drains, by their number of microtasks.
    pub small_drains: [Gauge; SMALL_DRAINS],
    /// While this is zero, so is `task_since` only until a phase's first task, and it moves on with each drain.
    pub is_timing: Gauge,
    /// Written by whoever looks: the last sighting of work outside a drain, and the first inside the latest drain.
    pub seen_outside_drain_at: Gauge,
    pub seen_in_drain_at: Gauge,
    /// Not zero with `detail: 'auto'`, and not zero while that leaves tasks untimed.
    pub is_budgeted: Gauge,
    pub is_under_load: Gauge,
    /// Zero during start-up and while stopped.
    pub iteration_start: Gauge,
    /// The iteration's start plus its wait. Valid once poll is over.
    pub busy_since: Gauge,
    phase: AtomicU8,
    /// All waiting in finished poll phases.
    pub wait: Gauge,
    /// libuv's idle time when the last poll phase ended.
    pub idle_seen: Gauge,
    /// The start of the last iteration that has run JavaScript after its sleep...
    pub woke_in: Gauge,
    /// ...and how much of this iteration's sleep was a wait for a CPU.
    pub woke_late: Gauge,
    /// All such waits that have been sent as busy time.
    pub late_wake_ups: Gauge,
    /// Zero unless a worker is waiting for its next job outside its loop.
    pub parked_since: Gauge,
    pub mailbox: Mailbox,
    /// How the signal handler finds the request under way.
    pub request_slot: [Gauge; 2],
    /// How many kinds of collection are under way.
    pub collections: Gauge,
    /// Requests whose end found the channel full.
    pub lost_requests: Gauge,
    pub stalls: Gauge,
    /// The thread's CPU time, and its starved time, in finished iterations.
    pub cpu: Gauge,
    pub starved: Gauge,
    /// All time in tasks that were too short to be sent on their own, without GC.
    pub short_task_time: Gauge,
    /// See `Counters::task_squares`.
    pub task_squares: Gauge,
    sampler_fault: AtomicU8,
    /// Set by the side thread when interrupts contradict the code events, and cleared by the loop thread as it checks.
    pub doubts_code_events: Gauge,
    features: AtomicU16,
    pub lost: [Lost; Kind::COUNT],
    pub lost_stalls: Lost,
    pub heap: SharedHeap,

    /// Written by the side thread: the last instant at which it saw the loop asleep...
    pub seen_asleep_at: Gauge,
    /// ...and the first one after that at which it saw it awake.
    pub seen_awake_at: Gauge,
    /// The last instant at which the side thread saw that a signal had made libuv forget some of its sleep.
    pub seen_interrupted_at: Gauge,
    /// When loopscope first woke the loop in an iteration.
    pub first_own_wake_at: Gauge,
    /// Not zero from when the side thread goes to sleep until the loop wakes it, until its figures are fresh again.
    pub side_dozes: Gauge,
    /// Set by the side thread when it asks for a stack, and cleared by the loop thread when it answers.
    pub stack_requested_at: Gauge,
}

impl Live {
    /// Tells the loop's thread what it was seen doing, which it may not have timed. Safe in a signal handler.
    pub fn note_sighting(&self, now: u64, in_drain: bool) {
        if !in_drain {
            self.seen_outside_drain_at.set(now);
        } else if self.sighted_drain().is_none() {
            self.seen_in_drain_at.set(now);
        }
        if now >= self.iteration_start.get() + LONG_TASK {
            self.wants_timing.set(1);
        }
    }

    /// When the drain under way was first sighted.
    pub fn sighted_drain(&self) -> Option<u64> {
        Some(self.seen_in_drain_at.get()).filter(|&at| at > self.marked_at.get())
    }

    /// A drain that V8 starts by itself, as after `Atomics.waitAsync`, is a task that no call announces.
    pub fn task_start(&self) -> Option<u64> {
        self.task_since.instant().or_else(|| self.sighted_drain())
    }

    /// `in_javascript` is what a sample has shown, which has to do where tasks are not being timed.
    pub fn is_in_task(&self, in_drain: bool, in_javascript: bool) -> bool {
        in_drain || (self.task_since.get() != 0 && (in_javascript || self.is_timing.get() != 0))
    }

    /// A collection alone does not make a task worth a closer look.
    pub fn is_in_long_task(&self, now: u64) -> bool {
        self.task_start().is_some_and(|start| now >= start + LONG_TASK) && self.collections.get() == 0
    }

    /// `None` until the first marker, when monitoring began inside a callback.
    pub fn phase(&self) -> Option<Phase> {
        Phase::ALL.get(usize::from(self.phase.load(Ordering::Acquire))).copied()
    }

    /// Without the six phases, `check` also holds the time of others.
    pub fn known_phase(&self) -> Option<Phase> {
        self.phase().filter(|&phase| phase == Phase::Poll || self.features().six_phases)
    }

    pub fn set_phase(&self, phase: Option<Phase>) {
        self.phase.store(phase.map_or(u8::MAX, |phase| phase as u8), Ordering::Release);
    }

    pub fn note_own_wake(&self, now: u64) {
        if self.first_own_wake_at.get() < self.iteration_start.get() {
            self.first_own_wake_at.set(now);
        }
    }

    pub fn sampler_fault(&self) -> Option<SamplerFault> {
        let index = usize::from(self.sampler_fault.load(Ordering::Acquire)).checked_sub(1)?;
        Some(SamplerFault::REASONS[index].0)
    }

    pub fn set_sampler_fault(&self, fault: SamplerFault) {
        self.sampler_fault.store(fault as u8, Ordering::Release);
    }

    pub fn features(&self) -> Features {
        Features::from_bits(self.features.load(Ordering::Acquire))
    }

    pub fn set_features(&self, features: Features) {
        self.features.store(features.to_bits(), Ordering::Release);
    }
}
