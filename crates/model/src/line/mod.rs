//! One line of a recording, which the agent writes and the analyser reads. docs/recordings.md describes it.

pub mod alerts;
pub mod hdr;
pub mod incidents;
pub mod log_parts;
pub mod memory;
mod packing;
pub mod profile;
pub mod record;
pub mod routes;
pub mod thread_pool;
