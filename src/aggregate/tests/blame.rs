//! Which function a task's time is charged to.

use proptest::collection::vec;
use proptest::prelude::*;

use super::{assert_near, functions};
use crate::model::SECOND;
use crate::model::incident::WORST_BLOCKERS;
use crate::model::series::{GcKind, Phase};
use crate::probe::fake::{FakeLoop, ms, seeded};

/// Each blocker's function, worst first.
fn ranking(fake: &mut FakeLoop) -> Vec<String> {
    fake.poll().metrics().blockers.into_iter().map(|blocker| blocker.frame.function.to_string()).collect()
}

/// Every function that a blocker or a stall shows anywhere in its stack.
fn shown(fake: &mut FakeLoop) -> Vec<String> {
    let metrics = fake.poll().metrics();
    let stalls = metrics.stalls.recent.into_iter().filter_map(|stall| stall.stack);
    let stacks: Vec<_> = metrics.blockers.into_iter().map(|blocker| blocker.stack).chain(stalls).collect();
    stacks.iter().flat_map(|stack| functions(stack.frames())).map(str::to_owned).collect()
}

#[test]
fn a_blocker_has_its_count_total_worst_case_and_position() {
    let mut fake = FakeLoop::new();
    for length in [100, 300, 200] {
        fake.sleep(SECOND).phase(Phase::Timers).callback("job > hash@12 > node:update", ms(length)).poll();
    }
    let [blocker] = fake.metrics().blockers.try_into().unwrap();
    assert_eq!((blocker.frame.function.as_ref(), blocker.frame.line), ("hash", 12));
    assert_eq!((blocker.count, blocker.phase), (3, Phase::Timers));
    assert_near(blocker.total_ms, 600.0, 0.001);
    assert_near(blocker.max_ms, 300.0, 0.001);
    assert_eq!(functions(blocker.stack.frames()), ["update", "hash", "job"]);
}

#[test]
fn an_operation_is_one_entry_under_the_deepest_function_that_its_samples_share() {
    let mut fake = FakeLoop::new();
    for _ in 0..5 {
        fake.call();
        for leaf in ["escape", "format", "indent"].repeat(20) {
            fake.run(&format!("handler > render > {leaf}"), ms(3) + 1234);
        }
        fake.ret().empty_drain().poll();
    }
    assert_eq!(ranking(&mut fake), ["render"]);
}

#[test]
fn an_offender_far_below_the_stall_threshold_is_found_and_its_total_estimated() {
    let mut fake = FakeLoop::new();
    for _ in 0..500 {
        fake.sleep(ms(31)).callback("check", ms(1) / 4).callback("login > sign", ms(8)).poll();
    }
    let [blocker] = fake.metrics().blockers.try_into().unwrap();
    assert_eq!(&*blocker.frame.function, "sign");
    assert_near(blocker.count as f64, 500.0, 0.05);
    assert_near(blocker.total_ms, 4000.0, 0.05);
}

#[test]
fn short_tasks_are_never_interrupted() {
    let mut fake = FakeLoop::new();
    for _ in 0..5000 {
        // Native code leaves any request standing.
        fake.call().native(ms(1)).ret().empty_drain().poll();
    }
    assert_eq!(fake.probe.live().stack_requested_at.instant(), None);
}

#[test]
fn a_callback_and_its_drain_are_charged_apart_and_without_pauses() {
    let mut fake = FakeLoop::new();
    fake.call().run("handler", ms(100)).ret().drain("storm", 5000, ms(300)).poll();
    fake.call().run("allocate", ms(50)).collect(GcKind::Major, ms(400)).run("allocate", ms(20)).ret().empty_drain();
    assert_eq!(ranking(&mut fake), ["storm", "handler", "allocate"]);
    for (blocker, total_ms) in fake.metrics().blockers.iter().zip([300.0, 100.0, 70.0]) {
        assert_near(blocker.total_ms, total_ms, 0.001);
    }
}

#[test]
fn a_storm_is_named_although_most_samples_land_between_its_jobs() {
    let mut fake = FakeLoop::new();
    fake.begin_drain();
    for _ in 0..10_000 {
        fake.run("", 17_000).run("expand", 2003);
    }
    assert_eq!(ranking(fake.end_drain(10_000)), ["expand"]);
    assert_near(fake.metrics().blockers[0].total_ms, 190.03, 0.001);
}

#[test]
fn nodes_own_code_is_a_blocker_only_with_no_other_code_below_it() {
    assert_eq!(ranking(FakeLoop::new().callback("node:parse > node:decode", ms(200))), ["decode"]);
    assert_eq!(ranking(FakeLoop::new().callback("load > node:parse > node:decode", ms(200))), ["load"]);
}

#[test]
fn anonymous_functions_of_one_file_are_told_apart_by_line() {
    let mut fake = FakeLoop::new();
    for stack in ["<anonymous>@10", "<anonymous>@90", "<anonymous>@10"] {
        fake.callback(stack, ms(100)).poll();
    }
    let blockers = fake.metrics().blockers;
    assert_eq!(
        blockers.iter().map(|blocker| (blocker.frame.line, blocker.count)).collect::<Vec<_>>(),
        [(10, 2), (90, 1)]
    );
}

#[test]
fn the_ranking_is_bounded_keeps_the_worst_and_admits_a_new_offender() {
    let mut fake = FakeLoop::new();
    fake.callback("veteran", 3 * SECOND).poll();
    for index in 0..300 {
        fake.callback(&format!("passer_by_{index}"), ms(100)).poll();
    }
    for _ in 0..20 {
        fake.callback("newcomer", ms(60)).poll();
    }
    let ranking = ranking(&mut fake);
    assert_eq!(ranking.len(), WORST_BLOCKERS);
    assert_eq!(ranking[..2], ["veteran", "newcomer"]);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_short_operation_is_one_entry_although_its_few_samples_sometimes_agree(leaves in vec(0..3u8, 2000)) {
        let mut fake = FakeLoop::new();
        for operation in leaves.chunks(10) {
            fake.sleep(ms(7)).call();
            for leaf in operation {
                fake.run(&format!("login > sign > step_{leaf}"), 800_000);
            }
            fake.ret().empty_drain().poll();
        }
        prop_assert_eq!(ranking(&mut fake), ["sign"]);
    }

    #[test]
    fn a_function_entered_after_a_native_call_is_never_blamed(sleep in 0..ms(100), block in ms(60)..ms(900)) {
        let mut fake = FakeLoop::new();
        fake.sleep(sleep).call().native(block).run("handler > innocent", 20_000).ret().empty_drain();
        prop_assert_eq!(shown(&mut fake), ["handler", "handler"]);
    }

    #[test]
    fn a_task_that_runs_after_a_native_call_is_never_blamed(sleep in 0..ms(100), block in ms(60)..ms(900)) {
        let mut fake = FakeLoop::new();
        fake.sleep(sleep).call().native(block).ret().empty_drain().callback("innocent > leaf", ms(1));
        prop_assert_eq!(shown(&mut fake), [""; 0]);
    }

    #[test]
    fn a_microtask_that_runs_after_a_native_call_is_never_blamed(sleep in 0..ms(100), block in ms(60)..ms(900)) {
        let mut fake = FakeLoop::new();
        fake.sleep(sleep).call().native(block).ret().drain("innocent > leaf", 1, ms(1));
        prop_assert_eq!(shown(&mut fake), [""; 0]);
    }

    #[test]
    fn code_that_ran_before_a_native_call_does_not_inherit_its_time(sleep in 0..ms(100), before in ms(1)..ms(60)) {
        let mut fake = FakeLoop::new();
        fake.sleep(sleep).call().run("bystander", before).native(SECOND).ret().empty_drain();
        let metrics = fake.poll().metrics();
        prop_assert!(metrics.stalls.recent[0].stack.is_none());
        prop_assert!(metrics.blockers.iter().all(|blocker| blocker.total_ms < 80.0), "{:?}", metrics.blockers);
    }

    #[test]
    fn a_leaf_seen_running_keeps_the_blame_for_its_native_call(sleep in 0..ms(100), block in ms(200)..ms(900)) {
        let mut fake = FakeLoop::new();
        fake.sleep(sleep).call().run("handler > scan", ms(55)).native(block);
        fake.run("handler > scan", 1000).ret().empty_drain();
        prop_assert_eq!(ranking(&mut fake), ["scan"]);
    }
}
