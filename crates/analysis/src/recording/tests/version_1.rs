//! Lines of version 1, sound and damaged. test/recordings/versions.logic.test.js pins the reports of real ones.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::{LINES, as_version_1, edited, figures, read, try_read};
use crate::model::line::record::{Origin, Record};
use crate::model::profile::Profile;
use loopscope::probe::fake::seeded;

const RECORDED: &str = include_str!("../../../../../test/fixtures/recording-v1-full.ndjson");

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let below: Vec<_> = match value {
        Value::Array(items) => items.first().map_or(Vec::new(), |item| pointers(item, &format!("{at}/0"))),
        Value::Object(fields) => fields.iter().flat_map(|(key, item)| pointers(item, &format!("{at}/{key}"))).collect(),
        _ => Vec::new(),
    };
    [below, vec![at.to_owned()]].concat()
}

#[test]
fn an_added_cause_is_read_and_written_as_any_other() {
    let starved = edited(&as_version_1(&LINES[0]), |record| {
        record["stalls"]["byCause"] = json!({});
        record["stalls"]["byAddedCause"] = json!({ "starved": 1, "unheardOf": 1 });
        record["stalls"]["recent"][0]["cause"].take();
        record["stalls"]["recent"][0]["addedCause"] = "starved".into();
    });
    let snapshot = read(starved).merge.snapshot();
    let text = Record::of(snapshot.whole(), &Profile::default(), None, "a", 0, Origin::default()).to_line();
    assert!(text.contains(r#""byCause":{"starved":1}"#) && text.contains(r#""cause":"starved""#));
    let again = read(text);
    assert_eq!(again.merge.snapshot().counters.stalls_by_cause, snapshot.counters.stalls_by_cause);
    assert_eq!(figures(&again)["stalls"]["recent"][0]["cause"], "starved");
}

#[test]
fn a_stack_in_place_has_the_same_limit_as_any_other() {
    let deep = edited(&as_version_1(&LINES[0]), |record| {
        record["blockers"][0]["stack"] = vec![record["blockers"][0]["stack"][0].clone(); 2049].into();
    });
    assert!(try_read(deep).err().unwrap().contains("a stack has 2049 frames"));
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_field_of_the_wrong_type_costs_at_most_its_own_line(
        line in select(Vec::from_iter(RECORDED.lines())),
        at: Index,
        value in select(vec![json!(null), json!(0), json!("x"), json!([0]), json!({})]),
    ) {
        let wrong = edited(line, |record| {
            let pointer = at.get(&pointers(record, "")).clone();
            *record.pointer_mut(&pointer).unwrap() = value;
        });
        let reader = read(wrong + &LINES.concat());
        prop_assert_eq!(reader.merge.intervals + reader.skipped.damaged_lines + reader.skipped.foreign_lines, 5);
    }
}
