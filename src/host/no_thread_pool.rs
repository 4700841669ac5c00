//! Without Linux's /proc there is no telling whether the pool exists, and asking libuv would start it.

use crate::aggregate::thread_pool::PoolReading;

pub struct ThreadPool;

impl ThreadPool {
    pub fn shared() -> Self {
        Self
    }

    pub fn read(&self) -> Option<PoolReading> {
        None
    }
}
