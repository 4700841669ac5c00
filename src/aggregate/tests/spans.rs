//! Readers, windows, and the history behind them.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;

use super::assert_near;
use crate::aggregate::history::LONGEST_WINDOW;
use crate::model::series::{GcKind, Series};
use crate::model::snapshot::Snapshot;
use crate::model::{SECOND, to_ms};
use crate::probe::fake::{EPOCH_MS, FakeLoop, Turn, duration, ms, seeded};

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn successive_spans_neither_overlap_nor_leave_gaps(steps in vec((vec(Turn::any(), 0..6), duration()), 1..20)) {
        let mut fake = FakeLoop::new();
        // Readers get whatever was last published, which may be from the middle of a sleep or a block.
        let mut read = vec![Arc::<Snapshot>::default()];
        for (turns, sleep) in &steps {
            read.push(Arc::clone(&fake.play_all(turns).sleep(*sleep).aggregator.history().newest));
        }
        let last = fake.poll().snapshot();
        read.push(Arc::clone(&last));

        let spans: Vec<_> = read.windows(2).map(|pair| pair[1].since(&pair[0])).collect();
        let mut reached = EPOCH_MS;
        for metrics in spans.iter().filter(|span| span.elapsed() > 0).map(|span| span.metrics()) {
            prop_assert_eq!(metrics.from, reached);
            prop_assert!((metrics.to - metrics.from - metrics.elapsed_ms).abs() < 0.001);
            prop_assert!(metrics.stalls.recent.iter().all(|stall| stall.started_at >= metrics.from - 0.001));
            prop_assert_eq!(metrics.stalls.recent.len() as u64, metrics.stalls.count);
            reached = metrics.to;
        }
        prop_assert_eq!(spans.iter().map(|span| span.elapsed()).sum::<u64>(), fake.passed());
        prop_assert_eq!(spans.iter().map(|span| span.total(Series::Busy)).sum::<u64>(), last.tally(Series::Busy).total);
        prop_assert_eq!(spans.iter().map(|span| span.counters().stalls).sum::<u64>(), last.counters.stalls);
    }
}

#[test]
fn a_restart_keeps_the_figures_and_leaves_out_the_pause() {
    let mut fake = FakeLoop::new();
    fake.sleep(ms(990)).callback("f", ms(10)).restart_after(60 * SECOND).poll();
    let metrics = fake.sleep(ms(980)).callback("f", ms(20)).poll().metrics();
    assert_eq!((metrics.elapsed_ms, metrics.busy.total_ms, metrics.stalls.count), (2000.0, 30.0, 0));
    assert_eq!((metrics.from, metrics.to), (EPOCH_MS, EPOCH_MS + 62_000.0));
}

#[test]
fn a_window_covers_what_was_asked_for_and_little_more() {
    let mut fake = FakeLoop::new();
    for _ in 0..20 {
        let history = fake.sleep(61 * SECOND).poll().aggregator.history();
        for window in [SECOND, 7 * SECOND, 60 * SECOND, 300 * SECOND, LONGEST_WINDOW] {
            let covered = history.window(window).elapsed();
            let least = window.min(history.newest.elapsed());
            assert!((least..=window + window / 5).contains(&covered), "{covered} ns for {window}");
        }
    }
}

#[test]
fn a_window_forgets_what_happened_before_it() {
    let mut fake = FakeLoop::new();
    fake.callback("block", ms(900)).poll().sleep(30 * SECOND).callback("block", ms(100)).poll().sleep(2 * SECOND);
    let [recent, all] = [10, 60].map(|seconds| fake.aggregator.history().window(seconds * SECOND).metrics());
    for (metrics, count, total_ms, max_ms) in [(recent, 1, 100.0, 100.0), (all, 2, 1000.0, 900.0)] {
        assert_eq!((metrics.stalls.recent.len() as u64, metrics.stalls.total_ms), (count, total_ms));
        assert_eq!(metrics.blockers[0].count, count);
        assert_near(metrics.blockers[0].total_ms, total_ms, 0.001);
        assert_near(metrics.blockers[0].max_ms, max_ms, 0.001);
        assert_near(metrics.lag.max_ms, max_ms, 0.01);
    }
}

#[test]
fn a_block_longer_than_the_window_is_in_it_whole() {
    let mut fake = FakeLoop::new();
    fake.sleep(5 * SECOND).callback("block", 3 * SECOND).poll().snapshot();
    let metrics = fake.aggregator.history().window(SECOND).metrics();
    assert_eq!((metrics.busy.total_ms, metrics.stalls.count), (3000.0, 1));
    assert!(metrics.elapsed_ms < 3500.0, "{}", metrics.elapsed_ms);
}

#[test]
fn fifteen_minutes_of_the_most_varied_work_take_under_ten_megabytes() {
    let allocated = allocation_counter::measure(|| {
        let mut fake = FakeLoop::new();
        let mut round = 0;
        while fake.passed() < LONGEST_WINDOW + 5 * 60 * SECOND {
            // Every octave of every series changes, and there are more blockers than are kept.
            for length in (0..24).map(|octave| (1 << octave) + round % (1 << octave)) {
                fake.play(&Turn { wait: 0, callbacks: [length; 6], gc: length, drain: length, microtasks: length });
                fake.call().ret().call().run("tick", length).empty_drain().ret();
                for kind in [GcKind::Major, GcKind::Incremental, GcKind::WeakCallbacks] {
                    fake.collect(kind, length);
                }
                fake.poll();
            }
            let deep_stack = vec![format!("a_function_with_a_long_name_{}", round % 100); 32].join(" > ");
            fake.callback(&deep_stack, ms(60)).poll().sleep(SECOND).events();
            round += 1;
        }
        assert!(fake.aggregator.history().window(LONGEST_WINDOW).metrics().elapsed_ms >= to_ms(LONGEST_WINDOW));
    });
    assert!(allocated.bytes_max < 10_000_000, "{allocated:?}");
}
