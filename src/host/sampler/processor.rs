//! What the sampler does differently on each processor.

#[cfg(target_arch = "aarch64")]
pub use arm64::*;
#[cfg(target_arch = "x86_64")]
pub use x64::*;

use crate::host::engine::Registers;

#[cfg(target_arch = "x86_64")]
mod x64 {
    use super::Registers;

    /// The first with `POSIX_CPU_TIMERS_TASK_WORK`.
    pub const OLDEST_KERNEL: [u32; 2] = [5, 10];
    pub const KERNEL_TOO_OLD: &str = "before Linux 5.10 its signal could cut a system call short";

    pub fn registers_in(saved: &libc::mcontext_t) -> Registers {
        let [counter, stack, frame] =
            [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|at| saved.gregs[at as usize] as usize);
        Registers::new(counter, stack, frame, 0)
    }

    /// Where a function that has no frame will return to.
    pub fn leaf_returns_to(registers: &Registers, read_stack: impl Fn(usize) -> Option<usize>) -> usize {
        read_stack(registers.stack_pointer).unwrap_or(0)
    }

    pub fn without_signature(return_address: usize) -> usize {
        return_address
    }
}

#[cfg(target_arch = "aarch64")]
mod arm64 {
    use super::Registers;

    /// The first with `POSIX_CPU_TIMERS_TASK_WORK`.
    pub const OLDEST_KERNEL: [u32; 2] = [5, 16];
    pub const KERNEL_TOO_OLD: &str = "on arm64 before Linux 5.16 its signal could cut a system call short";

    pub fn registers_in(saved: &libc::mcontext_t) -> Registers {
        let [.., frame, link] = saved.regs.map(|register| register as usize);
        Registers::new(saved.pc as usize, saved.sp as usize, frame, without_signature(link))
    }

    /// Where a function that has no frame will return to.
    pub fn leaf_returns_to(registers: &Registers, _read_stack: impl Fn(usize) -> Option<usize>) -> usize {
        registers.link_register
    }

    /// With pointer authentication, a saved return address has a signature in its upper bits.
    pub fn without_signature(mut return_address: usize) -> usize {
        // SAFETY: this is XPACLRI, which takes any value, and does nothing on a processor that cannot sign.
        unsafe {
            std::arch::asm!("hint #7", inout("lr") return_address, options(pure, nomem, nostack, preserves_flags))
        };
        return_address
    }
}
