//! What lets a page show any range of time and any thread: figures in steps, in a bounded number of bytes.
//!
//! The loop's figures, the routes with the blockers, and the profile are three layers with steps of their own, so
//! that a rich profile does not coarsen the timeline. Each is kept for all threads together, and more coarsely for
//! each thread. lib/native/detail.d.ts names the fields.

mod ends;
mod grid;
mod loop_rows;
mod stalls;
mod tallies;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::alerts::MergedAlert;
use super::hangs::Hang;
use super::routes::MOST_MERGED_ROUTES;
use super::slices::Extent;
use super::stack_table::{SampleTable, StackTable};
use crate::model::line::profile::Unfolded;
use crate::model::line::record::{Origin, Record};
use crate::model::ranking::Charge;
use crate::model::route_sums::ByRoute;
use crate::model::series::Phase;
use crate::model::shorten;
use crate::model::stack::FunctionId;
use crate::model::statuses::Status;
use ends::Ends;
use grid::{Cell, Grid};
use stalls::{KeptStall, is_among_longest, keep_longest};
use tallies::{ABANDONED, COUNT, ERRORS, FIRST_STATUS, LOOP_TIME, MAX, TOTAL, Tallies, micros};

/// Later ones count only among all threads together.
const MOST_THREADS: usize = 256;
const MOST_BLOCKERS: usize = 4096;
/// While reading, when the stacks of stalls that were since outdone are still among them.
const MOST_STALL_NODES: usize = 1 << 19;
/// For all threads together, and for each by itself. The first gives a day steps of about a minute.
const MOST_CELLS: [usize; 2] = [1500, 6000];
/// Likewise, in kilobytes of the page.
const LOOP_KB: [usize; 2] = [1400, 2400];
const WORK_KB: [usize; 2] = [1300, 800];
const PROFILE_KB: [usize; 2] = [1000, 700];
/// Routes have the rows before it.
const UNROUTED_ROW: u32 = MOST_MERGED_ROUTES as u32 + 1;
const FIRST_BLOCKER_ROW: u32 = UNROUTED_ROW + 1;

/// What a merge has already made of a record.
pub struct Decoded<'a> {
    pub busy: &'a [(usize, u64)],
    /// Of jobs, and of lookups.
    pub pool_waits: &'a [Vec<(usize, u64)>; 2],
    pub routes: &'a [Vec<(usize, u64)>],
    pub profile: &'a Unfolded,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    run: String,
    #[serde(flatten)]
    origin: Origin,
    /// Unknown without its first line.
    started_at: Option<f64>,
}

/// All threads together, and each by itself.
struct Layer([Grid; 2]);

impl Layer {
    fn new(kilobytes: [usize; 2]) -> Self {
        Self([0, 1].map(|grid| Grid::new(MOST_CELLS[grid], kilobytes[grid] * 1000)))
    }

    fn add(&mut self, thread: Option<u32>, cell: &Cell, heirs: Option<&[u32]>) {
        self.0[0].add(0, cell, heirs);
        thread.inspect(|&thread| self.0[1].add(thread, cell, heirs));
    }

    /// In steps shorter than an interval, threads that ran side by side would take turns to fill them.
    fn pack(&mut self, shared_step_ms: Option<f64>, heirs: Option<&[u32]>) -> Value {
        let [all, each] = &mut self.0;
        let each = shared_step_ms.and_then(|_| each.pack(0.0, heirs));
        json!({ "all": all.pack(shared_step_ms.unwrap_or(0.0), heirs), "each": each })
    }
}

pub struct Detail {
    threads: Vec<Thread>,
    thread_numbers: HashMap<String, u32>,
    intervals: u64,
    recorded_ms: f64,
    of_loop: Layer,
    of_work: Layer,
    of_profile: Layer,
    ends: Ends,
    routes: ByRoute<(), MOST_MERGED_ROUTES>,
    /// Each has the stack of its worst case.
    blockers: Vec<Charge>,
    blocker_numbers: HashMap<(FunctionId, Phase, Option<Arc<str>>), u32>,
    samples: SampleTable,
    stall_stacks: StackTable,
}

impl Default for Detail {
    fn default() -> Self {
        Self {
            threads: Vec::new(),
            thread_numbers: HashMap::new(),
            intervals: 0,
            recorded_ms: 0.0,
            of_loop: Layer::new(LOOP_KB),
            of_work: Layer::new(WORK_KB),
            of_profile: Layer::new(PROFILE_KB),
            ends: Ends::default(),
            routes: ByRoute::default(),
            blockers: Vec::new(),
            blocker_numbers: HashMap::new(),
            samples: SampleTable::default(),
            stall_stacks: StackTable::default(),
        }
    }
}

impl Detail {
    pub fn add(&mut self, record: &Record, decoded: &Decoded) {
        let (thread, extent) = (self.thread_of(record), Extent::of(record.from, record.to));
        if let Some(thread) = thread {
            let routes = record.routes.iter().filter(|route| !route.open.is_empty());
            let rows = routes.map(|route| (self.routes.place(&shorten::name(&route.route)) as u32, &route.open));
            self.ends.add(thread, extent, rows, record.memory.map(|memory| memory.bytes));
        }
        if record.elapsed() == 0 {
            return;
        }
        self.intervals += 1;
        self.recorded_ms += extent.to - extent.from;
        let cell = |tallies, stalls| Cell { extent, tallies, stalls };

        let stalls = self.stalls_of(record, decoded.profile, thread, extent);
        self.of_loop.add(thread, &cell(loop_rows::tallies(record, decoded), stalls), None);
        let work = self.work_of(record, decoded);
        self.of_work.add(thread, &cell(work, Vec::new()), None);
        let mut times = Tallies::default();
        for sample in &decoded.profile.samples {
            times.put(self.samples.number(sample), TOTAL, micros(sample.time));
        }
        self.of_profile.add(thread, &cell(times.sorted(), Vec::new()), Some(&self.samples.bare));
    }

    fn thread_of(&mut self, record: &Record) -> Option<u32> {
        if self.threads.len() < MOST_THREADS && !self.thread_numbers.contains_key(&record.run) {
            self.thread_numbers.insert(record.run.clone(), self.threads.len() as u32);
            self.threads.push(Thread { run: record.run.clone(), origin: record.origin.clone(), started_at: None });
        }
        let number = *self.thread_numbers.get(&record.run)?;
        if record.seq == 0 {
            self.threads[number as usize].started_at = Some(record.from);
        }
        Some(number)
    }

    /// Those that a cell will keep.
    fn stalls_of(
        &mut self,
        record: &Record,
        profile: &Unfolded,
        thread: Option<u32>,
        extent: Extent,
    ) -> Vec<Arc<KeptStall>> {
        let [all, each] = &self.of_loop.0;
        let cells = [all.cell(0, extent), thread.and_then(|thread| each.cell(thread, extent))];
        let mut kept = Vec::new();
        for stall in record.stalls.earlier.iter().chain(&record.stalls.recent) {
            let duration_ms = stall.duration_ms;
            if cells.iter().any(|cell| cell.is_none_or(|cell| is_among_longest(&cell.stalls, duration_ms))) {
                let stacks = &mut self.stall_stacks;
                let has_room = stacks.nodes() < MOST_STALL_NODES;
                let stall = profile.stall(stall).with_stack_as(|stack| has_room.then(|| stacks.add(stack.sites()))?);
                let thread = thread.unwrap_or(MOST_THREADS as u32);
                keep_longest(&mut kept, &[Arc::new(KeptStall { stall, thread, at: extent.middle() })]);
            }
        }
        kept
    }

    fn work_of(&mut self, record: &Record, decoded: &Decoded) -> Tallies {
        let mut tallies = Tallies::default();
        for (route, buckets) in record.routes.iter().zip(decoded.routes) {
            let row = self.routes.place(&shorten::name(&route.route)) as u32;
            tallies.put_times(row, &route.duration);
            tallies.put(row, ERRORS, route.errors);
            tallies.put(row, LOOP_TIME, micros(route.loop_ns));
            tallies.put(row, ABANDONED, route.abandoned);
            route
                .statuses
                .iter()
                .for_each(|(status, count)| tallies.put(row, FIRST_STATUS + status.index() as u32, count));
            tallies.put_buckets(row, buckets);
        }
        tallies.put(UNROUTED_ROW, TOTAL, micros(record.counters.unrouted));
        for charge in record.blockers.iter().map(|blocker| blocker.to_charge(decoded.profile)) {
            let Some(row) = self.blocker_of(&charge).map(|number| FIRST_BLOCKER_ROW + number) else { continue };
            tallies.put(row, COUNT, charge.count);
            tallies.put(row, TOTAL, micros(charge.total));
            tallies.put(row, MAX, micros(charge.max));
        }
        tallies.sorted()
    }

    fn blocker_of(&mut self, charge: &Charge) -> Option<u32> {
        let key = (charge.stack.operation()?, charge.phase, charge.route.clone());
        if self.blockers.len() < MOST_BLOCKERS && !self.blocker_numbers.contains_key(&key) {
            self.blocker_numbers.insert(key.clone(), self.blockers.len() as u32);
            self.blockers.push(charge.clone());
        }
        let number = *self.blocker_numbers.get(&key)?;
        let worst = &mut self.blockers[number as usize];
        if charge.max > worst.max {
            worst.clone_from(charge);
        }
        Some(number)
    }

    pub fn into_json(mut self, hangs: &[Hang], alerts: &[MergedAlert], recurring: &HashSet<FunctionId>) -> Value {
        let shared_step_ms = (self.threads.len() > 1).then(|| self.recorded_ms / self.intervals.max(1) as f64);
        let layers = json!({
            "loop": self.of_loop.pack(shared_step_ms, None),
            "work": self.of_work.pack(shared_step_ms, None),
            "profile": self.of_profile.pack(shared_step_ms, Some(&self.samples.bare)),
        });
        let mut stacks = StackTable::default();
        let (stalls, stalls_per_step) = stalls::choose(&self.of_loop.0, &self.stall_stacks, &mut stacks);
        let blocker = |Charge { stack, phase, route, .. }: &Charge| {
            let operation = stack.operation().map(|id| id.0.to_string());
            let recurs = stack.operation().is_some_and(|id| recurring.contains(&id));
            json!({ "operation": operation, "recurring": recurs, "phase": phase, "route": route, "stack": stacks.add(stack.sites()) })
        };
        let blockers: Vec<_> = self.blockers.iter().map(blocker).collect();
        json!({
            "threads": self.threads,
            "hangThreads": hangs.iter().map(|hang| self.thread_numbers.get(&hang.run)).collect::<Vec<_>>(),
            "alertThreads": alerts.iter().map(|alert| self.thread_numbers.get(&alert.run)).collect::<Vec<_>>(),
            "layers": layers,
            "ends": self.ends.into_json(),
            "loopRows": loop_rows::names(),
            "routes": self.routes.rows().iter().map(|(name, _)| name).collect::<Vec<_>>(),
            "statuses": Vec::from_iter(Status::all()),
            "blockers": blockers,
            "unroutedRow": UNROUTED_ROW,
            "firstBlockerRow": FIRST_BLOCKER_ROW,
            "stalls": stalls,
            "stallsPerStep": stalls_per_step,
            "stacks": stacks,
            "sampleTable": self.samples,
        })
    }
}
