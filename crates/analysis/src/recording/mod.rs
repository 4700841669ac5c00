//! Reads recordings and merges their lines.

pub mod alerts;
mod blockers;
mod bystanders;
pub mod detail;
pub mod follow;
pub mod hangs;
mod hdr;
mod hosts;
mod limits;
mod logged;
mod memory;
pub mod merge;
mod overlaps;
pub mod paths;
pub mod range;
pub mod read;
pub mod recent;
pub mod report;
pub mod routes;
pub mod selection;
pub mod slices;
mod stack_table;
mod text;
mod thread_pool;
mod unknown;
mod version_1;

#[cfg(test)]
mod tests;
