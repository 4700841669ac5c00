//! The analyser: reads, merges and compares recordings. A service loads it only to read a baseline.

pub use loopscope_model as model;

pub mod recording;

pub mod compare;

pub mod scraped;

#[cfg(feature = "addon")]
pub mod api;
