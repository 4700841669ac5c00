//! Hears of a promise's end without handling it.
//!
//! Any reaction sets the promise's `has_handler` bit, which would hide a rejection that nobody else handles. V8 has a
//! public function to set that bit and none to clear it. So the bit is found on a scratch promise, and is put back as it
//! was once our reaction is in place. V8 then reports rejections, and handlers that come late, as if we were not there.

use std::ffi::c_int;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::{LazyLock, OnceLock};

use napi::bindgen_prelude::Unknown;
use napi::{JsValue, ValueType, sys};

use super::engine::{ENGINE, Opaque, symbol};

/// After the three words of every object, and the promise's reactions.
const FLAGS_WORD: usize = 4;
const PENDING: c_int = 0;

struct PromiseApi {
    state: unsafe extern "C" fn(Opaque) -> c_int,
    has_handler: unsafe extern "C" fn(Opaque) -> bool,
    mark_as_handled: unsafe extern "C" fn(Opaque),
    /// The original `then`, whatever has become of `Promise.prototype`.
    then: unsafe extern "C" fn(Opaque, Opaque, Opaque, Opaque) -> Opaque,
}

static API: LazyLock<Option<PromiseApi>> = LazyLock::new(|| {
    // SAFETY: as for `ENGINE`.
    unsafe {
        Some(PromiseApi {
            state: symbol(c"_ZN2v87Promise5StateEv")?,
            has_handler: symbol(c"_ZNK2v87Promise10HasHandlerEv")?,
            mark_as_handled: symbol(c"_ZN2v87Promise13MarkAsHandledEv")?,
            then: symbol(c"_ZN2v87Promise4ThenENS_5LocalINS_7ContextEEENS1_INS_8FunctionEEES5_")?,
        })
    }
});

static HANDLER_BIT: OnceLock<Option<usize>> = OnceLock::new();

/// Good until V8 next allocates. `promise` must be a live handle of the kind that `find_handler_bit` checks for.
unsafe fn flags_of(promise: Opaque) -> *mut usize {
    // SAFETY: as the caller promises.
    let tagged = unsafe { promise.cast::<usize>().read() };
    with_exposed_provenance_mut(tagged - 1 + FLAGS_WORD * size_of::<usize>())
}

/// The flags are a small integer, so the collector need not be told. `promise` is as for `flags_of`.
unsafe fn clear(promise: Opaque, bit: usize) {
    // SAFETY: as the caller promises. Only the isolate's own thread writes this word.
    unsafe {
        let flags = flags_of(promise);
        flags.write_volatile(flags.read_volatile() & !bit);
    }
}

/// Call from JavaScript.
unsafe fn find_handler_bit(api: &PromiseApi, env: sys::napi_env) -> Option<usize> {
    let (mut one, mut deferred, mut scratch) = (null_mut(), null_mut(), null_mut());
    // SAFETY: a promise is read only once a small integer has shown that a handle points at an uncompressed word, and is
    // written only where V8 itself has just changed one bit of such an integer.
    unsafe {
        sys::napi_create_int32(env, 1, &mut one);
        let word = 1usize.checked_shl(32)?;
        (one.addr() != word && *one.cast::<usize>().as_ref()? == word).then_some(())?;
        (sys::napi_create_promise(env, &mut deferred, &mut scratch) == sys::Status::napi_ok).then_some(())?;
        let promise = scratch.cast();
        let before = flags_of(promise).read_volatile();
        (api.mark_as_handled)(promise);
        let bit = flags_of(promise).read_volatile() & !before;
        let is_found = before as u32 == 0 && bit >= word && bit.is_power_of_two() && (api.has_handler)(promise) && {
            clear(promise, bit);
            !(api.has_handler)(promise) && (api.state)(promise) == PENDING
        };
        // This frees `deferred`.
        sys::napi_resolve_deferred(env, deferred, one);
        is_found.then_some(bit)
    }
}

/// Gives the promise's `v8::Promise::PromiseState`. If that is pending, one of the functions is called as it settles.
pub fn watch_promise(promise: Unknown, on_fulfilled: Unknown, on_rejected: Unknown) -> Option<c_int> {
    let (api, env, handle) = (API.as_ref()?, promise.value().env, promise.raw().cast());
    let are_functions = [on_fulfilled, on_rejected].iter().all(|it| it.get_type().ok() == Some(ValueType::Function));
    (are_functions && promise.is_promise().ok()?).then_some(())?;
    // SAFETY: these are live handles of the right types, so this is a call from JavaScript. A `napi_value` is a `Local`.
    unsafe {
        let state = (api.state)(handle);
        if state != PENDING {
            return Some(state);
        }
        let bit = (*HANDLER_BIT.get_or_init(|| find_handler_bit(api, env)))?;
        let context = (ENGINE.queue.as_ref()?.current_context)(ENGINE.current_isolate?());
        let had_handler = (api.has_handler)(handle);
        let derived = (api.then)(handle, context, on_fulfilled.raw().cast(), on_rejected.raw().cast());
        if !had_handler {
            clear(handle, bit);
        }
        (!derived.is_null()).then_some(PENDING)
    }
}
