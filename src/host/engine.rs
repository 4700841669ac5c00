//! V8's public embedder functions, looked up in the host by their mangled names. They take only
//! pointers and integers, so one binary serves every tested Node version, and a missing one turns
//! off just the feature that needs it.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

/// A `v8::Isolate*`, or a `v8::Local`, which is one pointer.
pub type Opaque = *mut c_void;
pub type CallCallback = unsafe extern "C" fn(Opaque);
pub type DataCallback = unsafe extern "C" fn(Opaque, Opaque);
pub type GcCallback = unsafe extern "C" fn(Opaque, c_int, c_int);

/// `v8::Location`; both numbers are zero-based.
#[repr(C)]
pub struct Location {
    pub line: c_int,
    pub column: c_int,
}

/// `T` must be the function pointer type of the named symbol.
unsafe fn symbol<T>(name: &CStr) -> Option<T> {
    const { assert!(size_of::<T>() == size_of::<Opaque>()) };
    // SAFETY: the name is terminated, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

pub struct TaskApi {
    pub add_call_entered: unsafe extern "C" fn(Opaque, CallCallback),
    pub remove_call_entered: unsafe extern "C" fn(Opaque, CallCallback),
    pub add_call_completed: unsafe extern "C" fn(Opaque, CallCallback),
    pub remove_call_completed: unsafe extern "C" fn(Opaque, CallCallback),
    pub add_drain_completed: unsafe extern "C" fn(Opaque, DataCallback, Opaque),
    pub remove_drain_completed: unsafe extern "C" fn(Opaque, DataCallback, Opaque),
    pub enqueue_microtask: unsafe extern "C" fn(Opaque, CallCallback, Opaque),
    pub is_running_microtasks: unsafe extern "C" fn(Opaque) -> bool,
}

pub struct QueueApi {
    pub current_context: unsafe extern "C" fn(Opaque) -> Opaque,
    pub microtask_queue: unsafe extern "C" fn(Opaque) -> *const isize,
}

pub struct GcApi {
    pub add_prologue: unsafe extern "C" fn(Opaque, GcCallback, c_int),
    pub remove_prologue: unsafe extern "C" fn(Opaque, GcCallback),
    pub add_epilogue: unsafe extern "C" fn(Opaque, GcCallback, c_int),
    pub remove_epilogue: unsafe extern "C" fn(Opaque, GcCallback),
}

pub struct StackApi {
    pub request_interrupt: unsafe extern "C" fn(Opaque, DataCallback, Opaque),
    pub current_stack: unsafe extern "C" fn(Opaque, c_int, c_int) -> Opaque,
    pub frame_count: unsafe extern "C" fn(Opaque) -> c_int,
    pub frame: unsafe extern "C" fn(Opaque, Opaque, u32) -> Opaque,
    pub location: unsafe extern "C" fn(Opaque) -> Location,
    pub function_name: unsafe extern "C" fn(Opaque) -> Opaque,
    pub script_name: unsafe extern "C" fn(Opaque) -> Opaque,
}

pub struct Engine {
    pub current_isolate: Option<unsafe extern "C" fn() -> Opaque>,
    pub tasks: Option<TaskApi>,
    pub queue: Option<QueueApi>,
    pub gc: Option<GcApi>,
    pub stacks: Option<StackApi>,
}

pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    // SAFETY: a mangled name spells out its parameter types, and each field's type follows it and
    // the return type in V8's headers. Methods take `this` first.
    unsafe {
        let tasks = || {
            Some(TaskApi {
                add_call_entered: symbol(c"_ZN2v87Isolate28AddBeforeCallEnteredCallbackEPFvPS0_E")?,
                remove_call_entered: symbol(c"_ZN2v87Isolate31RemoveBeforeCallEnteredCallbackEPFvPS0_E")?,
                add_call_completed: symbol(c"_ZN2v87Isolate24AddCallCompletedCallbackEPFvPS0_E")?,
                remove_call_completed: symbol(c"_ZN2v87Isolate27RemoveCallCompletedCallbackEPFvPS0_E")?,
                add_drain_completed: symbol(c"_ZN2v87Isolate30AddMicrotasksCompletedCallbackEPFvPS0_PvES2_")?,
                remove_drain_completed: symbol(c"_ZN2v87Isolate33RemoveMicrotasksCompletedCallbackEPFvPS0_PvES2_")?,
                enqueue_microtask: symbol(c"_ZN2v87Isolate16EnqueueMicrotaskEPFvPvES1_")?,
                is_running_microtasks: symbol(c"_ZN2v815MicrotasksScope19IsRunningMicrotasksEPNS_7IsolateE")?,
            })
        };
        let queue = || {
            Some(QueueApi {
                current_context: symbol(c"_ZN2v87Isolate17GetCurrentContextEv")?,
                microtask_queue: symbol(c"_ZN2v87Context17GetMicrotaskQueueEv")?,
            })
        };
        let gc = || {
            Some(GcApi {
                add_prologue: symbol(
                    c"_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_",
                )?,
                remove_prologue: symbol(
                    c"_ZN2v87Isolate24RemoveGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEE",
                )?,
                add_epilogue: symbol(
                    c"_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_",
                )?,
                remove_epilogue: symbol(
                    c"_ZN2v87Isolate24RemoveGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEE",
                )?,
            })
        };
        let stacks = || {
            Some(StackApi {
                request_interrupt: symbol(c"_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_")?,
                current_stack: symbol(c"_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE")?,
                frame_count: symbol(c"_ZNK2v810StackTrace13GetFrameCountEv")?,
                frame: symbol(c"_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj")?,
                location: symbol(c"_ZNK2v810StackFrame11GetLocationEv")?,
                function_name: symbol(c"_ZNK2v810StackFrame15GetFunctionNameEv")?,
                script_name: symbol(c"_ZNK2v810StackFrame24GetScriptNameOrSourceURLEv")?,
            })
        };
        let current_isolate = symbol(c"_ZN2v87Isolate10GetCurrentEv");
        Engine { current_isolate, tasks: tasks(), queue: queue(), gc: gc(), stacks: stacks() }
    }
});
