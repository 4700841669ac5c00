//! Finds the records in text as it comes back from log pipelines and editors.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, Read};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::limits::Expansion;
use super::logged::{LoggedLines, is_summary, parts_in};
use super::merge::{Merge, Outcome};
use super::overlaps::Overlaps;
use super::selection::Filter;
use super::text::text_of;
use super::{unknown, version_1};
use crate::model::line::log_parts::{self, PART_START, Part};
use crate::model::line::record::{FORMAT, LINE_START, Record, VERSION};

pub const LONGEST_LINE: usize = 4 << 20;
pub(super) const REFORMATTED: &str =
    "reformatted over several lines or into an array (undo that with `jq -c .` or `jq -c '.[]'`)";
/// Ends the one refusal that also holds for a file inside a directory.
pub(super) const UPGRADE: &str = "upgrade loopscope";
pub(super) const ONLY_SUMMARIES: &str = "this log has only loopscope's summaries, which cannot be merged; \
    start({ logger, recordToLog: true }) also logs a recording";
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
    pub abandoned_archives: u64,
    /// Found in a directory. A file with an overlong line is one, if records came before that line.
    pub unreadable: u64,
    pub first_unreadable: Option<String>,
    pub unknown_phase_blockers: u64,
    pub reformatted_records: u64,
}

impl Skipped {
    fn note_damage(&mut self, place: impl ToString) {
        self.damaged_lines += 1;
        self.first_damaged.get_or_insert_with(|| place.to_string());
    }

    pub(super) fn note_unreadable(&mut self, reason: String) {
        self.unreadable += 1;
        self.first_unreadable.get_or_insert(reason);
    }
}

/// A file's name, and a line of it.
#[derive(Clone, Copy)]
struct Place<'a>(&'a str, u64);

impl fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.0, self.1)
    }
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

fn is_current(record: &Record) -> bool {
    record.format == FORMAT && record.version == VERSION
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

/// Whether any line, of any length or version, names the format. A file that expands past the limit might.
pub fn holds_records(source: impl Read) -> io::Result<bool> {
    const NAMES: [&[u8]; 3] = [br#""format":"loopscope""#, br#""format": "loopscope""#, PART_START.as_bytes()];
    let (consumed, mut expansion, mut seen) = (Cell::new(0), Expansion::default(), Vec::new());
    let mut text = text_of(source, &consumed);
    loop {
        seen.drain(..seen.len().saturating_sub(NAMES[1].len()));
        let read = text.by_ref().take(1 << 16).read_to_end(&mut seen);
        if expansion.check().is_err() || NAMES.iter().any(|name| memmem::find(&seen, name).is_some()) {
            return Ok(true);
        }
        match read {
            Err(error) if error.raw_os_error().is_some() => return Err(error),
            Ok(0) | Err(_) => return Ok(false),
            Ok(length) => (expansion.input, expansion.text) = (consumed.get(), expansion.text + length as u64),
        }
    }
}

/// Where records go. One that is of no interest counts as merged.
pub trait Sink {
    fn add(&mut self, record: &Record) -> Outcome;

    /// The bytes that it has expanded histograms to.
    fn inflated(&self) -> u64;
}

impl Sink for Merge {
    fn add(&mut self, record: &Record) -> Outcome {
        Merge::add(self, record)
    }

    fn inflated(&self) -> u64 {
        Merge::inflated(self)
    }
}

pub struct Reader<S = Merge> {
    pub merge: S,
    pub skipped: Skipped,
    /// Whole records, repeated ones included.
    pub(super) records: u64,
    pub(super) has_summaries: bool,
    pub filter: Filter,
    pub(super) overlaps: Overlaps,
    logged: LoggedLines,
    parts: u64,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new(Merge::default())
    }
}

impl<S: Sink> Reader<S> {
    pub fn new(merge: S) -> Self {
        let (skipped, filter, overlaps, logged) = Default::default();
        Self { merge, skipped, records: 0, has_summaries: false, filter, overlaps, logged, parts: 0 }
    }

    /// After the last file, since a log can be rotated between two parts of a line.
    pub fn give_up_on_parts(&mut self) {
        self.logged.give_up().into_iter().for_each(|place| self.skipped.note_damage(place));
    }

    /// Returns the number of whole records, repeated ones included.
    pub fn read(&mut self, name: &str, source: impl Read, progress: &mut dyn FnMut()) -> Result<u64, String> {
        let (consumed, mut expansion) = (Cell::new(0), Expansion::default());
        let mut text = text_of(source, &consumed);
        let (mut line, records_before) = (Vec::new(), self.records);
        let (parts_before, foreign_before) = (self.parts, self.skipped.foreign_lines);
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
                Ok(length) => {
                    (expansion.input, expansion.text) = (consumed.get(), expansion.text + length as u64);
                    let read = expansion
                        .check()
                        .and_then(|()| self.read_line(Place(name, number), line.trim_ascii(), &mut expansion));
                    read.map_err(|reason| format!("{name}:{number}: {reason}"))?;
                }
                // A cut or damaged archive: what came before the damage still counts.
                Err(error) if error.raw_os_error().is_none() => {
                    self.skipped.note_damage(Place(name, number));
                    self.skipped.abandoned_archives += u64::from(error.kind() != io::ErrorKind::UnexpectedEof);
                    break;
                }
                Err(error) => return Err(format!("{name}:{number}: {error}")),
            }
            if number % LINES_PER_PROGRESS == 0 {
                progress();
            }
        }
        if self.parts > parts_before {
            // A log is meant to have other lines.
            self.skipped.foreign_lines = foreign_before;
        }
        Ok(self.records - records_before)
    }

    fn merge_record(&mut self, record: &Record, expansion: &mut Expansion) -> Result<Outcome, String> {
        expansion.admit(record)?;
        if !record.has_sound_instants() {
            return Ok(Outcome::Damaged);
        }
        if !self.filter.admits(record) {
            return Ok(Outcome::Merged);
        }
        if self.overlaps.repeats(record) {
            return Ok(Outcome::Duplicate);
        }
        let inflated_before = self.merge.inflated();
        let outcome = self.merge.add(record);
        if outcome == Outcome::Merged {
            self.overlaps.add(record);
        }
        expansion.histograms += self.merge.inflated() - inflated_before;
        Ok(outcome)
    }

    /// Slower, so it is tried only on a record that is not of this version as it stands.
    fn merge_rewritten(&mut self, text: &[u8], expansion: &mut Expansion) -> Result<Outcome, String> {
        let Some(mut line) = parse_start(text).and_then(version_1::migrate) else { return Ok(Outcome::Damaged) };
        let blockers = unknown::remove_from(&mut line);
        let Some(record) = Record::deserialize(&line).ok().filter(is_current) else { return Ok(Outcome::Damaged) };
        let outcome = self.merge_record(&record, expansion)?;
        self.skipped.unknown_phase_blockers += if outcome == Outcome::Merged { blockers } else { 0 };
        Ok(outcome)
    }

    /// `None` if the text has no whole header of ours.
    fn merge_piece(&mut self, text: &[u8], expansion: &mut Expansion) -> Result<Option<Outcome>, String> {
        if let Some(record) = parse_start(text).filter(is_current) {
            return self.merge_record(&record, expansion).map(Some);
        }
        match parse_start::<Header>(text).filter(|header| header.format == FORMAT) {
            Some(Header { version, .. }) if version > VERSION => Err(format!(
                "format version {version} is newer than version {VERSION}, which this loopscope reads; {UPGRADE}"
            )),
            Some(_) => self.merge_rewritten(text, expansion).map(Some),
            None => Ok(None),
        }
    }

    fn count(&mut self, outcome: Outcome, place: Place) {
        match outcome {
            Outcome::Merged => self.records += 1,
            Outcome::Duplicate => {
                self.records += 1;
                self.skipped.duplicates += 1;
            }
            Outcome::Damaged => self.skipped.note_damage(place),
        }
    }

    fn read_part(&mut self, place: Place, part: &Part, expansion: &mut Expansion) -> Result<(), String> {
        self.parts += 1;
        let whole = self.logged.add(part, || place.to_string());
        self.logged.make_room().into_iter().for_each(|place| self.skipped.note_damage(place));
        let Some(data) = whole else { return Ok(()) };
        let line = log_parts::join(data.as_bytes(), LONGEST_LINE, &mut expansion.text).unwrap_or_default();
        expansion.check()?;
        match self.merge_piece(&line, expansion)? {
            // A log is meant to have the lines of a hang twice.
            Some(Outcome::Merged | Outcome::Duplicate) => self.records += 1,
            Some(Outcome::Damaged) | None => self.skipped.note_damage(place),
        }
        Ok(())
    }

    fn read_foreign(&mut self, place: Place, text: &[u8], expansion: &mut Expansion) -> Result<(), String> {
        self.skipped.foreign_lines += 1;
        self.has_summaries = self.has_summaries || is_summary(text);
        for part in parts_in(text) {
            match part {
                Some(part) => self.read_part(place, &part, expansion)?,
                None => self.skipped.note_damage(place),
            }
        }
        Ok(())
    }

    fn read_line(&mut self, place: Place, line: &[u8], expansion: &mut Expansion) -> Result<(), String> {
        if line.is_empty() {
            return Ok(());
        }
        for piece in pieces(line) {
            match self.merge_piece(piece, expansion)? {
                Some(outcome) => self.count(outcome, place),
                None if begins_like_a_record(piece) => self.skipped.note_damage(place),
                None if is_reformatted(piece) => self.skipped.reformatted_records += 1,
                None => self.read_foreign(place, piece, expansion)?,
            }
        }
        Ok(())
    }
}
