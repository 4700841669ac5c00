//! Numbers, changes and places in the code, as parts of sentences.

use crate::compare::changes::Change;
use crate::compare::figures::Kind;
use crate::model::incident::Blocker;
use crate::model::stack::{ANONYMOUS, Frame, Stack};
use crate::recording::hangs::Hang;

pub const SIDES: [&str; 2] = ["before", "after"];
const MOST_LISTED: usize = 3;

/// Three significant digits, or all before the point. lib/wording/format.js must agree.
pub fn number(value: f64) -> String {
    if value.abs() < 1e-6 {
        return "0".to_owned();
    }
    if value.abs() < 100.0 {
        // An exact half goes away from zero, as in JavaScript; `format!` alone would take the even digit.
        let nudged = if (value * 1024.0).fract() == 0.0 { value * (1.0 + f64::EPSILON) } else { value };
        return format!("{nudged:.2e}").parse().unwrap_or(value).to_string();
    }
    let mut text = value.round().to_string();
    for at in (1 + usize::from(value < 0.0)..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

pub fn percent(share: f64) -> String {
    format!("{}%", number(100.0 * share))
}

/// With the change's unit.
pub fn amount(change: &Change, value: f64) -> String {
    match change.unit {
        _ if change.kind == Kind::Errors => percent(value),
        "" => number(value),
        unit => format!("{} {unit}", number(value)),
    }
}

pub fn moved(change: &Change) -> String {
    let bare = |value: f64| if change.kind == Kind::Errors { percent(value) } else { number(value) };
    let sign = |value: f64| if value >= 1e-6 { "+" } else { "" };
    let &Change { ref label, before, after, low, high, .. } = change;
    let movement = match if after > before { "rose" } else { "fell" } {
        _ if bare(before) == bare(after) => "stayed at".to_owned(),
        direction => format!("{direction} from {} to", bare(before)),
    };
    let interval = format!("{}{} to {}{}", sign(low), bare(low), sign(high), amount(change, high));
    format!("{label} {movement} {} (95% confidence: {interval})", amount(change, after))
}

/// `text` begins with words of ours.
pub fn sentence(text: &str) -> String {
    format!("{}{}.", text[..1].to_uppercase(), &text[1..])
}

pub fn listed(mut items: Vec<String>) -> String {
    if items.len() > MOST_LISTED + 1 {
        let more = items.split_off(MOST_LISTED).len();
        items.push(format!("{more} more"));
    }
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// With its folder, where the name alone says nothing.
pub fn file_name(frame: &Frame) -> &str {
    let path = frame.path_in_dependency().unwrap_or(&frame.file);
    let parts = if path.rsplit('/').next().is_some_and(|name| name.starts_with("index.")) { 2 } else { 1 };
    path.rmatch_indices('/').nth(parts - 1).map_or(path, |(at, _)| &path[at + 1..])
}

pub fn function_at(frame: &Frame) -> String {
    format!("{} ({}:{})", frame.function, file_name(frame), frame.line)
}

/// Leads with the application's function, which is the one to change.
pub fn code_in(stack: &Stack) -> Option<String> {
    let culprit = stack.culprit()?.frame();
    let lead = stack.caller().unwrap_or(culprit);
    let is_caller = |frame: &&Frame| {
        frame.owner() <= lead.owner() && frame.function != lead.function && &*frame.function != ANONYMOUS
    };
    let caller = stack.frames().skip_while(|&frame| frame != lead).find(is_caller);
    let called_from = caller.map(|caller| format!(", called from {}", caller.function));
    let busy_in = (lead != culprit).then(|| format!(", busy in {}", function_at(culprit)));
    Some(function_at(lead) + &called_from.unwrap_or_default() + &busy_in.unwrap_or_default())
}

pub fn blocker_name(blocker: &Blocker) -> String {
    let code = code_in(&blocker.stack).unwrap_or_else(|| function_at(&blocker.frame));
    let name = code + &blocker.route.as_ref().map_or(String::new(), |route| format!(", on {route}"));
    if name.contains("), ") { name + "," } else { name }
}

pub fn hung(hang: &Hang) -> String {
    let place = hang.stack.as_deref().and_then(code_in).map_or(String::new(), |code| format!(" in {code}"));
    let end = if hang.ended { "" } else { ", until its recording ended" };
    format!("hung for at least {} s{place}{end}", number(hang.blocked_ms / 1000.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_read_as_in_javascript() {
        let examples: Vec<(f64, String)> =
            serde_json::from_str(include_str!("../../../../../test/fixtures/numbers.json")).unwrap();
        for (value, text) in examples {
            assert_eq!(super::number(value), text, "{value}");
        }
    }
}
