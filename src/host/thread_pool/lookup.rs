//! A canary in the queue of lookups. It has an address written as digits, which asks no resolver and sends no packet.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

use libuv_sys_lite::{uv_cancel, uv_getnameinfo, uv_getnameinfo_t, uv_loop_t};

/// The request comes first, so that a pointer to it is a pointer to this.
#[repr(C)]
struct Request {
    request: MaybeUninit<uv_getnameinfo_t>,
    is_returned: AtomicBool,
}

unsafe extern "C" fn on_return(request: *mut uv_getnameinfo_t, _: c_int, _: *const c_char, _: *const c_char) {
    // SAFETY: a request is freed only after it has been returned.
    unsafe { (*request.cast::<Request>()).is_returned.store(true, Ordering::Release) };
}

/// Dropping it before it is returned leaks it, which is safe.
pub struct Lookup {
    pub sent_at: u64,
    /// libuv does not say when it began, only that it is not done yet.
    pub seen_waiting: u64,
    request: *mut Request,
}

impl Lookup {
    /// # Safety
    /// The pool must not have been shut down, and the loop must stay open until this is returned.
    pub unsafe fn send(event_loop: *mut uv_loop_t, now: u64) -> Self {
        let request = Box::into_raw(Box::new(Request { request: MaybeUninit::zeroed(), is_returned: false.into() }));
        // SAFETY: zeros are a valid address, which libuv copies. This fails only for an unknown family.
        unsafe {
            let address = libc::sockaddr_in { sin_family: libc::AF_INET as _, ..std::mem::zeroed() };
            let flags = libc::NI_NUMERICHOST | libc::NI_NUMERICSERV;
            uv_getnameinfo(event_loop, request.cast(), Some(on_return), (&raw const address).cast(), flags);
        }
        Self { sent_at: now, seen_waiting: 0, request }
    }

    pub fn is_returned(&self) -> bool {
        // SAFETY: it is freed only on drop.
        unsafe { (*self.request).is_returned.load(Ordering::Acquire) }
    }

    /// # Safety
    /// The pool must not have been shut down.
    pub unsafe fn cancel(&self) {
        // SAFETY: as the caller promises.
        unsafe { uv_cancel(self.request.cast()) };
    }
}

impl Drop for Lookup {
    fn drop(&mut self) {
        if self.is_returned() {
            // SAFETY: libuv is done with a request once it has returned it.
            drop(unsafe { Box::from_raw(self.request) });
        }
    }
}
