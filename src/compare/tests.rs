//! Seeded simulations: of the interval alone, and of a service whose runs drift as real ones do.

use std::sync::Arc;

use super::statistics::estimate;
use super::units::Unit;
use super::{Comparison, Verdict, compare};
use crate::model::series::Features;
use crate::model::snapshot::Snapshot;
use crate::probe::fake::{FakeLoop, PHASES_ONLY, ms};
use crate::recording::format::{Origin, Record};
use crate::recording::read::Reader;

const COMPARISONS: u64 = 40;

struct Random(fastrand::Rng);

impl Random {
    fn seeded(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A factor whose logarithm is normal, with this standard deviation.
    fn factor(&mut self, deviation: f64) -> f64 {
        (((0..12).map(|_| self.0.f64()).sum::<f64>() - 6.0) * deviation).exp()
    }
}

/// What one request in twenty-five does for 25 ms.
#[derive(Clone, Copy)]
enum Heavy {
    Yields,
    Drains(&'static str),
    Spins(&'static str),
}

#[derive(Clone, Copy)]
struct Service {
    heavy: Heavy,
    request_cost: u64,
    intervals: u32,
    /// Between two requests.
    pause: u64,
    features: Features,
    node: &'static str,
}

const HEALTHY: Service = Service {
    heavy: Heavy::Yields,
    request_cost: ms(1),
    intervals: 10,
    pause: ms(8),
    features: Features::ALL,
    node: "22.1.0",
};
const STARVING: Service = Service { heavy: Heavy::Drains("handle > expandGroups@10"), ..HEALTHY };

impl Service {
    fn serve(&self, fake: &mut FakeLoop, random: &mut Random, slowness: f64) {
        let mut noisy = |duration: u64| (duration as f64 * slowness * random.factor(0.3)) as u64;
        let (cost, heavy) = (noisy(self.request_cost), noisy(ms(25)));
        fake.probe.live().requests.add(1);
        fake.sleep(self.pause).callback("handle", cost).poll();
        match self.heavy {
            _ if random.0.u32(..25) > 0 => {}
            Heavy::Yields => (0..25).for_each(|_| _ = fake.callback("handle > expandGroups@10", heavy / 25).poll()),
            Heavy::Drains(stack) => _ = fake.call().ret().drain(stack, 2000, heavy).poll(),
            Heavy::Spins(stack) => _ = fake.call().run(stack, heavy).ret().drain("handle", 2000, ms(1) / 10).poll(),
        }
    }

    /// Each run, and each interval in it, is slower or faster as a whole.
    fn record(&self, random: &mut Random, runs: usize) -> Reader {
        let mut reader = Reader::default();
        for run in 0..runs {
            let (mut fake, drift) = (FakeLoop::with(self.features), random.factor(0.08));
            let mut written = Arc::<Snapshot>::default();
            let lines = (0..self.intervals).map(|seq| {
                let slowness = drift * random.factor(0.1);
                (0..75).for_each(|_| self.serve(&mut fake, random, slowness));
                let before = std::mem::replace(&mut written, fake.snapshot());
                let origin = Origin { node: self.node.into(), ..Origin::default() };
                Record::of(
                    written.since(&before),
                    &fake.aggregator.profiler.take_profile(),
                    &run.to_string(),
                    seq,
                    origin,
                )
                .to_line()
            });
            reader.read("run.ndjson", lines.collect::<String>().as_bytes(), &mut || {}).unwrap();
        }
        reader
    }
}

fn compared(before: Service, after: Service, runs: usize, seed: u64) -> Comparison {
    let mut random = Random::seeded(seed);
    compare([&before.record(&mut random, runs), &after.record(&mut random, runs)])
}

fn how_often(verdict: Verdict, before: Service, after: Service, runs: usize) -> u64 {
    (0..COMPARISONS).filter(|&seed| compared(before, after, runs, seed).verdict == verdict).count() as u64
}

#[track_caller]
fn assert_says(sentences: &[String], words: &str) {
    assert!(sentences.iter().any(|sentence| sentence.contains(words)), "no {words:?} in {sentences:?}");
}

#[test]
fn the_interval_holds_the_true_difference_19_times_in_20() {
    let mut random = Random::seeded(1);
    for (count, ratio, deviation) in [(3, 1.0, 0.2), (5, 2.0, 0.5), (12, 0.5, 0.1), (12, 1.0, 1.0)] {
        let mut side = |scale: f64| (0..count).map(|_| scale * random.factor(deviation)).collect::<Vec<_>>();
        let misses = (0..4000).filter(|_| {
            let found = estimate(&side(1000.0), &side(1000.0 * ratio), 0.001, 0.0);
            !(found.low..=found.high).contains(&(found.before * (ratio - 1.0)))
        });
        let misses = misses.count();
        assert!((80..=240).contains(&misses), "{misses} misses in 4000, with {count} units");
    }
}

#[test]
fn identical_code_is_hardly_ever_regressed() {
    for service in [HEALTHY, STARVING] {
        for runs in [1, 3] {
            assert!(how_often(Verdict::Regressed, service, service, runs) <= COMPARISONS / 20);
        }
    }
}

#[test]
fn identical_code_is_usually_unchanged() {
    // The few heavy requests move a short run's cost by over a fifth about one time in five.
    assert!(how_often(Verdict::Unchanged, HEALTHY, HEALTHY, 1) >= COMPARISONS * 7 / 10);
}

#[test]
fn a_lost_yield_is_caught_and_its_return_is_an_improvement() {
    assert!(how_often(Verdict::Regressed, HEALTHY, STARVING, 1) >= COMPARISONS * 19 / 20);
    assert!(how_often(Verdict::Improved, STARVING, HEALTHY, 1) >= COMPARISONS * 4 / 5);
}

#[test]
fn a_regression_names_its_phase_its_kind_and_its_function() {
    let found = compared(HEALTHY, STARVING, 3, 0);
    assert_eq!((found.verdict, found.evidence.unit), (Verdict::Regressed, Unit::Run));
    for words in ["Lag p99 rose", "95% confidence", "poll phase", "It is microtasks", "New blocker: expandGroups"] {
        assert_says(&found.summary, words);
    }
}

#[test]
fn a_long_callback_is_not_blamed_on_the_large_drain_after_it() {
    let found = compared(HEALTHY, Service { heavy: Heavy::Spins("handle > render"), ..HEALTHY }, 1, 0);
    assert_says(&found.summary, "It is not microtasks");
}

#[test]
fn a_dearer_request_is_caught_and_a_slightly_dearer_one_does_not_matter() {
    let costing = |percent: u64| Service { request_cost: ms(percent) / 100, ..HEALTHY };
    assert_says(&compared(HEALTHY, costing(250), 5, 0).summary, "Busy time per request rose");
    assert_eq!(compared(HEALTHY, costing(105), 10, 0).verdict, Verdict::Unchanged);
}

#[test]
fn new_large_drains_are_no_improvement_on_a_disturbed_baseline() {
    let found = compared(Service { request_cost: ms(20), ..HEALTHY }, STARVING, 1, 0);
    assert_eq!(found.verdict, Verdict::Inconclusive);
    assert_says(&found.summary, "but large drains per second rose");
}

#[test]
fn a_function_that_moved_is_not_new() {
    let moved = Service { heavy: Heavy::Drains("handle > expandGroups@17"), ..HEALTHY };
    assert!(compared(STARVING, moved, 1, 0).new_blockers.is_empty());
}

#[test]
fn too_little_data_is_inconclusive_and_says_how_much_more() {
    let found = compared(HEALTHY, Service { intervals: 2, ..STARVING }, 1, 0);
    assert_eq!(found.verdict, Verdict::Inconclusive);
    assert_says(&found.summary, "Too little data after: 2 of the 5");
    assert_says(&found.summary, "s more");
}

#[test]
fn sides_that_differ_in_other_ways_get_warnings() {
    assert_eq!(compared(HEALTHY, HEALTHY, 1, 0).warnings, [""; 0]);
    let other = Service { pause: ms(16), features: PHASES_ONLY, node: "24.0.0", ..HEALTHY };
    let found = compared(HEALTHY, other, 1, 0);
    for words in ["Traffic differs", "Node version differs", "`detail` differs"] {
        assert_says(&found.warnings, words);
    }
    assert!(found.changes.iter().all(|change| !change.metric.starts_with("microtasks")));
}
