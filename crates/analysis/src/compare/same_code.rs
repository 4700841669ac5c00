//! Tells whether two frames are the same function, when the code was edited and perhaps deployed elsewhere in between.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::snapshot::Span;
use crate::model::stack::{ANONYMOUS, Frame};

const ANONYMOUS_MOVES_AT_MOST: u32 = 30;
/// Of one name, as `index.js` has many.
const MOST_NAMESAKES: usize = 64;

/// The directories that the application lay in, before and after. Both are empty if it has not moved.
pub struct Roots([String; 2]);

fn path(frame: &Frame) -> &str {
    frame.file.strip_prefix("file://").unwrap_or(&frame.file)
}

/// What is left of two paths without the folders and name that they end in alike.
fn differing_starts<'a>(before: &'a str, after: &'a str) -> [&'a str; 2] {
    let shared = before.rsplit('/').zip(after.rsplit('/')).take_while(|(a, b)| a == b);
    let length: usize = shared.map(|(part, _)| part.len() + 1).sum();
    [before, after].map(|path| &path[..path.len().saturating_sub(length)])
}

impl Roots {
    /// Each two files of one name vote for the directories that would make them one file.
    pub fn of(spans: [Span; 2]) -> Self {
        let [before, after] = spans.map(|span| {
            let mut by_name = BTreeMap::<&str, BTreeSet<&str>>::new();
            for frame in span.newer.stacks().flat_map(|stack| stack.frames()).filter(|frame| !frame.is_nodes()) {
                if let Some((_, name)) = path(frame).rsplit_once('/') {
                    by_name.entry(name).or_default().insert(path(frame));
                }
            }
            by_name
        });
        let mut votes = BTreeMap::<[&str; 2], usize>::new();
        for (name, old_paths) in &before {
            for new in after.get(name).into_iter().flatten().take(MOST_NAMESAKES) {
                for old in old_paths.iter().take(MOST_NAMESAKES) {
                    *votes.entry(differing_starts(old, new)).or_default() += 1;
                }
            }
        }
        let winner =
            votes.into_iter().max_by_key(|&([old, new], count)| (count, std::cmp::Reverse(old.len() + new.len())));
        Self(winner.map_or(["", ""], |(roots, _)| roots).map(str::to_owned))
    }

    fn is_same_file(&self, before: &Frame, after: &Frame) -> bool {
        let alike = |a: Option<&str>, b: Option<&str>| a.is_some() && a == b;
        path(before) == path(after)
            || alike(before.path_in_dependency(), after.path_in_dependency())
            || alike(path(before).strip_prefix(&self.0[0]), path(after).strip_prefix(&self.0[1]))
    }

    pub fn is_same(&self, before: &Frame, after: &Frame) -> bool {
        before.function == after.function
            && self.is_same_file(before, after)
            && (&*before.function != ANONYMOUS || before.line.abs_diff(after.line) <= ANONYMOUS_MOVES_AT_MOST)
    }
}
