//! Recordings of two versions that ran side by side. Processes of the same hour ran together.

use serde_json::json;

use super::service::{HEALTHY, STARVING, Service};
use super::{Random, assert_finds};
use crate::compare::side_by_side::Fleet;
use crate::compare::{Comparison, Criteria, Verdict, compare};

fn judged(sides: [&[(Service, usize)]; 2], seed: u64) -> Result<Comparison, String> {
    let mut random = Random::seeded(seed);
    let mut recordings = sides
        .map(|side| String::from_iter(side.iter().map(|(service, hour)| service.record_thread(&mut random, *hour))));
    compare(&mut recordings, &Criteria { fleet: Some(Fleet::default()), ..Criteria::default() }).map(|it| it.comparison)
}

#[test]
fn one_process_beside_many_is_seldom_convicted_by_chance_and_always_of_a_lost_yield() {
    let verdicts = |canary| {
        Vec::from_iter((0..10).map(|seed| judged([&[(HEALTHY, 0); 6], &[(canary, 0)]], seed).unwrap().verdict))
    };
    let same = verdicts(HEALTHY);
    assert!(!same.contains(&Verdict::Regressed), "{same:?}");
    assert!(same.iter().filter(|&&verdict| verdict == Verdict::Unchanged).count() >= 8, "{same:?}");
    assert_eq!(verdicts(STARVING), [Verdict::Regressed; 10]);
}

#[test]
fn each_process_counts_once_and_only_while_both_sides_ran() {
    let stable = [(STARVING, 0), (HEALTHY, 1), (HEALTHY, 1), (HEALTHY, 1)];
    let comparison = judged([&stable, &[(STARVING, 1)]], 1).unwrap();
    let evidence = json!(comparison.evidence);
    assert_eq!([&evidence["unit"], &evidence["before"], &evidence["after"]], [&json!("process"), &json!(3), &json!(1)]);
    assert_eq!(comparison.verdict, Verdict::Regressed);
    assert!(judged([&[(HEALTHY, 0)], &[(HEALTHY, 1)]], 1).unwrap_err().contains("did not run side by side"));
}

#[test]
fn many_processes_do_not_make_up_for_a_short_time() {
    let comparison = judged([&[(HEALTHY, 0); 4], &[(Service { intervals: 3, ..HEALTHY }, 0); 4]], 1).unwrap();
    assert_eq!(comparison.verdict, Verdict::Inconclusive);
    assert_finds(&comparison.summary, json!({ "kind": "tooSoon" }));
}
