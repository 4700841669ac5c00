//! Every use of a libuv field that is not public. None may be called on Node's loop until
//! [`super::proof`] has checked it on a scratch loop.
//!
//! All functions need live pointers, and must be called on the loop's thread.

use std::mem::offset_of;

use libuv_sys_lite::{uv__queue, uv_check_t, uv_handle_t, uv_loop_t, uv_mutex_t, uv_prepare_t, uv_timer_t};

/// The loop, for the fields that follow its mutex. On arm64 the bindings have glibc's mutex, and musl's is shorter.
#[inline]
fn late_fields(event_loop: *const uv_loop_t) -> *mut uv_loop_t {
    const SHIFT: usize = size_of::<uv_mutex_t>().saturating_sub(size_of::<libc::pthread_mutex_t>());
    event_loop.wrapping_byte_sub(SHIFT).cast_mut()
}

unsafe fn is_empty(queue: *const uv__queue) -> bool {
    // SAFETY: the caller passes a queue head inside a live loop.
    unsafe { std::ptr::eq((*queue).next, queue) }
}

/// Unlinks a node of our own and links it in again before `head`, which is the tail of that ring.
unsafe fn move_to_tail(node: *mut uv__queue, head: *mut uv__queue) {
    // SAFETY: the caller passes a node that is linked into the ring of `head`, which nobody is changing.
    unsafe {
        (*(*node).prev).next = (*node).next;
        (*(*node).next).prev = (*node).prev;
        (*node).next = head;
        (*node).prev = (*head).prev;
        (*(*head).prev).next = node;
        (*head).prev = node;
    }
}

/// The handle must be active, and libuv must not be running check handles.
pub unsafe fn run_check_last(event_loop: *mut uv_loop_t, check: *mut uv_check_t) {
    // SAFETY: an active check handle is in the loop's list whenever that list is not being run.
    unsafe { move_to_tail(&raw mut (*check).queue, &raw mut (*late_fields(event_loop)).check_handles) }
}

/// The handle must be active, and libuv must not be running prepare handles.
pub unsafe fn run_prepare_last(event_loop: *mut uv_loop_t, prepare: *mut uv_prepare_t) {
    // SAFETY: as for check handles.
    unsafe { move_to_tail(&raw mut (*prepare).queue, &raw mut (*late_fields(event_loop)).prepare_handles) }
}

/// The timer must be the next in the queue of due timers that libuv 1.48 and later keep.
pub unsafe fn run_due_timer_last(timer: *mut uv_timer_t) {
    // SAFETY: the queue's first node has the head before it.
    unsafe {
        let node = &raw mut (*timer).node.queue;
        move_to_tail(node, (*node).prev);
    }
}

/// Timers started inside `start` get deadline zero, before every other timer's.
#[inline]
pub unsafe fn at_time_zero(event_loop: *mut uv_loop_t, start: impl FnOnce()) {
    // SAFETY: only the loop's thread reads the time, and it is restored before anything else runs there.
    unsafe {
        let time = (&raw mut (*late_fields(event_loop)).time).replace(0);
        start();
        (*late_fields(event_loop)).time = time;
    }
}

/// The earliest deadline of any timer, in the loop's milliseconds.
#[inline]
pub unsafe fn next_deadline(event_loop: *const uv_loop_t) -> u64 {
    // SAFETY: the heap's root is null, or the node inside an active timer.
    unsafe {
        match (*late_fields(event_loop)).timer_heap.min {
            root if root.is_null() => u64::MAX,
            root => (*root.byte_sub(offset_of!(uv_timer_t, node)).cast::<uv_timer_t>()).timeout,
        }
    }
}

#[inline]
pub unsafe fn newest_closing_handle(event_loop: *const uv_loop_t) -> *const uv_handle_t {
    // SAFETY: reads a pointer without following it.
    unsafe { (*late_fields(event_loop)).closing_handles }
}

#[inline]
pub unsafe fn has_pending_callbacks(event_loop: *const uv_loop_t) -> bool {
    // SAFETY: reads a pointer without following it.
    unsafe { !is_empty(&raw const (*event_loop).pending_queue) }
}

/// While an idle handle is active, as Node's is whenever an immediate is queued, libuv does not sleep.
#[inline]
pub unsafe fn has_idle_handles(event_loop: *const uv_loop_t) -> bool {
    // SAFETY: reads a pointer without following it.
    unsafe { !is_empty(&raw const (*late_fields(event_loop)).idle_handles) }
}

/// Checks, without following any pointer, that the fields above lie where the bindings say. Each
/// handle must be the only active one of its kind.
pub unsafe fn layout_matches(
    event_loop: *const uv_loop_t,
    time: u64,
    prepare: *const uv_prepare_t,
    check: *const uv_check_t,
    (timer, deadline): (*const uv_timer_t, u64),
) -> bool {
    // SAFETY: reads stay inside the loop and the handles, whose sizes the caller has checked.
    unsafe {
        let is_only = |head: *const uv__queue, node: *const uv__queue| {
            std::ptr::eq((*head).next, node) && std::ptr::eq((*node).next, head) && std::ptr::eq((*node).prev, head)
        };
        (*late_fields(event_loop)).time == time
            && is_only(&raw const (*late_fields(event_loop)).prepare_handles, &raw const (*prepare).queue)
            && is_only(&raw const (*late_fields(event_loop)).check_handles, &raw const (*check).queue)
            && std::ptr::addr_eq((*late_fields(event_loop)).timer_heap.min, &raw const (*timer).node)
            && (*timer).timeout == deadline
    }
}

#[cfg(all(test, feature = "layout-check"))]
mod tests {
    use std::mem::{offset_of, size_of};

    macro_rules! assert_same {
        ($($type:ident { $($field:ident),* })*) => {$(
            $(assert_eq!(
                offset_of!(libuv_sys_lite::$type, $field),
                offset_of!(libuv_sys2::$type, $field),
                concat!(stringify!($type), ".", stringify!($field)),
            );)*
        )*};
    }

    #[test]
    fn fields_lie_where_the_newest_libuv_has_them() {
        assert_same! {
            uv_loop_t { time, timer_heap, pending_queue, closing_handles, prepare_handles, check_handles, idle_handles }
            uv_timer_t { data, node, timeout }
            uv_prepare_t { data, queue }
            uv_check_t { data, queue }
            uv_idle_t { data }
            uv_async_t { data }
        }
    }

    #[test]
    fn handles_are_as_large_as_the_newest_libuv_needs() {
        assert_eq!(size_of::<libuv_sys_lite::uv_timer_t>(), size_of::<libuv_sys2::uv_timer_t>());
        assert_eq!(size_of::<libuv_sys_lite::uv_prepare_t>(), size_of::<libuv_sys2::uv_prepare_t>());
        assert_eq!(size_of::<libuv_sys_lite::uv_check_t>(), size_of::<libuv_sys2::uv_check_t>());
        assert_eq!(size_of::<libuv_sys_lite::uv_idle_t>(), size_of::<libuv_sys2::uv_idle_t>());
        assert_eq!(size_of::<libuv_sys_lite::uv_async_t>(), size_of::<libuv_sys2::uv_async_t>());
    }
}
