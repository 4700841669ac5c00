//! A recording in progress. Encoding and writing happen on the writer's thread.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::hang_line::HangOutput;
use super::log_output::LogOutput;
use super::notices::NoticeSender;
use super::output_file::OutputFile;
use super::settings::RecordTarget;
use crate::model::alert_episode::AlertEpisode;
use crate::model::incident::Block;
use crate::model::line::alerts::UnwrittenAlerts;
use crate::model::line::record::{Medium, Origin, Placement, Record};
use crate::model::profile::Profile;
use crate::model::snapshot::Snapshot;

/// More than the writer queues, so profiles are joined only once lines are being refused.
const MOST_WAITING: usize = 8;

/// What a line says beside its interval's figures.
pub struct LineFacts {
    pub thread: String,
    pub origin: Origin,
    pub block: Option<Block>,
    /// `None` for the last line.
    pub next_in_ms: Option<f64>,
}

struct Position {
    written: Arc<Snapshot>,
    /// Of the time since `written`.
    profile: Profile,
    seq: u32,
    /// The last write failed, and may have left half a line.
    is_ragged: bool,
}

enum Output {
    /// The directory is made if it is missing.
    File {
        file: OutputFile,
        directory: Option<PathBuf>,
    },
    Log(LogOutput),
}

/// Containers all have the same pid, so names and identities need chance.
pub fn random_name() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

pub struct RecordingWriter {
    output: Output,
    run: String,
    position: Mutex<Position>,
    /// Profiles, each with the elapsed time that it ends at. Unlike `position`, it is never locked during a write.
    waiting: Mutex<Vec<(u64, Profile)>>,
    /// Never locked during a write either.
    alerts: Mutex<UnwrittenAlerts>,
}

impl RecordingWriter {
    pub fn to_file(target: &RecordTarget, origin: &Origin, from: Arc<Snapshot>) -> Self {
        let run = random_name();
        let (path, directory) = match target {
            RecordTarget::File(path) => (path.clone(), None),
            RecordTarget::Directory(path) => {
                (path.join(format!("loopscope-{}-{}-{run}.ndjson", origin.pid, origin.thread_id)), Some(path.clone()))
            }
        };
        Self::new(Output::File { file: OutputFile::new(path), directory }, run, from)
    }

    pub fn to_log(notices: NoticeSender, from: Arc<Snapshot>) -> Self {
        Self::new(Output::Log(LogOutput::new(notices)), random_name(), from)
    }

    fn new(output: Output, run: String, from: Arc<Snapshot>) -> Self {
        Self {
            output,
            run,
            position: Mutex::new(Position { written: from, profile: Profile::default(), seq: 0, is_ragged: false }),
            waiting: Mutex::default(),
            alerts: Mutex::default(),
        }
    }

    pub fn file(&self) -> Option<&OutputFile> {
        match &self.output {
            Output::File { file, .. } => Some(file),
            Output::Log(_) => None,
        }
    }

    /// Keeps a profile for the first line that reaches `snapshot`.
    pub fn add_profile(&self, snapshot: &Snapshot, profile: Profile) {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        match waiting.get_mut(MOST_WAITING - 1) {
            Some((until, last)) => {
                *until = snapshot.elapsed();
                last.absorb(profile);
            }
            None => waiting.push((snapshot.elapsed(), profile)),
        }
    }

    pub fn add_alerts(&self, episodes: &[AlertEpisode]) {
        self.alerts().update(episodes);
    }

    fn alerts(&self) -> MutexGuard<'_, UnwrittenAlerts> {
        self.alerts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_profiles(&self, snapshot: &Snapshot) -> Vec<(u64, Profile)> {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.extract_if(.., |(until, _)| *until <= snapshot.elapsed()).collect()
    }

    /// Appends everything since the last line that was written, so a failed write loses nothing if a later one succeeds.
    pub fn write_up_to(
        &self,
        snapshot: Arc<Snapshot>,
        facts: LineFacts,
        hang_output: Option<&HangOutput>,
    ) -> io::Result<()> {
        let LineFacts { thread, origin, block, next_in_ms } = facts;
        let mut position = self.position.lock().unwrap_or_else(PoisonError::into_inner);
        self.take_profiles(&snapshot).into_iter().for_each(|(_, profile)| position.profile.absorb(profile));
        let has_begun = position.seq > 0 || position.written.elapsed() > 0;
        if block.is_none() && has_begun && snapshot.elapsed() <= position.written.elapsed() {
            return Ok(());
        }
        let span = snapshot.since(&position.written);
        let medium = if self.file().is_some() { Medium::File } else { Medium::Log };
        let record = Record {
            placement: Some(Placement { medium, thread, offset_ns: position.written.elapsed() }),
            alerts: self.alerts().list(),
            interval_ms: next_in_ms,
            is_last: next_in_ms.is_none(),
            ..Record::of(span, &position.profile, block.as_ref(), &self.run, position.seq, origin)
        };
        if !self.send(&record, std::mem::replace(&mut position.is_ragged, true), hang_output)? {
            return Ok(());
        }
        self.alerts().note_written(&record.alerts);
        *position =
            Position { written: snapshot, profile: Profile::default(), seq: position.seq + 1, is_ragged: false };
        Ok(())
    }

    /// False if the output has no room for now.
    fn send(&self, record: &Record, is_ragged: bool, hang_output: Option<&HangOutput>) -> io::Result<bool> {
        match &self.output {
            Output::Log(log) => log.send(record, hang_output),
            Output::File { file, directory } => {
                let line = if is_ragged { format!("\n{}", record.to_line()) } else { record.to_line() };
                // If this fails, so does the append, with an error that names the path.
                let _ = directory.as_ref().map(std::fs::create_dir_all);
                file.append(line.as_bytes()).map(|()| true)
            }
        }
    }
}
