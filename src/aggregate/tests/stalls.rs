//! The cause of a stall, and hangs.

use super::{assert_near, functions};
use crate::aggregate::Event;
use crate::model::SECOND;
use crate::model::incident::{Block, Cause, RECENT_STALLS, Stall};
use crate::model::series::{GcKind, Phase};
use crate::probe::fake::{EPOCH_MS, FakeLoop, PHASES_ONLY, ms};

const TICK_QUEUE: &str = "node:processTicksAndRejections > again";

/// A loop that has just woken after a second's sleep.
fn woken() -> FakeLoop {
    let mut fake = FakeLoop::new();
    fake.sleep(SECOND);
    fake
}

fn only_stall(fake: &mut FakeLoop) -> Stall {
    let [stall] = fake.poll().sleep(ms(100)).metrics().stalls.recent.try_into().unwrap();
    stall
}

#[track_caller]
fn assert_explained(stall: &Stall, cause: Option<Cause>, innermost: Option<&str>) {
    assert_eq!((stall.cause, stall.stack.as_ref().map(|stack| functions(stack.frames())[0])), (cause, innermost));
}

fn hangs(fake: &mut FakeLoop) -> Vec<Block> {
    let hang = |event| if let Event::Hang(hang) = event { Some(hang) } else { None };
    fake.events().into_iter().filter_map(hang).collect()
}

#[test]
fn an_iteration_is_a_stall_from_the_threshold_up() {
    let metrics = FakeLoop::new().callback("f", ms(50) - 1).poll().callback("f", ms(50)).poll().metrics();
    assert_eq!((metrics.stalls.count, metrics.stalls.total_ms), (1, 50.0));
}

#[test]
fn a_long_callback_is_named_with_its_phase_and_times() {
    for phase in Phase::ALL {
        let mut fake = woken();
        if phase != Phase::Poll {
            fake.phase(phase);
        }
        let stall = only_stall(fake.callback("handler > spin", ms(200)));
        assert_explained(&stall, Some(Cause::Callback), Some("spin"));
        assert_eq!((stall.started_at, stall.duration_ms, stall.phase), (EPOCH_MS + 1000.0, 200.0, Some(phase)));
        assert_near(stall.cpu_ms.unwrap(), 200.0, 0.01);
        assert!(!stall.stack_is_late);
    }
}

#[test]
fn a_storm_is_blamed_on_the_microtasks_and_not_on_the_callback_before_it() {
    let stall = only_stall(woken().call().run("handler", ms(80)).ret().drain("storm", 1_000_000, ms(120)));
    assert_explained(&stall, Some(Cause::Microtasks), Some("storm"));
    assert_eq!(stall.microtasks, Some(1_000_000));
}

#[test]
fn tick_recursion_is_named_after_a_callback_and_inside_a_list() {
    let ticks = |fake: &mut FakeLoop| (0..200).for_each(|_| _ = fake.run(TICK_QUEUE, ms(1)));
    let (mut after, mut inside) = (woken(), woken());
    ticks(after.call().ret().call());
    assert_explained(&only_stall(after.empty_drain().ret()), Some(Cause::NextTick), Some("again"));
    ticks(inside.phase(Phase::Timers).call());
    assert_explained(&only_stall(inside.ret().empty_drain()), Some(Cause::NextTick), Some("again"));
}

#[test]
fn a_stall_that_is_mostly_pauses_is_the_collectors() {
    let mut fake = woken();
    fake.call();
    for _ in 0..10 {
        fake.run("allocate", ms(5)).collect(GcKind::Major, ms(15));
    }
    let stall = only_stall(fake.ret().empty_drain());
    assert_explained(&stall, Some(Cause::Gc), Some("allocate"));
    assert_eq!((stall.gc_ms, stall.stack_is_late), (Some(150.0), false));
}

#[test]
fn many_short_callbacks_are_a_backlog_with_no_culprit() {
    let mut fake = woken();
    for _ in 0..50 {
        fake.callback("handler", ms(4));
    }
    assert_explained(&only_stall(&mut fake), Some(Cause::Backlog), None);
}

#[test]
fn a_frozen_process_is_suspended_and_has_not_hung() {
    let mut fake = woken();
    let stall = only_stall(fake.call().run("bystander", ms(1)).freeze(20 * SECOND).run("bystander", ms(1)).ret());
    assert_explained(&stall, Some(Cause::Suspended), None);
    assert!(stall.cpu_ms.unwrap() < 5.0 && hangs(&mut fake).is_empty());
}

#[test]
fn a_freeze_is_not_charged_to_the_function_that_was_running() {
    let mut fake = woken();
    let blockers =
        fake.call().run("bystander", ms(1)).freeze(20 * SECOND).run("bystander", ms(1)).ret().poll().metrics().blockers;
    assert!(blockers.iter().all(|blocker| blocker.total_ms < 100.0), "{blockers:?}");
}

#[test]
fn waiting_for_a_child_process_is_a_callback_that_used_no_cpu() {
    let stall = only_stall(woken().call().blocked(ms(300)).run("deploy > node:execSync", 1000).ret().empty_drain());
    assert_explained(&stall, Some(Cause::Callback), Some("execSync"));
    assert!(stall.stack_is_late && stall.cpu_ms.unwrap() < 1.0, "{stall:?}");
}

#[test]
fn time_outside_javascript_has_no_cause() {
    assert_explained(&only_stall(woken().callback("bystander", ms(5)).native(ms(200))), None, None);
}

#[test]
fn all_stalls_are_counted_and_announced_and_the_latest_are_kept() {
    let mut fake = FakeLoop::new();
    for length in 100..200 {
        fake.callback("f", ms(length)).poll();
    }
    let stalls = fake.metrics().stalls;
    let kept: Vec<_> = stalls.recent.iter().map(|stall| stall.duration_ms as usize).collect();
    assert_eq!((stalls.count, kept), (100, (200 - RECENT_STALLS..200).collect()));
    assert_eq!(fake.events().iter().filter(|event| matches!(event, Event::Stall(_))).count(), 100);
}

#[test]
fn each_hang_is_reported_once_while_it_lasts() {
    let mut fake = woken();
    for _ in 0..2 {
        fake.phase(Phase::Check).call().run("handler > prepare", ms(900)).run("handler > forever", ms(4000));
        assert!(hangs(&mut fake).is_empty());
        let [hang] = hangs(fake.run("handler > forever", 60 * SECOND)).try_into().unwrap();
        assert!((5 * SECOND..5 * SECOND + ms(100)).contains(&hang.blocked), "{hang:?}");
        assert_eq!(
            (hang.phase, functions(hang.stack.unwrap().frames())),
            (Some(Phase::Check), vec!["forever", "handler"])
        );
        fake.ret().empty_drain().poll();
    }
}

#[test]
fn a_hang_in_native_code_does_not_wait_for_a_stack_or_borrow_one() {
    let [hang] = hangs(woken().call().run("bystander", ms(100)).native(6 * SECOND)).try_into().unwrap();
    assert_eq!((hang.phase, hang.stack.is_none()), (Some(Phase::Poll), true));
}

#[test]
fn a_hang_is_reported_without_hooks_too() {
    let [hang] = hangs(FakeLoop::with(PHASES_ONLY).sleep(SECOND).callback("f", 6 * SECOND)).try_into().unwrap();
    assert_eq!((hang.phase, hang.stack.is_none()), (Some(Phase::Poll), true));
}

#[test]
fn a_long_sleep_or_a_loop_that_keeps_turning_is_no_hang() {
    let mut fake = FakeLoop::new();
    fake.sleep(60 * SECOND);
    for _ in 0..10 {
        fake.callback("f", 2 * SECOND).poll();
    }
    assert!(hangs(&mut fake).is_empty());
}

#[test]
fn the_longest_stalls_of_a_span_outlive_the_latest() {
    let (mut fake, mut random) = (FakeLoop::new(), fastrand::Rng::with_seed(1));
    let lengths: Vec<u64> = (0..400).map(|_| random.u64(50..2000)).collect();
    let mut starts = Vec::new();
    for &length in &lengths {
        starts.push(fake.snapshot());
        fake.call().native(ms(length)).ret().empty_drain().poll();
    }
    let end = fake.snapshot();
    for (from, start) in starts.iter().enumerate() {
        let mut expected = lengths[from..].to_vec();
        expected.sort_by(|a, b| b.cmp(a));
        expected.truncate(crate::model::incident::LONGEST_STALLS);
        let longest = end.since(start).longest_stalls();
        assert_eq!(longest.iter().map(|(_, stall)| stall.duration_ms as u64).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn stalls_that_shrink_steadily_are_kept_within_bounds_with_the_longest() {
    let mut fake = FakeLoop::new();
    for length in (50..400).rev() {
        fake.call().native(ms(length)).ret().empty_drain().poll();
    }
    let end = fake.snapshot();
    assert_eq!((end.long_stalls.len(), end.whole().longest_stalls()[0].1.duration_ms), (128, 399.0));
}

#[test]
fn a_worker_that_waits_for_jobs_inside_one_drain_is_asleep_between_them() {
    let mut fake = FakeLoop::new();
    fake.call().ret().begin_drain();
    for _ in 0..3 {
        fake.run("job", ms(20)).probe.park(true, Some(1));
        fake.blocked(6 * SECOND).probe.unpark();
    }
    fake.run("job", ms(20)).probe.park(true, Some(1));
    let metrics = fake.blocked(SECOND).metrics_while_blocked();
    assert_eq!((metrics.wait_ms, metrics.busy.total_ms, metrics.iterations), (19_000.0, 80.0, 4));
    assert_eq!((metrics.tasks.unwrap().count, metrics.microtasks.unwrap().executed), (4, Some(8)));
    assert!(metrics.stalls.count == 0 && hangs(&mut fake).is_empty());
}

#[test]
fn a_profilers_signals_turn_no_sleep_into_work_without_hooks() {
    let mut fake = FakeLoop::with(PHASES_ONLY);
    let second = |fake: &mut FakeLoop| {
        for _ in 0..25 {
            fake.sleep_until_signal(ms(10)).sleep_until_signal(ms(10)).sleep_until_signal(ms(10)).sleep(ms(8));
            fake.callback("f", ms(2)).poll();
        }
        fake.snapshot()
    };
    let (first, later) = (second(&mut fake), second(&mut fake));
    assert_near(later.since(&first).metrics().busy.total_ms, 50.0, 0.01);
}
