use super::Random;
use crate::compare::statistics::{Drift, Resampled, Scale, estimate};
use crate::compare::sums::Sum;

#[derive(Clone, Default)]
struct Ratio(f64, f64);

impl Sum for Ratio {
    fn absorb(&mut self, other: &Self) {
        *self = Self(self.0 + other.0, self.1 + other.1);
    }
}

const TRIALS: usize = 2000;

fn resampled(runs: &[Vec<Ratio>]) -> Resampled<Ratio> {
    Resampled::of(runs.iter().map(|run| run.iter().collect()).collect())
}

/// How many 95% intervals miss the true ratio, when runs differ by `actual` and are expected to by `expected`.
fn misses(runs: usize, ratio: f64, actual: f64, expected: f64) -> usize {
    let mut random = Random::seeded(1);
    let mut side = |scale: f64| {
        let run = |_| {
            let level = scale * random.factor(actual / 2f64.sqrt());
            Vec::from_iter((0..24 / runs).map(|_| Ratio(level * random.factor(0.3), 1.0)))
        };
        resampled(&Vec::from_iter((0..runs).map(run)))
    };
    let drift = Drift { between_runs: expected, between_sides: 0.0 };
    let mean = ((0.3f64.powi(2) + actual.powi(2) / 2.0) / 2.0).exp();
    let is_missed = |_: &usize| {
        let found =
            estimate(&[side(1.0), side(ratio)], |sums| sums.0 / sums.1, Scale::Logarithm { floor: 1e-6 }, drift);
        !(found.low(0.025)..=found.high(0.025)).contains(&(mean * (ratio - 1.0)))
    };
    (0..TRIALS).filter(is_missed).count()
}

#[test]
fn the_interval_holds_the_true_difference_19_times_in_20() {
    for (runs, ratio, drift) in [(1, 1.0, 0.0), (1, 2.0, 0.25), (3, 1.0, 0.12), (6, 0.5, 0.25), (24, 1.0, 0.0)] {
        let misses = misses(runs, ratio, drift, drift);
        assert!((20..=130).contains(&misses), "{misses} misses in {TRIALS}, with {runs} runs");
    }
}

#[test]
fn runs_that_differ_twice_as_much_as_expected_widen_it() {
    assert!(misses(3, 1.0, 0.25, 0.12) <= TRIALS / 10);
    assert!(misses(1, 1.0, 0.25, 0.12) > TRIALS / 5);
}

#[test]
fn no_errors_in_a_few_requests_do_not_show_that_there_are_none() {
    let high = |requests: f64| {
        let sides = [(); 2].map(|()| resampled(&[vec![Ratio(0.0, requests / 10.0); 10]]));
        let drift = Drift { between_runs: 0.25, between_sides: 0.0 };
        estimate(&sides, |sums| sums.0 / sums.1, Scale::Share { of: [requests; 2] }, drift).high(0.025)
    };
    assert!((0.03..0.05).contains(&high(100.0)), "{}", high(100.0));
    assert!(high(100_000.0) < 0.0001);
}
