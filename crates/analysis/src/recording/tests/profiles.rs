//! A line carries its profile and its whole stacks, within bounds.

use std::sync::Arc;

use serde_json::json;

use super::{as_version_1, edited, figures, read};
use crate::model::incident::Block;
use crate::model::line::record::{Origin, Record};
use crate::model::profile::{Profile, ProfileSample};
use crate::model::ranking::Charge;
use crate::model::series::{Features, Phase};
use crate::model::snapshot::{BlockerTotals, Snapshot};
use crate::model::stack::{ANONYMOUS, Frame, FunctionId, Site, Stack};

const LIBRARY: &str = "/srv/node_modules/library/index.js";

fn site(name: &str, file: &str, start: u32, line: u32) -> Arc<Site> {
    let frame = Frame { function: name.into(), file: file.into(), line, column: 1 };
    Site::new(FunctionId::new(name, file, (start, 1)), (start, 1), frame)
}

/// `depth` frames of a library that no other `id` has, under one function of the application.
fn deep(id: u32, depth: u32, handler: u32) -> Vec<Arc<Site>> {
    let inner = (0..depth).map(|at| site(&format!("step{id}_{at}"), LIBRARY, at + 1, at + 1));
    inner.chain([site(&format!("handler{handler}"), "/srv/app.js", 1, 2), site("emit", "node:events", 1, 2)]).collect()
}

fn line(seq: u32, profile: &Profile, blockers: &[Vec<Arc<Site>>]) -> String {
    let blocker = |(id, sites): (u64, &Vec<Arc<Site>>)| {
        let stack = Stack::new(sites.clone());
        let charge = Charge { count: 1, total: 9, max: 9, ..Charge::new(stack, Phase::Poll) };
        BlockerTotals::new(id, charge)
    };
    let blockers = Arc::new((1..).zip(blockers).map(blocker).collect());
    let snapshot = Snapshot { features: Features::ALL, blockers, ..Snapshot::default() };
    Record::of(snapshot.whole(), profile, None, "a", seq, Origin::default()).to_line()
}

fn totals<const N: usize>(profile: &Profile<N>) -> Vec<u64> {
    profile.hotspots().iter().map(|hotspot| hotspot.total).collect()
}

#[test]
fn functions_are_told_apart_by_where_they_begin() {
    let stacks = [("e", 1, 1), ("e", 2, 2), (ANONYMOUS, 5, 6), (ANONYMOUS, 5, 7)]
        .map(|(name, start, line)| vec![site(name, "/srv/app.js", start, line)]);
    stacks[3][0].set_original(Some(Frame { function: "sign".into(), file: "/srv/a.ts".into(), line: 3, column: 1 }));
    let lines = (0..).zip(&stacks).map(|(seq, stack)| {
        let mut profile = Profile::default();
        profile.charge(stack, 1 << seq);
        line(seq, &profile, std::slice::from_ref(stack))
    });
    let reader = read(lines.collect::<String>());
    assert_eq!(totals(&reader.merge.profile), [12, 2, 1]);
    assert_eq!(figures(&reader)["blockers"].as_array().unwrap().len(), 3);
    assert_eq!(reader.merge.snapshot().whole().to_json()["hotspots"][0]["function"], "sign");
}

#[test]
fn a_deep_stack_is_written_once_and_is_whole_when_read() {
    let text = line(0, &Profile::default(), &[deep(0, 318, 0)]);
    assert_eq!(text.matches("step0_0").count(), 1);
    assert_eq!(figures(&read(&text))["blockers"][0]["stack"], json!(Stack::new(deep(0, 318, 0))));

    let older = as_version_1(&line(1, &Profile::default(), &[deep(0, 318, 0)]));
    let mixed = read(text + &older);
    assert_eq!((&figures(&mixed)["blockers"][0]["count"], mixed.merge.features().sampler), (&json!(2), false));
}

#[test]
fn endless_stacks_leave_the_line_bounded_and_the_totals_exact() {
    let (mut profile, mut expected) = (Profile::default(), [0; 50]);
    for id in 0..3000 {
        profile.charge(&deep(id, 60, id % 50), u64::from(id) + 1);
        expected[49 - id as usize % 50] += u64::from(id) + 1;
    }
    let blockers: Vec<_> = (0..20).map(|id| deep(id, 318, id)).collect();
    let text = line(0, &profile, &blockers);
    assert!(text.len() < 30_000, "{}", text.len());
    let reader = read(text);
    assert_eq!(totals(&reader.merge.profile), expected);
    let charges = reader.merge.snapshot().whole().charges();
    for stack in blockers.into_iter().map(Stack::new) {
        let read_back = charges.iter().find(|charge| charge.stack.operation() == stack.operation()).unwrap();
        assert_eq!(read_back.stack.caller(), stack.caller());
    }
}

#[test]
fn the_deepest_and_most_alike_stacks_that_are_written_are_within_the_limits() {
    let (mut profile, shared) = (Profile::default(), deep(0, 400, 0));
    let stack = |id: u32| [vec![site("leaf", "/srv/app.js", 1, id)], shared.clone()].concat();
    (0..80).for_each(|id| profile.charge(&stack(id), u64::from(id) + 1));
    let blockers: Vec<_> = (0..20).map(stack).collect();
    let text: String = (0..40).map(|seq| line(seq, &profile, &blockers)).collect();
    assert_eq!(read(text).merge.intervals, 40);
}

#[test]
fn endless_hotspots_leave_memory_bounded_and_the_heavy_ones_exact() {
    let peak = |count: u32| {
        let mut profile: Profile = Profile::default();
        let allocated = allocation_counter::measure(|| {
            for id in 1..=count {
                profile.charge(&deep(id, 2, id), 1);
                profile.charge(&deep(id, 2, 0), 1);
            }
        });
        let text = line(0, &profile, &[]);
        let merged = read(&text).merge.profile;
        assert!(text.len() < 30_000);
        assert_eq!(totals(&merged)[0], u64::from(count));
        assert_eq!(merged.samples().map(|sample| sample.time).sum::<u64>(), 2 * u64::from(count));
        allocated.bytes_max
    };
    let (few, many) = (peak(6000), peak(24_000));
    assert!(many < few + few / 4, "{few} bytes, then {many}");
}

#[test]
fn labels_are_read_back_and_a_damaged_profile_skips_its_line() {
    let (mut profile, labels) = (Profile::default(), [("route".into(), "/token".into())]);
    profile.add(ProfileSample { sites: deep(0, 2, 0), labels: labels.clone().into(), is_folded: false, time: 5 });
    let text = line(0, &profile, &[]);
    assert_eq!(read(&text).merge.profile.samples().next().unwrap().labels, labels.into());
    for place in ["/functions/0/0", "/frames/0/0", "/stacks/0/1", "/stacks/0/2", "/samples/0/times/0/0"] {
        let reader = read(edited(&text, |record| *record["profile"].pointer_mut(place).unwrap() = 999.into()));
        assert_eq!((reader.merge.intervals, reader.skipped.damaged_lines), (0, 1), "{place}");
    }
}

#[test]
fn a_block_keeps_its_innermost_frames_and_its_callers_in_a_full_line() {
    let mut profile = Profile::default();
    (1..500).for_each(|id| profile.charge(&deep(id, 60, id), 1));
    let stack = Some(Stack::new(deep(0, 318, 0)));
    let block = Block { started_at: 1.0, blocked: 1, is_hang: true, phase: None, stack };
    let text = Record::of(Snapshot::default().whole(), &profile, Some(&block), "a", 0, Origin::default()).to_line();
    let stack = read(text).merge.hangs().remove(0).stack.unwrap();
    let names: Vec<_> = stack.frames().map(|frame| &*frame.function).collect();
    assert_eq!([&names[..1], &names[31..]].concat(), ["step0_0", "step0_31", "handler0", "emit"]);
}
