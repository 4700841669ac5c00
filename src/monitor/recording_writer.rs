//! A recording in progress. Encoding and writing happen on the writer's thread.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::output_file::OutputFile;
use super::settings::RecordTarget;
use crate::model::snapshot::Snapshot;
use crate::recording::format::{Origin, Record};

struct Position {
    written: Arc<Snapshot>,
    seq: u32,
    /// The last write failed, and may have left half a line.
    is_ragged: bool,
}

pub struct RecordingWriter {
    pub file: OutputFile,
    /// Made if it is missing.
    directory: Option<PathBuf>,
    run: String,
    position: Mutex<Position>,
}

impl RecordingWriter {
    pub fn new(target: &RecordTarget, origin: &Origin, from: Arc<Snapshot>) -> Self {
        // Containers all have the same pid, so names and identities need chance.
        let run = format!("{:016x}", RandomState::new().hash_one(origin.pid));
        let (path, directory) = match target {
            RecordTarget::File(path) => (path.clone(), None),
            RecordTarget::Directory(path) => {
                (path.join(format!("loopscope-{}-{}-{run}.ndjson", origin.pid, origin.thread_id)), Some(path.clone()))
            }
        };
        Self {
            file: OutputFile::new(path),
            directory,
            run,
            position: Mutex::new(Position { written: from, seq: 0, is_ragged: false }),
        }
    }

    /// Appends everything since the last line that was written, so a failed write loses nothing if a later one succeeds.
    pub fn write_up_to(&self, snapshot: Arc<Snapshot>, origin: Origin) -> io::Result<()> {
        let mut position = self.position.lock().unwrap_or_else(PoisonError::into_inner);
        if snapshot.elapsed() <= position.written.elapsed() && (position.seq > 0 || position.written.elapsed() > 0) {
            return Ok(());
        }
        let line = Record::of(snapshot.since(&position.written), &self.run, position.seq, origin).to_line();
        let line = if std::mem::replace(&mut position.is_ragged, true) { format!("\n{line}") } else { line };
        // If this fails, so does the append, with an error that names the path.
        let _ = self.directory.as_ref().map(std::fs::create_dir_all);
        self.file.append(line.as_bytes())?;
        *position = Position { written: snapshot, seq: position.seq + 1, is_ragged: false };
        Ok(())
    }
}
