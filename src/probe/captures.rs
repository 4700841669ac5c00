//! Answers the side thread's requests for a stack.

use super::{Clocks, Probe};
use crate::exchange::message::Capture;

impl<C: Clocks> Probe<C> {
    /// Starts the answer to the pending request, if any. The flag says whether frames are worth
    /// taking: they are not when the task that was to be sampled is already over.
    pub fn begin_capture(&mut self, in_drain: bool) -> Option<(Capture, bool)> {
        let requested_at = self.live().stack_requested_at.instant()?;
        let mut capture = Capture::new(requested_at, self.clocks.now());
        capture.delay = capture.delay.saturating_sub(std::mem::take(&mut self.gc.since_request));
        capture.in_drain = in_drain;
        self.live().note_sighting(capture.taken_at, in_drain);
        let same_task = self.live().task_start().is_some_and(|since| since <= requested_at);
        Some((capture, same_task))
    }

    pub fn end_capture(&mut self, mut capture: Capture) {
        capture.cost = self.clocks.now() - capture.taken_at;
        self.outbox.send_capture(capture);
        self.live().stack_requested_at.set(0);
    }
}
