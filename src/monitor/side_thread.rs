//! The side thread: drains the channel, publishes snapshots, and acts on what it finds.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};

use super::doze::{LONGEST_DOZE, Stillness};
use super::hang_line::{self, HangOutput};
use super::mapping::Mapping;
use super::notices::{Notice, NoticeSender};
use super::profiles::Profiles;
use super::recording_writer::{LineFacts, RecordingWriter, random_name};
use super::schedule::Schedule;
use super::settings::Settings;
use super::writer::{Pending, Writer};
use crate::aggregate::history::History;
use crate::aggregate::profile_history::Addition;
use crate::aggregate::thread_pool::PoolReading;
use crate::aggregate::{Aggregator, Event, Watched};
use crate::alerts::Alerts;
use crate::alerts::episodes::Episodes;
use crate::exchange::live::Live;
use crate::host::{Remote, ThreadPool, process_cpu_time};
use crate::model::alert_episode::AlertEpisode;
use crate::model::{MILLISECOND, from_ms};

const PUBLISH_EVERY: u64 = 35 * MILLISECOND;
const THRIFTY_POOL_READING: u64 = 190 * MILLISECOND;

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Interval,
    /// The file is closed after it.
    Last,
}

type Recorders = [Option<Arc<RecordingWriter>>; 2];

pub struct State {
    pub aggregator: Aggregator,
    stepped_at: u64,
    pool_read_at: u64,
    published_at: u64,
    stillness: Stillness,
    logging: Schedule,
    alerts: Alerts,
    episodes: Episodes,
    reported_alerts: bool,
    mapping: Mapping,
    knows_sampler_fault: bool,
    hang_writer: Writer,
    recording: Schedule,
    /// The last line said that the loop is blocked, and whether that is a hang.
    recorded_block: Option<bool>,
    /// The recorders that the side thread last saw, to be finished if others have taken their place.
    recorders: Recorders,
    /// One for each, so that a blocked file does not hold up the log.
    record_writers: [Writer; 2],
}

impl State {
    fn adopt(&mut self, settings: &Settings) {
        self.aggregator.limits = settings.limits();
        self.aggregator.memory.generations = settings.generations();
        self.aggregator.profiler.map_sources = settings.map_sources;
    }

    fn read_pool(&mut self, pool: Option<&ThreadPool>, now: u64) -> Option<PoolReading> {
        let reading = pool.and_then(ThreadPool::read);
        self.aggregator.thread_pool.add(reading);
        self.pool_read_at = now;
        reading
    }

    /// Gives each recorder the samples and alerts since this was last done.
    fn hand_over(&mut self, recorders: &Recorders) {
        let (profile, episodes) = (self.aggregator.profiler.take_profile(), self.episodes.take());
        if self.aggregator.profiler.map_sources {
            // Maps may have been turned on since these were sampled.
            profile.samples().for_each(|sample| crate::profile::source_maps::apply(&sample.sites));
        }
        let profiles = std::iter::repeat_n(profile, recorders.iter().flatten().count());
        for (recorder, profile) in recorders.iter().flatten().zip(profiles) {
            recorder.add_profile(&self.aggregator.history().newest, profile);
            recorder.add_alerts(&episodes);
        }
    }

    /// Of the log or the recording.
    fn next_line_at(&self) -> Option<u64> {
        [&self.logging, &self.recording].into_iter().filter_map(Schedule::due_at).min()
    }

    /// A hung process may be killed before its next line is due, and one that has recovered must not look hung.
    fn has_news_of_block(&self, now: u64) -> bool {
        match (self.recorded_block, self.aggregator.has_hung()) {
            (Some(false), false) => !self.aggregator.is_blocked(now),
            (recorded, has_hung) => recorded.unwrap_or(false) != has_hung,
        }
    }
}

pub struct SideThread {
    live: Arc<Live>,
    /// The side thread's own. The loop thread takes it only while that thread is not running, or with `try_lock`.
    pub state: Mutex<State>,
    pub settings: ArcSwap<Settings>,
    /// Random. It marks the lines of this thread, whichever way they leave.
    pub name: String,
    /// To a file, and to the log.
    pub recorders: [ArcSwapOption<RecordingWriter>; 2],
    /// The latest alerts, for a dump.
    pub episodes: ArcSwap<Vec<AlertEpisode>>,
    pub hang_output: ArcSwapOption<HangOutput>,
    /// Set from the start of monitoring until its last interval is handed to the writer.
    pub has_unrecorded: AtomicBool,
    pub history: Arc<ArcSwap<History>>,
    pub profiles: Arc<Profiles>,
    pub notices: NoticeSender,
    pub remote: Arc<Remote>,
    pub stopping: Arc<AtomicBool>,
    #[cfg(feature = "test-hooks")]
    pub must_panic: AtomicBool,
}

impl SideThread {
    pub fn new(aggregator: Aggregator, settings: Arc<Settings>, notices: NoticeSender, remote: Arc<Remote>) -> Self {
        let hang_writer = Writer::new("hangOutput", notices.clone());
        Self {
            live: aggregator.live(),
            state: Mutex::new(State {
                aggregator,
                stepped_at: 0,
                pool_read_at: 0,
                published_at: 0,
                stillness: Stillness::default(),
                logging: Schedule::default(),
                alerts: Alerts::default(),
                episodes: Episodes::default(),
                reported_alerts: false,
                mapping: Mapping::default(),
                knows_sampler_fault: false,
                hang_writer,
                recording: Schedule::default(),
                recorded_block: None,
                recorders: [None, None],
                record_writers: ["record", "recordToLog"].map(|option| Writer::new(option, notices.clone())),
            }),
            hang_output: ArcSwapOption::from_pointee(settings.hang_output.as_ref().map(HangOutput::new)),
            has_unrecorded: AtomicBool::new(false),
            settings: ArcSwap::new(settings),
            name: random_name(),
            recorders: Default::default(),
            episodes: ArcSwap::default(),
            history: Arc::default(),
            profiles: Profiles::new(),
            notices,
            remote,
            stopping: Arc::default(),
            #[cfg(feature = "test-hooks")]
            must_panic: AtomicBool::new(false),
        }
    }

    pub fn run(&self) {
        crate::host::ask_for_short_turns();
        // Let go of when this thread ends, so that a stopped monitor holds nothing of it.
        let pool = self.settings.load().features.thread_pool.then(ThreadPool::shared);
        while !self.stopping.load(Ordering::Acquire) {
            let Some(wake_at) = self.guarded(|| Some(self.step(&mut *self.state.lock().ok()?, pool.as_ref()))) else {
                return;
            };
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
        state.adopt(&settings);
        state.aggregator.catch_up(&self.remote.thread());
        self.publish(state);
        self.dispatch(state, &settings);
    }

    fn step(&self, state: &mut State, pool: Option<&ThreadPool>) -> u64 {
        #[cfg(feature = "test-hooks")]
        assert!(!self.must_panic.load(Ordering::Relaxed), "a panic was asked for");
        let (thread, now) = (self.remote.thread(), self.remote.now());
        if state.aggregator.may_glance(now - state.stepped_at) && state.next_line_at().is_none_or(|at| now < at) {
            state.aggregator.glance(&thread);
            if now >= state.pool_read_at + THRIFTY_POOL_READING {
                state.read_pool(pool, now);
            }
            return state.aggregator.watch(&thread);
        }
        state.stepped_at = now;
        let settings = self.settings.load_full();
        state.adopt(&settings);
        let stalled = state.aggregator.catch_up(&thread);
        let wake_at = state.aggregator.watch(&thread);
        let pool = state.read_pool(pool, now);
        let log_is_due = state.logging.take_due(now, settings.log_interval_ms.map(from_ms));
        let record_is_due =
            state.recording.take_due(now, settings.is_recording().then(|| from_ms(settings.record_interval_ms)))
                || (settings.is_recording() && state.has_news_of_block(now));
        let has_dozed = self.live.side_dozes.get() != 0;
        if stalled || log_is_due || record_is_due || has_dozed || now >= state.published_at + PUBLISH_EVERY {
            self.publish(state);
        }
        self.dispatch(state, &settings);
        self.profiles.catch_up();
        self.evaluate_alerts(state, &settings);
        self.record(state, record_is_due.then_some(Line::Interval));
        if log_is_due {
            self.notices.post(Notice::LogInterval);
        }
        let is_quiet = pool.is_none_or(|pool| pool.busy_threads == 0) && !state.mapping.holds_stalls();
        self.doze(state, is_quiet, wake_at).unwrap_or(wake_at)
    }

    /// Until when to sleep instead, if the process is idle.
    fn doze(&self, state: &mut State, is_quiet: bool, usual_wake: u64) -> Option<u64> {
        let (now, asleep_in) = (self.remote.now(), state.aggregator.asleep_in().filter(|_| is_quiet));
        state.stillness.observe(asleep_in, now, process_cpu_time).then_some(())?;
        let until = state.next_line_at().unwrap_or(u64::MAX).min(now + LONGEST_DOZE);
        (until > usual_wake && state.aggregator.begin_doze(&self.remote.thread(), until - now)).then_some(until)
    }

    fn evaluate_alerts(&self, state: &mut State, settings: &Settings) {
        let changes = state.alerts.evaluate(&settings.alerts, state.aggregator.history());
        changes.iter().for_each(|alert| state.episodes.note(alert));
        if !changes.is_empty() {
            self.episodes.store(Arc::new(state.episodes.all()));
        }
        // A listener that comes after a rule has fired for the recording must still hear of it.
        let is_new_listener = !std::mem::replace(&mut state.reported_alerts, settings.report_alerts);
        if settings.report_alerts {
            let news = if is_new_listener { state.episodes.firing().to_vec() } else { changes };
            news.into_iter().for_each(|alert| self.notices.post(Notice::Alert(Box::new(alert))));
        }
    }

    /// Takes a descriptor for each output that is a path.
    pub fn reserve_descriptors(&self) {
        let (recorder, hang_output) = (self.recorders[0].load(), self.hang_output.load());
        let hang_file = hang_output.as_deref().and_then(HangOutput::file);
        recorder.iter().filter_map(|recorder| recorder.file()).chain(hang_file).for_each(|file| file.reserve());
    }

    /// Hands the last interval to the writers, once for each start.
    pub fn finish_recording(&self) -> Vec<Pending> {
        if !self.has_unrecorded.swap(false, Ordering::AcqRel) {
            return Vec::new();
        }
        // At exit the side thread can still be running.
        self.stopping.store(true, Ordering::Release);
        let writes = self.guarded(|| {
            let state = &mut *self.state.lock().ok()?;
            self.bring_up_to_date(state);
            Some(self.record(state, Some(Line::Last)))
        });
        writes.unwrap_or_default()
    }

    /// Finishes the recorders that were replaced, and writes `line` to the current ones.
    fn record(&self, state: &mut State, line: Option<Line>) -> Vec<Pending> {
        let current = self.recorders.each_ref().map(ArcSwapOption::load_full);
        let before = std::mem::replace(&mut state.recorders, current.clone());
        let mut writes = Vec::new();
        if before.iter().chain(&current).all(Option::is_none) {
            // A recording that begins later must not get the time before it.
            state.aggregator.profiler.take_profile();
            state.episodes.skip_resolved();
            return writes;
        }
        let has_changed = |&at: &usize| before[at].as_ref().map(Arc::as_ptr) != current[at].as_ref().map(Arc::as_ptr);
        if before.iter().any(Option::is_some) && (0..before.len()).any(|at| has_changed(&at)) {
            state.hand_over(&before);
            writes.extend(
                (0..before.len()).filter(has_changed).filter_map(|at| self.write(state, &before, at, Line::Last)),
            );
        }
        if let Some(line) = line {
            state.hand_over(&current);
            writes.extend((0..current.len()).filter_map(|at| self.write(state, &current, at, line)));
        }
        writes
    }

    fn write(&self, state: &mut State, recorders: &Recorders, at: usize, line: Line) -> Option<Pending> {
        let recorder = recorders[at].clone()?;
        let (snapshot, settings) = (Arc::clone(&state.aggregator.history().newest), self.settings.load());
        let block = state.aggregator.block(self.remote.now()).filter(|_| line == Line::Interval);
        state.recorded_block = block.as_ref().map(|block| block.is_hang);
        let next_in_ms = (line == Line::Interval).then_some(settings.record_interval_ms);
        let facts = LineFacts { thread: self.name.clone(), origin: settings.origin.clone(), block, next_in_ms };
        let (wait_for_maps, hang_output) = (state.mapping.waiter(&self.stopping), self.hang_output.load_full());
        state.record_writers[at].submit(move || {
            wait_for_maps();
            let outcome = recorder.write_up_to(snapshot, facts, hang_output.as_deref());
            recorder.file().filter(|_| line == Line::Last).into_iter().for_each(|file| file.release());
            outcome
        })
    }

    fn publish(&self, state: &mut State) {
        let older = Arc::clone(&state.aggregator.history().newest);
        state.aggregator.publish(&self.remote.thread());
        let profile = state.aggregator.profiler.take_unpublished();
        if let Some(addition) = Addition::of(state.aggregator.history().newest.since(&older), profile) {
            self.profiles.add(addition);
        }
        state.published_at = self.remote.now();
        self.history.store(Arc::new(state.aggregator.history().clone()));
        self.live.side_dozes.set(0);
    }

    fn dispatch(&self, state: &mut State, settings: &Settings) {
        state.mapping.set_enabled(settings.map_sources, &state.aggregator.history().newest);
        let sampler_has_failed =
            self.live.sampler_fault().is_some() && !std::mem::replace(&mut state.knows_sampler_fault, true);
        if sampler_has_failed
            || state.aggregator.profiler.take_has_doubts()
            || (state.aggregator.profiler.take_has_mappable() && state.mapping.take_turn_to_ask(self.remote.now()))
        {
            self.notices.post(Notice::CheckState);
        }
        for event in state.aggregator.take_events() {
            match event {
                Event::Stall(stall) if settings.report_stalls => state.mapping.hold(stall),
                Event::Hang(hang) => {
                    let Some(output) = self.hang_output.load_full() else { continue };
                    let (origin, at) = (settings.origin.clone(), self.remote.thread().epoch_ms());
                    let wait_for_maps = state.mapping.waiter(&self.stopping);
                    state.hang_writer.submit(move || {
                        wait_for_maps();
                        output.write(&hang_line::format(&hang, &origin, at))
                    });
                }
                Event::Review => self.notices.post(Notice::ReviewRequests),
                Event::Question(token) => self.notices.post(Notice::DescribeRequest(token)),
                Event::Unanswered(requests) if settings.log_interval_ms.is_some() => {
                    self.notices.post(Notice::Unanswered(requests))
                }
                Event::HeapNearlyFull(memory) if settings.log_interval_ms.is_some() => {
                    self.notices.post(Notice::HeapNearlyFull(memory))
                }
                Event::Stall(_) | Event::Unanswered(_) | Event::HeapNearlyFull(_) => {}
            }
        }
        while let Some(stall) = state.mapping.release(self.stopping.load(Ordering::Acquire)) {
            self.notices.post(Notice::Stall(stall));
        }
    }
}
