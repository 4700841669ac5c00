//! The agent: what runs in a service. Data flows one way, and each module imports only from those listed before it.

pub use loopscope_model as model;

pub mod files;

pub mod exchange;

pub mod probe;

pub mod profile;

pub mod aggregate;

pub mod alerts;

pub mod export;

#[cfg(feature = "addon")]
#[allow(unsafe_code)]
pub mod host;

#[cfg(feature = "addon")]
pub mod monitor;

#[cfg(feature = "addon")]
pub mod api;
