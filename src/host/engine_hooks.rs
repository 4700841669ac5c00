//! Installs and removes the V8 callbacks.
//!
//! A microtask or an interrupt cannot be taken back, and may run after `stop()` or teardown. So no
//! callback is given a pointer: each finds this thread's attachment, or nothing, through a thread-local.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use napi::sys;

use super::context::RequestContext;
use super::engine::{ENGINE, Opaque, StackApi};
use super::guarded_probe::GuardedProbe;
use super::memory::read_heap;
use super::sampler::{RemoteSampler, Sampler};
use crate::exchange::live::{Live, SamplerFault};
use crate::exchange::message::Capture;
use crate::model::series::{Features, GcKind};
use crate::probe::{Engine, Needs};
use crate::profile::SignalSource;

/// The word of V8's private `MicrotaskQueue` that counts finished microtasks. It is only ever read.
const FINISHED_COUNT_WORD: usize = 5;
const CALIBRATION_MICROTASKS: usize = 3;
const ALL_GC_TYPES: c_int = 0b11111;
/// `v8::StackTrace::kDetailed`.
const DETAILED_STACK: c_int = 0x7f;

thread_local! {
    static CURRENT: Cell<*const Core> = const { Cell::new(std::ptr::null()) };
}

/// One thread's core, usually the main thread's. A library's thread-local costs a call into the loader.
struct First {
    core: AtomicPtr<Core>,
    isolate: AtomicPtr<c_void>,
}

static FIRST: First = First { core: AtomicPtr::new(null_mut()), isolate: AtomicPtr::new(null_mut()) };

/// What every hook works on.
pub struct Core {
    pub probe: GuardedProbe,
    pub engine: EngineHooks,
}

impl Core {
    /// # Safety
    /// The core must stay in place until this is called again, and until no hook is on the stack.
    pub unsafe fn make_current(core: *const Self) {
        let before = CURRENT.replace(core);
        if !before.is_null() && FIRST.core.load(Ordering::Relaxed) == before.cast_mut() {
            FIRST.isolate.store(null_mut(), Ordering::Relaxed);
            FIRST.core.store(null_mut(), Ordering::Release);
        }
        // SAFETY: as the caller promises.
        if let Some(engine) = unsafe { core.as_ref() }.map(|core| &core.engine)
            && FIRST.core.compare_exchange(null_mut(), core.cast_mut(), Ordering::AcqRel, Ordering::Relaxed).is_ok()
        {
            FIRST.isolate.store(engine.isolate, Ordering::Relaxed);
        }
    }

    /// For the hooks that run for each task, which V8 calls on the isolate's thread.
    #[inline]
    fn with_core_of<T>(isolate: Opaque, action: impl FnOnce(&Self) -> T) -> Option<T> {
        let is_first = FIRST.isolate.load(Ordering::Relaxed) == isolate;
        let core = if is_first { FIRST.core.load(Ordering::Relaxed) } else { Self::current() };
        // SAFETY: as `make_current` requires. Only this thread can have put what is its own there, or withdraw it.
        unsafe { core.as_ref() }.map(action)
    }

    /// For the functions that run for each request, which V8 calls with its isolate entered.
    #[inline]
    pub fn with_calling<T>(action: impl FnOnce(&Self) -> T) -> Option<T> {
        // SAFETY: reads one of V8's thread-locals.
        Self::with_core_of(unsafe { ENGINE.current_isolate?() }, action)
    }

    #[inline(never)]
    fn current() -> *const Self {
        CURRENT.get()
    }

    #[inline]
    pub fn with_current<T>(action: impl FnOnce(&Self) -> T) -> Option<T> {
        // SAFETY: as `make_current` requires.
        unsafe { CURRENT.get().as_ref() }.map(action)
    }
}

pub struct EngineHooks {
    env: sys::napi_env,
    pub isolate: Opaque,
    installed: Cell<Features>,
    /// Null where the count is not read.
    finished_count: Cell<*const isize>,
    calibration_base: Cell<isize>,
    calibrated: Cell<bool>,
    /// The count at the end of the last drain, plus our own microtasks since.
    accounted_for: Cell<isize>,
    hears_returns: Cell<bool>,
    has_marker: Cell<bool>,
    sampler: RefCell<Option<Sampler>>,
    is_checking: Cell<bool>,
    pub context: RequestContext,
}

impl EngineHooks {
    /// Must be called from JavaScript, so that the current isolate is the environment's.
    pub fn new(env: sys::napi_env) -> Self {
        // SAFETY: reads one of V8's thread-locals.
        let isolate = ENGINE.current_isolate.map_or(null_mut(), |current| unsafe { current() });
        Self {
            env,
            isolate,
            context: RequestContext::new(env, isolate),
            installed: Cell::default(),
            finished_count: Cell::new(std::ptr::null()),
            calibration_base: Cell::new(0),
            calibrated: Cell::new(false),
            accounted_for: Cell::new(0),
            hears_returns: Cell::new(false),
            has_marker: Cell::new(false),
            sampler: RefCell::new(None),
            is_checking: Cell::new(false),
        }
    }

    /// The part of `wanted` that this host has the functions for.
    pub fn available(&self, wanted: Features) -> Features {
        let has_isolate = !self.isolate.is_null();
        let tasks = wanted.tasks && has_isolate && ENGINE.tasks.is_some();
        let stacks = wanted.stacks && tasks && ENGINE.stacks.is_some();
        Features {
            tasks,
            microtask_count: wanted.microtask_count && tasks && ENGINE.queue.is_some(),
            gc: wanted.gc && has_isolate && ENGINE.gc.is_some(),
            stacks,
            sampler: wanted.sampler && stacks,
            ..wanted
        }
    }

    /// Returns whether a drain is under way.
    ///
    /// # Safety
    /// Call from JavaScript with nothing installed, and with features that are [`Self::available`].
    pub unsafe fn install(&self, features: Features) -> bool {
        self.installed.set(features);
        let isolate = self.isolate;
        // SAFETY: the isolate is entered and has a context and a handle scope, as in any Node-API call.
        unsafe {
            if let Some(api) = ENGINE.gc.as_ref().filter(|_| features.gc) {
                (api.add_prologue)(isolate, on_gc_prologue, ALL_GC_TYPES);
                (api.add_epilogue)(isolate, on_gc_epilogue, ALL_GC_TYPES);
            }
            let Some(api) = ENGINE.tasks.as_ref().filter(|_| features.tasks) else { return false };
            (api.add_call_entered)(isolate, on_call_entered);
            (api.add_drain_completed)(isolate, on_drain_completed, null_mut());
            self.provide(Needs { returns: true, marker: true });
            if let Some(queue_api) = ENGINE.queue.as_ref().filter(|_| features.microtask_count) {
                if self.finished_count.get().is_null() {
                    let queue = (queue_api.microtask_queue)((queue_api.current_context)(isolate));
                    self.finished_count.set(if queue.is_null() { queue } else { queue.add(FINISHED_COUNT_WORD) });
                }
                self.accounted_for.set(self.read_count());
                for step in (0..CALIBRATION_MICROTASKS).filter(|_| !self.calibrated.get()) {
                    (api.enqueue_microtask)(isolate, on_calibration, std::ptr::without_provenance_mut(step));
                }
            }
            (api.is_running_microtasks)(isolate)
        }
    }

    /// # Safety
    /// Call from JavaScript, after [`Self::install`].
    pub unsafe fn install_sampler(&self, live: Arc<Live>) -> Result<Arc<RemoteSampler>, &'static str> {
        // One that is running stays, since installing it walks the whole heap.
        if let Some(sampler) = &*self.sampler.borrow() {
            return Ok(Arc::clone(&sampler.remote));
        }
        // SAFETY: `remove` undoes it, on this thread and before teardown.
        let sampler = unsafe { Sampler::install(self.env, self.isolate, live, on_sampler_fault) }?;
        let remote = Arc::clone(&self.sampler.borrow_mut().insert(sampler).remote);
        self.share_count();
        Ok(remote)
    }

    fn share_count(&self) {
        if let Some(sampler) = self.sampler.borrow().as_ref().filter(|_| self.calibrated.get()) {
            sampler.read_microtask_count_at(self.finished_count.get());
        }
    }

    /// V8 does not say whose its handler of code events is, so this runs a new, empty script and listens. A debugger's
    /// listener may call us from inside it.
    ///
    /// # Safety
    /// Call from JavaScript, with nothing borrowed.
    pub unsafe fn check_code_events(&self, live: &Live) {
        let sampler = self.sampler.borrow().as_ref().map(|sampler| Arc::clone(&sampler.remote));
        let Some(sampler) = sampler.filter(|_| !self.is_checking.replace(true)) else { return };
        let (before, source) = (sampler.code_events_sent(), format!("// loopscope {}", super::clock::monotonic()));
        let (mut script, mut result) = (null_mut(), null_mut());
        // SAFETY: the caller has a handle scope, and Node-API refuses a null value.
        let has_run = unsafe {
            sys::napi_create_string_latin1(self.env, source.as_ptr().cast(), source.len() as _, &mut script);
            let status = sys::napi_run_script(self.env, script, &mut result);
            sys::napi_get_and_clear_last_exception(self.env, &mut result);
            status == sys::Status::napi_ok
        };
        self.is_checking.set(false);
        live.doubts_code_events.set(u64::from(!has_run));
        if has_run && sampler.code_events_sent() == before && live.sampler_fault() != Some(SamplerFault::CodeEventsLost)
        {
            live.set_sampler_fault(SamplerFault::CodeEventsTaken);
        }
    }

    pub fn marks_tasks(&self) -> bool {
        self.installed.get().tasks
    }

    #[cfg(feature = "test-hooks")]
    pub fn flood_sampler(&self, gap: u32) -> Option<u64> {
        self.sampler.borrow().as_ref().map(|sampler| sampler.flood(gap))
    }

    /// # Safety
    /// The isolate must be alive, and not in the middle of calling one of these callbacks.
    pub unsafe fn remove(&self, keep_sampler: bool) {
        let (installed, isolate) = (self.installed.take(), self.isolate);
        // SAFETY: exactly what `install` added is removed; V8 aborts on removing a GC callback that it lacks.
        unsafe {
            self.context.leave();
            let sampler = self.sampler.borrow_mut().take_if(|_| !keep_sampler);
            if let Some(sampler) = sampler {
                sampler.remove();
            }
            if let Some(api) = ENGINE.gc.as_ref().filter(|_| installed.gc) {
                (api.remove_prologue)(isolate, on_gc_prologue);
                (api.remove_epilogue)(isolate, on_gc_epilogue);
            }
            if let Some(api) = ENGINE.tasks.as_ref().filter(|_| installed.tasks) {
                (api.remove_call_entered)(isolate, on_call_entered);
                if self.hears_returns.take() {
                    (api.remove_call_completed)(isolate, on_call_completed);
                }
                (api.remove_drain_completed)(isolate, on_drain_completed, null_mut());
            }
        }
    }

    /// # Safety
    /// On the isolate's thread, with the probe not borrowed, since V8 may collect garbage here. Not as a call returns.
    #[inline]
    pub unsafe fn provide(&self, needs: Needs) {
        if needs.returns != self.hears_returns.get() || (needs.marker && !self.has_marker.get()) {
            // SAFETY: as the caller promises.
            unsafe { self.change_hooks(needs) }
        }
    }

    /// Whether nothing of ours would take a token out of the slot ahead of the next drain, whose microtasks would take
    /// it on. A token for "no request" would not help: V8 puts `undefined` back after each, and a thenable captures that.
    #[inline]
    pub fn would_leak_token(&self) -> bool {
        self.context.leaks_into_microtasks() && !self.has_marker.get() && !self.in_drain()
    }

    #[inline(never)]
    unsafe fn change_hooks(&self, needs: Needs) {
        let Some(api) = ENGINE.tasks.as_ref().filter(|_| self.marks_tasks()) else { return };
        // SAFETY: V8 is not going through its list of the callbacks for returns.
        unsafe {
            match (self.hears_returns.replace(needs.returns), needs.returns) {
                (false, true) => (api.add_call_completed)(self.isolate, on_call_completed),
                (true, false) => (api.remove_call_completed)(self.isolate, on_call_completed),
                _ => {}
            }
            if needs.marker && !self.has_marker.replace(true) {
                (api.enqueue_microtask)(self.isolate, on_drain_marker, null_mut());
            }
        }
    }

    pub fn read_count(&self) -> isize {
        let count = self.finished_count.get();
        // SAFETY: the queue is the isolate's default one, which lives as long as it does and has more
        // than six words. Nothing is concluded from the value before the calibration.
        if count.is_null() { 0 } else { unsafe { count.read_volatile() } }
    }

    /// The application's microtasks that have finished since this was last asked; `None` where they are not counted.
    pub fn take_executed(&self) -> Option<u64> {
        let count = self.read_count();
        let executed = count.wrapping_sub(self.accounted_for.replace(count));
        (self.calibrated.get() && self.installed.get().microtask_count).then_some(executed.max(0) as u64)
    }

    /// Which entry of a queue is running and, for the sampler, the addresses of the frames just taken.
    unsafe fn add_context(&self, capture: &mut Capture) {
        // SAFETY: called in an interrupt, which runs on the isolate's thread.
        unsafe {
            capture.job = match capture.in_drain {
                true => self.calibrated.get().then(|| self.read_count() as u64),
                false => ENGINE.execution_id.map(|execution_id| execution_id(self.isolate) as u64),
            };
            if let Some((api, sampler)) = ENGINE.sampler.as_ref().zip(self.sampler.borrow().as_ref()) {
                capture.address_count = api.callers(self.isolate, &mut capture.addresses);
                capture.code_events = sampler.remote.code_events_sent();
            }
        }
    }

    fn note_own_microtask(&self) {
        self.accounted_for.set(self.accounted_for.get().wrapping_add(1));
    }
}

impl Engine for EngineHooks {
    fn in_drain(&self) -> bool {
        // SAFETY: it reads one flag of the isolate, which outlives the attachment.
        ENGINE
            .tasks
            .as_ref()
            .is_some_and(|api| self.marks_tasks() && unsafe { (api.is_running_microtasks)(self.isolate) })
    }

    fn in_javascript(&self) -> bool {
        // SAFETY: the probe runs on the isolate's thread.
        ENGINE.sampler.as_ref().is_some_and(|api| unsafe { api.callers(self.isolate, &mut [0]) > 0 })
    }
}

unsafe extern "C" fn on_call_entered(isolate: Opaque) {
    Core::with_core_of(isolate, |core| {
        // SAFETY: V8 calls this on the isolate's thread, as a call begins.
        unsafe { core.engine.context.note_call() };
        if let Some(needs) = core.probe.with(|probe| probe.call_entered(&core.engine)).flatten() {
            // SAFETY: as above.
            unsafe { core.engine.provide(needs) };
        }
    });
}

unsafe extern "C" fn on_call_completed(_isolate: Opaque) {
    Core::with_current(|core| {
        // SAFETY: V8 calls this on the isolate's thread, as JavaScript returns.
        unsafe { core.engine.context.leave() };
        core.probe.with(|probe| probe.call_completed())
    });
}

unsafe extern "C" fn on_drain_marker(_data: Opaque) {
    Core::with_current(|core| {
        core.engine.note_own_microtask();
        core.engine.has_marker.set(false);
        // SAFETY: this is a microtask.
        unsafe { core.engine.context.leave() };
        core.probe.with(|probe| {
            if probe.features().tasks {
                probe.drain_started();
            }
        })
    });
}

/// Consecutive microtasks of our own must each see the count one higher.
unsafe extern "C" fn on_calibration(step: Opaque) {
    Core::with_current(|core| {
        let (hooks, step) = (&core.engine, step.addr());
        hooks.note_own_microtask();
        if step == 0 {
            hooks.calibration_base.set(hooks.read_count());
        } else if hooks.read_count().wrapping_sub(hooks.calibration_base.get()) != step as isize {
            hooks.finished_count.set(std::ptr::null());
            core.probe.with(|probe| probe.set_features(Features { microtask_count: false, ..probe.features() }));
        } else if step == CALIBRATION_MICROTASKS - 1 {
            hooks.calibrated.set(true);
            hooks.share_count();
        }
    });
}

unsafe extern "C" fn on_drain_completed(isolate: Opaque, _data: Opaque) {
    Core::with_core_of(isolate, |core| {
        // A drain that was terminated has dropped the marker with the rest of the queue.
        core.engine.has_marker.set(false);
        // SAFETY: V8 calls this on the isolate's thread, as a drain ends.
        unsafe { core.engine.context.leave() };
        let executed = core.engine.take_executed();
        if let Some(needs) = core.probe.with(|probe| probe.drain_ended(executed, &core.engine)) {
            // SAFETY: as above. The queue is empty, so the marker runs first in the next drain.
            unsafe { core.engine.provide(needs) };
        }
    });
}

fn gc_kind(gc_type: c_int) -> GcKind {
    match gc_type {
        1 | 2 => GcKind::Minor,
        4 => GcKind::Major,
        8 => GcKind::Incremental,
        _ => GcKind::WeakCallbacks,
    }
}

unsafe extern "C" fn on_gc_prologue(_isolate: Opaque, gc_type: c_int, _flags: c_int) {
    Core::with_current(|core| core.probe.with(|probe| probe.gc_started(gc_kind(gc_type))));
}

unsafe extern "C" fn on_gc_epilogue(isolate: Opaque, gc_type: c_int, _flags: c_int) {
    Core::with_current(|core| {
        core.probe.with(|probe| {
            probe.gc_ended(gc_kind(gc_type));
            // SAFETY: V8 calls this on the isolate's thread, after a collection.
            probe.note_collection(gc_kind(gc_type), || unsafe { read_heap(isolate) });
        })
    });
}

pub unsafe extern "C" fn on_interrupt(isolate: Opaque, _data: Opaque) {
    Core::with_current(|core| {
        let begun = core.probe.with(|probe| probe.begin_capture(core.engine.in_drain()));
        let Some((mut capture, same_task)) = begun.flatten() else { return };
        if let Some(api) = ENGINE.stacks.as_ref().filter(|_| same_task && core.engine.installed.get().stacks) {
            // SAFETY: V8 runs interrupts on the isolate's thread, where allocating is allowed, and the
            // environment is alive because the attachment is.
            core.probe.guard(|| unsafe {
                take_frames(core.engine.env, isolate, api, &mut capture);
                core.engine.add_context(&mut capture);
            });
        }
        core.probe.with(|probe| probe.end_capture(capture));
    });
}

/// The monitor learns of the fault from the side thread, and goes on with interrupts.
unsafe extern "C" fn on_sampler_fault(_isolate: Opaque, _data: Opaque) {
    Core::with_current(|core| {
        let sampler = core.engine.sampler.try_borrow_mut().ok()?.take()?;
        // SAFETY: an interrupt runs on the isolate's thread, outside any code event.
        core.probe.guard(|| unsafe { sampler.remove() })
    });
}

/// Reads names and positions, and runs no JavaScript.
unsafe fn take_frames(env: sys::napi_env, isolate: Opaque, api: &StackApi, capture: &mut Capture) {
    // SAFETY: every `Local` stays inside the handle scope, and a `napi_value` is a `Local`.
    unsafe {
        let mut scope = null_mut();
        if sys::napi_open_handle_scope(env, &mut scope) != sys::Status::napi_ok {
            return;
        }
        let read = |string: Opaque, buffer: &mut [u8]| {
            let mut length = 0;
            if !string.is_null() {
                sys::napi_get_value_string_utf8(
                    env,
                    string.cast(),
                    buffer.as_mut_ptr().cast(),
                    buffer.len(),
                    &mut length,
                );
            }
            length
        };
        let stack = (api.current_stack)(isolate, Capture::MAX_FRAMES as c_int, DETAILED_STACK);
        let (mut function, mut file) = ([0; 128], [0; Capture::FILE_BYTES]);
        for index in 0..if stack.is_null() { 0 } else { (api.frame_count)(stack) } {
            let frame = (api.frame)(stack, isolate, index as u32);
            let location = (api.location)(frame);
            let function_length = read((api.function_name)(frame), &mut function);
            // Code events know a script by its name alone, so a `sourceURL` is taken only in place of none.
            let file_length = match read((api.script_name)(frame), &mut file) {
                0 => read((api.source_url)(frame), &mut file),
                length => length,
            };
            let [line, column] =
                [location.line, location.column].map(|position| position.saturating_add(1).max(0) as u32);
            if !capture.push(&function[..function_length], &file[..file_length], line, column) {
                break;
            }
        }
        sys::napi_close_handle_scope(env, scope);
    }
}
