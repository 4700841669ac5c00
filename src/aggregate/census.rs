//! Adds up the open requests by route, and says what JavaScript has to be asked about them.

use std::collections::BTreeMap;

use super::Event;
use crate::exchange::open_requests::{OpenTable, UNMATCHED};
use crate::model::MILLISECOND;
use crate::model::requests::{OpenRequests, RequestIds};
use crate::model::routes::RequestToken;

/// Each time wakes the loop.
const ASK_EVERY: u64 = 150 * MILLISECOND;

#[derive(Default)]
pub struct Census {
    /// Each route's oldest waiting request, once that has been asked about.
    asked: Vec<(RequestToken, RequestIds)>,
    asked_at: u64,
}

impl Census {
    pub fn describe(&mut self, token: RequestToken, ids: RequestIds) {
        if let Some(asked) = self.asked.iter_mut().find(|asked| asked.0 == token) {
            asked.1 = ids;
        }
    }

    pub fn take(&mut self, table: &OpenTable, now: u64, hang_after: u64, events: &mut Vec<Event>) -> Vec<OpenRequests> {
        let (mut routes, mut needs_review) = (BTreeMap::new(), false);
        for open in table.iter() {
            needs_review |= open.needs_review(now, hang_after);
            let route = open.route.unwrap_or(UNMATCHED);
            let first =
                || (OpenRequests { route, oldest_began_at: u64::MAX, ..OpenRequests::default() }, (u64::MAX, 0));
            let (sum, oldest_waiting) = routes.entry(route).or_insert_with(first);
            sum.count += 1;
            sum.oldest_began_at = sum.oldest_began_at.min(open.began_at);
            if open.answered_at.is_none() && now >= open.began_at + hang_after / 2 {
                sum.waiting_since.push(open.began_at);
                *oldest_waiting = (open.began_at, open.token).min(*oldest_waiting);
            }
        }

        let may_ask = now >= self.asked_at + ASK_EVERY && table.frozen_at.get() == 0;
        let (asked, events_before) = (std::mem::take(&mut self.asked), events.len());
        events.extend((may_ask && needs_review).then_some(Event::Review));
        for (sum, (_, token)) in routes.values_mut().filter(|(sum, _)| !sum.waiting_since.is_empty()) {
            match asked.iter().find(|asked| asked.0 == *token) {
                Some((_, ids)) => sum.ids = ids.clone(),
                None if may_ask => events.push(Event::Question(*token)),
                None => continue,
            }
            self.asked.push((*token, sum.ids.clone()));
        }
        if events.len() > events_before {
            self.asked_at = now;
        }
        routes.into_values().map(|(sum, _)| sum).collect()
    }
}
