//! The wait for a CPU after a wake-up, which libuv counts as sleep.

use proptest::collection::vec;
use proptest::prelude::*;

use super::assert_near;
use crate::model::incident::Cause;
use crate::model::series::{Features, Phase};
use crate::model::{MICROSECOND, to_ms};
use crate::probe::fake::{EPOCH_MS, FakeLoop, PHASES_ONLY, ms, seeded};

#[test]
fn it_is_lag_and_starved_time_in_poll() {
    for features in [Features::ALL, PHASES_ONLY] {
        // Under a quota the side thread stands still too.
        for side_is_stuck in [false, true] {
            let mut fake = FakeLoop::with(features);
            fake.sleep(ms(599)).side_is_stuck = side_is_stuck;
            fake.wake_late(ms(400)).side_is_stuck = false;
            let metrics = fake.callback("answer", ms(1)).poll().metrics();
            assert_eq!((metrics.elapsed_ms, metrics.wait_ms, metrics.busy.total_ms), (1000.0, 599.0, 401.0));
            assert_eq!((metrics.starved_ms, metrics.phases.poll.time.total_ms), (Some(400.0), 401.0));
            assert_near(metrics.lag.p90_ms, 300.0, 0.01);
            let stall = &metrics.stalls.recent[0];
            assert_eq!(
                (stall.cause, stall.phase, stall.starved_ms),
                (Some(Cause::Starved), Some(Phase::Poll), Some(400.0))
            );
            assert_eq!(stall.started_at, EPOCH_MS + 599.0);
            assert_eq!((stall.duration_ms, stall.cpu_ms), (400.0, Some(0.0)));
            assert!(stall.stack.is_none() && metrics.blockers.is_empty());
        }
    }
}

#[test]
fn what_arrives_during_it_does_not_wait_for_the_work_that_follows() {
    let mut fake = FakeLoop::sampled();
    fake.sleep(ms(100)).wake_late(ms(400)).call().run("backup", ms(60)).blocked_under("backup", ms(240)).ret();
    let metrics = fake.empty_drain().poll().metrics();
    let stalls = metrics.stalls.recent.iter().map(|stall| (stall.cause, stall.duration_ms, stall.starved_ms));
    let expected = [(Some(Cause::Starved), 400.0, Some(400.0)), (Some(Cause::Callback), 300.0, Some(0.0))];
    assert_eq!(stalls.collect::<Vec<_>>(), expected);
    assert_near(metrics.stalls.recent[1].cpu_ms.unwrap(), 60.0, 0.01);
    assert_near(metrics.lag.max_ms, 400.0, 0.01);
    assert_near(metrics.blockers[0].total_ms, 300.0, 0.001);
}

#[test]
fn our_own_wake_up_is_no_lag_unless_the_application_waited_too() {
    let starved_after = |sleep: fn(&mut FakeLoop) -> &mut FakeLoop, callbacks| {
        let mut fake = FakeLoop::sampled();
        (0..callbacks).fold(sleep(fake.sleep(ms(100))), |fake, _| fake.callback("f", ms(1)));
        let metrics = fake.poll().sleep(ms(100)).callback("f", ms(3)).poll().metrics();
        assert_eq!(metrics.elapsed_ms, to_ms(fake.passed()));
        assert_eq!(metrics.busy.total_ms, metrics.starved_ms.unwrap() + f64::from(callbacks + 3));
        metrics.starved_ms.unwrap()
    };
    assert_eq!(starved_after(|fake| fake.wake_for_notice().wake_late(ms(300)), 1), 0.0);
    assert_eq!(
        starved_after(|fake| fake.wake_for_notice().wake_late(ms(150)).wake_for_notice().wake_late(ms(150)), 1),
        0.0
    );
    assert_eq!(starved_after(|fake| fake.wake_for_notice().wake_late(ms(300)), 2), 300.0);
    assert_eq!(starved_after(|fake| fake.wake_late(ms(100)).wake_for_notice().wake_late(ms(200)), 1), 300.0);
}

#[test]
fn a_wait_in_the_middle_of_a_sleep_is_not_put_at_its_end() {
    let mut fake = FakeLoop::sampled();
    let metrics = fake.sleep(ms(100)).wake_late(ms(300)).sleep(ms(500)).callback("f", ms(1)).poll().metrics();
    assert_eq!((metrics.stalls.count, metrics.elapsed_ms), (0, 901.0));
}

#[test]
fn the_ordinary_price_of_many_wake_ups_adds_up_to_no_lag() {
    let mut fake = FakeLoop::sampled();
    for _ in 0..10_000 {
        fake.sleep(500 * MICROSECOND).wake_late(40 * MICROSECOND).callback("f", 50 * MICROSECOND).poll();
    }
    fake.side_is_stuck = true;
    let metrics = fake.sleep(ms(5000)).callback("f", 50 * MICROSECOND).poll().metrics();
    assert_eq!((metrics.starved_ms, metrics.busy.summary.max_ms), (Some(0.0), 0.05));
}

#[test]
fn a_healthy_loop_makes_one_system_call_for_each_2_ms_of_work_and_10_ms_of_sleep() {
    for (sleep, work) in [(0, 30), (50, 30), (3000, 250), (50_000, 500)] {
        let (mut fake, sleep, work) = (FakeLoop::sampled(), sleep * MICROSECOND, work * MICROSECOND);
        let before = fake.system_calls();
        (0..1000).fold(&mut fake, |fake, _| fake.sleep(sleep).callback("f", work).poll());
        assert!(fake.system_calls() - before <= 1000 * work / ms(2) + (1000 * sleep / ms(10)).min(1000));
    }
}

#[test]
fn a_parked_worker_waits_for_a_cpu_too() {
    let mut fake = FakeLoop::sampled();
    fake.phase(Phase::Check).call().probe.park(false, None);
    fake.blocked(ms(200)).starve("", ms(300)).probe.unpark();
    fake.run("job", ms(1)).probe.park(false, None);
    let metrics = fake.metrics();
    assert_eq!((metrics.wait_ms, metrics.busy.total_ms, metrics.starved_ms), (200.0, 301.0, Some(300.0)));
    assert_eq!((metrics.stalls.recent[0].cause, metrics.blockers.len()), (Some(Cause::Starved), 0));
}

#[test]
fn without_the_kernels_statistics_it_stays_sleep() {
    let mut fake = FakeLoop::with(Features { scheduling: false, ..Features::ALL });
    let metrics = fake.sleep(ms(100)).wake_late(ms(400)).callback("f", ms(5)).poll().metrics();
    assert_eq!((metrics.wait_ms, metrics.starved_ms, fake.system_calls()), (500.0, None, 0));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn each_wait_is_counted_once_and_no_snapshot_is_ahead_of_time(
        turns in vec((10..200u64, 0..200u64, 0..60u64, 0..60u64), 1..20),
        hooks: bool,
    ) {
        let mut fake = FakeLoop::with(if hooks { Features::ALL } else { PHASES_ONLY });
        let (mut slept, mut starved) = (0, 0);
        for (sleep, late, work, preempted) in turns {
            (slept, starved) = (slept + ms(sleep), starved + ms(late + preempted));
            fake.sleep(ms(sleep)).wake_late(ms(late)).call().run("f", ms(work + 2)).starve("f", ms(preempted));
            prop_assert!(fake.snapshot().counters.wait <= slept);
            let snapshot = fake.ret().empty_drain().poll().snapshot();
            prop_assert_eq!((snapshot.counters.wait, snapshot.counters.starved), (slept, starved));
            prop_assert_eq!(snapshot.elapsed(), fake.passed());
        }
    }
}
