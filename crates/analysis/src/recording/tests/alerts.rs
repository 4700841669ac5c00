//! Alerts and ranges of time.

use serde_json::{Value, json};

use super::{LINES, edited, json, read};
use crate::model::line::alerts::UnwrittenAlerts;
use crate::recording::alerts::MOST_ALERTS;
use crate::recording::paths::{Source, read_selection};
use crate::recording::range::{Bound, Bounds};
use crate::recording::report::Report;
use crate::recording::selection::Selection;

fn alert(fired_at: f64, resolved_at: Option<f64>) -> Value {
    json!({ "name": "slow", "metric": "lag.p99Ms", "limit": 1, "value": 2, "firedAt": fired_at, "resolvedAt": resolved_at })
}

/// Line `seq` covers the second from `seq` to the next, and has these fields besides.
fn line(seq: u32, fields: Value) -> String {
    edited(&LINES[0], |record| {
        (record["seq"], record["from"], record["to"]) = (seq.into(), (seq * 1000).into(), (seq * 1000 + 1000).into());
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    })
}

fn report_within(lines: &[String], since: f64, until: f64) -> Value {
    let source = Source::Download { url: "http://pod/".into(), bytes: lines.concat().into_bytes().into() };
    let bounds = Bounds { since: Some(Bound::At(since)), until: Some(Bound::At(until)) };
    let selection = Selection { bounds, ..Selection::default() };
    json(Report::of(&read_selection(vec![source], &selection, Default::default(), &mut |_| {}).unwrap()))
}

#[test]
fn an_alert_is_one_in_any_order_and_shows_in_every_range_that_it_fired_in() {
    let mut lines =
        [(0, None), (1, None), (2, Some(2500.0))].map(|(seq, end)| line(seq, json!({ "alerts": [alert(500.0, end)] })));
    let ends = |report: Value| -> Vec<_> {
        let alerts = report["alerts"].as_array().unwrap();
        alerts.iter().map(|each| ["firedAt", "resolvedAt", "lastSeenAt"].map(|name| each[name].as_f64())).collect()
    };
    for _ in 0..2 {
        assert_eq!(ends(report_within(&lines, 0.0, 9000.0)), [[Some(500.0), Some(2500.0), Some(2500.0)]]);
        assert_eq!(ends(report_within(&lines, 1000.0, 2000.0)), [[Some(500.0), None, Some(2000.0)]]);
        lines.reverse();
    }
}

#[test]
fn endless_alerts_are_cut_short_with_a_note_and_the_longest_stays() {
    let lines = (0..7).map(|seq| {
        let starts = (0..100).map(|at| f64::from(seq * 100 + at));
        line(
            seq,
            json!({ "alerts": starts.map(|at| alert(at, Some(at + 1.0 + f64::from(at == 3.0)))).collect::<Vec<_>>() }),
        )
    });
    let report = json(Report::of(&read(lines.collect::<String>())));
    let alerts = report["alerts"].as_array().unwrap();
    assert_eq!(alerts.len(), MOST_ALERTS);
    assert!(alerts.iter().any(|alert| alert["firedAt"] == 3.0));
    assert_eq!(report["notes"][0], json!({ "kind": "droppedAlerts", "kept": MOST_ALERTS }));
}

#[test]
fn an_unknown_cause_is_ignored_and_an_impossible_instant_is_damage() {
    let mut later = alert(1.0, None);
    later["cause"] = "sunspots".into();
    let reader = read(line(0, json!({ "alerts": [later] })) + &line(1, json!({ "alerts": [alert(-1.0, None)] })));
    assert_eq!((reader.merge.alerts.list().len(), reader.skipped.damaged_lines), (1, 1));
}

#[test]
fn an_alert_that_resolves_during_a_write_is_kept_for_the_next() {
    let [firing, resolved] = [None, Some(2.0)].map(|end| [serde_json::from_value(alert(1.0, end)).unwrap()]);
    let mut unwritten = UnwrittenAlerts::default();
    unwritten.update(&firing);
    unwritten.update(&resolved);
    unwritten.note_written(&firing);
    assert_eq!(unwritten.list(), resolved);
    unwritten.note_written(&resolved);
    assert_eq!(unwritten.list(), []);
}

#[test]
fn a_range_never_makes_a_hang_that_ended_look_endless() {
    let block = |blocked_ms: u32| json!({ "startedAt": 1000, "blockedMs": blocked_ms, "isHang": true });
    let lines = [
        line(0, json!({ "block": block(5000) })),
        line(1, json!({ "to": 1000, "block": block(7000) })),
        line(2, json!({ "from": 1000, "to": 9000 })),
    ];
    assert_eq!(report_within(&lines, 0.0, 900.0)["hangs"], json!([]));
    assert_eq!(report_within(&lines, 6500.0, 7000.0)["hangs"][0]["ended"], true);
}
