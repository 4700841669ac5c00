//! Seeded simulations: of the interval alone, and of a service whose runs drift as real ones do.

mod code;
mod intervals;
mod service;
mod threads;
mod verdicts;

struct Random(fastrand::Rng);

impl Random {
    fn seeded(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A factor whose logarithm is normal, with this standard deviation.
    fn factor(&mut self, deviation: f64) -> f64 {
        (((0..12).map(|_| self.0.f64()).sum::<f64>() - 6.0) * deviation).exp()
    }
}

#[track_caller]
fn assert_says(sentences: &[String], words: &str) {
    assert!(sentences.iter().any(|sentence| sentence.contains(words)), "no {words:?} in {sentences:?}");
}
