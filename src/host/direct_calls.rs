//! Functions that JavaScript calls for every request. `#[napi]`'s bookkeeping costs several times what they do.

use std::ffi::CStr;
use std::panic::catch_unwind;
use std::ptr::{null, null_mut};

use napi::bindgen_prelude::Object;
use napi::{JsValue, Result, check_status, sys};

/// The environment whose JavaScript is calling. It cannot leave that thread.
#[derive(Clone, Copy)]
pub struct Caller(sys::napi_env);

impl Caller {
    pub(super) fn env(self) -> sys::napi_env {
        self.0
    }
}

/// A function of `N` numbers, which may give one. Any other argument reads as zero.
pub trait DirectCall<const N: usize> {
    const NAME: &CStr;
    fn call(caller: Caller, arguments: [f64; N]) -> Option<f64>;
}

unsafe extern "C" fn on_call<const N: usize, F: DirectCall<N>>(
    env: sys::napi_env,
    info: sys::napi_callback_info,
) -> sys::napi_value {
    let (mut values, mut count, mut numbers) = ([null_mut(); N], N, [0.0; N]);
    // SAFETY: Node-API fills in exactly `count` values, with `undefined` for those that were not passed.
    unsafe {
        sys::napi_get_cb_info(env, info, &mut count, values.as_mut_ptr(), null_mut(), null_mut());
        for (value, number) in values.into_iter().zip(&mut numbers) {
            sys::napi_get_value_double(env, value, number);
        }
    }
    let mut result = null_mut();
    // The application's request must go on.
    if let Ok(Some(number)) = catch_unwind(|| F::call(Caller(env), numbers)) {
        // SAFETY: Node-API has opened a handle scope for this call.
        unsafe { sys::napi_create_double(env, number, &mut result) };
    }
    result
}

pub fn export_directly<const N: usize, F: DirectCall<N>>(exports: &Object) -> Result<()> {
    let (exports, mut function) = (exports.value(), null_mut());
    // SAFETY: the object is a live handle of this environment, and the name ends in a zero.
    unsafe {
        check_status!(sys::napi_create_function(
            exports.env,
            null(),
            0,
            Some(on_call::<N, F>),
            null_mut(),
            &mut function
        ))?;
        check_status!(sys::napi_set_named_property(exports.env, exports.value, F::NAME.as_ptr(), function))
    }
}
