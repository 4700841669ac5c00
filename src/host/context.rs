//! Whose request the running code is for. The token lies in V8's continuation-preserved embedder data,
//! a slot that each `await` carries along.
//!
//! V8's getter makes a handle, which a signal handler may not. So the slot is found once, by searching
//! for a value that is known to be in it, and is then read and written as plain memory. If any step of that search
//! fails, every request is unknown.

use std::cell::Cell;
use std::ptr::{null_mut, with_exposed_provenance, with_exposed_provenance_mut};

use napi::sys;

use super::engine::{ENGINE, Opaque, SlotApi};
use super::valgrind::as_defined;
use crate::model::routes::{RequestToken, TOKEN_BITS};

/// lib/routes/context.js has the same mark.
const MARK: u32 = 0xa580_0000;
const WORD: usize = size_of::<usize>();
/// An isolate is many times this long, and a native context four times. The slot is near the start of either.
const WORDS_SEARCHED_IN_ISOLATE: usize = 512;
const WORDS_SEARCHED_IN_CONTEXT: usize = 64;
/// A JavaScript `Map` has its table after the three words of every object; a table begins with its length.
const TABLE_WORD: usize = 3;
const INSTANCE_TYPE_BYTE: usize = 12;
/// Room for about 30 AsyncLocalStorages.
const MOST_TABLE_WORDS: usize = 128;

/// How to read the slot. It is plain data, so the signal handler can have a copy.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    /// In bytes; zero if the slot was not found.
    offset: u16,
    /// Node 18 and 20 have it in the context, which moves, so this is a handle to that. Zero where it is in the isolate.
    context_handle: usize,
    /// The instance type of the `Map` that it holds where AsyncLocalStorage uses it; otherwise zero.
    map_type: u16,
}

fn is_object(word: usize) -> bool {
    word & 1 == 1
}

/// Without pointer compression, a small integer is the upper half of its word.
fn token_in(word: usize) -> Option<RequestToken> {
    let number = (word as u64 >> 32) as u32;
    (word as u32 == 0 && number >> TOKEN_BITS == MARK >> TOKEN_BITS).then_some(number & !MARK)
}

fn word_of(token: RequestToken) -> usize {
    (u64::from(MARK | token) << 32) as usize
}

unsafe fn word_at(address: usize) -> usize {
    // SAFETY: as the caller promises.
    unsafe { with_exposed_provenance::<usize>(address).read_volatile() }
}

#[inline(always)]
fn place_in_stack() -> usize {
    let here = 0u8;
    (&raw const here).addr()
}

/// Gives the word at an address.
trait Memory: Fn(usize) -> Option<usize> {}
impl<T: Fn(usize) -> Option<usize>> Memory for T {}

/// For the isolate's own thread, outside any collection. The slot is one of the collector's roots, so whatever it
/// leads to is alive.
unsafe fn own_memory() -> impl Memory {
    // SAFETY: as the caller promises.
    |address| Some(unsafe { word_at(address) })
}

/// An object's first word is its hidden class, which has the type.
fn instance_type(object: usize, memory: &impl Memory) -> Option<u16> {
    let word = memory(memory(object - 1)?.wrapping_add(INSTANCE_TYPE_BYTE / WORD * WORD - 1))?;
    Some((word >> (INSTANCE_TYPE_BYTE % WORD * 8)) as u16)
}

/// No more is read of the table than its length says.
fn token_among_values(map: usize, memory: &impl Memory) -> Option<RequestToken> {
    let table = memory(map.wrapping_add(TABLE_WORD * WORD - 1)).filter(|&table| is_object(table))? - 1;
    let word = |index: usize| memory(table.wrapping_add(index * WORD));
    let length = (word(1)? as u64 >> 32) as usize;
    (0..length.min(MOST_TABLE_WORDS)).find_map(|index| token_in(word(2 + index)?))
}

impl Slot {
    pub fn to_words(self) -> [u64; 2] {
        [self.context_handle as u64, u64::from(self.offset) | u64::from(self.map_type) << 16]
    }

    #[allow(dead_code)] // Where there is no sampler.
    pub fn from_words([context_handle, bits]: [u64; 2]) -> Self {
        Self { offset: bits as u16, context_handle: context_handle as usize, map_type: (bits >> 16) as u16 }
    }

    pub fn is_found(self) -> bool {
        self.offset > 0
    }

    /// Where the isolate or the context is now. The handle lasts as long as the isolate, and is kept up to date.
    fn base(self, isolate: Opaque, memory: &impl Memory) -> Option<usize> {
        match self.context_handle {
            0 => Some(isolate.expose_provenance()),
            handle => memory(handle)?.checked_sub(1),
        }
    }

    #[inline]
    fn address(self, isolate: Opaque, memory: &impl Memory) -> Option<usize> {
        self.is_found().then_some(())?;
        Some(self.base(isolate, memory)?.wrapping_add(self.offset.into()))
    }

    fn word(self, isolate: Opaque, memory: &impl Memory) -> Option<usize> {
        memory(self.address(isolate, memory)?)
    }

    /// Zero for none. `memory` gives the word at an address.
    pub fn read_with(self, isolate: Opaque, memory: &impl Fn(usize) -> Option<usize>) -> RequestToken {
        let is_map = |object| self.map_type != 0 && instance_type(object, memory) == Some(self.map_type);
        let token = self.word(isolate, memory).and_then(|word| match is_object(word) {
            true => is_map(word).then(|| token_among_values(word, memory))?,
            false => token_in(word),
        });
        token.unwrap_or(0)
    }

    /// Safe in a signal handler.
    ///
    /// # Safety
    /// On the isolate's thread, outside any collection.
    pub unsafe fn read(self, isolate: Opaque) -> RequestToken {
        // SAFETY: as the caller promises.
        self.read_with(isolate, &unsafe { own_memory() })
    }
}

/// The loop thread's end.
pub struct RequestContext {
    env: sys::napi_env,
    isolate: Opaque,
    pub slot: Cell<Slot>,
    /// What the slot holds when it is free: `undefined`, which never moves.
    free: Cell<usize>,
    context_handle: Cell<usize>,
    is_entered: Cell<bool>,
    /// A call that begins above this place in the stack is not part of the one that entered the request.
    ends_above: Cell<usize>,
}

impl RequestContext {
    pub fn new(env: sys::napi_env, isolate: Opaque) -> Self {
        Self {
            env,
            isolate,
            slot: Cell::default(),
            free: Cell::new(0),
            context_handle: Cell::new(0),
            is_entered: Cell::new(false),
            ends_above: Cell::new(usize::MAX),
        }
    }

    /// Node 18 and 20 leave the slot as it is for a microtask that was made outside any request.
    pub fn leaks_into_microtasks(&self) -> bool {
        self.slot.get().context_handle != 0
    }

    /// Whether a slot that holds this word is free, or has a token.
    fn is_ours(&self, held: usize) -> bool {
        held == self.free.get() || token_in(held).is_some()
    }

    /// Runs `action` in a handle scope, with what the slot's functions are methods of.
    unsafe fn with_owner<T>(&self, action: impl FnOnce(&SlotApi, Opaque) -> Option<T>) -> Option<T> {
        let (api, mut scope) = (ENGINE.slot.as_ref().filter(|_| !self.isolate.is_null())?, null_mut());
        // SAFETY: the caller is on the isolate's thread.
        unsafe {
            (sys::napi_open_handle_scope(self.env, &mut scope) == sys::Status::napi_ok).then_some(())?;
            let result = self.owner(api).and_then(|owner| action(api, owner));
            sys::napi_close_handle_scope(self.env, scope);
            result
        }
    }

    /// The first call is from JavaScript, in the environment's own context, which lives as long as the isolate.
    unsafe fn owner(&self, api: &SlotApi) -> Option<Opaque> {
        if api.is_in_context && self.context_handle.get() == 0 {
            // SAFETY: the caller has a handle scope open.
            let handle = unsafe {
                let context =
                    Some((ENGINE.queue.as_ref()?.current_context)(self.isolate)).filter(|it| !it.is_null())?;
                (api.keep_handle?)(self.isolate, context)
            };
            self.context_handle.set(handle.expose_provenance());
        }
        // Any handle serves as a `Local`.
        Some(if api.is_in_context { with_exposed_provenance_mut(self.context_handle.get()) } else { self.isolate })
    }

    /// With `holds_storages`, JavaScript has put the token 1 in an AsyncLocalStorage, which lives in the slot.
    ///
    /// # Safety
    /// Call from JavaScript.
    pub unsafe fn find_slot(&self, holds_storages: bool) {
        // SAFETY: reads stay inside the isolate or the context. An object is looked into only once Node-API
        // has called it one, and only where small integers have shown that pointers are not compressed.
        let search = |api: &SlotApi, owner| unsafe {
            let (mut undefined, mut number, mut kind) = (null_mut(), null_mut(), 0);
            sys::napi_get_undefined(self.env, &mut undefined);
            sys::napi_create_int32(self.env, (MARK | 1) as i32, &mut number);
            (token_in(*number.cast::<usize>().as_ref()?) == Some(1)).then_some(())?;
            self.free.set(*undefined.cast::<usize>().as_ref()?);
            let held = (api.get)(owner);
            let held_word = *held.cast::<usize>().as_ref()?;
            sys::napi_typeof(self.env, held.cast(), &mut kind);
            if holds_storages {
                kind == sys::ValueType::napi_object && (api.is_map)(held)
            } else {
                self.is_ours(held_word)
            }
            .then_some(())?;

            (api.set)(owner, number.cast());
            let slot = Slot { context_handle: self.context_handle.get(), ..Slot::default() };
            let (base, words) = (
                slot.base(self.isolate, &own_memory()).unwrap_or(0),
                if api.is_in_context { WORDS_SEARCHED_IN_CONTEXT } else { WORDS_SEARCHED_IN_ISOLATE },
            );
            let offset = (1..words)
                .map(|word| word * WORD)
                .find(|offset| token_in(as_defined(word_at(base + offset))) == Some(1));
            (api.set)(owner, held);
            let map_type = if holds_storages { instance_type(held_word, &own_memory())? } else { 0 };
            let slot = Slot { offset: offset? as u16, map_type, ..slot };
            let holds = slot.word(self.isolate, &own_memory()) == Some(held_word)
                && (!holds_storages || slot.read(self.isolate) == 1);
            holds.then_some(slot)
        };
        // SAFETY: as the caller promises.
        self.slot.set(unsafe { self.with_owner(search) }.unwrap_or_default());
    }

    /// Leaves alone a slot that somebody else has taken.
    ///
    /// # Safety
    /// On the isolate's thread, outside any collection.
    #[inline]
    pub unsafe fn enter(&self, token: RequestToken) {
        // JavaScript keeps the token in one of the storages there.
        if self.slot.get().map_type != 0 {
            return;
        }
        self.is_entered.set(token != 0);
        if token == 0 {
            self.ends_above.set(usize::MAX);
        }
        let word = if token == 0 { self.free.get() } else { word_of(token) };
        // SAFETY: as the caller promises, and `find_slot` has seen V8 keep such a word there. The collector need not
        // be told of a small integer or of `undefined`, since neither moves.
        unsafe {
            if let Some(address) = self.slot.get().address(self.isolate, &own_memory())
                && self.is_ours(word_at(address))
            {
                with_exposed_provenance_mut::<usize>(address).write_volatile(word);
            }
        }
    }

    /// # Safety
    /// As for [`Self::enter`].
    pub unsafe fn current(&self) -> RequestToken {
        // SAFETY: as the caller promises.
        unsafe { self.slot.get().read(self.isolate) }
    }

    /// No hook tells of its return, so the next call has to.
    #[inline]
    pub fn end_with_this_call(&self) {
        if self.leaks_into_microtasks() {
            self.ends_above.set(place_in_stack());
        }
    }

    /// # Safety
    /// As for [`Self::enter`].
    #[inline]
    pub unsafe fn note_call(&self) {
        if place_in_stack() > self.ends_above.get() {
            // SAFETY: as the caller promises.
            unsafe { self.enter(0) }
        }
    }

    /// A callback has returned, or a drain begins or ends. V8 would leave the token in place for whatever runs next.
    ///
    /// # Safety
    /// As for [`Self::enter`].
    #[inline]
    pub unsafe fn leave(&self) {
        if self.is_entered.get() {
            // SAFETY: as the caller promises.
            unsafe { self.enter(0) }
        }
    }
}
