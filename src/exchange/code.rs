//! What V8 says about its compiled code, and stacks as the addresses of that code.

use std::sync::Arc;

/// Where a piece of code came from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    /// From the start of the code.
    pub offset: u32,
    /// From the start of the script; for inlined code, of some script.
    pub in_script: u32,
    /// From one. Known for bytecode only.
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub enum Compiled {
    /// `title` is V8's: `JS:*name file:line:column`.
    JavaScript {
        title: Box<str>,
        file: Arc<str>,
        is_bytecode: bool,
        positions: Box<[Position]>,
    },
    WebAssembly {
        name: Box<str>,
    },
    /// A pattern, or a builtin that runs one. Its name is never taken, since a pattern may hold a user's input.
    RegExp,
    Builtin,
}

/// V8 reports no code as freed: new code takes over its addresses.
#[derive(Debug)]
pub enum CodeEvent {
    Added {
        start: usize,
        length: usize,
        code: Compiled,
        /// V8 compiles a function as it is first called. For the application's own, this is that call.
        first_call: Option<Box<AddressSample>>,
    },
    Moved {
        from: usize,
        to: usize,
    },
    /// A script that carries its source map in a `data:` URL, as those do that are compiled as they load.
    InlineMap {
        file: Arc<str>,
        url: String,
    },
}

/// A frame of a stack that V8 did not walk.
#[derive(Clone, Copy, Debug)]
pub struct FrameAddresses {
    pub returns_to: usize,
    /// Where it is, if it is an interpreted function's.
    pub in_bytecode: usize,
}

/// The loop thread's stack, as its signal handler or the side thread found it.
#[derive(Clone, Debug, Default)]
pub struct AddressSample {
    pub at: u64,
    pub cost: u64,
    /// How many code events came before it.
    pub code_events: u64,
    /// Zero between tasks.
    pub task_since: u64,
    pub in_long_task: bool,
    pub in_gc: bool,
    pub phase: Option<crate::model::series::Phase>,
    /// Inside a drain, the number of microtasks that had finished.
    pub microtask: Option<u64>,
    pub request: crate::model::routes::RequestToken,
    pub program_counter: usize,
    /// Where a builtin that has no frame will return to.
    pub leaf_returns_to: usize,
    /// The callers, innermost first. Outside JavaScript they are native functions.
    pub callers: Vec<usize>,
    /// In place of the callers, for a thread that waits.
    pub copied: Vec<FrameAddresses>,
    pub is_native: bool,
}
