//! The comparison in plain sentences.

use super::Verdict;
use super::changes::Change;
use super::units::{LEAST_INTERVALS, LEAST_RUNS, LEAST_TIME, Unit};
use crate::model::incident::Blocker;
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Span;
use crate::model::{MILLISECOND, SECOND, to_ms};
use crate::recording::merge::{Merge, is_same_detail};
use crate::recording::slices::Slice;

pub const SIDES: [&str; 2] = ["before", "after"];
/// Drains are the cause when they make this much of the growth. A drain also delays the work behind it,
/// which lengthens iterations that hold no drain.
const SHARE_OF_A_CAUSE: f64 = 0.25;
const TRAFFIC_MAY_DIFFER_BY: f64 = 1.25;

/// Three significant digits, or all before the point. lib/wording/format.js must agree.
fn number(value: f64) -> String {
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

fn moved(change: &Change) -> String {
    let Change { label, unit, before, after, low, high, .. } = change;
    let unit = if unit.is_empty() { String::new() } else { format!(" {unit}") };
    let signed = |value: f64| format!("{}{}", if value >= 1e-6 { "+" } else { "" }, number(value));
    let direction = if after > before { "rose" } else { "fell" };
    let (before, after, low, high) = (number(*before), number(*after), signed(*low), signed(*high));
    let movement =
        if before == after { format!("stayed at {after}") } else { format!("{direction} from {before} to {after}") };
    format!("{label} {movement}{unit} (95% confidence: {low} to {high}{unit})")
}

fn sentence(text: &str) -> String {
    format!("{}{}.", text[..1].to_uppercase(), &text[1..])
}

/// What a side lacks, if it has too little to be judged.
pub fn shortfall(side: &str, units: &[Slice]) -> Option<String> {
    let (seconds, least_seconds) =
        (units.iter().map(Slice::elapsed).sum::<f64>() / SECOND as f64, LEAST_TIME / SECOND as f64);
    let missing = LEAST_INTERVALS.saturating_sub(units.len());
    let more_seconds = (missing as f64 * seconds / units.len().max(1) as f64).max(least_seconds - seconds).ceil();
    (missing > 0 || seconds < least_seconds).then(|| {
        format!(
            "Too little data {side}: {} of the {LEAST_INTERVALS} active intervals needed, and {} s of at least \
             {least_seconds} s. Record about {more_seconds} s more.",
            units.len().min(LEAST_INTERVALS),
            number(seconds),
        )
    })
}

fn undecided(change: &Change, unit: Unit) -> String {
    let remedy = match (change.units_needed.filter(|&times| times < 20.0), unit) {
        (Some(times), Unit::Run) => format!("about {} times as many runs", times.ceil().max(2.0)),
        (Some(times), Unit::Interval) => {
            format!("recordings about {} times as long, or {LEAST_RUNS} runs a side,", times.ceil().max(2.0))
        }
        (None, Unit::Run) => "at least twice as many runs, under steadier load,".to_owned(),
        (None, Unit::Interval) => format!("{LEAST_RUNS} or more runs a side"),
    };
    format!("{} That is within the noise; {remedy} would narrow it.", sentence(&moved(change)))
}

fn mixed(changes: &[Change]) -> Option<String> {
    let better = changes.iter().find(|change| change.decides && change.verdict == Verdict::Improved)?;
    let worse = changes.iter().find(|change| change.is_rise_in_large_drains())?;
    let both = sentence(&format!("{}, but {}", moved(better), moved(worse)));
    Some(format!("{both} Record {LEAST_RUNS} more runs a side, in turns."))
}

/// How much a series grew: by its long values for a rise in lag, and otherwise by its share of time.
fn growth([before, after]: [Span; 2], series: Series, by_tail: bool) -> f64 {
    let weight = |span: Span| {
        let squares = || span.added(series).buckets().map(|(value, count)| (value as f64).powi(2) * count as f64).sum();
        (if by_tail { squares() } else { span.total(series) as f64 }) / span.elapsed().max(1) as f64
    };
    weight(after) - weight(before)
}

fn which_phase(spans: [Span; 2], by_tail: bool) -> Option<String> {
    let grew = |phase: &Phase| growth(spans, phase.series(), by_tail);
    let measured = spans.iter().all(|span| span.newer.features.six_phases);
    let phase = Phase::ALL.into_iter().max_by(|a, b| grew(a).total_cmp(&grew(b)))?;
    (measured && grew(&phase) > 0.0).then(|| format!("The growth is mostly in the {} phase.", phase.name()))
}

fn whether_microtasks(spans: [Span; 2], by_tail: bool, changes: &[Change]) -> Option<String> {
    let mut of_drains = changes.iter().filter(|change| change.metric.starts_with("microtasks")).peekable();
    of_drains.peek()?;
    let grew = |series| growth(spans, series, by_tail);
    if grew(Series::Drains) <= SHARE_OF_A_CAUSE * grew(Series::Busy).max(0.0) {
        return Some("It is not microtasks: drains account for little of the growth.".to_owned());
    }
    let evidence = of_drains.filter(|change| change.verdict == Verdict::Regressed);
    Some(match evidence.min_by_key(|change| change.is_rise_in_large_drains() != by_tail) {
        Some(change) => format!("It is microtasks: {}.", moved(change)),
        None => "It is microtasks: drains grew longer.".to_owned(),
    })
}

fn name(blocker: &Blocker) -> String {
    let frame = &blocker.frame;
    let mut callers = blocker
        .caller
        .iter()
        .chain(blocker.stack.frames())
        .filter(|other| !other.is_nodes() && other.function != frame.function);
    let caller = callers.next().map_or(String::new(), |caller| format!(", called from {},", caller.function));
    let (mean, file) =
        (number(blocker.total_ms / blocker.count.max(1) as f64), frame.file.rsplit('/').next().unwrap_or_default());
    let held = match blocker.count {
        1 => format!("once for {mean} ms"),
        count => format!("{count} times for {mean} ms each"),
    };
    format!("{} ({file}:{}){caller} held the loop {held}", frame.function, frame.line)
}

pub fn summary(
    verdict: Verdict,
    unit: Unit,
    changes: &[Change],
    new_blockers: &[Blocker],
    spans: [Span; 2],
) -> Vec<String> {
    let reasons: Vec<&Change> = changes.iter().filter(|change| change.decides && change.verdict == verdict).collect();
    let mut sentences: Vec<String> = match verdict {
        Verdict::Unchanged => vec!["Lag, stalls and busy time did not move by enough to matter.".to_owned()],
        Verdict::Inconclusive if reasons.is_empty() => mixed(changes).into_iter().collect(),
        Verdict::Inconclusive => reasons.iter().take(1).map(|change| undecided(change, unit)).collect(),
        Verdict::Regressed | Verdict::Improved => {
            reasons.iter().take(2).map(|change| sentence(&moved(change))).collect()
        }
    };
    if verdict == Verdict::Regressed {
        let by_tail = reasons.iter().any(|change| !change.metric.starts_with("busy"));
        sentences.extend(which_phase(spans, by_tail));
        sentences.extend(whether_microtasks(spans, by_tail, changes));
    }
    let notable = new_blockers.iter().take(3).filter(|blocker| blocker.total_ms * 5.0 >= new_blockers[0].total_ms);
    sentences.extend(notable.map(|blocker| format!("New blocker: {}.", name(blocker))));
    sentences
}

/// Differences between the two sides that could be mistaken for an effect of the change.
pub fn warnings(merges: [&Merge; 2], spans: [Span; 2], units: &[Vec<Slice>; 2], verdict: Verdict) -> Vec<String> {
    let mut warnings = Vec::new();
    let [rate_before, rate_after] = units.each_ref().map(|slices| {
        let seconds = slices.iter().map(Slice::elapsed).sum::<f64>().max(1.0) / SECOND as f64;
        slices.iter().map(|slice| slice.requests).sum::<f64>() / seconds
    });
    if rate_before.max(rate_after) > (rate_before.min(rate_after) * TRAFFIC_MAY_DIFFER_BY).max(1.0) {
        let (before, after) = (number(rate_before), number(rate_after));
        warnings.push(format!(
            "Traffic differs: {before} requests a second for each thread before, {after} after. Lag grows with load."
        ));
    }
    let [node_before, node_after] =
        merges.map(|merge| merge.node_versions.iter().cloned().collect::<Vec<_>>().join(", "));
    if node_before != node_after {
        warnings.push(format!("The Node version differs: {node_before} before, {node_after} after."));
    }
    if !is_same_detail(merges[0].features(), merges[1].features()) {
        warnings.push(
            "`detail` differs, which changes the cost of monitoring; only what both sides measured is compared."
                .to_owned(),
        );
    }
    let [longest_before, longest_after] = spans.map(|span| span.max(Series::Busy));
    if verdict != Verdict::Regressed && longest_after / 4 > longest_before.max(50 * MILLISECOND) {
        let (before, after) = (number(to_ms(longest_before)), number(to_ms(longest_after)));
        warnings.push(format!("The longest block grew from {before} to {after} ms, too rarely to decide the verdict."));
    }
    warnings
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_read_as_in_javascript() {
        let examples: Vec<(f64, String)> =
            serde_json::from_str(include_str!("../../test/fixtures/numbers.json")).unwrap();
        for (value, text) in examples {
            assert_eq!(super::number(value), text, "{value}");
        }
    }
}
