//! The request under way, and what JavaScript calls for every request.

use super::engine_hooks::Core;
use super::guarded_probe::HostProbe;
use crate::model::routes::RequestToken;

/// JavaScript is calling, on this thread.
#[derive(Clone, Copy)]
pub struct Caller<'a>(pub(super) &'a Core);

impl Caller<'_> {
    #[inline]
    pub fn with_probe<T>(self, action: impl FnOnce(&mut HostProbe) -> T) -> Option<T> {
        self.0.probe.with(action)
    }

    /// `is_followed_by_call` if Node is sure to call JavaScript again before the next drain. Gives whether
    /// JavaScript has to take the token out itself by then.
    #[inline]
    pub fn enter_request(self, token: RequestToken, is_followed_by_call: bool) -> bool {
        let engine = &self.0.engine;
        // Only the hooks can tell when to take a token out of the slot again.
        if !engine.marks_tasks() {
            return false;
        }
        // SAFETY: called from JavaScript.
        unsafe { engine.context.enter(token) };
        if is_followed_by_call {
            engine.context.end_with_this_call();
        }
        !is_followed_by_call && engine.would_leak_token()
    }

    /// As a sample has it. Zero where microtasks are not counted.
    #[inline]
    pub fn finished_microtasks(self) -> u64 {
        self.0.engine.read_count() as u64
    }
}

pub fn current_request() -> RequestToken {
    // SAFETY: called from JavaScript.
    Core::with_current(|core| unsafe { core.engine.context.current() }).unwrap_or(0)
}
