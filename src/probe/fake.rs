//! An event loop in fake time, with a real probe and a real aggregator. The side thread's steps are
//! taken on the test's thread, at exactly the instants that the aggregator asks for.

mod clock;
mod sampler;
mod turns;

use std::sync::Arc;

use super::outbox::{Outbox, channel};
use super::{Engine, Needs, Probe, Thresholds};
use crate::aggregate::{Aggregator, Event, Limits};
use crate::exchange::code::AddressSample;
use crate::exchange::live::Live;
use crate::model::routes::RequestToken;
use crate::model::series::{Features, GcKind, Phase};
use crate::model::snapshot::Snapshot;
use crate::model::typed::Metrics;
use crate::model::{MILLISECOND, SECOND};
use crate::profile::StackSource;
pub use clock::EPOCH_MS;
use clock::{Activity, FakeClock};
pub use turns::{Turn, duration, seeded};

pub const THRESHOLDS: Thresholds = Thresholds {
    stall: 50 * MILLISECOND,
    large_drain_microtasks: 1000,
    large_drain_duration: 10 * MILLISECOND,
    is_budgeted: false,
};
pub const PHASES_ONLY: Features = Features { six_phases: true, scheduling: true, ..Features::from_bits(0) };
pub const INTERRUPTS_ONLY: Features = Features { sampler: false, ..Features::ALL };
const LIMITS: Limits = Limits { stall: THRESHOLDS.stall, hang: 5 * SECOND };
const PUBLISH_EVERY: u64 = 35 * MILLISECOND;

pub const fn ms(milliseconds: u64) -> u64 {
    milliseconds * MILLISECOND
}

#[derive(Clone, Copy)]
pub struct FakeEngine {
    hooks: Needs,
    in_drain: bool,
    in_call: bool,
}

impl Engine for FakeEngine {
    fn in_drain(&self) -> bool {
        self.in_drain
    }

    fn in_javascript(&self) -> bool {
        self.in_call
    }
}

pub struct FakeLoop {
    pub probe: Probe<FakeClock>,
    pub aggregator: Aggregator,
    /// Set this to have the side thread fall behind.
    pub side_is_stuck: bool,
    clock: FakeClock,
    pub outbox: Outbox,
    phase: Option<Phase>,
    side_wakes_at: u64,
    published_at: u64,
    /// Whose request the code that runs is for.
    pub request: RequestToken,
    in_gc: bool,
    pub engine: FakeEngine,
    /// How often the side thread has woken, and how often that was for a full step.
    pub side_wakes: u64,
    pub side_steps: u64,
    stepped_at: u64,
    /// Each `run` is an entry of its own, in a queue.
    job: u64,
}

impl FakeLoop {
    /// Measures everything that needs no signal, and is about to poll.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self::with(INTERRUPTS_ONLY)
    }

    pub fn sampled() -> Self {
        Self::with(Features::ALL)
    }

    /// As with `detail: 'auto'`.
    pub fn budgeted(mut self) -> Self {
        self.probe.set_thresholds(Thresholds { is_budgeted: true, ..THRESHOLDS });
        self
    }

    pub fn with(features: Features) -> Self {
        let mut fake = Self::starting(features, true);
        fake.poll();
        fake
    }

    /// Before the loop's first iteration, or else somewhere inside one.
    pub fn starting(features: Features, in_startup: bool) -> Self {
        let (clock, live) = (FakeClock::default(), Arc::new(Live::default()));
        clock.1.is_installed.set(features.sampler && features.stacks);
        let (outbox, inbox) = channel(Arc::clone(&live));
        let mut aggregator = Aggregator::new(live, inbox, LIMITS);
        aggregator.resume(&clock, in_startup);
        let mut probe = Probe::new(clock.clone(), outbox.clone(), THRESHOLDS, in_startup);
        probe.set_features(features);
        Self {
            probe,
            aggregator,
            side_is_stuck: false,
            clock,
            outbox,
            phase: None,
            side_wakes_at: 0,
            published_at: 0,
            request: 0,
            in_gc: false,
            engine: FakeEngine { hooks: Needs { returns: true, marker: true }, in_drain: false, in_call: false },
            side_wakes: 0,
            side_steps: 0,
            stepped_at: 0,
            job: 0,
        }
    }

    /// Monitoring stops, and starts again after `pause`.
    pub fn restart_after(&mut self, pause: u64) -> &mut Self {
        let features = self.probe.features();
        self.probe.finish();
        self.snapshot();
        self.freeze(pause);
        self.aggregator.resume(&self.clock, false);
        self.probe = Probe::new(self.clock.clone(), self.outbox.clone(), THRESHOLDS, false);
        self.probe.set_features(features);
        self
    }

    pub fn passed(&self) -> u64 {
        self.clock.passed()
    }

    /// Ends one iteration and begins the next.
    pub fn poll(&mut self) -> &mut Self {
        self.begin_poll(true)
    }

    pub fn begin_poll(&mut self, may_sleep: bool) -> &mut Self {
        // libuv always follows poll with check.
        if self.phase == Some(Phase::Poll) {
            self.phase(Phase::Check);
        }
        self.phase = Some(Phase::Poll);
        self.probe.poll_begins(may_sleep);
        self
    }

    pub fn phase(&mut self, phase: Phase) -> &mut Self {
        self.phase = Some(phase);
        self.probe.phase_begins(|_| phase);
        self
    }

    /// Native code calls into JavaScript.
    pub fn call(&mut self) -> &mut Self {
        if let Some(needs) = self.probe.features().tasks.then(|| self.probe.call_entered(&self.engine)).flatten() {
            self.engine.hooks = Needs { marker: needs.marker || self.engine.hooks.marker, ..needs };
        }
        self.engine.in_call |= !self.engine.in_drain;
        self
    }

    pub fn ret(&mut self) -> &mut Self {
        self.engine.in_call = false;
        if self.engine.hooks.returns { self.if_hooked(Probe::call_completed) } else { self }
    }

    /// A pool's worker waits for its next job.
    pub fn park(&mut self, executed: Option<u64>) {
        self.probe.park(&self.engine, executed);
    }

    pub fn drain(&mut self, stack: &str, microtasks: u64, duration: u64) -> &mut Self {
        let steps = microtasks.clamp(1, 50);
        self.begin_drain().run(stack, duration % steps);
        (0..steps).fold(self, |fake, _| fake.run(stack, duration / steps)).end_drain(microtasks)
    }

    pub fn empty_drain(&mut self) -> &mut Self {
        self.begin_drain().end_drain(0)
    }

    pub fn begin_drain(&mut self) -> &mut Self {
        self.engine.in_drain = true;
        if std::mem::take(&mut self.engine.hooks.marker) { self.if_hooked(Probe::drain_started) } else { self }
    }

    pub fn end_drain(&mut self, microtasks: u64) -> &mut Self {
        let features = self.probe.features();
        self.engine.in_drain = false;
        if features.tasks {
            self.engine.hooks = self.probe.drain_ended(features.microtask_count.then_some(microtasks), &self.engine);
        }
        self
    }

    /// A whole task that queues nothing.
    pub fn callback(&mut self, stack: &str, duration: u64) -> &mut Self {
        self.call().run(stack, duration).ret().empty_drain()
    }

    /// JavaScript runs. See [`sampler::parse`] for `stack`.
    pub fn run(&mut self, stack: &str, duration: u64) -> &mut Self {
        self.pass(Activity::JavaScript, stack, duration)
    }

    /// More of the queue's entry that last ran.
    pub fn run_same_job(&mut self, stack: &str, duration: u64) -> &mut Self {
        self.job = self.job.saturating_sub(1);
        self.run(stack, duration)
    }

    /// A request for a stack goes unanswered until JavaScript next runs.
    pub fn native(&mut self, duration: u64) -> &mut Self {
        self.pass(Activity::Native, "", duration)
    }

    /// As [`Self::native`], called from this stack.
    pub fn native_under(&mut self, stack: &str, duration: u64) -> &mut Self {
        self.pass(Activity::Native, stack, duration)
    }

    pub fn blocked_under(&mut self, stack: &str, duration: u64) -> &mut Self {
        self.pass(Activity::Blocked, stack, duration)
    }

    pub fn starve(&mut self, stack: &str, duration: u64) -> &mut Self {
        self.pass(Activity::Starved, stack, duration)
    }

    /// As [`Self::starve`], by other threads of its own process.
    pub fn crowd_out(&mut self, stack: &str, duration: u64) -> &mut Self {
        self.run_other_threads(duration).starve(stack, duration)
    }

    pub fn run_other_threads(&mut self, duration: u64) -> &mut Self {
        self.clock.run_other_threads(duration);
        self
    }

    /// The thread loses its CPU for this long when it next asks the kernel about itself.
    pub fn preempt_next_answer(&mut self, duration: u64) -> &mut Self {
        self.clock.preempt_next_answer(duration);
        self
    }

    /// The code that last ran gives a response its status.
    pub fn answer(&mut self, slot: usize) -> bool {
        self.probe.answer_request(slot, self.job)
    }

    pub fn signals(&self) -> u64 {
        self.clock.1.signals.get()
    }

    /// As [`Self::native`], but waiting for something outside the process.
    pub fn blocked(&mut self, duration: u64) -> &mut Self {
        self.pass(Activity::Blocked, "", duration)
    }

    pub fn collect(&mut self, kind: GcKind, duration: u64) -> &mut Self {
        if !self.probe.features().gc {
            return self.native(duration);
        }
        self.probe.gc_started(kind);
        self.in_gc = true;
        self.native(duration).probe.gc_ended(kind);
        self.in_gc = false;
        self
    }

    pub fn sleep(&mut self, duration: u64) -> &mut Self {
        self.pass(Activity::Asleep, "", duration)
    }

    /// The sleep is over, and libuv will not know until the thread has had this wait for a CPU.
    pub fn wake_late(&mut self, duration: u64) -> &mut Self {
        self.pass(Activity::Woken, "", duration)
    }

    pub fn wake_for_notice(&mut self) -> &mut Self {
        self.probe.live().note_own_wake(self.clock.now());
        self
    }

    /// Those of the loop's thread.
    pub fn system_calls(&self) -> u64 {
        self.clock.system_calls()
    }

    pub fn sleep_until_signal(&mut self, duration: u64) -> &mut Self {
        self.sleep(duration).clock.forget_idle_time(duration);
        self
    }

    /// As libuv does before it runs timers.
    pub fn refresh_loop_time(&mut self) -> &mut Self {
        self.clock.begin(Activity::Asleep);
        self.clock.begin(Activity::Native);
        self
    }

    /// Both threads stand still.
    pub fn freeze(&mut self, duration: u64) -> &mut Self {
        self.clock.begin(Activity::Blocked);
        self.clock.advance(duration);
        self
    }

    /// All that has been measured up to now.
    pub fn snapshot(&mut self) -> Arc<Snapshot> {
        self.aggregator.catch_up(&self.clock);
        self.aggregator.publish(&self.clock);
        Arc::clone(&self.aggregator.history().newest)
    }

    pub fn metrics(&mut self) -> Metrics {
        self.snapshot().whole().metrics()
    }

    pub fn metrics_while_blocked(&mut self) -> Metrics {
        self.clock.begin(Activity::Blocked);
        self.metrics()
    }

    pub fn events(&mut self) -> Vec<Event> {
        self.aggregator.take_events()
    }

    fn if_hooked(&mut self, mark: impl FnOnce(&mut Probe<FakeClock>)) -> &mut Self {
        if self.probe.features().tasks {
            mark(&mut self.probe);
        }
        self
    }

    fn pass(&mut self, activity: Activity, stack: &str, duration: u64) -> &mut Self {
        let end = self.clock.now() + duration;
        self.clock.begin(activity);
        self.job += 1;
        if self.clock.1.is_installed.get() {
            let in_task = self.probe.live().is_in_task(self.engine.in_drain, self.engine.in_call);
            self.clock.1.running.replace(AddressSample {
                task_since: self.probe.live().task_start().filter(|_| in_task).unwrap_or(0),
                phase: self.probe.live().known_phase(),
                request: self.request,
                in_gc: self.in_gc,
                is_native: !in_task && !self.in_gc,
                microtask: self.engine.in_drain.then_some(self.job),
                callers: if in_task { self.clock.1.addresses(stack) } else { vec![1] },
                ..AddressSample::default()
            });
        }
        while self.clock.now() < end {
            if !self.side_is_stuck && self.clock.now() >= self.side_wakes_at {
                self.step_side();
            }
            if self.clock.take_interrupt() {
                self.answer_interrupt(stack);
            }
            let until = if self.side_is_stuck { end } else { end.min(self.side_wakes_at) };
            let signal_at = self.clock.next_signal().filter(|&at| at < until);
            self.clock.advance(signal_at.unwrap_or(until) - self.clock.now());
            if let Some(at) = signal_at
                && self.clock.1.tick(self.probe.live(), at)
            {
                self.side_wakes_at = at;
            }
        }
        self.clock.begin(Activity::Native);
        self
    }

    fn step_side(&mut self) {
        self.side_wakes += 1;
        if self.aggregator.may_glance(self.clock.now() - self.stepped_at) {
            self.aggregator.glance(&self.clock);
            self.side_wakes_at = self.aggregator.watch(&self.clock);
            return;
        }
        (self.side_steps, self.stepped_at) = (self.side_steps + 1, self.clock.now());
        let stalled = self.aggregator.catch_up(&self.clock);
        self.side_wakes_at = self.aggregator.watch(&self.clock);
        if stalled || self.clock.now() >= self.published_at + PUBLISH_EVERY {
            self.aggregator.publish(&self.clock);
            self.published_at = self.clock.now();
        }
    }

    pub fn answer_interrupt(&mut self, stack: &str) {
        let Some((mut capture, same_task)) = self.probe.begin_capture(self.engine.in_drain) else { return };
        for (function, file, lines) in sampler::parse(stack).filter(|_| same_task) {
            capture.push(function.as_bytes(), file.as_bytes(), *lines.start(), 1);
        }
        capture.job = Some(self.job);
        self.probe.end_capture(capture);
    }
}
