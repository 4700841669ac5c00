//! Gives JavaScript the mailbox's memory.

use std::sync::Arc;

use napi::bindgen_prelude::ArrayBuffer;
use napi::{Env, Result};

use crate::exchange::live::Live;
use crate::exchange::mailbox::Mailbox;

pub fn share_mailbox(env: &Env, live: Arc<Live>) -> Result<ArrayBuffer<'_>> {
    let memory = (&raw const live.mailbox).cast_mut().cast();
    // SAFETY: the buffer holds `live` until it is collected. The mailbox has only atomics, of which any bits are valid.
    unsafe { ArrayBuffer::from_external(env, memory, size_of::<Mailbox>(), live, |_, live| drop(live)) }
}
