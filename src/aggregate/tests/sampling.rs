//! What the signal sampler adds: native calls, short tasks, deep stacks, and one long entry of a queue.

use super::{assert_near, functions};
use crate::model::SECOND;
use crate::model::incident::{Cause, Stall};
use crate::model::series::GcKind;
use crate::probe::fake::{FakeLoop, ms};

fn only_stall(fake: &mut FakeLoop) -> Stall {
    let [stall] = fake.poll().sleep(ms(100)).metrics().stalls.recent.try_into().unwrap();
    stall
}

fn hotspots(fake: &mut FakeLoop) -> Vec<(String, f64)> {
    let hotspots = fake.poll().sleep(ms(100)).poll().metrics().hotspots.unwrap();
    hotspots.into_iter().map(|hotspot| (hotspot.frame.function.to_string(), hotspot.total_ms)).collect()
}

#[test]
fn work_is_charged_in_proportion_whatever_the_length_of_its_tasks() {
    for task in [200_000, ms(5), ms(200)] {
        let mut fake = FakeLoop::sampled();
        let tasks = 21 * SECOND / task;
        for _ in 0..tasks {
            fake.sleep(task / 2).call();
            for (name, sevenths) in [("one", 1), ("two", 2), ("four", 4)] {
                fake.native_under(&format!("handler > {name} > lodash/map > node:parse"), task * sevenths / 7);
            }
            fake.ret().empty_drain().poll();
        }
        let found = hotspots(&mut fake);
        assert_eq!(found.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["four", "two", "one"]);
        found.iter().zip([12_000.0, 6000.0, 3000.0]).for_each(|((_, total), truth)| assert_near(*total, truth, 0.1));
        assert_near(found.iter().map(|(_, total)| total).sum(), 21_000.0, 0.01);
    }
}

#[test]
fn a_hotspot_is_own_code_or_else_a_dependencys_or_else_nodes_and_has_no_collections() {
    let mut fake = FakeLoop::sampled();
    fake.call().run("lodash/each > mine > lodash/map", ms(300)).collect(GcKind::Major, ms(500)).ret().empty_drain();
    fake.poll().callback("lodash/each > lodash/map > node:parse", ms(200)).poll().callback("node:a > node:b", ms(100));
    let rounded: Vec<_> = hotspots(&mut fake).into_iter().map(|(name, total)| (name, total.round())).collect();
    assert_eq!(rounded, [("mine".into(), 300.0), ("map".into(), 200.0), ("b".into(), 100.0)]);
}

#[test]
fn the_table_of_hotspots_is_bounded_and_a_window_has_only_its_own_time() {
    let mut fake = FakeLoop::sampled();
    fake.callback("veteran", 3 * SECOND).poll();
    for index in 0..600 {
        fake.callback(&format!("passer_by_{index}"), ms(20)).poll();
    }
    let before = fake.snapshot();
    let after = fake.callback("newcomer", ms(60)).poll().callback("veteran", ms(30)).poll().snapshot();
    let window = after.since(&before).metrics().hotspots.unwrap();
    assert_eq!(functions(window.iter().map(|hotspot| &hotspot.frame)), ["newcomer", "veteran"]);
    assert_near(window[1].total_ms, 30.0, 0.001);
    assert!(after.hotspots.len() <= 384);
}

#[test]
fn samples_come_at_a_bounded_rate() {
    let mut fake = FakeLoop::sampled();
    assert_eq!(fake.sleep(60 * SECOND).poll().signals(), 0);
    let mut minute = || (0..20_000).fold(&mut fake, |fake, _| fake.sleep(ms(2)).callback("f", ms(1)).poll()).signals();
    let (first, second) = (minute(), minute());
    assert!((1500..3000).contains(&(second - first)), "{first} {second}");
}

#[test]
fn a_function_that_ends_in_a_native_call_is_named_and_the_next_is_not() {
    let mut fake = FakeLoop::sampled();
    fake.sleep(SECOND).call().native_under("handler > parse", ms(200)).run("handler > innocent", 20_000).ret();
    let stall = only_stall(fake.empty_drain());
    assert_eq!(functions(stall.stack.unwrap().frames()), ["parse", "handler"]);
    assert_eq!((stall.cause, stall.stack_is_late), (Some(Cause::Callback), false));
}

#[test]
fn a_thread_that_waits_is_named_with_no_signal() {
    let mut fake = FakeLoop::sampled();
    fake.call().blocked_under("backup > node:execSync", 4 * SECOND).ret().empty_drain();
    assert_eq!(functions(only_stall(&mut fake).stack.unwrap().frames()), ["execSync", "backup"]);
    assert_eq!(fake.signals(), 0);
}

#[test]
fn short_waits_get_their_share_beside_work() {
    let mut fake = FakeLoop::sampled();
    for _ in 0..60_000 {
        fake.call().run("work", 700_000).blocked_under("log > node:writeSync", 300_000).ret().empty_drain().poll();
    }
    let found = hotspots(&mut fake);
    assert_eq!(found.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["work", "log"]);
    found.iter().zip([42_000.0, 18_000.0]).for_each(|((_, total), truth)| assert_near(*total, truth, 0.15));
}

#[test]
fn a_blockers_stack_is_its_heaviest_path_into_node() {
    let mut fake = FakeLoop::sampled();
    fake.call().native_under("pay > node:get > node:connect > node:addCACert", ms(60));
    fake.native_under("pay > node:get > node:connect > node:setCiphers", ms(30));
    fake.native_under("pay > node:get > node:lookup", ms(70)).ret().empty_drain();
    assert_eq!(functions(only_stall(&mut fake).stack.unwrap().frames()), ["addCACert", "connect", "get", "pay"]);
}

#[test]
fn a_blocker_shows_the_path_that_has_had_most_of_its_time() {
    let mut fake = FakeLoop::sampled();
    fake.callback("boot > parse", ms(400)).poll();
    for (requests, caller) in [(5, "boot"), (5, "login")] {
        (0..requests).for_each(|_| _ = fake.callback("login > parse", ms(60)).poll());
        assert_eq!(functions(fake.metrics().blockers[0].stack.frames()), ["parse", caller]);
    }
}

#[test]
fn a_stack_is_whole_to_320_frames_and_keeps_both_ends_beyond() {
    for (depth, kept) in [(300, 300), (2000, 320)] {
        let stack = format!("outermost > {}innermost", "lodash/walk > ".repeat(depth - 2));
        let stack = only_stall(FakeLoop::sampled().callback(&stack, ms(200))).stack.unwrap();
        let names = functions(stack.frames());
        assert_eq!((names[0], names[names.len() - 1], names.len()), ("innermost", "outermost", kept));
    }
}

#[test]
fn one_call_into_a_library_is_one_blocker_with_the_applications_caller() {
    let mut fake = FakeLoop::sampled();
    for (leaf, length) in [("a", 100), ("b", 300), ("c", 100)] {
        fake.callback(&format!("route > copy@7 > lodash/clone > lodash/{leaf}"), ms(length)).poll();
    }
    let [blocker] = fake.metrics().blockers.try_into().unwrap();
    let caller = blocker.caller.unwrap();
    assert_eq!((&*blocker.frame.function, blocker.count, &*caller.function, caller.line), ("b", 3, "copy", 7));
}

#[test]
fn one_long_entry_of_a_queue_is_a_callback_and_no_storm() {
    for (microtasks, long_ms, cause, storms) in
        [(2, 200, Cause::Callback, 0), (100, 200, Cause::Callback, 0), (100, 20, Cause::Microtasks, 1)]
    {
        let mut fake = FakeLoop::sampled();
        fake.call().ret().begin_drain().native_under("resumed", ms(long_ms));
        (1..microtasks).for_each(|_| _ = fake.run("step", ms(1)));
        let stall = only_stall(fake.end_drain(microtasks));
        let counts = fake.metrics().microtasks.unwrap();
        assert_eq!((stall.cause, counts.large_drains, counts.storms), (Some(cause), 1, Some(storms)));
    }
    for (ticks, cause) in [(1, Cause::Callback), (100, Cause::NextTick)] {
        let mut fake = FakeLoop::sampled();
        fake.call().ret().call();
        (0..ticks).for_each(|_| _ = fake.run("node:processTicksAndRejections > again", ms(200) / ticks));
        assert_eq!(only_stall(fake.empty_drain().ret()).cause, Some(cause));
    }
}

#[test]
fn samples_that_miss_a_long_ticks_function_do_not_split_it() {
    let mut fake = FakeLoop::sampled();
    fake.call().ret().call();
    for _ in 0..4 {
        fake.run_same_job("node:processTicksAndRejections > long", ms(48));
        fake.run_same_job("node:processTicksAndRejections", ms(2));
    }
    assert_eq!(only_stall(fake.empty_drain().ret()).cause, Some(Cause::Callback));
}

#[test]
fn nodes_work_before_a_callback_is_named() {
    let mut fake = FakeLoop::sampled();
    let stall = only_stall(fake.sleep(SECOND).native(ms(200)).callback("bystander", 100_000));
    assert_eq!(functions(stall.stack.unwrap().frames()), ["node::worker::MessagePort::OnMessage"]);
    assert_near(fake.metrics().blockers[0].total_ms, 200.0, 0.01);
}
