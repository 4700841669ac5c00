//! Plain data shared by the loop thread, the side thread and the analysis. Times are nanoseconds
//! unless a name says otherwise.

pub mod alert_episode;
pub mod code;
pub mod counts;
pub mod family;
pub mod hotspots;
pub mod incident;
pub mod lag;
pub mod live;
pub mod message;
pub mod metrics;
pub mod profile;
pub mod ranking;
pub mod recurrence;
pub mod route_sums;
pub mod routes;
pub mod series;
pub mod snapshot;
pub mod stack;
pub mod table;
#[cfg(test)]
mod tests;
pub mod thread_pool;
pub mod word;

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;

pub fn to_ms(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / MILLISECOND as f64
}

pub fn from_ms(milliseconds: f64) -> u64 {
    (milliseconds * MILLISECOND as f64).round() as u64
}
