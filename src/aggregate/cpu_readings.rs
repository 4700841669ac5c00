//! Readings of the loop thread's CPU clock, taken from outside because reading it is a system call.

use std::collections::VecDeque;

use crate::model::MILLISECOND;

const MOST_READINGS: usize = 256;
/// The side thread is no more than this late on a machine that is merely busy.
const FROZEN_AFTER: u64 = 20 * MILLISECOND;

#[derive(Clone, Copy, Debug, Default)]
pub struct CpuReading {
    pub at: u64,
    pub cpu: u64,
    pub wait: u64,
    /// How soon after the last reading the side thread meant to take this one.
    pub planned_gap: Option<u64>,
}

#[derive(Default)]
pub struct CpuReadings {
    /// Each with all the time before it in which both threads stood still.
    readings: VecDeque<(CpuReading, u64)>,
}

impl CpuReadings {
    /// Readings well inside the stretch that has been busy since `busy_since` replace each other.
    pub fn push(&mut self, reading: CpuReading, busy_since: Option<u64>) {
        let frozen = self.readings.back().map_or(0, |&(last, frozen_before)| {
            let unused = reading.at.saturating_sub(last.at).saturating_sub(reading.cpu.saturating_sub(last.cpu));
            // From reading to reading, since a freeze can also catch the side thread in the middle of its work.
            let late = reading.planned_gap.map_or(0, |gap| reading.at.saturating_sub(last.at + gap));
            frozen_before + if late >= FROZEN_AFTER { late.min(unused) } else { 0 }
        });
        let before_last = self.readings.len().checked_sub(2).map(|index| self.readings[index].0.at);
        if before_last.zip(busy_since).is_some_and(|(at, since)| at > since) {
            self.readings.pop_back();
        } else if self.readings.len() == MOST_READINGS {
            self.readings.pop_front();
        }
        self.readings.push_back((reading, frozen));
    }

    /// CPU time and frozen time within a busy stretch, if readings enclose it.
    pub fn during(&self, start: u64, end: u64) -> Option<(u64, u64)> {
        let (first, last) = (self.readings.front()?.0, self.readings.back()?.0);
        if first.at > start || last.at < end {
            return None;
        }
        let (mut cpu, mut frozen) = (0.0, 0);
        for ((before, frozen_before), (after, frozen_after)) in self.readings.iter().zip(self.readings.iter().skip(1)) {
            let overlap = after.at.min(end).saturating_sub(before.at.max(start));
            if overlap > 0 {
                // Where the stretch begins or ends between two readings, it shares their CPU time with other work.
                let gap = after.at - before.at;
                let busy = gap.saturating_sub(after.wait.saturating_sub(before.wait)).max(overlap);
                cpu += after.cpu.saturating_sub(before.cpu) as f64 * overlap as f64 / busy as f64;
                frozen += (frozen_after - frozen_before).saturating_sub(gap - overlap);
            }
        }
        Some(((cpu as u64).min(end - start), frozen))
    }
}
