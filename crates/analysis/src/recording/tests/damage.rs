//! Recordings as editors, log pipelines and crashes leave them.

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::{LINES, edited, figures, gzip, read, try_read};
use crate::recording::read::{LONGEST_LINE, Reader, Skipped, holds_records};
use crate::recording::report::{Note, notes};
use loopscope::probe::fake::seeded;

#[track_caller]
fn assert_reads_whole(bytes: impl AsRef<[u8]>, skipped: Skipped) {
    let reader = read(bytes);
    assert_eq!(reader.skipped, skipped);
    assert_eq!(figures(&reader), figures(&read(LINES.concat())));
}

fn damaged_at(line: usize) -> Skipped {
    Skipped { damaged_lines: 1, first_damaged: Some(format!("day.ndjson:{line}")), ..Skipped::default() }
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    try_read(bytes).err().expect("a refusal")
}

#[test]
fn saving_it_again_changes_nothing() {
    let text = LINES.concat();
    let marked = format!("\u{feff}{text}");
    for bytes in [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\n\n \t\r\n").into_bytes(),
        text.trim_end().into(),
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        assert_reads_whole(&bytes, Skipped::default());
        assert_reads_whole(gzip(bytes), Skipped::default());
    }
}

#[test]
fn files_can_be_concatenated() {
    assert_reads_whole(LINES.iter().flat_map(gzip).collect::<Vec<_>>(), Skipped::default());
    assert_reads_whole(LINES.iter().map(|line| format!("\u{feff}{line}")).collect::<String>(), Skipped::default());
    assert_reads_whole(LINES.concat().replace('\n', ""), Skipped::default());
    assert_reads_whole(LINES.concat().repeat(2), Skipped { duplicates: 4, ..Skipped::default() });
}

#[test]
fn an_archive_is_recognised_when_a_pipe_gives_it_byte_by_byte() {
    let (archive, mut reader) = (gzip(LINES.concat()), Reader::default());
    let pipe = std::io::Read::chain(&archive[..1], &archive[1..]);
    assert_eq!(reader.read("pipe", pipe, &mut || {}), Ok(4));
}

#[test]
fn foreign_lines_are_counted() {
    let foreign: [&[u8]; 8] = [
        b"listening on 8080\n",
        b"{\"level\":30,\"event\":\"loopscope.metrics\"}\n",
        b"{\"format\":\"other\",\"version\":9}\n",
        b"[\"loopscope\",9]\n",
        b"\xff\xfe\0binary\n",
        b"{\n",
        b"  \"pretty\": true\n",
        b"}\n",
    ];
    let bytes = [LINES[0].as_bytes(), &foreign.concat(), LINES[1..].concat().as_bytes()].concat();
    assert_reads_whole(bytes, Skipped { foreign_lines: 8, ..Skipped::default() });
}

#[test]
fn what_a_log_pipeline_adds_or_reorders_does_no_harm() {
    let suffixed = LINES.iter().flat_map(|line| [line.trim_end().as_bytes(), b" caf\xe9\n"].concat());
    assert_reads_whole(suffixed.collect::<Vec<_>>(), Skipped::default());
    let prefixed = LINES.iter().map(|line| format!("2027-01-15T08:00:00Z stdout F {line}"));
    assert_reads_whole(prefixed.collect::<String>(), Skipped::default());
    let sorted = LINES.iter().map(|line| edited(line, |record| record.sort_all_objects()));
    assert_reads_whole(sorted.collect::<String>(), Skipped::default());
    let enriched = LINES.iter().map(|line| edited(line, |record| record["kubernetes"] = json!({ "pod": "sso-1" })));
    assert_reads_whole(enriched.collect::<String>(), Skipped::default());
}

#[test]
fn labels_that_look_like_a_record_are_only_labels() {
    let labels = json!({ "format": "loopscope", "version": "2", "note": LINES[0] });
    let lines = LINES.iter().map(|line| edited(line, |record| record["origin"]["labels"] = labels.clone()));
    assert_reads_whole(lines.collect::<String>(), Skipped::default());
}

#[test]
fn a_last_line_cut_anywhere_is_counted_as_damaged() {
    let (text, last) = (LINES.concat(), edited(&LINES[0], |record| record["seq"] = 4.into()));
    for length in (2..64).chain((64..last.len() - 1).step_by(37)) {
        assert_reads_whole(format!("{text}{}", &last[..length]), damaged_at(5));
    }
}

#[test]
fn a_record_glued_to_a_cut_one_is_kept() {
    assert_reads_whole(format!("{}{}", &LINES[3][..300], LINES.concat()), damaged_at(1));
}

#[test]
fn an_archive_cut_anywhere_gives_the_intervals_before_the_cut() {
    let archive = gzip(LINES.concat());
    let mut most = 0;
    for length in (2..archive.len()).step_by(13).chain([archive.len() - 1]) {
        let reader = read(&archive[..length]);
        let intervals = reader.merge.intervals as usize;
        assert_eq!(reader.skipped, damaged_at(intervals + 1), "cut at {length}");
        assert_eq!(figures(&reader), figures(&read(LINES[..intervals].concat())));
        assert!(intervals >= most);
        most = intervals;
    }
    assert_eq!(most, 4);
}

#[test]
fn plain_and_gzipped_parts_can_follow_each_other() {
    for zipped in 0..16 {
        let part = |(at, line): (usize, &String)| if zipped >> at & 1 == 1 { gzip(line) } else { line.clone().into() };
        let bytes: Vec<u8> = LINES.iter().enumerate().flat_map(part).collect();
        assert_reads_whole(&bytes, Skipped::default());
        for cut in LINES[0].len() - 1..LINES[0].len() + 4 {
            let (first, rest) = bytes.split_at(cut.min(bytes.len()));
            assert_eq!(Reader::default().read("pipe", std::io::Read::chain(first, rest), &mut || {}), Ok(4));
        }
    }
    assert_reads_whole([LINES[3][..300].into(), gzip(LINES.concat())].concat(), damaged_at(1));
}

#[test]
fn a_file_holds_records_whatever_the_length_of_its_lines() {
    let (long, holds) = ("x".repeat(LONGEST_LINE + 9), |bytes: &[u8]| holds_records(bytes).unwrap());
    assert!(!holds(long.as_bytes()) && !holds(b"") && !holds(&gzip("a profile")));
    assert!(holds((long + &LINES[0]).as_bytes()) && holds(&gzip(&LINES[0])));
}

#[test]
fn an_archive_that_cannot_be_read_to_its_end_is_said_to_be_abandoned() {
    let reader = read([gzip(&LINES[0]), b"\x1f\x8b is no archive\n".to_vec(), gzip(&LINES[1])].concat());
    assert_eq!(reader.merge.intervals, 1);
    assert_eq!(reader.skipped, Skipped { abandoned_archives: 1, ..damaged_at(2) });
}

#[test]
fn what_was_skipped_is_said() {
    let text = format!("{}noise\nnoise\n{}{}", LINES[0], LINES[0], &LINES[1][..99]);
    let notes_of = |reader: Reader| notes(&reader.merge, &reader.skipped);
    assert_eq!(notes_of(read(text)), [Note::Skipped(Skipped { foreign_lines: 2, duplicates: 1, ..damaged_at(5) })]);
    assert_eq!(notes_of(read(LINES.concat())), []);
}

#[test]
fn a_newer_version_is_refused_whatever_its_shape() {
    let same_shape = edited(&LINES[1], |record| record["version"] = 3.into());
    for newer in [&same_shape, r#"{"format":"loopscope","version":3}"#, r#"{"version":3,"format":"loopscope"}"#] {
        let message = refusal(format!("{}\n{newer}", LINES[0]));
        assert!(message.starts_with("day.ndjson:3: format version 3 is newer than version 2"), "{message}");
    }
}

#[test]
fn a_line_may_be_as_long_as_the_limit_and_no_longer() {
    let with_line_of = |length| format!("{}{}\n", LINES.concat(), "x".repeat(length));
    assert_reads_whole(with_line_of(LONGEST_LINE), Skipped { foreign_lines: 1, ..Skipped::default() });
    assert_eq!(refusal(with_line_of(LONGEST_LINE + 1)), "day.ndjson:5: the line is longer than the limit of 4 MiB");
}

#[test]
fn an_endless_line_is_refused_without_being_held() {
    let allocated = allocation_counter::measure(|| {
        let message = Reader::default().read("endless", std::io::repeat(b'x'), &mut || {}).unwrap_err();
        assert!(message.starts_with("endless:1: the line is longer"), "{message}");
    });
    assert!(allocated.bytes_max < 4 * LONGEST_LINE as u64, "{allocated:?}");
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn an_archive_with_a_wrong_byte_is_read_whole_or_said_to_be_damaged(at: Index, flip in 1..=255u8) {
        let mut archive = gzip(LINES.concat());
        *at.get_mut(&mut archive[2..]) ^= flip;
        if let Ok(reader) = try_read(archive) && reader.skipped.damaged_lines == 0 {
            prop_assert_eq!(figures(&reader), figures(&read(LINES.concat())));
        }
    }

    #[test]
    fn a_wrong_byte_costs_at_most_its_own_line(at: Index, byte: u8) {
        let mut line = edited(&LINES[0], |record| record["run"] = "bb".into()).into_bytes();
        *at.get_mut(&mut line) = byte;
        match try_read([line, LINES.concat().into_bytes()].concat()) {
            Ok(reader) => prop_assert!(reader.merge.intervals + u64::from(reader.skipped != Skipped::default()) >= 5),
            Err(message) => prop_assert!(message.contains("is newer"), "{}", message),
        }
    }
}
