//! A pool's worker may wait for its jobs in `Atomics.wait`, and never return to its loop. Such a wait
//! stands for the loop's own: it ends the iteration and the task, and new ones begin after it.

use super::{Clocks, Probe};
use crate::model::series::Phase;

/// Where the thread was when it began to wait.
pub(super) struct Parked {
    phase: Option<Phase>,
    in_drain: bool,
}

impl<C: Clocks> Probe<C> {
    /// `executed` is the number of microtasks that the drain under way has finished.
    pub fn park(&mut self, in_drain: bool, executed: Option<u64>) {
        let (parked, now) = (Parked { phase: self.phase(), in_drain }, self.clocks.now());
        if self.iteration.is_none() {
            self.begin_measuring(now, None);
        } else if in_drain {
            self.live().note_sighting(now, true);
            // The microtask that waits has run too.
            self.drain_ended(executed.map(|executed| executed + 1));
        }
        self.finish();
        self.parked = Some(parked);
        let now = self.clocks.now();
        self.live().parked_since.set(now);
    }

    pub fn unpark(&mut self) {
        let Some(parked) = self.parked.take() else { return };
        let (now, since) = (self.clocks.now(), self.live().parked_since.instant());
        let late = since.map_or(0, |since| self.wake_up_after(since, now - since).wait);
        self.end_parked_wait(now - late);
        if late > 0 {
            self.send_late_wake_up(now, late);
        }
        self.begin_iteration(now, parked.phase.or(Some(Phase::Poll)), false);
        if self.features.tasks {
            self.join_task(parked.in_drain);
        }
    }

    pub(super) fn end_parked_wait(&mut self, woken_at: u64) {
        let live = self.live();
        if let Some(since) = live.parked_since.instant() {
            // In this order, or the side thread could count the wait twice.
            live.parked_since.set(0);
            live.wait.add(woken_at - since);
        }
    }
}
