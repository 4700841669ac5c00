//! For soak tests: signals again as soon as the thread has answered, and throws the samples away.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::{ASKED, IDLE, Registers, SampledThread, Timer};

const FLOOD_TAG: usize = 1;
/// A state in which the handler owns the cells, as it does in `ASKED`.
const FLOODED: u8 = 3;

pub struct Flood {
    timer: Timer,
    gap: AtomicU32,
    samples: AtomicU64,
}

impl SampledThread {
    /// Has every sample followed by another after `gap` nanoseconds, or by none if that is zero. Gives their number.
    pub fn flood(&self, gap: u32) -> u64 {
        let timer = || Timer::new(libc::CLOCK_MONOTONIC, self.id, self.signal, FLOOD_TAG);
        let flood = || timer().map(|timer| Flood { timer, gap: AtomicU32::new(0), samples: AtomicU64::new(0) });
        let Some(flood) = self.flood.get_or_init(flood) else { return 0 };
        flood.gap.store(gap, Ordering::Relaxed);
        flood.timer.set(gap);
        flood.samples.load(Ordering::Relaxed)
    }

    /// Gives false if the signal is not a flood's.
    pub(super) unsafe fn on_flood(&self, info: &libc::siginfo_t, registers: &Registers) -> bool {
        // SAFETY: a timer's signal carries a value.
        let is_flood = info.si_code == libc::SI_TIMER && unsafe { info.si_value() }.sival_ptr.addr() == FLOOD_TAG;
        let Some(Some(flood)) = self.flood.get().filter(|_| is_flood) else { return false };
        let claim = |state| [IDLE, ASKED].contains(&state).then_some(FLOODED);
        if let Ok(before) = self.state.fetch_update(Ordering::AcqRel, Ordering::Acquire, claim) {
            // SAFETY: the caller is the handler, and the state is `FLOODED`.
            unsafe { self.answer(registers) };
            self.state.store(before, Ordering::Release);
            flood.samples.fetch_add(1, Ordering::Relaxed);
        }
        // A periodic timer would leave a thread with a deep stack no time to run.
        flood.timer.set(flood.gap.load(Ordering::Relaxed));
        true
    }
}
