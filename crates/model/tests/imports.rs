//! The crate's imports run one way, among its files and among its folders.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Each is a module's path, such as `line::record`, and its text.
fn modules_in(folder: &Path, prefix: &str) -> Vec<(String, String)> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let modules = files.flat_map(|file| {
        let path = format!("{prefix}{}", file.file_stem().unwrap().display());
        match file.is_dir() {
            true => modules_in(&file, &format!("{path}::")),
            false => vec![(path, fs::read_to_string(file).unwrap())],
        }
    });
    modules.collect()
}

/// The path at the start of `text`, or each path of a group such as `line::{hdr, record::Record}`.
fn paths_at(text: &str) -> Vec<String> {
    let end = text.find(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter)).unwrap_or(text.len());
    let (path, rest) = text.split_at(end);
    let Some(group) = rest.strip_prefix('{') else { return vec![path.to_owned()] };
    let members = group.split(';').next().unwrap().split(',').flat_map(|member| paths_at(member.trim()));
    members.map(|member| format!("{path}{member}")).collect()
}

/// An import is of one file or folder by another beside it.
fn imports_of(module: &str, text: &str) -> Vec<(String, String)> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    assert!(!code.contains("super::super"), "{module}: begin that path with `crate`");
    let folder = &module[..module.rfind(':').map_or(0, |at| at + 1)];
    let targets = [("crate::", ""), ("super::", folder)]
        .into_iter()
        .flat_map(|(word, base)| code.split(word).skip(1).flat_map(paths_at).map(move |path| format!("{base}{path}")));
    let imports = targets.filter_map(|target| {
        let parting = module.split("::").zip(target.split("::")).position(|(own, other)| own != other)?;
        let start = |path: &str| Vec::from_iter(path.split("::").take(parting + 1)).join("::");
        Some((start(module), start(&target)))
    });
    imports.collect()
}

/// What is left once no import begins or ends a chain.
fn circular_imports(modules: &[(String, String)]) -> Vec<String> {
    let mut imports = BTreeSet::from_iter(modules.iter().flat_map(|(module, text)| imports_of(module, text)));
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
        let before = imports.len();
        imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if imports.len() == before {
            return imports.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        }
    }
}

fn the_crate() -> Vec<(String, String)> {
    modules_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "")
}

#[test]
fn imports_run_one_way() {
    assert_eq!(circular_imports(&the_crate()), [""; 0]);
}

#[test]
fn a_planted_circle_is_found() {
    for (module, text, expected) in [
        ("series", "use super::table::METRICS;", "series -> table"),
        ("stack", "use crate::{to_ms, line::record::Record};", "stack -> line"),
        ("line::hdr", "fn f(_: crate::line::record::Record) {}", "line::hdr -> line::record"),
    ] {
        let found = circular_imports(&[the_crate(), vec![(module.into(), text.into())]].concat());
        assert!(found.contains(&expected.to_owned()), "{expected} is not among {found:?}");
    }
}
