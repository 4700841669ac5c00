//! Panics are caught and reported through the status, so they are described and never printed.

use std::any::Any;
use std::cell::Cell;

thread_local! {
    /// Where this thread last panicked. Only the hook is told, and not whoever catches the panic.
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// The hook belongs to our own copy of the standard library, so other addons keep theirs.
pub fn install_hook() {
    std::panic::set_hook(Box::new(|panic| {
        let _ = LOCATION.try_with(|location| location.set(panic.location().map(ToString::to_string)));
    }));
}

/// To be called on the thread that panicked.
pub fn describe(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    let location = LOCATION.try_with(Cell::take).ok().flatten().map(|location| format!(", at {location}"));
    format!("{}{}", text.unwrap_or("a panic"), location.unwrap_or_default())
}
