//! The line that is written while the loop is still blocked.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::output_file::OutputFile;
use super::settings::Output;
use crate::host::Descriptor;
use crate::model::incident::Block;
use crate::model::line::record::Origin;
use crate::model::to_ms;

/// What loggers add to every line, as in lib/logging/loggers.js.
const LINE_FIELDS: [&str; 7] = ["level", "message", "msg", "time", "timestamp", "v", "labels"];

pub fn format(hang: &Block, origin: &Origin, epoch_ms: f64) -> String {
    let fields = [
        ("event", json!("loopscope.hang")),
        ("pid", json!(origin.pid)),
        ("threadId", json!(origin.thread_id)),
        ("at", json!(epoch_ms.round() as u64)),
        ("blockedMs", json!(to_ms(hang.blocked))),
        ("phase", json!(hang.phase)),
        ("stack", json!(hang.stack)),
    ];
    let is_taken = |name: &str| LINE_FIELDS.contains(&name) || fields.iter().any(|(field, _)| *field == name);
    let labels = origin.labels.iter().map(|(name, value)| (name.clone(), json!(value)));
    let (displaced, mut record): (Map<_, _>, Map<_, _>) = labels.partition(|(name, _)| is_taken(name));
    record.extend(fields.map(|(name, value)| (name.to_owned(), value)));
    if !displaced.is_empty() {
        record.insert("labels".to_owned(), displaced.into());
    }
    escape_controls(&Value::Object(record).to_string()) + "\n"
}

/// JSON allows these raw, but a terminal obeys them: DEL and the C1 controls, the line and
/// paragraph separators, and the marks that reorder text.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}'
            | '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                escaped += &format!("\\u{:04x}", u32::from(character));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Where hang lines go.
pub enum HangOutput {
    Descriptor(i32),
    File(OutputFile),
}

impl HangOutput {
    pub fn new(output: &Output) -> Self {
        match output {
            Output::Descriptor(descriptor) => Self::Descriptor(*descriptor),
            Output::Path(path) => Self::File(OutputFile::new(path.clone())),
        }
    }

    pub fn file(&self) -> Option<&OutputFile> {
        match self {
            Self::Descriptor(_) => None,
            Self::File(file) => Some(file),
        }
    }

    pub fn write(&self, line: &str) -> io::Result<()> {
        match self {
            Self::Descriptor(descriptor) => Descriptor(*descriptor).write_all(line.as_bytes()),
            Self::File(file) => file.append(line.as_bytes()),
        }
    }
}
