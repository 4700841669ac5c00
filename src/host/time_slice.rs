//! Lets the side thread wake on time on a core that it shares with the loop. Otherwise it runs when the
//! loop's turn ends, which favours certain places in a task, and so would the samples.

/// The least that the kernel allows. A thread with a shorter turn may interrupt one with a longer, and gets no more
/// CPU time for it. Kernels before 6.12 ignore it.
#[cfg(target_os = "linux")]
const TURN: u64 = 100 * crate::model::MICROSECOND;

#[cfg(target_os = "linux")]
pub fn ask_for_short_turns() {
    // A system call filter may end the process for this call, and there is no asking what one allows.
    let is_unfiltered =
        crate::files::read_to_string("/proc/thread-self/status").is_ok_and(|text| text.contains("Seccomp:\t0"));
    // SAFETY: zeros are a valid `sched_attr`, whose size the calls are given. Thread 0 is the calling one.
    unsafe {
        let (mut attributes, size) = (std::mem::zeroed::<libc::sched_attr>(), size_of::<libc::sched_attr>());
        if is_unfiltered
            && libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            attributes.sched_runtime = TURN;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub fn ask_for_short_turns() {}
