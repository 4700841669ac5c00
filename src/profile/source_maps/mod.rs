//! Gives stacks their original positions. Maps are read on one thread for the whole process, since a
//! bundle's takes most of a second, which neither the loop nor the side thread can spare.

mod inline;
mod map;
mod names;

use std::collections::VecDeque;
use std::panic::catch_unwind;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use arc_swap::ArcSwap;
use crossbeam_channel::{Sender, bounded};

use crate::model::stack::Site;
pub use inline::keep_inline;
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
    Map(Arc<Site>),
    /// Dropped once all earlier jobs are done.
    Marker(#[expect(dead_code)] Sender<()>),
}

static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (jobs, queue) = bounded(8192);
    let work = move || {
        for job in queue {
            if let Job::Map(site) = job {
                site.set_original(load(&site.generated.file).and_then(|map| map.original(&site)));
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
        let (mut cache, map) = (
            (*cache).clone(),
            catch_unwind(|| Map::of_script(script, inline::find(script).as_deref())).ok().flatten().map(Arc::new),
        );
        cache.insert(script, map.clone());
        CACHE.store(Arc::new(cache));
        map
    })
}

/// Maps each site at once if its map has been read, and otherwise as soon as it has. Never waits.
pub fn apply(sites: &[Arc<Site>]) {
    for site in sites.iter().filter(|site| !site.is_mapped() && !site.awaits_map.load(Ordering::Relaxed)) {
        match CACHE.load().get(&site.generated.file) {
            Some(map) => site.set_original(map.as_ref().and_then(|map| map.original(site))),
            None => site.awaits_map.store(JOBS.try_send(Job::Map(Arc::clone(site))).is_ok(), Ordering::Relaxed),
        }
    }
}

/// Waits until every site that was given to [`apply`] is mapped. Returns false if `patience` ran out first.
pub fn wait(patience: Duration) -> bool {
    let (marker, done) = bounded(0);
    JOBS.send_timeout(Job::Marker(marker), patience).map_or_else(
        |refused| refused.is_disconnected(),
        |()| done.recv_timeout(patience).is_err_and(|ending| ending.is_disconnected()),
    )
}

#[cfg(test)]
mod tests;
