//! Time that passes only when a test says so.

use std::cell::Cell;
use std::rc::Rc;

use super::sampler::FakeSampler;
use crate::aggregate::Watched;
use crate::exchange::code::{AddressSample, CodeEvent};
use crate::model::{MILLISECOND, SECOND, to_ms};
use crate::probe::Clocks;
use crate::profile::{SignalSource, StackSource, Wanted};

/// The wall clock's reading when a fake loop is made.
pub const EPOCH_MS: f64 = 1_800_000_000_000.0;
/// Nearly 4 ms, so that it drifts against a test's periods as it does against real ones.
const TICK: u64 = 3_997_003;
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
    /// Ready to run, while others have the CPU.
    Starved,
    /// Starved inside libuv's wait.
    Woken,
}

#[derive(Default)]
struct State {
    passed: Cell<u64>,
    woke_at: Cell<u64>,
    idle: Cell<u64>,
    cpu: Cell<u64>,
    others_cpu: Cell<u64>,
    queued: Cell<u64>,
    sleeps: Cell<u64>,
    activity: Cell<Activity>,
    peeks: Cell<u64>,
    stack_is_wanted: Cell<bool>,
    preemption: Cell<u64>,
    system_calls: Cell<u64>,
}

#[derive(Clone, Default)]
pub struct FakeClock(Rc<State>, pub Rc<FakeSampler>);

impl FakeClock {
    pub fn passed(&self) -> u64 {
        self.0.passed.get()
    }

    pub fn run_other_threads(&self, duration: u64) {
        self.0.others_cpu.update(|cpu| cpu + duration);
    }

    pub fn begin(&self, activity: Activity) {
        self.0.sleeps.update(|sleeps| sleeps + u64::from(matches!(activity, Activity::Blocked | Activity::Asleep)));
        if matches!(self.0.activity.replace(activity), Activity::Asleep | Activity::Woken) {
            self.0.woke_at.set(self.passed());
        }
    }

    pub fn advance(&self, duration: u64) {
        self.0.passed.update(|passed| passed + duration);
        match self.0.activity.get() {
            Activity::JavaScript | Activity::Native => self.0.cpu.update(|cpu| cpu + duration),
            Activity::Asleep => self.0.idle.update(|idle| idle + duration),
            Activity::Starved => self.0.queued.update(|queued| queued + duration),
            Activity::Woken => {
                [&self.0.idle, &self.0.queued].iter().for_each(|time| time.update(|time| time + duration))
            }
            Activity::Blocked => {}
        }
    }

    /// What libuv does with the time slept so far when a signal interrupts its wait.
    pub fn forget_idle_time(&self, duration: u64) {
        self.0.idle.update(|idle| idle - duration);
    }

    pub fn preempt_next_answer(&self, duration: u64) {
        self.0.preemption.set(duration);
    }

    /// When the thread will get a signal, if it goes on as it is.
    pub fn next_signal(&self) -> Option<u64> {
        matches!(self.0.activity.get(), Activity::JavaScript | Activity::Native).then_some(())?;
        self.1.wanted.get().map(|_| (StackSource::now(self) + 1).next_multiple_of(TICK))
    }

    pub fn system_calls(&self) -> u64 {
        self.0.system_calls.get()
    }

    fn ask_kernel(&self, total: &Cell<u64>) -> u64 {
        self.0.system_calls.update(|calls| calls + 1);
        total.get()
    }

    pub fn take_interrupt(&self) -> bool {
        self.0.activity.get() == Activity::JavaScript && self.0.stack_is_wanted.take()
    }
}

impl Clocks for FakeClock {
    fn now(&mut self) -> u64 {
        StackSource::now(self)
    }

    fn loop_time(&self) -> u64 {
        (BOOTED_FOR + self.0.woke_at.get()) / MILLISECOND * MILLISECOND
    }

    fn idle_time(&self) -> u64 {
        self.0.idle.get()
    }

    fn cpu_time(&self) -> u64 {
        let wait = self.0.preemption.take();
        [&self.0.passed, &self.0.queued].iter().for_each(|time| time.update(|time| time + wait));
        self.ask_kernel(&self.0.cpu)
    }

    fn process_cpu_time(&self) -> u64 {
        self.ask_kernel(&self.0.cpu) + self.0.others_cpu.get()
    }

    fn queued(&self) -> Option<u64> {
        Some(self.ask_kernel(&self.0.queued))
    }

    fn sleeps(&self) -> Option<u64> {
        Some(self.ask_kernel(&self.0.sleeps))
    }
}

impl Watched for FakeClock {
    fn epoch_ms(&self) -> f64 {
        EPOCH_MS + to_ms(self.passed())
    }

    /// No two readings of a sleeping loop's idle time are alike.
    fn idle_time(&self) -> u64 {
        self.0.peeks.update(|peeks| peeks + 1);
        let in_wait = matches!(self.0.activity.get(), Activity::Asleep | Activity::Woken);
        self.0.idle.get() + if in_wait { self.0.peeks.get() % 2 } else { 0 }
    }

    fn rss(&self) -> Option<u64> {
        None
    }

    fn is_runnable(&self) -> bool {
        !matches!(self.0.activity.get(), Activity::Asleep | Activity::Blocked)
    }
}

impl StackSource for FakeClock {
    fn now(&self) -> u64 {
        BOOTED_FOR + self.passed()
    }

    fn cpu_time(&self) -> Option<u64> {
        Some(self.0.cpu.get())
    }

    fn request_interrupt(&self) {
        self.0.stack_is_wanted.set(true);
    }

    fn sampler(&self) -> Option<&dyn SignalSource> {
        self.1.is_installed.get().then_some(self)
    }
}

impl SignalSource for FakeClock {
    fn id(&self) -> u64 {
        1
    }

    fn tick(&self) -> u64 {
        TICK
    }

    fn ask(&self, wanted: Wanted) {
        self.1.wanted.set(Some(wanted));
    }

    fn take_sample(&self) -> Option<AddressSample> {
        self.1.answer.take()
    }

    fn sample_waiting(&self) -> Option<AddressSample> {
        matches!(self.0.activity.get(), Activity::Blocked | Activity::Asleep)
            .then(|| self.1.sample(StackSource::now(self)))
    }

    fn code_events_sent(&self) -> u64 {
        self.1.events_sent()
    }

    fn next_code_event(&self) -> Option<CodeEvent> {
        self.1.events.borrow_mut().pop_front()
    }

    fn native_name(&self, _address: usize) -> Option<String> {
        Some("node::worker::MessagePort::OnMessage".into())
    }
}
