//! A libuv loop of our own, beside Node's.

use libuv_sys_lite::{uv_loop_close, uv_loop_init, uv_loop_size, uv_loop_t};

use crate::files::{Placeholders, STANDARD_STREAMS};

/// Dropping it without `close` leaks it, which is safe.
pub struct PrivateLoop {
    memory: *mut [u128],
    /// libuv aborts on closing a standard stream. The loop can have got one only if they changed while it was opened.
    may_close: bool,
}

fn standard_streams() -> [Option<(libc::dev_t, libc::ino_t)>; 3] {
    // SAFETY: zeros are a valid `stat`, the result is written to a local, and the kernel checks the descriptor.
    STANDARD_STREAMS.map(|descriptor| unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (libc::fstat(descriptor, &mut status) == 0).then_some((status.st_dev, status.st_ino))
    })
}

impl PrivateLoop {
    pub fn open() -> Option<Self> {
        let _placeholders = Placeholders::hold();
        let before = standard_streams();
        // SAFETY: the loop gets at least the memory that both the host and the bindings ask for, and it stays in place.
        unsafe {
            let size = uv_loop_size().max(size_of::<uv_loop_t>());
            let memory = Box::into_raw(vec![0u128; size.div_ceil(size_of::<u128>())].into_boxed_slice());
            if uv_loop_init(memory.cast()) != 0 {
                drop(Box::from_raw(memory));
                return None;
            }
            Some(Self { memory, may_close: standard_streams() == before })
        }
    }

    pub fn get(&self) -> *mut uv_loop_t {
        self.memory.cast()
    }

    /// A loop that still has a handle or a request stays open.
    pub fn close(self) {
        // SAFETY: the loop is open, and its memory is freed only if it has closed.
        unsafe {
            if self.may_close && uv_loop_close(self.get()) == 0 {
                drop(Box::from_raw(self.memory));
            }
        }
    }
}
