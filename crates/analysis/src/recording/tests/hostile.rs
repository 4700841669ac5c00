//! Well-formed lines with corrupt histograms or absurd numbers.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::{LINES, edited, figures, json, read, try_read};
use crate::compare::{Criteria, compare};
use crate::model::counts::{BUCKET_COUNT, HIGHEST, new_histogram};
use crate::model::series::Series;
use crate::recording::read::Reader;
use crate::recording::report::Report;
use loopscope::probe::fake::seeded;

const HEADER_LEN: usize = 40;

fn deflated_busy() -> Vec<u8> {
    let record: Value = serde_json::from_str(&LINES[0]).unwrap();
    STANDARD.decode(record["series"]["busy"]["hdr"].as_str().unwrap()).unwrap()
}

fn plain_busy() -> Vec<u8> {
    let mut plain = Vec::new();
    ZlibDecoder::new(&deflated_busy()[8..]).read_to_end(&mut plain).unwrap();
    plain
}

fn deflate(plain: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    let stream = encoder.finish().unwrap();
    [&deflated_busy()[..4], &(stream.len() as u32).to_be_bytes(), &stream].concat()
}

/// A sound header, followed by these counts.
fn with_counts(counts: &[u8]) -> Vec<u8> {
    let header = plain_busy();
    deflate(&[&header[..4], &(counts.len() as u32).to_be_bytes(), &header[8..HEADER_LEN], counts].concat())
}

fn serialized(histogram: &Histogram<u64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    V2DeflateSerializer::new().serialize(histogram, &mut bytes).unwrap();
    bytes
}

fn line_with(histogram: &[u8], count: u64) -> String {
    edited(&LINES[0], |record| {
        record["series"]["busy"]["hdr"] = STANDARD.encode(histogram).into();
        record["series"]["busy"]["count"] = count.into();
    })
}

/// The line leaves no trace, not even its sequence number, and costs little memory.
#[track_caller]
fn assert_rejected(line: &str) {
    let (text, mut reader) = (format!("{line}{}", LINES[0]), Reader::default());
    let allocated = allocation_counter::measure(|| _ = reader.read("day", text.as_bytes(), &mut || {}));
    assert_eq!((reader.skipped.damaged_lines, reader.skipped.duplicates), (1, 0));
    assert_eq!(figures(&reader), figures(&read(&LINES[0])));
    assert!(allocated.bytes_max < 4 << 20, "{allocated:?}");
}

fn absurd_number() -> impl Strategy<Value = Value> {
    select(vec![json!(0), json!(1), json!(1u64 << 40), json!(u64::MAX), json!(1e308)])
}

/// The JSON pointer of every number.
fn numbers(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::Number(_) => vec![at.to_owned()],
        Value::Array(items) => (0..).zip(items).flat_map(|(key, item)| numbers(item, &format!("{at}/{key}"))).collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, item)| numbers(item, &format!("{at}/{key}"))).collect(),
        _ => Vec::new(),
    }
}

/// JSON shows NaN and infinity as `null`, so a figure that has stopped being a number was one of them.
fn assert_reportable(reader: &Reader, text: &str) {
    let sound = read(LINES.concat());
    let report = json(Report::of(reader));
    for pointer in numbers(&json(Report::of(&sound)), "") {
        assert_ne!(report.pointer(&pointer), Some(&Value::Null), "{pointer}");
    }
    assert!((0.0..=1.0).contains(&report["figures"]["utilization"].as_f64().unwrap()));
    compare(&mut [text; 2].map(str::to_owned), &Criteria::default()).unwrap();
}

#[test]
fn a_deflate_bomb_is_not_inflated() {
    assert_rejected(&line_with(&with_counts(&vec![0; 32 << 20]), 1));
}

#[test]
fn a_header_of_another_layout_is_rejected() {
    let (cookie, length, offset, digits, lowest) = (0..4, 4..8, 8..12, 12..16, 16..24);
    for field in [cookie, length, offset, digits, lowest] {
        let mut plain = plain_busy();
        plain[field].fill(0x7f);
        assert_rejected(&line_with(&deflate(&plain), 1));
    }
    for length in [0, HEADER_LEN - 1] {
        assert_rejected(&line_with(&deflate(&plain_busy()[..length]), 1));
    }
    assert_rejected(&edited(&LINES[0], |record| record["series"]["busy"]["hdr"] = "not base64!".into()));
}

#[test]
fn counts_past_the_last_bucket_or_beyond_belief_are_rejected() {
    let one_too_far = [vec![0; BUCKET_COUNT], vec![2]].concat();
    let longest_gaps = [[0xff, 0xff, 0xff, 0xff, 0xff, 0x7f].repeat(7000), vec![2]].concat();
    for counts in [&one_too_far[..], &longest_gaps, &[0xfe; 9], &[0x82]] {
        assert_rejected(&line_with(&with_counts(counts), 1 << 40));
    }
    let mut huge = new_histogram();
    huge.record_n(1000, 1 << 62).unwrap();
    assert_rejected(&line_with(&serialized(&huge), 1 << 62));
}

#[test]
fn a_histogram_with_more_samples_than_its_series_is_rejected() {
    assert_rejected(&line_with(&deflated_busy(), 0));
}

#[test]
fn impossible_fields_are_rejected() {
    let fields = [
        ("/from", json!(-1)),
        ("/to", json!(1e300)),
        ("/waitNs", json!(-1)),
        ("/requests", json!("many")),
        ("/run", json!("r".repeat(100_000))),
        ("/version", json!(0)),
        ("/blockers/0/stack", json!(999)),
        ("/stalls/recent/0/stack", json!(999)),
        ("/series/busy/count", json!(u64::MAX)),
    ];
    for (pointer, value) in fields {
        assert_rejected(&edited(&LINES[0], |record| *record.pointer_mut(pointer).unwrap() = value));
    }
    assert_rejected(&format!("{}{}\n", &LINES[0][..LINES[0].find("\"run\"").unwrap()], "\"a\":[{".repeat(100_000)));
}

#[test]
fn endless_variety_of_labels_and_blockers_is_cut_short_and_the_worst_blocker_stays() {
    let lesser = read(&LINES[0]).merge.snapshot().whole().metrics().blockers[1].frame.function.clone();
    let line = |seq: u32| {
        edited(&LINES[0], |record| {
            record["seq"] = seq.into();
            record["origin"]["labels"] = json!({ "pod": seq.to_string(), format!("name{seq}"): "x" });
            let strings = record["profile"]["strings"].as_array_mut().unwrap();
            *strings.iter_mut().find(|name| **name == *lesser).unwrap() = format!("generated{seq}").into();
        })
    };
    let reader = read((0..1500).map(line).collect::<String>());
    let snapshot = reader.merge.snapshot();
    assert!(reader.merge.labels.len() <= 32 && reader.merge.labels["pod"].len() <= 32);
    assert!(snapshot.blockers.len() <= 1024);
    let worst = &snapshot.whole().metrics().blockers[0];
    assert_eq!((worst.frame.function.as_ref(), worst.count), ("poll", 1500));
}

proptest! {
    #![proptest_config(seeded(192))]

    #[test]
    fn histograms_decode_as_the_library_decodes_them(values in vec((0..=HIGHEST, 0..47u32, 1..1u64 << 33), 0..100)) {
        let mut histogram = new_histogram();
        values.iter().for_each(|&(bits, shift, count)| histogram.record_n(bits >> shift, count).unwrap());
        let bytes = serialized(&histogram);
        let theirs: Histogram<u64> = Deserializer::new().deserialize(&mut &bytes[..]).unwrap();
        let theirs = theirs
            .iter_recorded()
            .map(|step| (theirs.median_equivalent(step.value_iterated_to()), step.count_at_value()));

        let reader = read(line_with(&bytes, histogram.len()));
        let snapshot = reader.merge.snapshot();
        let ours = snapshot.whole().added(Series::Busy);
        prop_assert_eq!(reader.merge.intervals, 1);
        prop_assert_eq!(ours.buckets().collect::<Vec<_>>(), theirs.collect::<Vec<_>>());
    }

    #[test]
    fn a_wrong_byte_in_a_histogram_never_changes_a_figure(at: Index, flip in 1..=255u8) {
        let mut bytes = deflated_busy();
        *at.get_mut(&mut bytes) ^= flip;
        prop_assert_eq!(figures(&read(line_with(&bytes, 1) + &LINES[0])), figures(&read(&LINES[0])));
    }

    #[test]
    fn arbitrary_counts_are_rejected_or_reportable(counts in vec(prop_oneof![any::<u8>(), 0..8u8], 0..24)) {
        let text = line_with(&with_counts(&counts), 1 << 40) + &LINES[1];
        let reader = read(&text);
        prop_assert_eq!(reader.merge.intervals + reader.skipped.damaged_lines, 2);
        assert_reportable(&reader, &text);
    }

    #[test]
    fn absurd_numbers_are_rejected_or_reportable(edits in vec((any::<Index>(), absurd_number()), 1..8)) {
        let absurd = edited(&LINES[0], |record| {
            let pointers = numbers(record, "");
            for (at, value) in edits {
                *record.pointer_mut(at.get::<String>(&pointers)).unwrap() = value;
            }
        });
        // Enough of them for sums to overflow, and for a comparison to be attempted.
        let copies = (0..6).map(|run| edited(&absurd, |record| record["run"] = run.to_string().into()));
        let text = copies.collect::<String>() + &LINES.concat();
        match try_read(&text) {
            Ok(reader) => assert_reportable(&reader, &text),
            Err(message) => prop_assert!(message.contains("is newer"), "{}", message),
        }
    }
}
