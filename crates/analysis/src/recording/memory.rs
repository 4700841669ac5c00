//! Memory over many lines. It does not add up, so each thread is followed by itself, and the worst stands for all.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::line::record::Record;
use crate::model::memory::Memory;

/// How one figure of one thread went, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Course {
    first_bytes: u64,
    peak_bytes: u64,
    last_bytes: u64,
    from: f64,
    to: f64,
}

impl Course {
    fn at(instant: f64, bytes: u64) -> Self {
        Self { first_bytes: bytes, peak_bytes: bytes, last_bytes: bytes, from: instant, to: instant }
    }

    /// Lines come in any order.
    fn with(self, other: Self) -> Self {
        let first = if other.from < self.from { other } else { self };
        let last = if other.to > self.to { other } else { self };
        Self { peak_bytes: self.peak_bytes.max(other.peak_bytes), last_bytes: last.last_bytes, to: last.to, ..first }
    }
}

fn join(known: &mut Option<Course>, more: Option<Course>) {
    *known = known.iter().copied().chain(more).reduce(Course::with);
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Courses {
    heap_live: Option<Course>,
    external: Option<Course>,
    native: Option<Course>,
}

#[derive(Default)]
struct Thread {
    /// With the number of its line.
    latest: (u32, Memory),
    courses: Courses,
}

impl Thread {
    /// Unless it could be a young generation or Buffers that were freed, which V8 and the allocator keep for reuse.
    fn native_growth(&self) -> Option<Course> {
        let Memory { heap_limit, heap_live_limit, external, .. } = self.latest.1;
        let freed = self.courses.external?.peak_bytes.saturating_sub(external);
        let kept = heap_limit.saturating_sub(heap_live_limit).saturating_add(freed);
        self.courses.native.filter(|course| course.last_bytes.saturating_sub(course.first_bytes) > kept)
    }
}

#[derive(Default)]
pub struct MergedMemory {
    threads: BTreeMap<usize, Thread>,
}

impl MergedMemory {
    pub fn add(&mut self, record: &Record, thread: usize) {
        let Some(recorded) = record.memory else { return };
        let Thread { latest, courses } = self.threads.entry(thread).or_default();
        let (memory, at_end) = (recorded.bytes, |bytes| Course::at(record.to, bytes));
        if record.seq >= latest.0 {
            *latest = (record.seq, memory);
        }
        let (first_bytes, peak_bytes) = (recorded.external.first, recorded.external.peak);
        join(
            &mut courses.external,
            Some(Course { first_bytes, peak_bytes, from: record.from, ..at_end(memory.external) }),
        );
        join(&mut courses.heap_live, memory.heap_live.map(at_end));
        // To a worker, the main thread's heap would look native.
        join(&mut courses.native, memory.native().filter(|_| record.origin.thread_id == 0).map(at_end));
    }

    pub fn nearest_limit(&self) -> Option<Memory> {
        Memory::nearest_limit(self.threads.values().map(|thread| thread.latest.1))
    }

    /// The heap's is of the thread nearest its limit, and each of the others of the thread where it grew most.
    pub fn courses(&self) -> Courses {
        let nearest = self.nearest_limit();
        let all = || self.threads.values();
        let steepest = |course: fn(&Thread) -> Option<Course>, top: fn(&Course) -> u64| {
            all().filter_map(course).max_by_key(|course| (top(course).saturating_sub(course.first_bytes), top(course)))
        };
        Courses {
            heap_live: all()
                .find(|thread| Some(thread.latest.1) == nearest)
                .and_then(|thread| thread.courses.heap_live),
            external: steepest(|thread| thread.courses.external, |course| course.peak_bytes),
            native: steepest(Thread::native_growth, |course| course.last_bytes),
        }
    }
}
