//! What V8 and the kernel say about memory.

use std::sync::LazyLock;

use libuv_sys_lite::{uv_get_constrained_memory, uv_get_total_memory};

use super::engine::{Opaque, symbol};
use crate::exchange::heap::HeapReading;
use crate::files::Placeholders;

/// A struct of V8's that is all words, with room for whatever a version adds.
type Words = [usize; 32];

/// # Safety
/// On the isolate's thread, in a call from JavaScript or after a collection.
pub unsafe fn read_heap(isolate: Opaque) -> Option<HeapReading> {
    // SAFETY: the type follows the mangled name.
    static GET_STATISTICS: LazyLock<Option<unsafe extern "C" fn(Opaque, *mut Words)>> =
        LazyLock::new(|| unsafe { symbol(c"_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE") });
    let mut statistics = Words::default();
    // SAFETY: as the caller promises.
    unsafe { (*GET_STATISTICS)?(isolate, &mut statistics) };
    let [_, _, held, _, used, limit, _, external, ..] = statistics.map(|bytes| bytes as u64);
    Some(HeapReading { used, held, limit, external })
}

/// The young generation that V8 chooses where no flag sets it. It is asked as Node asks it.
pub fn default_young_generation() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let (_placeholders, mut constraints) = (Placeholders::hold(), Words::default());
        // SAFETY: the type follows the mangled name, and the function only writes the sizes to its `this`.
        unsafe {
            let memory =
                [uv_get_total_memory(), uv_get_constrained_memory()].into_iter().filter(|&bytes| bytes > 0).min();
            let configure = symbol::<unsafe extern "C" fn(*mut Words, u64, u64)>(CONFIGURE_DEFAULTS);
            configure.zip(memory).inspect(|&(configure, memory)| configure(&mut constraints, memory, 0));
        }
        let [_code_range, _old, young, ..] = constraints;
        young as u64
    });
    *BYTES
}

/// `uint64_t` is another type there.
const CONFIGURE_DEFAULTS: &std::ffi::CStr = if cfg!(target_os = "macos") {
    c"_ZN2v819ResourceConstraints17ConfigureDefaultsEyy"
} else {
    c"_ZN2v819ResourceConstraints17ConfigureDefaultsEmm"
};

/// Kept open, since libuv would open a file for each reading, and abort if that took a closed standard stream's place.
#[cfg(target_os = "linux")]
pub struct ResidentSet(std::fs::File);

#[cfg(target_os = "linux")]
impl ResidentSet {
    pub fn open() -> Option<Self> {
        crate::files::open("/proc/self/statm").ok().map(Self)
    }

    pub fn bytes(&self) -> Option<u64> {
        use std::os::unix::fs::FileExt;
        let mut text = [0; 64];
        let length = self.0.read_at(&mut text, 0).ok()?;
        let pages: u64 = str::from_utf8(&text[..length]).ok()?.split(' ').nth(1)?.parse().ok()?;
        // SAFETY: takes no pointer.
        Some(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
    }
}

#[cfg(not(target_os = "linux"))]
pub struct ResidentSet;

#[cfg(not(target_os = "linux"))]
impl ResidentSet {
    pub fn open() -> Option<Self> {
        Some(Self)
    }

    pub fn bytes(&self) -> Option<u64> {
        let mut bytes = 0;
        // SAFETY: the result is written to a local.
        (unsafe { libuv_sys_lite::uv_resident_set_memory(&mut bytes) } == 0).then_some(bytes as u64)
    }
}
