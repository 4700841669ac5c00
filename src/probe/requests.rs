//! A request's instants, from its start to its words in the ring. JavaScript names each open request by its slot.

use super::{Clocks, Probe};
use crate::exchange::open_requests::{OpenRequest, UNMATCHED};
use crate::model::requests::UNCOUNTED;
use crate::model::routes::{FinishedRequest, MOST_ROUTES, RequestToken};

#[derive(Clone, Copy, Debug, Default)]
pub struct Ending {
    pub route: u16,
    pub status: u16,
    pub abandoned: bool,
    /// It became a stream, so it lasted until its head. Where that instant is unknown, until it was last seen waiting.
    pub at_head: bool,
}

/// For each route, the side thread's latest reading of the ring, and the longest duration since.
pub(super) struct Longest([(u64, u64); MOST_ROUTES]);

impl Default for Longest {
    fn default() -> Self {
        Self([(0, 0); MOST_ROUTES])
    }
}

impl<C: Clocks> Probe<C> {
    #[inline]
    pub fn begin_request(&mut self, slot: usize, token: RequestToken) {
        let now = self.now();
        self.live().open_requests.add(slot, token, UNMATCHED, now);
    }

    /// Says whether the task is a long one, whose stall will need the request's ids.
    #[inline]
    pub fn answer_request(&mut self, slot: usize, finished_microtasks: u64) -> bool {
        let (now, live) = (self.now(), self.live());
        if let Some(slot) = live.open_requests.slot(slot) {
            slot.answered_in.set(live.task_since.get());
            slot.answered_after.set(finished_microtasks);
            slot.answered_at.set(now);
        }
        live.task_since.instant() == Some(live.wanted_task.get())
    }

    /// The sign of a head can be missed, or false.
    pub fn review_request(&mut self, slot: usize, has_head: bool) {
        let now = self.now();
        let Some(slot) = self.live().open_requests.slot(slot) else { return };
        if has_head != slot.answered_at.instant().is_some() {
            slot.answered_in.set(0);
            slot.answered_at.set(if has_head { now } else { 0 });
        }
        slot.reviewed_at.set(now);
    }

    /// Gives its duration if it may be the slowest of some span, which then needs its ids.
    #[inline]
    pub fn end_request(&mut self, slot: usize, Ending { route, status, abandoned, at_head }: Ending) -> Option<u64> {
        let open = self.live().open_requests.get(slot)?;
        let ended_at =
            if at_head { open.answered_at.or(open.reviewed_at).unwrap_or(open.began_at) } else { self.now() };
        let duration = ended_at.saturating_sub(open.began_at);
        let OpenRequest { token, answered_at, answered_in, answered_after, .. } = open;
        let request = FinishedRequest {
            token,
            route,
            status,
            abandoned,
            duration,
            ended_at,
            answered_at,
            answered_in,
            answered_after,
        };
        // In this order, so that a reader of the table and then the ring finds it in one of them.
        self.outbox.send_request(request);
        self.live().open_requests.remove(slot);

        (status != UNCOUNTED).then_some(())?;
        let candidate = (self.outbox.live.ring_readings.get(), duration);
        let longest = self.longest_requests.0.get_mut(usize::from(route)).filter(|longest| candidate > **longest)?;
        *longest = candidate;
        Some(duration)
    }
}
