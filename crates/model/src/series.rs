//! The things that are measured.

use serde::{Deserialize, Serialize};

use Series::*;

/// One histogram each. The first six are in the order of [`Phase`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Series {
    Timers,
    Pending,
    IdlePrepare,
    Poll,
    Check,
    Close,
    Busy,
    Tasks,
    Drains,
    /// Microtasks in each drain: the only series that is not in nanoseconds.
    PerDrain,
    NextTick,
    GcMinor,
    GcMajor,
    GcIncremental,
    GcWeakcb,
}

#[rustfmt::skip]
impl Series {
    pub const COUNT: usize = Self::ALL.len();
    pub const ALL: [Self; 15] = [
        Timers, Pending, IdlePrepare, Poll, Check, Close, Busy, Tasks, Drains, PerDrain, NextTick,
        GcMinor, GcMajor, GcIncremental, GcWeakcb,
    ];
    /// GC time, wherever it is shown, is the sum of these.
    pub const GC: [Self; 4] = [GcMinor, GcMajor, GcIncremental, GcWeakcb];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    Timers,
    Pending,
    IdlePrepare,
    Poll,
    Check,
    Close,
}

impl Phase {
    pub const ALL: [Self; 6] = [Self::Timers, Self::Pending, Self::IdlePrepare, Self::Poll, Self::Check, Self::Close];

    pub fn name(self) -> &'static str {
        ["timers", "pending", "idlePrepare", "poll", "check", "close"][self as usize]
    }

    pub fn series(self) -> Series {
        Series::ALL[self as usize]
    }

    /// Node runs all due timers, or all immediates, inside one call into JavaScript.
    pub fn runs_lists(self) -> bool {
        matches!(self, Self::Timers | Self::Check)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GcKind {
    Minor,
    Major,
    Incremental,
    WeakCallbacks,
}

impl GcKind {
    pub fn series(self) -> Series {
        Series::ALL[Series::GcMinor as usize + self as usize]
    }
}

/// What the host lets us measure. Whatever is off is reported as `null`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Features {
    pub six_phases: bool,
    pub tasks: bool,
    pub microtask_count: bool,
    pub gc: bool,
    pub stacks: bool,
    /// Stacks come from signals, and so of all tasks, not from interrupts of long ones.
    pub sampler: bool,
    /// The kernel says how it has run the thread.
    pub scheduling: bool,
    /// Large drains of many microtasks are told from those of one long one.
    pub storms: bool,
    pub routes: bool,
    /// The process has a thread pool, and it is being watched.
    pub thread_pool: bool,
    /// A sample can tell whose request it is of.
    pub request_slot: bool,
    /// Routes have their statuses, and their abandoned, open and slowest requests. Older recordings lack them.
    pub outcomes: bool,
}

impl Features {
    pub const ALL: Self = Self::from_bits(u16::MAX);

    pub fn to_bits(self) -> u16 {
        let flags = [
            self.six_phases,
            self.tasks,
            self.microtask_count,
            self.gc,
            self.stacks,
            self.sampler,
            self.scheduling,
            self.storms,
            self.routes,
            self.thread_pool,
            self.request_slot,
            self.outcomes,
        ];
        flags.iter().rev().fold(0, |bits, &on| bits << 1 | u16::from(on))
    }

    pub const fn from_bits(bits: u16) -> Self {
        Self {
            six_phases: bits & 1 != 0,
            tasks: bits & 2 != 0,
            microtask_count: bits & 4 != 0,
            gc: bits & 8 != 0,
            stacks: bits & 16 != 0,
            sampler: bits & 32 != 0,
            scheduling: bits & 64 != 0,
            storms: bits & 128 != 0,
            routes: bits & 256 != 0,
            thread_pool: bits & 512 != 0,
            request_slot: bits & 1024 != 0,
            outcomes: bits & 2048 != 0,
        }
    }

    pub fn has_loop_time_by_route(self) -> bool {
        self.sampler && self.request_slot
    }

    pub fn shared_with(self, other: Self) -> Self {
        Self::from_bits(self.to_bits() & other.to_bits())
    }

    /// Without the six markers, only poll and "everything else" (as check) are told apart.
    pub fn separates(self, phase: Phase) -> bool {
        self.six_phases || matches!(phase, Phase::Poll | Phase::Check)
    }
}
