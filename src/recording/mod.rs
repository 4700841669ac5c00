//! Recordings: one JSON line for each interval. docs/recordings.md describes the format.

pub mod format;
mod hdr;
pub mod merge;
pub mod read;
pub mod report;
pub mod slices;
mod unknown;

#[cfg(test)]
mod tests;
