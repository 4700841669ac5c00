//! The side thread: drains the channel, publishes snapshots, and acts on what it finds.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};

use super::hang_line;
use super::notices::{Notice, Noticeboard};
use super::settings::Settings;
use super::tape::Tape;
use super::writer::Writer;
use crate::aggregate::history::History;
use crate::aggregate::{Aggregator, Event, Watched};
use crate::analysis::alerts::Alerts;
use crate::host::Remote;
use crate::model::{MILLISECOND, from_ms};

const PUBLISH_EVERY: u64 = 35 * MILLISECOND;

/// Something that is due at a fixed interval, which may change.
#[derive(Default)]
struct Schedule {
    /// The interval, and the next instant.
    next: Option<(u64, u64)>,
}

impl Schedule {
    fn is_due(&mut self, now: u64, interval: Option<u64>) -> bool {
        let next = self.next.filter(|&(every, _)| Some(every) == interval).map(|(_, at)| at);
        let due = next.is_some_and(|at| now >= at);
        self.next = interval.map(|every| match next {
            Some(at) if !due => (every, at),
            Some(at) if at + every > now => (every, at + every),
            _ => (every, now + every),
        });
        due
    }
}

pub struct State {
    pub aggregator: Aggregator,
    published_at: u64,
    logging: Schedule,
    alerts: Alerts,
    hang_writer: Writer,
    recording: Schedule,
    /// The tape that the side thread last saw, to be finished if another has taken its place.
    tape: Option<Arc<Tape>>,
    record_writer: Writer,
}

pub struct Side {
    /// The side thread's own. The loop thread takes it only while that thread is not running, or with `try_lock`.
    pub state: Mutex<State>,
    pub settings: ArcSwap<Settings>,
    pub tape: ArcSwapOption<Tape>,
    pub history: Arc<ArcSwap<History>>,
    pub notices: Noticeboard,
    pub remote: Arc<Remote>,
    pub stopping: AtomicBool,
    pub must_panic: AtomicBool,
}

impl Side {
    pub fn new(aggregator: Aggregator, settings: Arc<Settings>, notices: Noticeboard, remote: Arc<Remote>) -> Self {
        let hang_writer = Writer::new("hangOutput", notices.clone());
        Self {
            state: Mutex::new(State {
                aggregator,
                published_at: 0,
                logging: Schedule::default(),
                alerts: Alerts::default(),
                hang_writer,
                recording: Schedule::default(),
                tape: None,
                record_writer: Writer::new("record", notices.clone()),
            }),
            settings: ArcSwap::new(settings),
            tape: ArcSwapOption::empty(),
            history: Arc::default(),
            notices,
            remote,
            stopping: AtomicBool::new(false),
            must_panic: AtomicBool::new(false),
        }
    }

    pub fn run(&self) {
        while !self.stopping.load(Ordering::Acquire) {
            let Some(wake_at) = self.guarded(|| Some(self.step(&mut *self.state.lock().ok()?))) else { return };
            std::thread::park_timeout(Duration::from_nanos(wake_at.saturating_sub(self.remote.now())));
        }
    }

    /// Does the side thread's work on this thread, unless it is doing it itself at this very moment.
    pub fn try_with(&self, action: impl FnOnce(&mut State)) -> bool {
        self.guarded(|| self.state.try_lock().ok().map(|mut state| action(&mut state))).is_some()
    }

    fn guarded<T>(&self, action: impl FnOnce() -> Option<T>) -> Option<T> {
        catch_unwind(AssertUnwindSafe(action)).map_err(|panic| self.notices.fail(&*panic)).ok()?
    }

    /// Publishes all that the loop thread has sent.
    pub fn bring_up_to_date(&self, state: &mut State) {
        let settings = self.settings.load();
        state.aggregator.limits = settings.limits();
        state.aggregator.catch_up(&*self.remote);
        self.publish(state);
        self.dispatch(state, &settings);
    }

    fn step(&self, state: &mut State) -> u64 {
        assert!(!self.must_panic.load(Ordering::Relaxed), "a panic was asked for");
        let (settings, now) = (self.settings.load_full(), self.remote.now());
        state.aggregator.limits = settings.limits();
        let stalled = state.aggregator.catch_up(&*self.remote);
        let wake_at = state.aggregator.watch(&*self.remote);
        let log_is_due = state.logging.is_due(now, settings.log_interval_ms.map(from_ms));
        let record_is_due =
            state.recording.is_due(now, settings.record.as_ref().map(|_| from_ms(settings.record_interval_ms)));
        if stalled || log_is_due || record_is_due || now >= state.published_at + PUBLISH_EVERY {
            self.publish(state);
        }
        self.dispatch(state, &settings);
        self.record(state, record_is_due.then_some(Duration::ZERO));
        for alert in state.alerts.evaluate(&settings.alerts, state.aggregator.history()) {
            self.notices.post(Notice::Alert(Box::new(alert)));
        }
        if log_is_due {
            self.notices.post(Notice::LogInterval);
        }
        wake_at
    }

    /// Finishes a tape that was replaced. Given `patience`, also writes an interval and waits that long for it.
    pub fn record(&self, state: &mut State, patience: Option<Duration>) {
        let current = self.tape.load_full();
        let replaced = std::mem::replace(&mut state.tape, current.clone())
            .filter(|old| !current.as_ref().is_some_and(|current| Arc::ptr_eq(old, current)));
        for tape in replaced.into_iter().chain(current.filter(|_| patience.is_some())) {
            let (snapshot, origin) =
                (Arc::clone(&state.aggregator.history().newest), self.settings.load().origin.clone());
            state.record_writer.submit(move || tape.write_up_to(snapshot, origin), patience.unwrap_or_default());
        }
    }

    fn publish(&self, state: &mut State) {
        state.aggregator.publish(&*self.remote);
        state.published_at = self.remote.now();
        self.history.store(Arc::new(state.aggregator.history().clone()));
    }

    fn dispatch(&self, state: &mut State, settings: &Settings) {
        for event in state.aggregator.take_events() {
            match event {
                Event::Stall(stall) if settings.report_stalls || settings.map_sources => {
                    self.notices.post(Notice::Stall(stall));
                }
                Event::Stack(stack) if settings.map_sources => self.notices.post(Notice::Stack(stack)),
                Event::Hang(hang) => {
                    let Some(output) = settings.hang_output.clone() else { continue };
                    let line = hang_line::format(&hang, &settings.origin, self.remote.epoch_ms());
                    state.hang_writer.submit(move || hang_line::write(&output, &line), Duration::ZERO);
                }
                Event::Stall(_) | Event::Stack(_) => {}
            }
        }
    }
}
