//! Keeps the profile's history, and builds profiles and dumps from it on a thread of their own. libuv's pool would
//! not do: it may be full, and its first job fixes its size.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};

use crate::aggregate::dump::Dump;
use crate::aggregate::history::History;
use crate::aggregate::profile_history::{Addition, ProfileHistory};
use crate::model::alert_episode::AlertEpisode;
use crate::model::line::record::Origin;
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

pub struct DumpRequest {
    pub history: Arc<History>,
    pub window: u64,
    pub step: u64,
    pub thread: String,
    pub origin: Origin,
    pub alerts: Arc<Vec<AlertEpisode>>,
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

    fn wait_for_history(&self) -> MutexGuard<'_, ProfileHistory> {
        self.up_to_date(self.history.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The thread touches nothing of Node's, so it may outlive the worker that asked.
    pub fn build(self: Arc<Self>, request: ProfileRequest) -> io::Result<JoinHandle<Vec<u8>>> {
        std::thread::Builder::new().name("loopscope-prof".into()).spawn(move || {
            let profile = self.wait_for_history().profile(&request.newest, request.window);
            if request.map_sources {
                profile.samples.iter().for_each(|sample| source_maps::apply(&sample.sites));
                source_maps::wait(PATIENCE_FOR_MAPS);
            }
            encode(&profile, request.format)
        })
    }

    /// As for `build`. It holds one line's samples at a time.
    pub fn dump(self: Arc<Self>, request: DumpRequest) -> io::Result<JoinHandle<Vec<u8>>> {
        let DumpRequest { history, window, step, thread, origin, alerts, map_sources } = request;
        std::thread::Builder::new().name("loopscope-dump".into()).spawn(move || {
            let (began, kept_since) = (Instant::now(), self.wait_for_history().kept_since());
            let dump = Dump { cuts: history.cuts(window, step, kept_since), thread, origin, alerts };
            let text = dump.to_text(|span| {
                let profile = self.wait_for_history().of_line(span, history.newest.elapsed());
                if map_sources {
                    profile.samples().for_each(|sample| source_maps::apply(&sample.sites));
                    source_maps::wait(PATIENCE_FOR_MAPS.saturating_sub(began.elapsed()));
                }
                profile
            });
            text.into_bytes()
        })
    }
}
