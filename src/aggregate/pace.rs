//! How often the side thread looks at the loop. The loop thread never wakes it, so it polls, and
//! polls finely only while there are long tasks to sample.

use super::Limits;
use super::lookout::Sighting;
use super::sampler::FINEST_INTERVAL;
use crate::model::{MILLISECOND, SECOND};

/// Just under the default stall threshold, so that no stall passes unseen.
const IDLE_INTERVAL: u64 = 47 * MILLISECOND;
const BUSY_INTERVAL: u64 = 20 * MILLISECOND;
/// How long after a long task more of them are expected.
const ALERT_FOR: u64 = SECOND;

#[derive(Default)]
pub struct Pace {
    planned_at: u64,
    interval: u64,
    alert_until: u64,
    seen_busy: bool,
    iteration_start: u64,
    /// For how long the side thread has itself been running while the current iteration was busy.
    witnessed: u64,
    hang_reported: bool,
}

impl Pace {
    pub fn overslept(&mut self, now: u64) -> u64 {
        match std::mem::take(&mut self.planned_at) {
            0 => 0,
            planned_at => now.saturating_sub(planned_at),
        }
    }

    pub fn note_long_task(&mut self, at: u64) {
        self.alert_until = at + ALERT_FOR;
    }

    /// Returns how long the loop has been blocked, once, when that becomes a hang.
    pub fn note(&mut self, now: u64, sighting: &Sighting, hang_after: u64) -> Option<u64> {
        self.seen_busy = sighting.busy_since.is_some();
        if sighting.iteration_start != self.iteration_start || !self.seen_busy {
            (self.iteration_start, self.witnessed, self.hang_reported) = (sighting.iteration_start, 0, false);
        }
        self.witnessed += self.interval;
        let blocked = now.saturating_sub(sighting.busy_since?);
        // A process that was frozen as a whole has not hung, however long ago its callback began.
        let hung = blocked >= hang_after && self.witnessed >= hang_after / 2 && !self.hang_reported;
        self.hang_reported |= hung;
        hung.then_some(blocked)
    }

    /// `sample_at` is `Some` while a task runs, and holds the instant of its next sample if it has had one.
    pub fn plan(&mut self, now: u64, limits: Limits, sample_at: Option<Option<u64>>) -> u64 {
        let usual = if self.seen_busy { BUSY_INTERVAL } else { IDLE_INTERVAL }.min(limits.stall * 19 / 20);
        let interval = match sample_at {
            Some(Some(sample_at)) => sample_at.saturating_sub(now).min(usual),
            _ if now < self.alert_until => FINEST_INTERVAL,
            _ => usual,
        };
        self.interval = interval.max(FINEST_INTERVAL);
        self.planned_at = now + self.interval;
        self.planned_at
    }
}
