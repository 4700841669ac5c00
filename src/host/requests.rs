//! The request under way, and what JavaScript calls for every request.

use super::direct_calls::Caller;
use super::engine_hooks::Core;
use super::guarded_probe::HostProbe;
use crate::model::routes::RequestToken;

impl Caller {
    #[inline]
    pub fn with_probe<T>(self, action: impl FnOnce(&mut HostProbe) -> T) -> Option<T> {
        Core::with_core_in(self, |core| core.probe.with(action))?
    }

    #[inline]
    pub fn enter_request(self, token: RequestToken) {
        // Only the hooks can tell when to take a token out of the slot again.
        // SAFETY: called from JavaScript.
        Core::with_core_in(self, |core| core.engine.marks_tasks().then(|| unsafe { core.engine.enter_request(token) }));
    }

    /// As a sample has it. Zero where microtasks are not counted.
    #[inline]
    pub fn finished_microtasks(self) -> u64 {
        Core::with_core_in(self, |core| core.engine.read_count() as u64).unwrap_or(0)
    }
}

pub fn current_request() -> RequestToken {
    // SAFETY: called from JavaScript.
    Core::with_current(|core| unsafe { core.engine.context.current() }).unwrap_or(0)
}
