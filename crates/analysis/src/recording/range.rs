//! A range of time, as it is asked for and as it comes out for a recording.

use serde::{Deserialize, Serialize};

const DAY_MS: f64 = 86_400_000.0;

/// One end of a range, as lib/cli/time.js gives it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Bound {
    At(f64),
    /// Milliseconds after midnight UTC, on a day that the recording decides.
    TimeOfDay(f64),
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Bounds {
    pub since: Option<Bound>,
    pub until: Option<Bound>,
}

/// What was asked for, and what all the input covers, in epoch milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    pub since: Option<f64>,
    pub until: Option<f64>,
    pub recorded_from: f64,
    pub recorded_to: f64,
}

impl Default for Range {
    fn default() -> Self {
        Self { since: None, until: None, recorded_from: f64::MAX, recorded_to: 0.0 }
    }
}

impl Bounds {
    pub fn depend_on_recording(self) -> bool {
        [self.since, self.until].iter().any(|bound| matches!(bound, Some(Bound::TimeOfDay(_))))
    }

    /// A time of day is the latest in the recording, or else the nearest to it. Beside another bound, it is the
    /// nearest on its own side of that.
    pub fn resolve(self, from: f64, to: f64) -> (Option<f64>, Option<f64>) {
        let at_or_before = |time: f64, instant: f64| instant - (instant - time).rem_euclid(DAY_MS);
        let alone = |bound| match bound {
            Bound::At(at) => at,
            Bound::TimeOfDay(time) => {
                let latest = at_or_before(time, to);
                if from - latest > latest + DAY_MS - to { latest + DAY_MS } else { latest }
            }
        };
        match (self.since, self.until) {
            (Some(Bound::TimeOfDay(time)), Some(Bound::At(until))) => (Some(at_or_before(time, until)), Some(until)),
            (Some(since), Some(Bound::TimeOfDay(time))) => {
                (Some(alone(since)), Some(at_or_before(time, alone(since)) + DAY_MS))
            }
            (since, until) => (since.map(alone), until.map(alone)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Bound::{At, TimeOfDay};
    use super::*;

    const HOUR: f64 = DAY_MS / 24.0;

    /// All in hours since the epoch.
    fn resolved(since: Option<Bound>, until: Option<Bound>, from: f64, to: f64) -> [Option<f64>; 2] {
        let (since, until) = Bounds { since, until }.resolve(from * HOUR, to * HOUR);
        [since, until].map(|at| at.map(|at| at / HOUR))
    }

    fn clock(hour: f64) -> Option<Bound> {
        Some(TimeOfDay(hour * HOUR))
    }

    #[test]
    fn a_time_of_day_is_the_latest_in_the_recording_or_else_the_nearest() {
        assert_eq!(resolved(clock(10.0), None, 0.0, 60.0), [Some(58.0), None]);
        assert_eq!(resolved(None, clock(14.0), 0.0, 60.0), [None, Some(38.0)]);
        assert_eq!(resolved(clock(9.0), None, 34.0, 35.0), [Some(33.0), None]);
        assert_eq!(resolved(clock(12.0), None, 34.0, 35.0), [Some(36.0), None]);
    }

    #[test]
    fn beside_another_bound_it_keeps_to_its_own_side() {
        assert_eq!(resolved(clock(23.0), clock(1.0), 0.0, 60.0), [Some(47.0), Some(49.0)]);
        assert_eq!(resolved(clock(10.0), Some(At(35.0 * HOUR)), 0.0, 60.0), [Some(34.0), Some(35.0)]);
        assert_eq!(resolved(Some(At(2.0 * HOUR)), clock(3.0), 0.0, 60.0), [Some(2.0), Some(3.0)]);
    }
}
