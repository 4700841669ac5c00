//! The blocks that lines have described while they were still going on.

use std::sync::Arc;

use serde::Serialize;

use crate::model::line::profile::Unfolded;
use crate::model::line::record::Record;
use crate::model::series::Phase;
use crate::model::stack::Stack;

const MOST_HANGS: usize = 32;

/// A block that reached `hangAfterMs`, or that its recording ends in.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hang {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    pub pid: u32,
    pub thread_id: u32,
    pub started_at: f64,
    /// When a line last saw it. If it ended, its stall has the whole length.
    pub blocked_ms: f64,
    pub ended: bool,
    pub phase: Option<Phase>,
    pub stack: Option<Arc<Stack>>,
    #[serde(skip)]
    pub run: String,
    #[serde(skip)]
    seq: u32,
    #[serde(skip)]
    reached_limit: bool,
}

/// The longest blocks that lines have described.
#[derive(Default)]
pub struct Hangs(Vec<Hang>);

impl Hangs {
    pub fn add(&mut self, record: &Record, profile: &Unfolded) {
        let Some(block) = &record.block else { return };
        let hang = Hang {
            host: record.origin.short_host(),
            pid: record.origin.pid,
            thread_id: record.origin.thread_id,
            started_at: block.started_at,
            blocked_ms: block.blocked_ms,
            ended: false,
            phase: block.phase,
            stack: block.stack.map(|index| profile.stack(index)),
            run: record.run.clone(),
            seq: record.seq,
            reached_limit: block.is_hang,
        };
        match self.0.iter_mut().find(|known| known.run == hang.run && known.started_at == hang.started_at) {
            Some(known) if known.seq < hang.seq => *known = hang,
            Some(_) => {}
            None => self.0.push(hang),
        }
        self.0.sort_by(|a, b| b.blocked_ms.total_cmp(&a.blocked_ms).then(a.started_at.total_cmp(&b.started_at)));
        self.0.truncate(MOST_HANGS);
    }

    pub fn forget_from(&mut self, instant: f64) {
        self.0.retain(|hang| hang.started_at < instant);
    }

    /// Longest first. `last_seq` gives the number of a run's last line.
    pub fn list(&self, last_seq: impl Fn(&str) -> Option<u32>) -> Vec<Hang> {
        let hangs = self.0.iter().map(|hang| Hang { ended: last_seq(&hang.run) > Some(hang.seq), ..hang.clone() });
        hangs.filter(|hang| hang.reached_limit || !hang.ended).collect()
    }
}
