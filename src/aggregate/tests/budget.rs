//! `detail: 'auto'` under load: what is estimated is unbiased, and nothing rare is missed.

use super::assert_near;
use crate::model::incident::Cause;
use crate::model::routes::RouteNews;
use crate::model::series::{Features, Phase, Series};
use crate::model::typed::{Distribution, Metrics};
use crate::model::{MICROSECOND, SECOND};
use crate::probe::fake::{FakeLoop, INTERRUPTS_ONLY, ms};

const US: u64 = MICROSECOND;

/// One iteration of a busy service, in each of Node's shapes. It has 22 tasks, and takes about 2 ms.
fn serve(fake: &mut FakeLoop, random: &mut fastrand::Rng) {
    let mut length = || (20.0 * US as f64 / random.f64().max(1e-3).sqrt()) as u64;
    for _ in 0..4 {
        fake.native(5 * US).call().run("parse", length()).ret().empty_drain();
        fake.call().run("handle", length()).ret().begin_drain().run("resume", length()).call().end_drain(3);
        fake.call().run("handle", length()).ret();
        fake.call().run("node:processTicksAndRejections > tick", length());
        fake.begin_drain().run("resume", length()).end_drain(40).ret();
        fake.begin_drain().run("settled", length()).end_drain(1);
    }
    fake.phase(Phase::Check).call();
    for _ in 0..5 {
        fake.run("immediate", length()).empty_drain();
    }
    fake.run("immediate", length()).ret().empty_drain().phase(Phase::IdlePrepare).poll();
}

fn serve_for(fake: &mut FakeLoop, random: &mut fastrand::Rng, duration: u64) {
    let end = fake.passed() + duration;
    while fake.passed() < end {
        serve(fake, random);
    }
}

fn under_load(features: Features, seed: u64) -> (FakeLoop, fastrand::Rng) {
    let (mut fake, mut random) = (FakeLoop::with(features).budgeted(), fastrand::Rng::with_seed(seed));
    serve_for(&mut fake, &mut random, SECOND);
    (fake, random)
}

fn during(fake: &mut FakeLoop, work: impl FnOnce(&mut FakeLoop)) -> Metrics {
    let before = fake.snapshot();
    work(fake);
    fake.snapshot().since(&before).metrics()
}

#[track_caller]
fn assert_alike(estimated: &Distribution, exact: &Distribution, share: f64) {
    let figures =
        |of: &Distribution| [of.count as f64, of.total_ms, of.summary.p50_ms, of.summary.p90_ms, of.summary.p99_ms];
    figures(estimated)
        .into_iter()
        .zip(figures(exact))
        .for_each(|(estimate, truth)| assert_near(estimate, truth, share));
}

#[test]
fn a_minute_under_load_reads_as_it_does_in_full() {
    let [auto, full] = [FakeLoop::sampled().budgeted(), FakeLoop::sampled()].map(|mut fake| {
        serve_for(&mut fake, &mut fastrand::Rng::with_seed(1), 60 * SECOND);
        fake.metrics()
    });
    assert!((0.01..0.05).contains(&auto.coverage.unwrap()) && full.coverage == Some(1.0), "{:?}", auto.coverage);
    let (drains, exact_drains) = (auto.microtasks.as_ref().unwrap(), full.microtasks.as_ref().unwrap());
    assert_alike(auto.tasks.as_ref().unwrap(), full.tasks.as_ref().unwrap(), 0.1);
    assert_alike(&drains.drains, &exact_drains.drains, 0.1);
    assert_alike(auto.next_tick.as_ref().unwrap(), full.next_tick.as_ref().unwrap(), 0.1);

    assert_near(auto.phases.check.tasks.unwrap() as f64, full.phases.check.tasks.unwrap() as f64, 0.05);

    let exact = |of: &Metrics| {
        let drains = of.microtasks.as_ref().unwrap();
        serde_json::json!([
            of.phases.poll.time,
            of.phases.check.time,
            of.lag,
            of.busy,
            drains.executed,
            drains.per_drain,
            drains.large_drains
        ])
    };
    assert_eq!(exact(&auto), exact(&full));
    let shares = |of: &Metrics| {
        let mut shares =
            Vec::from_iter(of.hotspots.iter().flatten().map(|it| (it.frame.function.clone(), it.total_ms)));
        shares.sort_by(|a, b| a.0.cmp(&b.0));
        shares.into_iter().map(|(_, time)| time / of.busy.total_ms).collect::<Vec<_>>()
    };
    assert_eq!(shares(&auto).len(), 6);
    assert!(shares(&auto).into_iter().zip(shares(&full)).all(|(share, truth)| (share - truth).abs() < 0.03));
}

#[test]
fn work_that_comes_in_any_rhythm_is_counted_without_bias() {
    for period in [2, 3, 4, 8, 64, 255, 256, 257, 1024] {
        let mut fake = FakeLoop::with(INTERRUPTS_ONLY).budgeted();
        fake.side_is_stuck = true;
        let rounds = 100_000 * period.min(40) / period;
        for round in 0..rounds {
            (1..period).for_each(|_| _ = fake.callback("", US));
            fake.call().ret().begin_drain().run("", 20 * US).end_drain(1);
            if round % (2048 / period) == 0 {
                fake.poll().snapshot();
            }
        }
        let snapshot = fake.poll().snapshot();
        let (drains, tasks) = (snapshot.tally(Series::Drains).count, snapshot.tally(Series::Tasks).count);
        assert!(drains.abs_diff(rounds) as f64 <= 4.0 * (64.0 * rounds as f64).sqrt(), "{period}: {drains} {rounds}");
        assert!(tasks.abs_diff(rounds * period) <= 1024, "{period}: {tasks}");
    }
}

#[test]
fn a_test_and_a_quiet_service_are_timed_in_full_and_so_is_one_whose_load_has_passed() {
    let mut fake = FakeLoop::sampled().budgeted();
    let test = during(&mut fake, |fake| (0..2000).for_each(|_| _ = fake.callback("f", US).poll()));
    let trickle = |fake: &mut FakeLoop| (0..500).for_each(|_| _ = fake.sleep(ms(20)).callback("f", 10 * US).poll());
    let quiet = during(&mut fake, trickle);
    serve_for(&mut fake, &mut fastrand::Rng::with_seed(1), SECOND);
    let after_load = during(fake.sleep(3 * SECOND).callback("f", US).poll(), trickle);
    for (metrics, tasks) in [(test, 2000), (quiet, 500), (after_load, 500)] {
        assert_eq!((metrics.coverage, metrics.tasks.unwrap().count), (Some(1.0), tasks));
    }
}

#[test]
fn a_few_timers_are_not_lost_among_many_requests() {
    let (mut fake, mut random) = under_load(Features::ALL, 1);
    let metrics = during(&mut fake, |fake| {
        for _ in 0..100 {
            serve_for(fake, &mut random, ms(50));
            fake.phase(Phase::Check).phase(Phase::Timers).callback("timer", 5 * US).poll();
        }
    });
    assert_eq!(metrics.phases.timers.tasks, Some(100));
}

#[test]
fn no_counter_falls_as_coverage_changes() {
    let (mut fake, mut random) = under_load(Features::ALL, 1);
    let mut before = fake.snapshot();
    for _ in 0..200 {
        let (work, rest) = (random.u64(..ms(50)), random.u64(..ms(300)));
        serve_for(fake.sleep(rest), &mut random, work);
        let after = fake.snapshot();
        let totals = |of: &crate::model::snapshot::Snapshot| {
            [of.whole().timed(), of.counters.untimed]
                .into_iter()
                .chain(Series::ALL.map(|series| of.tally(series).count))
        };
        assert!(totals(&after).zip(totals(&before)).all(|(after, before)| after >= before));
        before = after;
    }
}

type Plant = fn(&mut FakeLoop) -> &mut FakeLoop;

#[test]
fn a_stall_outside_a_slice_has_its_cause_its_stack_and_its_drain() {
    let plants: [(Plant, Cause, u64); 7] = [
        (|fake| fake.callback("culprit", ms(52)), Cause::Callback, 0),
        (|fake| fake.call().blocked_under("culprit", ms(52)).ret().drain("resume", 2, US), Cause::Callback, 0),
        (|fake| fake.call().ret().begin_drain().run("culprit", ms(52)).end_drain(2), Cause::Callback, 1),
        (|fake| fake.call().ret().call().drain("culprit", 500, ms(52)).ret(), Cause::Microtasks, 1),
        (|fake| fake.sleep(ms(7)).drain("culprit", 500, ms(52)), Cause::Microtasks, 1),
        (
            |fake| fake.phase(Phase::Check).call().drain("culprit", 5000, ms(52)).ret().empty_drain(),
            Cause::Microtasks,
            1,
        ),
        (
            |fake| {
                let tick = "node:processTicksAndRejections > culprit";
                fake.call().ret().call();
                (0..520).fold(fake, |fake, _| fake.run(tick, 99 * US).drain("", 1, US)).ret()
            },
            Cause::NextTick,
            0,
        ),
    ];
    for (index, (plant, cause, large_drains)) in plants.into_iter().cycle().take(70).enumerate() {
        let (mut fake, mut random) = under_load(Features::ALL, index as u64);
        let metrics = during(&mut fake, |fake| {
            for _ in 0..20 {
                serve_for(fake, &mut random, ms(700));
                plant(fake).poll();
            }
        });
        assert_eq!(
            (metrics.stalls.count, metrics.microtasks.unwrap().large_drains),
            (20, 20 * large_drains),
            "{index}"
        );
        for stall in metrics.stalls.recent {
            let culprit = stall.stack.as_ref().and_then(|stack| stack.frames().next()).map(|frame| &*frame.function);
            assert_eq!((stall.cause, culprit), (Some(cause), Some("culprit")), "{index}");
            assert_near(stall.duration_ms, 52.0, 0.001);
        }
    }
}

#[test]
fn large_drains_and_storms_are_counted_and_long_callbacks_are_neither() {
    for features in [Features::ALL, INTERRUPTS_ONLY] {
        let (mut fake, mut random) = under_load(features, 1);
        let metrics = during(&mut fake, |fake| {
            for _ in 0..50 {
                serve_for(fake, &mut random, ms(100));
                fake.call().ret().drain("storm", 1000, 50 * US);
                fake.call().ret().call().run("tick", US).begin_drain().run("long", ms(11)).end_drain(2).ret();
                fake.call().run("callback", ms(11)).ret().drain("short", 2, US).poll();
            }
        });
        let drains = metrics.microtasks.unwrap();
        assert_eq!((drains.large_drains, drains.storms), (100, Some(50)), "{features:?}");
        assert_near(metrics.tasks.unwrap().summary.max_ms, 11.0, 0.01);
    }
}

#[test]
fn a_blocker_of_a_few_milliseconds_is_not_taken_for_the_code_that_follows_it() {
    let (mut fake, mut random) = under_load(Features::ALL, 1);
    let metrics = during(&mut fake, |fake| {
        for _ in 0..300 {
            serve_for(fake, &mut random, ms(70));
            fake.call().run("handle > blocks", ms(3)).run("handle > responds", 500 * US).ret().empty_drain().poll();
        }
    });
    assert_eq!(&*metrics.blockers[0].frame.function, "blocks");
    assert_near(metrics.blockers[0].total_ms, 900.0, 0.3);
}

#[test]
fn a_wait_for_a_cpu_outside_a_slice_is_starved_time_and_no_blocker() {
    let (mut fake, mut random) = under_load(Features::ALL, 1);
    let metrics = during(&mut fake, |fake| {
        for _ in 0..20 {
            serve_for(fake, &mut random, ms(117));
            fake.call().ret().begin_drain().run("f", US).starve("f", ms(60)).end_drain(2).poll();
        }
    });
    assert_near(metrics.starved_ms.unwrap(), 1200.0, 0.001);
    assert!(metrics.stalls.recent.iter().all(|stall| stall.cause == Some(Cause::Starved)));
    assert_eq!((metrics.stalls.count, metrics.blockers.len(), metrics.microtasks.unwrap().large_drains), (20, 0, 0));
}

#[test]
fn a_healthy_loop_under_load_is_looked_at_and_asks_the_kernel_rarely() {
    let (mut fake, mut random) = under_load(Features::ALL, 1);
    let counts = |fake: &FakeLoop| [fake.side_wakes, fake.side_steps, fake.system_calls()];
    let before = counts(&fake);
    serve_for(&mut fake, &mut random, 10 * SECOND);
    let each_second: [u64; 3] = std::array::from_fn(|index| (counts(&fake)[index] - before[index]) / 10);
    assert!(each_second.into_iter().zip([35, 5, 55]).all(|(count, most)| count <= most), "{each_second:?}");
}

#[test]
fn the_ids_of_slow_requests_wait_for_the_next_full_step() {
    let (mut fake, mut random) = under_load(Features::ALL, 1);
    let before = fake.side_steps;
    for _ in 0..100 {
        fake.outbox.send_route_news(RouteNews::Slow { route: 0, duration: 1, ids: Default::default() });
        serve_for(&mut fake, &mut random, ms(20));
    }
    assert!(fake.side_steps - before <= 10, "{}", fake.side_steps - before);
}
