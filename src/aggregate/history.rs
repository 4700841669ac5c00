//! Past snapshots, thinned with age, from which any window up to fifteen minutes is one subtraction.

use std::sync::Arc;

use crate::model::snapshot::{Snapshot, Span};
use crate::model::{MILLISECOND, SECOND};

pub const LONGEST_WINDOW: u64 = 15 * 60 * SECOND;
pub const FINEST_STEP: u64 = 100 * MILLISECOND;
/// A window reaches back at most one part in this many further than asked, or to the start of a block.
const STEPS_PER_WINDOW: u64 = 6;

/// What readers see: the newest snapshot, and the checkpoints before it, oldest first.
#[derive(Clone, Default)]
pub struct History {
    pub newest: Arc<Snapshot>,
    checkpoints: Arc<Vec<(u64, Arc<Snapshot>)>>,
}

impl History {
    pub fn push(&mut self, snapshot: Snapshot) {
        let now = snapshot.elapsed();
        self.newest = Arc::new(snapshot);
        if now < self.checkpoints.last().map_or(0, |(at, _)| *at) + FINEST_STEP {
            return;
        }
        let mut kept: Vec<(u64, Arc<Snapshot>)> = Vec::with_capacity(self.checkpoints.len() + 1);
        for (index, checkpoint) in self.checkpoints.iter().enumerate() {
            let next = self.checkpoints.get(index + 1).map_or(now, |(at, _)| *at);
            let expired = now - next >= LONGEST_WINDOW;
            let redundant = kept.last().is_some_and(|(previous, _)| next - previous <= (now - next) / STEPS_PER_WINDOW);
            if !expired && !redundant {
                kept.push(checkpoint.clone());
            }
        }
        kept.push((now, Arc::new(self.newest.as_start_of_span())));
        self.checkpoints = Arc::new(kept);
    }

    /// Snapshots at least `step` apart, oldest first and up to the newest. They cover `window`, if that reaches back
    /// neither past `earliest` nor more than the longest window. All but the last lack stacks.
    pub fn cuts(&self, window: u64, step: u64, earliest: u64) -> Vec<Arc<Snapshot>> {
        let (now, beginning) = (self.newest.elapsed(), Arc::default());
        let earliest = earliest.max(now.saturating_sub(LONGEST_WINDOW));
        let checkpoints = self.checkpoints.iter().rev().map(|(_, snapshot)| snapshot);
        let mut older = checkpoints.filter(|snapshot| snapshot.elapsed() < now).chain([&beginning]).peekable();
        let (mut cuts, mut cut_at) = (vec![Arc::clone(&self.newest)], now);
        while let Some(snapshot) = older.next() {
            let at = snapshot.elapsed();
            let is_first = now - at >= window || older.peek().is_none_or(|next| next.elapsed() < earliest);
            if is_first || cut_at - at >= step {
                cuts.push(Arc::clone(snapshot));
                cut_at = at;
            }
            if is_first {
                break;
            }
        }
        cuts.reverse();
        cuts
    }

    /// The shortest span that ends now and covers at least `window`, or everything if there is less.
    pub fn window(&self, window: u64) -> Span<'_> {
        let start = self.newest.elapsed().saturating_sub(window);
        match self.checkpoints.iter().rev().find(|(at, _)| *at <= start) {
            Some((_, older)) => self.newest.since(older),
            None => self.newest.whole(),
        }
    }
}
