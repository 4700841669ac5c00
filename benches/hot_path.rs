//! What a mark costs the loop thread, and a sample the side thread, with the reading of clocks left out.
//!
//! `cargo bench --no-default-features`

use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use loopscope::aggregate::{Aggregator, Limits, Watched};
use loopscope::exchange::live::Live;
use loopscope::model::series::{Features, Phase};
use loopscope::model::{MILLISECOND, SECOND};
use loopscope::probe::outbox::channel;
use loopscope::probe::{Clocks, Engine, Probe, Thresholds};
use loopscope::profile::StackSource;

const STALL: u64 = 50 * MILLISECOND;
/// Few enough that the channel never fills: dropping a sample is cheaper than sending it.
const ROUND: u64 = 1000;

/// Moves on by up to 8 µs at each reading, unevenly, so that samples fall in many buckets.
struct TickingClock(u64);

impl Clocks for TickingClock {
    fn process_cpu_time(&self) -> u64 {
        self.cpu_time()
    }

    fn queued(&self) -> Option<u64> {
        None
    }

    fn sleeps(&self) -> Option<u64> {
        None
    }

    fn now(&mut self) -> u64 {
        self.0 += 1 + (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 51);
        self.0
    }

    fn loop_time(&self) -> u64 {
        0
    }

    fn cpu_time(&self) -> u64 {
        0
    }

    fn idle_time(&self) -> u64 {
        0
    }
}

struct AtRest;

impl Engine for AtRest {
    fn in_drain(&self) -> bool {
        false
    }

    fn in_javascript(&self) -> bool {
        false
    }
}

struct NeverBlocked;

impl StackSource for NeverBlocked {
    fn now(&self) -> u64 {
        1
    }

    fn cpu_time(&self) -> Option<u64> {
        None
    }

    fn request_interrupt(&self) {}
}

impl Watched for NeverBlocked {
    fn epoch_ms(&self) -> f64 {
        0.0
    }

    fn rss(&self) -> Option<u64> {
        None
    }

    fn is_runnable(&self) -> bool {
        false
    }

    fn idle_time(&self) -> u64 {
        0
    }
}

type Marks = fn(&mut Probe<TickingClock>);

fn iteration(probe: &mut Probe<TickingClock>, may_sleep: bool) {
    probe.phase_begins(|_| Phase::Check);
    probe.phase_begins(|_| Phase::IdlePrepare);
    probe.poll_begins(may_sleep);
}

fn task(probe: &mut Probe<TickingClock>, microtasks: u64) {
    probe.call_entered(&AtRest);
    probe.call_completed();
    probe.drain_started();
    probe.drain_ended(Some(microtasks), &AtRest);
}

fn request(probe: &mut Probe<TickingClock>) {
    task(probe, 12);
    iteration(probe, true);
}

/// The time that the loop thread and the side thread each spend on `count` repeats of `marks`.
fn time_both_sides(count: u64, marks: impl Fn(&mut Probe<TickingClock>)) -> (Duration, Duration) {
    let live = Arc::new(Live::default());
    let (outbox, inbox) = channel(Arc::clone(&live));
    let mut aggregator = Aggregator::new(live, inbox, Limits { stall: STALL, hang: 5 * SECOND });
    let thresholds = Thresholds {
        stall: STALL,
        large_drain_microtasks: 1000,
        large_drain_duration: 10 * MILLISECOND,
        is_budgeted: false,
    };
    let mut probe = Probe::new(TickingClock(SECOND), outbox, thresholds, true);
    probe.set_features(Features::ALL);
    probe.poll_begins(true);

    let (mut marking, mut ingesting) = (Duration::ZERO, Duration::ZERO);
    for done in (0..count).step_by(ROUND as usize) {
        let began = Instant::now();
        (0..ROUND.min(count - done)).for_each(|_| marks(std::hint::black_box(&mut probe)));
        let marked = Instant::now();
        aggregator.catch_up(&NeverBlocked);
        ingesting += marked.elapsed();
        marking += marked - began;
    }
    aggregator.publish(&NeverBlocked);
    assert_eq!(aggregator.history().newest.counters.dropped, 0);
    (marking, ingesting)
}

fn hot_path(criterion: &mut Criterion) {
    let cases: [(&str, Marks); 5] = [
        ("spinning iteration", |probe| iteration(probe, false)),
        ("sleeping iteration", |probe| iteration(probe, true)),
        ("task", |probe| task(probe, 0)),
        ("task with microtasks", |probe| task(probe, 12)),
        ("request", request),
    ];
    for (name, marks) in cases {
        let mut group = criterion.benchmark_group(name);
        group.bench_function("probe", |bencher| bencher.iter_custom(|count| time_both_sides(count, marks).0));
        group.bench_function("aggregator", |bencher| bencher.iter_custom(|count| time_both_sides(count, marks).1));
    }
}

criterion_group!(benches, hot_path);
criterion_main!(benches);
