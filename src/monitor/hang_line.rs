//! The line that is written while the loop is still blocked.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::settings::Output;
use super::writer::append;
use crate::aggregate::Hang;
use crate::analysis::recording::format::Origin;
use crate::host::Descriptor;
use crate::model::to_ms;

pub fn format(hang: &Hang, origin: &Origin, epoch_ms: f64) -> String {
    let mut record: Map<String, Value> =
        origin.labels.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
    let fields = [
        ("event", json!("loopscope.hang")),
        ("pid", json!(origin.pid)),
        ("threadId", json!(origin.thread_id)),
        ("at", json!(epoch_ms.round() as u64)),
        ("blockedMs", json!(to_ms(hang.blocked))),
        ("phase", json!(hang.phase)),
        ("stack", json!(hang.stack)),
    ];
    record.extend(fields.map(|(name, value)| (name.to_owned(), value)));
    format!("{}\n", Value::Object(record))
}

pub fn write(output: &Output, line: &str) -> io::Result<()> {
    match output {
        Output::Descriptor(descriptor) => Descriptor(*descriptor).write_all(line.as_bytes()),
        Output::Path(path) => append(path, line.as_bytes()),
    }
}
