//! Ties the hooks to one Node environment, and takes them down with it.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::catch_unwind;
use std::ptr::null_mut;
use std::sync::Arc;

use libuv_sys_lite::{uv_close, uv_handle_t, uv_loop_t};
use napi::bindgen_prelude::Function;
use napi::{Env, JsValue, sys};

use super::clock::LoopClocks;
use super::engine_hooks::{Core, EngineHooks, on_interrupt};
use super::guarded_probe::{Failure, GuardedProbe, HostProbe};
use super::loop_waker::LoopWaker;
use super::markers::{Listener, Markers, handles_fit};
use super::memory::{ResidentSet, read_heap};
use super::remote::{CpuClock, Remote, Targets};
use super::scheduling::RunState;
use crate::model::series::{Features, Phase};
use crate::probe::outbox::Outbox;
use crate::probe::{Needs, Probe, Thresholds};

thread_local! {
    /// Null before the attachment exists, and from the moment its teardown begins.
    static CURRENT: Cell<*const Attached> = const { Cell::new(std::ptr::null()) };
}

impl Listener for Core {
    #[inline]
    fn poll_begins(&self, may_sleep: bool) {
        self.probe.with(|probe| probe.poll_begins(may_sleep));
    }

    #[inline]
    fn phase_begins(&self, decide: impl FnOnce(u64) -> Phase) {
        self.probe.with(|probe| probe.phase_begins(decide));
    }

    fn phase_was(&self, phase: Phase) {
        self.probe.with(|probe| probe.phase_was(phase));
    }
}

struct Attached {
    event_loop: *mut uv_loop_t,
    markers: Markers<Core>,
    waker: LoopWaker,
    remote: Arc<Remote>,
    before_teardown: fn(),
    cleanup_hook: Cell<sys::napi_async_cleanup_hook_handle>,
    open_handles: Cell<usize>,
}

impl Attached {
    #[inline]
    fn with_current<T>(action: impl FnOnce(&Self) -> T) -> Option<T> {
        // SAFETY: the pointer is cleared before the memory is freed, and it is freed only from the
        // bottom of the stack, in a close callback, when no such borrow can be under way.
        unsafe { CURRENT.get().as_ref() }.map(action)
    }

    fn stop(&self) {
        let core = &self.markers.listener;
        // SAFETY: the handles and the isolate are alive, and this is never called from one of our hooks.
        unsafe {
            self.markers.stop();
            core.engine.remove(false);
        }
        core.probe.with(|probe| probe.finish());
        core.probe.set(None);
        self.remote.run_state.store(None);
        self.remote.resident_set.store(None);
    }

    unsafe extern "C" fn on_cleanup(hook: sys::napi_async_cleanup_hook_handle, data: *mut c_void) {
        // SAFETY: `data` is the box leaked in `Attachment::new`; Node calls this once, with the loop
        // and the isolate still alive, and keeps running the loop until the hook is removed.
        unsafe {
            let this = &*data.cast::<Self>();
            // A panic here has nobody left to be reported to, and teardown must go on.
            let _ = catch_unwind(this.before_teardown);
            this.stop();
            CURRENT.set(std::ptr::null());
            Core::make_current(std::ptr::null());
            this.remote.revoke();
            this.waker.release();
            this.cleanup_hook.set(hook);
            for handle in this.markers.handles().into_iter().chain([this.waker.handle.base()]) {
                this.open_handles.set(this.open_handles.get() + 1);
                (*handle).data = data;
                uv_close(handle, Some(Self::on_closed));
            }
        }
    }

    unsafe extern "C" fn on_closed(handle: *mut uv_handle_t) {
        // SAFETY: libuv is done with a handle once it calls this, so the last call may free them all.
        unsafe {
            let this = (*handle).data.cast::<Self>();
            (*this).open_handles.set((*this).open_handles.get() - 1);
            if (*this).open_handles.get() == 0 {
                let hook = Box::from_raw(this).cleanup_hook.get();
                sys::napi_remove_async_cleanup_hook(hook);
            }
        }
    }
}

/// This thread's hooks. Every method does nothing once the environment is being torn down.
/// They are to be called from JavaScript only.
pub struct Attachment {
    pub remote: Arc<Remote>,
    /// Also keeps the type on its thread.
    _environment: sys::napi_env,
}

impl Attachment {
    /// `before_teardown` runs when the environment ends, while the hooks still work.
    pub fn new(
        env: Env,
        on_notices: Function<(), ()>,
        on_failure: Failure,
        before_teardown: fn(),
    ) -> Result<Self, &'static str> {
        if !CURRENT.get().is_null() {
            return Err("this thread already has a monitor");
        }
        if !handles_fit() {
            return Err("this libuv's handles are larger than the binary allows for");
        }
        let (env, mut event_loop) = (env.raw(), null_mut());
        // SAFETY: called from JavaScript. Once a handle is initialised the box is leaked, so it stays
        // in place until `on_closed` frees it.
        unsafe {
            if sys::napi_get_uv_event_loop(env, &mut event_loop) != sys::Status::napi_ok || event_loop.is_null() {
                return Err("this runtime has no libuv loop");
            }
            let event_loop = event_loop.cast::<uv_loop_t>();
            let remote = Arc::new(Remote::default());
            let core =
                Core { probe: GuardedProbe::new(on_failure, Arc::clone(&remote)), engine: EngineHooks::new(env) };
            let isolate = core.engine.isolate;
            let attached = Box::into_raw(Box::new(Attached {
                event_loop,
                markers: Markers::new(event_loop, core),
                waker: LoopWaker::new(env),
                remote: Arc::clone(&remote),
                before_teardown,
                cleanup_hook: Cell::new(null_mut()),
                open_handles: Cell::new(0),
            }));
            if !(*attached).waker.init(event_loop, on_notices.raw()) {
                drop(Box::from_raw(attached));
                return Err("libuv could not open an async handle");
            }
            (*attached).markers.init();
            let waker = (*attached).waker.handle.get();
            remote.connect(Targets { event_loop, waker, isolate, on_interrupt, thread: CpuClock::of_this_thread() });
            sys::napi_add_async_cleanup_hook(env, Some(Attached::on_cleanup), attached.cast(), null_mut());
            CURRENT.set(attached);
            Core::make_current(&raw const (*attached).markers.listener);
            Ok(Self { remote, _environment: env })
        }
    }

    /// Starts the markers, with no V8 hooks yet. If six phases were asked for and cannot be had, says why.
    pub fn start(
        &self,
        outbox: Outbox,
        thresholds: Thresholds,
        in_startup: bool,
        six_phases: bool,
    ) -> Result<(), &'static str> {
        let proof = if six_phases { super::proof::prove() } else { Ok(()) };
        let six_phases = six_phases && proof.is_ok();
        Attached::with_current(|attached| {
            attached.stop();
            self.remote.run_state.store(RunState::of_this_thread().map(Arc::new));
            self.remote.resident_set.store(ResidentSet::open().map(Arc::new));
            // SAFETY: the probe is dropped in `stop`, before the loop is closed.
            let mut probe = Probe::new(unsafe { LoopClocks::new(attached.event_loop) }, outbox, thresholds, in_startup);
            probe.set_features(Features { six_phases, ..Features::default() });
            attached.markers.listener.probe.set(Some(probe));
            // SAFETY: the handles are open and were just stopped; six phases have been proven.
            unsafe { attached.markers.start(six_phases) };
        });
        proof
    }

    /// Installs V8's hooks for as much of `wanted` as the host has, and removes the others. If the
    /// sampler was asked for and cannot be had, says why.
    pub fn use_engine(&self, wanted: Features) -> Option<&'static str> {
        Core::with_current(|core| {
            let (before, live) = core.probe.with(|probe| (probe.features(), probe.shared_live()))?;
            let mut features = core.engine.available(Features { six_phases: before.six_phases, ..wanted });
            // SAFETY: called from JavaScript, with the probe not borrowed and only available features.
            let (in_drain, sampler) = unsafe {
                core.engine.remove(features.sampler);
                (core.engine.install(features), features.sampler.then(|| core.engine.install_sampler(live)).transpose())
            };
            features.sampler &= sampler.is_ok();
            features.request_slot = core.engine.context.slot.get().is_found();
            self.remote.use_sampler(sampler.clone().ok().flatten());
            core.probe.with(|probe| {
                probe.set_features(features);
                if features.tasks && !before.tasks {
                    probe.join_task(in_drain);
                }
            });
            sampler.err()
        })?
    }

    /// Finds out whether V8's handler of code events is still ours, if that is in doubt or it is about to be removed.
    /// The application's code may run meanwhile, so the monitor must not be borrowed.
    pub fn check_code_events(is_stopping: bool) {
        Core::with_current(|core| {
            let live = core.probe.with(|probe| probe.shared_live())?;
            let is_due = is_stopping || live.doubts_code_events.get() != 0 || live.sampler_fault().is_some();
            // SAFETY: called from JavaScript.
            is_due.then(|| unsafe { core.engine.check_code_events(&live) })
        });
    }

    #[cfg(feature = "test-hooks")]
    pub fn flood_sampler(&self, gap: u32) -> Option<u64> {
        Core::with_current(|core| core.engine.flood_sampler(gap))?
    }

    /// For the moments that cannot wait for a collection.
    pub fn read_heap(&self) {
        Core::with_current(|core| {
            let live = core.probe.with(|probe| probe.features().gc.then(|| probe.shared_live()))??;
            // SAFETY: called from JavaScript.
            unsafe { read_heap(core.engine.isolate) }.map(|reading| live.heap.set_latest(reading))
        });
    }

    pub fn find_request_slot(&self, holds_storages: bool) {
        Core::with_current(|core| {
            // The search relies on V8 as the hooks do, so it is made only where they are used.
            if core.engine.marks_tasks() {
                // SAFETY: called from JavaScript.
                unsafe { core.engine.context.find_slot(holds_storages) };
                let slot = core.engine.context.slot.get();
                core.probe.with(|probe| {
                    // The offset goes last, since a signal may come in between.
                    probe.live().request_slot.iter().zip(slot.to_words()).for_each(|(to, word)| to.set(word));
                    probe.set_features(Features { request_slot: slot.is_found(), ..probe.features() });
                });
            }
        });
    }

    pub fn with_probe<T>(&self, action: impl FnOnce(&mut HostProbe) -> T) -> Option<T> {
        Core::with_current(|core| core.probe.with(action))?
    }

    /// The thread is about to wait for work outside its loop.
    pub fn park(&self) {
        Core::with_current(|core| core.probe.with(|probe| probe.park(&core.engine, core.engine.take_executed())));
    }

    pub fn unpark(&self) {
        Core::with_current(|core| {
            core.probe.with(|probe| probe.unpark());
            // SAFETY: called from JavaScript.
            unsafe { core.engine.provide(Needs { returns: true, marker: false }) };
        });
    }

    /// Removes every hook, and sends the unfinished iteration.
    pub fn stop(&self) {
        Attached::with_current(Attached::stop);
    }
}
