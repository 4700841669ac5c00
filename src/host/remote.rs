//! The few things that another thread may do to the loop thread.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{SystemTime, UNIX_EPOCH};

use arc_swap::ArcSwapOption;
use libuv_sys_lite::{uv_async_send, uv_async_t, uv_loop_t, uv_metrics_idle_time};

use super::engine::{DataCallback, ENGINE, Opaque};
use super::memory::ResidentSet;
use super::sampler::RemoteSampler;
use super::scheduling::RunState;
use crate::aggregate::Watched;
use crate::profile::{SignalSource, StackSource};

pub(super) struct Targets {
    pub event_loop: *mut uv_loop_t,
    pub waker: *mut uv_async_t,
    pub isolate: Opaque,
    pub on_interrupt: DataCallback,
    pub thread: CpuClock,
}

// SAFETY: the pointers are only passed to `uv_metrics_idle_time`, `uv_async_send` and
// `Isolate::RequestInterrupt`, which libuv and V8 document as callable from any thread.
unsafe impl Send for Targets {}
// SAFETY: as above.
unsafe impl Sync for Targets {}

/// Does nothing once revoked, so a thread that outlives the environment cannot reach it. The lock
/// is only ever written at set-up and teardown.
#[derive(Default)]
pub struct Remote {
    targets: RwLock<Option<Targets>>,
    sampler: ArcSwapOption<RemoteSampler>,
    pub(super) run_state: ArcSwapOption<RunState>,
    pub(super) resident_set: ArcSwapOption<ResidentSet>,
}

/// The loop thread for one step of work, throughout which its sampler stays the same.
pub struct LoopThread<'a> {
    remote: &'a Remote,
    sampler: Option<Arc<RemoteSampler>>,
}

impl Remote {
    pub(super) fn connect(&self, targets: Targets) {
        *self.targets.write().unwrap_or_else(PoisonError::into_inner) = Some(targets);
    }

    pub(super) fn revoke(&self) {
        *self.targets.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub(super) fn use_sampler(&self, sampler: Option<Arc<RemoteSampler>>) {
        self.sampler.store(sampler);
    }

    pub fn thread(&self) -> LoopThread<'_> {
        LoopThread { remote: self, sampler: self.sampler.load_full() }
    }

    pub fn now(&self) -> u64 {
        super::clock::monotonic()
    }

    fn reach<T>(&self, action: impl FnOnce(&Targets) -> T) -> Option<T> {
        self.targets.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(action)
    }

    pub fn wake_loop(&self) {
        // SAFETY: the handle is closed only after `revoke`.
        self.reach(|targets| unsafe { uv_async_send(targets.waker) });
    }
}

impl Watched for LoopThread<'_> {
    fn epoch_ms(&self) -> f64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1000.0
    }

    fn idle_time(&self) -> u64 {
        // SAFETY: the loop is closed only after `revoke`.
        self.remote.reach(|targets| unsafe { uv_metrics_idle_time(targets.event_loop) }).unwrap_or(0)
    }

    fn rss(&self) -> Option<u64> {
        self.remote.resident_set.load().as_deref()?.bytes()
    }

    fn is_runnable(&self) -> bool {
        self.remote.run_state.load().as_deref().is_some_and(RunState::is_runnable)
    }
}

impl StackSource for LoopThread<'_> {
    fn now(&self) -> u64 {
        self.remote.now()
    }

    fn cpu_time(&self) -> Option<u64> {
        self.remote.reach(|targets| targets.thread.read())?
    }

    fn request_interrupt(&self) {
        self.remote.reach(|targets| {
            if let Some(api) = ENGINE.stacks.as_ref().filter(|_| !targets.isolate.is_null()) {
                // SAFETY: the isolate is disposed only after `revoke`, and the callback is given no pointer.
                unsafe { (api.request_interrupt)(targets.isolate, targets.on_interrupt, std::ptr::null_mut()) }
            }
        });
    }

    fn sampler(&self) -> Option<&dyn SignalSource> {
        self.sampler.as_deref().map(|sampler| sampler as _)
    }
}

/// One thread's CPU clock, which other threads can read.
#[cfg(target_os = "linux")]
pub(super) struct CpuClock(Option<libc::clockid_t>);

#[cfg(target_os = "linux")]
impl CpuClock {
    pub fn of_this_thread() -> Self {
        let mut clock = 0;
        // SAFETY: the thread is alive, and the result is written to a local.
        Self((unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } == 0).then_some(clock))
    }

    pub fn read(&self) -> Option<u64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the result is written to a local; a stale clock gives an error.
        let read = unsafe { libc::clock_gettime(self.0?, &mut time) } == 0;
        read.then(|| time.tv_sec as u64 * crate::model::SECOND + time.tv_nsec as u64)
    }
}

/// Elsewhere `cpuMs` is null.
#[cfg(not(target_os = "linux"))]
pub(super) struct CpuClock;

#[cfg(not(target_os = "linux"))]
impl CpuClock {
    pub fn of_this_thread() -> Self {
        Self
    }

    pub fn read(&self) -> Option<u64> {
        None
    }
}
