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
pub(super) unsafe fn symbol<T>(name: &CStr) -> Option<T> {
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

/// The continuation-preserved embedder data. The first argument is a context on Node 18 and 20, and later the isolate.
pub struct SlotApi {
    pub is_in_context: bool,
    pub get: unsafe extern "C" fn(Opaque) -> Opaque,
    pub set: unsafe extern "C" fn(Opaque, Opaque),
    /// What `v8::Global` is made with. Its argument has this form on Node 18 and 20 alone.
    pub keep_handle: Option<unsafe extern "C" fn(Opaque, Opaque) -> *const usize>,
    pub is_map: unsafe extern "C" fn(Opaque) -> bool,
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
    pub source_url: unsafe extern "C" fn(Opaque) -> Opaque,
}

/// `v8::RegisterState`.
#[repr(C)]
#[derive(Default)]
pub struct Registers {
    pub program_counter: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    /// Zero on x64, which has none.
    pub link_register: usize,
    /// A pointer that is null except on 32-bit Arm.
    unused: usize,
}

impl Registers {
    pub fn new(program_counter: usize, stack_pointer: usize, frame_pointer: usize, link_register: usize) -> Self {
        Self { program_counter, stack_pointer, frame_pointer, link_register, unused: 0 }
    }
}

/// `v8::StateTag`. Its width varies between versions, but its low bits and these values do not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct VmState(u16);

#[allow(dead_code)] // Where there is no sampler.
impl VmState {
    pub const JAVASCRIPT: Self = Self(0);
    pub const GC: Self = Self(1);
    pub const EXTERNAL: Self = Self(6);
}

/// `v8::SampleInfo`, with room for whatever a version adds.
#[repr(C)]
#[derive(Default)]
struct SampleInfo {
    frame_count: usize,
    callback_and_contexts: [usize; 3],
    vm_state: u16,
    spare: [usize; 8],
}

#[allow(dead_code)] // Where there is no sampler.
pub struct SamplerApi {
    stack_sample: unsafe extern "C" fn(Opaque, *const Registers, *mut usize, usize, *mut SampleInfo),
    pub set_code_event_handler: unsafe extern "C" fn(Opaque, c_int, Opaque),
    pub script_id: unsafe extern "C" fn(Opaque) -> c_int,
    pub script_name: unsafe extern "C" fn(Opaque) -> Opaque,
    pub source_mapping_url: unsafe extern "C" fn(Opaque) -> Opaque,
    pub line_number: unsafe extern "C" fn(Opaque, c_int) -> c_int,
}

impl SamplerApi {
    /// Writes the addresses of JavaScript's frames, and returns how many there are. Safe in a signal handler.
    ///
    /// # Safety
    /// On the isolate's thread, with room for `most` frames.
    pub unsafe fn sample(
        &self,
        isolate: Opaque,
        registers: &Registers,
        frames: *mut usize,
        most: usize,
    ) -> (usize, VmState) {
        let mut info = SampleInfo::default();
        // SAFETY: as the caller promises.
        unsafe { (self.stack_sample)(isolate, registers, frames, most, &mut info) };
        (info.frame_count.min(most), VmState(info.vm_state))
    }

    /// As [`Self::sample`], for the JavaScript that led to this call. That has left through a frame which V8's walk
    /// starts from, so the walk needs only a bound for the stack.
    ///
    /// # Safety
    /// On the isolate's thread, and not in a signal handler.
    pub unsafe fn callers(&self, isolate: Opaque, frames: &mut [usize]) -> usize {
        let here = Registers::new(0, (&raw const isolate).addr(), 0, 0);
        // SAFETY: as the caller promises.
        unsafe { self.sample(isolate, &here, frames.as_mut_ptr(), frames.len()).0 }
    }
}

pub struct Engine {
    pub current_isolate: Option<unsafe extern "C" fn() -> Opaque>,
    /// Takes a context, a callback, its data, a length and two enumerations.
    pub new_function: Option<unsafe extern "C" fn(Opaque, CallCallback, Opaque, c_int, c_int, c_int) -> Opaque>,
    pub tasks: Option<TaskApi>,
    pub queue: Option<QueueApi>,
    pub slot: Option<SlotApi>,
    pub gc: Option<GcApi>,
    pub stacks: Option<StackApi>,
    pub sampler: Option<SamplerApi>,
    /// Node's own: the id of the callback or tick under way, which it keeps even without `async_hooks`.
    pub execution_id: Option<unsafe extern "C" fn(Opaque) -> f64>,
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
        let slot = |is_in_context, get, set| {
            Some(SlotApi {
                is_in_context,
                get: symbol(get)?,
                set: symbol(set)?,
                keep_handle: symbol(c"_ZN2v812api_internal18GlobalizeReferenceEPNS_8internal7IsolateEPm"),
                is_map: symbol(c"_ZNK2v85Value5IsMapEv")?,
            })
        };
        let slot = slot(
            false,
            c"_ZN2v87Isolate36GetContinuationPreservedEmbedderDataEv",
            c"_ZN2v87Isolate36SetContinuationPreservedEmbedderDataENS_5LocalINS_5ValueEEE",
        )
        .or_else(|| {
            slot(
                true,
                c"_ZNK2v87Context36GetContinuationPreservedEmbedderDataEv",
                c"_ZN2v87Context36SetContinuationPreservedEmbedderDataENS_5LocalINS_5ValueEEE",
            )
        });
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
                script_name: symbol(c"_ZNK2v810StackFrame13GetScriptNameEv")?,
                source_url: symbol(c"_ZNK2v810StackFrame24GetScriptNameOrSourceURLEv")?,
            })
        };
        let sampler = || {
            Some(SamplerApi {
                stack_sample: symbol(c"_ZN2v87Isolate14GetStackSampleERKNS_13RegisterStateEPPvmPNS_10SampleInfoE")?,
                set_code_event_handler: symbol(
                    c"_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE",
                )?,
                script_id: symbol(c"_ZNK2v813UnboundScript5GetIdEv")?,
                script_name: symbol(c"_ZN2v813UnboundScript13GetScriptNameEv")?,
                source_mapping_url: symbol(c"_ZN2v813UnboundScript19GetSourceMappingURLEv")?,
                line_number: symbol(c"_ZN2v813UnboundScript13GetLineNumberEi")?,
            })
        };
        let execution_id = symbol(c"_ZN4node29AsyncHooksGetExecutionAsyncIdEPN2v87IsolateE");
        let current_isolate = symbol(c"_ZN2v87Isolate10GetCurrentEv");
        // Node 26 takes any `Data` in place of a `Value`.
        let new_function = symbol(
            c"_ZN2v88Function3NewENS_5LocalINS_7ContextEEEPFvRKNS_20FunctionCallbackInfoINS_5ValueEEEENS1_IS5_EEiNS_19ConstructorBehaviorENS_14SideEffectTypeE",
        )
        .or_else(|| {
            symbol(c"_ZN2v88Function3NewENS_5LocalINS_7ContextEEEPFvRKNS_20FunctionCallbackInfoINS_5ValueEEEENS1_INS_4DataEEEiNS_19ConstructorBehaviorENS_14SideEffectTypeE")
        });
        Engine {
            current_isolate,
            new_function,
            tasks: tasks(),
            queue: queue(),
            slot,
            gc: gc(),
            stacks: stacks(),
            sampler: sampler(),
            execution_id,
        }
    }
});
