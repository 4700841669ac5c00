//! Hands a recording's lines to JavaScript. Only the application's own logger can write between its lines.

use std::io;
use std::sync::Arc;

use serde_json::json;

use super::hang_line::HangOutput;
use super::notices::{Notice, NoticeSender};
use crate::model::line::log_parts;
use crate::model::line::record::{Origin, Record};

/// A blocked loop takes none, and must not be left with a pile of them.
const MOST_WAITING: usize = 4;

pub struct LoggedLine {
    pub parts: Vec<String>,
    _waiting: Arc<()>,
}

pub struct LogOutput {
    notices: NoticeSender,
    /// Each line that waits for the loop holds it too.
    waiting: Arc<()>,
}

impl LogOutput {
    pub fn new(notices: NoticeSender) -> Self {
        Self { notices, waiting: Arc::default() }
    }

    /// False if the line has to be left to a later one. A hung process may be killed before its logger runs again,
    /// so such a line goes to `hang_output` as well.
    pub fn send(&self, record: &Record, hang_output: Option<&HangOutput>) -> io::Result<bool> {
        let is_hung = record.block.as_ref().map(|block| block.is_hang);
        if is_hung == Some(false) || (Arc::strong_count(&self.waiting) > MOST_WAITING && !record.is_last) {
            return Ok(false);
        }
        let parts = log_parts::split(record)?;
        let line = LoggedLine { parts: parts.clone(), _waiting: Arc::clone(&self.waiting) };
        let is_sent = self.notices.try_post(Notice::Recorded(line));
        if let Some(output) = hang_output.filter(|_| is_sent && is_hung.is_some()) {
            let Origin { pid, thread_id, .. } = record.origin;
            for part in parts {
                let fields =
                    json!({ "event": "loopscope.recording", "pid": pid, "threadId": thread_id, "message": part });
                // The hang's own line reports a failure of this output.
                let _ = output.write(&format!("{fields}\n"));
            }
        }
        Ok(is_sent)
    }
}
