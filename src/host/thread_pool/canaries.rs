//! Empty jobs that time their own wait. They belong to a private loop, so Node's neither wakes nor waits for them.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use libuv_sys_lite::{uv_cancel, uv_queue_work, uv_run, uv_run_mode, uv_work_t};

use super::lookup::Lookup;
use crate::host::clock::monotonic;
use crate::host::private_loop::PrivateLoop;
use crate::model::MILLISECOND;

/// While canaries wait, the next follows after this part of the oldest one's age. So they stay few.
const SPACING_DIVISOR: u64 = 16;
/// A canary that a thread has already taken needs microseconds.
const LONGEST_CLOSE: u64 = 20 * MILLISECOND;

/// At exit libuv joins its threads and destroys the pool's lock, before any `atexit` handler runs, and a job that
/// is queued after that aborts the process. So each thread that has run a canary sets this as it ends, and the join
/// cannot finish while this is held.
static HAS_ENDED: Mutex<bool> = Mutex::new(false);

struct EndOfThread;

impl Drop for EndOfThread {
    fn drop(&mut self) {
        *HAS_ENDED.lock().unwrap_or_else(PoisonError::into_inner) = true;
    }
}

fn unless_ended<T>(action: impl FnOnce() -> T) -> Option<T> {
    let has_ended = HAS_ENDED.lock().unwrap_or_else(PoisonError::into_inner);
    (!*has_ended).then(action)
}

/// The request comes first, so that a pointer to it is a pointer to the canary.
#[repr(C)]
struct Canary {
    request: MaybeUninit<uv_work_t>,
    started_at: AtomicU64,
    is_returned: AtomicBool,
}

unsafe extern "C" fn on_start(request: *mut uv_work_t) {
    thread_local!(static END: EndOfThread = const { EndOfThread });
    // SAFETY: a canary is freed only after it has been returned.
    unsafe { (*request.cast::<Canary>()).started_at.store(monotonic(), Ordering::Release) };
    let _ = END.try_with(|_| ());
}

unsafe extern "C" fn on_return(request: *mut uv_work_t, _status: c_int) {
    // SAFETY: as above.
    unsafe { (*request.cast::<Canary>()).is_returned.store(true, Ordering::Release) };
}

/// Dropping it without `close` leaks it, which is safe.
pub struct Canaries {
    event_loop: PrivateLoop,
    /// Oldest first, each with when it was sent.
    sent: VecDeque<(u64, *mut Canary)>,
    pub last_sent_at: u64,
    /// One at a time: in a full pool, each lookup makes those behind it wait through the whole queue once more.
    lookup: Option<Lookup>,
    /// The age at which the one before it was last seen waiting.
    last_lookup_wait: u64,
}

// SAFETY: a libuv loop may be used by any one thread at a time, and this one is reached only through `&mut self`.
unsafe impl Send for Canaries {}

impl Canaries {
    pub fn new() -> Option<Self> {
        let event_loop = PrivateLoop::open()?;
        Some(Self { event_loop, sent: VecDeque::new(), last_sent_at: 0, lookup: None, last_lookup_wait: 0 })
    }

    /// The pool must exist, or this starts it.
    pub fn send(&mut self) {
        let now = monotonic();
        if self.sent.front().is_some_and(|(oldest, _)| now - self.last_sent_at < (now - oldest) / SPACING_DIVISOR) {
            return;
        }
        unless_ended(|| {
            let (started_at, is_returned) = Default::default();
            let canary = Box::into_raw(Box::new(Canary { request: MaybeUninit::zeroed(), started_at, is_returned }));
            // SAFETY: the canary and the loop live until it is returned. This fails only without a callback.
            unsafe { uv_queue_work(self.event_loop.get(), canary.cast(), Some(on_start), Some(on_return)) };
            self.sent.push_back((now, canary));
            self.last_sent_at = now;
        });
    }

    /// After `collect`. Gives the wait of a lookup, and sends the next canary if lookups `may_queue` by themselves.
    ///
    /// Until a canary has waited longer than the one before it, that one's wait is the best estimate.
    pub fn follow_lookups(&mut self, may_queue: bool) -> u64 {
        let now = monotonic();
        if let Some(lookup) = &mut self.lookup {
            lookup.seen_waiting = now - lookup.sent_at;
            return lookup.seen_waiting.max(self.last_lookup_wait);
        }
        if may_queue {
            // SAFETY: the pool has not ended, and the loop stays open until every request is returned.
            self.lookup = unless_ended(|| unsafe { Lookup::send(self.event_loop.get(), now) });
        } else {
            self.last_lookup_wait = 0;
        }
        self.last_lookup_wait
    }

    fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.lookup.is_none()
    }

    pub fn is_waiting(&self) -> bool {
        // SAFETY: those in the list have not been freed.
        self.sent.iter().any(|&(_, canary)| unsafe { (*canary).started_at.load(Ordering::Acquire) } == 0)
    }

    /// Frees those that are done. Gives the longest wait among them and those that still wait.
    pub fn collect(&mut self) -> u64 {
        if self.is_empty() {
            return 0;
        }
        let (now, mut longest) = (monotonic(), 0);
        // SAFETY: the loop is open, and libuv is done with a canary once it has returned it.
        unsafe {
            uv_run(self.event_loop.get(), uv_run_mode::UV_RUN_NOWAIT);
            self.sent.retain(|&(sent_at, canary)| {
                let started_at = Some((*canary).started_at.load(Ordering::Acquire)).filter(|&at| at != 0);
                longest = longest.max(started_at.unwrap_or(now).saturating_sub(sent_at));
                let is_returned = (*canary).is_returned.load(Ordering::Acquire);
                if is_returned {
                    drop(Box::from_raw(canary));
                }
                !is_returned
            });
        }
        if let Some(lookup) = self.lookup.take_if(|lookup| lookup.is_returned()) {
            self.last_lookup_wait = lookup.seen_waiting;
        }
        longest
    }

    /// Takes back those that wait. If one cannot be had back soon, the loop is left open for it.
    pub fn close(mut self, pool_is_alive: bool) {
        self.collect();
        // SAFETY: each has been queued and not returned, and the pool's lock still exists.
        let cancel = || unsafe {
            self.sent.iter().for_each(|&(_, canary)| _ = uv_cancel(canary.cast()));
            self.lookup.iter().for_each(|lookup| lookup.cancel());
        };
        if pool_is_alive && unless_ended(cancel).is_some() {
            let deadline = monotonic() + LONGEST_CLOSE;
            self.collect();
            while !self.is_empty() && monotonic() < deadline {
                std::thread::sleep(Duration::from_micros(100));
                self.collect();
            }
        }
        if self.is_empty() {
            self.event_loop.close();
        }
    }
}
