//! A small file cannot make for much work.

use serde_json::{Value, json};

use super::{LINES, edited, gzip, read, try_read};
use crate::model::counts::{BUCKET_COUNT, Counts, Recorder, middle_of};
use crate::model::line::hdr;

fn with_profile(name: &str, stacks: Vec<Value>) -> String {
    edited(&LINES[0], |record| {
        record["profile"] = json!({
            "strings": [name, "/a.js"], "functions": [[0, 1, 1, 1]], "frames": [[0, 1, 1]], "stacks": stacks, "samples": [],
        });
        record["stalls"]["recent"] = json!([]);
        record["blockers"].as_array_mut().unwrap().truncate(1);
        record["blockers"][0]["stack"] = 0.into();
    })
}

/// One stack of `depth` frames, and `copies` that share all of them.
fn with_stacks(depth: usize, copies: usize) -> String {
    with_profile("f", [vec![json!(vec![0; depth + 2])], vec![json!([0, depth]); copies]].concat())
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, words: &str) {
    let message = try_read(bytes).err().expect("a refusal");
    assert!(message.starts_with("day.ndjson:") && message.contains(words), "{message}");
}

#[test]
fn a_line_has_only_so_many_frames() {
    assert_eq!(read(with_stacks(2048, 100)).merge.intervals, 1);
    assert_refused(with_stacks(2049, 0), "a stack has 2049 frames, more than the limit of 2048");
    assert_refused(with_stacks(2000, 2000), "more than the limit of 262144");
    let many_blockers = edited(&with_stacks(2000, 0), |record| {
        record["blockers"] = vec![record["blockers"][0].clone(); 200].into();
    });
    assert_refused(many_blockers, "more than the limit of 262144");
}

#[test]
fn a_file_expands_only_so_far() {
    assert_refused(gzip(with_stacks(2000, 100)).repeat(100), "64 stack frames for each of its bytes");
    assert_refused(gzip(format!("{}\n", " ".repeat(1 << 20))).repeat(100), "300 bytes of text for each of its bytes");

    let (mut recorder, mut counts) = (Recorder::default(), Counts::default());
    (0..BUCKET_COUNT).for_each(|index| recorder.record(middle_of(index), 100));
    recorder.update(&mut counts);
    let duration =
        json!({ "count": 1 << 20, "total": 1, "max": 1, "hdr": hdr::encode(&counts.since(&Counts::default())) });
    let route = json!({ "route": "/", "errors": 0, "loopNs": 0, "duration": duration });
    let line = edited(&LINES[0], |record| record["routes"] = vec![route; 256].into());
    assert_refused(gzip(line).repeat(100), "300 bytes of histograms for each of its bytes");
}

#[test]
fn a_long_name_is_shortened_before_frames_share_it() {
    let line = with_profile(&"x".repeat(1 << 20), vec![json!([0, 0, 0])]);
    let blockers = read(line).merge.snapshot().whole().metrics().blockers;
    assert!(blockers[0].frame.function.contains('…') && blockers[0].frame.function.len() < 520);
}
