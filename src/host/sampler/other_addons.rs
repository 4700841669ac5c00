//! An isolate has one handler of code events, and V8 does not say whether it is taken. An addon that
//! may have taken it is known by the function that it imports.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null_mut, with_exposed_provenance};
use std::sync::atomic::{AtomicU64, Ordering};

const IMPORT: &[u8] = b"SetJitCodeEventHandler";

/// Tags of an ELF file's dynamic section.
const END: usize = 0;
const NAMES_AT: usize = 5;
const NAMES_LENGTH: usize = 10;

/// We look the function up at run time, so our own binary is not found. Cheap until a library is loaded.
pub fn any_uses_code_events() -> bool {
    static CLEARED_AT: AtomicU64 = AtomicU64::new(u64::MAX);
    let mut loads = 0u64;
    // SAFETY: the callbacks have the form that is called for, and do not unwind.
    let is_found = unsafe {
        libc::dl_iterate_phdr(Some(count_loads), (&raw mut loads).cast());
        loads != CLEARED_AT.load(Ordering::Relaxed) && libc::dl_iterate_phdr(Some(imports_it), null_mut()) != 0
    };
    if !is_found {
        CLEARED_AT.store(loads, Ordering::Relaxed);
    }
    is_found
}

unsafe extern "C" fn count_loads(library: *mut libc::dl_phdr_info, _size: usize, loads: *mut c_void) -> c_int {
    // SAFETY: `loads` is the caller's local.
    unsafe { *loads.cast::<u64>() = (*library).dlpi_adds };
    1
}

unsafe extern "C" fn imports_it(library: *mut libc::dl_phdr_info, _size: usize, _data: *mut c_void) -> c_int {
    // SAFETY: the loader keeps the library mapped during this call, and has itself read these tables.
    unsafe {
        let library = &*library;
        if library.dlpi_name.is_null() || !CStr::from_ptr(library.dlpi_name).to_bytes().ends_with(b".node") {
            return 0;
        }
        let base = library.dlpi_addr as usize;
        let segments = std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
        let Some(dynamic) = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC) else { return 0 };
        let entries = with_exposed_provenance::<[usize; 2]>(base + dynamic.p_vaddr as usize);
        let value_of = |wanted| {
            let all = (0..).map(|index| entries.add(index).read());
            all.take_while(|&[tag, _]| tag != END).find(|&[tag, _]| tag == wanted).map(|[_, value]| value)
        };
        let Some((at, length)) = value_of(NAMES_AT).zip(value_of(NAMES_LENGTH)) else { return 0 };
        // glibc has added the base, and musl has not.
        let names = std::slice::from_raw_parts(with_exposed_provenance(if at < base { base + at } else { at }), length);
        names.windows(IMPORT.len()).any(|name: &[u8]| name == IMPORT).into()
    }
}
