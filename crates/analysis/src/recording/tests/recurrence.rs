//! Which blockers recur: in a span, in its recording, and in a merge.

use std::sync::Arc;

use super::{as_version_1, edited, read};
use crate::model::line::record::{Origin, Record};
use crate::model::profile::Profile;
use crate::model::snapshot::{Snapshot, Span};
use loopscope::probe::fake::{FakeLoop, ms};

/// The snapshot after each second. `blocks` gives a second's functions, each with its milliseconds.
fn play(seconds: u64, blocks: impl Fn(u64) -> Vec<(String, u64)>) -> Vec<Arc<Snapshot>> {
    let mut fake = FakeLoop::new();
    let second = |second| {
        for (name, length) in blocks(second) {
            fake.callback(&name, ms(length)).poll();
        }
        fake.sleep(ms(1000)).poll().snapshot()
    };
    [Arc::default()].into_iter().chain((0..seconds).map(second)).collect()
}

fn lines(run: &str, snapshots: &[Arc<Snapshot>]) -> Vec<String> {
    let line = |(seq, ends): (u32, &[Arc<Snapshot>])| {
        Record::of(ends[1].since(&ends[0]), &Profile::default(), None, run, seq, Origin::default()).to_line()
    };
    (0..).zip(snapshots.windows(2)).map(line).collect()
}

fn recurring(span: Span) -> Vec<String> {
    span.metrics().blockers.iter().filter(|each| each.recurring).map(|each| each.frame.function.to_string()).collect()
}

fn recurring_in(lines: &[String]) -> Vec<String> {
    recurring(read(lines.concat()).merge.snapshot().whole())
}

fn mixed() -> Vec<Arc<Snapshot>> {
    play(12, |second| {
        let blocks = [
            ("always", 60, 1),
            ("once", 900, usize::from(second == 0)),
            ("burst", 60, if second == 0 { 5 } else { 0 }),
            ("twice", 60, usize::from(second % 11 == 0)),
            ("late", 60, usize::from(second == 0 || second >= 9)),
            ("new", 55, usize::from(second >= 8)),
        ];
        blocks.into_iter().flat_map(|(name, length, times)| vec![(name.to_owned(), length); times]).collect()
    })
}

#[test]
fn a_blocker_recurs_if_three_blocks_reach_over_half_of_the_span() {
    let snapshots = mixed();
    let recorded = lines("a", &snapshots);
    for (start, expected) in [(0, &["always", "late"][..]), (1, &["always"]), (7, &["always", "new"]), (11, &[])] {
        assert_eq!(recurring(snapshots[12].since(&snapshots[start].as_start_of_span())), expected, "from {start}");
        assert_eq!(recurring_in(&recorded[start..]), expected, "read from {start}");
    }
    assert_eq!(recurring_in(&lines("a", &[Arc::default(), Arc::clone(&snapshots[12])])), ["always", "late"]);
}

#[test]
fn processes_that_start_one_after_another_do_not_make_a_one_off_recur() {
    let recorded = lines("a", &mixed());
    let later = |run: u32| {
        recorded.iter().map(move |line| {
            edited(line, |record| {
                record["run"] = run.to_string().into();
                for end in ["from", "to"] {
                    record[end] = (record[end].as_f64().unwrap() + f64::from(run) * 60_000.0).into();
                }
            })
        })
    };
    assert_eq!(recurring_in(&Vec::from_iter((0..6).flat_map(later))), ["always", "late"]);
}

#[test]
fn lines_that_do_not_say_when_are_judged_by_their_intervals() {
    assert_eq!(
        recurring_in(&Vec::from_iter(lines("a", &mixed()).iter().map(|line| as_version_1(line)))),
        ["always", "late"]
    );
}

#[test]
fn heavier_one_offs_crowd_a_recurring_blocker_out_of_no_list() {
    let snapshots = play(100, |second| {
        // A calm start, and then more in a second than a line or the table has room for.
        let one_offs = (0..if second < 98 { 0 } else { 70 }).map(|id| (format!("load{second}_{id}"), 250));
        let steady = (second % 50 == 0 || second >= 98).then(|| ("steady".to_owned(), 55));
        steady.into_iter().chain(one_offs).collect()
    });
    assert_eq!(recurring(snapshots[100].whole()), ["steady"]);
    assert_eq!(recurring_in(&lines("a", &snapshots)), ["steady"]);
}
