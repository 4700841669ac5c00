//! Did a change make the service worse? docs/refactoring.md explains the method.

mod blockers;
mod changes;
mod conditions;
mod figures;
mod findings;
mod fleet;
mod ladder;
mod limits;
mod outcomes;
mod pair;
mod probes;
mod roles;
mod route_figures;
mod same_code;
mod set_aside;
pub mod side_by_side;
mod statistics;
mod steady;
mod sums;
mod survey;
mod warmup;

use serde::{Deserialize, Serialize};

use crate::model::incident::Blocker;
use crate::model::series::Series;
use crate::model::snapshot::Span;
use crate::model::to_ms;
use crate::recording::hangs::Hang;
use crate::recording::merge::Merge;
use crate::recording::read::{Reader, Sink, Skipped};
use crate::recording::report::notes;
use blockers::GrownBlocker;
use changes::{Change, Judge, decides};
use figures::Kind;
use findings::Finding;
use limits::{CheckedLimit, Limit};
use pair::{LEAST_RUNS, Pair, Peak};
use side_by_side::{Fleet, Overlap, SideBySide};
use steady::SteadyReading;
use survey::Survey;
use warmup::{Startup, Warmup};

/// Each takes the memory of a report.
const MOST_ROLES: usize = 8;
/// A hang is the change's if it lasted this many times as long as any block before.
const NEW_HANG: f64 = 2.0;

/// In rising order of precedence: one regressed figure outweighs any number of improved ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Unchanged,
    Improved,
    Inconclusive,
    Regressed,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Criteria {
    /// Without it, the end of warm-up is found.
    pub warmup_ms: Option<f64>,
    pub limits: Vec<Limit>,
    /// With it, the sides ran at the same time, and each process is a run.
    pub fleet: Option<Fleet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Unit {
    Run,
    Interval,
    Process,
}

#[derive(Debug, Serialize)]
pub struct SampleSizes {
    unit: Unit,
    before: usize,
    after: usize,
    #[serde(flatten)]
    overlap: Option<Overlap>,
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    /// By `--warmup`.
    given: bool,
    before: Startup,
    after: Startup,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub verdict: Verdict,
    pub summary: Vec<Finding>,
    pub warnings: Vec<Finding>,
    pub evidence: SampleSizes,
    pub warmup: LeftOut,
    pub changes: Vec<Change>,
    pub peaks: Vec<Peak>,
    pub limits: Vec<CheckedLimit>,
    pub new_hangs: Vec<Hang>,
    pub new_blockers: Vec<Blocker>,
    pub grown_blockers: Vec<GrownBlocker>,
}

/// The recordings of both sides, which are read twice.
pub trait Sides {
    /// Side 0 is before, and 1 after.
    fn read<S: Sink>(&mut self, side: usize, sink: S) -> Result<Reader<S>, String>;
}

pub struct Compared {
    pub comparison: Comparison,
    /// What the leading role's figures are of: its steady part, or everything if it has none.
    pub sides: [(Merge, Skipped); 2],
}

fn judge(pairs: &[&Pair]) -> Vec<Change> {
    let mut measured = Vec::from_iter(pairs.iter().map(|pair| pair.measure()));
    measured.iter_mut().skip(1).for_each(|figures| figures.retain(|figure| decides(figure.kind)));
    let comparisons = measured.iter().flatten().filter(|figure| decides(figure.kind)).count();
    let of_role = |(pair, figures): (&&Pair, Vec<_>)| {
        let has_longer_blocks = pair.blockers.has_longer_blocks();
        let judge = Judge { conditions: &pair.conditions, role: pair.role(), comparisons, has_longer_blocks };
        Vec::from_iter(figures.into_iter().map(|figure| judge.judge(figure)))
    };
    pairs.iter().zip(measured).flat_map(of_role).collect()
}

/// The after side's hangs: those that the change brought, and those that the old code had its like of.
fn hangs(surveys: [&Survey; 2], readings: &[SteadyReading; 2]) -> (Vec<Hang>, Vec<Hang>) {
    let [before, after] = [0, 1].map(|side| {
        let is_startup = |hang: &Hang| hang.ended && readings[side].is_in_warmup(&hang.run, hang.started_at);
        Vec::from_iter(surveys[side].whole.hangs().into_iter().filter(|hang| !is_startup(hang)))
    });
    let blocks = readings[0].roles.iter().map(|role| to_ms(role.merge.snapshot().tally(Series::Busy).max));
    let longest_before = blocks.chain(before.iter().map(|hang| hang.blocked_ms)).fold(0.0, f64::max);
    // How long a main thread stays hung is up to whoever kills it.
    let is_dead = |hang: &Hang| !hang.ended && hang.thread_id == 0;
    let died_before = before.iter().any(is_dead);
    after
        .into_iter()
        .partition(|hang| if is_dead(hang) { !died_before } else { hang.blocked_ms > NEW_HANG * longest_before })
}

fn overall(changes: &[Change], limits: &[CheckedLimit], new_hangs: &[Hang]) -> Verdict {
    let of_figures = changes.iter().filter(|change| change.decides).map(|change| change.verdict).max();
    if !new_hangs.is_empty() || limits.iter().any(|limit| limit.exceeded) {
        Verdict::Regressed
    } else if limits.iter().any(|limit| limit.value.is_none()) {
        of_figures.max(Some(Verdict::Inconclusive)).unwrap_or(Verdict::Inconclusive)
    } else {
        of_figures.unwrap_or(Verdict::Inconclusive)
    }
}

fn evidence(leading: &Pair, fleet: Option<SideBySide>) -> SampleSizes {
    let [before, after] = leading.sides;
    let (unit, before, after) = match before.census.zip(after.census) {
        Some((before, after)) => (Unit::Process, before.processes, after.processes),
        None if before.runs().min(after.runs()) >= LEAST_RUNS => (Unit::Run, before.runs(), after.runs()),
        None => (Unit::Interval, before.batches(), after.batches()),
    };
    SampleSizes { unit, before, after, overlap: fleet.map(|fleet| fleet.overlap) }
}

fn conclude(
    pairs: &[Pair],
    (new_hangs, old_hangs): (Vec<Hang>, Vec<Hang>),
    criteria: &Criteria,
    fleet: Option<SideBySide>,
) -> Comparison {
    let leading = &pairs[0];
    let compared = Vec::from_iter(pairs.iter().filter(|pair| leading.is_comparable() && pair.is_comparable()));
    let mut changes = judge(&compared);
    if let Some(fleet) = fleet {
        fleet::review(fleet, &mut changes, pairs);
    }
    // What was scraped gives the compared figures, and not all of a report's.
    let is_whole = |span: &Span| span.elapsed() > 0 && !fleet.is_some_and(SideBySide::is_scraped);
    let after = Vec::from_iter(pairs.iter().map(|pair| pair.spans()[1]).filter(is_whole));
    let limits = Vec::from_iter(criteria.limits.iter().map(|limit| limit.check(&after, &changes)));
    let verdict = overall(&changes, &limits, &new_hangs);
    // A figure that only explains has nothing to be guilty of, unless something is.
    for change in changes.iter_mut().filter(|change| !decides(change.kind) && change.verdict != Verdict::Unchanged) {
        if change.kind == Kind::Describes || (change.verdict == Verdict::Regressed && verdict != Verdict::Regressed) {
            change.verdict = Verdict::Inconclusive;
        }
    }
    let [before, after] = leading.sides.map(|side| side.startup);
    let mut comparison = Comparison {
        verdict,
        summary: Vec::new(),
        warnings: Vec::new(),
        evidence: evidence(leading, fleet),
        warmup: LeftOut { given: criteria.warmup_ms.is_some(), before, after },
        changes,
        peaks: if compared.is_empty() { Vec::new() } else { leading.peaks() },
        limits,
        new_hangs,
        new_blockers: compared.iter().flat_map(|pair| pair.blockers.new.clone()).collect(),
        grown_blockers: compared.iter().flat_map(|pair| pair.blockers.grown.clone()).collect(),
    };
    comparison.summary = findings::summary(&comparison, pairs);
    comparison.warnings = findings::warnings(&comparison, pairs, &old_hangs);
    if let Some(fleet) = fleet {
        fleet::advise(fleet, &mut comparison, leading, criteria.warmup_ms.unwrap_or(0.0));
    }
    if fleet.is_some_and(SideBySide::is_scraped) {
        fleet::forget_maxima(&mut comparison);
    }
    comparison
}

pub fn compare(sides: &mut impl Sides, criteria: &Criteria) -> Result<Compared, String> {
    criteria.limits.iter().try_for_each(Limit::refuse_unknown)?;
    let surveyed = [sides.read(0, Survey::default())?, sides.read(1, Survey::default())?];
    let surveys = surveyed.each_ref().map(|reader| &reader.merge);
    let fleet = criteria.fleet.as_ref().map(|fleet| SideBySide::of(fleet, surveys)).transpose()?;
    let mut roles = roles::roles(surveys);
    let unread = roles.split_off(roles.len().min(MOST_ROLES));

    let [mut before, mut after] = <[SteadyReading; 2]>::default();
    for role in &roles {
        let warmup = criteria.warmup_ms.map_or_else(|| Warmup::find(role), Warmup::Given);
        before.plan(role, 0, &warmup, fleet);
        after.plan(role, 1, &warmup, fleet);
    }
    let readings = [sides.read(0, before)?.merge.finished(), sides.read(1, after)?.merge.finished()];
    let steady = |at: usize| readings.each_ref().map(|side| &side.roles[at]);
    let pairs = Vec::from_iter(roles.iter().enumerate().map(|(at, role)| Pair::new(&role.job, at == 0, steady(at))));

    let mut comparison = conclude(&pairs, hangs(surveys, &readings), criteria, fleet);
    comparison
        .warnings
        .extend(unread.into_iter().map(|role| Finding::TooManyRoles { role: role.job, most: MOST_ROLES }));
    for (side, reader) in surveyed.iter().enumerate() {
        let notes = notes(&reader.merge.whole, &reader.skipped);
        comparison.warnings.extend(notes.into_iter().map(|note| Finding::Note { side, note }));
    }
    let [steady_before, steady_after] = readings.map(|mut reading| reading.roles.swap_remove(0).merge);
    let shown = |steady: Merge, reader: Reader<Survey>| {
        (if steady.intervals > 0 { steady } else { reader.merge.whole }, reader.skipped)
    };
    let [before, after] = surveyed;
    Ok(Compared { comparison, sides: [shown(steady_before, before), shown(steady_after, after)] })
}

#[cfg(test)]
mod tests;
