//! The last moment of the process. `process.exit()` runs no cleanup hook on the main thread, and
//! the application can remove or cut short the `exit` listeners.

use std::panic::catch_unwind;
use std::sync::OnceLock;

use super::engine_hooks::Core;

/// With the process that asked for it: a forked copy has none of our threads.
static ACTION: OnceLock<(u32, fn())> = OnceLock::new();

/// Runs `action` when the process exits, after the exiting thread has sent its unfinished iteration.
/// By then V8 is shut down and thread-locals with destructors are gone. Only the first call counts.
pub fn at_process_exit(action: fn()) {
    if ACTION.set((std::process::id(), action)).is_ok() {
        // SAFETY: the callback does not unwind, and the library is never unloaded.
        unsafe { libc::atexit(on_exit) };
    }
}

extern "C" fn on_exit() {
    let Some(&(_, action)) = ACTION.get().filter(|(pid, _)| *pid == std::process::id()) else { return };
    Core::with_current(|core| core.probe.with(|probe| probe.finish()));
    // A panic here has nobody left to be reported to.
    let _ = catch_unwind(action);
}
