//! Which of a route's open requests count as unanswered, and when that is worth a warning.

use crate::model::SECOND;
use crate::model::open::Open;
use crate::model::requests::{OpenRequests, TimedRequest};

/// A request is unanswered once it has waited this many times as long as any answer took, which spares long polls.
const TIMES_LONGEST_ANSWER: u64 = 5;
/// With no answer to go by, a lost callback looks like a long poll until it has outlasted what proxies allow those.
const HANGS_WITHOUT_ANY_ANSWER: u64 = 20;
/// The answers of one incident must not hide the next for good.
const ANSWERS_COUNT_FOR: u64 = 3600 * SECOND;
const WARN_EVERY: u64 = 60 * SECOND;

#[derive(Default)]
pub struct Unanswered {
    /// Its `waiting_since` is sorted.
    census: OpenRequests,
    /// In the period under way, and in the last one that had any.
    longest_answers: [Option<u64>; 2],
    period_began_at: Option<u64>,
    found_since: Option<u64>,
    warned_at: Option<u64>,
}

impl Unanswered {
    #[inline]
    pub fn note_answer(&mut self, duration: u64) {
        self.longest_answers[0] = self.longest_answers[0].max(Some(duration));
    }

    pub fn set_open(&mut self, mut census: OpenRequests) {
        census.waiting_since.sort_unstable();
        self.census = census;
    }

    pub fn open_at(&mut self, now: u64, hang_after: u64) -> Open {
        if now >= *self.period_began_at.get_or_insert(now) + ANSWERS_COUNT_FOR && self.longest_answers[0].is_some() {
            (self.longest_answers, self.period_began_at) = ([None, self.longest_answers[0]], Some(now));
        }
        let patience = match self.longest_answers[0].max(self.longest_answers[1]) {
            Some(longest) => hang_after.max(longest.saturating_mul(TIMES_LONGEST_ANSWER)),
            None => hang_after.saturating_mul(HANGS_WITHOUT_ANY_ANSWER),
        };
        let OpenRequests { count, oldest_began_at, ref waiting_since, ref ids, .. } = self.census;
        let age = |began_at: u64| now.saturating_sub(began_at);
        let overdue = &waiting_since[..waiting_since.partition_point(|&since| age(since) >= patience)];
        self.found_since = overdue.first().map(|_| self.found_since.unwrap_or(now));
        Open {
            count,
            oldest: if count > 0 { age(oldest_began_at) } else { 0 },
            unanswered: overdue.len() as u64,
            oldest_unanswered: overdue.first().map(|&since| TimedRequest { duration: age(since), ids: ids.clone() }),
        }
    }

    /// It waits a little after the first, so that requests which got stuck together are counted together.
    pub fn take_turn_to_warn(&mut self, now: u64, hang_after: u64) -> bool {
        let is_due = self.found_since.is_some_and(|since| now >= since + hang_after / 10)
            && self.warned_at.is_none_or(|at| now >= at + WARN_EVERY);
        self.warned_at = if is_due { Some(now) } else { self.warned_at };
        is_due
    }
}
