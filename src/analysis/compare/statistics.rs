//! Welch's interval for the difference of two sides, on a logarithmic scale so that one noisy unit cannot decide it.

/// Student's t at 99.5%, by degrees of freedom from one.
const T_FOR_99_PERCENT: [f64; 30] = [
    63.657, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499, 3.355, 3.250, 3.169, 3.106, 3.055, 3.012, 2.977, 2.947, 2.921,
    2.898, 2.878, 2.861, 2.845, 2.831, 2.819, 2.807, 2.797, 2.787, 2.779, 2.771, 2.763, 2.756, 2.750,
];

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// Each side's typical value: a geometric mean that tolerates zeros.
    pub before: f64,
    pub after: f64,
    /// The 99% confidence interval of `after - before`.
    pub low: f64,
    pub high: f64,
    /// How many times as many units would let an interval of this difference exclude zero; `None` if no number would.
    pub units_needed: Option<f64>,
}

/// The mean, its squared standard error, and the degrees of freedom.
fn describe(values: &[f64], floor: f64) -> (f64, f64, f64) {
    let (logs, count) = (values.iter().map(|value| (value / floor).ln_1p()), values.len() as f64);
    let mean = logs.clone().sum::<f64>() / count;
    (mean, logs.map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0) / count, count - 1.0)
}

/// Values well below `floor` count as alike. `drift` is the standard deviation of the logarithm of
/// the ratio between two runs of the same code, which the units themselves cannot show.
/// Each side needs at least two values.
pub fn estimate(before: &[f64], after: &[f64], floor: f64, drift: f64) -> Estimate {
    let ((mean_a, error_a, freedom_a), (mean_b, error_b, freedom_b)) =
        (describe(before, floor), describe(after, floor));
    let variance = error_a + error_b + drift * drift;
    let freedom = variance * variance / (error_a * error_a / freedom_a + error_b * error_b / freedom_b);
    let t = T_FOR_99_PERCENT[(freedom as usize).clamp(1, T_FOR_99_PERCENT.len()) - 1];
    let (value, margin) = (|log: f64| floor * log.exp_m1(), t * variance.sqrt());
    let room = ((mean_b - mean_a) / t).powi(2) - drift * drift;
    Estimate {
        before: value(mean_a),
        after: value(mean_b),
        low: value(mean_b - margin).max(0.0) - value(mean_a),
        high: value(mean_b + margin) - value(mean_a),
        units_needed: (room > 0.0).then(|| (error_a + error_b) / room),
    }
}
