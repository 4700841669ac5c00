//! Looks at the iteration under way, which has sent nothing yet: is the loop asleep, or busy, and since when?

use super::Watched;
use crate::exchange::live::Live;
use crate::model::MILLISECOND;
use crate::model::series::Phase;

/// Under load, the kernel is not asked about a sleep that has lasted less than this.
const SHORT_SLEEP: u64 = 10 * MILLISECOND;

#[derive(Clone, Copy, Debug, Default)]
pub struct LoopState {
    /// All waiting so far, the unfinished iteration's included as far as it is certain: a snapshot cannot take it back.
    pub wait: u64,
    /// That, the late wake-ups, and what may yet prove to be either: time in which no work can have used the CPU.
    pub off_duty: u64,
    pub iteration_start: u64,
    /// `None` while the loop is asleep, starting up or stopped.
    pub busy_since: Option<u64>,
    pub phase: Option<Phase>,
    pub looked_at: u64,
}

impl LoopState {
    /// In the first millisecond of a poll nobody has checked whether the loop is asleep.
    pub fn known_busy_since(&self) -> Option<u64> {
        self.busy_since.filter(|&since| self.looked_at >= since + MILLISECOND)
    }
}

pub fn look(live: &Live, watched: &impl Watched, now: u64) -> LoopState {
    let (iteration_start, phase) = (live.iteration_start.get(), live.phase());
    let (wait, idle_seen) = (live.wait.get(), live.idle_seen.get());
    let off_duty = wait + live.late_wake_ups.get();
    let mut seen =
        LoopState { wait, off_duty, iteration_start, busy_since: live.busy_since.instant(), phase, looked_at: now };
    if iteration_start == 0 {
        seen.busy_since = None;
    }
    if let Some(parked_since) = live.parked_since.instant() {
        note_sleep(live, watched, now);
        let slept = live.seen_asleep_at.get().saturating_sub(parked_since);
        return LoopState {
            wait: wait + slept,
            off_duty: off_duty + now.saturating_sub(parked_since),
            busy_since: None,
            ..seen
        };
    }
    // Reading libuv's idle time takes libuv's lock, so a loop that is turning quickly is left alone.
    if phase != Some(Phase::Poll) || iteration_start == 0 || now < iteration_start + MILLISECOND {
        return seen;
    }

    // The idle time only rises between two reads while the loop is inside its wait.
    let first = watched.idle_time();
    let in_wait = (0..4).any(|_| watched.idle_time() != first);
    let woke_late = (live.woke_in.get() == iteration_start).then(|| live.woke_late.get());
    if live.phase() != phase || live.iteration_start.get() != iteration_start {
        return LoopState { busy_since: Some(now), ..seen };
    }
    if in_wait && (live.is_under_load.get() == 0 || now >= iteration_start + SHORT_SLEEP) {
        note_sleep(live, watched, now);
    }
    let seen_asleep_at = live.seen_asleep_at.get();
    let seen_sleep = seen_asleep_at.saturating_sub(iteration_start).min(now - iteration_start);
    if in_wait {
        if first.saturating_sub(idle_seen) + MILLISECOND / 2 < now - iteration_start {
            live.seen_interrupted_at.set(now);
        }
        return LoopState {
            wait: wait + seen_sleep,
            off_duty: off_duty + (now - iteration_start),
            busy_since: None,
            ..seen
        };
    }
    if live.seen_awake_at.get() <= seen_asleep_at.max(iteration_start) {
        live.seen_awake_at.set(now);
    }
    let slept = first.saturating_sub(idle_seen).max(seen_sleep).min(now - iteration_start);
    let sure = match woke_late {
        Some(late) => slept.saturating_sub(late),
        None if live.features().scheduling => seen_sleep,
        None => slept,
    };
    LoopState { wait: wait + sure, off_duty: off_duty + slept, busy_since: Some(iteration_start + slept), ..seen }
}

/// A thread that has been woken stays inside its wait until it is given a CPU.
fn note_sleep(live: &Live, watched: &impl Watched, now: u64) {
    if !(live.features().scheduling && watched.is_runnable()) {
        live.seen_asleep_at.set(now);
    }
}
