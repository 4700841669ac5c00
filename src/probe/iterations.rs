//! Cuts time into iterations and phases. An iteration runs from one poll to the next.

use super::wake_up::WakeUp;
use super::{Clocks, Probe};
use crate::exchange::message::{LongIteration, Message, Workload};
use crate::model::series::Phase;
use crate::model::{MILLISECOND, SECOND};

/// How long after one interrupted sleep more are expected.
const SIGNALS_EXPECTED_FOR: u64 = 10 * SECOND;

#[derive(Default)]
pub(super) struct Iteration {
    start: u64,
    pub phase: Option<Phase>,
    phase_start: u64,
    spent: [u64; Phase::ALL.len()],
    wait: u64,
    /// Time before the first marker. It is charged to the likeliest phase, but a stall does not claim to know.
    unplaced: u64,
    may_sleep: bool,
    /// The loop's time before JavaScript could refresh it: when libuv last woke.
    woke_at: Option<u64>,
    /// JavaScript has run since then with no mark before it, so that instant is lost.
    woke_unseen: bool,
    /// Set once the sleep has been looked into.
    wake_up: Option<WakeUp>,
    /// Read only without V8's hooks, while a profiler's signals keep interrupting the loop's sleep.
    cpu_at_start: Option<u64>,
}

impl<C: Clocks> Probe<C> {
    pub(super) fn begin_measuring(&mut self, now: u64, phase: Option<Phase>) {
        self.outbox.send(Message::Began { at: now });
        self.live().idle_seen.set(self.clocks.idle_time());
        self.begin_iteration(now, phase, false);
        self.end_tasks(now);
        self.read_starvation(0);
    }

    #[inline]
    pub(super) fn begin_iteration(&mut self, now: u64, phase: Option<Phase>, may_sleep: bool) {
        self.iteration = Some(Iteration { start: now, phase, phase_start: now, may_sleep, ..Default::default() });
        self.work = Workload::default();
        let live = self.live();
        live.busy_since.set(now);
        live.iteration_start.set(now);
        live.woke_late.set(0);
        live.set_phase(phase);
    }

    /// The prepare marker. `may_sleep` is false only when libuv is certain not to block.
    #[inline]
    pub fn poll_begins(&mut self, may_sleep: bool) {
        let mut now = self.clocks.now();
        if self.iteration.is_some() {
            // Only a nested run of the loop comes here straight from poll, with a wait to account for.
            let wait = self.end_phase(now, Phase::Timers);
            if wait > 0 {
                self.live().set_phase(None);
                self.live().wait.add(wait);
            }
            now = self.end_iteration(now);
        } else {
            self.begin_measuring(now, None);
        }
        self.begin_iteration(now, Some(Phase::Poll), may_sleep);
        if may_sleep && !self.features.tasks {
            self.prepare_for_signals(now);
        }
    }

    fn prepare_for_signals(&mut self, now: u64) {
        let expected = self.live().seen_interrupted_at.instant().is_some_and(|at| now < at + SIGNALS_EXPECTED_FOR);
        if let Some(iteration) = self.iteration.as_mut().filter(|_| expected) {
            iteration.cpu_at_start = Some(self.clocks.cpu_time());
        }
    }

    /// Any other marker. `decide` is given the present instant, and says which phase it begins.
    #[inline]
    pub fn phase_begins(&mut self, decide: impl FnOnce(u64) -> Phase) {
        let now = self.clocks.now();
        self.phase_began(decide(now), now);
    }

    #[inline(always)]
    fn phase_began(&mut self, phase: Phase, now: u64) {
        if self.iteration.is_none() {
            return self.begin_measuring(now, Some(phase));
        }
        let wait = self.end_phase(now, if phase == Phase::Check { Phase::Poll } else { Phase::Check });
        let Some(iteration) = &mut self.iteration else { return };
        iteration.phase = Some(phase);
        let live = &self.outbox.live;
        // The side thread trusts `wait` only while it sees an unchanged poll phase, so the phase moves first.
        live.busy_since.set(iteration.start + iteration.wait);
        live.set_phase(Some(phase));
        if wait > 0 {
            live.wait.add(wait);
            self.outbox.end_doze();
        }
    }

    /// Corrects the phase under way, when timers ran although none seemed due.
    pub fn phase_was(&mut self, phase: Phase) {
        if let Some(iteration) = &mut self.iteration {
            iteration.phase = Some(phase);
        }
    }

    /// Closes the iteration under way, so that the final figures include it.
    pub fn finish(&mut self) {
        let now = self.clocks.now();
        self.end_parked_wait(now);
        self.interrupt_task();
        if self.iteration.is_some() {
            let now = self.clocks.now();
            let wait = self.end_phase(now, Phase::Timers);
            self.live().iteration_start.set(0);
            self.live().wait.add(wait);
            self.read_starvation(0);
            self.end_iteration(now);
            self.iteration = None;
        }
    }

    /// Called before JavaScript runs, since `setTimeout` and others refresh the loop's time.
    #[inline]
    pub(super) fn note_wake(&mut self) {
        match self.iteration {
            Some(Iteration { may_sleep: true, woke_at: None, start, .. }) => self.wake_from_poll(start),
            Some(Iteration { phase: Some(Phase::IdlePrepare), .. }) => self.note_unannounced_timers(),
            _ => {}
        }
    }

    #[inline(never)]
    fn wake_from_poll(&mut self, start: u64) {
        let woke_at = self.clocks.loop_time();
        self.announce_wake(woke_at);
        if self.is_time_to_ask(start, woke_at.saturating_sub(start)) {
            let now = self.clocks.now();
            self.sleep_so_far(now);
        }
        self.live().woke_in.set(start);
        self.resume_tasks();
    }

    fn announce_wake(&mut self, woke_at: u64) {
        self.iteration.iter_mut().for_each(|iteration| iteration.woke_at = Some(woke_at));
        self.outbox.end_doze();
    }

    /// A drain with no mark at its start has ended. Gives when the loop woke if nothing ran before it, or else zero.
    pub(super) fn woke_unseen(&mut self, now: u64) -> u64 {
        let Some(iteration @ Iteration { may_sleep: true, woke_at: None, .. }) = &mut self.iteration else { return 0 };
        iteration.woke_unseen = true;
        let start = iteration.start;
        let woke_at = start + self.sleep_so_far(now);
        self.announce_wake(woke_at);
        self.live().woke_in.set(start);
        woke_at
    }

    /// The next prepare marker would correct the phase too, but a hang or the loop's last turn never gets there.
    #[cold]
    fn note_unannounced_timers(&mut self) {
        let Some(iteration) = &mut self.iteration else { return };
        if iteration.spent[Phase::Timers as usize] == 0 && self.clocks.loop_time() > iteration.phase_start {
            iteration.phase = Some(Phase::Timers);
            self.outbox.live.set_phase(iteration.phase);
        }
    }

    /// Returns how much of the phase was spent asleep.
    #[inline(always)]
    fn end_phase(&mut self, now: u64, likeliest: Phase) -> u64 {
        self.end_tasks(now);
        let (wait, late) = match &self.iteration {
            Some(Iteration { may_sleep: true, .. }) => self.measure_wait(now),
            _ => (0, 0),
        };
        let Some(iteration) = &mut self.iteration else { return 0 };
        let span = now - std::mem::replace(&mut iteration.phase_start, now);
        let phase = iteration.phase.unwrap_or_else(|| {
            iteration.unplaced = span;
            if self.features.separates(likeliest) { likeliest } else { Phase::Check }
        });
        iteration.spent[phase as usize] += span - wait;
        iteration.wait += wait;
        iteration.may_sleep = false;
        wait - late
    }

    /// All the time in libuv's wait, and the part of it that has been sent as a late wake-up.
    #[inline(never)]
    fn measure_wait(&mut self, now: u64) -> (u64, u64) {
        let idle_time = self.clocks.idle_time();
        let slept = self.wait_by(now, idle_time);
        let wake_up = self.wake_up(slept);
        self.live().idle_seen.set(idle_time);
        // Nothing was kept waiting if our own delivery was all that there was to do.
        let late = if wake_up.is_ours && self.work.tasks <= 1 { 0 } else { wake_up.wait.min(slept) };
        if let Some(iteration) = self.iteration.as_ref().filter(|_| late > 0) {
            self.send_late_wake_up(iteration.start + slept, late);
        }
        (slept, late)
    }

    #[inline]
    fn wake_up(&mut self, slept: u64) -> WakeUp {
        let Some(&Iteration { start, wake_up, .. }) = self.iteration.as_ref() else { return WakeUp::default() };
        wake_up.unwrap_or_else(|| {
            let wake_up = self.wake_up_after(start, slept);
            self.iteration.iter_mut().for_each(|iteration| iteration.wake_up = Some(wake_up));
            self.live().woke_late.set(wake_up.wait);
            wake_up
        })
    }

    /// The sleep of a poll phase that has not ended yet. Its wait for a CPU is set aside before busy time can claim it.
    #[cold]
    pub(super) fn sleep_so_far(&mut self, now: u64) -> u64 {
        if !self.iteration.as_ref().is_some_and(|iteration| iteration.may_sleep) {
            return 0;
        }
        let slept = self.wait_by(now, self.clocks.idle_time());
        self.wake_up(slept);
        slept
    }

    /// The phase under way has had no JavaScript to run before this instant.
    #[inline]
    pub(super) fn awake_since(&self) -> u64 {
        self.iteration.as_ref().map_or(u64::MAX, |iteration| match iteration.may_sleep {
            // The loop's time is cut to whole milliseconds.
            true => iteration.woke_at.map_or(u64::MAX, |at| (at + MILLISECOND / 2).max(iteration.phase_start)),
            false => iteration.phase_start,
        })
    }

    /// libuv forgets the time slept so far whenever a signal interrupts its wait, which would turn
    /// sleep into a stall. Callbacks only run after the last wake, so the instant of that wake repairs it.
    fn wait_by(&self, now: u64, idle_time: u64) -> u64 {
        let (Some(iteration), live) = (&self.iteration, &self.outbox.live) else { return 0 };
        let counted = idle_time.saturating_sub(live.idle_seen.get());
        let counted_until = iteration.start + counted + MILLISECOND;
        let seen_asleep_at = live.seen_asleep_at.get();
        let woke_at = if now <= counted_until {
            0
        } else if self.features.tasks && (iteration.woke_at.is_some() || !iteration.woke_unseen) {
            iteration.woke_at.unwrap_or_else(|| self.clocks.loop_time())
        } else if seen_asleep_at > counted_until || iteration.cpu_at_start.is_some() {
            // With no mark since it woke, the loop's time may have been refreshed. It woke no later
            // than the side thread saw it awake, and early enough to have used the CPU time that it did.
            let seen_awake_at = Some(live.seen_awake_at.get()).filter(|&at| at > seen_asleep_at.max(iteration.start));
            let worked = iteration.cpu_at_start.map_or(0, |before| self.clocks.cpu_time().saturating_sub(before));
            let latest = seen_awake_at.unwrap_or(now).min(now.saturating_sub(worked));
            self.clocks.loop_time().min(latest).max(seen_asleep_at)
        } else {
            0
        };
        let wait = if woke_at > counted_until { woke_at - iteration.start } else { counted };
        wait.min(now - iteration.start)
    }

    /// Returns its end. That is later than `now` if the thread lost the CPU on asking the kernel, which is no sleep.
    #[inline(always)]
    fn end_iteration(&mut self, now: u64) -> u64 {
        let Some(iteration) = &self.iteration else { return now };
        let busy = now - iteration.start - iteration.wait;
        let untimed = self.untimed_part_of(busy);
        self.note_other_work(busy);
        let end = self.publish_starvation(now);
        let Some(iteration) = &mut self.iteration else { return now };
        if end > now {
            iteration.spent[iteration.phase.unwrap_or(Phase::Check) as usize] += end - now;
        }
        let busy = busy + (end - now);
        self.outbox.push_iteration(&iteration.spent, busy, untimed);
        if busy >= self.thresholds.stall {
            self.report_stall(end, busy);
        }
        end
    }

    /// Time outside tasks is shared between the timed and the untimed ones.
    #[inline]
    fn untimed_part_of(&mut self, busy: u64) -> u64 {
        let untimed = self.work.in_untimed_tasks;
        if untimed == 0 {
            return 0;
        }
        self.work.in_tasks += untimed;
        ((busy as f64 * untimed as f64 / self.work.in_tasks as f64) as u64).min(busy)
    }

    #[cold]
    fn report_stall(&mut self, now: u64, busy: u64) {
        let Some(iteration) = &self.iteration else { return };
        let busiest = Phase::ALL.into_iter().max_by_key(|&phase| iteration.spent[phase as usize]);
        let known = |&phase: &Phase| iteration.unplaced == 0 && (self.features.six_phases || phase == Phase::Poll);
        self.send_stall(LongIteration { start: now - busy, end: now, phase: busiest.filter(known), work: self.work });
    }

    pub(super) fn send_stall(&self, stall: LongIteration) {
        if !self.outbox.send(Message::Stall(stall)) {
            self.live().lost_stalls.add(stall.end - stall.start, 1);
        }
        self.live().stalls.add(1);
    }
}
