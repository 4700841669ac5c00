//! Lets the side thread have one JavaScript function called, without keeping the loop alive.

use std::cell::Cell;
use std::ptr::null_mut;

use libuv_sys_lite::{uv_async_init, uv_async_t, uv_loop_t, uv_unref};
use napi::sys;

use super::markers::Handle;

pub struct LoopWaker {
    env: sys::napi_env,
    pub handle: Handle<uv_async_t>,
    callback: Cell<sys::napi_ref>,
}

impl LoopWaker {
    pub fn new(env: sys::napi_env) -> Self {
        Self { env, handle: Handle::default(), callback: Cell::new(null_mut()) }
    }

    /// # Safety
    /// Call once, from JavaScript. If it succeeds, `self` must not move or be dropped until the
    /// handle has been closed and has called back.
    pub unsafe fn init(&self, event_loop: *mut uv_loop_t, callback: sys::napi_value) -> bool {
        // SAFETY: as the caller promises.
        unsafe {
            if uv_async_init(event_loop, self.handle.get(), Some(Self::on_wake)) != 0 {
                return false;
            }
            (*self.handle.base()).data = std::ptr::from_ref(self).cast_mut().cast();
            uv_unref(self.handle.base());
            sys::napi_create_reference(self.env, callback, 1, self.callback.as_ptr());
        }
        true
    }

    /// # Safety
    /// The environment must still be alive.
    pub unsafe fn release(&self) {
        // SAFETY: the reference is deleted once; Node-API refuses a null one.
        unsafe { sys::napi_delete_reference(self.env, self.callback.replace(null_mut())) };
    }

    unsafe extern "C" fn on_wake(handle: *mut uv_async_t) {
        // SAFETY: libuv calls this on the loop's thread until the handle is closed, which happens
        // before the environment goes. Node-API itself refuses to run JavaScript in a stopping worker.
        unsafe {
            let this = &*(*handle).data.cast::<Self>();
            let (env, mut scope, mut callback) = (this.env, null_mut(), null_mut());
            if sys::napi_open_handle_scope(env, &mut scope) != sys::Status::napi_ok {
                return;
            }
            if sys::napi_get_reference_value(env, this.callback.get(), &mut callback) == sys::Status::napi_ok {
                sys::napi_make_callback(env, null_mut(), callback, callback, 0, std::ptr::null(), null_mut());
                // The callback catches its own errors, but the application's ticks run inside this call too.
                // What they throw is uncaught, as it would be after any other callback.
                let (mut is_pending, mut exception) = (false, null_mut());
                sys::napi_is_exception_pending(env, &mut is_pending);
                if is_pending {
                    sys::napi_get_and_clear_last_exception(env, &mut exception);
                    sys::napi_fatal_exception(env, exception);
                }
            }
            sys::napi_close_handle_scope(env, scope);
        }
    }
}
