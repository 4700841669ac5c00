//! Which lines are read: those with some labels that overlap a range of time. An interval counts whole.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::range::{Bounds, Range};
use crate::model::line::record::{Origin, Record};
use crate::model::shorten;

const HOST: &str = "host";
const MOST_SUGGESTIONS: usize = 8;

/// As lib/cli/recordings.js gives it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Selection {
    #[serde(default, rename = "where")]
    pub labels: Vec<(String, String)>,
    #[serde(flatten)]
    pub bounds: Bounds,
}

fn label<'a>(origin: &'a Origin, name: &str) -> Option<&'a String> {
    origin.labels.get(name).or(origin.host.as_ref().filter(|_| name == HOST))
}

#[derive(Clone, Default)]
pub struct Filter {
    /// A line needs each label, with any of its values.
    wanted: BTreeMap<String, Vec<String>>,
    /// It also has the extent of the lines with those labels.
    pub range: Range,
    has_matched: bool,
    has_admitted: bool,
    /// What lines had instead.
    found: BTreeSet<String>,
}

impl Filter {
    pub fn new(labels: &[(String, String)], (since, until): (Option<f64>, Option<f64>)) -> Self {
        let mut filter = Self { range: Range { since, until, ..Range::default() }, ..Self::default() };
        for (name, value) in labels {
            filter.wanted.entry(name.clone()).or_default().push(value.clone());
        }
        filter
    }

    pub fn admits(&mut self, record: &Record) -> bool {
        let origin = &record.origin;
        if !self.wanted.iter().all(|(name, values)| label(origin, name).is_some_and(|value| values.contains(value))) {
            self.note_other(origin);
            return false;
        }
        self.has_matched = true;
        let (range, from, to) = (&mut self.range, record.from, record.seen_until());
        (range.recorded_from, range.recorded_to) = (range.recorded_from.min(from), range.recorded_to.max(to));
        let overlaps = range.since.is_none_or(|since| to > since) && range.until.is_none_or(|until| from < until);
        self.has_admitted |= overlaps;
        overlaps
    }

    fn note_other(&mut self, origin: &Origin) {
        if self.has_matched || self.found.len() > MOST_SUGGESTIONS {
            return;
        }
        let pair = |name: &String| match label(origin, name) {
            Some(value) => format!("{name}={}", shorten::name(value)),
            None => format!("no label {name}"),
        };
        self.found.insert(Vec::from_iter(self.wanted.keys().map(pair)).join(" with "));
    }

    /// If there were lines, and none had the labels.
    pub fn why_none_matched(&self) -> Option<String> {
        (!self.has_matched && !self.found.is_empty()).then_some(())?;
        let found = Vec::from_iter(self.found.iter().take(MOST_SUGGESTIONS).map(String::as_str)).join(", ");
        let more = if self.found.len() > MOST_SUGGESTIONS { " and more" } else { "" };
        Some(format!("no recording has {}; found {found}{more}", self.wanted_text()))
    }

    /// If some lines had the labels, and none of those lay in the range.
    pub fn why_none_in_range(&self) -> Option<String> {
        let with = if self.wanted.is_empty() { String::new() } else { format!(" with {}", self.wanted_text()) };
        (self.has_matched && !self.has_admitted).then(|| format!("nothing was recorded in that time{with}"))
    }

    fn wanted_text(&self) -> String {
        let pairs = self.wanted.iter().map(|(name, values)| format!("{name}={}", values.join(" or ")));
        Vec::from_iter(pairs).join(" with ")
    }
}
