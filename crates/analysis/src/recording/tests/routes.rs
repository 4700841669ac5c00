//! Routes read back as they were live, within bounds.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{edited, figures, read};
use crate::model::line::record::{Origin, Record};
use crate::model::profile::{Profile, ProfileSample, ROUTE_LABEL};
use crate::model::ranking::Charge;
use crate::model::requests::{RequestIds, TimedRequest};
use crate::model::route_sums::OTHER_ROUTES;
use crate::model::routes::{MOST_ROUTES, RouteTotals};
use crate::model::series::{Features, Phase};
use crate::model::snapshot::{BlockerTotals, Snapshot};
use crate::model::stack::{Frame, Site, Stack};
use crate::model::statuses::Status;
use crate::model::{MILLISECOND, SECOND};
use crate::recording::report::{Note, notes};
use crate::recording::routes::MOST_MERGED_ROUTES;

fn snapshot(routes: impl IntoIterator<Item = Arc<RouteTotals>>) -> Snapshot {
    Snapshot { features: Features::ALL, routes: Arc::new(routes.into_iter().collect()), ..Snapshot::default() }
}

fn line(seq: u32, snapshot: &Snapshot, profile: &Profile) -> String {
    Record::of(snapshot.whole(), profile, None, "a", seq, Origin::default()).to_line()
}

fn login_line(seq: u32) -> String {
    line(seq, &snapshot([RouteTotals::of("POST /login", 1, 5, &[SECOND, MILLISECOND])]), &Profile::default())
}

fn with_outcomes(seq: u32, run: &str, fields: Value) -> String {
    edited(&login_line(seq), |record| {
        record["run"] = run.into();
        record["routes"][0].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    })
}

fn sites(function: &str) -> Vec<Arc<Site>> {
    vec![Site::of_frame(Frame { function: function.into(), file: "/srv/app.js".into(), line: 1, column: 1 })]
}

#[test]
fn lines_add_up_to_the_live_routes_in_any_order() {
    let (mut random, mut durations) = (fastrand::Rng::with_seed(1), vec![Vec::new(); 12]);
    let (mut live, mut lines) = (Snapshot::default(), Vec::new());
    for seq in 0..12 {
        for own in durations[..=seq].iter_mut() {
            own.extend((0..random.u32(..3) * 40).map(|_| random.u64(1..60 * SECOND) >> random.u32(..16)));
        }
        let totals = |(index, own): (usize, &Vec<u64>)| {
            let (errors, loop_time) = (own.len() as u64 / 7, own.iter().sum::<u64>() / 9);
            let mut totals = RouteTotals::of(&format!("GET /\"é\n{index}"), errors, loop_time, own);
            let after = |ended: usize| {
                let duration = own[ended..].iter().copied().max().unwrap();
                let ids = RequestIds { request_id: Some(duration.to_string().into()), trace_id: None };
                (ended as u64, TimedRequest { duration, ids })
            };
            let RouteTotals { slowest, statuses, abandoned, .. } = Arc::make_mut(&mut totals);
            slowest.peaks = (0..own.len()).step_by(40).map(after).collect();
            *statuses = own.iter().filter_map(|duration| Some((Status::of((duration % 600) as u16)?, 1))).collect();
            *abandoned = own.len() as u64 / 11;
            totals
        };
        let before = std::mem::replace(&mut live, snapshot(durations[..=seq].iter().enumerate().map(totals)));
        lines.push(
            Record::of(live.since(&before), &Profile::default(), None, "a", seq as u32, Origin::default()).to_line(),
        );
    }
    random.shuffle(&mut lines);
    assert!(live.whole().routes().len() > 8);
    assert_eq!(figures(&read(lines.concat() + &lines[0]))["routes"], json!(live.whole().routes()));
}

#[test]
fn lines_from_before_routes_make_them_null_with_no_word_of_detail() {
    let old = edited(&login_line(1), |record| {
        record.as_object_mut().unwrap().remove("routes");
        record["features"].as_object_mut().unwrap().retain(|name, _| name != "routes" && name != "threadPool");
    });
    let (alone, mixed) = (read(&old), read(login_line(0) + &old));
    assert_eq!([&figures(&alone)["routes"], &figures(&mixed)["routes"]], [&Value::Null; 2]);
    assert_eq!(notes(&alone.merge, &alone.skipped), []);
    assert_eq!(notes(&mixed.merge, &mixed.skipped), [Note::MixedRoutes]);
}

#[test]
fn statuses_add_up_the_slowest_keeps_its_ids_and_only_each_runs_last_line_has_open_requests() {
    let stuck = |count, id| {
        let oldest = json!({ "durationNs": count * SECOND, "requestId": id });
        json!({ "count": count, "oldestNs": count * SECOND, "unanswered": count - 1, "oldestUnanswered": oldest })
    };
    let slower = |record: &mut Value| record["routes"][0]["duration"]["max"] = (SECOND + MILLISECOND).into();
    let mut lines = [
        with_outcomes(
            0,
            "a",
            json!({ "statuses": { "200": 2 }, "open": stuck(90, "gone"), "slowest": { "traceId": "z" } }),
        ),
        with_outcomes(1, "a", json!({ "statuses": { "200": 1, "none": 1 }, "abandoned": 1, "open": stuck(7, "a") })),
        edited(&with_outcomes(0, "b", json!({ "open": stuck(8, "b"), "slowest": { "traceId": "t" } })), slower),
        with_outcomes(0, "c", json!({ "statuses": { "401": 1, "499": 1 }, "open": stuck(50, "gone") })),
        line(1, &snapshot([]), &Profile::default()).replace(r#""run":"a""#, r#""run":"c""#),
    ];
    for seed in 0..10 {
        fastrand::Rng::with_seed(seed).shuffle(&mut lines);
        let figures = read(lines.concat()).merge.snapshot().whole().to_json();
        let route = &figures["routes"][0];
        assert_eq!(route["statuses"], json!({ "200": 3, "401": 1, "4xx": 1, "none": 1 }));
        assert_eq!(
            [&route["abandoned"], &route["open"], &route["unanswered"], &figures["unanswered"]],
            [1, 15, 13, 13]
        );
        assert_eq!((&route["oldestOpenMs"], &route["oldestUnanswered"]["requestId"]), (&json!(8000.0), &json!("b")));
        assert_eq!(route["slowest"], json!({ "durationMs": 1001.0, "requestId": null, "traceId": "t" }));
    }
}

#[test]
fn one_line_from_before_outcomes_makes_them_null() {
    let old = edited(&login_line(1), |record| _ = record["features"].as_object_mut().unwrap().remove("outcomes"));
    let reader =
        read(with_outcomes(0, "b", json!({ "statuses": { "200": 2 }, "open": { "count": 1, "oldestNs": 1 } })) + &old);
    let figures = reader.merge.snapshot().whole().to_json();
    let route = &figures["routes"][0];
    for name in ["statuses", "abandoned", "open", "oldestOpenMs", "unanswered", "oldestUnanswered", "slowest"] {
        assert_eq!(route.get(name), Some(&Value::Null), "{name}");
    }
    assert_eq!((&route["requests"], &route["errors"], &figures["unanswered"]), (&json!(4), &json!(2), &Value::Null));
    assert_eq!(notes(&reader.merge, &reader.skipped), [Note::MixedOutcomes]);
}

#[test]
fn blockers_and_hotspots_get_the_route_with_the_most_time_in_all_lines() {
    let shares = [(Some("GET /first"), 5), (Some("GET /most"), 3), (None, 4), (Some("GET /most"), 3)];
    let lines = (0..).zip(shares).map(|(seq, (route, total))| {
        let (route, mut profile) = (route.map(Arc::<str>::from), Profile::default());
        let labels = route.iter().map(|route| (ROUTE_LABEL.into(), Arc::clone(route))).collect();
        profile.add(ProfileSample { sites: sites("parse"), labels, is_folded: false, time: total });
        let stack = Stack::new(sites("parse"));
        let charge = Charge { route, count: 1, total, max: total, ..Charge::new(stack, Phase::Poll) };
        let blockers = Arc::new(vec![BlockerTotals::new(1, charge)]);
        line(seq, &Snapshot { blockers, ..snapshot([]) }, &profile)
    });
    let lines: Vec<_> = lines.collect();
    for (text, route) in [(lines.concat(), json!("GET /most")), (lines[1..3].concat(), Value::Null)] {
        let figures = figures(&read(text));
        assert_eq!([&figures["blockers"][0]["route"], &figures["hotspots"][0]["route"]], [&route; 2]);
    }
}

#[test]
fn a_line_with_every_route_busy_stays_bounded() {
    let mut random = fastrand::Rng::with_seed(1);
    let name = |index| format!("GET /api/v1/resource{index}/:id");
    for (requests, most_bytes) in [(10, 60_000), (100, 75_000), (10_000, 200_000)] {
        let routes = (0..MOST_ROUTES).map(|index| {
            let spread = |_| (MILLISECOND as f64 * 1000f64.powf(random.f64())) as u64;
            RouteTotals::of(&name(index), 1, SECOND, &(0..requests).map(spread).collect::<Vec<_>>())
        });
        let (snapshot, mut profile) = (snapshot(routes), Profile::default());
        for _ in 0..1200 {
            let labels = [(ROUTE_LABEL.into(), name(random.usize(..MOST_ROUTES)).into())].into();
            let sites = sites(&format!("handler{}", random.u32(..50)));
            profile.add(ProfileSample { sites, labels, is_folded: false, time: 8 * MILLISECOND });
        }
        let bytes = line(0, &snapshot, &profile).len();
        println!("{requests} requests to each route: {bytes} bytes");
        assert!(bytes < most_bytes, "{bytes} bytes with {requests} requests to each route");
    }
}

#[test]
fn endless_routes_share_one_row_and_lose_no_request() {
    let text = login_line(0);
    let renamed = |seq: u32| {
        edited(&text, |record| {
            (record["seq"], record["routes"][0]["route"]) = (seq.into(), format!("{seq}{}", "x".repeat(2000)).into());
        })
    };
    let routes = read((0..600).map(renamed).collect::<String>()).merge.snapshot().whole().routes();
    assert_eq!((routes.len(), &*routes[0].route), (MOST_MERGED_ROUTES + 1, OTHER_ROUTES));
    assert_eq!(routes.iter().map(|route| route.requests).sum::<u64>(), 1200);
    assert!(routes.iter().all(|route| route.route.len() < 520));
}

#[test]
fn impossible_routes_skip_their_whole_line() {
    let text = with_outcomes(0, "a", json!({ "statuses": {}, "abandoned": 0, "open": { "count": 0, "oldestNs": 0 } }));
    let route = serde_json::from_str::<Value>(&text).unwrap()["routes"][0].take();
    let edits = [
        ("/routes/0/errors", json!(3)),
        ("/routes/0/statuses", json!({ "200": 2, "none": 1 })),
        ("/routes/0/statuses", json!({ "fine": 1 })),
        ("/routes/0/abandoned", json!(3)),
        ("/routes/0/open", json!({ "count": 1, "oldestNs": 1, "unanswered": 2 })),
        ("/routes/0/loopNs", json!(-1)),
        ("/routes/0/route", Value::Null),
        ("/routes/0/duration/count", json!(1)),
        ("/routes/0/duration/count", json!(u64::MAX)),
        ("/routes/0/duration/hdr", json!("AAAA")),
        ("/routes", json!(vec![route; MOST_MERGED_ROUTES + 1])),
    ];
    for (place, value) in edits {
        let reader = read(edited(&text, |record| *record.pointer_mut(place).unwrap() = value) + &login_line(1));
        assert_eq!(
            (reader.skipped.damaged_lines, &figures(&reader)["routes"][0]["requests"]),
            (1, &json!(2)),
            "{place}"
        );
    }
}
