//! The labels of a profile's samples.

use std::collections::BTreeSet;

use crate::model::series::{Features, Phase};
use crate::probe::fake::{FakeLoop, ms};

/// Each sample's innermost function and its labels.
fn labelled(fake: &mut FakeLoop) -> BTreeSet<String> {
    fake.snapshot();
    let samples = fake.aggregator.profiler.take_profile().into_samples();
    samples.map(|sample| format!("{} {:?}", sample.sites[0].frame().function, sample.labels)).collect()
}

#[test]
fn a_sample_has_its_phase_and_the_cause_of_a_stall_that_ends_long_after_its_task() {
    let mut fake = FakeLoop::sampled();
    fake.phase(Phase::Check).callback("calm", ms(30)).poll().sleep(ms(5));
    fake.callback("early", ms(30)).phase(Phase::Check).call().ret().drain("storm", 5000, ms(300)).poll();
    fake.phase(Phase::Check).phase(Phase::Timers).callback("long", ms(200)).poll();
    let expected = [
        r#"calm {"phase": "check"}"#,
        r#"early {"cause": "microtasks", "phase": "poll"}"#,
        r#"storm {"cause": "microtasks", "phase": "check"}"#,
        r#"long {"cause": "callback", "phase": "timers"}"#,
    ];
    assert_eq!(labelled(&mut fake), expected.map(String::from).into());
}

#[test]
fn a_phase_that_is_not_told_apart_is_left_out() {
    let mut fake = FakeLoop::with(Features { six_phases: false, ..Features::ALL });
    fake.phase(Phase::Check).callback("any", ms(30)).poll();
    assert_eq!(labelled(&mut fake), ["any {}".to_owned()].into());
}
