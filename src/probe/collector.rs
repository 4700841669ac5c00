//! What collections leave of the heap, and what their threads take from the loop's.

use super::{Clocks, Probe};
use crate::exchange::heap::{HeapReading, Survivors};
use crate::model::MILLISECOND;
use crate::model::series::GcKind;

/// A busy service has many scavenges in this time.
const READ_HEAP_EVERY: u64 = 250 * MILLISECOND;
/// V8's threads sweep after a full collection, and a CPU quota that they have used up is felt for this long.
const AFTERMATH: u64 = 100 * MILLISECOND;

#[derive(Default)]
pub(super) struct Collector {
    heap_due_at: u64,
    /// Until when V8's threads work beside the loop's: from the start of a marking, through its collection.
    busy_until: u64,
    /// The CPU time of the process's other threads when the kernel was last asked.
    others_cpu: Option<u64>,
}

impl<C: Clocks> Probe<C> {
    /// What other threads have done before a marking or a full collection is not V8's.
    pub(super) fn note_collection_start(&mut self, kind: GcKind, now: u64) {
        let is_full = matches!(kind, GcKind::Incremental | GcKind::Major);
        if self.features.scheduling && is_full && now >= self.collector.busy_until {
            self.collector.others_cpu = Some(self.clocks.process_cpu_time().saturating_sub(self.clocks.cpu_time()));
        }
    }

    /// After `gc_ended`. `read` asks V8, which takes microseconds.
    pub fn note_collection(&mut self, kind: GcKind, read: impl FnOnce() -> Option<HeapReading>) {
        let now = self.gc.last_end;
        match kind {
            GcKind::Incremental => {
                self.collector.busy_until = u64::MAX;
                return;
            }
            GcKind::Major => self.collector.busy_until = now + AFTERMATH,
            GcKind::Minor if now >= self.collector.heap_due_at => {}
            GcKind::Minor | GcKind::WeakCallbacks => return,
        }
        let Some(reading) = read() else { return };
        self.collector.heap_due_at = now + READ_HEAP_EVERY;
        self.live().heap.set_latest(reading);
        if kind == GcKind::Major {
            self.live().heap.set_survivors(Survivors { at: now, bytes: reading.used });
        }
    }

    /// The kernel is being asked why this thread, which has had `own_cpu`, was off the CPU.
    pub(super) fn read_other_threads(&mut self, own_cpu: u64) {
        let others = self.features.gc.then(|| self.clocks.process_cpu_time().saturating_sub(own_cpu));
        if let Some((before, now)) = std::mem::replace(&mut self.collector.others_cpu, others).zip(others) {
            self.work.others_cpu += now.saturating_sub(before);
        }
    }

    /// An iteration ends. During a collection, the other threads that ran are taken to be V8's.
    pub(super) fn charge_collector(&mut self) {
        let work = &mut self.work;
        work.is_collecting = self.outbox.live.busy_since.get() < self.collector.busy_until;
        let collecting = if work.is_collecting { work.starved } else { work.in_gc };
        work.lost_to_gc = work.starved.min(work.others_cpu).min(collecting);
    }
}
