use proptest::collection::vec;
use proptest::prelude::*;

use crate::model::series::{Features, Phase, Series};
use crate::probe::fake::{EPOCH_MS, FakeLoop, PHASES_ONLY, Turn, ms, seeded};

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn the_phases_and_the_wait_are_all_of_the_time(turns in vec(Turn::any(), 1..40), hooks: bool) {
        let mut fake = FakeLoop::with(if hooks { Features::ALL } else { PHASES_ONLY });
        let snapshot = fake.play_all(&turns).snapshot();
        for phase in Phase::ALL {
            let (tally, spent) = (snapshot.tally(phase.series()), turns.iter().map(|turn| turn.spent_in(phase)));
            prop_assert_eq!((tally.count, tally.total), (turns.len() as u64, spent.clone().sum()));
            prop_assert_eq!(Some(tally.max), spent.max());
        }
        let in_phases: u64 = Phase::ALL.map(|phase| snapshot.tally(phase.series()).total).iter().sum();
        prop_assert_eq!(snapshot.counters.wait, turns.iter().map(|turn| turn.wait).sum::<u64>());
        prop_assert_eq!(in_phases, snapshot.tally(Series::Busy).total);
        prop_assert_eq!((in_phases + snapshot.counters.wait, snapshot.elapsed()), (fake.passed(), fake.passed()));
    }
}

#[test]
fn start_up_is_in_no_figure_but_its_own() {
    let mut fake = FakeLoop::starting(Features::ALL, true);
    assert_eq!(fake.callback("main", ms(6000)).metrics().startup_ms, 6000.0);
    let metrics = fake.native(ms(500)).poll().sleep(ms(9)).callback("f", ms(1)).poll().metrics();
    assert_eq!((metrics.startup_ms, metrics.elapsed_ms, metrics.tasks.unwrap().count), (6500.0, 10.0, 1));
    assert_eq!((metrics.from, metrics.to), (EPOCH_MS + 6500.0, EPOCH_MS + 6510.0));
    assert!(metrics.stalls.count == 0 && fake.events().is_empty());
}

#[test]
fn a_stall_that_monitoring_began_inside_has_no_phase() {
    let metrics = FakeLoop::starting(PHASES_ONLY, false).native(ms(70)).phase(Phase::Check).poll().metrics();
    assert_eq!((metrics.elapsed_ms, metrics.stalls.recent[0].phase), (70.0, None));
}

#[test]
fn with_two_markers_only_poll_is_named() {
    let mut fake = FakeLoop::with(Features::default());
    let metrics = fake.native(ms(60)).phase(Phase::Check).poll().phase(Phase::Check).native(ms(70)).poll().metrics();
    assert_eq!(metrics.stalls.recent.iter().map(|stall| stall.phase).collect::<Vec<_>>(), [Some(Phase::Poll), None]);
    assert_eq!((metrics.phases.check.time.total_ms, metrics.phases.timers.time.count), (70.0, 0));
}

#[test]
fn timers_that_ran_unannounced_are_moved_to_their_phase() {
    let mut fake = FakeLoop::new();
    fake.phase(Phase::IdlePrepare).callback("late", ms(8)).probe.phase_was(Phase::Timers);
    let phases = fake.poll().metrics().phases;
    assert_eq!((phases.timers.time.total_ms, phases.timers.tasks), (8.0, Some(1)));
    assert_eq!(phases.idle_prepare.time.total_ms, 0.0);
}

#[test]
fn a_timer_that_ran_unannounced_has_its_phase_before_it_returns() {
    let mut fake = FakeLoop::new();
    fake.phase(Phase::IdlePrepare).callback("an addon's idle handle", ms(1));
    assert_eq!(fake.probe.live().phase(), Some(Phase::IdlePrepare));
    fake.poll().phase(Phase::Check).phase(Phase::IdlePrepare).native(ms(2)).refresh_loop_time().call();
    assert_eq!(fake.probe.live().phase(), Some(Phase::Timers));
}

#[test]
fn sleep_that_a_signal_interrupted_is_still_sleep() {
    for features in [Features::ALL, PHASES_ONLY] {
        let mut fake = FakeLoop::with(features);
        let metrics = fake.sleep_until_signal(ms(700)).sleep(ms(300)).callback("f", ms(4)).poll().metrics();
        assert_eq!((metrics.wait_ms, metrics.busy.total_ms, metrics.stalls.count), (1000.0, 4.0, 0));
    }
}

#[test]
fn stopping_counts_the_unfinished_iteration_and_no_time_after_it() {
    let mut fake = FakeLoop::new();
    fake.sleep(ms(20)).call().run("f", ms(60)).probe.finish();
    let metrics = fake.native(ms(9000)).metrics();
    assert_eq!((metrics.iterations, metrics.wait_ms, metrics.elapsed_ms, metrics.stalls.count), (1, 20.0, 80.0, 1));
}
