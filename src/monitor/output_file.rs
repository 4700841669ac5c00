//! A path that lines are appended to. It always holds one descriptor, so that it can still be
//! written once the application has leaked all the others.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use crate::files;

pub struct OutputFile {
    path: PathBuf,
    held: Mutex<Held>,
}

#[derive(Default)]
enum Held {
    #[default]
    Nothing,
    /// Keeps a place in the descriptor table. Opening the path itself could block, and would leave empty files.
    Placeholder {
        _file: File,
    },
    Output(File),
}

impl Held {
    fn placeholder() -> Self {
        files::open("/dev/null").map_or(Self::Nothing, |file| Self::Placeholder { _file: file })
    }
}

impl OutputFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, held: Mutex::default() }
    }

    /// Never blocks, so the loop thread can do it before any leak begins.
    pub fn reserve(&self) {
        if let Ok(mut held) = self.held.try_lock()
            && matches!(*held, Held::Nothing)
        {
            *held = Held::placeholder();
        }
    }

    /// Can block, as closing a file can.
    pub fn release(&self) {
        *self.held.lock().unwrap_or_else(PoisonError::into_inner) = Held::Nothing;
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = self.write(&mut held, bytes);
        if matches!(*held, Held::Nothing) {
            *held = Held::placeholder();
        }
        outcome.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", self.path.display())))
    }

    /// A file whose write failed is closed, since opening it again can cure a stale handle.
    fn write(&self, held: &mut Held, bytes: &[u8]) -> io::Result<()> {
        let mut file = match std::mem::take(held) {
            Held::Output(file) if self.names(&file) => file,
            outdated => match self.open() {
                Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
                    drop(outdated);
                    self.open()?
                }
                opened => opened?,
            },
        };
        file.write_all(bytes)?;
        *held = Held::Output(file);
        Ok(())
    }

    fn open(&self) -> io::Result<File> {
        files::open_with(|| OpenOptions::new().create(true).append(true).open(&self.path))
    }

    /// False once the file has been renamed or deleted, so rotation needs no signal.
    fn names(&self, file: &File) -> bool {
        let (Ok(named), Ok(open)) = (self.path.metadata(), file.metadata()) else { return false };
        (named.dev(), named.ino()) == (open.dev(), open.ino())
    }
}
