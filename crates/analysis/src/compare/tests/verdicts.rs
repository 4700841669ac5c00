use serde_json::json;

use super::service::{HEALTHY, Heavy, STARVING, Service, compared, compared_by};
use super::{assert_finds, rose};
use crate::compare::Verdict::{self, *};
use crate::compare::limits::Limit;
use crate::compare::set_aside::SetAside;
use crate::compare::{Criteria, Unit, compare};
use crate::model::metrics::Figures;
use crate::model::series::Features;
use loopscope::probe::fake::{PHASES_ONLY, ms};

const SERIALISED: Service = Service { remote: ms(30), ..HEALTHY };
const FAILING: Service = Service { error_rate: 0.03, ..HEALTHY };
const BLOCKING: Service = Service { heavy: Heavy::Spins("handle > render"), ..HEALTHY };
const HARMFUL: [Service; 4] = [STARVING, SERIALISED, FAILING, BLOCKING];

const fn noisy(service: Service) -> Service {
    Service { neighbour: 0.5, ..service }
}

/// Of twenty comparisons with three runs a side, how many give each verdict.
fn verdicts(before: Service, after: Service) -> impl Fn(Verdict) -> usize {
    let found = Vec::from_iter((0..20).map(|seed| compared(before, after, 3, seed).verdict));
    move |verdict| found.iter().filter(|&&each| each == verdict).count()
}

#[test]
fn identical_code_is_unchanged() {
    for service in [HEALTHY, STARVING] {
        let count = verdicts(service, service);
        assert!(count(Unchanged) >= 19 && count(Regressed) == 0, "{}", count(Unchanged));
    }
}

#[test]
fn each_kind_of_harm_is_caught() {
    for (kind, service) in HARMFUL.into_iter().enumerate() {
        let count = verdicts(HEALTHY, service);
        assert!(count(Regressed) >= 19 && count(Unchanged) == 0, "{kind}: {}", count(Regressed));
    }
}

#[test]
fn a_neighbour_does_not_convict() {
    assert!(verdicts(noisy(HEALTHY), noisy(HEALTHY))(Unchanged) >= 16);
    assert_eq!(verdicts(HEALTHY, noisy(HEALTHY))(Regressed), 0);
    let noise = assert_finds(&compared(HEALTHY, noisy(HEALTHY), 3, 0).warnings, json!({ "kind": "asideForNoise" }));
    assert_eq!(noise["starved"][0], 0.0);
}

#[test]
fn a_neighbour_does_not_acquit() {
    for (kind, service) in HARMFUL.into_iter().enumerate() {
        for after in [noisy(service), service] {
            let count = verdicts(noisy(HEALTHY), after);
            assert!(count(Regressed) >= 16 && count(Unchanged) + count(Improved) == 0, "{kind}: {}", count(Regressed));
        }
    }
    assert_eq!(verdicts(noisy(HEALTHY), HEALTHY)(Improved), 0);
}

#[test]
fn a_machine_that_starves_the_loop_most_of_the_time_acquits_nothing() {
    let overwhelmed = Service { neighbour: 50.0, pause: ms(1), ..HEALTHY };
    let found = compared(overwhelmed, overwhelmed, 3, 0);
    assert_eq!(found.verdict, Inconclusive);
    assert_finds(&found.summary, json!({ "kind": "undecidedByNoise" }));
}

#[test]
fn one_run_a_side_catches_a_lost_yield_and_its_return_is_an_improvement() {
    assert_eq!(compared(HEALTHY, STARVING, 1, 0).verdict, Regressed);
    let found = compared(STARVING, HEALTHY, 1, 0);
    assert!(found.changes.iter().any(|change| change.metric == "lag.p99Ms" && change.verdict == Improved));
    assert_eq!(compared(STARVING, HEALTHY, 3, 0).verdict, Improved);
}

#[test]
fn the_line_to_change_comes_first_and_for_a_drain_it_is_the_loop_that_awaits() {
    let stack = "expand > matches";
    for (heavy, function) in [(Heavy::Drains(stack), "expand"), (Heavy::Spins(stack), "matches")] {
        let summary = compared(HEALTHY, Service { heavy, ..HEALTHY }, 3, 0).summary;
        assert_finds(&summary[..1], json!({ "kind": "startAt", "frame": { "function": function } }));
        assert_finds(&summary, json!({ "kind": "newBlocker", "blocker": { "function": "matches" } }));
    }
}

#[test]
fn a_regression_says_where_it_is_and_why() {
    let [starving, serialised, failing, blocking] = HARMFUL.map(|service| {
        let found = compared(HEALTHY, service, 3, 0);
        assert_eq!((found.verdict, found.evidence.unit), (Regressed, Unit::Run));
        found.summary
    });
    assert_finds(&starving, rose("lag.p99Ms", None));
    assert_finds(&starving, json!({ "kind": "grownPhase", "phase": "poll" }));
    for (summary, cause, function) in [(starving, "longerDrains", "expandGroups"), (blocking, "longerTasks", "render")]
    {
        assert_finds(&summary, json!({ "kind": cause }));
        assert_finds(&summary, json!({ "kind": "newBlocker", "blocker": { "function": function } }));
    }
    let median = assert_finds(&serialised, rose("route.duration.p50Ms", Some("GET /check")));
    assert_eq!(median["change"]["before"].as_f64().map(f64::round), Some(16.0));
    assert_finds(&serialised, json!({ "kind": "routeWaits" }));
    assert_eq!(assert_finds(&failing, rose("route.errorRate", Some("GET /check")))["change"]["before"], 0.0);
}

#[test]
fn the_verdicts_follow_from_the_numbers_beside_them() {
    for (seed, after) in
        (0..).zip([HEALTHY, noisy(HEALTHY), Service { request_cost: ms(3) / 2, ..HEALTHY }].iter().chain(&HARMFUL))
    {
        let found = compared(HEALTHY, *after, 1 + seed as usize % 3, seed);
        for change in &found.changes {
            let rise = change.after - change.before;
            assert!(change.low <= rise + 1e-9 && rise <= change.high + 1e-9, "{change:?}");
            let holds = match change.verdict {
                Unchanged => change.high < change.margin,
                Improved => change.high < 0.0,
                Regressed => change.low > 0.0 && rise >= change.margin / 2.0 && found.verdict == Regressed,
                Inconclusive => !change.decides || found.verdict >= Inconclusive,
            };
            assert!(holds, "{change:?}");
        }
    }
}

#[test]
fn a_figure_is_the_same_in_the_table_and_in_the_report() {
    let found = compared_by(&Criteria::default(), HEALTHY, STARVING, 3, 0);
    let snapshot = found.sides[1].0.snapshot();
    let in_table = |metric| found.comparison.changes.iter().find(|change| change.metric == metric).unwrap().after;
    for metric in ["lag.p99Ms", "lag.meanMs", "utilization"] {
        assert!((Figures::of(snapshot.whole()).get(metric).unwrap() - in_table(metric)).abs() < 1e-5, "{metric}");
    }
    let check = snapshot.whole().routes().into_iter().find(|route| &*route.route == "GET /check").unwrap();
    assert_eq!(check.duration.summary.p50_ms, in_table("route.duration.p50Ms"));
}

#[test]
fn a_dearer_request_is_caught_and_a_slightly_dearer_one_does_not_matter() {
    let costing = |percent: u64| Service { request_cost: ms(percent) / 100, ..HEALTHY };
    assert_finds(&compared(HEALTHY, costing(250), 5, 0).summary, rose("own.msPerRequest", None));
    assert_eq!(compared(HEALTHY, costing(105), 10, 0).verdict, Unchanged);
}

#[test]
fn a_rise_that_could_be_chance_is_inconclusive_and_says_how_many_runs() {
    let found = compared(HEALTHY, Service { remote: ms(39) / 2, ..HEALTHY }, 1, 0);
    assert_eq!(found.verdict, Inconclusive);
    assert!(assert_finds(&found.summary, json!({ "kind": "undecided" }))["runsNeeded"].is_number());
}

#[test]
fn more_of_a_heavy_route_is_no_regression_and_hides_none() {
    let heavier = |service| Service { heavy_every: 8, ..service };
    let found = compared(STARVING, heavier(STARVING), 3, 0);
    assert_eq!((found.verdict, found.changes[0].set_aside), (Unchanged, Some(SetAside::Mix)));
    let shares = [3.0 / 75.0, 10.0 / 75.0];
    assert_finds(&found.warnings, json!({ "kind": "asideForMix", "route": "GET /groups", "shares": shares }));
    assert_eq!(compared(HEALTHY, heavier(SERIALISED), 3, 0).verdict, Regressed);
    assert_eq!(compared(heavier(HEALTHY), STARVING, 3, 0).verdict, Regressed);
}

#[test]
fn a_limit_convicts_unchanged_code_and_an_unmeasured_one_is_not_met() {
    let limited = |metric: &str, value, service| {
        let criteria =
            Criteria { limits: vec![Limit { metric: metric.into(), value, route: None }], ..Criteria::default() };
        compared_by(&criteria, service, service, 3, 0).comparison
    };
    assert_eq!(limited("microtasks.perDrain.max", 2001.0, STARVING).verdict, Unchanged);
    let found = limited("microtasks.perDrain.max", 500.0, STARVING);
    assert_eq!(found.verdict, Regressed);
    assert_finds(&found.summary, json!({ "kind": "unmetLimit", "limit": 500.0, "exceeded": true }));
    let of_route = limited("route.duration.p90Ms", 20.0, HEALTHY);
    assert_finds(&of_route.summary, json!({ "kind": "unmetLimit", "route": "GET /groups" }));
    assert_eq!(limited("own.msPerRequest", 1.0, HEALTHY).verdict, Regressed);
    assert_eq!(limited("gc.major.maxMs", 1.0, Service { features: PHASES_ONLY, ..HEALTHY }).verdict, Inconclusive);

    let criteria =
        Criteria { limits: vec![Limit { metric: "lag.p98Ms".into(), value: 1.0, route: None }], ..Criteria::default() };
    assert!(
        compare(&mut <[String; 2]>::default(), &criteria)
            .is_err_and(|error| error.contains("lag.p98Ms is not a metric"))
    );
}

#[test]
fn too_little_data_is_inconclusive_and_says_how_much_more() {
    let found = compared(HEALTHY, Service { intervals: 3, ..STARVING }, 1, 0);
    assert_eq!(found.verdict, Inconclusive);
    let lack = json!({ "kind": "tooLittle", "side": 1, "intervals": 2, "leastIntervals": 4 });
    assert!(assert_finds(&found.summary, lack)["moreMs"].as_f64() > Some(0.0));
}

#[test]
fn sides_that_differ_in_other_ways_get_warnings() {
    assert_eq!(json!(compared(HEALTHY, HEALTHY, 3, 0).warnings), json!([]));
    let other = Service { pause: ms(16), features: PHASES_ONLY, node: "24.0.0", ..HEALTHY };
    let found = compared(HEALTHY, other, 1, 0);
    for kind in ["trafficDiffers", "nodeDiffers", "detailDiffers"] {
        assert_finds(&found.warnings, json!({ "kind": kind }));
    }
    assert_finds(&found.warnings, json!({ "kind": "withoutRoutes", "sides": [1] }));
    assert!(found.changes.iter().all(|change| !change.metric.starts_with("microtasks")));
}

#[test]
fn time_that_is_only_now_followed_to_its_route_is_set_aside() {
    for request_cost in [ms(1) / 2, ms(3)] {
        let ported = Service { request_cost, features: Features::ALL, ..HEALTHY };
        let found = compared(Service { unfollowed: 0.8, ..ported }, ported, 3, 0);
        let mut of_route = found.changes.iter().filter(|change| change.route.as_deref() == Some("GET /check"));
        let change = of_route.find(|change| change.metric == "route.msPerRequest").unwrap();
        assert_eq!((found.verdict, change.set_aside), (Unchanged, Some(SetAside::Attribution)));
        assert_finds(&found.warnings, json!({ "kind": "asideForAttribution" }));
    }
}

#[test]
fn nothing_rests_on_loop_time_by_route_while_most_of_it_has_none() {
    let before = Service { request_cost: ms(4), unfollowed: 0.9, features: Features::ALL, ..HEALTHY };
    let limits = vec![Limit { metric: "route.msPerRequest".into(), value: 1000.0, route: None }];
    let criteria = Criteria { limits, ..Criteria::default() };
    for (request_cost, verdict) in [(ms(4), Inconclusive), (ms(12), Regressed)] {
        let found = compared_by(&criteria, before, Service { request_cost, ..before }, 3, 0).comparison;
        let by_route = Vec::from_iter(found.changes.iter().filter(|change| change.metric == "route.msPerRequest"));
        assert!(
            !by_route.is_empty() && by_route.iter().all(|change| !change.decides && change.verdict == Inconclusive)
        );
        assert_finds(&found.warnings, json!({ "kind": "asideForUnrouted" }));
        assert_eq!((found.verdict, found.limits[0].value), (verdict, None));
        assert!(!json!(found.summary).to_string().contains("routeWaits"));
    }
    assert_eq!(compared(before, before, 3, 0).verdict, Unchanged);
}
