//! How often the side thread looks at the loop, and whether the loop has hung. Short of a doze, it polls.

use super::Limits;
use super::loop_state::LoopState;
use crate::model::{MILLISECOND, SECOND};

/// Just under the default stall threshold, so that no stall passes unseen.
const IDLE_INTERVAL: u64 = 47 * MILLISECOND;
const BUSY_INTERVAL: u64 = 20 * MILLISECOND;
const FINEST_INTERVAL: u64 = 2 * MILLISECOND;
/// A shorter block that a process is killed in may be its ordinary work.
const NOTABLE_BLOCK: u64 = SECOND;

#[derive(Default)]
pub struct Watchdog {
    interval: u64,
    /// As it was first seen in the current iteration.
    busy_since: Option<u64>,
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

    /// True once, when a block becomes a hang.
    pub fn note(&mut self, now: u64, seen: &LoopState, hang_after: u64) -> bool {
        if seen.iteration_start != self.iteration_start || seen.busy_since.is_none() || self.busy_since.is_none() {
            (self.iteration_start, self.busy_since) = (seen.iteration_start, seen.busy_since);
            (self.witnessed, self.hang_reported) = (0, false);
        }
        self.witnessed += self.interval.min(IDLE_INTERVAL);
        let hung = !self.hang_reported && self.has_lasted(now, hang_after);
        self.hang_reported |= hung;
        hung
    }

    /// A process that was frozen as a whole has not hung, however long ago its callback began.
    fn has_lasted(&self, now: u64, time: u64) -> bool {
        self.busy_since.is_some_and(|since| now.saturating_sub(since) >= time) && self.witnessed >= time / 2
    }

    pub fn has_hung(&self) -> bool {
        self.hang_reported
    }

    /// When a notable block began, and whether it is a hang.
    pub fn block(&self, now: u64) -> Option<(u64, bool)> {
        (self.hang_reported || self.has_lasted(now, NOTABLE_BLOCK)).then_some((self.busy_since?, self.hang_reported))
    }

    /// So that the long gap is not taken for a frozen process.
    pub fn plan_doze(&mut self, length: u64) {
        self.interval = length;
    }

    /// `sample_in` is when the sampler wants its next look.
    pub fn plan(&mut self, now: u64, limits: Limits, sample_in: Option<u64>, is_thrifty: bool) -> u64 {
        let is_eager = self.busy_since.is_some() && !(is_thrifty && sample_in.is_some());
        let usual = if is_eager { BUSY_INTERVAL } else { IDLE_INTERVAL }.min(limits.stall * 19 / 20);
        let usual = usual.max(FINEST_INTERVAL);
        self.interval = sample_in.map_or(usual, |sample_in| sample_in.min(usual));
        now + self.interval
    }
}
