//! Opens files without taking the place of a standard stream.
//!
//! A new descriptor gets the lowest free number. If the application has closed 0, 1 or 2, its output would land in our
//! file, the file that it opens next would not become that stream, and libuv aborts on closing such a descriptor.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

pub const STANDARD_STREAMS: [RawFd; 3] = [0, 1, 2];

/// Shared, or one thread could take another's for an open stream, and get its number once it is closed.
static PLACEHOLDERS: Mutex<Vec<Weak<File>>> = Mutex::new(Vec::new());

/// Fills each closed standard stream with a file that cannot be written, until it is dropped.
pub struct Placeholders(Vec<Arc<File>>);

impl Placeholders {
    pub fn hold() -> Self {
        let mut shared = PLACEHOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        let opened = std::iter::from_fn(|| File::open("/").or_else(|_| File::open("/dev/null")).ok());
        let mut held: Vec<_> = shared.iter().filter_map(Weak::upgrade).collect();
        held.extend(opened.take_while(is_standard_stream).map(Arc::new));
        *shared = held.iter().map(Arc::downgrade).collect();
        Self(held)
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        let _shared = PLACEHOLDERS.lock();
        self.0.clear();
    }
}

fn is_standard_stream(file: &File) -> bool {
    STANDARD_STREAMS.contains(&file.as_raw_fd())
}

pub fn open_with(open: impl FnOnce() -> io::Result<File>) -> io::Result<File> {
    let _placeholders = Placeholders::hold();
    // A stream may be closed at this very moment. A clone's number is 3 or more.
    open().and_then(|file| if is_standard_stream(&file) { file.try_clone() } else { Ok(file) })
}

pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    open_with(|| File::open(path))
}

pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map(|_| bytes)
}

pub fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    io::read_to_string(open(path)?)
}

pub fn read_dir(path: impl AsRef<Path>) -> io::Result<std::fs::ReadDir> {
    let _placeholders = Placeholders::hold();
    std::fs::read_dir(path)
}
