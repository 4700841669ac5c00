//! Stands in for the sampler on platforms where its signal handler has not been run.

use std::sync::Arc;

use napi::sys;

use super::engine::{DataCallback, Opaque};
use crate::exchange::code::{AddressSample, CodeEvent};
use crate::exchange::live::Live;
use crate::profile::{SignalSource, Wanted};

pub struct Sampler {
    pub remote: Arc<RemoteSampler>,
}

pub enum RemoteSampler {}

impl Sampler {
    pub unsafe fn install(
        _env: sys::napi_env,
        _isolate: Opaque,
        _live: Arc<Live>,
        _on_fault: DataCallback,
    ) -> Result<Self, &'static str> {
        Err("it is built for Linux on x64 and arm64 only")
    }

    pub fn read_microtask_count_at(&self, _count: *const isize) {}

    #[cfg(feature = "test-hooks")]
    pub fn flood(&self, _gap: u32) -> u64 {
        0
    }

    pub unsafe fn remove(self) {}
}

impl SignalSource for RemoteSampler {
    fn id(&self) -> u64 {
        match *self {}
    }

    fn tick(&self) -> u64 {
        match *self {}
    }

    fn ask(&self, _wanted: Wanted) {
        match *self {}
    }

    fn sample_waiting(&self) -> Option<AddressSample> {
        match *self {}
    }

    fn take_sample(&self) -> Option<AddressSample> {
        match *self {}
    }

    fn code_events_sent(&self) -> u64 {
        match *self {}
    }

    fn next_code_event(&self) -> Option<CodeEvent> {
        match *self {}
    }

    fn native_name(&self, _address: usize) -> Option<String> {
        match *self {}
    }
}
