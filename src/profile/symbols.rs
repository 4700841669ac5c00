//! Turns addresses into stacks. An address names only the function whose code it is in. Its line, and
//! the functions that were inlined there, come from V8's tables of positions or are learned from interrupts.

use std::collections::HashMap;
use std::sync::Arc;

use super::code_map::{Code, CodeMap, Function, Kind};
use crate::exchange::code::{AddressSample, FrameAddresses, Position};
use crate::exchange::message::Capture;
use crate::model::stack::{ANONYMOUS, Frame, FunctionId, Place, Site, WASM};

/// A deeper stack keeps this many frames of each end.
const KEPT_OF_EACH_END: usize = 160;
/// Each cache starts afresh at this size.
const MOST_CACHED: usize = 8192;
/// An interrupt never lands inside a native call, so the address of one cannot be learned. Those of its callers can.
const MOST_TRIES_TO_LEARN: u8 = 2;
/// The outermost frames of a native stack say what Node was doing. Each takes a slow search to name.
const NATIVE_FRAMES_NAMED: usize = 16;
const NATIVE_FILE: &str = "node:native";
/// Stands inside a function whose time may be that of another, which V8 has inlined and gives no table for.
const MAY_BE_INLINED: &str = "(inlined or native code)";

/// A JavaScript frame on the machine's stack: its code, and the offset into it.
pub type Located = (Arc<Code>, u32);

/// A sample whose addresses have been looked up, and so no longer depend on where code lies.
#[derive(Default)]
pub struct LocatedSample {
    pub frames: Vec<Located>,
    pub in_regexp: bool,
    /// Some address was in no code that V8 has announced.
    pub has_unknown: bool,
}

/// What an interrupt showed.
#[derive(Default)]
pub struct Lesson {
    /// The innermost machine frame's code, and its sites.
    pub innermost: Option<(u64, Vec<Arc<Site>>)>,
    /// The function of a stack that had only one machine frame.
    pub outermost: Option<FunctionId>,
    /// The innermost frames were where the code events had said.
    pub fits: bool,
}

#[derive(Default)]
struct Address {
    /// Innermost first.
    sites: Vec<Arc<Site>>,
    is_learned: bool,
    tries: u8,
}

#[derive(Default)]
pub struct Symbols {
    pub code: CodeMap,
    addresses: HashMap<(u64, u32), Address>,
    sites: HashMap<(FunctionId, Place), Arc<Site>>,
    native_names: HashMap<usize, Option<Arc<str>>>,
}

fn bounded<K, V>(cache: &mut HashMap<K, V>) -> &mut HashMap<K, V> {
    if cache.len() >= MOST_CACHED {
        cache.clear();
    }
    cache
}

fn index_before(positions: &[Position], end: u32) -> Option<usize> {
    positions.partition_point(|position| position.offset < end).checked_sub(1)
}

impl Symbols {
    pub fn locate(&mut self, sample: &AddressSample) -> LocatedSample {
        let mut located = LocatedSample::default();
        let (counter, leaf_caller) = (self.code.find(sample.program_counter), self.code.find(sample.leaf_returns_to));
        // A builtin with no frame of its own hides its caller from V8's walk.
        let hidden = leaf_caller.filter(|(code, _)| {
            counter.as_ref().is_some_and(|(code, _)| matches!(code.kind, Kind::Builtin))
                && matches!(code.kind, Kind::Plain(_) | Kind::Optimized(..))
                && sample.callers.first() != Some(&sample.leaf_returns_to)
        });
        // A return address is just past its call, so the counter is moved past its instruction likewise.
        let innermost = counter.map(|(code, offset)| (code, offset + 1)).into_iter().chain(hidden).map(Some);
        let (inner, rest) = sample.callers.split_at(sample.callers.len().min(KEPT_OF_EACH_END));
        let callers = inner.iter().chain(&rest[rest.len().saturating_sub(KEPT_OF_EACH_END)..]);
        for found in innermost.chain(callers.map(|&address| self.code.find(address))) {
            match found {
                Some(frame) if frame.0.function().is_some() => located.frames.push(frame),
                Some((code, _)) => located.in_regexp |= located.frames.is_empty() && matches!(code.kind, Kind::RegExp),
                None => located.has_unknown = true,
            }
        }
        located
    }

    /// The addresses that V8's own walk would have given. The interpreter is a builtin.
    pub fn callers_among(&mut self, frames: &[FrameAddresses]) -> Vec<usize> {
        let address = |frame: &FrameAddresses| {
            let is_builtin = matches!(self.code.find(frame.returns_to)?.0.kind, Kind::Builtin);
            let is_bytecode = |(code, _): Located| matches!(code.kind, Kind::Bytecode(_));
            let is_interpreted = is_builtin && self.code.find(frame.in_bytecode).is_some_and(is_bytecode);
            Some(if is_interpreted { frame.in_bytecode } else { frame.returns_to })
        };
        frames.iter().filter_map(address).collect()
    }

    /// `interrupted` is the innermost machine frame of an interrupt that followed at once, with its sites.
    pub fn sites(&mut self, frames: &[Located], interrupted: Option<&(u64, Vec<Arc<Site>>)>) -> Vec<Arc<Site>> {
        let mut sites = Vec::with_capacity(frames.len() + 4);
        for (code, offset) in frames {
            let is_innermost = sites.is_empty();
            let address = self.address(code, *offset);
            // An interrupt lands only at a loop or a call, so it stands for the sample only where V8's table agrees.
            let agrees = |seen: &[Arc<Site>]| match &code.kind {
                Kind::Optimized(_, positions) => positions.is_empty() || seen[0].function == address.sites[0].function,
                kind => matches!(kind, Kind::Plain(_)),
            };
            match interrupted.filter(|(serial, seen)| is_innermost && *serial == code.serial && agrees(seen)) {
                Some((_, seen)) if !address.is_learned => sites.extend_from_slice(seen),
                _ => sites.extend_from_slice(&address.sites),
            }
        }
        sites
    }

    /// Whether an interrupt might show functions that were inlined into these frames.
    pub fn may_hide_inlined(&mut self, frames: &[Located]) -> bool {
        let mut may =
            frames.first().is_some_and(|(code, _)| matches!(&code.kind, Kind::Optimized(_, p) if p.is_empty()));
        for (depth, (code, offset)) in frames.iter().enumerate().take(Capture::MAX_FRAMES / 2) {
            let address = self.address(code, *offset);
            let is_untabled = matches!(&code.kind, Kind::Optimized(_, table) if table.is_empty());
            let may_try = address.tries < MOST_TRIES_TO_LEARN || (depth > 0 && is_untabled);
            if code.is_optimized() && !address.is_learned && may_try {
                (address.tries, may) = (address.tries.saturating_add(1), true);
            }
        }
        may
    }

    /// Lines up an interrupt's two views of one stack, and keeps what they show about each address.
    pub fn learn(&mut self, capture: &Capture) -> Lesson {
        let (frames, mut lesson) = (capture.frames(), Lesson::default());
        let (mut rest, mut follows_unknown) = (&frames[..], false);
        for &address in capture.addresses() {
            let Some((code, offset)) = self.code.find(address) else {
                follows_unknown = true;
                continue;
            };
            let Some(function) = code.function() else { continue };
            // An interrupt has other names for WebAssembly, and for asm.js, so there is nothing to line up.
            if &*function.file == WASM {
                (follows_unknown, lesson.fits) = (true, lesson.fits || lesson.innermost.is_none());
                continue;
            }
            let Some(at) = rest.iter().position(|frame| is_in(frame, function)) else {
                let is_innermost = lesson.innermost.is_none() && !follows_unknown;
                lesson.fits |= is_innermost && rest.iter().any(|frame| may_be_renamed(frame, function));
                break;
            };
            let inlined = if code.is_optimized() { &rest[..at] } else { &[] };
            if !std::mem::take(&mut follows_unknown) || inlined.is_empty() {
                let mut sites: Vec<_> = inlined.iter().map(|frame| self.site_of_frame(frame)).collect();
                sites.push(self.named_site(function, &rest[at]));
                // The frame of a function that is only being entered has no address yet.
                lesson.fits |= lesson.innermost.is_none() && at <= inlined.len() + 1;
                lesson.outermost = (lesson.innermost.is_none() && at + 1 == frames.len()).then_some(function.id);
                lesson.innermost.get_or_insert_with(|| (code.serial, sites.clone()));
                let learned = Address { sites, is_learned: true, tries: 0 };
                bounded(&mut self.addresses).insert((code.serial, offset), learned);
            }
            rest = &rest[at + 1..];
        }
        lesson.fits |= capture.addresses().is_empty() || frames.len() == 1 || &*frames[0].file == WASM;
        lesson
    }

    /// Node's own C++ functions below the loop, for time with no JavaScript above it.
    pub fn native_sites(&mut self, callers: &[usize], name: impl Fn(usize) -> Option<String>) -> Vec<Arc<Site>> {
        let mut names: Vec<Arc<str>> = Vec::new();
        for &address in callers.iter().rev().take(NATIVE_FRAMES_NAMED) {
            match bounded(&mut self.native_names).entry(address).or_insert_with(|| name(address).map(Into::into)) {
                Some(name) if &**name == "uv_run" => names.clear(),
                Some(name) if name.starts_with("node::") => names.push(Arc::clone(name)),
                _ => {}
            }
        }
        if names.is_empty() {
            names.push("(native code)".into());
        }
        names.into_iter().rev().map(|name| self.native_site(name)).collect()
    }

    fn native_site(&mut self, function: Arc<str>) -> Arc<Site> {
        self.site_of_frame(&Frame { function, file: NATIVE_FILE.into(), line: 0, column: 0 })
    }

    pub fn site_of_frame(&mut self, frame: &Frame) -> Arc<Site> {
        let place = (frame.line, frame.column);
        if let Some(function) = self.code.function_at(&frame.function, &frame.file, place) {
            return self.named_site(&function, frame);
        }
        let key = (FunctionId::new(&frame.function, &frame.file, (0, 0)), place);
        Arc::clone(bounded(&mut self.sites).entry(key).or_insert_with(|| Site::of_frame(frame.clone())))
    }

    /// An interrupt also knows a name that was given at run time, and the `sourceURL` of a script with no name.
    fn named_site(&mut self, function: &Function, frame: &Frame) -> Arc<Site> {
        let key = (function.id, (frame.line, frame.column));
        if self.sites.get(&key).is_none_or(|site| site.generated != *frame) {
            bounded(&mut self.sites).insert(key, Site::new(function.id, function.start, frame.clone()));
        }
        Arc::clone(&self.sites[&key])
    }

    fn site(&mut self, function: &Function, (line, column): Place) -> Arc<Site> {
        let frame = || Frame { function: Arc::clone(&function.name), file: Arc::clone(&function.file), line, column };
        let site = bounded(&mut self.sites).entry((function.id, (line, column)));
        Arc::clone(site.or_insert_with(|| Site::new(function.id, function.start, frame())))
    }

    fn address(&mut self, code: &Code, offset: u32) -> &mut Address {
        if !self.addresses.contains_key(&(code.serial, offset)) {
            let sites = self.sites_from_tables(code, offset);
            bounded(&mut self.addresses).insert((code.serial, offset), Address { sites, ..Address::default() });
        }
        self.addresses.entry((code.serial, offset)).or_default()
    }

    /// Where no table has the position, a frame is at its function's start.
    fn sites_from_tables(&mut self, code: &Code, offset: u32) -> Vec<Arc<Site>> {
        let Some(function) = code.function() else { return Vec::new() };
        let (place, inlined) = match &code.kind {
            Kind::Bytecode(_) => {
                let at = index_before(&function.positions, offset + 1).map(|index| &function.positions[index]);
                (at.map(|at| (at.line, at.column)), None)
            }
            Kind::Optimized(_, table) => {
                let index = index_before(table, offset);
                match index.and_then(|index| function.place_in_script(table[index].in_script)) {
                    Some(place) => (Some(place), None),
                    None => (None, index.and_then(|index| self.code.inlined_at(function, table, index))),
                }
            }
            _ => (None, None),
        };
        let inner = match &code.kind {
            Kind::Optimized(_, table) if table.is_empty() => Some(self.native_site(MAY_BE_INLINED.into())),
            _ => inlined.map(|(function, place)| self.site(&function, place)),
        };
        inner.into_iter().chain([self.site(function, place.unwrap_or(function.start))]).collect()
    }
}

fn is_in(frame: &Frame, function: &Function) -> bool {
    let place = (frame.line, frame.column);
    let by_name = frame.function == function.name;
    // V8 cuts a very long name elsewhere than an interrupt does, which leaves room for a character and a zero.
    let is_cut = frame.file.len() + 5 > Capture::FILE_BYTES;
    (frame.file == function.file || is_cut || &*function.file == ANONYMOUS)
        && match &*function.positions {
            [] => place == function.start || (place > function.start && (by_name || &*function.name == ANONYMOUS)),
            _ => function.has_place(place) || (by_name && function.may_be_entered_at(place)),
        }
}

/// A name that was given at run time is in no code event, so only a table of positions can contradict this frame.
fn may_be_renamed(frame: &Frame, function: &Function) -> bool {
    let place = (frame.line, frame.column);
    let is_unlisted = (function.positions.is_empty() && place >= function.start) || function.may_be_entered_at(place);
    (frame.file == function.file || &*function.file == ANONYMOUS) && is_unlisted
}
