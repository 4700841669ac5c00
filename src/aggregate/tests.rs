mod blame;
mod budget;
mod figures;
mod labels;
mod open_requests;
mod owners;
mod routes;
mod sampling;
mod spans;
mod stalls;
mod starvation;
mod wake_ups;

use crate::model::stack::Frame;

/// Innermost first.
fn functions<'a>(frames: impl Iterator<Item = &'a Frame>) -> Vec<&'a str> {
    frames.map(|frame| &*frame.function).collect()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, share: f64) {
    assert!((actual - expected).abs() <= expected * share, "{actual} is not within {share} of {expected}");
}
