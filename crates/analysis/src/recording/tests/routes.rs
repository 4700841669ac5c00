//! Routes read back as they were live, within bounds.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{edited, figures, read};
use crate::model::line::record::{Origin, Record};
use crate::model::profile::{Profile, ProfileSample, ROUTE_LABEL};
use crate::model::ranking::Charge;
use crate::model::route_sums::OTHER_ROUTES;
use crate::model::routes::{MOST_ROUTES, RouteTotals};
use crate::model::series::{Features, Phase};
use crate::model::snapshot::{BlockerTotals, Snapshot};
use crate::model::stack::{Frame, Site, Stack};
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
            RouteTotals::of(&format!("GET /\"é\n{index}"), own.len() as u64 / 7, own.iter().sum::<u64>() / 9, own)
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
    let text = login_line(0);
    let route = serde_json::from_str::<Value>(&text).unwrap()["routes"][0].take();
    let edits = [
        ("/routes/0/errors", json!(3)),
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
