//! Finds busy time in which the thread was ready to run, and was given no CPU.
//!
//! Asking the kernel takes microseconds, so it is asked only once 2 ms of busy time have passed since
//! the last answer. Every long drain, task and iteration therefore ends with an answer of its own.

use super::{Clocks, Probe};
use crate::model::{MICROSECOND, MILLISECOND};

const READ_EVERY: u64 = 2 * MILLISECOND;
/// An answer that took this long was interrupted.
const SLOW_ANSWER: u64 = 200 * MICROSECOND;

/// The thread's totals since it began.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scheduling {
    pub cpu: u64,
    /// Time in the kernel's queue of threads that are ready to run.
    pub queued: u64,
    /// How often it gave up the CPU of its own accord.
    pub sleeps: u64,
}

#[derive(Default)]
pub(super) struct Starvation {
    /// The last answer, and the busy clock then.
    last: Option<(Scheduling, u64)>,
    /// Roughly the busy time since then.
    pub unread: u64,
    /// CPU time that is published when the iteration ends, as its busy time is.
    cpu: u64,
    /// Asking for the CPU time is when the kernel notices that a thread's turn is over. So it is often there that
    /// the thread waits, after the stretch that was asked about and inside the next: from when, and until when.
    preempted: (u64, u64),
}

impl<C: Clocks> Probe<C> {
    /// Adds `busy` to the unread time, and returns how much of the last `stretch` was starved.
    #[inline]
    pub(super) fn starved_of(&mut self, stretch: u64, busy: u64) -> u64 {
        self.starvation.unread += busy;
        if self.starvation.unread < READ_EVERY && stretch < READ_EVERY { 0 } else { self.read_starvation(stretch) }
    }

    #[cold]
    pub(super) fn read_starvation(&mut self, stretch: u64) -> u64 {
        self.starvation.unread = 0;
        let is_measured = self.features.scheduling && self.iteration.is_some();
        let now = self.clocks.now();
        let Some(reading) = is_measured.then(|| self.clocks.scheduling()).flatten() else { return 0 };
        let answered_at = Some(self.clocks.now()).filter(|&at| at >= now + SLOW_ANSWER).unwrap_or(now);
        let (preempted_at, resumed_at) = std::mem::replace(&mut self.starvation.preempted, (now, answered_at));
        let busy_clock = now.saturating_sub(self.live().wait.get() + self.wait_so_far(now));
        let last = self.starvation.last.replace((reading, busy_clock + (answered_at - now)));
        let Some((before, busy_before)) = last else { return 0 };
        let (busy, cpu) = (busy_clock.saturating_sub(busy_before), reading.cpu.saturating_sub(before.cpu));
        // With no sleep of its own, all time off the CPU was imposed, even if by a hypervisor, which has no queue here.
        let imposed =
            if reading.sleeps == before.sleeps { u64::MAX } else { reading.queued.saturating_sub(before.queued) };
        let starved = busy.saturating_sub(cpu).min(imposed);
        self.starvation.cpu += cpu;
        self.work.starved += starved + (resumed_at - preempted_at);
        // Other work since the last answer has its share, unless it was too short to have been kept waiting.
        let share = ((stretch + READ_EVERY) as f64 / busy.max(1) as f64).min(1.0);
        let preempted = resumed_at.saturating_sub(preempted_at.max(now.saturating_sub(stretch)));
        ((starved as f64 * share) as u64 + preempted).min(stretch)
    }

    /// The iteration ends.
    #[inline]
    pub(super) fn publish_starvation(&mut self) {
        if self.starvation.cpu > 0 || self.work.starved > 0 {
            self.outbox.live.cpu.add(std::mem::take(&mut self.starvation.cpu));
            self.outbox.live.starved.add(self.work.starved);
        }
    }
}
