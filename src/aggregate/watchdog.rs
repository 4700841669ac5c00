//! How often the side thread looks at the loop. The loop thread never wakes it, so it polls, and
//! polls finely only while there are long tasks to sample.

use super::Limits;
use super::loop_state::LoopState;
use super::sampler::FINEST_INTERVAL;
use crate::model::{MILLISECOND, SECOND};

/// Just under the default stall threshold, so that no stall passes unseen.
const IDLE_INTERVAL: u64 = 47 * MILLISECOND;
const BUSY_INTERVAL: u64 = 20 * MILLISECOND;
/// How long after a long task more of them are expected.
const ALERT_FOR: u64 = SECOND;

#[derive(Default)]
pub struct Watchdog {
    planned_at: u64,
    interval: u64,
    alert_until: u64,
    seen_busy: bool,
    iteration_start: u64,
    /// For how long the side thread has itself been running while the current iteration was busy.
    witnessed: u64,
    hang_reported: bool,
}

impl Watchdog {
    pub fn overslept(&mut self, now: u64) -> u64 {
        // A reader that does the side thread's work ahead of time leaves the plan standing.
        if self.planned_at == 0 || now < self.planned_at { 0 } else { now - std::mem::take(&mut self.planned_at) }
    }

    pub fn note_long_task(&mut self, at: u64) {
        self.alert_until = at + ALERT_FOR;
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

    /// `sample_in` is when the sampler wants its next look, while a task runs that it has begun to sample.
    pub fn plan(&mut self, now: u64, limits: Limits, sample_in: Option<u64>, may_sample: bool) -> u64 {
        let usual = if self.seen_busy { BUSY_INTERVAL } else { IDLE_INTERVAL }.min(limits.stall * 19 / 20);
        let usual = usual.max(FINEST_INTERVAL);
        self.interval = match sample_in {
            Some(sample_in) => sample_in.min(usual),
            None if may_sample && now < self.alert_until => FINEST_INTERVAL,
            None => usual,
        };
        self.planned_at = now + self.interval;
        self.planned_at
    }
}
