//! One monitor per Node environment: wires the hooks, the channel and the side thread together.

mod doze;
mod hang_line;
mod last_writes;
mod log_output;
mod mapping;
pub mod notices;
mod output_file;
mod panics;
mod profiles;
mod recording_writer;
mod schedule;
pub mod settings;
mod side_thread;
mod writer;

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use arc_swap::ArcSwap;
use crossbeam_channel::Receiver;
use napi::Env;
use napi::bindgen_prelude::Function;

use crate::aggregate::Aggregator;
use crate::aggregate::history::{History, LONGEST_WINDOW};
use crate::exchange::live::{Live, SamplerFault};
use crate::host::Attachment;
use crate::model::line::record::Origin;
use crate::model::profile_formats::Format;
use crate::model::series::Features;
use crate::model::{MILLISECOND, from_ms};
use crate::probe::outbox::{self, Outbox};
use hang_line::HangOutput;
use notices::{Notice, NoticeSender};
use profiles::{DumpRequest, ProfileRequest};
use recording_writer::RecordingWriter;
use settings::Settings;
use side_thread::SideThread;

/// A snapshot further behind the loop than this is refreshed by whoever reads it.
const STALE_AFTER: u64 = 80 * MILLISECOND;
/// How long a reader of a stale snapshot waits for the side thread to finish its step.
const LONGEST_WAIT: u64 = MILLISECOND / 2;
/// Its first step after a doze has cold caches, and up to a second to account for.
const LONGEST_WAIT_AFTER_DOZE: u64 = 5 * MILLISECOND;

pub struct Monitor {
    attachment: Attachment,
    outbox: Outbox,
    side: Arc<SideThread>,
    notices: Receiver<Notice>,
    thread: Option<JoinHandle<()>>,
    /// Why the six phases cannot be told apart.
    pub layout_fault: Option<&'static str>,
    /// Why stacks come from interrupts alone.
    pub sampler_fault: Option<&'static str>,
}

impl Monitor {
    pub fn new(
        env: Env,
        on_notices: Function<(), ()>,
        settings: Settings,
        before_teardown: fn(),
    ) -> Result<Self, String> {
        panics::install_hook();
        let failure = Arc::new(OnceLock::new());
        let hook_failure = Arc::clone(&failure);
        let on_failure = Box::new(move |panic: Box<_>| _ = hook_failure.set(panics::describe(&*panic)));
        let attachment = Attachment::new(env, on_notices, on_failure, before_teardown)?;

        let live = Arc::new(Live::default());
        let (outbox, inbox) = outbox::channel(Arc::clone(&live));
        let (sender, notices) = NoticeSender::new(Arc::clone(&attachment.remote), Arc::clone(&live), failure);
        let mut aggregator = Aggregator::new(live, inbox, settings.limits());
        aggregator.profiler.own_directory = Some(settings.own_directory.clone());
        let side = Arc::new(SideThread::new(aggregator, Arc::new(settings), sender, Arc::clone(&attachment.remote)));
        last_writes::finish_at_exit(&side);
        Ok(Self { attachment, outbox, side, notices, thread: None, layout_fault: None, sampler_fault: None })
    }

    pub fn live(&self) -> &Live {
        &self.outbox.live
    }

    pub fn attachment(&self) -> &Attachment {
        &self.attachment
    }

    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    pub fn failure(&self) -> Option<&str> {
        self.side.notices.failure()
    }

    pub fn configure(&mut self, settings: Settings) {
        let (features, thresholds) = (settings.features, settings.thresholds());
        self.replace_recorders(&settings);
        if settings.hang_output != self.side.settings.load().hang_output {
            self.side.hang_output.store(settings.hang_output.as_ref().map(|output| Arc::new(HangOutput::new(output))));
        }
        let before = self.side.settings.swap(Arc::new(settings));
        let Some(thread) = self.thread.as_ref().map(|thread| thread.thread().clone()) else { return };
        self.side.reserve_descriptors();
        self.attachment.with_probe(|probe| probe.set_thresholds(thresholds));
        if features != before.features {
            self.use_engine();
        }
        thread.unpark();
    }

    fn replace_recorders(&self, settings: &Settings) {
        let (before, [to_file, to_log]) = (self.side.settings.load(), &self.side.recorders);
        let now = || {
            self.refresh();
            Arc::clone(&self.side.history.load().newest)
        };
        if settings.record != before.record {
            let from = now();
            let recorder = settings.record.as_ref().map(|path| RecordingWriter::to_file(path, &settings.origin, from));
            to_file.store(recorder.map(Arc::new));
        }
        if settings.record_to_log != before.record_to_log {
            let from = now();
            let recorder = settings.record_to_log.then(|| RecordingWriter::to_log(self.side.notices.clone(), from));
            to_log.store(recorder.map(Arc::new));
        }
    }

    /// A sampler that has failed once is not tried again.
    fn use_engine(&mut self) {
        let (wanted, fault) = (self.side.settings.load().features, self.live().sampler_fault());
        let refusal = self.attachment.use_engine(Features { sampler: wanted.sampler && fault.is_none(), ..wanted });
        self.attachment.read_heap();
        self.sampler_fault = fault.map(SamplerFault::describe).or(refusal);
    }

    pub fn retire_failed_sampler(&mut self) {
        if self.thread.is_some() && self.live().features().sampler && self.live().sampler_fault().is_some() {
            self.use_engine();
        }
    }

    pub fn start(&mut self, in_startup: bool) -> Result<(), String> {
        if self.thread.is_some() || self.failure().is_some() {
            return Ok(());
        }
        let (side, settings) = (Arc::clone(&self.side), self.side.settings.load_full());
        self.live().open_requests.clear();
        side.try_with(|state| state.aggregator.resume(&side.remote.thread(), in_startup));
        let six_phases = settings.features.six_phases;
        self.layout_fault =
            self.attachment.start(self.outbox.clone(), settings.thresholds(), in_startup, six_phases).err();
        self.use_engine();
        self.refresh();

        side.stopping.store(false, Ordering::Release);
        let thread = std::thread::Builder::new().name("loopscope".into()).spawn(move || side.run());
        self.thread = Some(thread.map_err(|error| {
            self.attachment.stop();
            format!("its side thread could not be started: {error}")
        })?);
        let side_thread = self.thread.as_ref().map(|thread| thread.thread().clone());
        self.attachment.with_probe(|probe| probe.set_side_thread(side_thread));
        self.side.reserve_descriptors();
        self.side.has_unrecorded.store(true, Ordering::Release);
        Ok(())
    }

    /// Removes the hooks and publishes the final figures. The side thread never blocks, so joining it is brief.
    pub fn stop(&mut self) {
        let Some(thread) = self.thread.take() else { return };
        self.attachment.stop();
        self.live().open_requests.frozen_at.set(self.side.remote.now());
        self.side.stopping.store(true, Ordering::Release);
        thread.thread().unpark();
        // It catches its own panics.
        let _ = thread.join();
        self.refresh();
    }

    /// After `stop`, and apart from it so that listeners hear of the last stalls before exit waits for the disk.
    pub fn finish_recording(&mut self) {
        last_writes::wait_for(self.side.finish_recording());
    }

    /// Publishes everything up to now, unless the side thread is at work at this moment. Never waits.
    pub fn refresh(&self) -> bool {
        self.side.try_with(|state| self.side.bring_up_to_date(state))
    }

    /// Gives the published figures. Straight after a long block the side thread has not had its turn
    /// yet, and then the reader takes that turn, so that the block is never missing.
    pub fn catch_up(&self) -> Arc<History> {
        // Read first, since it is cleared once the snapshot is fresh.
        let has_dozed = self.live().side_dozes.get() != 0;
        let (history, live) = (self.side.history.load_full(), self.live());
        let is_stale = has_dozed
            || live.iteration_start.get() > history.newest.through + STALE_AFTER
            || (history.newest.elapsed() == 0 && live.iteration_start.instant().is_some())
            || live.wait.get() > history.newest.counters.wait + STALE_AFTER
            || history
                .newest
                .memory
                .is_some_and(|memory| memory.heap_live != live.heap.survivors().map(|left| left.bytes))
            || live.stalls.get() > history.newest.counters.stalls
            || Features { thread_pool: history.newest.features.thread_pool, ..live.features() }
                != history.newest.features;
        if !is_stale {
            return history;
        }
        // The side thread may be in the middle of a sample, which takes it microseconds.
        let deadline = self.side.remote.now() + if has_dozed { LONGEST_WAIT_AFTER_DOZE } else { LONGEST_WAIT };
        while !self.refresh() && self.side.remote.now() < deadline {
            std::thread::yield_now();
        }
        self.side.history.load_full()
    }

    /// `None` without the sampler.
    pub fn build_profile(&self, window: Option<u64>, format: Format) -> Option<std::io::Result<JoinHandle<Vec<u8>>>> {
        let (newest, map_sources) = (Arc::clone(&self.catch_up().newest), self.side.settings.load().map_sources);
        let request = newest.features.sampler.then_some(ProfileRequest { newest, window, format, map_sources })?;
        Some(Arc::clone(&self.side.profiles).build(request))
    }

    pub fn build_dump(&self, host: String, window: Option<u64>) -> std::io::Result<JoinHandle<Vec<u8>>> {
        let settings = self.side.settings.load();
        Arc::clone(&self.side.profiles).dump(DumpRequest {
            history: self.catch_up(),
            window: window.unwrap_or(LONGEST_WINDOW),
            step: from_ms(settings.record_interval_ms),
            thread: self.side.name.clone(),
            origin: Origin { host: Some(host), ..settings.origin.clone() },
            alerts: self.side.episodes.load_full(),
            map_sources: settings.map_sources,
        })
    }

    /// Where the side thread publishes, for readers on other threads.
    pub fn published(&self) -> Arc<ArcSwap<History>> {
        Arc::clone(&self.side.history)
    }

    /// For how long the iteration under way has been busy; `None` before the first one.
    pub fn busy_for(&self) -> Option<u64> {
        self.live().iteration_start.instant()?;
        Some(self.side.remote.now().saturating_sub(self.live().busy_since.get()))
    }

    /// A worker that serves requests keeps them waiting whatever it waits for, so it never counts as parked.
    pub fn park(&self) {
        if self.live().mailbox.request_count() == 0 {
            self.attachment.park();
        }
    }

    pub fn unpark(&self) {
        self.attachment.unpark();
    }

    /// The slots of the open requests that JavaScript is to look at now.
    pub fn requests_to_review(&self) -> Vec<u32> {
        let (now, hang_after) = (self.side.remote.now(), self.side.settings.load().limits().hang);
        self.live()
            .open_requests
            .iter()
            .filter(|open| open.needs_review(now, hang_after))
            .map(|open| open.slot as u32)
            .collect()
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices.try_iter().collect()
    }

    /// Takes a sample every `gap` nanoseconds, to test that the host survives it. Gives their number so far.
    #[cfg(feature = "test-hooks")]
    pub fn flood_sampler(&self, gap: u32) -> Option<u64> {
        self.attachment.flood_sampler(gap)
    }

    /// Makes the side thread panic, to test that the host survives it.
    #[cfg(feature = "test-hooks")]
    pub fn provoke_panic(&self) {
        self.side.must_panic.store(true, Ordering::Relaxed);
    }
}
