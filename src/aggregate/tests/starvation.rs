//! Time in which the thread was given no CPU.

use super::assert_near;
use crate::model::incident::Cause;
use crate::model::series::{GcKind, Phase};
use crate::probe::fake::{FakeLoop, PHASES_ONLY, ms};

#[test]
fn short_work_that_is_kept_waiting_is_no_blocker_and_no_large_drain() {
    let mut fake = FakeLoop::sampled();
    for wait in [0, 15, 70].repeat(50) {
        fake.sleep(ms(1)).call().ret().begin_drain().run("check", ms(1)).starve("check", ms(wait)).end_drain(40).poll();
    }
    let metrics = fake.metrics();
    assert_eq!((metrics.cpu_ms, metrics.starved_ms), (Some(150.0), Some(4250.0)));
    assert!(metrics.blockers.is_empty() && metrics.microtasks.unwrap().large_drains == 0);
    assert!(metrics.stalls.recent.iter().all(|stall| stall.cause == Some(Cause::Starved) && stall.stack.is_none()));
    assert_eq!((metrics.stalls.count, metrics.stalls.recent[0].starved_ms), (50, Some(70.0)));
    assert_near(metrics.hotspots.unwrap()[0].total_ms, 150.0, 0.1);
}

#[test]
fn a_wait_that_the_code_chose_stays_the_codes() {
    let mut fake = FakeLoop::sampled();
    fake.call().blocked_under("backup", ms(300)).starve("backup", ms(20)).ret().empty_drain();
    let metrics = fake.poll().metrics();
    assert_eq!((metrics.starved_ms, metrics.stalls.recent[0].cause), (Some(20.0), Some(Cause::Callback)));
    assert_near(metrics.blockers[0].total_ms, 300.0, 0.001);
}

#[test]
fn code_that_stalls_the_loop_by_itself_is_blamed_for_its_own_part() {
    let mut fake = FakeLoop::sampled();
    let metrics = fake.call().run("hash", ms(100)).starve("hash", ms(400)).ret().empty_drain().poll().metrics();
    assert_eq!((metrics.stalls.recent[0].cause, metrics.stalls.recent[0].duration_ms), (Some(Cause::Callback), 500.0));
    assert_near(metrics.blockers[0].max_ms, 100.0, 0.001);
}

#[test]
fn it_is_measured_without_hooks_too() {
    let mut fake = FakeLoop::with(PHASES_ONLY);
    let metrics = fake.sleep(ms(500)).run("", ms(10)).starve("", ms(90)).poll().metrics();
    assert_eq!((metrics.cpu_ms, metrics.starved_ms), (Some(10.0), Some(90.0)));
    assert_eq!(metrics.stalls.recent[0].cause, Some(Cause::Starved));
}

#[test]
fn a_collection_that_is_kept_waiting_is_left_out_of_the_blame_only_once() {
    let mut fake = FakeLoop::sampled();
    fake.call().run("parse", ms(100)).starve("parse", ms(100)).probe.gc_started(GcKind::Major);
    fake.native(ms(150)).starve("", ms(150)).probe.gc_ended(GcKind::Major);
    let blockers = fake.ret().empty_drain().poll().metrics().blockers;
    assert_near(blockers[0].total_ms, 100.0, 0.001);
}

#[test]
fn a_pause_is_gc_if_the_collectors_threads_had_the_cpu_and_starved_if_neighbours_did() {
    let stall_of = |wait: for<'a> fn(&'a mut FakeLoop, &str, u64) -> &'a mut FakeLoop| {
        let mut fake = FakeLoop::sampled();
        fake.call().run("parse", ms(5)).probe.gc_started(GcKind::Minor);
        wait(fake.native(ms(15)), "", ms(60)).probe.gc_ended(GcKind::Minor);
        let metrics = fake.ret().empty_drain().poll().metrics();
        let stall = &metrics.stalls.recent[0];
        (stall.cause.unwrap(), stall.gc_ms.unwrap(), stall.starved_ms.unwrap(), metrics.starved_ms.unwrap())
    };
    assert_eq!(stall_of(FakeLoop::crowd_out), (Cause::Gc, 75.0, 0.0, 0.0));
    assert_eq!(stall_of(FakeLoop::starve), (Cause::Starved, 75.0, 60.0, 60.0));
}

#[test]
fn other_threads_are_the_collectors_only_while_it_marks_and_sweeps() {
    let mut fake = FakeLoop::sampled();
    for kind in [GcKind::Minor, GcKind::Incremental, GcKind::Major, GcKind::Minor] {
        fake.sleep(ms(200)).call().collect(kind, 0).probe.note_collection(kind, || None);
        fake.run("parse", ms(10)).crowd_out("parse", ms(70)).ret().empty_drain().poll();
    }
    let metrics = fake.metrics();
    let stalls = Vec::from_iter(metrics.stalls.recent.iter().map(|stall| (stall.cause.unwrap(), stall.gc_ms.unwrap())));
    assert_eq!(stalls, [(Cause::Starved, 0.0), (Cause::Gc, 70.0), (Cause::Gc, 70.0), (Cause::Starved, 0.0)]);
    assert_eq!(metrics.starved_ms, Some(140.0));
    assert_near(metrics.blockers[0].total_ms, 40.0, 0.001);
}

#[test]
fn a_wait_that_begins_as_the_kernel_is_asked_belongs_to_the_task_after() {
    let mut fake = FakeLoop::sampled();
    fake.phase(Phase::Check).call().run("first", ms(5) / 2).preempt_next_answer(ms(20)).empty_drain();
    let metrics = fake.run("innocent", ms(1) / 2).ret().empty_drain().poll().metrics();
    assert_eq!((metrics.starved_ms, metrics.blockers.len()), (Some(20.0), 0));
}

#[test]
fn a_wait_that_begins_as_the_kernel_is_asked_before_a_sleep_is_no_sleep() {
    let mut fake = FakeLoop::sampled();
    fake.phase(Phase::Check).native(ms(3)).preempt_next_answer(ms(80)).poll();
    let metrics = fake.sleep(ms(100)).callback("f", ms(2)).poll().metrics();
    assert_eq!((metrics.wait_ms, metrics.busy.total_ms, metrics.starved_ms), (100.0, 85.0, Some(80.0)));
    assert_eq!((metrics.stalls.recent[0].cause, metrics.stalls.recent[0].duration_ms), (Some(Cause::Starved), 83.0));
}

#[test]
fn what_other_threads_did_before_a_collection_is_not_the_collectors() {
    let mut fake = FakeLoop::sampled();
    fake.callback("start", ms(1)).poll().sleep(ms(2000)).run_other_threads(ms(200));
    fake.call().collect(GcKind::Incremental, 0).probe.note_collection(GcKind::Incremental, || None);
    let metrics = fake.run("parse", ms(10)).starve("parse", ms(80)).ret().empty_drain().poll().metrics();
    assert_eq!((metrics.stalls.recent[0].cause, metrics.starved_ms), (Some(Cause::Starved), Some(80.0)));
}
