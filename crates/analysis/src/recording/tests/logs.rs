//! Lines that came through a log.

use super::{LINES, edited, figures, read, try_read};
use crate::model::line::log_parts::{PART_START, split};
use crate::recording::read::{LONGEST_LINE, Reader};

/// Its script's name does not compress, so it takes several parts.
fn long_line(line: &str, run: &str) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let name: String = (0..9000).map(|_| random.alphanumeric()).collect();
    edited(line, |record| (record["run"], record["origin"]["script"]) = (run.into(), name.into()))
}

fn parts_of(line: &str) -> Vec<String> {
    split(&serde_json::from_str(line).unwrap()).unwrap()
}

/// Two processes' lines, and their parts.
fn fleet() -> (String, Vec<String>) {
    let lines = Vec::from_iter(["a", "b"].into_iter().flat_map(|run| LINES.iter().map(|line| long_line(line, run))));
    (lines.concat(), lines.iter().flat_map(|line| parts_of(line)).collect())
}

fn read_log(parts: &[String]) -> Reader {
    let mut reader = read(String::from_iter(parts.iter().map(|part| format!("{{\"msg\":\"{part}\"}}\nGET / 200\n"))));
    reader.give_up_on_parts();
    reader
}

#[test]
fn parts_are_read_in_any_order_and_other_lines_are_no_loss() {
    let (lines, mut parts) = fleet();
    assert!(parts.len() >= 24 && parts.iter().all(|part| part.len() < 3100));
    fastrand::Rng::with_seed(2).shuffle(&mut parts);
    let reader = read_log(&parts);
    assert_eq!(figures(&reader)["lag"], figures(&read(lines))["lag"]);
    assert_eq!((reader.merge.intervals, reader.skipped), (8, Default::default()));
    assert_eq!(read(serde_json::to_string(&parts).unwrap()).merge.intervals, 8);
}

#[test]
fn a_part_that_is_there_twice_counts_once() {
    let (_, parts) = fleet();
    let doubled = read_log(&Vec::from_iter(parts.iter().flat_map(|part| [part.clone(), part.clone()])));
    assert_eq!((doubled.merge.intervals, doubled.skipped.damaged_lines), (8, 0));
    let again = read_log(&[parts.clone(), parts].concat());
    assert_eq!((again.merge.intervals, again.skipped), (8, Default::default()));
}

#[test]
fn a_lost_cut_or_changed_part_costs_its_own_line() {
    let (_, parts) = fleet();
    let changed = format!("{}AAAA{}", &parts[1][..500], &parts[1][504..]);
    for harmed in ["", &parts[1][..500], &changed] {
        let reader = read_log(&[&parts[..1], &[harmed.to_owned()], &parts[2..]].concat());
        assert_eq!(reader.merge.intervals, 7);
        assert!(reader.skipped.damaged_lines > 0 && reader.skipped.first_damaged.is_some());
    }
}

#[test]
fn parts_that_never_make_a_line_take_bounded_memory() {
    let data = "A".repeat(3000);
    let log = String::from_iter((0..20_000).map(|line| format!("{PART_START}run-{line}:1:2:{data}.\n")));
    let allocated = allocation_counter::measure(|| assert!(read(&log).skipped.damaged_lines > 15_000));
    assert!(allocated.bytes_max < 20 << 20, "{}", allocated.bytes_max);
}

#[test]
fn parts_cannot_expand_past_the_limits() {
    let of_length =
        |length| parts_of(&edited(&LINES[0], |record| record["origin"]["node"] = " ".repeat(length).into()));
    assert_eq!(read_log(&of_length(LONGEST_LINE)).skipped.damaged_lines, 1);
    let refusal = try_read((of_length(LONGEST_LINE / 2).join("\n") + "\n").repeat(100)).err().unwrap();
    assert!(refusal.contains("expands past the limit"), "{refusal}");
}
