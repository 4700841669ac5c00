//! Finds the records in text as it comes back from log pipelines and editors.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::format::{FORMAT, LINE_START, Record, VERSION};
use super::merge::{Merge, Outcome};

pub const LONGEST_LINE: usize = 4 << 20;
pub(super) const REFORMATTED: &str =
    "reformatted over several lines or into an array (undo that with `jq -c .` or `jq -c '.[]'`)";
/// Ends the one refusal that also holds for a file inside a directory.
pub(super) const UPGRADE: &str = "upgrade loopscope";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const LINES_PER_PROGRESS: u64 = 512;

/// What was read but not merged.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Skipped {
    pub foreign_lines: u64,
    pub damaged_lines: u64,
    /// File and line.
    pub first_damaged: Option<String>,
    pub duplicates: u64,
    /// Found in a directory, and holding no record.
    pub other_files: u64,
    /// Each is among the damaged lines too, but there is no telling how many more it held.
    #[serde(skip)]
    pub abandoned_archives: u64,
    /// Found in a directory. A file with an overlong line is one, if records came before that line.
    #[serde(skip)]
    pub unreadable: u64,
    #[serde(skip)]
    pub first_unreadable: Option<String>,
    #[serde(skip)]
    pub unknown_phase_blockers: u64,
    #[serde(skip)]
    pub reformatted_records: u64,
}

impl Skipped {
    fn note_damage(&mut self, name: &str, line: u64) {
        self.damaged_lines += 1;
        self.first_damaged.get_or_insert_with(|| format!("{name}:{line}"));
    }

    pub(super) fn note_unreadable(&mut self, reason: String) {
        self.unreadable += 1;
        self.first_unreadable.get_or_insert(reason);
    }

    pub fn describe(&self) -> Option<String> {
        let first = self.first_damaged.as_deref().unwrap_or_default();
        let kinds = [
            (self.damaged_lines, "damaged or cut line", format!(" (first at {first})")),
            (self.abandoned_archives, "archive", " from the damage onwards".to_owned()),
            (self.foreign_lines, "foreign line", String::new()),
            (self.duplicates, "repeated interval", String::new()),
            (self.other_files, "file", " with no records".to_owned()),
            (
                self.unreadable,
                "unreadable path",
                format!(" (first {})", self.first_unreadable.as_deref().unwrap_or_default()),
            ),
            (self.unknown_phase_blockers, "blocker", " in an unknown phase".to_owned()),
            (self.reformatted_records, "record", format!(" {REFORMATTED}")),
        ];
        let said = kinds.iter().filter(|(count, ..)| *count > 0);
        let parts: Vec<_> = said
            .map(|(count, kind, more)| format!("{count} {kind}{}{more}", if *count == 1 { "" } else { "s" }))
            .collect();
        (!parts.is_empty()).then(|| format!("Skipped {}.", parts.join(", ")))
    }
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

/// The records in a line. There may be a log prefix before one, or a cut record with another glued on.
fn pieces(line: &[u8]) -> Vec<&[u8]> {
    let has_version = |&start: &usize| line.get(start + LINE_START.len()).is_some_and(u8::is_ascii_digit);
    let mut starts: Vec<usize> = memmem::find_iter(line, LINE_START).filter(has_version).collect();
    if starts.is_empty() {
        return vec![line];
    }
    starts.push(line.len());
    starts.windows(2).map(|bounds| &line[bounds[0]..bounds[1]]).collect()
}

/// A lone brace is more likely to be the start of someone's pretty-printed JSON.
fn begins_like_a_record(piece: &[u8]) -> bool {
    piece.starts_with(LINE_START.as_bytes()) || (piece.len() > 1 && LINE_START.as_bytes().starts_with(piece))
}

/// Parses the object at the start of `text`, so that whatever was appended to a whole record does no harm.
fn parse_start<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Option<T> {
    // serde would also take an array for a struct.
    text.starts_with(b"{").then_some(())?;
    // Checking the text once is much faster than letting the parser check each string.
    let text = str::from_utf8(text).or_else(|error| str::from_utf8(&text[..error.valid_up_to()])).ok()?;
    T::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()
}

/// The line that names the format in a pretty-printed record, or an array of records.
fn is_reformatted(line: &[u8]) -> bool {
    line.starts_with(br#""format": "loopscope""#)
        || (line.starts_with(b"[{") && memmem::find(line, br#""format":"loopscope""#).is_some())
}

/// Where records go. One that is of no interest counts as merged.
pub trait Sink {
    fn add(&mut self, record: &Record) -> Outcome;
}

impl Sink for Merge {
    fn add(&mut self, record: &Record) -> Outcome {
        Merge::add(self, record)
    }
}

pub struct Reader<S = Merge> {
    pub merge: S,
    pub skipped: Skipped,
    /// Whole records, repeated ones included.
    pub(super) records: u64,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new(Merge::default())
    }
}

impl<S: Sink> Reader<S> {
    pub fn new(merge: S) -> Self {
        Self { merge, skipped: Skipped::default(), records: 0 }
    }

    /// Returns the number of whole records, repeated ones included.
    pub fn read(&mut self, name: &str, mut source: impl Read, progress: &mut dyn FnMut()) -> Result<u64, String> {
        let mut magic = Vec::new();
        source
            .by_ref()
            .take(GZIP_MAGIC.len() as u64)
            .read_to_end(&mut magic)
            .map_err(|error| format!("{name}: {error}"))?;
        let (is_gzip, source) = (magic == GZIP_MAGIC, BufReader::new(magic.as_slice().chain(source)));
        let bytes: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut text = BufReader::with_capacity(1 << 16, text);

        let (mut line, records_before) = (Vec::new(), self.records);
        for number in 1.. {
            line.clear();
            match text.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line) {
                Ok(0) => break,
                Ok(length) if length > LONGEST_LINE && !line.ends_with(b"\n") => {
                    let cause =
                        if is_reformatted(&line) { format!("; its records were {REFORMATTED}") } else { String::new() };
                    return Err(format!(
                        "{name}:{number}: the line is longer than the limit of {} MiB{cause}",
                        LONGEST_LINE >> 20
                    ));
                }
                Ok(_) => self.read_line(name, number, line.trim_ascii())?,
                // A cut or damaged archive: what came before the damage still counts.
                Err(error) if is_gzip && error.raw_os_error().is_none() => {
                    self.skipped.note_damage(name, number);
                    self.skipped.abandoned_archives += u64::from(error.kind() != io::ErrorKind::UnexpectedEof);
                    break;
                }
                Err(error) => return Err(format!("{name}:{number}: {error}")),
            }
            if number % LINES_PER_PROGRESS == 0 {
                progress();
            }
        }
        Ok(self.records - records_before)
    }

    pub(super) fn merge_record(&mut self, text: &[u8]) -> Option<Outcome> {
        let record = parse_start::<Record>(text).filter(|record| record.format == FORMAT && record.version == VERSION);
        record.map(|record| self.merge.add(&record))
    }

    /// Slower, so it is tried only on a record that did not parse as it stood.
    fn merge_known_parts(&mut self, text: &[u8]) -> Option<Outcome> {
        parse_start::<Header>(text).filter(|header| header.format == FORMAT)?;
        let mut record = parse_start(text)?;
        let blockers = super::unknown::remove_from(&mut record);
        let outcome = self.merge_record(record.to_string().as_bytes())?;
        self.skipped.unknown_phase_blockers += if outcome == Outcome::Merged { blockers } else { 0 };
        Some(outcome)
    }

    fn read_line(&mut self, name: &str, number: u64, line: &[u8]) -> Result<(), String> {
        for piece in pieces(line).into_iter().filter(|piece| !piece.is_empty()) {
            match self.merge_record(piece).or_else(|| self.merge_known_parts(piece)) {
                Some(Outcome::Merged) => self.records += 1,
                Some(Outcome::Duplicate) => {
                    self.records += 1;
                    self.skipped.duplicates += 1;
                }
                Some(Outcome::Damaged) => self.skipped.note_damage(name, number),
                None => match parse_start::<Header>(piece).filter(|header| header.format == FORMAT) {
                    Some(Header { version, .. }) if version > VERSION => {
                        return Err(format!(
                            "{name}:{number}: format version {version} is newer than version {VERSION}, which this \
                             loopscope reads; {UPGRADE}"
                        ));
                    }
                    Some(_) => self.skipped.note_damage(name, number),
                    None if begins_like_a_record(piece) => self.skipped.note_damage(name, number),
                    None if is_reformatted(piece) => self.skipped.reformatted_records += 1,
                    None => self.skipped.foreign_lines += 1,
                },
            }
        }
        Ok(())
    }
}
