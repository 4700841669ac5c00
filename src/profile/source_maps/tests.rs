use std::fs;
use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::model::stack::Frame;
use crate::probe::fake::seeded;

/// Line 1, column 1 of the script is line 3, column 5 of `../src/a.ts`.
const MAP: &str = r#"{"version":3,"sources":["../src/a.ts"],"names":[],"mappings":"AAEI"}"#;

fn frame(file: &Path, line: u32, column: u32) -> Frame {
    Frame { function: "f".into(), file: file.to_str().unwrap().into(), line, column }
}

/// The position that a frame at the start of a script with this comment and map is shown at.
fn shown(comment: &str, map: &str) -> (String, u32, u32) {
    let root = tempfile::tempdir().unwrap();
    let script = root.path().join("dist/a.js");
    fs::create_dir(root.path().join("dist")).unwrap();
    fs::write(&script, format!("f()\n{comment}")).unwrap();
    fs::write(root.path().join("dist/a b.map"), map).unwrap();
    let sites = [Site::of_frame(frame(&script, 1, 1))];
    apply(&sites);
    assert!(wait(Duration::from_secs(60)));
    let Frame { file, line, column, .. } = sites[0].frame();
    (file.replace(root.path().to_str().unwrap(), ""), *line, *column)
}

#[test]
fn a_map_is_found_beside_the_script_inside_it_and_in_sections() {
    use base64::Engine;
    let original = ("/src/a.ts".to_owned(), 3, 5);
    let beside = "//# sourceMappingURL=old.map\n//# sourceMappingURL=a%20b.map\r\n";
    assert_eq!(shown(beside, MAP), original);
    assert_eq!(shown(beside, &format!("\u{feff}{MAP}")), original);
    let sections = format!(r#"{{"version":3,"sections":[{{"offset":{{"line":0,"column":0}},"map":{MAP}}}]}}"#);
    assert_eq!(shown(beside, &sections), original);
    let encoded = base64::engine::general_purpose::STANDARD.encode(MAP);
    assert_eq!(
        shown(&format!("//# sourceMappingURL=data:application/json;charset=utf-8;base64,{encoded}"), ""),
        original
    );
}

#[test]
fn a_missing_bad_or_oversized_map_leaves_the_generated_position() {
    let generated = ("/dist/a.js".to_owned(), 1, 1);
    for url in ["absent.map", ".", "data:,", ""] {
        assert_eq!(shown(&format!("//# sourceMappingURL={url}"), MAP), generated, "{url}");
    }
    let too_many = format!("AAEI{}", ",A".repeat(3_000_000));
    for mappings in ["AAAF", "AAFA", "AEAA", ";AAEI", "!", "", &too_many] {
        assert_eq!(shown("//# sourceMappingURL=a%20b.map", &MAP.replace("AAEI", mappings)), generated);
    }
}

#[test]
fn the_cache_forgets_the_oldest_scripts() {
    let mut cache = Cache::default();
    (0..CACHE_SCRIPTS + 1).for_each(|script| cache.insert(&script.to_string(), None));
    assert!(cache.get("0").is_none() && cache.get("1").is_some());
    cache.0[5].2 = CACHE_BYTES;
    cache.insert("new", Map::decode(MAP.as_bytes(), "file:///a".parse().unwrap()).map(Arc::new));
    assert!(cache.get("6").is_none() && cache.get("7").is_some() && cache.get("new").is_some());
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn no_mappings_give_an_impossible_position(mappings in "[A-Hg-k/,;]{0,24}", line in 0..4u32, column in 0..9u32) {
        let map = Map::decode(MAP.replace("AAEI", &mappings).as_bytes(), "file:///a".parse().unwrap());
        if let Some(original) = map.and_then(|map| map.original(&Site::of_frame(frame(Path::new("/a"), line, column)))) {
            prop_assert!((1..=i32::MAX as u32).contains(&original.line.max(original.column)));
        }
    }
}

#[test]
fn a_minified_function_gets_the_name_of_its_definition_and_not_of_a_namesake() {
    let script = "\"é😀\";function e(e){e.x}var t=e=>e;e=1;x.e=function(){}";
    let mut builder = sourcemap::SourceMapBuilder::new(None);
    for (column, name) in [(15, "rank"), (17, "feed"), (20, "feed"), (28, "count"), (30, "tag"), (35, "other")] {
        builder.add(0, column, 0, 0, Some("a.ts"), Some(name), false);
    }
    let map = builder.into_sourcemap();
    let definitions = names::Definitions::find(&map, script);
    let name = |generated, column| definitions.original(generated, (1, column)).and_then(|name| map.get_name(name));
    assert_eq!(
        [name("e", 17), name("e", 23), name("e", 40), name("t", 31)],
        ["rank", "rank", "rank", "count"].map(Some)
    );
    assert_eq!([name("e", 3), name("x", 45)], [None, None]);
}
