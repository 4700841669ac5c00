//! Did a change make the loop worse? docs/refactoring.md explains the method.

mod changes;
mod new_blockers;
mod statistics;
mod units;
mod wording;

use serde::Serialize;

use crate::model::incident::Blocker;
use crate::recording::read::Reader;
use crate::recording::report::notes;
use changes::Change;
use units::Unit;

/// In rising order of precedence: one regressed figure outweighs any number of improved ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Unchanged,
    Improved,
    Inconclusive,
    Regressed,
}

#[derive(Debug, Serialize)]
pub struct SampleSizes {
    unit: Unit,
    before: usize,
    after: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub verdict: Verdict,
    pub summary: Vec<String>,
    pub warnings: Vec<String>,
    pub evidence: SampleSizes,
    pub changes: Vec<Change>,
    pub new_blockers: Vec<Blocker>,
}

fn overall(changes: &[Change]) -> Verdict {
    let verdicts = changes.iter().filter(|change| change.decides).map(|change| change.verdict);
    match verdicts.max() {
        // A machine that was disturbed during the baseline can make a starving loop look better.
        Some(Verdict::Improved) if changes.iter().any(Change::is_rise_in_large_drains) => Verdict::Inconclusive,
        verdict => verdict.unwrap_or(Verdict::Inconclusive),
    }
}

pub fn compare(readers: [&Reader; 2]) -> Comparison {
    let merges = readers.map(|reader| &reader.merge);
    let snapshots = merges.map(|merge| merge.snapshot());
    let spans = snapshots.each_ref().map(|snapshot| snapshot.whole());
    let (unit, units) = units::units(merges);
    let new_blockers = new_blockers::new_blockers(spans[0], spans[1]);

    let sides = wording::SIDES.into_iter().zip(&units).filter(|_| unit == Unit::Interval);
    let shortfalls: Vec<String> = sides.filter_map(|(side, units)| wording::shortfall(side, units)).collect();
    let (verdict, changes, summary) = if shortfalls.is_empty() {
        let changes = changes::changes(unit, &units, merges[0].features().shared_with(merges[1].features()));
        let verdict = overall(&changes);
        let summary = wording::summary(verdict, unit, &changes, &new_blockers, spans);
        (verdict, changes, summary)
    } else {
        (Verdict::Inconclusive, Vec::new(), shortfalls)
    };

    let mut warnings = wording::warnings(merges, spans, &units, verdict);
    for (side, reader) in ["Before", "After"].into_iter().zip(readers) {
        warnings.extend(notes(&reader.merge, &reader.skipped).into_iter().map(|note| format!("{side}: {note}")));
    }
    let evidence = SampleSizes { unit, before: units[0].len(), after: units[1].len() };
    Comparison { verdict, summary, warnings, evidence, changes, new_blockers }
}

#[cfg(test)]
mod tests;
