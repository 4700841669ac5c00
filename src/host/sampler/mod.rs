//! Sampling: V8's code events say what lies where, and a signal's handler says where the thread is.

mod code_events;
mod libraries;
mod processor;
mod registry;
mod signal;
mod timer;
mod waiting;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crossbeam_channel::{Receiver, unbounded};
use napi::sys;

use super::clock::monotonic;
use super::context::Slot;
use super::engine::{DataCallback, ENGINE, Opaque, VmState};
use super::memory::read_heap;
use super::remote::CpuClock;
use crate::exchange::code::{AddressSample, CodeEvent};
use crate::exchange::live::{Live, SamplerFault};
use crate::profile::{SignalSource, Wanted};
use code_events::CodeListener;
use signal::SampledThread;
use waiting::ExitFrame;

/// V8 has over a thousand builtins, and announces them all.
const FEWEST_EXISTING: u64 = 100;
/// V8 walks the whole heap to announce existing code, at up to 1.5 ms for each MB.
const LARGEST_HEAP: u64 = 48 << 20;
const HEAP_TOO_LARGE: &str = "starting it on a heap of over 48 MB would pause the process; load loopscope earlier, with node --require loopscope";

/// How often to look for a rival addon, and for a timer that has fired with no answer.
const CHECK_EVERY: u64 = 150 * crate::model::MILLISECOND;

static INSTALLATIONS: AtomicU64 = AtomicU64::new(0);

/// The loop thread's end.
pub struct Sampler {
    listener: Box<CodeListener>,
    pub remote: Arc<RemoteSampler>,
}

/// The side thread's end, which may outlive the loop and the isolate.
pub struct RemoteSampler {
    id: u64,
    thread: Arc<SampledThread>,
    cpu_clock: CpuClock,
    tick: u64,
    exit_frame: OnceLock<ExitFrame>,
    live: Arc<Live>,
    events: Receiver<CodeEvent>,
    sent: Arc<AtomicU64>,
    checked_at: AtomicU64,
    is_removed: AtomicBool,
    /// Held for the one call that this end makes into the isolate.
    isolate_is_alive: Mutex<bool>,
}

impl Sampler {
    /// Installs the two handlers, and proves them with a sample of this very call. `on_fault` is run in an interrupt
    /// when the code events must end at once.
    ///
    /// # Safety
    /// Call from JavaScript, and [`Self::remove`] on this thread while the isolate is still alive.
    pub unsafe fn install(
        env: sys::napi_env,
        isolate: Opaque,
        live: Arc<Live>,
        on_fault: DataCallback,
    ) -> Result<Self, &'static str> {
        let api = ENGINE.sampler.as_ref().ok_or("this build of Node lacks a V8 function")?;
        timer::spares_system_calls().then_some(()).ok_or(processor::KERNEL_TOO_OLD)?;
        if libraries::any_imports_code_events() {
            return Err(SamplerFault::RivalAddon.describe());
        }
        let unsafe_flag = libraries::unsafe_flag().ok_or("V8's flags were not found in this build of Node")?;
        let ((sender, events), sent) = (unbounded(), Arc::default());
        // SAFETY: as the caller promises; every early return undoes what was done before it.
        unsafe {
            read_heap(isolate).filter(|heap| heap.used <= LARGEST_HEAP).ok_or(HEAP_TOO_LARGE)?;
            let thread = SampledThread::register(isolate, api, unsafe_flag, Arc::clone(&live), Arc::clone(&sent))?;
            let channel = (sender, Arc::clone(&sent));
            let listener = match thread.obstacle() {
                Some(fault) => Err(fault.describe()),
                None => CodeListener::install(env, isolate, api, channel, Arc::clone(&live), on_fault),
            };
            let sampler = Self {
                listener: listener.inspect_err(|_| thread.unregister())?,
                remote: Arc::new(RemoteSampler {
                    id: INSTALLATIONS.fetch_add(1, Ordering::Relaxed),
                    thread,
                    cpu_clock: CpuClock::of_this_thread(),
                    tick: timer::tick(),
                    exit_frame: OnceLock::new(),
                    live,
                    events,
                    sent,
                    checked_at: AtomicU64::new(0),
                    is_removed: AtomicBool::new(false),
                    isolate_is_alive: Mutex::new(true),
                }),
            };
            if let Err(fault) = sampler.remote.prove() {
                sampler.remove();
                return Err(fault);
            }
            Ok(sampler)
        }
    }

    pub fn read_microtask_count_at(&self, count: *const isize) {
        self.remote.thread.microtask_count.store(count.cast_mut(), Ordering::Relaxed);
    }

    /// For soak tests. Gives the number of such samples so far.
    #[cfg(feature = "test-hooks")]
    pub fn flood(&self, gap: u32) -> u64 {
        self.remote.thread.flood(gap)
    }

    /// # Safety
    /// On the isolate's thread, while it is alive, and not from a code event.
    pub unsafe fn remove(self) {
        self.remote.is_removed.store(true, Ordering::Release);
        *self.remote.isolate_is_alive.lock().unwrap_or_else(PoisonError::into_inner) = false;
        self.remote.thread.unregister();
        // SAFETY: as the caller promises.
        unsafe { self.listener.remove(self.remote.live.sampler_fault() != Some(SamplerFault::CodeEventsTaken)) };
    }
}

impl RemoteSampler {
    fn prove(&self) -> Result<(), &'static str> {
        let (sample, state) = self.thread.sample_now().ok_or(SamplerFault::SignalBlocked.describe())?;
        // From Node 22 on, a call into an addon changes the state only while V8's own profiler runs.
        let is_in_call = matches!(state, VmState::EXTERNAL | VmState::JAVASCRIPT);
        let holds = is_in_call && !sample.callers.is_empty() && sample.code_events >= FEWEST_EXISTING;
        holds.then_some(()).ok_or("a trial sample did not show the JavaScript that took it")?;
        let found = ExitFrame::find(self.thread.isolate.expose_provenance(), &self.thread.stack, &sample.callers);
        let found = found.ok_or("a trial read of the stack with process_vm_readv did not show that JavaScript")?;
        self.exit_frame.get_or_init(|| found);
        Ok(())
    }

    fn is_in_drain(&self) -> bool {
        let is_alive = self.isolate_is_alive.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock keeps it so.
        *is_alive && unsafe { self.thread.in_drain() }
    }
}

impl SignalSource for RemoteSampler {
    fn id(&self) -> u64 {
        self.id
    }

    fn tick(&self) -> u64 {
        self.tick
    }

    fn ask(&self, wanted: Wanted) {
        let is_check_due = wanted.from >= self.checked_at.load(Ordering::Relaxed) + CHECK_EVERY;
        if self.is_removed.load(Ordering::Acquire) || (self.thread.want(wanted) && !is_check_due) {
            return;
        }
        let has_rival = || {
            self.checked_at.store(wanted.from, Ordering::Relaxed);
            libraries::any_imports_code_events().then_some(SamplerFault::RivalAddon)
        };
        let obstacle = self.thread.obstacle().or_else(|| is_check_due.then(has_rival)?);
        if let Some(fault) = obstacle.or_else(|| self.thread.ask().err()) {
            self.live.set_sampler_fault(fault);
        }
    }

    fn take_sample(&self) -> Option<AddressSample> {
        self.thread.take().map(|(sample, _)| sample)
    }

    fn sample_waiting(&self) -> Option<AddressSample> {
        let (thread, live, cpu) = (&self.thread, &self.live, self.cpu_clock.read()?);
        let stands_still = || self.cpu_clock.read() == Some(cpu);
        (stands_still() && waiting::is_asleep(thread.id)).then_some(())?;
        let (at, in_drain, in_gc) = (monotonic(), self.is_in_drain(), live.collections.get() != 0);
        let copied = self.exit_frame.get()?.frames(&thread.stack);
        let in_task = live.is_in_task(in_drain, !copied.is_empty());
        let count = || waiting::word_at(thread.microtask_count.load(Ordering::Relaxed).addr()).unwrap_or(0) as u64;
        let slot = Slot::from_words(live.request_slot.each_ref().map(|word| word.get()));
        let sample = AddressSample {
            at,
            code_events: self.code_events_sent(),
            task_since: live.task_start().filter(|_| in_task).unwrap_or(0),
            in_gc,
            is_native: !in_task && !in_gc,
            phase: live.known_phase(),
            microtask: in_drain.then(count),
            request: if in_gc { 0 } else { slot.read_with(thread.isolate, &waiting::word_at) },
            copied,
            cost: monotonic() - at,
            ..AddressSample::default()
        };
        stands_still().then_some(sample)
    }

    fn code_events_sent(&self) -> u64 {
        self.sent.load(Ordering::Acquire)
    }

    fn next_code_event(&self) -> Option<CodeEvent> {
        self.events.try_recv().ok()
    }

    fn native_name(&self, address: usize) -> Option<String> {
        libraries::function_name(address)
    }
}
