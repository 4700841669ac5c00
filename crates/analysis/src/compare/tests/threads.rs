//! Warm-up, roles and runs.

use serde_json::json;

use super::service::{HEALTHY, STARVING, Service, compared, compared_by};
use super::{Random, assert_finds, rose};
use crate::compare::{Comparison, Criteria, Unit, Verdict, compare};
use loopscope::probe::fake::ms;

const COLD: Service = Service { cold: 6.0, ..HEALTHY };
const WORKER: Service = Service { thread_id: 1, request_cost: ms(5), pause: 1, intervals: 12, ..HEALTHY };

/// Each side is one run of these threads, side by side.
fn together(sides: [&[Service]; 2]) -> Comparison {
    let mut random = Random::seeded(0);
    let mut recordings =
        sides.map(|threads| String::from_iter(threads.iter().map(|each| each.record_thread(&mut random, 0))));
    compare(&mut recordings, &Criteria::default()).unwrap().comparison
}

#[test]
fn warm_up_is_found_and_hides_nothing() {
    let found = compared(COLD, Service { cold: COLD.cold, ..STARVING }, 3, 0);
    assert_eq!(found.verdict, Verdict::Regressed);
    // Two intervals of 75 requests, each with 8 ms of waiting and 12 of work.
    assert!((2500.0..3500.0).contains(&found.warmup.before.left_out_ms), "{:?}", found.warmup);
    assert!(found.changes[0].before < 5.0 && found.warmup.before.longest_block_ms > 6.0);
}

#[test]
fn a_slower_start_is_no_regression_unless_warm_up_is_counted() {
    assert_eq!(compared(HEALTHY, Service { cold: 2.0, ..HEALTHY }, 3, 0).verdict, Verdict::Unchanged);
    let given = |warmup_ms| compared_by(&Criteria { warmup_ms, ..Criteria::default() }, HEALTHY, COLD, 6, 0).comparison;
    let counted = given(Some(0.0));
    assert_eq!((counted.verdict, counted.warmup.after.left_out_ms), (Verdict::Regressed, 0.0));
    assert!((1200.0..1800.0).contains(&given(Some(500.0)).warmup.after.left_out_ms));
}

#[test]
fn the_processes_of_a_cluster_are_one_run() {
    let found = together([&[HEALTHY; 4], &[HEALTHY; 4]]);
    assert_eq!((found.evidence.unit, found.evidence.before), (Unit::Interval, 7));
}

#[test]
fn each_role_is_judged_on_its_own() {
    let beside_workers = together([&[HEALTHY, WORKER, WORKER], &[STARVING, WORKER, WORKER]]);
    assert_eq!(beside_workers.verdict, Verdict::Regressed);
    let lag = assert_finds(&beside_workers.summary, rose("lag.p99Ms", None));
    assert_eq!(lag["change"]["role"], json!({ "isWorker": false, "servesRequests": true, "script": null }));
    let one_sided = together([&[HEALTHY; 2], &[HEALTHY, HEALTHY, WORKER]]);
    let role = json!({ "isWorker": true, "servesRequests": true });
    assert_finds(&one_sided.warnings, json!({ "kind": "oneSidedRole", "role": role, "side": 0, "hasNone": true }));
}

#[test]
fn a_long_recording_is_surveyed_in_coarser_steps_and_loses_only_its_warm_up() {
    let long = Service { intervals: 600, heavy_every: 75, ..HEALTHY };
    let found = compared_by(&Criteria::default(), long, long, 1, 0);
    assert_eq!((found.comparison.evidence.before, found.sides[0].0.intervals), (24, 598));
}
