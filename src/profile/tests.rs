//! From code events and addresses to stacks.

use super::code_map::CodeMap;
use super::symbols::Symbols;
use crate::exchange::code::{AddressSample, Compiled, Position};
use crate::exchange::message::Capture;

/// Each position is an offset and a place in the script, which also serves as its line.
fn javascript(title: &str, file: &str, positions: &[(u32, u32)]) -> Compiled {
    let position = |&(offset, in_script)| Position { offset, in_script, line: in_script, column: 1 };
    let positions = positions.iter().map(position).collect();
    Compiled::JavaScript { title: title.into(), file: file.into(), is_bytecode: title.contains(":~"), positions }
}

/// `outer` is at 100 as bytecode and at 1000 optimized, with `inner` inlined.
fn program(optimized: &str, positions: &[(u32, u32)]) -> Symbols {
    let mut symbols = Symbols::default();
    symbols.code.add(100, 50, javascript("JS:~outer a.js:10:1", "a.js", &[(0, 11), (8, 12)]));
    symbols.code.add(200, 50, javascript("JS:~inner a.js:20:1", "a.js", &[(0, 21)]));
    symbols.code.add(300, 50, javascript("JS:^inner a.js:20:1", "a.js", &[]));
    symbols.code.add(1000, 500, javascript(optimized, "a.js", positions));
    symbols.code.add(5000, 50, Compiled::Builtin);
    symbols.code.add(6000, 50, Compiled::RegExp);
    symbols
}

fn stack(symbols: &mut Symbols, program_counter: usize, leaf_returns_to: usize, callers: &[usize]) -> String {
    let sample =
        AddressSample { program_counter, leaf_returns_to, callers: callers.into(), ..AddressSample::default() };
    let located = symbols.locate(&sample);
    let frames = symbols.sites(&located.frames, None);
    let frames = frames.iter().map(|site| format!("{}@{}", site.generated.function, site.generated.line));
    located.in_regexp.then(|| "regexp".to_owned()).into_iter().chain(frames).collect::<Vec<_>>().join(" ")
}

#[test]
fn titles_give_the_name_and_the_start_on_every_version() {
    for (title, file, name, start, is_optimized) in [
        ("JS:*'get a b /my app/x.js:3:9", "/my app/x.js", "get a b", (3, 9), true),
        ("JS:o+open /x.js:3:9", "/x.js", "open", (3, 9), true),
        ("JS:open /x.js:3:9", "/x.js", "open", (3, 9), false),
        ("LazyCompile:^f file:///x.mjs:7", "file:///x.mjs", "f", (7, 0), false),
        ("Script:^ /x.js", "/x.js", "<anonymous>", (1, 0), false),
        ("JS:^validate :2:5", "<anonymous>", "validate", (2, 5), false),
    ] {
        let mut map = CodeMap::default();
        map.add(100, 10, javascript(title, file, &[]));
        let (code, _) = map.find(100).unwrap();
        let function = code.function().unwrap();
        assert_eq!((&*function.name, function.start, code.is_optimized()), (name, start, is_optimized), "{title}");
    }
}

#[test]
fn code_moves_and_new_code_takes_over_the_addresses_of_old() {
    let mut symbols = program("JS:*outer a.js:10:1", &[]);
    assert_eq!(stack(&mut symbols, 0, 0, &[200, 107, 108, 150]), "inner@21 outer@11 outer@12");
    symbols.code.relocate(200, 140);
    assert_eq!(stack(&mut symbols, 0, 0, &[200, 107, 140]), "inner@21");
}

#[test]
fn the_innermost_function_is_found_at_the_counter_behind_a_builtin_and_never_in_a_pattern() {
    let mut symbols = program("JS:*outer a.js:10:1", &[]);
    assert_eq!(stack(&mut symbols, 310, 0, &[108]), "inner@20 outer@12");
    assert_eq!(stack(&mut symbols, 5000, 310, &[108]), "inner@20 outer@12");
    assert_eq!(stack(&mut symbols, 5000, 310, &[310, 108]), "inner@20 outer@12");
    assert_eq!(stack(&mut symbols, 6000, 310, &[108]), "regexp outer@12");
}

#[test]
fn an_inlined_function_is_found_in_v8s_table_or_learned_from_an_interrupt() {
    let mut symbols = program("JS:*outer a.js:10:1", &[(10, 21), (90, 12)]);
    assert_eq!(stack(&mut symbols, 0, 0, &[1090]), "inner@21 outer@10");
    assert_eq!(stack(&mut symbols, 0, 0, &[1091]), "outer@12");

    let (mut symbols, mut capture) = (program("JS:+outer a.js:10:1", &[]), Capture::new(0, 0));
    assert_eq!(stack(&mut symbols, 0, 0, &[1090]), "(inlined or native code)@0 outer@10");
    capture.push(b"inner", b"a.js", 21, 1);
    capture.push(b"outer", b"a.js", 12, 1);
    (capture.addresses[0], capture.address_count) = (1090, 1);
    assert!(symbols.learn(&capture).fits);
    assert_eq!(stack(&mut symbols, 0, 0, &[1090]), "inner@21 outer@12");

    // Code that was never announced, as when another addon has taken the events.
    capture.addresses[0] = 9000;
    assert!(!symbols.learn(&capture).fits);
}

#[test]
fn of_two_files_with_a_position_at_one_offset_the_inlined_one_is_told_by_its_other_positions() {
    for (nearby, expected) in [(55, "parse@50 "), (58, "sign@50 "), (53, ""), (900, "")] {
        let mut symbols = program("JS:*outer a.js:10:1", &[(10, nearby), (20, 50), (90, 12)]);
        for (at, name, own) in [(2000, "parse", 55), (3000, "sign", 58)] {
            let file = format!("{name}.js");
            symbols.code.add(
                at,
                50,
                javascript(&format!("JS:~{name} {file}:49:1"), &file, &[(0, 50), (4, own), (8, 60)]),
            );
            symbols.code.add(at + 100, 50, javascript(&format!("JS:^{name} {file}:49:1"), &file, &[]));
        }
        assert_eq!(stack(&mut symbols, 0, 0, &[1090]), format!("{expected}outer@10"), "{nearby}");
    }
}

#[test]
fn a_function_of_another_file_is_not_named_against_the_nearby_positions() {
    for (nearby, expected) in [(53, "outer@10"), (900, "parse@50 outer@10")] {
        let mut symbols = program("JS:*outer a.js:10:1", &[(10, nearby), (20, 50), (90, 12)]);
        symbols.code.add(2000, 50, javascript("JS:~parse b.js:49:1", "b.js", &[(0, 50), (8, 60)]));
        symbols.code.add(2100, 50, javascript("JS:^parse b.js:49:1", "b.js", &[]));
        assert_eq!(stack(&mut symbols, 0, 0, &[1090]), expected);
    }
}

#[test]
fn code_that_is_announced_again_keeps_its_positions() {
    let mut symbols = program("JS:*outer a.js:10:1", &[(10, 21), (90, 12)]);
    symbols.code.add(100, 50, javascript("JS:~outer a.js:10:1", "a.js", &[]));
    symbols.code.add(200, 50, javascript("JS:~inner a.js:20:1", "a.js", &[]));
    symbols.code.add(1000, 500, javascript("JS:*outer a.js:10:1", "a.js", &[]));
    assert_eq!(stack(&mut symbols, 0, 0, &[1090, 108]), "inner@21 outer@10 outer@12");

    symbols.code.add(100, 50, javascript("JS:~other a.js:30:1", "a.js", &[]));
    symbols.code.add(1000, 500, javascript("JS:+outer a.js:10:1", "a.js", &[]));
    assert_eq!(stack(&mut symbols, 0, 0, &[1090, 108]), "(inlined or native code)@0 outer@10 other@30");
}

#[test]
fn an_interrupt_at_the_entry_of_a_function_fits_though_node_18_gives_it_no_column() {
    for (line, fits) in [(30, true), (29, false)] {
        let (mut symbols, mut capture) = (program("JS:*outer a.js:10:1", &[]), Capture::new(0, 0));
        symbols.code.add(400, 50, javascript("LazyCompile:~entered a.js:30", "a.js", &[(0, 31)]));
        capture.push(b"entered", b"a.js", line, 17);
        capture.push(b"outer", b"a.js", 12, 1);
        (capture.addresses[0], capture.addresses[1], capture.address_count) = (400, 108, 2);
        assert_eq!(symbols.learn(&capture).fits, fits);
    }
}

#[test]
fn a_name_from_run_time_does_not_contradict_a_function_without_positions() {
    for (file, line, fits) in [("a.js", 30, true), ("a.js", 33, true), ("a.js", 29, false), ("b.js", 33, false)] {
        let (mut symbols, mut capture) = (program("JS:*outer a.js:10:1", &[]), Capture::new(0, 0));
        symbols.code.add(400, 50, javascript("JS:~get a.js:30:1", "a.js", &[]));
        capture.push(b"get performance", file.as_bytes(), line, 1);
        capture.push(b"outer", b"a.js", 12, 1);
        (capture.addresses[0], capture.addresses[1], capture.address_count) = (400, 108, 2);
        assert_eq!(symbols.learn(&capture).fits, fits, "{file}:{line}");
    }
}

#[test]
fn code_that_is_generated_without_end_takes_bounded_memory_and_leaves_the_applications_alone() {
    let mut symbols = program("JS:*outer a.js:10:1", &[]);
    let mut generate = |indices: std::ops::Range<usize>| {
        let add = |index| {
            let file = if index % 2 == 0 { format!("template{index}.js") } else { "<anonymous>".into() };
            symbols.code.add(
                10_000 + index * 10,
                10,
                javascript(&format!("JS:~f{index} :{index}:1"), &file, &[(0, 1); 40]),
            );
        };
        allocation_counter::measure(|| indices.for_each(add)).bytes_current
    };
    let (first, second) = (generate(0..100_000), generate(100_000..200_000));
    assert!(first < 48 << 20 && second < 12 << 20, "{first} {second}");
    assert_eq!(stack(&mut symbols, 0, 0, &[2_009_990, 108]), "f199999@1 outer@12");
}
