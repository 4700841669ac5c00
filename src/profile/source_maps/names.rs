//! The original names of functions that a minifier or a bundler has renamed. A map names identifiers, not
//! functions, so the script's text says which of them define one.

use std::collections::HashMap;

use sourcemap::SourceMap;

use crate::model::stack::Place;

/// For each generated name, where it is defined and the index of its original name, in the script's order.
#[derive(Default)]
pub struct Definitions(HashMap<Box<str>, Vec<(Place, u32)>>);

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

/// `function f(`, `class f`, `f = function`, `f: async`, `f = (a) =>` or `f = a =>`.
fn defines_function(before: &str, after: &str) -> bool {
    let ends_in = |keyword| {
        before.trim_end_matches([' ', '*']).strip_suffix(keyword).is_some_and(|rest| !rest.ends_with(is_in_name))
    };
    if ends_in("function") || ends_in("class") {
        return true;
    }
    let Some(value) = after.trim_start().strip_prefix(['=', ':']).map(str::trim_start) else { return false };
    let (word, rest) = value.split_at(value.find(|character| !is_in_name(character)).unwrap_or(value.len()));
    let after_parameters = match rest.strip_prefix('(').filter(|_| word.is_empty()) {
        Some(inside) => inside.bytes().take(256).position(|byte| byte == b')').map_or("", |end| &inside[end + 1..]),
        None => rest,
    };
    matches!(word, "function" | "async" | "class") || after_parameters.trim_start().starts_with("=>")
}

impl Definitions {
    pub fn find(map: &SourceMap, script: &str) -> Self {
        let (mut found, mut lines) = (Self::default(), script.split('\n'));
        // Tokens are in order, and count columns in UTF-16 units.
        let (mut lines_read, mut line, mut units, mut bytes) = (0, "", 0, 0);
        for token in map.tokens().filter(|token| token.has_name()) {
            if let Some(skipped) = token.get_dst_line().checked_sub(lines_read) {
                let Some(next) = lines.nth(skipped as usize) else { break };
                (lines_read, line, units, bytes) = (token.get_dst_line() + 1, next, 0, 0);
            }
            while let Some(character) = line[bytes..].chars().next().filter(|_| units < token.get_dst_col()) {
                (units, bytes) = (units + character.len_utf16() as u32, bytes + character.len_utf8());
            }
            let (before, rest) = line.split_at(bytes);
            let (name, after) = rest.split_at(rest.find(|character| !is_in_name(character)).unwrap_or(rest.len()));
            if !name.is_empty() && defines_function(before, after) {
                found.0.entry(name.into()).or_default().push(((lines_read, units + 1), token.get_name_id()));
            }
        }
        found
    }

    /// That of the nearest definition before the place, which is the function's start or lies inside it.
    pub fn original(&self, name: &str, place: Place) -> Option<u32> {
        let all = self.0.get(name)?;
        all[..all.partition_point(|&(at, _)| at <= place)].last().map(|&(_, original)| original)
    }

    /// Roughly, in bytes.
    pub fn size(&self) -> usize {
        self.0.values().map(|places| 64 + size_of_val(&places[..])).sum()
    }
}
