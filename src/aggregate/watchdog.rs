//! How often the side thread looks at the loop, and whether the loop has hung. The loop thread never
//! wakes it, so it polls.

use super::Limits;
use super::loop_state::LoopState;
use crate::model::MILLISECOND;

/// Just under the default stall threshold, so that no stall passes unseen.
const IDLE_INTERVAL: u64 = 47 * MILLISECOND;
const BUSY_INTERVAL: u64 = 20 * MILLISECOND;
const FINEST_INTERVAL: u64 = 2 * MILLISECOND;

#[derive(Default)]
pub struct Watchdog {
    interval: u64,
    seen_busy: bool,
    iteration_start: u64,
    /// For how long the side thread has itself been running while the current iteration was busy.
    witnessed: u64,
    hang_reported: bool,
}

impl Watchdog {
    /// How long the side thread meant to sleep; `None` before its first step.
    pub fn interval(&self) -> Option<u64> {
        Some(self.interval).filter(|&interval| interval > 0)
    }

    /// Returns how long the loop has been blocked, once, when that becomes a hang.
    pub fn note(&mut self, now: u64, seen: &LoopState, hang_after: u64) -> Option<u64> {
        self.seen_busy = seen.busy_since.is_some();
        if seen.iteration_start != self.iteration_start || !self.seen_busy {
            (self.iteration_start, self.witnessed, self.hang_reported) = (seen.iteration_start, 0, false);
        }
        self.witnessed += self.interval;
        let blocked = now.saturating_sub(seen.busy_since?);
        // A process that was frozen as a whole has not hung, however long ago its callback began.
        let hung = blocked >= hang_after && self.witnessed >= hang_after / 2 && !self.hang_reported;
        self.hang_reported |= hung;
        hung.then_some(blocked)
    }

    /// `sample_in` is when the sampler wants its next look.
    pub fn plan(&mut self, now: u64, limits: Limits, sample_in: Option<u64>) -> u64 {
        let usual = if self.seen_busy { BUSY_INTERVAL } else { IDLE_INTERVAL }.min(limits.stall * 19 / 20);
        let usual = usual.max(FINEST_INTERVAL);
        self.interval = sample_in.map_or(usual, |sample_in| sample_in.min(usual));
        now + self.interval
    }
}
