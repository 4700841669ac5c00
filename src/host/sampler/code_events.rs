//! Hears from V8 which code it has put where, and passes that on to the side thread.

use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crossbeam_channel::Sender;
use napi::sys;

use super::registry::Registry;
use crate::host::engine::{Opaque, SamplerApi};
use crate::model::code::{CodeEvent, Compiled, Position};
use crate::model::stack::ANONYMOUS;

/// V8 announces all existing code at once, before the side thread reads any.
const MOST_WAITING: usize = 1 << 20;
const MOST_REMEMBERED: usize = 8192;
/// A function with more positions than this is a table of data, and keeps its first.
const MOST_POSITIONS: usize = 16_384;
const LONGEST_FILE_NAME: usize = 511;
/// Larger maps are bundles', which are read from the disk.
const LONGEST_INLINE_MAP: usize = 2 << 20;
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

#[derive(Default)]
struct Remembered {
    /// By the code's address. V8 gives positions first, and says whose they are later.
    positions: HashMap<usize, Vec<Position>>,
    files: HashMap<c_int, Arc<str>>,
}

pub struct CodeListener {
    env: sys::napi_env,
    isolate: Opaque,
    api: &'static SamplerApi,
    events: Sender<CodeEvent>,
    sent: Arc<AtomicU64>,
    /// An event was lost, so addresses can no longer be trusted.
    has_failed: Arc<AtomicBool>,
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
        (events, sent, has_failed): (Sender<CodeEvent>, Arc<AtomicU64>, Arc<AtomicBool>),
    ) -> Option<Box<Self>> {
        let listener = Box::new(Self { env, isolate, api, events, sent, has_failed, remembered: Mutex::default() });
        LISTENERS.insert(isolate.addr(), &raw const *listener).then_some(())?;
        // SAFETY: as the caller promises.
        unsafe { (api.set_code_event_handler)(isolate, ENUMERATE_EXISTING, on_code_event as Opaque) };
        Some(listener)
    }

    /// An isolate has one handler. If `is_ours` is false another has taken its place, and is left alone.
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
            self.has_failed.store(true, Ordering::Release);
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
                    self.send(CodeEvent::Added { start: event.code_start, length: event.code_length, code });
                }
                CODE_MOVED => self.send(CodeEvent::Moved { from: event.code_start, to: event.detail[0] }),
                POSITIONS_BEGIN if event.code_type != WASM_CODE => event.user_data = Box::into_raw(Box::default()),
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
                    let waiting = &mut self.remembered().positions;
                    if waiting.len() == MOST_REMEMBERED {
                        waiting.clear();
                    }
                    waiting.insert(event.code_start, *Box::from_raw(event.user_data));
                }
                _ => {}
            }
        }
    }

    unsafe fn describe(&self, event: &JitCodeEvent, title: &[u8]) -> Compiled {
        let mut positions = self.remembered().positions.remove(&event.code_start).unwrap_or_default();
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
            Compiled::JavaScript {
                title: text(),
                file: self.file_of(event.script),
                is_bytecode,
                positions: positions.into(),
            }
        }
    }

    unsafe fn file_of(&self, script: Opaque) -> Arc<str> {
        // SAFETY: as in `describe`. The strings are flat, so reading them allocates nothing on V8's heap.
        unsafe {
            let id = (self.api.script_id)(script);
            if let Some(file) = self.remembered().files.get(&id) {
                return Arc::clone(file);
            }
            let file: Arc<str> = match self.read((self.api.script_name)(script), LONGEST_FILE_NAME) {
                name if name.is_empty() => ANONYMOUS.into(),
                // Such a script's name is its source.
                name if name.starts_with("data:") => "data:".into(),
                name => name.into(),
            };
            let url = (self.api.source_mapping_url)(script);
            if &*file != ANONYMOUS && self.length_of(url) <= LONGEST_INLINE_MAP && self.read(url, 5) == "data:" {
                self.send(CodeEvent::InlineMap { file: Arc::clone(&file), url: self.read(url, LONGEST_INLINE_MAP) });
            }
            let files = &mut self.remembered().files;
            if files.len() == MOST_REMEMBERED {
                files.clear();
            }
            files.insert(id, Arc::clone(&file));
            file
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
    // before it goes, and that thread is inside V8 now.
    unsafe {
        let Some(listener) = LISTENERS.get((*event).isolate.addr()).as_ref() else { return };
        if catch_unwind(AssertUnwindSafe(|| listener.handle(&mut *event))).is_err() {
            listener.has_failed.store(true, Ordering::Release);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
