//! Finds the pool's threads and sees what they do, without calling into the pool: any call would start it.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::LazyLock;

use libc::pid_t;
use libuv_sys_lite::uv_version;

use crate::files;
use crate::model::SECOND;

const TASKS: &str = "/proc/self/task";
const FIRST_LIBUV_WITH_NAMES: u32 = 0x01_32_00;
/// libuv's `worker` lies in the same source file as `uv_queue_work`, and no other thread's function is this near.
const NEAR: usize = 4096;
/// In glibc's record of a thread, its function comes less than this far after the head of its robust list.
const RECORD_BYTES: usize = 1024;
/// As many threads may have ended as have begun.
const SEARCH_ANYWAY_EVERY: u64 = 10 * SECOND;

pub struct PoolThread {
    id: pid_t,
    /// Its CPU time when it was last seen idle. While that stands still, it still is.
    idle_at_cpu: Option<(libc::time_t, libc::c_long)>,
}

impl PoolThread {
    fn cpu_time(&self) -> Option<(libc::time_t, libc::c_long)> {
        // The kernel's name for a thread's clock, as `pthread_getcpuclockid` makes it.
        let (clock, mut time) = (!self.id << 3 | 6, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: the result is written to a local; a thread that has ended gives an error.
        (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then_some((time.tv_sec, time.tv_nsec))
    }

    pub fn is_alive(&self) -> bool {
        self.cpu_time().is_some()
    }

    /// An idle thread waits on a futex. One that runs, or is in any other system call, has a job.
    pub fn is_busy(&mut self) -> Option<bool> {
        let cpu = self.cpu_time()?;
        if self.idle_at_cpu != Some(cpu) {
            let mut text = [0; 16];
            let length = files::open(format!("{TASKS}/{}/syscall", self.id)).ok()?.read(&mut text).ok()?;
            let call = str::from_utf8(&text[..length]).ok()?.split(' ').next()?;
            self.idle_at_cpu = (call.parse() == Ok(libc::SYS_futex)).then_some(cpu);
        }
        Some(self.idle_at_cpu.is_none())
    }
}

/// `None` if a file could not be read that might have shown one of them.
pub fn all() -> Option<Vec<PoolThread>> {
    // SAFETY: takes no arguments.
    let has_names = unsafe { uv_version() } >= FIRST_LIBUV_WITH_NAMES;
    let memory = if has_names { None } else { Some(files::open("/proc/self/mem").ok()?) };
    let mut threads = Vec::new();
    for entry in files::read_dir(TASKS).ok()? {
        let id = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let thread = PoolThread { id, idle_at_cpu: None };
        let is_of_pool = match &memory {
            Some(memory) => began_in_pool_code(id, memory),
            None => match files::read(format!("{TASKS}/{id}/comm")) {
                Ok(name) => name == b"libuv-worker\n",
                Err(_) if thread.is_alive() => return None,
                Err(_) => false,
            },
        };
        threads.extend(is_of_pool.then_some(thread));
    }
    Some(threads).filter(|threads| !threads.is_empty())
}

/// Older libuv leaves its threads unnamed, and a busy one looks like any other. The function that it began in tells.
/// The record is read through the kernel, since its thread may end at any moment.
fn began_in_pool_code(id: pid_t, memory: &File) -> bool {
    // SAFETY: the name is a C string.
    static POOL_CODE: LazyLock<usize> =
        LazyLock::new(|| unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"uv_queue_work".as_ptr()) }.addr());
    let (mut head, mut length, mut record) = (0usize, 0usize, [0; RECORD_BYTES]);
    // SAFETY: both results are written to locals.
    let has_list = unsafe { libc::syscall(libc::SYS_get_robust_list, id, &raw mut head, &raw mut length) } == 0;
    has_list
        && *POOL_CODE != 0
        && memory.read_exact_at(&mut record, head as u64).is_ok()
        && record.as_chunks().0.iter().any(|&word| usize::from_ne_bytes(word).abs_diff(*POOL_CODE) < NEAR)
}

/// Waits for the pool to appear, at the cost of one system call while the number of threads stays the same.
#[derive(Default)]
pub struct Search {
    links: u64,
    due_at: u64,
}

impl Search {
    /// One of the pool's threads.
    pub fn look(&mut self, now: u64) -> Option<PoolThread> {
        // The directory has a link for each thread.
        let links = fs::metadata(TASKS).ok()?.nlink();
        let has_changed = std::mem::replace(&mut self.links, links) != links;
        if !has_changed && now < self.due_at {
            return None;
        }
        // A thread that has not run yet cannot be recognised, so a change is looked at twice.
        self.due_at = if has_changed { now } else { now + SEARCH_ANYWAY_EVERY };
        all()?.pop()
    }
}
