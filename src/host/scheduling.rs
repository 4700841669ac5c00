//! What the kernel says about how it has run the loop's thread.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::files;
use crate::model::SECOND;

fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the result is written to a local.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}

pub fn cpu_time() -> u64 {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

pub fn process_cpu_time() -> u64 {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

#[cfg(target_os = "linux")]
pub fn voluntary_switches() -> Option<u64> {
    // SAFETY: zeros are a valid `rusage`, and the result is written to a local.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_THREAD, &mut usage) == 0).then_some(usage.ru_nvcsw as u64)
    }
}

#[cfg(not(target_os = "linux"))]
pub fn voluntary_switches() -> Option<u64> {
    None
}

/// Kept open, since opening costs more than reading, and a process may run out of descriptors.
pub struct SchedulerStatistics(File);

impl SchedulerStatistics {
    pub fn of_this_thread() -> Option<Self> {
        Some(Self(files::open("/proc/thread-self/schedstat").ok()?)).filter(|statistics| statistics.queued().is_some())
    }

    /// One system call, and no allocation.
    pub fn queued(&self) -> Option<u64> {
        let mut text = [0; 72];
        let length = self.0.read_at(&mut text, 0).ok()?;
        // Time on a CPU, time waiting for one, and the number of turns. A kernel that counts none gives zeros.
        let mut numbers = str::from_utf8(&text[..length]).ok()?.split_ascii_whitespace().map(str::parse::<u64>);
        let (queued, turns) = (numbers.nth(1)?.ok()?, numbers.next()?.ok()?);
        (turns > 0).then_some(queued)
    }
}

/// For other threads to read, since the statistics have a wait only once it is over.
pub struct RunState(File);

impl RunState {
    pub fn of_this_thread() -> Option<Self> {
        files::open("/proc/thread-self/stat").ok().map(Self)
    }

    pub fn is_runnable(&self) -> bool {
        // The id, the name in brackets, the state, and numbers. A name has up to 15 bytes of any kind.
        let mut text = [0; 48];
        let text = self.0.read_at(&mut text, 0).map_or(&[][..], |length| &text[..length]);
        text.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
    }
}
