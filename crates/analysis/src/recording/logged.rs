//! Puts together the lines that came through a log. Their parts may be in any order, among those of other processes.

use std::collections::{BTreeMap, HashMap, VecDeque};

use memchr::memmem;

use crate::model::line::log_parts::{PART_START, Part};

const MOST_LINES: usize = 4096;
const MOST_BYTES: usize = 32 << 20;
/// What a part takes up beside its data.
const PART_OVERHEAD: usize = 64;
/// The summary's message, which every format shows, and the `event` of the other records.
const SUMMARY_MARKS: [&str; 4] = ["event loop metrics", "loopscope.stall", "loopscope.alert", "loopscope.hang"];

/// `None` stands for a damaged one.
pub fn parts_in(text: &[u8]) -> impl Iterator<Item = Option<Part<'_>>> {
    let starts = Vec::from_iter(memmem::find_iter(text, PART_START));
    let ends = Vec::from_iter(starts.iter().skip(1).copied().chain([text.len()]));
    starts.into_iter().zip(ends).map(|(start, end)| Part::parse(&text[start + PART_START.len()..end]))
}

pub fn is_summary(text: &[u8]) -> bool {
    SUMMARY_MARKS.iter().any(|mark| memmem::find(text, mark.as_bytes()).is_some())
}

#[derive(Default)]
struct Line {
    /// The file and line of the first part that came.
    place: String,
    parts: BTreeMap<u16, String>,
    /// Then a part that the log has twice is no sign of loss.
    was_whole: bool,
}

#[derive(Default)]
pub struct LoggedLines {
    lines: HashMap<String, Line>,
    /// Oldest first.
    names: VecDeque<String>,
    bytes: usize,
}

impl LoggedLines {
    /// Gives the data of the line that this part completes.
    pub fn add(&mut self, part: &Part, place: impl FnOnce() -> String) -> Option<String> {
        let line = self.lines.entry(part.line.to_owned()).or_insert_with_key(|name| {
            self.names.push_back(name.clone());
            Line { place: place(), ..Line::default() }
        });
        line.parts.entry(part.number).or_insert_with(|| {
            self.bytes += part.data.len() + PART_OVERHEAD;
            part.data.to_owned()
        });
        (line.parts.len() >= part.count.into()).then_some(())?;
        line.was_whole = true;
        let parts = std::mem::take(&mut line.parts);
        self.bytes -= size_of_parts(&parts);
        Some(parts.into_values().collect())
    }

    /// Drops the oldest lines until the rest fit, and gives the places of those that lacked a part.
    pub fn make_room(&mut self) -> Vec<String> {
        self.drop_while(|lines| lines.names.len() > MOST_LINES || lines.bytes > MOST_BYTES)
    }

    /// Likewise for all.
    pub fn give_up(&mut self) -> Vec<String> {
        self.drop_while(|_| true)
    }

    fn drop_while(&mut self, must_drop: impl Fn(&Self) -> bool) -> Vec<String> {
        let mut places = Vec::new();
        while must_drop(self)
            && let Some(line) = self.names.pop_front().and_then(|name| self.lines.remove(&name))
        {
            self.bytes -= size_of_parts(&line.parts);
            places.extend((!line.was_whole).then_some(line.place));
        }
        places
    }
}

fn size_of_parts(parts: &BTreeMap<u16, String>) -> usize {
    parts.values().map(|data| data.len() + PART_OVERHEAD).sum()
}
