//! Plain data that the agent and the analyser share, and its arithmetic. Times are nanoseconds
//! unless a name says otherwise.

pub mod alert_episode;
pub mod counts;
pub mod family;
pub mod hotspots;
pub mod incident;
pub mod lag;
pub mod line;
pub mod memory;
pub mod metric_source;
pub mod metrics;
pub mod offenders;
pub mod open;
pub mod profile;
pub mod profile_formats;
pub mod ranking;
pub mod recurrence;
pub mod requests;
pub mod route_figures;
pub mod route_sums;
pub mod routes;
pub mod series;
pub mod shorten;
pub mod slowest;
pub mod snapshot;
pub mod stack;
pub mod statuses;
pub mod table;
pub mod tally;
#[cfg(test)]
mod tests;
pub mod thread_pool;
#[cfg(any(test, feature = "test-support"))]
pub mod typed;

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;

pub fn to_ms(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / MILLISECOND as f64
}

pub fn from_ms(milliseconds: f64) -> u64 {
    (milliseconds * MILLISECOND as f64).round() as u64
}
