//! Writing to a file descriptor that belongs to the application.

use std::io::{self, Write};

/// It is neither duplicated nor closed, and a closed one gives an error.
pub struct Descriptor(pub i32);

impl Write for Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the buffer is valid for its length; the kernel checks the descriptor.
        let written = unsafe { libc::write(self.0, bytes.as_ptr().cast(), bytes.len()) };
        usize::try_from(written).map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
