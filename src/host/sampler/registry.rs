//! Finds a sampled thread's state from a signal handler, or from one of V8's GC threads. Neither can
//! use a thread-local: in a library that was loaded at run time, reaching one may allocate.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

const MOST_THREADS: usize = 1024;

/// Values by a key that is never zero. Looking one up takes no lock.
pub struct Registry<T> {
    slots: [(AtomicUsize, AtomicPtr<T>); MOST_THREADS],
}

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self { slots: [const { (AtomicUsize::new(0), AtomicPtr::new(null_mut())) }; MOST_THREADS] }
    }

    /// Returns false if there is no room.
    pub fn insert(&self, key: usize, value: *const T) -> bool {
        let claim =
            |slot: &&(AtomicUsize, _)| slot.0.compare_exchange(0, key, Ordering::AcqRel, Ordering::Relaxed).is_ok();
        self.slots.iter().find(claim).map(|slot| slot.1.store(value.cast_mut(), Ordering::Release)).is_some()
    }

    pub fn remove(&self, key: usize) {
        if let Some((slot_key, value)) = self.slot(key) {
            value.store(null_mut(), Ordering::SeqCst);
            slot_key.store(0, Ordering::Release);
        }
    }

    /// Null for a key that is not there.
    pub fn get(&self, key: usize) -> *const T {
        self.slot(key).map_or(null_mut(), |slot| slot.1.load(Ordering::Acquire))
    }

    fn slot(&self, key: usize) -> Option<&(AtomicUsize, AtomicPtr<T>)> {
        self.slots.iter().find(|slot| slot.0.load(Ordering::Acquire) == key)
    }
}
