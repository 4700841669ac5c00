//! The shapes in the header of `probe/tasks.rs`.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use crate::model::series::{Features, GcKind, Phase, Series};
use crate::model::typed::Distribution;
use crate::probe::fake::{FakeLoop, PHASES_ONLY, duration, ms, seeded};

/// Count and milliseconds.
type Sum = (u64, f64);
const NONE: Sum = (0, 0.0);

fn sum(distribution: Distribution) -> Sum {
    (distribution.count, distribution.total_ms)
}

/// Tasks, drains and nextTick runs, once the iteration is over.
fn seen(fake: &mut FakeLoop) -> [Sum; 3] {
    let metrics = fake.poll().metrics();
    [metrics.tasks.unwrap(), metrics.microtasks.unwrap().drains, metrics.next_tick.unwrap()].map(sum)
}

#[test]
fn an_empty_drain_is_not_counted() {
    assert_eq!(seen(FakeLoop::new().callback("f", ms(4))), [(1, 4.0), NONE, NONE]);
}

#[test]
fn a_drain_is_part_of_the_task_before_it_and_is_timed_apart() {
    let mut fake = FakeLoop::new();
    fake.call().run("f", ms(80)).ret().drain("storm", 1_000_000, ms(30));
    assert_eq!(seen(&mut fake), [(1, 110.0), (1, 30.0), NONE]);
    let microtasks = fake.metrics().microtasks.unwrap();
    assert_eq!((microtasks.executed, microtasks.per_drain.unwrap().max), (Some(1_000_000), 1_000_000));
}

#[test]
fn ticks_that_a_callback_queued_are_part_of_its_task() {
    for phase in Phase::ALL {
        let mut fake = FakeLoop::new();
        fake.phase(phase).call().run("f", ms(1)).ret();
        fake.call().run("tick", ms(2)).drain("job", 3, ms(4)).ret();
        assert_eq!(seen(&mut fake), [(1, 7.0), (1, 4.0), (1, 2.0)], "{phase:?}");
    }
}

#[test]
fn ticks_that_a_microtask_queued_are_part_of_its_task() {
    for phase in Phase::ALL {
        let mut fake = FakeLoop::new();
        fake.phase(phase).call().run("f", ms(1)).ret().drain("job", 1, ms(2));
        fake.call().run("tick", ms(4)).empty_drain().ret();
        assert_eq!(seen(&mut fake), [(1, 7.0), (1, 2.0), (1, 4.0)], "{phase:?}");
    }
}

#[test]
fn ticks_and_microtasks_that_queue_each_other_are_one_run() {
    let mut fake = FakeLoop::new();
    fake.call().run("f", ms(1)).ret().call();
    for _ in 0..5 {
        fake.run("tick", ms(2)).drain("job", 1, ms(1));
    }
    assert_eq!(seen(fake.ret()), [(1, 16.0), (5, 5.0), (1, 10.0)]);
}

#[test]
fn each_callback_of_a_list_is_a_task() {
    for phase in [Phase::Timers, Phase::Check] {
        let mut fake = FakeLoop::new();
        fake.phase(phase).call();
        for _ in 0..199 {
            fake.run("f", ms(1)).empty_drain();
        }
        fake.run("f", ms(1)).ret().drain("job", 1, ms(2));
        assert_eq!(seen(&mut fake), [(200, 202.0), (1, 2.0), NONE]);
        assert_eq!(fake.snapshot().counters.tasks_by_phase, Phase::ALL.map(|other| 200 * u64::from(other == phase)));
    }
}

#[test]
fn a_list_that_follows_another_is_not_taken_for_its_ticks() {
    let mut fake = FakeLoop::new();
    fake.phase(Phase::Timers).callback("first", ms(1));
    fake.call().run("second", ms(2)).empty_drain().run("third", ms(4)).ret().empty_drain();
    assert_eq!(seen(&mut fake), [(3, 7.0), NONE, NONE]);
}

#[test]
fn a_call_inside_a_task_is_not_another_task() {
    let mut fake = FakeLoop::new();
    fake.call().run("f", ms(1)).call().run("f > inner", ms(1)).ret();
    fake.begin_drain().call().run("job", ms(2)).ret().end_drain(1);
    assert_eq!(seen(&mut fake), [(1, 4.0), (1, 2.0), NONE]);
}

#[test]
fn a_drain_with_no_callback_is_a_task_unless_it_is_empty() {
    let mut fake = FakeLoop::new();
    fake.empty_drain().native(ms(1)).drain("resumed", 2, ms(3)).native(ms(1)).empty_drain();
    assert_eq!(seen(&mut fake), [(1, 3.0), (1, 3.0), NONE]);
}

#[test]
fn a_drain_is_large_on_reaching_either_limit() {
    for (microtasks, duration, large) in [(999, ms(10) - 1, 0), (1000, 1, 1), (1, ms(10), 1), (1000, ms(10), 1)] {
        let metrics = FakeLoop::new().drain("job", microtasks, duration).poll().metrics().microtasks.unwrap();
        assert_eq!((metrics.large_drains, metrics.drains.count), (large, 1), "{microtasks} in {duration} ns");
    }
}

#[test]
fn without_the_counter_drains_are_told_by_their_length_and_counts_are_unknown() {
    let mut fake = FakeLoop::with(Features { microtask_count: false, ..Features::ALL });
    fake.drain("", 0, 500).drain("job", 5, ms(2));
    assert_eq!(seen(&mut fake), [(1, 2.0), (1, 2.0), NONE]);
    let microtasks = fake.metrics().microtasks.unwrap();
    assert!(microtasks.executed.is_none() && microtasks.per_drain.is_none());
}

#[test]
fn without_hooks_nothing_inside_a_phase_is_claimed() {
    let metrics = FakeLoop::with(PHASES_ONLY).callback("f", ms(60)).poll().metrics();
    assert!(metrics.tasks.is_none() && metrics.microtasks.is_none() && metrics.next_tick.is_none());
    assert!(metrics.gc.is_none() && metrics.phases.poll.tasks.is_none() && metrics.blockers.is_empty());
    let stall = &metrics.stalls.recent[0];
    assert_eq!((stall.phase, stall.cause, stall.gc_ms, stall.microtasks), (Some(Phase::Poll), None, None, None));
}

#[test]
fn a_task_counts_from_where_monitoring_began_and_up_to_where_it_stopped() {
    for in_drain in [false, true] {
        let mut fake = FakeLoop::starting(Features::ALL, false);
        fake.probe.join_task(in_drain);
        fake.run("f", ms(3)).probe.finish();
        assert_eq!(sum(fake.metrics().tasks.unwrap()), (1, 3.0));
    }
}

#[test]
fn pauses_are_counted_by_kind_and_nested_ones_hold_the_loop_once() {
    let mut fake = FakeLoop::new();
    fake.call().collect(GcKind::Minor, ms(1)).collect(GcKind::Minor, ms(2)).collect(GcKind::Incremental, ms(4));
    fake.probe.gc_started(GcKind::Major);
    fake.native(ms(40)).collect(GcKind::WeakCallbacks, ms(8)).probe.gc_ended(GcKind::Major);
    let metrics = fake.ret().empty_drain().poll().metrics();
    let gc = metrics.gc.unwrap();
    assert_eq!([gc.minor, gc.incremental, gc.major, gc.weakcb].map(sum), [(2, 3.0), (1, 4.0), (1, 48.0), (1, 8.0)]);
    assert_eq!(metrics.stalls.recent[0].gc_ms, Some(55.0));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_sequence_of_shapes_is_counted_exactly(
        tasks in vec((duration(), option::of(duration()), option::of((duration(), option::of(duration())))), 1..20),
        gap in duration(),
    ) {
        let mut fake = FakeLoop::new();
        let (mut in_tasks, mut drains, mut ticks) = (Vec::new(), Vec::new(), Vec::new());
        for (callback, drain, tick_run) in tasks {
            let mut drain_for = |fake: &mut FakeLoop, duration: Option<u64>| {
                drains.extend(duration);
                fake.drain("job", duration.map_or(0, |_| 7), duration.unwrap_or(0));
            };
            let start = fake.native(gap).passed();
            fake.call().run("f", callback).ret();
            if drain.is_some() || tick_run.is_none() {
                drain_for(&mut fake, drain);
            }
            if let Some((tick, drain)) = tick_run {
                ticks.push(tick);
                drain_for(fake.call().run("tick", tick), drain);
                fake.ret();
            }
            in_tasks.push(fake.passed() - start);
        }

        let snapshot = fake.poll().snapshot();
        let executed = vec![7; drains.len()];
        let series = [Series::Tasks, Series::Drains, Series::NextTick, Series::PerDrain];
        for (series, values) in series.into_iter().zip([in_tasks, drains, ticks, executed]) {
            let tally = snapshot.tally(series);
            prop_assert_eq!((tally.count, tally.total), (values.len() as u64, values.iter().sum()), "{:?}", series);
        }
    }
}
