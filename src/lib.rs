//! loopscope's core. Data flows one way, and each module imports only from those listed before it.

pub mod files;

pub mod model;

pub mod probe;

pub mod profile;

pub mod aggregate;

pub mod recording;

pub mod alerts;

pub mod compare;

pub mod export;

#[cfg(feature = "addon")]
#[allow(unsafe_code)]
pub mod host;

#[cfg(feature = "addon")]
pub mod monitor;

#[cfg(feature = "addon")]
pub mod api;
