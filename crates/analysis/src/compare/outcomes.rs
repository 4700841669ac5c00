//! How a route's requests ended, and how many never did.
//!
//! A hung request is recorded when its client gives up, which can be long after the load, or it is still open in the
//! last line. So such requests are counted over a thread's whole recording, and then spread over its steady part.

use std::collections::BTreeMap;

use super::sums::Sum;
use crate::model::SECOND;
use crate::model::line::record::Record;
use crate::model::line::routes::RecordedRoute;
use crate::model::shorten;
use crate::model::statuses::Status;
use crate::recording::routes::MOST_MERGED_ROUTES;

/// Open requests are hung if the oldest has waited this long, and this many times as long as any answer took.
const HUNG_FROM: (u64, u64) = (SECOND, 2);

#[derive(Clone, Default)]
pub struct Outcomes {
    pub requests: f64,
    pub errors: f64,
    pub abandoned: f64,
    pub statuses: BTreeMap<Status, f64>,
}

impl Sum for Outcomes {
    fn absorb(&mut self, other: &Self) {
        self.requests += other.requests;
        self.errors += other.errors;
        self.abandoned += other.abandoned;
        other.statuses.iter().for_each(|(&status, count)| *self.statuses.entry(status).or_default() += count);
    }
}

impl Outcomes {
    /// Without the requests that got no status, and with none abandoned. A [`Ledger`] has those.
    pub fn answered(route: &RecordedRoute) -> Self {
        let ended = Ended::of(route);
        let statuses = route.statuses.iter().filter(|&(status, _)| status != Status::NONE);
        Self {
            requests: ended.answered,
            errors: (route.errors as f64 - ended.unanswered).max(0.0),
            abandoned: 0.0,
            statuses: statuses.map(|(status, count)| (status, count as f64)).collect(),
        }
    }

    pub fn add_lost(&mut self, lost: Lost, share: f64) {
        let unanswered = lost.unanswered * share;
        let statuses = BTreeMap::from_iter((unanswered > 0.0).then_some((Status::NONE, unanswered)));
        self.absorb(&Self { requests: unanswered, errors: unanswered, abandoned: lost.abandoned * share, statuses });
    }

    pub fn count_of(&self, status: Status) -> f64 {
        self.statuses.get(&status).copied().unwrap_or(0.0)
    }

    pub fn share_of(&self, status: Status) -> f64 {
        self.count_of(status) / self.requests.max(1.0)
    }
}

/// Requests that got no answer, or only the start of one.
#[derive(Clone, Copy, Default)]
pub struct Lost {
    pub unanswered: f64,
    pub abandoned: f64,
}

#[derive(Clone, Copy, Default)]
struct Ended {
    answered: f64,
    unanswered: f64,
    abandoned: f64,
}

impl Ended {
    fn of(route: &RecordedRoute) -> Self {
        let unanswered =
            route.statuses.iter().find(|&(status, _)| status == Status::NONE).map_or(0, |(_, count)| count);
        let answered = route.duration.count.saturating_sub(unanswered);
        Self { answered: answered as f64, unanswered: unanswered as f64, abandoned: route.abandoned as f64 }
    }

    fn add(&mut self, more: Self) {
        self.answered += more.answered;
        self.unanswered += more.unanswered;
        self.abandoned += more.abandoned;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Warmup,
    Steady,
    /// After the steady part has begun, and left out of it.
    Idle,
}

#[derive(Default)]
struct Account {
    in_warmup: Ended,
    since_warmup: Ended,
    steadily_answered: f64,
    /// These three are of the lines in which no client gave up, whose durations are all of answers.
    answers: f64,
    answer_time: f64,
    longest_answer: u64,
}

/// What a line says of a route's open requests.
struct StillOpen {
    count: f64,
    unanswered: f64,
    oldest: u64,
    answers_per_ns: f64,
}

/// The number of a line, and its routes that have open requests.
type Opens = (u32, BTreeMap<String, StillOpen>);

impl Account {
    fn hung(&self, open: &StillOpen) -> f64 {
        let under_way = open.answers_per_ns * self.answer_time / self.answers.max(1.0);
        let is_hung = open.oldest >= HUNG_FROM.0.max(self.longest_answer.saturating_mul(HUNG_FROM.1));
        if is_hung { (open.count - under_way).max(open.unanswered) } else { open.unanswered }
    }

    fn lost(&self, after_warmup: Option<&StillOpen>, at_end: Option<&StillOpen>) -> Lost {
        let (early, later) = (self.in_warmup, self.since_warmup);
        let unanswered = later.unanswered + at_end.map_or(0.0, |open| self.hung(open));
        // Warm-up began its share of them, but no more than it left open.
        let left_open = after_warmup.map_or(0.0, |open| open.count);
        let is_silent = later.answered == 0.0;
        let of_warmup = early.answered / (early.answered + later.answered).max(1.0);
        let steady = |lost: f64| match is_silent {
            true => lost,
            false => (lost - left_open.min(lost * of_warmup)) * self.steadily_answered / later.answered,
        };
        Lost { unanswered: steady(unanswered), abandoned: steady(later.abandoned) }
    }
}

/// One thread's lines, in any order.
#[derive(Default)]
pub struct Ledger {
    accounts: BTreeMap<String, Account>,
    after_warmup: Opens,
    at_end: Opens,
}

fn keep_latest(opens: &mut Opens, record: &Record) {
    let still_open = |route: &RecordedRoute| StillOpen {
        count: route.open.count as f64,
        unanswered: route.open.unanswered as f64,
        oldest: route.open.oldest,
        answers_per_ns: Ended::of(route).answered / record.elapsed() as f64,
    };
    if record.seq >= opens.0 && record.elapsed() > 0 {
        let routes = record.routes.iter().filter(|route| !route.open.is_empty());
        *opens =
            (record.seq, routes.map(|route| (shorten::name(&route.route).into_owned(), still_open(route))).collect());
    }
}

impl Ledger {
    pub fn add(&mut self, record: &Record, part: Part) {
        keep_latest(if part == Part::Warmup { &mut self.after_warmup } else { &mut self.at_end }, record);
        for route in &record.routes {
            let (name, ended) = (shorten::name(&route.route), Ended::of(route));
            if self.accounts.len() >= MOST_MERGED_ROUTES && !self.accounts.contains_key(&*name) {
                continue;
            }
            let account = self.accounts.entry(name.into_owned()).or_default();
            if part == Part::Warmup {
                account.in_warmup.add(ended);
                continue;
            }
            account.since_warmup.add(ended);
            if part == Part::Steady {
                account.steadily_answered += ended.answered;
            }
            if ended.unanswered + ended.abandoned == 0.0 {
                account.answers += ended.answered;
                account.answer_time += route.duration.total as f64;
                account.longest_answer = account.longest_answer.max(route.duration.max);
            }
        }
    }

    /// For each route, of the requests that began in the steady part.
    pub fn lost(&self) -> impl Iterator<Item = (&str, Lost)> {
        let lost = |name, account: &Account| account.lost(self.after_warmup.1.get(name), self.at_end.1.get(name));
        self.accounts.iter().map(move |(name, account)| (&**name, lost(name, account)))
    }
}
