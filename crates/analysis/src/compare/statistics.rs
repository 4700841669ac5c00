//! How far the difference of two sides can be trusted.
//!
//! A figure is worked out from all of a side's sums, as a report would show it. Its error comes from the
//! jackknife: from how it moves when one batch, or one run, is left out.

use distrs::StudentsT;

use super::ladder::Ladder;
use super::sums::Sum;

/// A few runs say little about their own spread, so the expected spread weighs as much as this many more.
const WEIGHT_OF_EXPECTED: f64 = 4.0;
/// Of a fleet's runs, one in so many may be a sick process, which says nothing of how the others differ.
const ODD_ONE_IN: usize = 12;
const LEAST_RUNS_TO_LEND: usize = 3;
const MOST_FREEDOM: f64 = 60.0;
/// However regular a count looks, it is as uncertain as this many chance events.
const LEAST_BY_CHANCE: f64 = 4.0;

pub struct Resampled<T> {
    pub whole: T,
    without_batch: Vec<T>,
    without_run: Vec<T>,
    /// Only of a fleet, where a run is a process or the sum of a few.
    processes: Option<usize>,
}

/// Each is the sum of the parts before one, and of those after it.
fn without_each<T: Sum>(parts: &[&T]) -> Vec<T> {
    let (mut sums, mut earlier, mut later) = (Vec::new(), T::default(), T::default());
    for part in parts {
        sums.push(earlier.clone());
        earlier.absorb(part);
    }
    for (sum, part) in sums.iter_mut().zip(parts).rev() {
        sum.absorb(&later);
        later.absorb(part);
    }
    sums
}

impl<T: Sum> Resampled<T> {
    /// Takes the batches of each run.
    pub fn of(mut runs: Vec<Vec<&T>>) -> Self {
        runs.retain(|batches| !batches.is_empty());
        let sums = Vec::from_iter(runs.iter().map(|batches| T::of_all(batches.iter().copied())));
        Self {
            whole: T::of_all(sums.iter()),
            without_batch: without_each(&runs.concat()),
            without_run: without_each(&Vec::from_iter(&sums)),
            processes: None,
        }
    }

    pub fn of_processes(self, processes: Option<usize>) -> Self {
        Self { processes, ..self }
    }

    pub fn batches(&self) -> usize {
        self.without_batch.len()
    }
}

impl<T> Resampled<T> {
    fn runs(&self) -> f64 {
        self.without_run.len().max(1) as f64
    }
}

/// One on which a figure's error does not grow with the figure.
#[derive(Clone, Copy, Debug)]
pub enum Scale {
    /// Values well below the floor count as alike.
    Logarithm { floor: f64 },
    /// For a share of so many events, before and after.
    Share { of: [f64; 2] },
    /// The same for events that the load brings about, which can recur more evenly than chance would have it.
    RegularShare { of: [f64; 2] },
}

impl Scale {
    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Logarithm { floor } => (value / floor).ln_1p(),
            Self::Share { .. } | Self::RegularShare { .. } => value.sqrt(),
        }
    }

    fn undo(self, scaled: f64) -> f64 {
        match self {
            Self::Logarithm { floor } => floor * scaled.max(0.0).exp_m1(),
            Self::Share { .. } | Self::RegularShare { .. } => scaled.clamp(0.0, 1.0).powi(2),
        }
    }

    /// What a small relative change of the value comes to on this scale.
    fn slope(self, value: f64) -> f64 {
        match self {
            Self::Logarithm { floor } => value / (value + floor),
            Self::Share { .. } | Self::RegularShare { .. } => value.sqrt() / 2.0,
        }
    }

    /// A count is whole, so its upper bound must allow for one more.
    fn step(self, side: usize) -> f64 {
        match self {
            Self::Logarithm { .. } => 0.0,
            Self::Share { of } | Self::RegularShare { of } => 1.0 / of[side].max(1.0),
        }
    }

    /// Batches that all have no errors agree perfectly, however few requests they hold.
    fn least_variance(self, side: usize, value: f64) -> f64 {
        match self {
            Self::Logarithm { .. } => 0.0,
            Self::Share { of } => 0.25 / of[side].max(1.0),
            Self::RegularShare { of } => 0.25 / of[side].max(1.0) / (value * of[side] / LEAST_BY_CHANCE).max(1.0),
        }
    }
}

/// Relative standard deviations of the difference between two sides with the same code, which batches cannot show.
#[derive(Clone, Copy)]
pub struct Drift {
    /// With one run a side. More runs average it out.
    pub between_runs: f64,
    /// What no number of runs would.
    pub between_sides: f64,
}

#[derive(Clone, Debug)]
pub struct Estimate {
    pub before: f64,
    pub after: f64,
    /// The share of the variance that longer runs would remove.
    pub passing: f64,
    scale: Scale,
    /// Of each side, on that scale.
    errors: [f64; 2],
    freedom: f64,
    /// Of a quantile, whose `errors` are then only its drift.
    ranks: Option<Box<Ranks>>,
}

/// A quantile jumps where a distribution has a gap, which leaving out a batch seldom shows. The share of values above
/// it moves smoothly. So that share gets the interval, and the distribution turns it back into values (Woodruff).
#[derive(Clone, Debug)]
struct Ranks {
    ladders: [Ladder; 2],
    beyond: f64,
    share: Estimate,
}

impl Ranks {
    fn reach(&self, rising: usize, chance: f64) -> f64 {
        let Estimate { scale, errors, freedom, .. } = self.share;
        let t = StudentsT::ppf(1.0 - chance, freedom);
        let moved = |side: usize, t: f64| {
            let share = scale.undo(scale.apply(self.beyond) - t * errors[side]);
            self.ladders[side].exceeded_by(share) - self.ladders[side].exceeded_by(self.beyond)
        };
        // Either side may be off alone, or both by less.
        let together = [rising, 1 - rising].map(|side| errors[side] / errors[0].hypot(errors[1]));
        let reach = |[up, down]: [f64; 2]| moved(rising, t * up) - moved(1 - rising, -t * down);
        [[1.0, 0.0], together, [0.0, 1.0]].map(reach).into_iter().fold(0.0, f64::max)
    }
}

/// The variance, and its degrees of freedom.
fn jackknife(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let values = Vec::from_iter(values.filter(|value| value.is_finite()));
    let count = values.len().max(1) as f64;
    let mean = values.iter().sum::<f64>() / count;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() * (count - 1.0) / count, count - 1.0)
}

/// One or two processes cannot show how much processes differ, but the many beside them do.
/// Gives the variance that `side` has if its processes are like those, and its degrees of freedom.
fn borrowed<T>(sides: &[Resampled<T>; 2], side: usize, scaled: impl Fn(&T) -> f64) -> Option<(f64, f64)> {
    let lender = &sides[1 - side];
    let (few, many) = sides[side].processes.zip(lender.processes)?;
    (few < many && lender.without_run.len() >= LEAST_RUNS_TO_LEND).then_some(())?;
    let (whole, mut values) = (scaled(&lender.whole), Vec::from_iter(lender.without_run.iter().map(&scaled)));
    values.sort_by(|a, b| (a - whole).abs().total_cmp(&(b - whole).abs()));
    values.truncate(values.len() - values.len() / ODD_ONE_IN);
    let (variance, freedom) = jackknife(values.into_iter());
    Some((variance * many as f64 / few.max(1) as f64, WEIGHT_OF_EXPECTED + freedom))
}

pub fn estimate<T>(sides: &[Resampled<T>; 2], value: impl Fn(&T) -> f64, scale: Scale, drift: Drift) -> Estimate {
    estimate_each(sides, |_, sums| value(sums), scale, drift)
}

/// Of the value that a share of `beyond` lies above. Each side's values are mapped by `shown`, which keeps their order.
pub fn estimate_quantile<T>(
    sides: &[Resampled<T>; 2],
    ladder: impl Fn(&T) -> Ladder,
    beyond: f64,
    shown: [impl Fn(f64) -> f64; 2],
    scale: Scale,
    between_runs: f64,
) -> Estimate {
    let ladders = sides.each_ref().map(|side| ladder(&side.whole));
    let quantiles = ladders.each_ref().map(|ladder| ladder.exceeded_by(beyond));
    let share = estimate_each(
        sides,
        |side, sums| ladder(sums).share_above(quantiles[side]),
        Scale::Share { of: ladders.each_ref().map(Ladder::count) },
        Drift { between_runs: 0.0, between_sides: 0.0 },
    );
    let ladders =
        [0, 1].map(|side| Ladder(ladders[side].0.iter().map(|&(value, count)| (shown[side](value), count)).collect()));
    let values = [0, 1].map(|side| shown[side](quantiles[side]));
    let passing = share.passing;
    // The ranks have the spread that the runs showed, so the expected one adds only its part.
    let expected =
        |runs: f64| between_runs * (WEIGHT_OF_EXPECTED / (WEIGHT_OF_EXPECTED + runs - 1.0) / 2.0 / runs).sqrt();
    let errors = [0, 1].map(|side| expected(sides[side].runs()) * scale.slope(values[side]));
    let ranks = Some(Box::new(Ranks { ladders, beyond, share }));
    Estimate { before: values[0], after: values[1], passing, scale, errors, freedom: MOST_FREEDOM, ranks }
}

fn estimate_each<T>(
    sides: &[Resampled<T>; 2],
    value: impl Fn(usize, &T) -> f64,
    scale: Scale,
    drift: Drift,
) -> Estimate {
    let values = [0, 1].map(|side| value(side, &sides[side].whole));
    // Each side's variance, its part in the denominator of Welch's degrees of freedom, and the part that time removes.
    let [(variance_a, doubt_a, passing_a), (variance_b, doubt_b, passing_b)] = [0, 1].map(|side| {
        let spread = |parts: &[T]| jackknife(parts.iter().map(|part| scale.apply(value(side, part))));
        let (within, batch_freedom) = spread(&sides[side].without_batch);
        let runs = sides[side].runs();
        let drifting = |deviation: f64| (deviation * scale.slope(values[side])).powi(2) / 2.0;
        let expected = within + drifting(drift.between_runs) / runs;
        let (variance, doubt) = if runs < 2.0 {
            (expected, within.powi(2) / batch_freedom.max(1.0))
        } else {
            let (between, run_freedom) = spread(&sides[side].without_run);
            let freedom = WEIGHT_OF_EXPECTED + run_freedom;
            let variance = (WEIGHT_OF_EXPECTED * expected + run_freedom * between) / freedom;
            (variance, variance.powi(2) / freedom)
        };
        let lent = borrowed(sides, side, |part| scale.apply(value(1 - side, part))).filter(|lent| lent.0 > variance);
        let (variance, doubt) = lent.map_or((variance, doubt), |(lent, freedom)| (lent, lent.powi(2) / freedom));
        let least = scale.least_variance(side, values[side]);
        // With one batch in each run, time and runs cannot be told apart.
        let passing = if sides[side].without_batch.len() as f64 > runs { within.min(variance) } else { 0.0 };
        (variance.max(least) + drifting(drift.between_sides), doubt, passing.max(least))
    });
    let variance = variance_a + variance_b;
    let doubt = doubt_a + doubt_b;
    let freedom = if doubt > 0.0 { (variance.powi(2) / doubt).clamp(1.0, MOST_FREEDOM) } else { MOST_FREEDOM };
    let passing = (passing_a + passing_b) / variance.max(f64::MIN_POSITIVE);
    let errors = [variance_a.sqrt(), variance_b.sqrt()];
    Estimate { before: values[0], after: values[1], passing, scale, errors, freedom, ranks: None }
}

impl Estimate {
    /// How far the `rising` side may lie above its value and the other below its own, taken together.
    /// This is Zou's way to join two lopsided intervals: a side that is certainly zero stays so.
    fn reach(&self, rising: usize, chance: f64) -> f64 {
        let (t, values, scale) = (StudentsT::ppf(1.0 - chance, self.freedom), [self.before, self.after], self.scale);
        let moved =
            |side: usize, from: f64, t: f64| scale.undo(scale.apply(from) + t * self.errors[side]) - values[side];
        let of_ranks = self.ranks.as_ref().map_or(0.0, |ranks| ranks.reach(rising, chance));
        moved(rising, values[rising] + scale.step(rising), t)
            .hypot(moved(1 - rising, values[1 - rising], -t))
            .hypot(of_ranks)
    }

    /// `after - before` lies below this only with the given chance.
    pub fn low(&self, chance: f64) -> f64 {
        self.after - self.before - self.reach(0, chance)
    }

    pub fn high(&self, chance: f64) -> f64 {
        self.after - self.before + self.reach(1, chance)
    }

    /// About how many times as many runs would put a difference of this size outside the interval.
    pub fn runs_to_exclude(&self, difference: f64, chance: f64) -> f64 {
        let gap = difference - (self.after - self.before);
        (self.reach(usize::from(gap > 0.0), chance) / gap).powi(2)
    }
}
