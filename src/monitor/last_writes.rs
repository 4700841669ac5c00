//! Waiting for the last line of each recording. Node ends its threads one after another, and none
//! can tell whether the process is ending too, so all of them draw on one allowance of time.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::TryRecvError;

use super::side_thread::SideThread;
use super::writer::Pending;

const ALLOWANCE: Duration = Duration::from_millis(500);
/// Kept for the very end, so that one blocked output does not cost the healthy ones their last lines.
const KEPT_FOR_EXIT: Duration = Duration::from_millis(50);
/// The allowance comes back this many times more slowly than it is spent.
const REFILL_SLOWNESS: u32 = 20;

struct Allowance {
    left: Duration,
    as_of: Instant,
    waiters: usize,
}

impl Allowance {
    fn advance(&mut self, now: Instant) {
        let passed = now - std::mem::replace(&mut self.as_of, now);
        self.left = match self.waiters {
            0 => ALLOWANCE.min(self.left + passed / REFILL_SLOWNESS),
            _ => self.left.saturating_sub(passed),
        };
    }

    fn begin_wait(&mut self, now: Instant) -> Duration {
        self.advance(now);
        self.waiters += 1;
        self.left
    }

    fn end_wait(&mut self, now: Instant) {
        self.advance(now);
        self.waiters -= 1;
    }
}

struct Process {
    allowance: Allowance,
    monitors: Vec<Weak<SideThread>>,
    /// Last lines that may still be on their way.
    pending: Vec<Pending>,
}

fn process() -> MutexGuard<'static, Process> {
    static PROCESS: LazyLock<Mutex<Process>> = LazyLock::new(|| {
        let allowance = Allowance { left: ALLOWANCE, as_of: Instant::now(), waiters: 0 };
        Mutex::new(Process { allowance, monitors: Vec::new(), pending: Vec::new() })
    });
    PROCESS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has this monitor's recording finished at exit, if nothing has finished it by then.
pub fn finish_at_exit(side: &Arc<SideThread>) {
    crate::host::at_process_exit(finish_all);
    let monitors = &mut process().monitors;
    monitors.retain(|side| side.strong_count() > 0);
    monitors.push(Arc::downgrade(side));
}

/// Waits for one thread's last lines.
pub fn wait_for(writes: Vec<Pending>) {
    {
        let pending = &mut process().pending;
        pending.retain(|earlier| earlier.try_recv() == Err(TryRecvError::Empty));
        pending.extend_from_slice(&writes);
    }
    wait(&writes, KEPT_FOR_EXIT);
}

fn finish_all() {
    let monitors: Vec<_> = process().monitors.iter().filter_map(Weak::upgrade).collect();
    let mut writes = std::mem::take(&mut process().pending);
    writes.extend(monitors.iter().flat_map(|side| side.finish_recording()));
    wait(&writes, Duration::ZERO);
}

fn wait(writes: &[Pending], keep: Duration) {
    let left = process().allowance.begin_wait(Instant::now());
    let deadline = Instant::now() + left.saturating_sub(keep);
    for write in writes {
        let _ = write.recv_deadline(deadline);
    }
    process().allowance.end_wait(Instant::now());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_waits_are_charged_once_and_the_allowance_comes_back() {
        let (start, ms) = (Instant::now(), Duration::from_millis);
        let mut allowance = Allowance { left: ALLOWANCE, as_of: start, waiters: 0 };
        assert_eq!(allowance.begin_wait(start), ms(500));
        assert_eq!(allowance.begin_wait(start + ms(100)), ms(400));
        allowance.end_wait(start + ms(200));
        allowance.end_wait(start + ms(300));
        assert_eq!(allowance.begin_wait(start + ms(300)), ms(200));
        allowance.end_wait(start + ms(600));
        assert_eq!(allowance.begin_wait(start + ms(620)), ms(1));
        allowance.end_wait(start + ms(620));
        assert_eq!(allowance.begin_wait(start + ms(60_000)), ms(500));
    }
}
