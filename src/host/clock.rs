//! The loop thread's clocks.
//!
//! Where the kernel itself trusts the cycle counter, short intervals are read from it, at about half
//! the cost of `uv_hrtime`. It is tied to `uv_hrtime` again every millisecond, so it needs no
//! calibration at start and cannot drift from the clock that libuv measures its wait with.

use libuv_sys_lite::{uv_hrtime, uv_loop_t, uv_metrics_idle_time, uv_now};

use super::scheduling::{self, SchedulerStatistics};
use crate::model::MILLISECOND;
use crate::probe::Clocks;

const ANCHOR_LASTS: u64 = MILLISECOND;
/// The rate is measured over at least this long, against readings that are within a microsecond.
const RATE_BASELINE: u64 = 20 * MILLISECOND;
const UNDISTURBED_READING_CYCLES: u64 = 2_000;

pub fn monotonic() -> u64 {
    // SAFETY: takes no arguments and may be called from any thread.
    unsafe { uv_hrtime() }
}

#[cfg(target_arch = "x86_64")]
fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(not(target_arch = "x86_64"))]
fn cycles() -> u64 {
    0
}

fn kernel_trusts_cycles() -> bool {
    let source = crate::files::read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    cfg!(target_arch = "x86_64") && source.is_ok_and(|source| source.trim() == "tsc")
}

#[derive(Clone, Copy, Default)]
struct Anchor {
    cycles: u64,
    time: u64,
}

pub struct LoopClocks {
    event_loop: *mut uv_loop_t,
    statistics: Option<SchedulerStatistics>,
    use_cycles: bool,
    anchor: Anchor,
    baseline: Anchor,
    /// Nanoseconds per cycle, times 2³².
    rate: u64,
    rate_is_steady: bool,
    /// For how many cycles the anchor holds; zero when there is none.
    lasts: u64,
    last: u64,
}

impl LoopClocks {
    /// # Safety
    /// The loop must outlive the clocks, which are used on its thread only.
    pub unsafe fn new(event_loop: *mut uv_loop_t) -> Self {
        let (anchor, baseline) = Default::default();
        Self {
            event_loop,
            statistics: SchedulerStatistics::of_this_thread(),
            use_cycles: kernel_trusts_cycles(),
            anchor,
            baseline,
            rate: 0,
            rate_is_steady: false,
            lasts: 0,
            last: 0,
        }
    }

    #[cold]
    fn reanchor(&mut self) -> u64 {
        let (before, time, after) = (cycles(), monotonic(), cycles());
        self.lasts = 0;
        if after.wrapping_sub(before) > UNDISTURBED_READING_CYCLES {
            return time;
        }
        self.anchor = Anchor { cycles: before + (after - before) / 2, time };
        if time - self.baseline.time >= RATE_BASELINE {
            let cycles = self.anchor.cycles.wrapping_sub(self.baseline.cycles).max(1);
            let rate = ((u128::from(time - self.baseline.time) << 32) / u128::from(cycles)) as u64;
            // A suspended or migrated machine moves one clock and not the other. Only a rate seen twice is used.
            let steady = rate.abs_diff(self.rate) < rate / 1000;
            (self.rate, self.baseline, self.rate_is_steady) = (rate, self.anchor, steady);
        }
        if self.rate_is_steady {
            self.lasts = (ANCHOR_LASTS << 32) / self.rate;
        }
        time
    }
}

impl Clocks for LoopClocks {
    #[inline]
    fn now(&mut self) -> u64 {
        let time = if self.use_cycles {
            match cycles().wrapping_sub(self.anchor.cycles) {
                passed if passed < self.lasts => self.anchor.time + ((passed * self.rate) >> 32),
                _ => self.reanchor(),
            }
        } else {
            monotonic()
        };
        self.last = self.last.max(time);
        self.last
    }

    fn loop_time(&self) -> u64 {
        // SAFETY: the loop is alive and this is its thread, as `new` requires.
        unsafe { uv_now(self.event_loop) * MILLISECOND }
    }

    fn idle_time(&self) -> u64 {
        // SAFETY: as above.
        unsafe { uv_metrics_idle_time(self.event_loop) }
    }

    fn cpu_time(&self) -> u64 {
        scheduling::cpu_time()
    }

    fn process_cpu_time(&self) -> u64 {
        scheduling::process_cpu_time()
    }

    fn queued(&self) -> Option<u64> {
        self.statistics.as_ref()?.queued()
    }

    fn sleeps(&self) -> Option<u64> {
        scheduling::voluntary_switches()
    }
}

#[cfg(all(test, feature = "layout-check"))]
mod tests {
    // Links a libuv into this test binary, in place of a host's.
    use libuv_sys2 as _;

    use super::*;

    /// Every reading lies between two of libuv's clock, however long the thread was kept from running.
    fn follows_libuv(clocks: &mut LoopClocks, duration: u64) {
        const TOLERANCE: u64 = 20_000;
        let (end, mut last) = (monotonic() + duration, 0);
        while last < end {
            let (before, now, after) = (monotonic(), clocks.now(), monotonic());
            assert!((before - TOLERANCE..after + TOLERANCE).contains(&now) && now >= last, "{before} {now} {after}");
            last = now;
        }
    }

    #[test]
    fn the_cycle_counter_follows_libuvs_clock_and_a_wrong_rate_is_not_used() {
        // SAFETY: `now` never touches the loop.
        let mut clocks = unsafe { LoopClocks::new(std::ptr::null_mut()) };
        follows_libuv(&mut clocks, 200 * MILLISECOND);
        assert_eq!(clocks.rate_is_steady, clocks.use_cycles);

        // As after a migration, which moves one clock and not the other.
        clocks.baseline.cycles = clocks.baseline.cycles.wrapping_sub(1 << 40);
        follows_libuv(&mut clocks, 200 * MILLISECOND);
        assert_eq!(clocks.rate_is_steady, clocks.use_cycles);
    }
}
