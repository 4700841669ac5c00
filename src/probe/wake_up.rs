//! Finds the end of a sleep in which the thread had been woken, and was waiting for a CPU.
//!
//! libuv counts that as sleep, and the kernel as time in its queue. A sleep can hide no more than its own length,
//! so the kernel is asked only once enough sleep has passed since the last answer.

use super::{Clocks, Probe};
use crate::exchange::message::{LongIteration, Workload};
use crate::model::series::Phase;
use crate::model::{MILLISECOND, SECOND};

/// A shorter wait is the ordinary price of a wake-up, and stays sleep.
pub(super) const SHORTEST_WAIT: u64 = MILLISECOND;
const ASK_EVERY: u64 = 10 * MILLISECOND;
/// Under load, for sleeps that are each shorter than that.
const ASK_EVERY_UNDER_LOAD: u64 = 60 * MILLISECOND;
/// For this long after a wait, every sleep that could hide another is asked about.
const WAITS_EXPECTED_FOR: u64 = SECOND;

#[derive(Default)]
pub(super) struct WakeUps {
    /// Sleep since the last answer.
    pub unread: u64,
    expected_until: u64,
}

/// How long the thread waited for a CPU at the end of a sleep.
#[derive(Clone, Copy, Default)]
pub(super) struct WakeUp {
    pub wait: u64,
    /// It was loopscope that woke it.
    pub is_ours: bool,
}

impl<C: Clocks> Probe<C> {
    #[inline]
    pub(super) fn is_time_to_ask(&self, slept_from: u64, slept: u64) -> bool {
        let every = match self.tasks.is_under_load() {
            _ if slept_from < self.wake_ups.expected_until => SHORTEST_WAIT,
            true if slept < ASK_EVERY => ASK_EVERY_UNDER_LOAD,
            _ => ASK_EVERY,
        };
        self.features.scheduling && self.wake_ups.unread + slept >= every
    }

    /// Once for each sleep.
    #[inline]
    pub(super) fn wake_up_after(&mut self, slept_from: u64, slept: u64) -> WakeUp {
        if self.is_time_to_ask(slept_from, slept) {
            return self.read_wake_up(slept_from, slept);
        }
        self.wake_ups.unread += slept;
        WakeUp::default()
    }

    /// It is an iteration of its own: what arrived during the wait is polled for at its end,
    /// and does not wait for the work that follows.
    #[cold]
    pub(super) fn send_late_wake_up(&self, end: u64, late: u64) {
        self.outbox.push_iteration(&Phase::ALL.map(|phase| if phase == Phase::Poll { late } else { 0 }), late, 0);
        self.live().late_wake_ups.add(late);
        self.live().starved.add(late);
        if late >= self.thresholds.stall {
            let work = Workload { starved: late, ..Workload::default() };
            self.send_stall(LongIteration { start: end - late, end, phase: Some(Phase::Poll), work });
        }
    }

    #[cold]
    fn read_wake_up(&mut self, slept_from: u64, slept: u64) -> WakeUp {
        let (woke_at, unread) = (slept_from + slept, std::mem::take(&mut self.wake_ups.unread));
        // The kernel's total also has the waits after earlier sleeps, and after signals that did not end this one.
        let longest = woke_at.saturating_sub(slept_from.max(self.live().seen_asleep_at.get()));
        let wait = self.take_queued_in_sleep(slept).min(longest);
        // Each of the unread sleeps has added its ordinary price.
        if wait < SHORTEST_WAIT.max(unread / 10) {
            return WakeUp::default();
        }
        self.wake_ups.expected_until = woke_at + WAITS_EXPECTED_FOR;
        let began_by = woke_at - wait + unread + SHORTEST_WAIT;
        WakeUp { wait, is_ours: (slept_from..=began_by).contains(&self.live().first_own_wake_at.get()) }
    }
}
