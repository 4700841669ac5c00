//! Takes a sample's time to its owner's route. A router chooses late and can choose again, so an open request's time
//! waits here a little for its end.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::code_map::CodeMap;
use super::labels::TimedSample;
use super::owner::{Life, Owner, Owners};
use super::samples::Sample;
use crate::exchange::live::Live;
use crate::model::routes::{FinishedRequest, RequestToken};
use crate::model::stack::FunctionId;
use crate::model::{MILLISECOND, SECOND};

/// Samples come up to an iteration after their request's end.
const ROUTES_REMEMBERED: usize = 16_384;
const MOST_WAITING: usize = 2048;
/// After this long an open request's present route stands. With none after `LONGEST_WAIT`, its time is nobody's.
const WAIT_FOR_END: u64 = 500 * MILLISECOND;
const LONGEST_WAIT: u64 = 5 * SECOND;
/// For how long JavaScript keeps watch for the end of a request that was asked about. Meanwhile it describes one in 64.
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
}

#[derive(Default)]
pub struct Requests {
    owners: Owners,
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
    pub fn note_open(&mut self, live: &Live) {
        self.owners.timeline.set_open(live.open_requests.iter().map(|open| Life {
            token: open.token,
            route: open.route,
            began_at: open.began_at,
            answered_at: open.answered_at.unwrap_or(0),
            answered_in: open.answered_in,
            answered_after: open.answered_after,
        }));
    }

    pub fn finish(&mut self, request: &FinishedRequest) {
        let &FinishedRequest { token, route, ended_at, answered_in, answered_after, .. } = request;
        let (began_at, answered_at) = (ended_at.saturating_sub(request.duration), request.answered_at.unwrap_or(0));
        let life = Life { token, route: Some(route), began_at, answered_at, answered_in, answered_after };
        self.owners.timeline.end(life, ended_at);
        self.learn_route(token, route);
    }

    /// Every sample from before that instant has its owner.
    pub fn forget_before(&mut self, instant: u64) {
        self.owners.timeline.forget_before(instant);
    }

    pub fn note_first_call(&mut self, call: &Sample) {
        self.owners.note_first_call(call);
    }

    pub fn find_owner(&mut self, sample: &mut Sample, code: &CodeMap) {
        if sample.owner.is_none() && sample.is_telling() {
            sample.owner = Some(self.owners.decide(sample, code));
        }
    }

    /// `None` while its request may yet get another.
    pub fn route_of(&self, Owner { route, token }: Owner) -> Option<u16> {
        match token {
            0 => route,
            _ => self.routes.get(token as usize % ROUTES_REMEMBERED).filter(|it| it.0 == token).map(|it| it.1),
        }
    }

    pub fn learn_route(&mut self, token: RequestToken, route: u16) {
        self.routes.resize(ROUTES_REMEMBERED, (0, 0));
        self.routes[token as usize % ROUTES_REMEMBERED] = (token, route);
        if !self.waiting.is_empty() {
            self.release(token, Some(route));
        }
    }

    pub fn charge(&mut self, owner: Owner, owed: Owed, now: u64) {
        let route = self.route_of(owner);
        if route.is_some() || self.owners.timeline.open(owner.token).is_none() || self.waiting_count == MOST_WAITING {
            return self.ready.push((owed, route.or(owner.route)));
        }
        self.waiting.entry(owner.token).or_insert_with(|| Waiting { owed: Vec::new(), since: now }).owed.push(owed);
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

    /// As `Mailbox::wanted_requests` has them.
    pub fn wanted_bits(&self) -> u64 {
        self.wanted.iter().fold(0, |bits, (token, _)| bits | 1 << (token % u64::BITS))
    }

    pub fn take_questions(&mut self) -> Vec<RequestToken> {
        std::mem::take(&mut self.questions)
    }

    /// What can be charged now, each with its route if it has one. After monitoring has stopped, that is all.
    pub fn take_ready(&mut self, now: u64, has_stopped: bool) -> Vec<(Owed, Option<u16>)> {
        if has_stopped || now >= self.swept_at + WAIT_FOR_END / 2 {
            self.swept_at = now;
            let timeline = &self.owners.timeline;
            self.wanted.retain(|&(token, since)| {
                now < since + if timeline.open(token).is_some() { WANTED_FOR } else { WAIT_FOR_END }
            });
            let mut due = Vec::new();
            for (&token, waiting) in &self.waiting {
                let route = self.owners.timeline.open(token).and_then(|request| request.route);
                if has_stopped || now >= waiting.since + if route.is_some() { WAIT_FOR_END } else { LONGEST_WAIT } {
                    due.push((token, route));
                }
            }
            for (token, route) in due {
                match route {
                    Some(route) => self.learn_route(token, route),
                    None => self.release(token, None),
                }
            }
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
