//! Gives JavaScript a gauge's memory, since a call into the binary costs far more than a load or a store.

use std::sync::Arc;

use napi::bindgen_prelude::ArrayBuffer;
use napi::{Env, Result};

use crate::exchange::live::{Gauge, Live};

pub fn share_gauge(env: &Env, live: Arc<Live>, choose: fn(&Live) -> &Gauge) -> Result<ArrayBuffer<'_>> {
    let memory = choose(&live).as_ptr().cast();
    // SAFETY: the buffer holds `live` until it is collected. Any bits are a valid gauge, and the word is aligned.
    unsafe { ArrayBuffer::from_external(env, memory, size_of::<u64>(), live, |_, live| drop(live)) }
}
