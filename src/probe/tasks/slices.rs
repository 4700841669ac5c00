//! Chooses the tasks that are timed, within a budget.
//!
//! The stretches between the ends of drains are counted off in blocks of `weight` slices, and one slice of each block
//! is drawn. A task begins in one stretch, so its chance is exactly one in `weight`, whatever rhythm the work has.

use crate::model::MILLISECOND;

/// Neighbours share the cost of bringing the code that times them into the cache.
const STRETCHES_IN_SLICE: u32 = 16;
const LEAD: u32 = 2;
const HIGHEST_WEIGHT: u8 = 64;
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
    /// Untimed stretches before the next slice.
    until_next: u32,
    left_in_slice: u32,
    /// Untimed stretches between that slice and the end of its block.
    after_slice: u32,
    /// How many tasks each in the slice stands for.
    weight: u8,
    is_budgeted: bool,
    debt: u64,
    paid_at: u64,
    review_at: u64,
    random: fastrand::Rng,
}

impl Slices {
    pub fn new(seed: u64) -> Self {
        Self {
            until_next: 0,
            left_in_slice: STRETCHES_IN_SLICE,
            after_slice: 0,
            weight: 1,
            is_budgeted: false,
            debt: 0,
            paid_at: 0,
            review_at: 0,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn is_sparse(&self) -> bool {
        self.weight > 1
    }

    /// That of a task that begins now: zero outside a slice.
    pub fn weight(&self) -> u8 {
        if self.until_next == 0 { self.weight } else { 0 }
    }

    /// Timing begins ahead of a slice, to have found the shape of tasks by then.
    #[inline]
    pub fn is_at_hand(&self) -> bool {
        self.until_next <= LEAD
    }

    /// An untimed stretch ends. Gives whether the next slice is at hand.
    #[inline]
    pub fn pass_stretch(&mut self) -> bool {
        self.until_next -= 1;
        self.is_at_hand()
    }

    pub fn end_stretch(&mut self, now: u64) {
        if self.until_next > 0 {
            self.until_next -= 1;
        } else if self.is_budgeted {
            self.left_in_slice -= 1;
            if self.left_in_slice == 0 {
                self.draw_after(self.after_slice, now);
            }
        }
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

    /// Plans the block that begins once so many more stretches have passed.
    fn draw_after(&mut self, stretches: u32, now: u64) {
        self.weight = self.affordable_weight(now);
        let place = self.random.u8(..self.weight);
        self.until_next = stretches + u32::from(place) * STRETCHES_IN_SLICE;
        self.after_slice = u32::from(self.weight - 1 - place) * STRETCHES_IN_SLICE;
        self.left_in_slice = STRETCHES_IN_SLICE;
    }
}
