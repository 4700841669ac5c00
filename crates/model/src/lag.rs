//! Lag: how long an event that arrives at a random instant waits until the loop next polls.
//!
//! If the loop is busy for stretches B₁…Bₙ of a span T, the share of instants whose lag exceeds x is
//! Σ max(Bᵢ − x, 0) / T. So lag needs no timer of its own, and merges as exactly as `busy` does.

use super::counts::Added;

pub struct Lag {
    /// Length and number of the busy stretches, longest first.
    stretches: Vec<(f64, f64)>,
    elapsed: f64,
}

impl Lag {
    pub fn new(busy: &Added, elapsed: u64) -> Self {
        let mut stretches = Vec::with_capacity(1024);
        busy.buckets().rev().for_each(|(length, count)| stretches.push((length as f64, count as f64)));
        Self::of_stretches(stretches, elapsed.max(1) as f64)
    }

    pub fn of_stretches(stretches: Vec<(f64, f64)>, elapsed: f64) -> Self {
        Self { stretches, elapsed }
    }

    /// Lag integrated over time.
    pub fn integral(&self) -> f64 {
        self.stretches.iter().map(|(length, count)| count * length * length).sum::<f64>() / 2.0
    }

    pub fn mean(&self) -> f64 {
        self.integral() / self.elapsed
    }

    pub fn quantile(&self, quantile: f64) -> f64 {
        let time_above = (1.0 - quantile) * self.elapsed;
        let (mut number, mut total) = (0.0, 0.0);
        for &(length, count) in &self.stretches {
            if number > 0.0 && total - number * length >= time_above {
                break;
            }
            number += count;
            total += count * length;
        }
        if total > time_above { (total - time_above) / number } else { 0.0 }
    }
}
