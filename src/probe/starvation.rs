//! Finds busy time in which the thread was ready to run, and was given no CPU.
//!
//! Asking the kernel takes microseconds, so it is asked only once 2 ms of busy time have passed since
//! the last answer, or under load 20 ms. Every long drain, task and stall ends with an answer of its own, and a long
//! wait for a CPU makes its task a long one.

use super::{Clocks, Probe};
use crate::model::{MICROSECOND, MILLISECOND};

const READ_EVERY: u64 = 2 * MILLISECOND;
const READ_EVERY_UNDER_LOAD: u64 = 20 * MILLISECOND;
/// An answer that took this long was interrupted.
const SLOW_ANSWER: u64 = 200 * MICROSECOND;
/// The kernel is asked why the thread was off the CPU only once that adds up to this.
const WORTH_EXPLAINING: u64 = 200 * MICROSECOND;
/// Less time in the queue than this does not merit a second system call, to learn whether it was busy time.
const WORTH_SHARING: u64 = super::wake_up::SHORTEST_WAIT;

/// The thread's totals, as far as they have been accounted for.
#[derive(Clone, Copy, Default)]
struct Account {
    /// The time that has not been sleep.
    awake: u64,
    cpu: u64,
    queued: u64,
    sleeps: u64,
    /// Busy time off the CPU that has not been explained yet.
    off_cpu: u64,
}

impl Account {
    fn off_cpu_by(&self, awake: u64, cpu: u64) -> u64 {
        (self.off_cpu + awake.saturating_sub(self.awake)).saturating_sub(cpu.saturating_sub(self.cpu))
    }
}

#[derive(Default)]
pub(super) struct Starvation {
    account: Option<Account>,
    /// Roughly the busy time since the last answer.
    unread: u64,
    /// CPU time that is published when the iteration ends, as its busy time is.
    cpu: u64,
    /// Asking for the CPU time is when the kernel notices that a thread's turn is over. So it is often there that
    /// the thread waits, after the stretch that was asked about and inside the next: from when, and until when.
    preempted: (u64, u64),
}

impl<C: Clocks> Probe<C> {
    /// Adds `busy` to the unread time, and returns how much of the last `stretch` was starved.
    #[inline]
    pub(super) fn starved_of(&mut self, stretch: u64, busy: u64) -> u64 {
        self.starvation.unread += busy;
        // Under load it waits for the iteration's end, since it would lengthen the next task, which stands for many.
        let is_due = stretch >= READ_EVERY || (self.starvation.unread >= READ_EVERY && !self.tasks.is_under_load());
        if is_due { self.read_starvation(stretch) } else { 0 }
    }

    /// An iteration ends. Its tasks have been added to the unread time as they ended.
    #[inline]
    pub(super) fn note_other_work(&mut self, busy: u64) {
        let other_work = busy.saturating_sub(self.work.in_tasks);
        self.starvation.unread += other_work;
        let is_notable = other_work >= READ_EVERY || (busy >= self.thresholds.stall && self.work.in_untimed_tasks > 0);
        if is_notable || self.starvation.unread >= self.read_every() {
            self.read_starvation(0);
        }
    }

    #[inline]
    fn read_every(&self) -> u64 {
        if self.tasks.is_under_load() { READ_EVERY_UNDER_LOAD } else { READ_EVERY }
    }

    #[cold]
    pub(super) fn read_starvation(&mut self, stretch: u64) -> u64 {
        self.starvation.unread = 0;
        if !self.features.scheduling || self.iteration.is_none() {
            self.starvation.account = None;
            return 0;
        }
        let now = self.clocks.now();
        let slept = self.sleep_so_far(now);
        let (awake, cpu) = (self.awake_time(now, slept), self.clocks.cpu_time());
        let before = self.starvation.account;
        let off_cpu = before.map_or(0, |before| before.off_cpu_by(awake, cpu));
        let must_ask = before.is_none() || off_cpu >= WORTH_EXPLAINING;
        let answer = must_ask.then(|| self.clocks.sleeps().zip(self.clocks.queued())).flatten();
        if must_ask {
            self.read_other_threads(cpu);
        }
        let answered_at = Some(self.clocks.now()).filter(|&at| at >= now + SLOW_ANSWER).unwrap_or(now);
        let (preempted_at, resumed_at) = std::mem::replace(&mut self.starvation.preempted, (now, answered_at));
        let answering = answered_at - now;
        let Some(before) = before else {
            self.starvation.account =
                answer.map(|(sleeps, queued)| Account { awake: awake + answering, cpu, queued, sleeps, off_cpu });
            return 0;
        };

        let mut account =
            Account { awake: awake + answering, cpu, queued: before.queued + answering, off_cpu, ..before };
        let mut starved = 0;
        if let Some((sleeps, queued)) = answer {
            // With no sleep of its own, all time off the CPU was imposed, even if by a hypervisor, which has no queue.
            starved =
                if sleeps == before.sleeps { off_cpu } else { off_cpu.min(queued.saturating_sub(account.queued)) };
            // What is left over is the wake-ups', as far as the unread sleep can hold it.
            let explained = (before.queued + starved).min(queued) + answering;
            let queued = explained.max(queued.saturating_sub(self.wake_ups.unread));
            account = Account { queued, sleeps, off_cpu: 0, ..account };
        }
        self.starvation.account = Some(account);
        self.starvation.cpu += cpu.saturating_sub(before.cpu);
        self.work.starved += starved + (resumed_at - preempted_at);
        // Other work since the last answer has its share, unless it was too short to have been kept waiting.
        let share = ((stretch + self.read_every()) as f64 / awake.saturating_sub(before.awake).max(1) as f64).min(1.0);
        let preempted = resumed_at.saturating_sub(preempted_at.max(now.saturating_sub(stretch)));
        ((starved as f64 * share) as u64 + preempted).min(stretch)
    }

    /// Straight after a sleep of `slept`, takes the time in the kernel's queue that busy time does not explain.
    pub(super) fn take_queued_in_sleep(&mut self, slept: u64) -> u64 {
        let (now, Some(mut account)) = (self.clocks.now(), self.starvation.account) else { return 0 };
        let awake = self.awake_time(now, slept);
        let Some(queued) = self.clocks.queued() else { return 0 };
        let news = queued.saturating_sub(account.queued);
        let while_busy =
            if news < WORTH_SHARING { 0 } else { account.off_cpu_by(awake, self.clocks.cpu_time()).min(news) };
        account.queued = queued - while_busy;
        self.starvation.account = Some(account);
        news - while_busy
    }

    /// A clock that stands still from the start of each sleep until the thread runs again.
    fn awake_time(&self, now: u64, unpublished_sleep: u64) -> u64 {
        now.saturating_sub(self.live().wait.get() + self.live().late_wake_ups.get() + unpublished_sleep)
    }

    /// The iteration ends, at `now` or with the last answer. Returns when.
    #[inline]
    pub(super) fn publish_starvation(&mut self, now: u64) -> u64 {
        let (preempted_at, resumed_at) = std::mem::take(&mut self.starvation.preempted);
        self.work.starved += resumed_at - preempted_at;
        if self.starvation.cpu > 0 || self.work.starved > 0 {
            self.outbox.live.cpu.add(std::mem::take(&mut self.starvation.cpu));
            self.charge_collector();
            self.outbox.live.starved.add(self.work.starved - self.work.lost_to_gc);
        }
        now.max(resumed_at)
    }
}
