//! A kernel timer that signals one thread, once each time that it is set.

use std::ffi::c_int;
use std::ptr::{null_mut, without_provenance_mut};

use super::processor::OLDEST_KERNEL;

pub struct Timer(libc::timer_t);

impl Timer {
    /// The handler finds `tag` in the signal's value.
    pub fn new(clock: libc::clockid_t, thread: libc::pid_t, signal: c_int, tag: usize) -> Option<Self> {
        let mut timer = null_mut();
        // SAFETY: zeros are a valid `sigevent`, and the result is written to a local.
        let is_made = unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal);
            (event.sigev_notify_thread_id, event.sigev_value.sival_ptr) = (thread, without_provenance_mut(tag));
            libc::timer_create(clock, &mut event, &mut timer) == 0
        };
        is_made.then(|| Self(timer))
    }

    /// Zero stops it. Safe in a signal handler.
    pub fn set(&self, nanoseconds: u32) {
        let after = |nanoseconds: u32| libc::timespec { tv_sec: 0, tv_nsec: nanoseconds.into() };
        let once = libc::itimerspec { it_interval: after(0), it_value: after(nanoseconds) };
        // SAFETY: the timer lives as long as `self`.
        unsafe { libc::timer_settime(self.0, 0, &once, null_mut()) };
    }

    pub fn is_set(&self) -> bool {
        // SAFETY: as above, and zeros are a valid `itimerspec`.
        unsafe {
            let mut left: libc::itimerspec = std::mem::zeroed();
            libc::timer_gettime(self.0, &mut left) == 0 && left.it_value.tv_nsec != 0
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer was made in `new`, and is deleted once.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// The time between the kernel's ticks, at which alone it looks at timers on a CPU clock.
pub fn tick() -> u64 {
    let mut step = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the result is written to a local.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut step) };
    (step.tv_nsec as u64).max(crate::model::MILLISECOND)
}

/// Newer kernels send such a timer's signal as the thread returns to its own code. Older ones send it from the tick,
/// and so into a system call.
pub fn spares_system_calls() -> bool {
    // SAFETY: zeros are a valid `utsname`, whose strings the kernel terminates.
    let release = unsafe {
        let mut names: libc::utsname = std::mem::zeroed();
        libc::uname(&mut names);
        std::ffi::CStr::from_ptr(names.release.as_ptr()).to_string_lossy().into_owned()
    };
    release.split(['.', '-']).map(|number| number.parse().unwrap_or(0)).ge(OLDEST_KERNEL)
}
