//! Hears from V8 which code it has put where, and passes that on to the side thread.

use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crossbeam_channel::Sender;
use napi::sys;

use super::libraries::unsafe_flag;
use super::registry::Registry;
use crate::exchange::code::{AddressSample, CodeEvent, Compiled, Position};
use crate::exchange::live::{Live, SamplerFault};
use crate::host::clock::monotonic;
use crate::host::engine::{DataCallback, ENGINE, Opaque, SamplerApi};
use crate::model::SECOND;
use crate::model::stack::{ANONYMOUS, Frame};

/// V8 announces all existing code at once, before the side thread reads any.
const MOST_WAITING: usize = 1 << 20;
const MOST_CALLERS: usize = 64;
const MOST_REMEMBERED: usize = 8192;
/// A function with more positions than this is a table of data, and keeps its first.
const MOST_POSITIONS: usize = 16_384;
const MOST_UNCLAIMED_POSITIONS: usize = 1 << 19;
/// Larger maps are bundles', which are read from the disk.
const LONGEST_INLINE_MAP: usize = 2 << 20;
/// V8 converts the whole name of a script for each function that it announces, at 4 ms for each MB, and the name of
/// a `data:` module is its source. Past a script's first few events, names longer than any path may take this much of
/// each period.
const FREE_EVENTS: u64 = 4;
const LONGEST_PATH: usize = 4096;
const LONG_NAME_BYTES: usize = 8 << 20;
const LONG_NAME_PERIOD: u64 = 5 * SECOND;
const ENUMERATE_EXISTING: c_int = 1;

static LISTENERS: Registry<CodeListener> = Registry::new();

/// `v8::JitCodeEvent`, which is the same in every tested version.
#[repr(C)]
struct JitCodeEvent {
    event_type: c_int,
    code_type: c_int,
    code_start: usize,
    code_length: usize,
    script: Opaque,
    user_data: *mut Vec<Position>,
    wasm_source_info: Opaque,
    /// A union: a name and its length; an offset and a position; or the address that code has moved to.
    detail: [usize; 3],
    isolate: Opaque,
}

const CODE_ADDED: c_int = 0;
const CODE_MOVED: c_int = 1;
const POSITION_ADDED: c_int = 3;
const POSITIONS_BEGIN: c_int = 4;
const POSITIONS_END: c_int = 5;
const BYTECODE: c_int = 0;
const WASM_CODE: c_int = 2;

#[derive(Clone)]
struct Script {
    file: Arc<str>,
    name_length: usize,
    events: u64,
}

#[derive(Default)]
struct Remembered {
    /// By the code's address. V8 gives positions first, and says whose they are later.
    positions: HashMap<usize, Vec<Position>>,
    position_count: usize,
    scripts: HashMap<c_int, Script>,
    /// When the period began, and the length of all long names in it.
    long_names: (u64, usize),
}

impl Remembered {
    /// Some are never claimed: those that V8 works out later, for an error's stack.
    fn keep_positions(&mut self, start: usize, positions: Vec<Position>) {
        self.take_positions(start);
        if self.positions.len() == MOST_REMEMBERED || self.position_count > MOST_UNCLAIMED_POSITIONS {
            self.positions.clear();
            self.position_count = 0;
        }
        self.position_count += positions.len();
        self.positions.insert(start, positions);
    }

    fn take_positions(&mut self, start: usize) -> Vec<Position> {
        let positions = self.positions.remove(&start).unwrap_or_default();
        self.position_count -= positions.len();
        positions
    }
}

pub struct CodeListener {
    env: sys::napi_env,
    isolate: Opaque,
    api: &'static SamplerApi,
    events: Sender<CodeEvent>,
    sent: Arc<AtomicU64>,
    live: Arc<Live>,
    on_fault: DataCallback,
    /// Never taken by a thread of ours, nor held across a call into V8.
    remembered: Mutex<Remembered>,
}

impl CodeListener {
    /// V8 announces all existing code before this returns.
    ///
    /// # Safety
    /// Call from JavaScript, and [`Self::remove`] on this thread before the isolate or the result goes.
    pub unsafe fn install(
        env: sys::napi_env,
        isolate: Opaque,
        api: &'static SamplerApi,
        (events, sent): (Sender<CodeEvent>, Arc<AtomicU64>),
        live: Arc<Live>,
        on_fault: DataCallback,
    ) -> Result<Box<Self>, &'static str> {
        let listener = Box::new(Self { env, isolate, api, events, sent, live, on_fault, remembered: Mutex::default() });
        let has_room = LISTENERS.insert(isolate.addr(), &raw const *listener);
        has_room.then_some(()).ok_or("too many threads are being sampled")?;
        // SAFETY: as the caller promises.
        unsafe { (api.set_code_event_handler)(isolate, ENUMERATE_EXISTING, on_code_event as Opaque) };
        Ok(listener)
    }

    /// An isolate has one handler. Unless `is_ours`, another may have taken its place, and is left alone.
    ///
    /// # Safety
    /// The isolate must be alive. No collection is under way, since this is its thread.
    pub unsafe fn remove(&self, is_ours: bool) {
        if is_ours {
            // SAFETY: as the caller promises.
            unsafe { (self.api.set_code_event_handler)(self.isolate, 0, null_mut()) };
        }
        LISTENERS.remove(self.isolate.addr());
    }

    fn remembered(&self) -> std::sync::MutexGuard<'_, Remembered> {
        self.remembered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&self, event: CodeEvent) {
        if self.events.len() < MOST_WAITING && self.events.send(event).is_ok() {
            self.sent.fetch_add(1, Ordering::AcqRel);
        } else {
            self.live.set_sampler_fault(SamplerFault::CodeEventsLost);
        }
    }

    /// The handler cannot be removed from inside an event, and the task may have thousands of functions to go.
    unsafe fn pay_for_long_name(&self, length: usize) {
        let (now, (since, spent)) = (monotonic(), &mut self.remembered().long_names);
        if now >= *since + LONG_NAME_PERIOD {
            (*since, *spent) = (now, 0);
        }
        *spent += length;
        if let Some(api) = ENGINE.stacks.as_ref().filter(|_| *spent > LONG_NAME_BYTES) {
            *spent = 0;
            self.live.set_sampler_fault(SamplerFault::LongScriptName);
            // SAFETY: the isolate is alive, and the callback is given no pointer.
            unsafe { (api.request_interrupt)(self.isolate, self.on_fault, null_mut()) };
        }
    }

    unsafe fn handle(&self, event: &mut JitCodeEvent) {
        // SAFETY: V8 hands back the `user_data` that it was given, until the positions end; `detail` is
        // read as the event's type says.
        unsafe {
            match event.event_type {
                CODE_ADDED => {
                    let title = std::ptr::with_exposed_provenance(event.detail[0]);
                    let code = self.describe(event, std::slice::from_raw_parts(title, event.detail[1]));
                    let first_call = self.first_call(event.code_start, &code);
                    self.send(CodeEvent::Added {
                        start: event.code_start,
                        length: event.code_length,
                        code,
                        first_call,
                    });
                }
                CODE_MOVED => self.send(CodeEvent::Moved { from: event.code_start, to: event.detail[0] }),
                // V8 leaves the field uninitialised, and hands back whatever it holds.
                POSITIONS_BEGIN if event.code_type == WASM_CODE => event.user_data = null_mut(),
                POSITIONS_BEGIN => event.user_data = Box::into_raw(Box::default()),
                POSITION_ADDED => {
                    let [offset, in_script] = [event.detail[0], event.detail[1]].map(|number| number as u32);
                    let Some(positions) = event.user_data.as_mut().filter(|all| all.len() < MOST_POSITIONS) else {
                        return;
                    };
                    // A function's entry has the offset -1.
                    let offset = if offset > i32::MAX as u32 { 0 } else { offset };
                    if positions.last().is_none_or(|last| last.in_script != in_script) {
                        positions.push(Position { offset, in_script, ..Position::default() });
                    }
                }
                POSITIONS_END if !event.user_data.is_null() => {
                    self.remembered().keep_positions(event.code_start, *Box::from_raw(event.user_data));
                }
                _ => {}
            }
        }
    }

    unsafe fn first_call(&self, start: usize, code: &Compiled) -> Option<Box<AddressSample>> {
        let Compiled::JavaScript { file, is_bytecode: true, positions, .. } = code else { return None };
        // Code that was compiled before we came has no positions.
        let is_wanted = !positions.is_empty() && Frame { file: Arc::clone(file), ..Frame::default() }.is_own();
        let task_since = self.live.task_start().filter(|_| is_wanted && self.live.features().routes)?;
        unsafe_flag().filter(|flag| flag.load(Ordering::Relaxed) == 0)?;
        let mut callers = [0; MOST_CALLERS];
        // SAFETY: bytecode is announced on the isolate's thread. Neither call allocates on V8's heap.
        let (in_drain, count) = unsafe {
            ((ENGINE.tasks.as_ref()?.is_running_microtasks)(self.isolate), self.api.callers(self.isolate, &mut callers))
        };
        let (at, microtask, callers) = (monotonic(), in_drain.then_some(0), callers[..count].to_vec());
        Some(Box::new(AddressSample {
            at,
            task_since,
            microtask,
            program_counter: start,
            callers,
            ..Default::default()
        }))
    }

    unsafe fn describe(&self, event: &JitCodeEvent, title: &[u8]) -> Compiled {
        let mut positions = self.remembered().take_positions(event.code_start);
        let text = || String::from_utf8_lossy(title).into();
        if event.code_type == WASM_CODE {
            return Compiled::WebAssembly { name: text() };
        }
        if event.script.is_null() {
            let runs_patterns = title.starts_with(b"RegExp") || title.starts_with(b"Builtin:RegExp");
            return if runs_patterns { Compiled::RegExp } else { Compiled::Builtin };
        }
        let is_bytecode = event.code_type == BYTECODE;
        // SAFETY: the script's handle lasts as long as the event, which is on the isolate's thread. V8 has
        // worked out the script's lines for the title, so asking for one allocates nothing.
        unsafe {
            if is_bytecode {
                add_places(&mut positions, |at| (self.api.line_number)(event.script, at as c_int));
            }
            let Script { file, name_length, events } = self.script_of(event.script, title);
            if name_length > LONGEST_PATH && events > FREE_EVENTS {
                self.pay_for_long_name(name_length);
            }
            Compiled::JavaScript { title: text(), file, is_bytecode, positions: positions.into() }
        }
    }

    unsafe fn script_of(&self, script: Opaque, title: &[u8]) -> Script {
        // SAFETY: as in `describe`. Nothing here may allocate on V8's heap: a collection would wait for the
        // lock that V8 holds around this event. Reading a string that was built with `+` allocates, so the
        // script's name is only measured. The map's URL comes from the parser, and is flat.
        unsafe {
            let id = (self.api.script_id)(script);
            if let Some(known) = self.remembered().scripts.get_mut(&id) {
                known.events += 1;
                return known.clone();
            }
            let (title, length) = (String::from_utf8_lossy(title), self.length_of((self.api.script_name)(script)));
            let file: Arc<str> = match file_in_title(&title, length) {
                "" => ANONYMOUS.into(),
                // Such a script's name is its source.
                name if name.starts_with("data:") => "data:".into(),
                name => name.into(),
            };
            let url = (self.api.source_mapping_url)(script);
            if &*file != ANONYMOUS && self.length_of(url) <= LONGEST_INLINE_MAP && self.read(url, 5) == "data:" {
                self.send(CodeEvent::InlineMap { file: Arc::clone(&file), url: self.read(url, LONGEST_INLINE_MAP) });
            }
            let scripts = &mut self.remembered().scripts;
            if scripts.len() == MOST_REMEMBERED {
                scripts.clear();
            }
            scripts.entry(id).or_insert(Script { file, name_length: length, events: 1 }).clone()
        }
    }

    /// In UTF-16 units; zero for what is no string.
    unsafe fn length_of(&self, string: Opaque) -> usize {
        let mut length = 0;
        // SAFETY: a `napi_value` is a `Local`, and Node-API refuses a null one.
        unsafe { sys::napi_get_value_string_latin1(self.env, string.cast(), null_mut(), 0, &mut length) };
        length
    }

    unsafe fn read(&self, string: Opaque, most_bytes: usize) -> String {
        // SAFETY: as in `length_of`; no more than the buffer's length is written.
        unsafe {
            let (mut bytes, mut length) = (vec![0u8; most_bytes.min(3 * self.length_of(string)) + 1], 0);
            let buffer = bytes.as_mut_ptr().cast::<c_char>();
            sys::napi_get_value_string_utf8(self.env, string.cast(), buffer, bytes.len(), &mut length);
            String::from_utf8_lossy(&bytes[..length]).into_owned()
        }
    }
}

/// The script's name, of `length` UTF-16 units, from `JS:~function name:line:column`. Node 18 gives no column,
/// and a script that was compiled before we came is `Script:~name`.
fn file_in_title(title: &str, length: usize) -> &str {
    fn without_number(text: &str) -> Option<&str> {
        text.rsplit_once(':').filter(|(_, number)| number.parse::<i32>().is_ok()).map(|(rest, _)| rest)
    }
    fn after_space(text: &str, length: usize) -> Option<&str> {
        let ends = text.rmatch_indices(' ').map(|(at, _)| &text[at + 1..]);
        ends.into_iter().find(|end| end.encode_utf16().count() == length)
    }
    if length == 0 {
        return "";
    }
    let rest = title.split_once(':').map_or(title, |(_, rest)| rest).trim_start_matches(['~', '^', '+', '*']);
    let without_line = without_number(rest);
    let mut places = [without_line.and_then(without_number), without_line].into_iter().flatten();
    places.find_map(|text| after_space(text, length)).unwrap_or_else(|| {
        // Unless it is the name alone, V8 has cut the title short.
        let is_whole = rest.encode_utf16().count() == length;
        rest.split_once(' ').filter(|_| !is_whole && !rest.starts_with("data:")).map_or(rest, |(_, name)| name)
    })
}

/// Gives each position its line and column. Node 18 can be asked for lines only, so the start of a line is searched for.
fn add_places(positions: &mut [Position], line_at: impl Fn(u32) -> c_int) {
    let mut order: Vec<usize> = (0..positions.len()).collect();
    order.sort_unstable_by_key(|&index| positions[index].in_script);
    let (mut line, mut line_start, mut previous) = (-1, 0, None);
    for index in order {
        let at = positions[index].in_script;
        let found = line_at(at);
        if std::mem::replace(&mut line, found) != found {
            // The line starts after `low`, if there is one, and at or before `line_start`.
            let mut low = previous.or_else(|| at.checked_sub(128).filter(|&near| line_at(near) != line));
            line_start = at;
            while let from = low.map_or(0, |low| low + 1)
                && from < line_start
            {
                let middle = from.midpoint(line_start);
                if line_at(middle) == line { line_start = middle } else { low = Some(middle) }
            }
        }
        (positions[index].line, positions[index].column) = (line.saturating_add(1).max(0) as u32, at - line_start + 1);
        previous = Some(at);
    }
}

/// Moves are announced from V8's GC threads, while the isolate's own waits for them.
unsafe extern "C" fn on_code_event(event: *mut JitCodeEvent) {
    // SAFETY: the event is V8's own, writable, local. A listener is removed by its isolate's thread
    // before it goes, and that thread is inside V8 now, since Node compiles no JavaScript on another.
    unsafe {
        let Some(listener) = LISTENERS.get((*event).isolate.addr()).as_ref() else { return };
        if catch_unwind(AssertUnwindSafe(|| listener.handle(&mut *event))).is_err() {
            listener.live.set_sampler_fault(SamplerFault::CodeEventsLost);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_in_every_form_of_title() {
        for file in ["/app/a.js", "/my app/b c.js", "node:fs", "/é/😀.js", "job:12", "7"] {
            let length = file.encode_utf16().count();
            for (before, after) in
                [("JS:~get x ", ":3:14"), ("LazyCompile:*f ", ":3"), ("Eval:~ ", ":1:1"), ("Script:~", "")]
            {
                assert_eq!(file_in_title(&format!("{before}{file}{after}"), length), file);
            }
        }
        assert_eq!(file_in_title("JS:~f :1:1", 0), "");
        assert_eq!(file_in_title("JS:~f /cut/sho", 900), "/cut/sho");
        assert_eq!(file_in_title("Script:~data:text/javascript,let secr", 900), "data:text/javascript,let secr");
    }

    #[test]
    fn places_are_those_of_counting_through_the_script() {
        let mut random = fastrand::Rng::with_seed(1);
        for line_length in [3, 40, 5000] {
            let script: Vec<bool> = (0..4000).map(|_| random.u32(..line_length) == 0).collect();
            let breaks_before = |at: u32| script[..at as usize].iter().filter(|&&is_break| is_break).count();
            let position = |_| Position { in_script: random.u32(..4000), ..Position::default() };
            let mut positions: Vec<_> = (0..50).map(position).collect();
            add_places(&mut positions, |at| breaks_before(at) as c_int);
            for Position { in_script, line, column, .. } in positions {
                let in_line = script[..in_script as usize].iter().rev().take_while(|&&is_break| !is_break).count();
                assert_eq!((line as usize, column as usize), (breaks_before(in_script) + 1, in_line + 1));
            }
        }
    }
}
