//! What the formats share: each function once, under the name that it is shown by.

use std::collections::HashMap;
use std::sync::Arc;

use crate::profile::{GARBAGE_COLLECTOR, Labels, TimedProfile};
use crate::shorten;
use crate::stack::{ANONYMOUS, Frame, FunctionId, Site};

/// Without such a root, a function whose callers were folded away would pass for a callback.
const CALLERS_NOT_KEPT: &str = "(callers not kept)";
const NOT_KEPT: &str = "(stack not kept)";

pub struct Function {
    pub name: String,
    pub file: String,
    /// Where it begins. Where that is unknown, as in a mapped source, the first place at which it was seen.
    pub line: u32,
    pub column: u32,
}

impl Function {
    pub fn is_anonymous(&self) -> bool {
        self.name == ANONYMOUS
    }
}

pub struct Stack<'a> {
    /// Outermost first: a function's index, and the line in it.
    pub frames: Vec<(usize, u32)>,
    pub labels: &'a Labels,
    pub time: u64,
}

#[derive(Default)]
pub struct Stacks<'a> {
    pub functions: Vec<Function>,
    /// The collector's first, then in the order of their functions, so that those with the same callers are neighbours.
    pub all: Vec<Stack<'a>>,
    indexes: HashMap<(FunctionId, Arc<str>), usize>,
}

impl<'a> Stacks<'a> {
    pub fn of(profile: &'a TimedProfile) -> Self {
        let mut stacks = Self::default();
        let [callers_not_kept, not_kept] = [CALLERS_NOT_KEPT, NOT_KEPT]
            .map(|name| Site::of_frame(Frame { function: name.into(), ..Frame::default() }));
        for sample in profile.samples.iter().filter(|sample| sample.time > 0) {
            let root =
                if sample.sites.is_empty() { Some(&not_kept) } else { sample.is_folded.then_some(&callers_not_kept) };
            let frames = root.into_iter().chain(sample.sites.iter().rev()).map(|site| stacks.frame(site)).collect();
            stacks.all.push(Stack { frames, labels: &sample.labels, time: sample.time });
        }
        // Readers of .cpuprofile charge a collection to the stack before it.
        let is_code = |stack: &Stack| stacks.functions[stack.frames[0].0].name != GARBAGE_COLLECTOR;
        stacks.all.sort_by(|a, b| is_code(a).cmp(&is_code(b)).then_with(|| a.functions().cmp(b.functions())));
        stacks
    }

    fn frame(&mut self, site: &Site) -> (usize, u32) {
        let shown = site.frame();
        let knows_start = site.start != (0, 0) && *shown == site.generated;
        let (line, column) = if knows_start { site.start } else { (shown.line, shown.column) };
        let index = *self.indexes.entry((site.key(), Arc::clone(&shown.file))).or_insert_with(|| {
            let [name, file] = [&shown.function, &shown.file].map(|text| shorten::name(text).into_owned());
            self.functions.push(Function { name, file, line, column });
            self.functions.len() - 1
        });
        let function = &mut self.functions[index];
        if line > 0 && (function.line == 0 || line < function.line) {
            (function.line, function.column) = (line, column);
        }
        (index, shown.line)
    }
}

impl Stack<'_> {
    pub fn functions(&self) -> impl Iterator<Item = usize> {
        self.frames.iter().map(|&(function, _)| function)
    }
}

pub fn to_microseconds(nanoseconds: u64) -> u64 {
    nanoseconds.saturating_add(500) / 1000
}
