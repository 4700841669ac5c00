//! New and grown blockers.

use std::sync::Arc;

use serde_json::json;

use super::assert_finds;
use super::service::{HEALTHY, Heavy, STARVING, Service, compared};
use crate::compare::blockers::BlockerChanges;
use crate::compare::same_code::Roots;
use crate::model::SECOND;
use crate::model::ranking::Charge;
use crate::model::series::{Features, Phase};
use crate::model::snapshot::{BlockerTotals, Snapshot};
use crate::model::stack::{Frame, Stack};
use loopscope::probe::fake::ms;

/// Ten seconds in which each file's `handler` blocked ten times, for so many milliseconds.
fn side(blocks: &[(&str, u64)]) -> Snapshot {
    let blocker = |&(file, length): &(&str, u64)| {
        let stack = Stack::of_frames([Frame { function: "handler".into(), file: file.into(), line: 3, column: 1 }]);
        let (total, max) = (10 * ms(length), ms(length));
        let charge = Charge { count: 10, total, max, ..Charge::new(stack, Phase::Poll) };
        BlockerTotals::new(0, charge)
    };
    let mut snapshot = Snapshot { features: Features::ALL, ..Snapshot::default() };
    (snapshot.blockers, snapshot.counters.wait) = (Arc::new(blocks.iter().map(blocker).collect()), 10 * SECOND);
    snapshot
}

/// The files of the new blockers, and of the grown ones.
fn changed(before: &[(&str, u64)], after: &[(&str, u64)]) -> [Vec<String>; 2] {
    let sides = [side(before), side(after)];
    let spans = sides.each_ref().map(Snapshot::whole);
    let BlockerChanges { new, grown } = BlockerChanges::of(spans, &Roots::of(spans));
    let grown = grown.into_iter().map(|grown| grown.blocker).collect();
    [new, grown].map(|blockers: Vec<_>| blockers.iter().map(|blocker| blocker.frame.file.to_string()).collect())
}

#[test]
fn a_namesake_in_another_folder_is_new_wherever_the_application_lies() {
    for root in ["/srv", "/ci/build-7/app", "file:///srv"] {
        let [login, export, main] =
            ["login/index.js", "export/index.js", "main.js"].map(|file| format!("{root}/{file}"));
        let found =
            changed(&[("/srv/login/index.js", 60), ("/srv/main.js", 9)], &[(&login, 60), (&export, 60), (&main, 9)]);
        assert_eq!(found, [vec![export], vec![]]);
    }
}

#[test]
fn a_blocker_that_was_there_before_has_grown() {
    assert_eq!(changed(&[("/srv/a.js", 5)], &[("/srv/a.js", 40)]), [vec![], vec!["/srv/a.js".to_owned()]]);
    let spinning = |heavy_every| Service { heavy: Heavy::Spins("handle > render"), heavy_every, ..HEALTHY };
    assert_finds(&compared(spinning(75), spinning(10), 1, 0).summary, json!({ "kind": "grownBlocker" }));
}

#[test]
fn a_function_that_chance_put_among_the_blockers_is_not_new() {
    let nothing = <[Vec<String>; 2]>::default();
    assert_eq!(changed(&[("/srv/a.js", 8)], &[("/srv/b.js", 8)]), nothing);
    assert_eq!(changed(&[], &[("/srv/b.js", 3)]), nothing);
}

#[test]
fn a_function_that_moved_down_its_file_is_not_new() {
    let moved = Service { heavy: Heavy::Drains("handle > expandGroups@17"), ..HEALTHY };
    assert!(compared(STARVING, moved, 1, 0).new_blockers.is_empty());
}
