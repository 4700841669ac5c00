//! Rewrites a line of format version 1 as version 2. Nothing else knows of version 1.
//!
//! Its lines have each stack written out in place. Later ones also have a profile, with the stacks of stalls and
//! blockers again, whole, at their `stackIndex`, and have the cause `starved` in fields of its own.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::model::from_ms;
use crate::model::line::profile::RecordedProfile;
use crate::model::stack::Frame;

type Fields = Map<String, Value>;

/// For lines that do not say when the next is due.
const DEFAULT_INTERVAL_MS: f64 = 10_000.0;

fn objects(list: Option<&mut Value>) -> impl Iterator<Item = &mut Fields> {
    list.and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

fn take(fields: &mut Fields, name: &str) -> Option<Value> {
    fields.remove(name).filter(|value| !value.is_null())
}

fn set_if_missing(fields: &mut Fields, name: &str, value: Value) {
    let given = take(fields, name);
    fields.insert(name.into(), given.unwrap_or(value));
}

struct Tables {
    profile: Value,
    /// The stacks that the line came with.
    given: u64,
}

impl Tables {
    fn push(&mut self, table: &str, row: Value) -> Option<usize> {
        let rows = self.profile.get_mut(table)?.as_array_mut()?;
        rows.push(row);
        Some(rows.len() - 1)
    }

    /// Such frames do not say where their function begins.
    fn add_stack(&mut self, frames: &Value) -> Option<usize> {
        let mut row = vec![0, 0];
        for Frame { function, file, line, column } in Vec::deserialize(frames).ok()?.into_iter().rev() {
            let [name, file] = [function, file].map(|text| self.push("strings", json!(text)));
            let function = self.push("functions", json!([name?, file?, 0, 0]))?;
            row.push(self.push("frames", json!([function, line, column]))?);
        }
        self.push("stacks", row.into())
    }

    fn replace_stack_with_index(&mut self, incident: &mut Fields) -> Option<()> {
        let Some(frames) = take(incident, "stack") else { return Some(()) };
        let whole = take(incident, "stackIndex").filter(|index| index.as_u64().is_some_and(|index| index < self.given));
        incident.insert("stack".into(), whole.or_else(|| self.add_stack(&frames).map(Value::from))?);
        Some(())
    }
}

fn migrate_stalls(stalls: &mut Fields, tables: &mut Tables) -> Option<()> {
    if let Some(Value::Object(added)) = take(stalls, "byAddedCause") {
        stalls.get_mut("byCause")?.as_object_mut()?.extend(added);
    }
    for list in ["earlier", "recent"] {
        for stall in objects(stalls.get_mut(list)) {
            if let Some(cause) = take(stall, "addedCause") {
                stall.insert("cause".into(), cause);
            }
            tables.replace_stack_with_index(stall)?;
        }
    }
    Some(())
}

/// `None` if it is damaged. A line of another version comes back as it is.
pub fn migrate(mut line: Value) -> Option<Value> {
    if line["version"] != 1 {
        return Some(line);
    }
    let (from, to) = (line["from"].as_f64()?, line["to"].as_f64()?);
    let fields = line.as_object_mut()?;
    set_if_missing(fields, "intervalMs", json!(DEFAULT_INTERVAL_MS.max(to - from)));

    let profile = take(fields, "profile");
    let features = fields.get_mut("features")?.as_object_mut()?;
    set_if_missing(features, "requestSlot", json!(true));
    if profile.is_none() {
        features.remove("sampler");
    }

    let profile = profile.unwrap_or_else(|| json!(RecordedProfile::default()));
    let mut tables = Tables { given: profile["stacks"].as_array()?.len() as u64, profile };
    migrate_stalls(fields.get_mut("stalls")?.as_object_mut()?, &mut tables)?;
    let middle = from_ms(to).abs_diff(from_ms(from)) / 2;
    for blocker in objects(fields.get_mut("blockers")) {
        set_if_missing(blocker, "endsNs", json!([middle, middle]));
        tables.replace_stack_with_index(blocker)?;
    }
    if let Some(Value::Object(block)) = fields.get_mut("block") {
        tables.replace_stack_with_index(block)?;
    }
    (line["version"], line["profile"]) = (json!(2), tables.profile);
    Some(line)
}
