//! Keeps the profile's history, and builds profiles from it on a thread of their own. libuv's pool would not do:
//! it may be full, and its first job fixes its size.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};

use crate::aggregate::profile_history::{Addition, ProfileHistory};
use crate::model::profile_formats::{Format, encode};
use crate::model::snapshot::Snapshot;
use crate::profile::source_maps;

const PATIENCE_FOR_MAPS: Duration = Duration::from_secs(2);

pub struct Profiles {
    /// The loop thread publishes too, and must neither wait for the history nor tidy it.
    additions: (Sender<Addition>, Receiver<Addition>),
    history: Mutex<ProfileHistory>,
}

pub struct ProfileRequest {
    pub newest: Arc<Snapshot>,
    pub window: Option<u64>,
    pub format: Format,
    pub map_sources: bool,
}

impl Profiles {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { additions: unbounded(), history: Mutex::default() })
    }

    pub fn add(&self, addition: Addition) {
        let _ = self.additions.0.send(addition);
    }

    /// For the side thread, at every step. A builder that has the history does this itself.
    pub fn catch_up(&self) {
        if let Ok(history) = self.history.try_lock() {
            drop(self.up_to_date(history));
        }
    }

    fn up_to_date<'a>(&self, mut history: MutexGuard<'a, ProfileHistory>) -> MutexGuard<'a, ProfileHistory> {
        self.additions.1.try_iter().for_each(|addition| history.add(addition));
        history
    }

    /// The thread touches nothing of Node's, so it may outlive the worker that asked.
    pub fn build(self: Arc<Self>, request: ProfileRequest) -> io::Result<JoinHandle<Vec<u8>>> {
        std::thread::Builder::new().name("loopscope-prof".into()).spawn(move || {
            let history = self.up_to_date(self.history.lock().unwrap_or_else(PoisonError::into_inner));
            let profile = history.profile(&request.newest, request.window);
            drop(history);
            if request.map_sources {
                profile.samples.iter().for_each(|sample| source_maps::apply(&sample.sites));
                source_maps::wait(PATIENCE_FOR_MAPS);
            }
            encode(&profile, request.format)
        })
    }
}
