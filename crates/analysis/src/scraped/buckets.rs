//! Values that would give an exporter's coarse buckets. Times are in nanoseconds.

/// How many values stand for one bucket.
const PARTS: usize = 16;
/// More stretches in one bucket leave fewer for the next, so the best number cannot be found by halving.
const TRIALS: usize = 100;

/// An upper bound, and what lies above the bound before it. They ascend, and the last bound is infinite.
pub type Bucket = (f64, f64);

fn with_lower_bounds(buckets: &[Bucket]) -> impl DoubleEndedIterator<Item = (f64, f64, f64)> {
    let lower = |at: usize| at.checked_sub(1).map_or(0.0, |below| buckets[below].0);
    buckets.iter().enumerate().map(move |(at, &(upper, content))| (lower(at), upper, content))
}

/// Values and their counts, spread evenly over each bucket as `histogram_quantile` takes them to be.
pub fn spread(buckets: &[Bucket]) -> Vec<(f64, f64)> {
    let parts = with_lower_bounds(buckets).flat_map(|(lower, upper, count)| {
        let width = if upper.is_finite() { upper - lower } else { 0.0 };
        let within = move |part: usize| (count * part as f64 / PARTS as f64).round();
        (0..PARTS)
            .map(move |part| (lower + width * (part as f64 + 0.5) / PARTS as f64, within(part + 1) - within(part)))
    });
    parts.filter(|&(_, count)| count > 0.0).collect()
}

/// A stretch gives each bucket that it outlasts the bucket's width of time. So from the top down, what a bucket holds
/// beyond that is of stretches that end in it: a few that end late, or as many as the bucket below has room for, which
/// end early. `many` is from 0 for the one to 1 for the other.
fn stretches_with(many: f64, times: &[Bucket], iterations: f64) -> Vec<(f64, f64)> {
    let mut buckets = with_lower_bounds(times).filter(|&(_, upper, _)| upper > 0.0).rev().peekable();
    let (mut longer, mut stretches) = (0.0, Vec::new());
    while let Some((lower, upper, time)) = buckets.next() {
        let width = upper - lower;
        let left = if longer > 0.0 { time - longer * width } else { time };
        // The exporter rounds each bucket to a microsecond.
        if left < 2000.0 {
            continue;
        }
        let room =
            buckets.peek().map_or(iterations, |(lower, upper, time)| ((time + 2000.0) / (upper - lower)).floor());
        let least = (left / width - 0.01).ceil().max(1.0);
        let count = (least + many * (room - longer - least).max(0.0)).round();
        stretches.push((lower + left / count, count));
        longer += count;
    }
    stretches
}

/// The lengths and numbers of busy stretches that give lag's buckets of time, and come nearest to its integral.
pub fn stretches(times: &[Bucket], integral: f64, iterations: f64) -> Vec<(f64, f64)> {
    let error = |found: &[(f64, f64)]| {
        (found.iter().map(|(length, count)| count * length * length / 2.0).sum::<f64>() - integral).abs()
    };
    let candidates = (0..=TRIALS).map(|trial| stretches_with(trial as f64 / TRIALS as f64, times, iterations));
    candidates.min_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::lag::Lag;

    const MS: f64 = 1e6;
    const BOUNDS: [f64; 13] = [0.0, 0.5, 1.0, 2.5, 5.0, 10.0, 25.0, 50.0, 100.0, 250.0, 500.0, 1000.0, f64::INFINITY];

    fn lag_of(mut stretches: Vec<(f64, f64)>) -> Lag {
        stretches.sort_by(|a, b| b.0.total_cmp(&a.0));
        Lag::of_stretches(stretches, 60_000.0 * MS)
    }

    /// Of a minute with these stretches: the true lag, and what its export gives.
    fn through_buckets(stretches_ms: &[(f64, f64)]) -> [Lag; 2] {
        let truth = Vec::from_iter(stretches_ms.iter().map(|&(length, count)| (length * MS, count)));
        let within = |bound: f64| truth.iter().map(|(length, count)| length.min(bound * MS) * count).sum::<f64>();
        let times = Vec::from_iter(BOUNDS.windows(2).map(|pair| (pair[1] * MS, within(pair[1]) - within(pair[0]))));
        let (iterations, exact) = (truth.iter().map(|(_, count)| count).sum(), lag_of(truth.clone()));
        let found = lag_of(stretches(&times, exact.integral(), iterations));
        [exact, found]
    }

    fn assert_near(found: f64, exact: f64, tolerance: f64) {
        assert!((found - exact).abs() <= tolerance * exact, "{found} for {exact}");
    }

    #[test]
    fn blocks_of_one_length_are_found_wherever_they_lie_in_their_bucket() {
        for length in [9.9, 10.1, 26.0, 30.0, 49.0, 120.0, 1500.0] {
            let [exact, found] = through_buckets(&[(0.2, 20_000.0), (length, (6000.0 / length).round())]);
            assert_near(found.quantile(0.99), exact.quantile(0.99), 0.02);
            assert_near(found.mean(), exact.mean(), 0.01);
        }
    }

    #[test]
    fn stretches_of_all_lengths_keep_their_mean_and_nearly_their_p99() {
        let mut random = fastrand::Rng::with_seed(1);
        for scale in [0.2, 0.5, 1.0, 2.0, 3.0] {
            let mut length = || scale * (1.2 * (0..12).map(|_| random.f64() - 0.5).sum::<f64>()).exp();
            let [exact, found] = through_buckets(&Vec::from_iter((0..5000).map(|_| (length(), 1.0))));
            assert_near(found.quantile(0.99), exact.quantile(0.99), 0.2);
            assert_near(found.mean(), exact.mean(), 0.03);
        }
    }

    #[test]
    fn spreading_keeps_each_count_in_its_bucket() {
        let values = spread(&[(1.0, 0.0), (5.0, 1.0), (10.0, 1001.0), (f64::INFINITY, 3.0)]);
        let up_to =
            |bound: f64| values.iter().filter(|(value, _)| *value <= bound).map(|(_, count)| count).sum::<f64>();
        assert_eq!([1.0, 5.0, 9.99, 10.0].map(up_to), [0.0, 1.0, 1002.0, 1005.0]);
    }
}
