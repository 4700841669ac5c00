//! Takes out of a record the series, causes and phases that only a later release knows.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::model::incident::Cause;
use crate::model::series::{Phase, Series};

fn keep_known_keys<K: for<'a> Deserialize<'a>>(map: Option<&mut Value>) {
    if let Some(Value::Object(map)) = map {
        map.retain(|key, _| K::deserialize(Value::from(key.as_str())).is_ok());
    }
}

fn is_unknown<K: for<'a> Deserialize<'a>>(name: &Value) -> bool {
    name.is_string() && K::deserialize(name).is_err()
}

fn keep_known_phase_and_cause(fields: &mut Map<String, Value>) {
    fields.retain(|field, name| match field.as_str() {
        "cause" => !is_unknown::<Cause>(name),
        "phase" => !is_unknown::<Phase>(name),
        _ => true,
    });
}

/// Gives the number of blockers that were left out, since a blocker cannot be without a phase.
pub fn remove_from(record: &mut Value) -> u64 {
    keep_known_keys::<Series>(record.get_mut("series"));
    keep_known_keys::<Phase>(record.get_mut("tasksByPhase"));
    keep_known_keys::<Cause>(record.pointer_mut("/stalls/byCause"));
    let fields = record.get_mut("stalls").and_then(Value::as_object_mut).into_iter().flat_map(|map| map.values_mut());
    fields
        .filter_map(Value::as_array_mut)
        .flatten()
        .filter_map(Value::as_object_mut)
        .for_each(keep_known_phase_and_cause);
    let alerts = record.get_mut("alerts").and_then(Value::as_array_mut).into_iter().flatten();
    alerts.filter_map(Value::as_object_mut).for_each(keep_known_phase_and_cause);
    if let Some(phase) = record.pointer_mut("/block/phase").filter(|phase| is_unknown::<Phase>(phase)) {
        phase.take();
    }
    let Some(Value::Array(blockers)) = record.get_mut("blockers") else { return 0 };
    blockers.extract_if(.., |blocker| is_unknown::<Phase>(&blocker["phase"])).count() as u64
}
