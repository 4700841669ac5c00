//! A simulated service, recorded as a real one is.

use std::sync::Arc;

use super::Random;
use crate::compare::{Compared, Comparison, Criteria, Sides, compare};
use crate::model::line::record::{Origin, Record};
use crate::model::line::routes::RecordedRoute;
use crate::model::routes::RouteTotals;
use crate::model::series::Features;
use crate::model::snapshot::Snapshot;
use crate::recording::read::{Reader, Sink};
use loopscope::probe::fake::{FakeLoop, INTERRUPTS_ONLY, ms};

const HOUR_MS: f64 = 3_600_000.0;
const REQUESTS_IN_AN_INTERVAL: u32 = 75;

/// What a request to `GET /groups` does for 25 ms.
#[derive(Clone, Copy)]
pub enum Heavy {
    Yields,
    Drains(&'static str),
    Spins(&'static str),
}

#[derive(Clone, Copy)]
pub struct Service {
    pub heavy: Heavy,
    /// One request in so many goes to `GET /groups`, and the others to `GET /check`.
    pub heavy_every: u32,
    pub request_cost: u64,
    /// What `GET /check` waits for.
    pub remote: u64,
    pub error_rate: f64,
    /// The share of a request's cost that is in callbacks which are not followed to it.
    pub unfollowed: f64,
    /// The first two intervals cost this many times as much.
    pub cold: f64,
    /// The share of requests that a neighbour takes the CPU from, in its busiest intervals.
    pub neighbour: f64,
    pub intervals: u32,
    /// Between two requests.
    pub pause: u64,
    pub thread_id: u32,
    pub features: Features,
    pub node: &'static str,
}

pub const HEALTHY: Service = Service {
    heavy: Heavy::Yields,
    heavy_every: 25,
    request_cost: ms(1),
    remote: ms(15),
    error_rate: 0.0,
    unfollowed: 0.0,
    cold: 1.0,
    neighbour: 0.0,
    intervals: 8,
    pause: ms(8),
    thread_id: 0,
    features: INTERRUPTS_ONLY,
    node: "22.1.0",
};
pub const STARVING: Service = Service { heavy: Heavy::Drains("handle > expandGroups@10"), ..HEALTHY };

#[derive(Default)]
struct Served {
    durations: Vec<u64>,
    loop_time: u64,
    unrouted: u64,
    errors: u64,
}

impl Service {
    fn serve_interval(&self, fake: &mut FakeLoop, random: &mut Random, slowness: f64) -> [Served; 2] {
        let (mut served, neighbour) = (<[Served; 2]>::default(), self.neighbour * random.0.f64());
        for request in 0..REQUESTS_IN_AN_INTERVAL {
            let is_heavy = request % self.heavy_every == 0;
            let mut noisy = |duration: u64| (duration as f64 * slowness * random.factor(0.2)) as u64;
            let (cost, heavy) = (noisy(self.request_cost), if is_heavy { noisy(ms(25)) } else { 0 });
            let starved = if random.0.f64() < neighbour { random.0.u64(ms(3)..ms(12)) } else { 0 };
            let live = fake.probe.live();
            live.mailbox.requests.set((live.mailbox.request_count() as f64 + 1.0).to_bits());
            fake.sleep(self.pause).call().run("handle", cost).starve("handle", starved).ret().empty_drain().poll();
            match self.heavy {
                _ if !is_heavy => {}
                Heavy::Yields => (0..25).for_each(|_| _ = fake.callback("handle > expandGroups@10", heavy / 25).poll()),
                Heavy::Drains(stack) => _ = fake.call().ret().drain(stack, 2000, heavy).poll(),
                Heavy::Spins(stack) => _ = fake.call().run(stack, heavy).ret().drain("handle", 20, ms(1) / 10).poll(),
            }
            let route = &mut served[usize::from(is_heavy)];
            route.durations.push(cost + starved + if is_heavy { heavy } else { self.remote });
            let unrouted = (cost as f64 * self.unfollowed) as u64;
            route.loop_time += cost + heavy - unrouted;
            route.unrouted += unrouted;
            route.errors += u64::from(!is_heavy && random.0.f64() < self.error_rate);
        }
        served
    }

    /// Each run, and each interval in it, is slower or faster as a whole. Threads of the same hour ran together.
    pub fn record_thread(&self, random: &mut Random, hour: usize) -> String {
        let (mut fake, drift) = (FakeLoop::with(self.features), random.factor(0.06));
        let (mut written, id) = (Arc::<Snapshot>::default(), random.0.u64(..).to_string());
        let line = |seq| {
            let slowness = drift * random.factor(0.08) * if seq < 2 { self.cold } else { 1.0 };
            let served = self.serve_interval(&mut fake, random, slowness);
            let before = std::mem::replace(&mut written, fake.snapshot());
            let origin = Origin { node: self.node.into(), thread_id: self.thread_id, ..Origin::default() };
            let mut record =
                Record::of(written.since(&before), &fake.aggregator.profiler.take_profile(), None, &id, seq, origin);
            record.counters.unrouted = served.iter().map(|each| each.unrouted).sum();
            let routes = ["GET /check", "GET /groups"].into_iter().zip(served);
            let routes = routes.map(|(name, each)| RouteTotals::of(name, each.errors, each.loop_time, &each.durations));
            let snapshot = Snapshot { routes: Arc::new(routes.collect()), ..Snapshot::default() };
            record.routes = snapshot.whole().route_spans().map(RecordedRoute::of).collect();
            record.features = Features { routes: self.features.routes, ..record.features };
            (record.from, record.to) = (record.from + hour as f64 * HOUR_MS, record.to + hour as f64 * HOUR_MS);
            record.to_line()
        };
        (0..self.intervals).map(line).collect()
    }

    pub fn record(&self, random: &mut Random, runs: usize) -> String {
        (0..runs).map(|hour| self.record_thread(random, hour)).collect()
    }
}

impl Sides for [String; 2] {
    fn read<S: Sink>(&mut self, side: usize, sink: S) -> Result<Reader<S>, String> {
        let mut reader = Reader::new(sink);
        reader.read("run.ndjson", self[side].as_bytes(), &mut || {}).map(|_| reader)
    }
}

pub fn compared_by(criteria: &Criteria, before: Service, after: Service, runs: usize, seed: u64) -> Compared {
    let mut random = Random::seeded(seed);
    compare(&mut [before.record(&mut random, runs), after.record(&mut random, runs)], criteria).unwrap()
}

pub fn compared(before: Service, after: Service, runs: usize, seed: u64) -> Comparison {
    compared_by(&Criteria::default(), before, after, runs, seed).comparison
}
