//! The text of a file in which plain and gzipped parts follow each other in any order, as `cat` leaves them.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::GzDecoder;
use memchr::memmem;

/// The magic number, and the one method that there is. No UTF-8 text holds these bytes.
const GZIP_START: [u8; 3] = [0x1f, 0x8b, 8];
const BUFFER_BYTES: usize = 1 << 16;

/// A buffer that can look ahead across the end of a read.
struct Input<'a, R> {
    source: R,
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    consumed: &'a Cell<u64>,
}

impl<R: Read> Input<'_, R> {
    /// Gives fewer than `least` bytes only at the end.
    fn peek(&mut self, least: usize) -> io::Result<&[u8]> {
        while self.unread.len() < least {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
            match self.source.read(&mut self.buffer[self.unread.end..])? {
                0 => break,
                length => self.unread.end += length,
            }
        }
        Ok(&self.buffer[self.unread.clone()])
    }
}

impl<R: Read> Read for Input<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(into).inspect(|&length| self.consume(length))
    }
}

impl<R: Read> BufRead for Input<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    fn consume(&mut self, length: usize) {
        self.unread.start += length;
        self.consumed.set(self.consumed.get() + length as u64);
    }
}

enum Part<'a, R> {
    /// At the start, or after an archive.
    Unknown(Input<'a, R>),
    Plain(Input<'a, R>),
    Gzip(Box<GzDecoder<Input<'a, R>>>),
}

/// Empty only while one part gives way to the next.
struct Parts<'a, R>(Option<Part<'a, R>>);

impl<R: Read> Read for Parts<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let is_gzip_next = match &mut self.0 {
                Some(Part::Unknown(input)) => input.peek(2)?.starts_with(&GZIP_START[..2]),
                Some(Part::Plain(input)) => {
                    let ahead = input.peek(GZIP_START.len())?;
                    let ahead = &ahead[..ahead.len().min(into.len() + GZIP_START.len())];
                    // The last two bytes may be the first of an archive.
                    let sure = if ahead.len() < GZIP_START.len() { ahead.len() } else { ahead.len() - 2 };
                    match memmem::find(ahead, &GZIP_START) {
                        Some(0) => true,
                        found => return input.take(found.unwrap_or(sure) as u64).read(into),
                    }
                }
                Some(Part::Gzip(archive)) => match archive.read(into)? {
                    0 if !into.is_empty() => false,
                    length => return Ok(length),
                },
                None => return Ok(0),
            };
            self.0 = self.0.take().map(|part| match part {
                Part::Gzip(archive) => Part::Unknown(archive.into_inner()),
                Part::Unknown(input) | Part::Plain(input) if is_gzip_next => {
                    Part::Gzip(Box::new(GzDecoder::new(input)))
                }
                Part::Unknown(input) | Part::Plain(input) => Part::Plain(input),
            });
        }
    }
}

/// As UTF-8. `consumed` counts the bytes of `source` that it has been made from.
pub fn text_of(source: impl Read, consumed: &Cell<u64>) -> impl BufRead {
    let input = Input { source, buffer: vec![0; BUFFER_BYTES], unread: 0..0, consumed };
    let text =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(Parts(Some(Part::Unknown(input))));
    BufReader::with_capacity(BUFFER_BYTES, text)
}
