//! Applies source maps to what the side thread finds, and holds output back until its stacks are mapped.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::model::SECOND;
use crate::model::incident::Stall;
use crate::model::snapshot::Snapshot;
use crate::profile::source_maps;

const PATIENCE: Duration = Duration::from_secs(2);
/// Well within the time that exit waits for a last line.
const PATIENCE_WHEN_STOPPING: Duration = Duration::from_millis(200);
/// Maps are turned on early if at all, so the gap between two questions doubles from this.
const FIRST_GAP: u64 = SECOND;

#[derive(Default)]
pub struct Mapping {
    enabled: bool,
    held_stalls: VecDeque<(Arc<Stall>, Instant)>,
    next_ask_at: u64,
    times_asked: u32,
}

impl Mapping {
    /// Stacks that were taken before maps were turned on are mapped too.
    pub fn set_enabled(&mut self, enabled: bool, snapshot: &Snapshot) {
        if !std::mem::replace(&mut self.enabled, enabled) && enabled {
            snapshot.stacks().for_each(|stack| source_maps::apply(stack.sites()));
        }
    }

    /// Returns true when JavaScript should look again whether source maps have been turned on.
    pub fn take_turn_to_ask(&mut self, now: u64) -> bool {
        let asks = !self.enabled && now >= self.next_ask_at;
        if asks {
            self.next_ask_at = now + (FIRST_GAP << self.times_asked.min(16));
            self.times_asked += 1;
        }
        asks
    }

    pub fn hold(&mut self, stall: Arc<Stall>) {
        if let Some(stack) = stall.stack.as_ref().filter(|_| self.enabled) {
            source_maps::apply(stack.sites());
        }
        self.held_stalls.push_back((stall, Instant::now()));
    }

    pub fn holds_stalls(&self) -> bool {
        !self.held_stalls.is_empty()
    }

    /// Stalls leave in the order in which they came.
    pub fn release(&mut self, stopping: bool) -> Option<Arc<Stall>> {
        let (stall, since) = self.held_stalls.front()?;
        let awaits_map = self.enabled && stall.stack.as_ref().is_some_and(|stack| !stack.is_mapped());
        (!awaits_map || stopping || since.elapsed() >= PATIENCE)
            .then(|| self.held_stalls.pop_front())?
            .map(|held| held.0)
    }

    /// For a writer's thread to call before it prints any stack.
    pub fn waiter(&self, stopping: &Arc<AtomicBool>) -> impl FnOnce() + use<> {
        let (enabled, stopping, since) = (self.enabled, Arc::clone(stopping), Instant::now());
        move || {
            let patience = || if stopping.load(Ordering::Acquire) { PATIENCE_WHEN_STOPPING } else { PATIENCE };
            while enabled && !source_maps::wait(Duration::from_millis(50)) && since.elapsed() < patience() {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn javascript_is_asked_ever_more_rarely_and_not_once_maps_are_on() {
        let mut mapping = Mapping::default();
        let asked: Vec<_> = (0..40).filter(|second| mapping.take_turn_to_ask(second * SECOND)).collect();
        assert_eq!(asked, [0, 1, 3, 7, 15, 31]);
        mapping.set_enabled(true, &Snapshot::default());
        assert!(!mapping.take_turn_to_ask(1000 * SECOND));
    }
}
