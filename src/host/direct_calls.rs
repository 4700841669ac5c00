//! Functions that JavaScript calls for every request. Node-API's way in costs several times what they do, so V8 calls
//! them itself, and their numbers lie in the mailbox.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use napi::bindgen_prelude::Object;
use napi::{JsValue, Result, check_status, sys};

use super::engine::{ENGINE, Opaque};
use super::engine_hooks::Core;
use super::requests::Caller;

/// `v8::ConstructorBehavior::kThrow` and `v8::SideEffectType::kHasSideEffect`.
const NO_CONSTRUCTOR: i32 = 0;
const HAS_SIDE_EFFECT: i32 = 0;

/// A function of `N` numbers, which may give one. It does nothing while there is no monitor.
pub trait DirectCall<const N: usize> {
    const NAME: &CStr;
    fn call(caller: Caller, arguments: [f64; N]) -> Option<f64>;
}

#[inline(always)]
fn call<const N: usize, F: DirectCall<N>>(core: &Core) {
    let Some(arguments) = core.probe.with(|probe| probe.live().mailbox.arguments()) else { return };
    // All that could panic is behind the probe's guard.
    if let Some(result) = F::call(Caller(core), arguments) {
        core.probe.with(|probe| probe.live().mailbox.set_result(result));
    }
}

/// What V8 passes has another layout in each version, and is not looked at.
unsafe extern "C" fn on_call_from_engine<const N: usize, F: DirectCall<N>>(_: Opaque) {
    Core::with_calling(call::<N, F>);
}

unsafe extern "C" fn on_call<const N: usize, F: DirectCall<N>>(
    _: sys::napi_env,
    _: sys::napi_callback_info,
) -> sys::napi_value {
    Core::with_current(call::<N, F>);
    null_mut()
}

pub fn export_directly<const N: usize, F: DirectCall<N>>(exports: &Object) -> Result<()> {
    let exports = exports.value();
    // SAFETY: the object is a live handle of this environment, whose context is entered, and the name ends in a zero.
    // A `napi_value` is a `Local`, and V8 takes an empty one for no data.
    unsafe {
        let from_engine = || {
            let context = (ENGINE.queue.as_ref()?.current_context)(ENGINE.current_isolate?());
            let callback = on_call_from_engine::<N, F>;
            Some(ENGINE.new_function?(context, callback, null_mut(), 0, NO_CONSTRUCTOR, HAS_SIDE_EFFECT).cast())
        };
        let mut function: sys::napi_value = from_engine().unwrap_or(null_mut());
        if function.is_null() {
            let callback = Some(on_call::<N, F> as _);
            check_status!(sys::napi_create_function(exports.env, null(), 0, callback, null_mut(), &mut function))?;
        }
        check_status!(sys::napi_set_named_property(exports.env, exports.value, F::NAME.as_ptr(), function))
    }
}
