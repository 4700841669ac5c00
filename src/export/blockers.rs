//! The functions that keep blocking, as series of a counter. lib/exporters/blocker-family.js names it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::SECOND;
use crate::model::snapshot::Snapshot;

const MOST_SERIES: usize = 20;

#[derive(Debug, PartialEq, Serialize)]
pub struct ExportedBlocker {
    function: String,
    file: String,
    seconds: f64,
}

#[derive(Default)]
struct Sum {
    time: u64,
    weight: f64,
    recurs: bool,
}

/// Those that have blocked most of late. Functions with the same labels share a series.
pub fn export_blockers(snapshot: &Snapshot) -> Vec<ExportedBlocker> {
    let mut sums = BTreeMap::<_, Sum>::new();
    for offender in snapshot.offenders.iter() {
        let sum = sums.entry(offender.labels()).or_default();
        sum.time += offender.total;
        sum.weight += offender.weight(snapshot.through);
        sum.recurs |= offender.recurs(snapshot.through);
    }
    let mut recurring = Vec::from_iter(sums.into_iter().filter(|(_, sum)| sum.recurs));
    recurring.sort_by(|(_, a), (_, b)| b.weight.total_cmp(&a.weight));
    let export = |((function, file), sum): (_, Sum)| ExportedBlocker {
        function,
        file,
        seconds: sum.time as f64 / SECOND as f64,
    };
    recurring.into_iter().take(MOST_SERIES).map(export).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::stack::{ANONYMOUS, Frame, FunctionId, Site};

    /// A block of one second in a library, called by `function`.
    fn block(snapshot: &mut Snapshot, function: &str, at_second: u64) {
        let frames = [("clone", "/app/node_modules/lib/index.js"), (function, "/app/a.js")];
        let site = |(name, file): (&str, &str)| {
            Site::of_frame(Frame { function: name.into(), file: file.into(), line: 7, column: 1 })
        };
        snapshot.through = at_second * SECOND;
        snapshot.offenders.charge(&frames.map(site), 1, SECOND, snapshot.through);
    }

    fn series(snapshot: &Snapshot) -> Vec<(String, f64)> {
        export_blockers(snapshot).into_iter().map(|each| (each.function, each.seconds)).collect()
    }

    #[test]
    fn a_start_up_is_left_out_and_a_late_beginner_is_not() {
        let snapshot = &mut Snapshot::default();
        (1..6).for_each(|second| block(snapshot, "load", second));
        (9000..9002).for_each(|second| block(snapshot, ANONYMOUS, second));
        assert_eq!(series(snapshot), []);
        block(snapshot, ANONYMOUS, 9002);
        assert_eq!(series(snapshot), [("<anonymous>:7".to_owned(), 3.0)]);
    }

    #[test]
    fn a_series_does_not_fall_when_one_of_its_two_functions_is_forgotten() {
        let snapshot = &mut Snapshot::default();
        let frame = Frame { function: "handler".into(), file: "/app/a.js".into(), line: 99, column: 1 };
        let namesake = Site::new(FunctionId::new("handler", "/app/a.js", (99, 1)), (99, 1), frame);
        snapshot.offenders.charge(&[namesake], 1, SECOND, 0);
        for second in 1..100 {
            block(snapshot, "handler", second);
            block(snapshot, &format!("generated{second}"), second);
        }
        assert_eq!(series(snapshot), [("handler".to_owned(), 100.0)]);
    }

    #[test]
    fn series_are_bounded_and_a_new_offender_displaces_old_ones() {
        let snapshot = &mut Snapshot::default();
        (0..100_000).for_each(|second| block(snapshot, &format!("old{}", second % 60), second));
        for second in 100_000..100_100 {
            block(snapshot, "new", second);
            block(snapshot, &format!("generated{second}"), second);
        }
        let series = series(snapshot);
        assert_eq!((series.len(), &series[0]), (MOST_SERIES, &("new".to_owned(), 100.0)));
        assert_eq!(snapshot.offenders.iter().count(), 64);
    }
}
