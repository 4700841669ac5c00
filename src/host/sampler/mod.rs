//! Sampling with a signal: V8's code events say what lies where, and the handler says where the thread is.

mod code_events;
mod flood;
mod other_addons;
mod registry;
mod signal;

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use cpp_demangle::{DemangleOptions, Symbol};
use crossbeam_channel::{Receiver, unbounded};
use napi::sys;

use super::clock::monotonic;
use super::engine::{ENGINE, Opaque, VmState};
use crate::model::code::{AddressSample, CodeEvent};
use crate::model::live::{Live, SamplerFault};
use crate::profile::SignalSource;
use code_events::CodeListener;
use signal::SampledThread;

/// V8 has over a thousand builtins, and announces them all.
const FEWEST_EXISTING: u64 = 100;

const ANSWERED_FROM_ANOTHER_CORE: u64 = 25 * crate::model::MICROSECOND;

static INSTALLATIONS: AtomicU64 = AtomicU64::new(0);

/// The loop thread's end.
pub struct Sampler {
    listener: Box<CodeListener>,
    pub remote: Arc<RemoteSampler>,
}

/// The side thread's end. It reaches neither the loop nor the isolate, so it may outlive both.
pub struct RemoteSampler {
    id: u64,
    thread: Arc<SampledThread>,
    live: Arc<Live>,
    events: Receiver<CodeEvent>,
    sent: Arc<AtomicU64>,
    has_failed: Arc<AtomicBool>,
    is_removed: AtomicBool,
}

impl Sampler {
    /// Installs the two handlers, and proves them with a sample of this very call.
    ///
    /// # Safety
    /// Call from JavaScript, and [`Self::remove`] on this thread while the isolate is still alive.
    pub unsafe fn install(env: sys::napi_env, isolate: Opaque, live: Arc<Live>) -> Result<Self, &'static str> {
        let api = ENGINE.sampler.as_ref().ok_or("this build of Node lacks a V8 function")?;
        if other_addons::any_uses_code_events() {
            return Err("another addon uses V8's code events, which have room for one listener");
        }
        let ((sender, events), sent, has_failed) = (unbounded(), Arc::default(), Arc::default());
        // SAFETY: as the caller promises; every early return undoes what was done before it.
        unsafe {
            let thread = SampledThread::register(isolate, api, Arc::clone(&live), Arc::clone(&sent))?;
            let channel = (sender, Arc::clone(&sent), Arc::clone(&has_failed));
            let Some(listener) = CodeListener::install(env, isolate, api, channel) else {
                thread.unregister();
                return Err("too many threads are being sampled");
            };
            let sampler = Self {
                listener,
                remote: Arc::new(RemoteSampler {
                    id: INSTALLATIONS.fetch_add(1, Ordering::Relaxed),
                    thread,
                    live,
                    events,
                    sent,
                    has_failed,
                    is_removed: AtomicBool::new(false),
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
    pub fn flood(&self, gap: u32) -> u64 {
        self.remote.thread.flood(gap)
    }

    /// # Safety
    /// On the isolate's thread, while it is alive, and not from a code event.
    pub unsafe fn remove(self) {
        self.remote.is_removed.store(true, Ordering::Release);
        self.remote.thread.unregister();
        let is_taken = self.remote.live.sampler_fault() == Some(SamplerFault::CodeEventsTaken);
        // SAFETY: as the caller promises.
        unsafe { self.listener.remove(!is_taken && !other_addons::any_uses_code_events()) };
    }
}

impl RemoteSampler {
    /// A signal to the calling thread is handled before the call that sends it returns.
    fn prove(&self) -> Result<(), &'static str> {
        self.thread.ask().then_some(()).ok_or("the application has taken over its signal")?;
        let (sample, state) = self.thread.take().ok_or("its signal is blocked")?;
        // From Node 22 on, a call into an addon changes the state only while V8's own profiler runs.
        let is_in_call = matches!(state, VmState::EXTERNAL | VmState::JAVASCRIPT);
        let holds = is_in_call && !sample.callers.is_empty() && sample.code_events >= FEWEST_EXISTING;
        holds.then_some(()).ok_or("a trial sample did not show the JavaScript that took it")
    }
}

impl SignalSource for RemoteSampler {
    fn id(&self) -> u64 {
        self.id
    }

    fn signal(&self, patience: u64) -> Option<AddressSample> {
        if self.is_removed.load(Ordering::Acquire) {
            return None;
        }
        if self.has_failed.load(Ordering::Acquire) {
            self.live.set_sampler_fault(SamplerFault::CodeEventsLost);
        } else if other_addons::any_uses_code_events() {
            self.live.set_sampler_fault(SamplerFault::CodeEventsTaken);
        } else if !self.thread.ask() {
            self.live.set_sampler_fault(SamplerFault::SignalTaken);
        }
        let deadline = monotonic() + patience.min(ANSWERED_FROM_ANOTHER_CORE);
        while monotonic() < deadline && !self.thread.has_answered() {
            std::hint::spin_loop();
        }
        // The two threads may have one core between them. Yielding would give this one back only at the end
        // of the loop's turn, which is no random place.
        self.take_sample().or_else(|| {
            std::thread::sleep(Duration::from_nanos(patience / 4));
            self.take_sample()
        })
    }

    fn take_sample(&self) -> Option<AddressSample> {
        self.thread.take().map(|(sample, _)| sample)
    }

    fn code_events_sent(&self) -> u64 {
        self.sent.load(Ordering::Acquire)
    }

    fn next_code_event(&self) -> Option<CodeEvent> {
        self.events.try_recv().ok()
    }

    fn native_name(&self, address: usize) -> Option<String> {
        // SAFETY: `dladdr` only compares the address. Its name lies in a library that has code on the
        // loop's stack, and is copied at once.
        let name = unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(std::ptr::without_provenance(address.wrapping_sub(1)), &mut found);
            CStr::from_ptr(found.dli_sname.as_ref()?).to_string_lossy().into_owned()
        };
        let options = DemangleOptions::new().no_params().no_return_type();
        Symbol::new(name.as_bytes()).ok().and_then(|symbol| symbol.demangle_with_options(&options).ok()).or(Some(name))
    }
}
