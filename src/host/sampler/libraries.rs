//! What the sampler needs to know about the libraries of the process, from the loader's list of them.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr::with_exposed_provenance;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use cpp_demangle::{DemangleOptions, Symbol};

use crate::host::engine::ENGINE;

const CODE_EVENTS_IMPORT: &[u8] = b"SetJitCodeEventHandler";
const UNSAFE_FLAG: &CStr = c"interpreted_frames_native_stack";

/// Tags of an ELF file's dynamic section.
const END: usize = 0;
const NAMES_AT: usize = 5;
const SYMBOLS_AT: usize = 6;
const NAMES_LENGTH: usize = 10;
const HASHES_AT: usize = 0x6fff_fef5;

/// The first answer of `visit`, which must not panic. The loader keeps a library mapped during its visit.
fn find_in_libraries<T, F: FnMut(&libc::dl_phdr_info) -> Option<T>>(visit: F) -> Option<T> {
    unsafe extern "C" fn call<T, F: FnMut(&libc::dl_phdr_info) -> Option<T>>(
        library: *mut libc::dl_phdr_info,
        _size: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: `search` is the local below, and `library` is the loader's.
        let ((visit, found), library) = unsafe { (&mut *search.cast::<(F, Option<T>)>(), &*library) };
        *found = visit(library);
        found.is_some().into()
    }
    let mut search = (visit, None);
    // SAFETY: the callback has the form that is called for.
    unsafe { libc::dl_iterate_phdr(Some(call::<T, F>), (&raw mut search).cast()) };
    search.1
}

struct Segment {
    addresses: Range<usize>,
    is_writable: bool,
}

fn segments(library: &libc::dl_phdr_info, kind: u32) -> impl Iterator<Item = Segment> {
    // SAFETY: the loader has itself read these headers.
    let headers = unsafe { std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) };
    headers.iter().filter(move |header| header.p_type == kind).map(|header| {
        let start = (library.dlpi_addr + header.p_vaddr) as usize;
        Segment { addresses: start..start + header.p_memsz as usize, is_writable: header.p_flags & libc::PF_W != 0 }
    })
}

fn dynamic_value(library: &libc::dl_phdr_info, wanted: usize) -> Option<usize> {
    let entries = with_exposed_provenance::<[usize; 2]>(segments(library, libc::PT_DYNAMIC).next()?.addresses.start);
    // SAFETY: the loader has itself read this table up to its end.
    let all = (0..).map(|index| unsafe { entries.add(index).read() });
    all.take_while(|&[tag, _]| tag != END).find(|&[tag, _]| tag == wanted).map(|[_, value]| value)
}

fn table_of<T>(library: &libc::dl_phdr_info, tag: usize) -> Option<*const T> {
    let (base, at) = (library.dlpi_addr as usize, dynamic_value(library, tag)?);
    // glibc has added the base, and musl has not.
    Some(with_exposed_provenance(if at < base { base + at } else { at }))
}

/// Only the table of hashes says how many symbols there are: its last chain ends at the last one.
unsafe fn count_symbols(hashes: *const u32) -> usize {
    // SAFETY: the caller passes a table that the loader uses, and this reads it as the loader does.
    unsafe {
        let [bucket_count, first_hashed, filter_words] = [0, 1, 2].map(|index| hashes.add(index).read() as usize);
        let buckets = std::slice::from_raw_parts(hashes.add(4 + 2 * filter_words), bucket_count);
        let (chains, last_chain) = (buckets.as_ptr_range().end, buckets.iter().max().map_or(0, |&at| at as usize));
        let is_last = |&symbol: &usize| chains.add(symbol - first_hashed).read() & 1 == 1;
        if last_chain < first_hashed { 0 } else { (last_chain..).find(is_last).unwrap_or(0) + 1 }
    }
}

/// A library that is never unloaded. `dladdr` would wait for any thread that is loading another.
#[derive(Default)]
struct Resident {
    base: usize,
    segments: Vec<Segment>,
    symbols: &'static [libc::Elf64_Sym],
    names_at: usize,
}

impl Resident {
    /// `function` must be Node's, or that of a library which Node is linked with.
    fn holding(function: usize) -> Self {
        let describe = |library: &libc::dl_phdr_info| {
            let segments = Vec::from_iter(segments(library, libc::PT_LOAD));
            segments.iter().any(|segment| segment.addresses.contains(&function)).then_some(())?;
            let tables = table_of(library, SYMBOLS_AT).zip(table_of(library, HASHES_AT));
            // SAFETY: these are the loader's tables, and the library stays.
            let symbols = tables.map(|(at, hashes)| unsafe { std::slice::from_raw_parts(at, count_symbols(hashes)) });
            let names_at = table_of::<c_char>(library, NAMES_AT)?.expose_provenance();
            Some(Self { base: library.dlpi_addr as usize, segments, symbols: symbols.unwrap_or_default(), names_at })
        };
        find_in_libraries(describe).unwrap_or_default()
    }

    fn name_at(&self, address: usize) -> Option<&'static CStr> {
        self.segments.iter().any(|segment| segment.addresses.contains(&address)).then_some(())?;
        let offset = (address - self.base) as u64;
        let symbol = self.symbols.iter().find(|symbol| offset.wrapping_sub(symbol.st_value) < symbol.st_size)?;
        // SAFETY: a symbol's name lies in its library's table of names.
        Some(unsafe { CStr::from_ptr(with_exposed_provenance(self.names_at + symbol.st_name as usize)) })
    }
}

/// The file that holds Node and V8.
static NODE: LazyLock<Resident> =
    LazyLock::new(|| Resident::holding(ENGINE.sampler.as_ref().map_or(0, |api| api.set_code_event_handler as usize)));
static LIBUV: LazyLock<Resident> = LazyLock::new(|| Resident::holding(libuv_sys_lite::uv_run as *const () as usize));

/// An isolate has one handler of code events, and V8 does not say whether it is taken. An addon that may take it is
/// known by what it imports. We look the function up at run time, so our own binary is not found.
pub fn any_imports_code_events() -> bool {
    static CLEARED_AT: AtomicU64 = AtomicU64::new(u64::MAX);
    let loads = find_in_libraries(|library| Some(library.dlpi_adds)).unwrap_or(0);
    let is_found = loads != CLEARED_AT.load(Ordering::Relaxed) && find_in_libraries(imports_code_events).is_some();
    if !is_found {
        CLEARED_AT.store(loads, Ordering::Relaxed);
    }
    is_found
}

fn imports_code_events(library: &libc::dl_phdr_info) -> Option<()> {
    // SAFETY: the loader has itself read these tables.
    unsafe {
        CStr::from_ptr(library.dlpi_name.as_ref()?).to_bytes().ends_with(b".node").then_some(())?;
        let names = std::slice::from_raw_parts(table_of(library, NAMES_AT)?, dynamic_value(library, NAMES_LENGTH)?);
        names.windows(CODE_EVENTS_IMPORT.len()).any(|name: &[u8]| name == CODE_EVENTS_IMPORT).then_some(())
    }
}

/// V8's own value of `--interpreted-frames-native-stack`, under which its stack walk takes a lock. The flag belongs to
/// the process, and any thread can set it at any time.
pub fn unsafe_flag() -> Option<&'static AtomicU8> {
    static FLAG: LazyLock<Option<&'static AtomicU8>> = LazyLock::new(find_flag);
    *FLAG
}

/// A row of V8's table of flags begins with a type, zero for a boolean, and pointers to the name and the value.
fn find_flag() -> Option<&'static AtomicU8> {
    const WORD: usize = size_of::<usize>();
    let name = UNSAFE_FLAG.to_bytes_with_nul();
    let lies_in = |is_writable, start: usize, length: usize| {
        let holds = |addresses: &Range<usize>| addresses.contains(&start) && addresses.end - start >= length;
        NODE.segments.iter().any(|segment| segment.is_writable == is_writable && holds(&segment.addresses))
    };
    let data = NODE.segments.iter().filter(|segment| segment.is_writable).map(|segment| &segment.addresses);
    data.flat_map(|data| (data.start.next_multiple_of(WORD)..data.end - 3 * WORD).step_by(WORD)).find_map(|row| {
        // SAFETY: each address has been found to lie in a segment of Node's, which is mapped for good.
        unsafe {
            let [kind, name_at, value_at] = with_exposed_provenance::<[usize; 3]>(row).read_volatile();
            let is_flag = kind as u32 == 0 && lies_in(false, name_at, name.len()) && lies_in(true, value_at, 1);
            (is_flag && std::slice::from_raw_parts(with_exposed_provenance::<u8>(name_at), name.len()) == name)
                .then(|| &*with_exposed_provenance(value_at))
        }
    })
}

/// The exported function of Node or libuv that a return address is in. Any other library may have been unloaded since.
pub fn function_name(address: usize) -> Option<String> {
    let call = address.wrapping_sub(1);
    let name = NODE.name_at(call).or_else(|| LIBUV.name_at(call))?.to_string_lossy().into_owned();
    let options = DemangleOptions::new().no_params().no_return_type();
    Symbol::new(name.as_bytes()).ok().and_then(|symbol| symbol.demangle_with_options(&options).ok()).or(Some(name))
}
