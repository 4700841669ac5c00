//! For soak tests only: a kernel timer that signals a thread again as soon as it has answered. It needs
//! no second core, and its samples are counted and thrown away.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

pub struct Flood {
    timer: libc::timer_t,
    gap: AtomicU32,
    samples: AtomicU64,
}

impl Flood {
    pub fn new(thread: libc::pid_t, signal: c_int) -> Option<Self> {
        let mut timer = null_mut();
        // SAFETY: zeros are a valid `sigevent`, and the result is written to a local.
        let is_made = unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal);
            event.sigev_notify_thread_id = thread;
            libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0
        };
        is_made.then(|| Self { timer, gap: AtomicU32::new(0), samples: AtomicU64::new(0) })
    }

    /// Gives the number of samples so far.
    pub fn set_gap(&self, gap: u32) -> u64 {
        self.gap.store(gap, Ordering::Relaxed);
        self.go_on(false);
        self.samples.load(Ordering::Relaxed)
    }

    /// Safe in a signal handler. A periodic timer would leave a thread with a deep stack no time to run.
    pub fn go_on(&self, was_sampled: bool) {
        self.samples.fetch_add(was_sampled.into(), Ordering::Relaxed);
        let after = |nanoseconds: u32| libc::timespec { tv_sec: 0, tv_nsec: nanoseconds.into() };
        let once = libc::itimerspec { it_interval: after(0), it_value: after(self.gap.load(Ordering::Relaxed)) };
        // SAFETY: the timer lives as long as `self`.
        unsafe { libc::timer_settime(self.timer, 0, &once, null_mut()) };
    }
}

impl Drop for Flood {
    fn drop(&mut self) {
        // SAFETY: the timer was made in `new`, and is deleted once.
        unsafe { libc::timer_delete(self.timer) };
    }
}
