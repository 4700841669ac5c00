//! What a verdict on a fleet adds to that of a load test.

mod advice;
mod maxima;
mod review;

pub use advice::advise;
pub use maxima::forget_maxima;
pub use review::review;
