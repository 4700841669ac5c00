//! A line as it travels through a log: gzipped, in base64url, and cut into parts. A part is one word that no format
//! escapes, so it can be found in whatever a logger, a runtime or a log store puts around it.

use std::io::{self, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::packing::json_length;
use super::record::Record;

/// Followed by `LINE:NUMBER:COUNT:DATA.`
pub const PART_START: &str = "loopscope-recording:";
/// With the labels and the logger's own fields, a part stays within the 4 kB that a pipe writes in one piece.
const DATA_AND_LABEL_BYTES: usize = 3000;
const LEAST_DATA_BYTES: usize = 1000;
const LONGEST_NAME: usize = 80;

pub fn split(record: &Record) -> io::Result<Vec<String>> {
    let mut archive = GzEncoder::new(Vec::new(), Compression::default());
    archive.write_all(record.to_line().as_bytes())?;
    let data = URL_SAFE_NO_PAD.encode(archive.finish()?);
    let size = DATA_AND_LABEL_BYTES.saturating_sub(json_length(&record.origin.labels)).max(LEAST_DATA_BYTES);
    let (Record { run, seq, .. }, count) = (record, data.len().div_ceil(size));
    let part = |index: usize| {
        let data = &data[index * size..data.len().min((index + 1) * size)];
        format!("{PART_START}{run}-{seq}:{}:{count}:{data}.", index + 1)
    };
    Ok((0..count).map(part).collect())
}

/// The line that the data of all its parts makes. `None` if that is damaged, or longer than `most` bytes.
/// Either way, `inflated` grows by the bytes that it took to find out.
pub fn join(data: &[u8], most: usize, inflated: &mut u64) -> Option<Vec<u8>> {
    let (archive, mut line) = (URL_SAFE_NO_PAD.decode(data).ok()?, Vec::new());
    let read = GzDecoder::new(&archive[..]).take(most as u64 + 1).read_to_end(&mut line);
    *inflated += line.len() as u64;
    read.is_ok_and(|length| length <= most).then_some(line)
}

pub struct Part<'a> {
    /// The name that the parts of one line share.
    pub line: &'a str,
    /// From 1 to `count`.
    pub number: u16,
    pub count: u16,
    pub data: &'a str,
}

impl<'a> Part<'a> {
    /// `text` is what follows `PART_START`. `None` if the part is cut or damaged.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let end = text.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"-_:".contains(byte))?;
        let mut fields = str::from_utf8(&text[..end]).ok()?.splitn(4, ':');
        let (line, number, count) = (fields.next()?, fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let is_sound = text[end] == b'.' && line.len() <= LONGEST_NAME && (1..=count).contains(&number);
        fields.next().filter(|_| is_sound).map(|data| Self { line, number, count, data })
    }
}
