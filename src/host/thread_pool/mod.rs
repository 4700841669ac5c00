//! Watches libuv's thread pool from the side threads, in the turns that they take anyway.

mod canaries;
mod lookup;
mod threads;

use std::sync::{Arc, Mutex, PoisonError, Weak};

use arc_swap::ArcSwapOption;

use super::clock::monotonic;
use crate::aggregate::thread_pool::PoolReading;
use crate::model::{MILLISECOND, SECOND};
use canaries::Canaries;
use threads::{PoolThread, Search};

/// Just under the side thread's longest sleep.
const READ_EVERY: u64 = 40 * MILLISECOND;
/// A large pool is read less often, so that its cost stays the same.
const READ_EVERY_PER_THREAD: u64 = 4 * MILLISECOND;
/// Jobs that wait for a lock look like idle threads, so a pool that seems idle still gets a canary this often.
const IDLE_CANARY_EVERY: u64 = 5 * SECOND;

/// One for the process, for as long as any monitor holds it.
pub struct ThreadPool(Arc<Shared>);

#[derive(Default)]
struct Shared {
    watcher: Mutex<Watcher>,
    latest: ArcSwapOption<PoolReading>,
}

impl ThreadPool {
    pub fn shared() -> Self {
        static SHARED: Mutex<Weak<Shared>> = Mutex::new(Weak::new());
        let mut known = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&shared);
        Self(shared)
    }

    /// The latest reading, taken now if one is due. `None` while there is no pool, or it cannot be seen.
    pub fn read(&self) -> Option<PoolReading> {
        if let Ok(mut watcher) = self.0.watcher.try_lock()
            && monotonic() >= watcher.due_at
        {
            self.0.latest.store(watcher.read().map(Arc::new));
        }
        self.0.latest.load().as_deref().copied()
    }
}

#[derive(Default)]
struct Watcher {
    due_at: u64,
    search: Search,
    threads: Vec<PoolThread>,
    canaries: Option<Canaries>,
}

impl Watcher {
    fn read(&mut self) -> Option<PoolReading> {
        let at = monotonic();
        self.due_at = at + READ_EVERY.max(self.threads.len() as u64 * READ_EVERY_PER_THREAD);
        if self.threads.is_empty() {
            self.find(at)?;
            return Some(PoolReading { at, size: self.threads.len() as u32, ..PoolReading::default() });
        }
        let (canaries, size) = (self.canaries.as_mut()?, self.threads.len() as u32);
        let wait = canaries.collect();
        let seen_busy: u32 = self.threads.iter_mut().map(|each| each.is_busy().map(u32::from)).sum::<Option<_>>()?;
        let busy_threads = if seen_busy == 0 && canaries.is_waiting() { size } else { seen_busy };
        if busy_threads > 0 || at >= canaries.last_sent_at + IDLE_CANARY_EVERY {
            canaries.send();
        }
        // Lookups get half of the threads, and go through the common queue too.
        let lookup_wait = canaries.follow_lookups((size.div_ceil(2)..size).contains(&busy_threads)).max(wait);
        Some(PoolReading { at, size, busy_threads, wait, lookup_wait })
    }

    fn find(&mut self, now: u64) -> Option<()> {
        let mut witness = self.search.look(now)?;
        let canaries = match &mut self.canaries {
            Some(canaries) => canaries,
            none => none.insert(Canaries::new()?),
        };
        // Until a canary has run, only a living thread shows that libuv has not shut the pool down.
        witness.is_busy()?;
        // This returns only once libuv has started every thread, so that none is missed.
        canaries.send();
        self.threads = threads::all()?;
        Some(())
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some(canaries) = self.canaries.take() {
            canaries.close(self.threads.first().is_some_and(PoolThread::is_alive));
        }
    }
}
