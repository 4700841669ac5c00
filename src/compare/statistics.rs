//! Welch's interval for the difference of two sides, on a logarithmic scale so that one noisy unit cannot decide it.

/// Student's t at 97.5%, by degrees of freedom from one.
const T_FOR_95_PERCENT: [f64; 30] = [
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131, 2.120,
    2.110, 2.101, 2.093, 2.086, 2.080, 2.074, 2.069, 2.064, 2.060, 2.056, 2.052, 2.048, 2.045, 2.042,
];

/// Welch's degrees of freedom are fractional, and with few runs one whole step changes t by a quarter.
fn student_t(freedom: f64) -> f64 {
    let most = T_FOR_95_PERCENT.len() as f64;
    // Units with no scatter at all give NaN.
    let freedom = if freedom < most { freedom.max(1.0) } else { most };
    let [below, above] = [freedom.floor(), freedom.ceil()].map(|whole| T_FOR_95_PERCENT[whole as usize - 1]);
    below + (above - below) * freedom.fract()
}

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// Each side's typical value: a geometric mean that tolerates zeros.
    pub before: f64,
    pub after: f64,
    /// The 95% confidence interval of `after - before`.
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
    let t = student_t(freedom);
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
