//! Reads what is added to recordings. A file is known by its inode, so one that is renamed is not read again.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::paths::{Recordings, Source};
use super::read::{ONLY_SUMMARIES, Reader, UPGRADE};
use super::recent::{Recent, SILENT_SHOWN_FOR_MS, View};
use super::report::Note;
use super::selection::Filter;

/// Of a file that is new to us, the end is read: enough of it to reach back this far, within `LONGEST_TAIL`.
const BACKLOG_MS: f64 = 120_000.0;
const SHORTEST_TAIL: u64 = 1 << 19;
const LONGEST_TAIL: u64 = 1 << 27;

/// Where the last whole line between `start` and `size` ends. What follows is still being written.
fn end_of_lines(file: &File, start: u64, size: u64) -> io::Result<u64> {
    let (mut block, mut end) = ([0; 4096], size);
    while end > start {
        let from = end.saturating_sub(block.len() as u64).max(start);
        let length = file.read_at(&mut block[..(end - from) as usize], from)?;
        if let Some(at) = memchr::memrchr(b'\n', &block[..length]) {
            return Ok(from + at as u64 + 1);
        }
        end = from;
    }
    Ok(start)
}

pub struct Follower {
    paths: Vec<PathBuf>,
    /// How far each device's inode has been read.
    offsets: HashMap<(u64, u64), u64>,
    reader: Reader<Recent>,
}

impl Follower {
    /// The paths must exist now. Later they may be missing for a while, as after a rotation.
    pub fn new(paths: Vec<PathBuf>, labels: &[(String, String)]) -> Result<Self, String> {
        Recordings::list(paths.iter().cloned().map(Source::Path))?;
        if let Some(pipe) = paths.iter().find(|path| !path.is_file() && !path.is_dir()) {
            return Err(format!("{}: only a file or a directory can be followed", pipe.display()));
        }
        let mut reader = Reader::new(Recent::default());
        reader.filter = Filter::new(labels, (None, None));
        Ok(Self { paths, offsets: HashMap::new(), reader })
    }

    /// Takes what a process has just answered.
    pub fn add_download(&mut self, url: &str, bytes: &[u8], now: f64) -> Result<(), String> {
        self.reader.overlaps.forget_dumps();
        (self.reader.merge.now, self.reader.merge.is_downloaded) = (now, true);
        let records = self.reader.read(url, bytes, &mut || {});
        self.reader.merge.is_downloaded = false;
        if records? == 0 { Err("its answer has no loopscope records".into()) } else { Ok(()) }
    }

    /// `now` is epoch milliseconds.
    pub fn poll(&mut self, now: f64) -> Result<View, String> {
        let listed = self.paths.iter().filter_map(|path| Recordings::list([Source::Path(path.clone())]).ok());
        let files: Vec<PathBuf> = listed.flat_map(Recordings::into_files).collect();
        let (known, mut unreadable) = (std::mem::take(&mut self.offsets), None);
        self.reader.merge.now = now;
        for path in files.iter().filter(|path| path.extension().is_none_or(|extension| extension != "gz")) {
            let Some(metadata) = path.metadata().ok().filter(Metadata::is_file) else { continue };
            let id = (metadata.dev(), metadata.ino());
            // A file that has shrunk was truncated, or is another with the same inode.
            let offset = known.get(&id).copied().filter(|&offset| offset <= metadata.len());
            match self.catch_up(path, &metadata, offset) {
                Ok(end) => _ = self.offsets.insert(id, end),
                Err(error) if error.to_string().ends_with(UPGRADE) => return Err(error.to_string()),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => _ = unreadable.get_or_insert((path.display().to_string(), error.to_string())),
            }
        }
        self.reader.merge.forget_old();
        let mut view = self.reader.merge.view();
        view.notes.extend(unreadable.map(|(path, error)| Note::Unreadable { path, error }));
        let only_summaries = (self.reader.records == 0 && self.reader.has_summaries).then(|| ONLY_SUMMARIES.into());
        let reason = self.reader.filter.why_none_matched().or(only_summaries);
        view.notes.extend(reason.map(|reason| Note::NothingToFollow { reason }));
        Ok(view)
    }

    /// Gives the offset that it has reached.
    fn catch_up(&mut self, path: &Path, metadata: &Metadata, offset: Option<u64>) -> io::Result<u64> {
        let (size, now) = (metadata.len(), self.reader.merge.now);
        match offset {
            Some(offset) if offset == size => Ok(size),
            Some(offset) => self.read(path, offset, size),
            None if (metadata.mtime() as f64) * 1000.0 < now - SILENT_SHOWN_FOR_MS => Ok(size),
            None => {
                let mut tail = SHORTEST_TAIL;
                loop {
                    self.reader.merge.earliest = None;
                    let end = self.read(path, size.saturating_sub(tail), size)?;
                    let is_enough = self.reader.merge.earliest.is_none_or(|earliest| earliest < now - BACKLOG_MS);
                    if is_enough || tail >= size.min(LONGEST_TAIL) {
                        return Ok(end);
                    }
                    tail *= 4;
                }
            }
        }
    }

    fn read(&mut self, path: &Path, start: u64, size: u64) -> io::Result<u64> {
        let mut file = File::open(path)?;
        let end = end_of_lines(&file, start, size)?;
        file.seek(SeekFrom::Start(start))?;
        self.reader.read(&path.display().to_string(), file.take(end - start), &mut || {}).map_err(io::Error::other)?;
        Ok(end)
    }
}
