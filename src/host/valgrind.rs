//! A word of a stack or an isolate may never have been written. Any value will do, and this tells Valgrind so.

#[cfg(all(feature = "test-hooks", target_arch = "x86_64"))]
pub fn as_defined(mut word: usize) -> usize {
    const MAKE_MEM_DEFINED: usize = 0x4d43_0002;
    let request = [MAKE_MEM_DEFINED, (&raw mut word).expose_provenance(), size_of::<usize>(), 0, 0, 0];
    // SAFETY: Valgrind's mark for a request. The rotations add up to two whole turns, so a CPU changes only its flags.
    unsafe {
        std::arch::asm!("rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") request.as_ptr(), inout("rdx") 0usize => _, options(nostack));
    }
    word
}

#[cfg(not(all(feature = "test-hooks", target_arch = "x86_64")))]
pub fn as_defined(word: usize) -> usize {
    word
}
