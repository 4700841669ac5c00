//! A distribution, read from its top.

/// Each value and its count, in ascending order.
#[derive(Clone, Debug)]
pub struct Ladder(pub Vec<(f64, f64)>);

impl Ladder {
    pub fn count(&self) -> f64 {
        self.0.iter().map(|(_, count)| count).sum()
    }

    /// The least value that no more than this share lies above. NaN if there is none.
    pub fn exceeded_by(&self, share: f64) -> f64 {
        let mut left = (self.count() * (1.0 - share)).ceil();
        let reached = self.0.iter().find(|(_, count)| {
            left -= count;
            left <= 0.0
        });
        reached.map_or(f64::NAN, |&(value, _)| value)
    }

    pub fn share_above(&self, value: f64) -> f64 {
        self.0.iter().filter(|(each, _)| *each > value).map(|(_, count)| count).sum::<f64>() / self.count()
    }
}
