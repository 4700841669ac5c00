//! The recordings that some paths stand for, which can be read more than once.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use super::merge::Merge;
use super::read::{REFORMATTED, Reader, Sink, Skipped, UPGRADE};

/// The files under a directory in name order, without hidden ones and without following links to directories.
fn files_under(path: &Path, files: &mut Vec<PathBuf>, skipped: &mut Skipped) -> io::Result<()> {
    let mut entries = std::fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        let listed = entry.file_type().and_then(|kind| match kind.is_dir() {
            true => files_under(&path, files, skipped),
            false => path.metadata().map(|target| files.extend(target.is_file().then(|| path.clone()))),
        });
        if let Err(error) = listed {
            skipped.note_unreadable(format!("{}: {error}", path.display()));
        }
    }
    Ok(())
}

struct Counted<'a>(File, &'a Cell<u64>);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1.set(self.1.get() + length as u64))
    }
}

fn failed(path: &Path, error: io::Error) -> String {
    format!("{}: {error}", path.display())
}

/// A file with no name, which goes when it is closed.
fn copy_of_pipe(pipe: &Path) -> io::Result<File> {
    let path = std::env::temp_dir().join(format!("loopscope-{:016x}", fastrand::u64(..)));
    let mut copy = crate::files::open_with(|| File::create_new(&path))?;
    std::fs::remove_file(path)?;
    io::copy(&mut File::open(pipe)?, &mut copy).map(|_| copy)
}

pub struct Recordings {
    /// Each path that was given, with its files.
    listed: Vec<(PathBuf, Vec<PathBuf>)>,
    unlisted: Skipped,
    copies: HashMap<PathBuf, File>,
}

impl Recordings {
    pub fn list(paths: &[PathBuf]) -> Result<Self, String> {
        let (mut listed, mut unlisted) = (Vec::new(), Skipped::default());
        for path in paths {
            let mut files = Vec::new();
            match path.metadata().map_err(|error| failed(path, error))?.is_dir() {
                true => files_under(path, &mut files, &mut unlisted).map_err(|error| failed(path, error))?,
                false => files.push(path.clone()),
            }
            listed.push((path.clone(), files));
        }
        Ok(Self { listed, unlisted, copies: HashMap::new() })
    }

    pub fn into_files(self) -> impl Iterator<Item = PathBuf> {
        self.listed.into_iter().flat_map(|(_, files)| files)
    }

    /// Without this, a pipe is empty the second time.
    pub fn rereadable(mut self) -> Result<Self, String> {
        use std::os::unix::fs::FileTypeExt;
        let is_pipe = |path: &&PathBuf| {
            path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo() || metadata.file_type().is_socket())
        };
        for pipe in self.listed.iter().map(|(path, _)| path).filter(is_pipe) {
            self.copies.insert(pipe.clone(), copy_of_pipe(pipe).map_err(|error| failed(pipe, error))?);
        }
        Ok(self)
    }

    fn open(&self, file: &Path) -> io::Result<File> {
        let Some(mut copy) = self.copies.get(file) else { return File::open(file) };
        copy.rewind().and_then(|()| copy.try_clone())
    }

    /// `progress` is told the share of the bytes that has been read.
    pub fn read<S: Sink>(&self, sink: S, progress: &mut dyn FnMut(f64)) -> Result<Reader<S>, String> {
        let files = self.listed.iter().flat_map(|(_, files)| files);
        let size: u64 = files.map(|file| file.metadata().map_or(0, |metadata| metadata.len())).sum();
        let (mut reader, bytes_read) = (Reader::new(sink), Cell::new(0));
        reader.skipped = self.unlisted.clone();
        let mut report = || progress((bytes_read.get() as f64 / size.max(1) as f64).min(1.0));
        for (path, files) in &self.listed {
            let (records_earlier, reformatted_earlier) = (reader.records, reader.skipped.reformatted_records);
            let damaged_earlier = reader.skipped.first_damaged.take();
            for file in files {
                let (foreign_before, records_before) = (reader.skipped.foreign_lines, reader.records);
                let source = self.open(file).map(|source| Counted(source, &bytes_read));
                let outcome = source
                    .map_err(|error| failed(file, error))
                    .and_then(|source| reader.read(&file.display().to_string(), source, &mut report));
                if let Err(reason) = outcome {
                    if file == path || reason.ends_with(UPGRADE) {
                        return Err(reason);
                    }
                    reader.skipped.note_unreadable(reason);
                } else if reader.records == records_before {
                    reader.skipped.other_files += 1;
                    reader.skipped.foreign_lines = foreign_before;
                }
                report();
            }
            if reader.records == records_earlier {
                return Err(format!("{}: {}", path.display(), why_empty(&reader.skipped, reformatted_earlier)));
            }
            reader.skipped.first_damaged = damaged_earlier.or(reader.skipped.first_damaged.take());
        }
        Ok(reader)
    }
}

fn why_empty(skipped: &Skipped, reformatted_earlier: u64) -> String {
    if skipped.reformatted_records > reformatted_earlier {
        return format!("its records were {REFORMATTED}");
    }
    let damage = skipped.first_damaged.as_ref();
    let hint = damage.map_or(String::new(), |at| format!("; the one at {at} is damaged or cut"));
    let unread = skipped.first_unreadable.as_ref().map_or(String::new(), |reason| format!("; {reason}"));
    format!("no loopscope records were found{hint}{unread}")
}

/// Merges recordings and directories of them.
pub fn read_paths(paths: &[PathBuf], progress: &mut dyn FnMut(f64)) -> Result<Reader, String> {
    Recordings::list(paths)?.read(Merge::default(), progress)
}
