//! Time that passes only when a test says so.

use std::cell::Cell;
use std::rc::Rc;

use crate::aggregate::Watched;
use crate::model::{MILLISECOND, SECOND, to_ms};
use crate::probe::Clocks;

/// The wall clock's reading when a fake loop is made.
pub const EPOCH_MS: f64 = 1_800_000_000_000.0;
const BOOTED_FOR: u64 = 1000 * SECOND;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Activity {
    #[default]
    JavaScript,
    /// Uses the CPU, and cannot be interrupted.
    Native,
    /// Off the CPU, but not in libuv's wait.
    Blocked,
    Asleep,
}

#[derive(Default)]
struct State {
    passed: Cell<u64>,
    woke_at: Cell<u64>,
    idle: Cell<u64>,
    cpu: Cell<u64>,
    activity: Cell<Activity>,
    peeks: Cell<u64>,
    stack_is_wanted: Cell<bool>,
}

#[derive(Clone, Default)]
pub struct FakeClock(Rc<State>);

impl FakeClock {
    pub fn passed(&self) -> u64 {
        self.0.passed.get()
    }

    pub fn begin(&self, activity: Activity) {
        if self.0.activity.replace(activity) == Activity::Asleep {
            self.0.woke_at.set(self.passed());
        }
    }

    pub fn advance(&self, duration: u64) {
        self.0.passed.update(|passed| passed + duration);
        match self.0.activity.get() {
            Activity::JavaScript | Activity::Native => self.0.cpu.update(|cpu| cpu + duration),
            Activity::Asleep => self.0.idle.update(|idle| idle + duration),
            Activity::Blocked => {}
        }
    }

    /// What libuv does with the time slept so far when a signal interrupts its wait.
    pub fn forget_idle_time(&self, duration: u64) {
        self.0.idle.update(|idle| idle - duration);
    }

    pub fn take_interrupt(&self) -> bool {
        self.0.activity.get() == Activity::JavaScript && self.0.stack_is_wanted.take()
    }
}

impl Clocks for FakeClock {
    fn now(&mut self) -> u64 {
        Watched::now(self)
    }

    fn loop_time(&self) -> u64 {
        (BOOTED_FOR + self.0.woke_at.get()) / MILLISECOND * MILLISECOND
    }

    fn idle_time(&self) -> u64 {
        self.0.idle.get()
    }

    fn cpu_time(&self) -> u64 {
        self.0.cpu.get()
    }
}

impl Watched for FakeClock {
    fn now(&self) -> u64 {
        BOOTED_FOR + self.passed()
    }

    fn epoch_ms(&self) -> f64 {
        EPOCH_MS + to_ms(self.passed())
    }

    /// No two readings of a sleeping loop's idle time are alike.
    fn idle_time(&self) -> u64 {
        self.0.peeks.update(|peeks| peeks + 1);
        self.0.idle.get() + if self.0.activity.get() == Activity::Asleep { self.0.peeks.get() % 2 } else { 0 }
    }

    fn cpu_time(&self) -> Option<u64> {
        Some(self.0.cpu.get())
    }

    fn request_stack(&self) {
        self.0.stack_is_wanted.set(true);
    }
}
