//! Percentiles, lag and totals against exact arithmetic on the same work.

use proptest::collection::vec;
use proptest::prelude::*;

use super::assert_near;
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Snapshot;
use crate::model::typed::Summary;
use crate::model::{SECOND, to_ms};
use crate::probe::fake::{FakeLoop, PHASES_ONLY, Turn, ms, seeded};

fn percentiles(summary: &Summary) -> [(f64, f64); 4] {
    [(0.5, summary.p50_ms), (0.9, summary.p90_ms), (0.99, summary.p99_ms), (0.999, summary.p999_ms)]
}

fn nearest_rank(sorted: &[u64], quantile: f64) -> f64 {
    to_ms(sorted[(quantile * sorted.len() as f64).ceil() as usize - 1])
}

#[track_caller]
fn assert_summarises(summary: &Summary, values: impl Iterator<Item = u64>) {
    let mut values: Vec<u64> = values.collect();
    values.sort_unstable();
    for (quantile, reported) in percentiles(summary) {
        assert_near(reported, nearest_rank(&values, quantile), 0.01);
    }
    assert_near(summary.max_ms, nearest_rank(&values, 1.0), 0.01);
    assert_eq!(summary.mean_ms, to_ms(values.iter().sum::<u64>() / values.len() as u64));
}

/// How long events that arrive `step` apart each wait for the next poll, sorted.
fn lags_of_arrivals(turns: &[Turn], step: u64) -> Vec<u64> {
    let (mut lags, mut arrival, mut next_poll) = (Vec::new(), 0, 0);
    for turn in turns {
        let wakes = next_poll + turn.wait;
        next_poll += turn.elapsed();
        while arrival < next_poll {
            lags.push(if arrival < wakes { 0 } else { next_poll - arrival });
            arrival += step;
        }
    }
    lags.sort_unstable();
    lags
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn percentiles_of_any_span_are_within_one_percent(
        before in vec(Turn::any(), 0..50),
        turns in vec(Turn::any(), 1..300),
    ) {
        let mut fake = FakeLoop::new();
        let older = fake.play_all(&before).snapshot();
        let metrics = fake.play_all(&turns).snapshot().since(&older).metrics();
        assert_summarises(&metrics.busy.summary, turns.iter().map(Turn::busy));
        assert_summarises(&metrics.phases.close.time.summary, turns.iter().map(|turn| turn.spent_in(Phase::Close)));
        assert_summarises(&metrics.microtasks.unwrap().drains.summary, turns.iter().map(|turn| turn.drain));
    }

    #[test]
    fn lag_is_what_evenly_spread_arrivals_would_wait(turns in vec(Turn::any(), 1..30)) {
        let mut fake = FakeLoop::with(PHASES_ONLY);
        let lag = fake.play_all(&turns).metrics().lag;
        let step = fake.passed() / 100_000 + 1;
        let lags = lags_of_arrivals(&turns, step);
        // Lag is what remains of a stretch, so its error is a share of the stretch's length.
        let margin = 0.005 * lag.max_ms + 2.0 * to_ms(step);
        for (quantile, reported) in percentiles(&lag) {
            let exact = nearest_rank(&lags, quantile);
            prop_assert!((reported - exact).abs() <= margin + 0.01 * exact, "{}: {} for {}", quantile, reported, exact);
        }
        assert_near(lag.mean_ms, to_ms(lags.iter().sum::<u64>()) / lags.len() as f64, 0.01);
        prop_assert_eq!(lag.max_ms, to_ms(turns.iter().map(Turn::busy).max().unwrap()));
    }
}

#[test]
fn an_idle_loop_has_no_lag_and_its_figures_keep_moving() {
    let mut fake = FakeLoop::new();
    let metrics = fake.sleep(60 * SECOND).aggregator.history().newest.whole().metrics();
    assert!((59_900.0..=60_000.0).contains(&metrics.wait_ms), "{}", metrics.wait_ms);
    assert_eq!((metrics.iterations, metrics.utilization, metrics.lag.max_ms, metrics.lag.p999_ms), (0, 0.0, 0.0, 0.0));
    assert_eq!(fake.poll().metrics().wait_ms, 60_000.0);
}

#[test]
fn one_block_among_many_quick_iterations_weighs_as_much_as_its_time() {
    let quick = Turn { wait: ms(1) - 1000, drain: 1000, microtasks: 1, ..Turn::default() };
    let lag = FakeLoop::new().play_all(&[quick; 600]).callback("block", ms(400)).poll().metrics().lag;
    assert_eq!(lag.p50_ms, 0.0);
    assert_near(lag.p90_ms, 300.0, 0.01);
    assert_near(lag.mean_ms, 80.0, 0.01);
}

#[test]
fn a_block_longer_than_the_histograms_reach_keeps_its_exact_length() {
    let days = 3 * 24 * 3600 * SECOND;
    let busy = FakeLoop::new().freeze(days).poll().metrics().busy;
    assert_eq!((busy.total_ms, busy.summary.max_ms), (to_ms(days), to_ms(days)));
}

#[test]
fn totals_stay_exact_while_samples_are_dropped() {
    let short = Turn { wait: 50, callbacks: [10, 20, 30, 40, 50, 60], gc: 70, drain: 80, microtasks: 1000 };
    let long = Turn { drain: ms(60), ..short };
    let [mut stuck, mut keeping_up] = [FakeLoop::new(), FakeLoop::new()];
    stuck.side_is_stuck = true;
    // The stalls go on until they have used up the room that is kept for them too.
    for turns in [[short; 1000]; 20].iter().chain(&[[long; 1000]]) {
        stuck.play_all(turns);
        keeping_up.play_all(turns).snapshot();
    }

    let [stuck, exact] = [stuck.snapshot(), keeping_up.snapshot()];
    let totals = |snapshot: &Snapshot| {
        let counters = snapshot.counters;
        let tallies = snapshot.tallies.each_ref().map(|tally| (tally.count, tally.total, tally.max));
        (tallies, counters.wait, counters.tasks_by_phase, counters.large_drains, counters.stalls, counters.stalled)
    };
    assert_eq!(totals(&stuck), totals(&exact));
    let missing = Series::ALL.map(|series| stuck.tally(series).count - stuck.whole().added(series).count());
    assert_eq!((stuck.counters.dropped, exact.counters.dropped), (missing.iter().sum(), 0));
    assert!(stuck.counters.dropped > 0);
}

#[test]
fn a_flood_of_short_iterations_cannot_crowd_out_a_stall() {
    let mut fake = FakeLoop::new();
    fake.side_is_stuck = true;
    fake.play_all(&vec![Turn { drain: 100, microtasks: 1, ..Turn::default() }; 50_000]);
    let metrics = fake.callback("block", ms(200)).poll().metrics();
    assert!(metrics.dropped > 0);
    assert_eq!(metrics.stalls.recent[0].duration_ms, 200.0);
    assert_near(metrics.lag.p99_ms, 198.0, 0.01);
}
