//! Gives stacks their original positions. Maps are read on one thread for the whole process, since a
//! bundle's takes most of a second, which neither the loop nor the side thread can spare.

mod map;

use std::collections::VecDeque;
use std::panic::catch_unwind;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use arc_swap::ArcSwap;
use crossbeam_channel::{Sender, bounded};

use crate::model::stack::{Frame, Stack};
use map::Map;

const CACHE_BYTES: usize = 96 << 20;
const CACHE_SCRIPTS: usize = 2048;

/// Scripts in the order in which they were read. `None` remembers that one has no usable map.
#[derive(Clone, Default)]
struct Cache(VecDeque<(Arc<str>, Option<Arc<Map>>, usize)>);

impl Cache {
    fn get(&self, script: &str) -> Option<&Option<Arc<Map>>> {
        self.0.iter().rev().find(|(name, ..)| **name == *script).map(|(_, map, _)| map)
    }

    fn insert(&mut self, script: &str, map: Option<Arc<Map>>) {
        let size = map.as_deref().map_or(0, Map::size);
        while !self.0.is_empty()
            && (self.0.len() >= CACHE_SCRIPTS
                || self.0.iter().map(|(.., size)| size).sum::<usize>() + size > CACHE_BYTES)
        {
            self.0.pop_front();
        }
        self.0.push_back((script.into(), map, size));
    }
}

/// Only the reading thread replaces it, so that looking something up never waits.
static CACHE: LazyLock<ArcSwap<Cache>> = LazyLock::new(ArcSwap::default);

enum Job {
    Map(Arc<Stack>),
    /// Dropped once all earlier jobs are done.
    Marker(#[expect(dead_code)] Sender<()>),
}

static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (jobs, queue) = bounded(1024);
    let work = move || {
        for job in queue {
            if let Job::Map(stack) = job {
                map_with(&stack, |script| Some(load(script)));
            }
        }
    };
    // Without the thread every job is refused, and positions stay as they are.
    let _ = std::thread::Builder::new().name("loopscope-maps".into()).spawn(work);
    jobs
});

fn load(script: &str) -> Option<Arc<Map>> {
    let cache = CACHE.load_full();
    cache.get(script).cloned().unwrap_or_else(|| {
        let (mut cache, map) = ((*cache).clone(), catch_unwind(|| Map::of_script(script)).ok().flatten().map(Arc::new));
        cache.insert(script, map.clone());
        CACHE.store(Arc::new(cache));
        map
    })
}

/// `find` gives `None` for a script that has yet to be read, and then nothing is done.
fn map_with(stack: &Stack, find: impl Fn(&str) -> Option<Option<Arc<Map>>>) -> Option<()> {
    let original = |frame: &Frame| {
        let map = if frame.is_application() { find(&frame.file)? } else { None };
        Some(map.and_then(|map| map.original(frame)).unwrap_or_else(|| frame.clone()))
    };
    stack.set_original(stack.generated().iter().map(original).collect::<Option<_>>()?);
    Some(())
}

/// Maps the stack at once if its maps have been read, and otherwise as soon as they have. Never waits.
pub fn apply(stack: &Arc<Stack>) {
    let cache = CACHE.load();
    if !stack.is_mapped() && map_with(stack, |script| cache.get(script).cloned()).is_none() {
        let _ = JOBS.try_send(Job::Map(Arc::clone(stack)));
    }
}

/// Waits until every stack that was given to [`apply`] is mapped. Returns false if `patience` ran out first.
pub fn wait(patience: Duration) -> bool {
    let (marker, done) = bounded(0);
    JOBS.send_timeout(Job::Marker(marker), patience).map_or_else(
        |refused| refused.is_disconnected(),
        |()| done.recv_timeout(patience).is_err_and(|ending| ending.is_disconnected()),
    )
}

#[cfg(test)]
mod tests;
