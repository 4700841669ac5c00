//! Paths as the command line gives them.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::{LINES, figures, gzip, read};
use crate::recording::paths::read_paths;
use crate::recording::read::Skipped;

fn directory(files: &[(&str, &[u8])]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    directory
}

fn refusal(paths: &[&Path]) -> String {
    let paths: Vec<_> = paths.iter().map(|path| path.to_path_buf()).collect();
    read_paths(&paths, &mut |_| {}).err().expect("a refusal")
}

#[test]
fn a_directory_is_read_to_any_depth_and_other_files_in_it_are_counted() {
    let directory = directory(&[
        ("a.ndjson", LINES[0].as_bytes()),
        ("old/host-1/a.ndjson.1.gz", &gzip(LINES[1..].concat())),
        ("notes.txt", b"one\ntwo\n"),
        ("empty", b""),
        (".hidden/a.ndjson", LINES[0].as_bytes()),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(directory.path(), directory.path().join("cycle")).unwrap();

    let reader = read_paths(&[directory.path().into()], &mut |_| {}).unwrap();
    assert_eq!(figures(&reader), figures(&read(LINES.concat())));
    assert_eq!(reader.skipped, Skipped { other_files: 2, ..Skipped::default() });
}

#[test]
fn a_file_given_twice_counts_once() {
    let directory = directory(&[("a", LINES.concat().as_bytes())]);
    let reader = read_paths(&[directory.path().into(), directory.path().join("a")], &mut |_| {}).unwrap();
    assert_eq!((reader.merge.intervals, reader.skipped.duplicates), (4, 4));
}

#[test]
fn progress_rises_within_a_file_and_ends_at_one() {
    let directory = directory(&[("a", (LINES[0].clone() + &"noise\n".repeat(100_000)).as_bytes())]);
    let mut shares = Vec::new();
    read_paths(&[directory.path().into()], &mut |share| shares.push(share)).unwrap();
    assert!(shares.is_sorted() && shares[0] < 0.5, "{shares:?}");
    assert_eq!(shares.last(), Some(&1.0));
}

#[test]
fn a_path_with_no_records_is_refused_by_name() {
    let directory = directory(&[("good", LINES[0].as_bytes()), ("empty", b""), ("logs/app.log", b"listening\n")]);
    for path in ["empty", "logs", "logs/app.log"].map(|name| directory.path().join(name)) {
        let message = refusal(&[&directory.path().join("good"), &path]);
        assert_eq!(message, format!("{}: no loopscope records were found", path.display()));
    }
    let missing = directory.path().join("missing");
    assert!(refusal(&[&missing]).starts_with(&format!("{}: ", missing.display())));
}

#[test]
fn a_file_whose_only_record_is_cut_is_refused_with_that_line() {
    let cut = format!("listening\n{}", &LINES[1][..99]);
    let directory = directory(&[("a.1", (LINES[0].clone() + &cut).as_bytes()), ("a", cut.as_bytes())]);
    let [usable, useless] = ["a.1", "a"].map(|name| directory.path().join(name));
    let expected =
        format!("{0}: no loopscope records were found; the one at {0}:2 is damaged or cut", useless.display());
    assert_eq!(refusal(&[&useless]), expected);
    assert_eq!(refusal(&[&usable, &useless]), expected);
}
