//! Which route a sample's time belongs to. A sample knows only its request, and a router chooses the
//! route later, so the time waits here until JavaScript has said.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::labels::TimedSample;
use crate::model::routes::RequestToken;
use crate::model::stack::FunctionId;
use crate::model::{MILLISECOND, SECOND};

/// Samples come up to an iteration after their request's end, and work may go on after a response.
const ROUTES_REMEMBERED: usize = 16_384;
const MOST_WAITING: usize = 2048;
/// A request that is still open after this long is asked about, and after `LONGEST_WAIT` its time is nobody's.
const ASK_AFTER: u64 = 500 * MILLISECOND;
const LONGEST_WAIT: u64 = 60 * SECOND;
/// For how long JavaScript keeps watch for the end of a request that was asked about.
const WANTED_FOR: u64 = 10 * SECOND;
const MOST_WANTED: usize = 16;

/// What is to be charged once the route is known.
pub enum Owed {
    Sample(TimedSample),
    Blocker { operation: FunctionId, time: u64 },
}

struct Waiting {
    owed: Vec<Owed>,
    since: u64,
    was_asked: bool,
}

#[derive(Default)]
pub struct Requests {
    /// By the token's remainder.
    routes: Vec<(RequestToken, u16)>,
    waiting: HashMap<RequestToken, Waiting>,
    waiting_count: usize,
    ready: Vec<(Owed, Option<u16>)>,
    wanted: VecDeque<(RequestToken, u64)>,
    questions: Vec<RequestToken>,
    swept_at: u64,
}

impl Requests {
    pub fn route_of(&self, token: RequestToken) -> Option<u16> {
        self.routes
            .get(token as usize % ROUTES_REMEMBERED)
            .filter(|known| token != 0 && known.0 == token)
            .map(|known| known.1)
    }

    pub fn learn_route(&mut self, token: RequestToken, route: u16) {
        self.routes.resize(ROUTES_REMEMBERED, (0, 0));
        self.routes[token as usize % ROUTES_REMEMBERED] = (token, route);
        if !self.waiting.is_empty() {
            self.release(token, Some(route));
        }
    }

    pub fn charge(&mut self, token: RequestToken, owed: Owed, now: u64) {
        let route = self.route_of(token);
        if token == 0 || route.is_some() || self.waiting_count == MOST_WAITING {
            return self.ready.push((owed, route));
        }
        self.waiting
            .entry(token)
            .or_insert_with(|| Waiting { owed: Vec::new(), since: now, was_asked: false })
            .owed
            .push(owed);
        self.waiting_count += 1;
    }

    /// Has JavaScript describe the request, now if it is still open and otherwise as it ends.
    pub fn want(&mut self, token: RequestToken, now: u64) {
        if token != 0 && self.wanted.iter().all(|&(wanted, _)| wanted != token) {
            self.wanted.truncate(MOST_WANTED - 1);
            self.wanted.push_front((token, now));
            self.questions.push(token);
        }
    }

    /// As `Live::wanted_requests` has them.
    pub fn wanted_bits(&self) -> u64 {
        self.wanted.iter().fold(0, |bits, (token, _)| bits | 1 << (token % u64::BITS))
    }

    pub fn take_questions(&mut self) -> Vec<RequestToken> {
        std::mem::take(&mut self.questions)
    }

    /// What can be charged now, each with its route if it has one. After monitoring has stopped, that is all.
    pub fn take_ready(&mut self, now: u64, has_stopped: bool) -> Vec<(Owed, Option<u16>)> {
        if has_stopped || now >= self.swept_at + ASK_AFTER / 2 {
            self.swept_at = now;
            self.wanted.retain(|&(_, since)| now < since + WANTED_FOR);
            let mut expired = Vec::new();
            for (&token, waiting) in &mut self.waiting {
                if has_stopped || now >= waiting.since + LONGEST_WAIT {
                    expired.push(token);
                } else if now >= waiting.since + ASK_AFTER && !std::mem::replace(&mut waiting.was_asked, true) {
                    self.questions.push(token);
                }
            }
            expired.into_iter().for_each(|token| self.release(token, None));
        }
        std::mem::take(&mut self.ready)
    }

    fn release(&mut self, token: RequestToken, route: Option<u16>) {
        let Some(waiting) = self.waiting.remove(&token) else { return };
        self.waiting_count -= waiting.owed.len();
        self.ready.extend(waiting.owed.into_iter().map(|owed| (owed, route)));
    }
}

/// Finds, in constant memory, the route that has most of something's time, if one has.
#[derive(Default)]
pub struct RouteVote {
    lead: u64,
}

impl RouteVote {
    pub fn add(&mut self, leader: &mut Option<Arc<str>>, route: Option<&Arc<str>>, time: u64) {
        if leader.as_ref() == route {
            self.lead += time;
        } else {
            if time > self.lead {
                *leader = route.cloned();
            }
            self.lead = self.lead.abs_diff(time);
        }
    }
}
