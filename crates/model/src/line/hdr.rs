//! Histograms as base64 HDR V2-deflate.

use std::borrow::Cow;
use std::cell::RefCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use hdrhistogram::serialization::{Serializer, V2Serializer};
use serde::{Deserialize, Serialize};

use crate::counts::{Added, new_histogram};

pub const DEFLATE_COOKIE: [u8; 4] = [0x1c, 0x84, 0x93, 0x14];

#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedSeries<'a> {
    pub count: u64,
    pub total: u64,
    pub max: u64,
    #[serde(borrow)]
    pub hdr: Cow<'a, str>,
}

pub fn encode(added: &Added) -> String {
    thread_local! {
        /// Kept, because making its large tables anew for each histogram leaves megabytes of holes in the heap.
        static DEFLATER: RefCell<ZlibEncoder<Vec<u8>>> = RefCell::new(ZlibEncoder::new(Vec::new(), Compression::default()));
    }
    let mut histogram = new_histogram();
    added.buckets().for_each(|(middle, count)| histogram.saturating_record_n(middle, count));
    let stream = DEFLATER.with_borrow_mut(|deflater| {
        V2Serializer::new().serialize(&histogram, deflater).ok()?;
        deflater.reset(Vec::new()).ok()
    });
    let stream = stream.expect("writing to memory cannot fail");
    STANDARD.encode([&DEFLATE_COOKIE[..], &(stream.len() as u32).to_be_bytes(), &stream].concat())
}
