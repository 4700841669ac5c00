//! Recordings: one JSON line for each interval. docs/recordings.md describes the format.

pub mod alerts;
mod blockers;
mod bystanders;
pub mod detail;
pub mod follow;
pub mod format;
pub mod hangs;
mod hdr;
mod limits;
pub mod merge;
mod packing;
pub mod paths;
mod profile;
pub mod range;
pub mod read;
pub mod recent;
pub mod report;
pub mod routes;
pub mod shorten;
pub mod slices;
mod stack_table;
mod text;
mod thread_pool;
mod unknown;

#[cfg(test)]
mod tests;
