//! What a verdict on a fleet adds to that of a load test.

mod advice;
mod review;

pub use advice::advise;
pub use review::review;
