//! Folded stacks, as flamegraph.pl reads them: frames from the outermost, joined by `;`, and then microseconds.

use super::stacks::{Function, Stacks, to_microseconds};

/// The format has no escapes, and the file may be printed.
fn frame_text(Function { name, file, line, .. }: &Function) -> String {
    let text = match line {
        _ if file.is_empty() => name.clone(),
        0 => format!("{name} ({file})"),
        _ => format!("{name} ({file}:{line})"),
    };
    text.replace(|character: char| character.is_control() || ";\u{2028}\u{2029}".contains(character), "\u{fffd}")
}

pub fn encode(stacks: &Stacks) -> Vec<u8> {
    let frames: Vec<_> = stacks.functions.iter().map(frame_text).collect();
    let mut text = String::new();
    for alike in stacks.all.chunk_by(|a, b| a.functions().eq(b.functions())) {
        let path: Vec<&str> = alike[0].functions().map(|function| &*frames[function]).collect();
        let time = alike.iter().map(|stack| stack.time).fold(0, u64::saturating_add);
        text += &format!("{} {}\n", path.join(";"), to_microseconds(time));
    }
    text.into_bytes()
}
