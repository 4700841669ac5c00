//! Random work for a fake loop, from a fixed seed.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::FakeLoop;
use crate::model::series::{GcKind, Phase};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Up to a quarter of a second, with every order of magnitude as likely as any other.
pub fn duration() -> impl Strategy<Value = u64> {
    (0..1u64 << 28, 0..24u32).prop_map(|(bits, shift)| (bits >> shift) + 1)
}

fn duration_or_none() -> impl Strategy<Value = u64> {
    (duration(), any::<bool>()).prop_map(|(duration, happens)| duration * u64::from(happens))
}

/// One iteration. The poll phase always has a callback, which the pause and the drain belong to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Turn {
    pub wait: u64,
    /// In the order of [`Phase::ALL`].
    pub callbacks: [u64; 6],
    pub gc: u64,
    pub drain: u64,
    pub microtasks: u64,
}

impl Turn {
    pub fn any() -> impl Strategy<Value = Self> {
        let callbacks = prop::array::uniform6(duration_or_none());
        (duration_or_none(), callbacks, duration_or_none(), duration(), 1..2000u64)
            .prop_map(|(wait, callbacks, gc, drain, microtasks)| Self { wait, callbacks, gc, drain, microtasks })
    }

    pub fn spent_in(&self, phase: Phase) -> u64 {
        self.callbacks[phase as usize] + if phase == Phase::Poll { self.gc + self.drain } else { 0 }
    }

    pub fn busy(&self) -> u64 {
        Phase::ALL.into_iter().map(|phase| self.spent_in(phase)).sum()
    }

    pub fn elapsed(&self) -> u64 {
        self.wait + self.busy()
    }
}

impl FakeLoop {
    /// Each callback is a function that is named after its phase.
    pub fn play(&mut self, turn: &Turn) -> &mut Self {
        self.sleep(turn.wait).call().run("poll", turn.callbacks[Phase::Poll as usize]);
        if turn.gc > 0 {
            self.collect(GcKind::Minor, turn.gc);
        }
        self.ret().drain("resumed", turn.microtasks, turn.drain);
        for phase in [Phase::Check, Phase::Close, Phase::Timers, Phase::Pending, Phase::IdlePrepare] {
            self.phase(phase);
            if turn.callbacks[phase as usize] > 0 {
                self.callback(phase.name(), turn.callbacks[phase as usize]);
            }
        }
        self.poll()
    }

    pub fn play_all(&mut self, turns: &[Turn]) -> &mut Self {
        turns.iter().fold(self, Self::play)
    }
}
