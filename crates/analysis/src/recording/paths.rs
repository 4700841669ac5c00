//! The recordings that some paths and downloads stand for, which can be read more than once.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::merge::Merge;
use super::read::{ONLY_SUMMARIES, REFORMATTED, Reader, Sink, Skipped, UPGRADE};
use super::selection::{Filter, Selection};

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

struct Counted<'a>(Box<dyn Read>, &'a Cell<u64>);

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
    let mut copy = File::create_new(&path)?;
    std::fs::remove_file(path)?;
    io::copy(&mut File::open(pipe)?, &mut copy).map(|_| copy)
}

#[derive(Clone)]
pub enum Source {
    Path(PathBuf),
    Download { url: String, bytes: Rc<[u8]> },
}

/// What was given, with its files. A download is its own one file.
struct Listed {
    name: PathBuf,
    files: Vec<PathBuf>,
    download: Option<Rc<[u8]>>,
}

#[derive(Default)]
pub struct Recordings {
    listed: Vec<Listed>,
    unlisted: Skipped,
    copies: HashMap<PathBuf, Rc<File>>,
    filter: Filter,
}

impl Recordings {
    pub fn list(sources: impl IntoIterator<Item = Source>) -> Result<Self, String> {
        let mut recordings = Self::default();
        for source in sources {
            let (name, download) = match source {
                Source::Path(path) => (path, None),
                Source::Download { url, bytes } => (url.into(), Some(bytes)),
            };
            let (mut files, failed) = (Vec::new(), |error| failed(&name, error));
            match download.is_none() && name.metadata().map_err(failed)?.is_dir() {
                true => files_under(&name, &mut files, &mut recordings.unlisted).map_err(failed)?,
                false => files.push(name.clone()),
            }
            recordings.listed.push(Listed { name, files, download });
        }
        Ok(recordings)
    }

    pub fn into_files(self) -> impl Iterator<Item = PathBuf> {
        self.listed.into_iter().flat_map(|listed| listed.files)
    }

    /// Without this, a pipe is empty the second time. `earlier` may have emptied it already.
    pub fn rereadable(mut self, earlier: Option<&Self>) -> Result<Self, String> {
        use std::os::unix::fs::FileTypeExt;
        let is_pipe = |path: &&PathBuf| {
            path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo() || metadata.file_type().is_socket())
        };
        self.copies.extend(earlier.into_iter().flat_map(|earlier| earlier.copies.clone()));
        for pipe in self.listed.iter().map(|listed| &listed.name).filter(is_pipe) {
            if !self.copies.contains_key(pipe) {
                self.copies.insert(pipe.clone(), copy_of_pipe(pipe).map_err(|error| failed(pipe, error))?.into());
            }
        }
        Ok(self)
    }

    /// Sinks then get only the selected lines. To place a time of day, it reads them all once.
    pub fn select(mut self, selection: &Selection, progress: &mut dyn FnMut(f64)) -> Result<Self, String> {
        let Selection { labels, bounds } = selection;
        if bounds.depend_on_recording() {
            self = Self { filter: Filter::new(labels, (Some(f64::MAX), None)), ..self.rereadable(None)? };
            self.filter = self.read(Merge::default(), progress)?.filter;
        }
        let recorded = self.filter.range;
        Ok(Self { filter: Filter::new(labels, bounds.resolve(recorded.recorded_from, recorded.recorded_to)), ..self })
    }

    fn open(&self, listed: &Listed, file: &Path) -> io::Result<Box<dyn Read>> {
        Ok(match (&listed.download, self.copies.get(file).map(Rc::as_ref)) {
            (Some(bytes), _) => Box::new(io::Cursor::new(Rc::clone(bytes))),
            (None, Some(mut copy)) => Box::new(copy.rewind().and_then(|()| copy.try_clone())?),
            (None, None) => Box::new(File::open(file)?),
        })
    }

    /// `progress` is told the share of the bytes that has been read.
    pub fn read<S: Sink>(&self, sink: S, progress: &mut dyn FnMut(f64)) -> Result<Reader<S>, String> {
        let size: u64 = self.listed.iter().map(Listed::size).sum();
        let (mut reader, bytes_read) = (Reader::new(sink), Cell::new(0));
        (reader.skipped, reader.filter) = (self.unlisted.clone(), self.filter.clone());
        let mut report = || progress((bytes_read.get() as f64 / size.max(1) as f64).min(1.0));
        for listed in &self.listed {
            let (records_earlier, reformatted_earlier) = (reader.records, reader.skipped.reformatted_records);
            let damaged_earlier = reader.skipped.first_damaged.take();
            reader.has_summaries = false;
            for file in &listed.files {
                let (foreign_before, records_before) = (reader.skipped.foreign_lines, reader.records);
                let source = self.open(listed, file).map(|source| Counted(source, &bytes_read));
                let outcome = source
                    .map_err(|error| failed(file, error))
                    .and_then(|source| reader.read(&file.display().to_string(), source, &mut report));
                if let Err(reason) = outcome {
                    if *file == listed.name || reason.ends_with(UPGRADE) {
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
                reader.give_up_on_parts();
                return Err(format!("{}: {}", listed.name.display(), why_empty(&reader, reformatted_earlier)));
            }
            reader.skipped.first_damaged = damaged_earlier.or(reader.skipped.first_damaged.take());
        }
        reader.give_up_on_parts();
        reader.filter.why_none_matched().map_or(Ok(reader), Err)
    }
}

impl Listed {
    fn size(&self) -> u64 {
        let of_file = |file: &PathBuf| file.metadata().map_or(0, |metadata| metadata.len());
        self.download.as_ref().map_or_else(|| self.files.iter().map(of_file).sum(), |bytes| bytes.len() as u64)
    }
}

fn why_empty<S>(Reader { skipped, has_summaries, .. }: &Reader<S>, reformatted_earlier: u64) -> String {
    if skipped.reformatted_records > reformatted_earlier {
        return format!("its records were {REFORMATTED}");
    }
    let damage = skipped.first_damaged.as_ref();
    if *has_summaries && damage.is_none() {
        return ONLY_SUMMARIES.into();
    }
    let hint = damage.map_or(String::new(), |at| format!("; the one at {at} is damaged or cut"));
    let unread = skipped.first_unreadable.as_ref().map_or(String::new(), |reason| format!("; {reason}"));
    format!("no loopscope records were found{hint}{unread}")
}

/// Merges recordings and directories of them.
pub fn read_paths(paths: &[PathBuf], progress: &mut dyn FnMut(f64)) -> Result<Reader, String> {
    Recordings::list(paths.iter().cloned().map(Source::Path))?.read(Merge::default(), progress)
}

/// The merge has no intervals if the selection's range has none.
pub fn read_selection(
    sources: Vec<Source>,
    selection: &Selection,
    merge: Merge,
    progress: &mut dyn FnMut(f64),
) -> Result<Reader, String> {
    let done = if selection.bounds.depend_on_recording() { 0.5 } else { 0.0 };
    let recordings = Recordings::list(sources)?.select(selection, &mut |share| progress(share * done))?;
    let mut reader = recordings.read(merge, &mut |share| progress(done + share * (1.0 - done)))?;
    // The line that ends such a block was left out, so it would pass for one that never ended.
    reader.merge.hangs.forget_from(reader.filter.range.until.unwrap_or(f64::MAX));
    Ok(reader)
}
