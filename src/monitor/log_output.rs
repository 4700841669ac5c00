//! Hands a recording's lines to JavaScript. Only the application's own logger can write between its lines.

use std::io;
use std::sync::Arc;

use super::notices::{Notice, NoticeSender};
use crate::model::line::log_parts;
use crate::model::line::record::Record;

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

    /// False if the line has to be left to a later one.
    pub fn send(&self, record: &Record) -> io::Result<bool> {
        if Arc::strong_count(&self.waiting) > MOST_WAITING && !record.is_last {
            return Ok(false);
        }
        let line = LoggedLine { parts: log_parts::split(record)?, _waiting: Arc::clone(&self.waiting) };
        Ok(self.notices.try_post(Notice::Recorded(line)))
    }
}
