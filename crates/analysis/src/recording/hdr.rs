//! Reads a line's histograms. The library's own reader allocates whatever a damaged header asks for, and builds a whole
//! histogram where a merge needs only the occupied buckets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::{Decompress, FlushDecompress, Status};

use crate::model::counts::BUCKET_COUNT;
use crate::model::line::hdr::DEFLATE_COOKIE;

const V2_COOKIE: [u8; 4] = [0x1c, 0x84, 0x93, 0x13];
const HEADER_LEN: usize = 40;
/// More samples than one interval can hold, and few enough that no sum of them overflows.
pub const MOST_SAMPLES: u64 = 1 << 40;

pub struct Decoder {
    inflater: Decompress,
    deflated: Vec<u8>,
    plain: Vec<u8>,
    /// The bytes of all histograms so far.
    pub inflated: u64,
}

impl Default for Decoder {
    fn default() -> Self {
        Self {
            inflater: Decompress::new(true),
            deflated: Vec::new(),
            plain: vec![0; HEADER_LEN + 9 * BUCKET_COUNT + 1],
            inflated: 0,
        }
    }
}

impl Decoder {
    /// Appends each occupied bucket's index and count, and returns the number of samples. `None` if damaged.
    pub fn decode(&mut self, text: &str, buckets: &mut Vec<(usize, u64)>) -> Option<u64> {
        self.deflated.clear();
        STANDARD.decode_vec(text, &mut self.deflated).ok()?;
        let stream = self.deflated.strip_prefix(&DEFLATE_COOKIE)?.get(4..)?;
        self.inflater.reset(true);
        let status = self.inflater.decompress(stream, &mut self.plain, FlushDecompress::Finish);
        self.inflated += self.inflater.total_out();
        let (header, mut counts) = self.plain[..self.inflater.total_out() as usize].split_at_checked(HEADER_LEN)?;
        let is_ours = status.ok()? == Status::StreamEnd
            && header[..4] == V2_COOKIE
            && header[4..8] == (counts.len() as u32).to_be_bytes()
            && header[8..16] == [0, 0, 0, 0, 0, 0, 0, 2]
            && header[16..24] == 1u64.to_be_bytes();
        is_ours.then_some(())?;

        let (mut index, mut samples) = (0, 0);
        while !counts.is_empty() {
            // Zigzag: an odd number is a run of empty buckets.
            let number = take_varint(&mut counts)?;
            if number & 1 == 1 {
                index += (number / 2 + 1) as usize;
                continue;
            }
            if number > 0 {
                (index < BUCKET_COUNT).then_some(())?;
                buckets.push((index, number / 2));
                samples += number / 2;
            }
            index += 1;
        }
        (samples <= MOST_SAMPLES).then_some(samples)
    }
}

/// Six bytes hold any count up to [`MOST_SAMPLES`].
fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..42).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
