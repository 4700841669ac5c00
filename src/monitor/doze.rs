//! When the side thread may sleep until the loop wakes it.
//!
//! No hook runs before Node's own work on an event, such as decoding a worker's message. So the whole process
//! must have been still for a while, and the side thread looks by itself now and then.

use crate::model::{MILLISECOND, SECOND};

pub const LONGEST_DOZE: u64 = 900 * MILLISECOND;
const STILL_FOR: u64 = SECOND;
/// The process is still while it uses less than one part in this many of a core, our own looks included.
const STILL_BELOW: u64 = 50;
const CPU_ALLOWANCE: u64 = 2 * MILLISECOND;

#[derive(Default)]
pub struct Stillness {
    /// The sleeping iteration's start, and the instant from which the process has been still.
    since: Option<(u64, u64)>,
    /// The instant of the last look, and the process's CPU time then.
    last: (u64, u64),
}

impl Stillness {
    /// Gives whether the side thread may doze.
    /// `asleep_in` is the start of the iteration that the loop is asleep in, if nothing else needs watching.
    pub fn observe(&mut self, asleep_in: Option<u64>, now: u64, process_cpu: impl FnOnce() -> u64) -> bool {
        let Some(iteration) = asleep_in.filter(|&start| now >= start + STILL_FOR / 10) else {
            self.since = None;
            return false;
        };
        let cpu = process_cpu();
        let (last_at, last_cpu) = std::mem::replace(&mut self.last, (now, cpu));
        let has_worked = cpu.saturating_sub(last_cpu) > CPU_ALLOWANCE + (now - last_at) / STILL_BELOW;
        self.since.take_if(|(start, _)| *start != iteration || has_worked);
        now >= self.since.get_or_insert((iteration, now)).1 + STILL_FOR
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tenths of a second, of thirty, at which it may doze.
    fn dozes(asleep_in: impl Fn(u64) -> Option<u64>, cpu_ms: impl Fn(u64) -> u64) -> Vec<u64> {
        let mut stillness = Stillness::default();
        let allows = |&at: &u64| stillness.observe(asleep_in(at), at * SECOND / 10, || cpu_ms(at) * MILLISECOND);
        (1..30).filter(allows).collect()
    }

    #[test]
    fn it_takes_a_second_in_which_neither_the_loop_nor_any_thread_worked() {
        assert_eq!(dozes(|_| Some(0), |_| 0), Vec::from_iter(11..30));
        assert_eq!(dozes(|_| Some(0), |at| at.min(15) * 100), Vec::from_iter(25..30));
        assert_eq!(dozes(|at| Some(at / 8 * 8 * SECOND / 10), |_| 0), [0; 0]);
        assert_eq!(dozes(|at| (at % 9 > 0).then_some(0), |_| 0), [0; 0]);
    }
}
