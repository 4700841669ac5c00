//! Chooses the tasks that are timed, within a budget.
//!
//! Tasks are counted off in blocks of `weight` slices, and one slice of each block is drawn. So a task's chance is
//! exactly one in `weight`, whatever rhythm the work has, and the weights add up to the number of tasks.

use crate::model::MILLISECOND;

/// Neighbours share the cost of bringing the code that times them into the cache.
const TASKS_IN_SLICE: u32 = 4;
pub const HIGHEST_WEIGHT: u8 = 64;
/// The budget allows one timed task for this much time in tasks...
const PRICE: u64 = 2 * MILLISECOND;
/// ...and one for this many times as much time of any kind.
const WAITING_DIVISOR: u64 = 8;
/// So many may be timed ahead of the budget, which covers a test.
const CREDIT: u64 = 2500 * PRICE;
/// Beyond the credit, each so much debt raises the weight by one.
const STEP: u64 = 2 * PRICE;
const REVIEW_EVERY: u64 = 100 * MILLISECOND;

pub struct Slices {
    /// Untimed tasks before the next slice.
    pub until_next: u32,
    left_in_slice: u32,
    /// Untimed tasks between that slice and the end of its block.
    after_slice: u32,
    /// How many tasks each in the slice stands for.
    pub weight: u8,
    pub is_budgeted: bool,
    debt: u64,
    paid_at: u64,
    review_at: u64,
    random: fastrand::Rng,
}

impl Slices {
    pub fn new(seed: u64) -> Self {
        Self {
            until_next: 0,
            left_in_slice: TASKS_IN_SLICE,
            after_slice: 0,
            weight: 1,
            is_budgeted: false,
            debt: 0,
            paid_at: 0,
            review_at: 0,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// A task begins. Gives its weight, which is zero outside a slice.
    #[inline]
    pub fn next(&mut self, now: u64) -> u8 {
        if self.until_next > 0 {
            self.until_next -= 1;
            return 0;
        }
        let weight = self.weight;
        if self.is_budgeted {
            self.left_in_slice -= 1;
            if self.left_in_slice == 0 {
                self.draw_after(self.after_slice, now);
            }
        }
        weight
    }

    /// `time` is that of all the tasks that the timed one stands for.
    pub fn charge_for_task(&mut self, time: u64) {
        if self.is_budgeted {
            self.debt = (self.debt + PRICE).saturating_sub(time).min(CREDIT + u64::from(HIGHEST_WEIGHT) * STEP);
        }
    }

    /// A block that began under load must not outlast it. Cutting it short at an instant that does not depend on
    /// the draw leaves each task's chance as it was.
    #[inline]
    pub fn review(&mut self, now: u64) {
        if self.weight > 1 && now >= self.review_at {
            self.review_at = now + REVIEW_EVERY;
            if self.affordable_weight(now) <= self.weight / 2 {
                self.draw_after(0, now);
            }
        }
    }

    pub fn set_budgeted(&mut self, is_budgeted: bool, now: u64) {
        if std::mem::replace(&mut self.is_budgeted, is_budgeted) != is_budgeted {
            self.draw_after(0, now);
        }
    }

    fn affordable_weight(&mut self, now: u64) -> u8 {
        let earned = now.saturating_sub(self.paid_at) / WAITING_DIVISOR;
        (self.debt, self.paid_at) = (self.debt.saturating_sub(earned), self.paid_at.max(now));
        let excess = if self.is_budgeted { self.debt.saturating_sub(CREDIT) } else { 0 };
        (1 + excess / STEP).min(HIGHEST_WEIGHT.into()) as u8
    }

    /// Plans the block that begins once so many more tasks have passed.
    fn draw_after(&mut self, tasks: u32, now: u64) {
        self.weight = self.affordable_weight(now);
        let place = self.random.u8(..self.weight);
        self.until_next = tasks + u32::from(place) * TASKS_IN_SLICE;
        self.after_slice = u32::from(self.weight - 1 - place) * TASKS_IN_SLICE;
        self.left_in_slice = TASKS_IN_SLICE;
    }
}
