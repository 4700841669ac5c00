//! The loop's own figures as rows of tallies.

use serde_json::{Value, json};

use super::Decoded;
use super::tallies::{COUNT, MAX, TOTAL, Tallies, micros};
use crate::model::incident::Cause;
use crate::model::line::record::Record;
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Counters;

/// A name, and what gives its count and its nanoseconds.
type Counter = (&'static str, fn(&Counters) -> (u64, u64));

/// Bytes. lib/report/page/selection/figures.js has it too.
const MEMORY_UNIT: u64 = 1 << 16;

const COUNTERS: [Counter; 9] = [
    ("wait", |all| (0, all.wait)),
    ("requests", |all| (all.requests, 0)),
    ("dropped", |all| (all.dropped, 0)),
    ("largeDrains", |all| (all.large_drains, 0)),
    ("storms", |all| (all.storms, 0)),
    ("cpu", |all| (0, all.cpu)),
    ("starved", |all| (0, all.starved)),
    ("untimed", |all| (0, all.untimed)),
    ("stalls", |all| (all.stalls, all.stalled)),
];

/// In the order of the rows that [`tallies`] fills.
pub fn names() -> Vec<Value> {
    let series = Series::ALL.map(|series| json!(series)).into_iter();
    let counters = COUNTERS.map(|(name, _)| json!(name));
    let tasks = Phase::ALL.map(|phase| json!(format!("{}Tasks", phase.name())));
    let causes = Cause::ALL.map(|cause| json!(format!("{}Stalls", json!(cause).as_str().unwrap_or_default())));
    let rest = ["pool", "poolOfWorkers", "lookups", "lookupsOfWorkers", "heapLive", "external", "rss"];
    series.chain(counters).chain(tasks).chain(causes).chain(rest.map(|name| json!(name))).collect()
}

pub fn tallies(record: &Record, decoded: &Decoded) -> Tallies {
    let (mut tallies, counters) = (Tallies::default(), record.counters());
    for (&series, recorded) in &record.series {
        if series == Series::PerDrain {
            tallies.put(series as u32, TOTAL, recorded.total);
            tallies.put(series as u32, MAX, recorded.max);
        } else {
            tallies.put_times(series as u32, recorded);
        }
    }
    tallies.put_buckets(Series::Busy as u32, decoded.busy);

    let counts = counters.tasks_by_phase.into_iter().chain(counters.stalls_by_cause).map(|count| (count, 0));
    let mut row = Series::COUNT as u32;
    for (count, time) in COUNTERS.iter().map(|(_, read)| read(&counters)).chain(counts) {
        tallies.put(row, COUNT, count);
        tallies.put(row, TOTAL, micros(time));
        row += 1;
    }
    // Every thread of a process records the same pool, so the workers' view of it is kept apart.
    if let Some(pool) = &record.thread_pool {
        let row = row + u32::from(record.origin.thread_id != 0);
        tallies.put(row, COUNT, pool.capacity_us);
        tallies.put(row, TOTAL, pool.busy_us);
        tallies.put(row, MAX, micros(pool.max_wait_ns));
        tallies.put_buckets(row, &decoded.pool_waits[0]);
        tallies.put(row + 2, MAX, micros(pool.max_lookup_wait_ns));
        tallies.put_buckets(row + 2, &decoded.pool_waits[1]);
    }
    if let Some(memory) = &record.memory {
        let highest = [memory.bytes.heap_live, Some(memory.external.peak), memory.bytes.rss];
        (row + 4..)
            .zip(highest)
            .for_each(|(row, bytes)| tallies.put(row, MAX, bytes.unwrap_or(0).div_ceil(MEMORY_UNIT)));
    }
    tallies.sorted()
}
