//! Whatever the host sends, the probe neither panics nor allocates.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::model::series::{Features, GcKind, Phase, Series};
use crate::probe::fake::{FakeLoop, Turn, duration, ms, seeded};

#[derive(Clone, Copy, Debug)]
enum Mark {
    Poll { sleep: Option<u64> },
    Begins(Phase),
    Was(Phase),
    CallEntered,
    CallCompleted,
    DrainStarted,
    DrainEnded(Option<u64>),
    GcStarted(GcKind),
    GcEnded(GcKind),
    Run(u64),
    Native(u64),
    Rehook(Features, bool),
    Read,
}

fn mark() -> impl Strategy<Value = Mark> {
    let after_poll = vec![Phase::Check, Phase::Close, Phase::Timers, Phase::Pending, Phase::IdlePrepare];
    let kind = || select(&[GcKind::Minor, GcKind::Major, GcKind::Incremental, GcKind::WeakCallbacks][..]);
    let features = any::<u16>().prop_map(|bits| Features { six_phases: true, ..Features::from_bits(bits) });
    prop_oneof![
        1 => prop::option::of(duration()).prop_map(|sleep| Mark::Poll { sleep }),
        2 => select(after_poll).prop_map(Mark::Begins),
        1 => Just(Mark::Was(Phase::Timers)),
        6 => Just(Mark::CallEntered),
        6 => Just(Mark::CallCompleted),
        6 => Just(Mark::DrainStarted),
        6 => prop::option::of(0..3u64).prop_map(Mark::DrainEnded),
        2 => kind().prop_map(Mark::GcStarted),
        3 => kind().prop_map(Mark::GcEnded),
        8 => duration().prop_map(Mark::Run),
        3 => duration().prop_map(Mark::Native),
        1 => (features, any::<bool>()).prop_map(|(features, in_drain)| Mark::Rehook(features, in_drain)),
        1 => Just(Mark::Read),
    ]
}

fn apply(fake: &mut FakeLoop, mark: Mark) {
    match mark {
        Mark::Poll { sleep: None } => _ = fake.begin_poll(false),
        Mark::Poll { sleep: Some(duration) } => _ = fake.poll().sleep(duration),
        Mark::Begins(phase) => _ = fake.phase(phase),
        Mark::Was(phase) => fake.probe.phase_was(phase),
        Mark::CallEntered => fake.probe.call_entered(|| false),
        Mark::CallCompleted => fake.probe.call_completed(),
        Mark::DrainStarted => fake.probe.drain_started(),
        Mark::DrainEnded(executed) => _ = fake.probe.drain_ended(executed),
        Mark::GcStarted(kind) => fake.probe.gc_started(kind),
        Mark::GcEnded(kind) => fake.probe.gc_ended(kind),
        Mark::Run(duration) => _ = fake.run(["", "a", "a > b", "c > node:d"][duration as usize % 4], duration),
        Mark::Native(duration) => _ = fake.native(duration),
        Mark::Rehook(features, in_drain) => {
            fake.probe.set_features(Features { tasks: false, ..features });
            fake.probe.set_features(features);
            fake.probe.join_task(in_drain);
        }
        Mark::Read => _ = fake.metrics(),
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn marks_in_any_order_still_account_for_all_time_once(marks in vec(mark(), 0..150)) {
        let mut fake = FakeLoop::starting(Features::ALL, false);
        marks.into_iter().for_each(|mark| apply(&mut fake, mark));
        fake.probe.finish();

        let snapshot = fake.snapshot();
        let total = |series| snapshot.tally(series).total;
        let in_phases: u64 = Phase::ALL.map(|phase| total(phase.series())).iter().sum();
        prop_assert_eq!((in_phases + snapshot.counters.wait, snapshot.elapsed()), (fake.passed(), fake.passed()));
        for series in [Series::Tasks, Series::Drains, Series::NextTick] {
            prop_assert!(total(series) <= in_phases, "{:?}", series);
        }
    }
}

#[test]
fn nothing_is_allocated_for_samples_stalls_stacks_or_a_full_channel() {
    let mut fake = FakeLoop::new();
    fake.side_is_stuck = true;
    let allocated = allocation_counter::measure(|| {
        for length in [1000, ms(20)] {
            for _ in 0..10_000 {
                fake.play(&Turn { wait: length, callbacks: [length; 6], gc: length, drain: length, microtasks: 2000 });
                let live = fake.call().ret().call().run("tick", length).probe.live();
                live.stack_requested_at.set(live.task_since.get());
                fake.answer_interrupt("outer > inner");
                fake.empty_drain().ret();
            }
        }
        fake.probe.finish();
    });
    assert_eq!(allocated.count_total, 0);
    let metrics = fake.metrics();
    assert!(metrics.dropped > 0 && metrics.stalls.count >= 10_000);
}
