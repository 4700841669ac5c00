//! When a figure has regressed, and when it is shown not to have.

use serde::Serialize;

use super::Verdict;
use super::conditions::Conditions;
use super::figures::{Kind, Matters, Measured};
use super::roles::Job;
use super::set_aside::{Case, SetAside};
use super::statistics::Estimate;

/// Of lying beyond one end of a 95% interval.
pub const CHANCE: f64 = 0.025;
/// Of any false `regressed` among all the deciding figures.
const CHANCE_OVERALL: f64 = 0.05;
/// Of lying beyond one standard error.
const PROBABLY: f64 = 0.16;
/// An unchanged figure rose by less than matters, and is shown to have risen by less than this many times that.
const MARGIN: f64 = 2.0;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub metric: String,
    /// `None` for the leading role.
    pub role: Option<Job>,
    pub route: Option<String>,
    pub before: f64,
    pub after: f64,
    pub ratio: Option<f64>,
    pub low: f64,
    pub high: f64,
    pub margin: f64,
    pub verdict: Verdict,
    pub decides: bool,
    pub set_aside: Option<SetAside>,
    #[serde(skip)]
    pub kind: Kind,
    /// How many times as many runs would settle it; `None` if the sides' unequal starvation is what stands in the way.
    #[serde(skip)]
    pub runs_needed: Option<f64>,
    /// The share of its variance that longer runs would remove.
    #[serde(skip)]
    pub passing: f64,
}

impl Change {
    /// The harm, in margins.
    pub fn severity(&self) -> f64 {
        let rise = self.after - self.before;
        (if self.kind == Kind::Status { rise.abs() } else { rise }) / self.margin
    }

    /// Whether the harm is large enough to matter, however uncertain it is.
    pub fn would_matter(&self) -> bool {
        self.severity() >= 1.0 / MARGIN
    }

    /// The most that its interval allows.
    pub fn worst_harm(&self) -> f64 {
        if self.kind == Kind::Status { self.high.max(-self.low) } else { self.high }
    }
}

pub struct Judgement {
    verdict: Verdict,
    low: f64,
    high: f64,
    margin: f64,
    pub rise_matters: bool,
    /// It would have regressed, had it been the only figure.
    pub is_suspect: bool,
    /// It lies beyond its margin, and probably did rise.
    pub is_far_out: bool,
    runs_needed: f64,
}

impl Judgement {
    /// A difference that matters must also stand out among all the figures: its end nearer to zero takes `strict`.
    fn of(found: &Estimate, matters: Matters, strict: f64) -> Self {
        let rise_matters = found.after - found.before >= matters.rise_from(found.before);
        let fall_matters = found.before - found.after >= matters.rise_from(found.after);
        let low = found.low(if rise_matters { strict } else { CHANCE });
        let is_better = fall_matters && found.high(strict) < 0.0;
        let high = found.high(if is_better { strict } else { CHANCE });
        let margin = MARGIN * matters.rise_from(found.before);
        let verdict = match () {
            () if rise_matters && low > 0.0 => Verdict::Regressed,
            () if is_better => Verdict::Improved,
            () if !rise_matters && high < margin => Verdict::Unchanged,
            () => Verdict::Inconclusive,
        };
        let runs_needed =
            if rise_matters { found.runs_to_exclude(0.0, strict) } else { found.runs_to_exclude(margin, CHANCE) };
        let is_suspect = rise_matters && found.low(CHANCE) > 0.0;
        let is_far_out = found.after - found.before >= margin && found.low(PROBABLY) > 0.0;
        Self { verdict, low, high, margin, rise_matters, is_suspect, is_far_out, runs_needed }
    }

    /// For a figure that should stay as it is. The two directions share each chance of a false alarm.
    fn of_shift(found: &Estimate, matters: Matters, strict: f64) -> Self {
        let (shift, margin) = (found.after - found.before, MARGIN * matters.difference);
        let rise_matters = shift.abs() >= matters.difference;
        let stands_out =
            |chance: f64| rise_matters && (found.low(chance / 2.0) > 0.0 || found.high(chance / 2.0) < 0.0);
        let chance = |is_nearer_to_zero: bool| if rise_matters && is_nearer_to_zero { strict / 2.0 } else { CHANCE };
        let (low, high) = (found.low(chance(shift > 0.0)), found.high(chance(shift < 0.0)));
        let verdict = match () {
            () if stands_out(strict) => Verdict::Regressed,
            () if !rise_matters && high.max(-low) < margin => Verdict::Unchanged,
            () => Verdict::Inconclusive,
        };
        let runs_needed = match rise_matters {
            true => found.runs_to_exclude(0.0, strict / 2.0),
            false => found.runs_to_exclude(margin.copysign(shift), CHANCE),
        };
        Self {
            verdict,
            low,
            high,
            margin,
            rise_matters,
            is_suspect: stands_out(CHANCE),
            is_far_out: false,
            runs_needed,
        }
    }

    pub fn is_clear(&self) -> bool {
        self.verdict <= Verdict::Improved
    }
}

pub fn decides(kind: Kind) -> bool {
    !matches!(kind, Kind::Explains | Kind::Describes)
}

/// Judges the figures of one role.
pub struct Judge<'a> {
    pub conditions: &'a Conditions,
    pub role: Option<&'a Job>,
    /// The deciding figures of all roles.
    pub comparisons: usize,
    /// A blocker is new, or its blocks are longer, which no change of traffic explains.
    pub has_longer_blocks: bool,
}

impl Judge<'_> {
    pub fn judge(&self, figure: Measured) -> Change {
        let strict = (CHANCE_OVERALL / self.comparisons as f64).min(CHANCE);
        let rule = if figure.kind == Kind::Status { Judgement::of_shift } else { Judgement::of };
        let [recorded, levelled] =
            [&figure.as_recorded, &figure.levelled].map(|found| rule(found, figure.matters, strict));
        let is_wall_clock = matches!(figure.kind, Kind::Lag | Kind::Median | Kind::Mean | Kind::Tail);
        let agreed = match (recorded.verdict, levelled.verdict) {
            (Verdict::Regressed, Verdict::Regressed) => Verdict::Regressed,
            _ if is_wall_clock && self.conditions.is_overwhelmed => Verdict::Inconclusive,
            // Queues grow faster than starvation does, so a noisy baseline can flatter any change.
            (Verdict::Improved, Verdict::Improved) if !(is_wall_clock && self.conditions.is_noisy()) => {
                Verdict::Improved
            }
            _ if recorded.is_clear() && levelled.is_clear() => Verdict::Unchanged,
            _ => Verdict::Inconclusive,
        };
        let is_of_loop = matches!(figure.kind, Kind::Lag | Kind::TaskLength | Kind::Cost | Kind::Tail);
        let is_mixed_up = is_of_loop && self.conditions.shifted_route().is_some();
        let Self { conditions, has_longer_blocks, .. } = *self;
        let (recorded, levelled) = (&recorded, &levelled);
        let set_aside =
            Case { figure: &figure, conditions, has_longer_blocks, recorded, levelled, verdict: agreed }.set_aside();
        // Lighter traffic could hide what the longer blocks do.
        let is_open = set_aside.is_some() || (is_mixed_up && agreed != Verdict::Regressed);
        let Measured { metric, kind, route, as_recorded: Estimate { before, after, passing, .. }, .. } = figure;
        Change {
            metric,
            role: self.role.cloned(),
            route,
            before,
            after,
            ratio: (before > 0.0).then(|| after / before),
            // With one process a side, a logarithm's interval can allow a fall of millions of times the figure.
            low: if after > before { recorded.low.max(-before) } else { recorded.low },
            high: recorded.high,
            margin: recorded.margin,
            verdict: if is_open { Verdict::Inconclusive } else { agreed },
            decides: decides(kind) && set_aside.is_none(),
            set_aside,
            kind,
            passing,
            runs_needed: (recorded.verdict == Verdict::Inconclusive && !self.conditions.is_overwhelmed)
                .then_some(recorded.runs_needed),
        }
    }
}
