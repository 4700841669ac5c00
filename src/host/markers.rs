//! The six libuv handles that mark where each phase begins. None keeps the loop alive or awake.
//!
//! Three run in every iteration. The timers and the idle handle are armed only when close, timers
//! or pending can have work; otherwise everything from the last check to prepare is idle/prepare.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;

use libuv_sys_lite::*;

use super::private_fields as private;
use crate::model::series::Phase;
use crate::model::{MICROSECOND, MILLISECOND};

/// A timer due this soon after the last check may be due by the time libuv looks.
const TIMER_MARGIN: u64 = 20 * MICROSECOND;

/// Told where phases begin. Its methods must not unwind.
pub trait Listener {
    fn poll_begins(&self, may_sleep: bool);
    /// `decide` is given the present instant, and says which phase it begins.
    fn phase_begins(&self, decide: impl FnOnce(u64) -> Phase);
    fn phase_was(&self, phase: Phase);
}

/// Memory for a handle, which libuv changes behind shared references.
pub struct Handle<T>(UnsafeCell<MaybeUninit<T>>);

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(UnsafeCell::new(MaybeUninit::zeroed()))
    }
}

impl<T> Handle<T> {
    pub fn get(&self) -> *mut T {
        self.0.get().cast()
    }

    pub fn base(&self) -> *mut uv_handle_t {
        self.0.get().cast()
    }
}

/// Whether the host's handles fit in the memory that the bindings give them.
pub fn handles_fit() -> bool {
    let sizes = [
        (uv_handle_type::UV_PREPARE, size_of::<uv_prepare_t>()),
        (uv_handle_type::UV_CHECK, size_of::<uv_check_t>()),
        (uv_handle_type::UV_IDLE, size_of::<uv_idle_t>()),
        (uv_handle_type::UV_TIMER, size_of::<uv_timer_t>()),
        (uv_handle_type::UV_ASYNC, size_of::<uv_async_t>()),
    ];
    // SAFETY: a pure function of its argument.
    sizes.into_iter().all(|(kind, size)| unsafe { uv_handle_size(kind) } <= size)
}

pub struct Markers<L> {
    pub listener: L,
    event_loop: *mut uv_loop_t,
    prepare: Handle<uv_prepare_t>,
    first_check: Handle<uv_check_t>,
    last_check: Handle<uv_check_t>,
    first_timer: Handle<uv_timer_t>,
    last_timer: Handle<uv_timer_t>,
    idle: Handle<uv_idle_t>,
    /// False leaves every private field alone, and marks only poll and check.
    six_phases: Cell<bool>,
    check_is_placed: Cell<bool>,
    prepare_is_placed: Cell<bool>,
    /// The next timer's deadline, while the timer markers were left unarmed because of it.
    skipped_until: Cell<u64>,
}

impl<L: Listener> Markers<L> {
    pub fn new(event_loop: *mut uv_loop_t, listener: L) -> Self {
        Self {
            listener,
            event_loop,
            prepare: Handle::default(),
            first_check: Handle::default(),
            last_check: Handle::default(),
            first_timer: Handle::default(),
            last_timer: Handle::default(),
            idle: Handle::default(),
            six_phases: Cell::new(false),
            check_is_placed: Cell::new(false),
            prepare_is_placed: Cell::new(false),
            skipped_until: Cell::new(u64::MAX),
        }
    }

    pub fn handles(&self) -> [*mut uv_handle_t; 6] {
        [
            self.prepare.base(),
            self.first_check.base(),
            self.last_check.base(),
            self.first_timer.base(),
            self.last_timer.base(),
            self.idle.base(),
        ]
    }

    /// # Safety
    /// Call once, on the thread of a live loop. From here on `self` must not move or be dropped
    /// until all its handles have been closed and have called back.
    pub unsafe fn init(&self) {
        // SAFETY: the handles are zeroed memory of the right size; these initialisers cannot fail.
        unsafe {
            uv_prepare_init(self.event_loop, self.prepare.get());
            uv_check_init(self.event_loop, self.first_check.get());
            uv_check_init(self.event_loop, self.last_check.get());
            uv_timer_init(self.event_loop, self.first_timer.get());
            uv_timer_init(self.event_loop, self.last_timer.get());
            uv_idle_init(self.event_loop, self.idle.get());
            for handle in self.handles() {
                (*handle).data = std::ptr::from_ref(self).cast_mut().cast();
                uv_unref(handle);
            }
        }
    }

    /// # Safety
    /// The handles must be initialised, stopped and not closing. `six_phases` needs a proven layout.
    pub unsafe fn start(&self, six_phases: bool) {
        self.six_phases.set(six_phases);
        self.check_is_placed.set(false);
        self.prepare_is_placed.set(false);
        self.skipped_until.set(u64::MAX);
        // SAFETY: as the caller promises.
        unsafe {
            uv_prepare_start(self.prepare.get(), Some(Self::on_prepare));
            // Check handles run newest first, so this one precedes Node's.
            uv_check_start(self.first_check.get(), Some(Self::on_first_check));
            if six_phases {
                // Overdue timers run before the first prepare.
                self.arm_timers();
            }
        }
    }

    /// # Safety
    /// The handles must be initialised. libuv lets any handle be stopped from any callback.
    pub unsafe fn stop(&self) {
        // SAFETY: as the caller promises.
        unsafe {
            uv_prepare_stop(self.prepare.get());
            uv_check_stop(self.first_check.get());
            uv_check_stop(self.last_check.get());
            uv_timer_stop(self.first_timer.get());
            uv_timer_stop(self.last_timer.get());
            uv_idle_stop(self.idle.get());
        }
    }

    unsafe fn of<'a, T>(handle: *mut T) -> &'a Self {
        // SAFETY: `init` pointed the handle's data at the markers, which outlive it.
        unsafe { &*(*handle.cast::<uv_handle_t>()).data.cast::<Self>() }
    }

    unsafe fn arm_timers(&self) {
        // SAFETY: only reached with a proven layout and open handles.
        unsafe {
            private::at_time_zero(self.event_loop, || {
                uv_timer_start(self.first_timer.get(), Some(Self::on_first_timer), 0, 0);
                uv_timer_start(self.last_timer.get(), Some(Self::on_last_timer), 0, 0);
            });
        }
    }

    unsafe extern "C" fn on_prepare(handle: *mut uv_prepare_t) {
        // SAFETY: libuv calls this on the loop's thread for a started handle. Private fields are
        // behind `six_phases`, and check handles are not being run during prepare.
        unsafe {
            let this = Self::of(handle);
            if !this.six_phases.get() {
                return this.listener.poll_begins(true);
            }
            if !this.check_is_placed.replace(true) {
                uv_check_start(this.last_check.get(), Some(Self::on_last_check));
                private::run_check_last(this.event_loop, this.last_check.get());
                // If `start` came too late for this round of timers, they would now cut the wait short.
                uv_timer_stop(this.first_timer.get());
                uv_timer_stop(this.last_timer.get());
            }
            if uv_now(this.event_loop) >= this.skipped_until.replace(u64::MAX) {
                // The thread lost the CPU just after the last check, for long enough that a timer fell due.
                this.listener.phase_was(Phase::Timers);
            }
            // Until this handle runs last, another prepare handle could still stop the idle one.
            this.listener.poll_begins(!(this.prepare_is_placed.get() && private::has_idle_handles(this.event_loop)));
        }
    }

    unsafe extern "C" fn on_first_check(handle: *mut uv_check_t) {
        // SAFETY: as in `on_prepare`; prepare handles are not being run during check.
        unsafe {
            let this = Self::of(handle);
            this.listener.phase_begins(|_| Phase::Check);
            if this.six_phases.get() && !this.prepare_is_placed.replace(true) {
                private::run_prepare_last(this.event_loop, this.prepare.get());
            }
        }
    }

    unsafe extern "C" fn on_last_check(handle: *mut uv_check_t) {
        // SAFETY: as in `on_prepare`; this handle is only started with `six_phases`.
        unsafe {
            let this = Self::of(handle);
            let deadline = private::next_deadline(this.event_loop);
            let has_work = !private::newest_closing_handle(this.event_loop).is_null()
                || private::has_pending_callbacks(this.event_loop);
            this.listener.phase_begins(|now| {
                if has_work || deadline.saturating_mul(MILLISECOND) <= now + TIMER_MARGIN {
                    this.arm_timers();
                    Phase::Close
                } else {
                    this.skipped_until.set(deadline);
                    Phase::IdlePrepare
                }
            });
        }
    }

    unsafe extern "C" fn on_first_timer(handle: *mut uv_timer_t) {
        // SAFETY: as in `on_last_check`. The two timers were started together with one deadline, so
        // if the second has left the heap without having run, it is next in the queue of due timers.
        unsafe {
            let this = Self::of(handle);
            this.listener.phase_begins(|_| Phase::Timers);
            if uv_is_active(this.last_timer.base()) == 0 {
                private::run_due_timer_last(this.last_timer.get());
            } else {
                // Before 1.48 libuv takes due timers straight from the heap, where "now" sorts after them all.
                uv_timer_start(this.last_timer.get(), Some(Self::on_last_heap_timer), 0, 0);
            }
        }
    }

    unsafe extern "C" fn on_last_heap_timer(handle: *mut uv_timer_t) {
        // SAFETY: as in `on_last_check`.
        unsafe {
            let this = Self::of(handle);
            // A callback that refreshed the loop's time may have made more timers due in this same run.
            if private::next_deadline(this.event_loop) < uv_now(this.event_loop) {
                uv_timer_start(handle, Some(Self::on_last_heap_timer), 0, 0);
            } else {
                Self::on_last_timer(handle);
            }
        }
    }

    unsafe extern "C" fn on_last_timer(handle: *mut uv_timer_t) {
        // SAFETY: as in `on_last_check`.
        unsafe {
            let this = Self::of(handle);
            if private::has_pending_callbacks(this.event_loop) {
                this.listener.phase_begins(|_| Phase::Pending);
                uv_idle_start(this.idle.get(), Some(Self::on_idle));
            } else {
                this.listener.phase_begins(|_| Phase::IdlePrepare);
            }
        }
    }

    unsafe extern "C" fn on_idle(handle: *mut uv_idle_t) {
        // SAFETY: as in `on_last_check`. Left active, the handle would keep the loop from sleeping.
        unsafe {
            uv_idle_stop(handle);
            Self::of(handle).listener.phase_begins(|_| Phase::IdlePrepare);
        }
    }
}
