//! The loop thread's end of the channels. It never waits: what does not fit is counted instead.

use std::sync::Arc;
use std::thread::Thread;

use crossbeam_channel::{Sender, bounded};

use super::inbox::Inbox;
use super::ring::{self, Ring};
use crate::exchange::live::Live;
use crate::exchange::message::{Capture, Kind, Measured, Message};
use crate::exchange::word::Word;
use crate::model::MILLISECOND;
use crate::model::routes::{FinishedRequest, MOST_ROUTES, RouteNews};
use crate::model::series::{Phase, Series};

/// Room that short samples may not take, so that a flood of them cannot crowd out a stall's.
const RESERVED_WORDS: usize = 4096;
/// An iteration's samples.
const LARGEST_GROUP: usize = Phase::ALL.len() + 2;
const WORTH_RESERVING: u64 = MILLISECOND;
/// Each stands for milliseconds of the loop's time, so these are seconds.
const MOST_MESSAGES: usize = 1024;
pub(super) const MOST_DESCRIPTIONS: usize = 512;

/// Every copy stays on the loop thread.
#[derive(Clone)]
pub struct Outbox {
    ring: Ring,
    messages: Sender<Message>,
    captures: Sender<Capture>,
    route_news: Sender<RouteNews>,
    pub live: Arc<Live>,
    pub side_thread: Option<Thread>,
}

pub fn channel(live: Arc<Live>) -> (Outbox, Inbox) {
    let ring = Ring::default();
    let (message_sender, messages) = bounded(MOST_MESSAGES);
    let (capture_sender, captures) = bounded(4);
    let (news_sender, route_news) = bounded(MOST_ROUTES + MOST_DESCRIPTIONS);
    let outbox = Outbox {
        ring: ring.clone(),
        messages: message_sender,
        captures: capture_sender,
        route_news: news_sender,
        live,
        side_thread: None,
    };
    (outbox, Inbox { ring, messages, captures, route_news })
}

impl Outbox {
    #[inline]
    pub fn push(&self, kind: Kind, duration: u64) {
        self.push_weighted(kind, duration, 1);
    }

    #[inline]
    pub fn push_weighted(&self, kind: Kind, duration: u64, weight: u8) {
        self.push_samples([Measured { kind, value: duration, weight }].into_iter(), duration);
    }

    #[inline(never)]
    pub fn push_count(&self, kind: Kind, count: u64) {
        self.push_samples([Measured::exactly(kind, count)].into_iter(), 0);
    }

    /// No snapshot holds its duration without its size.
    #[inline]
    pub fn push_drain(&self, kind: Kind, duration: u64, weight: u8, executed: Option<u64>) {
        let size = executed.map(|executed| Measured::exactly(Kind::of(Series::PerDrain), executed));
        self.push_samples([Measured { kind, value: duration, weight }].into_iter().chain(size), duration);
    }

    /// Phases that did not run are left out; the side thread records their zeros in one step.
    #[inline]
    pub fn push_iteration(&self, spent: &[u64; Phase::ALL.len()], busy: u64, untimed: u64) {
        let phases = (0..spent.len()).map(|index| (Kind::of(Phase::ALL[index].series()), spent[index]));
        let parts = phases.chain([(Kind::UNTIMED, untimed)]).filter(|&(_, time)| time > 0);
        let all = parts.chain([(Kind::of(Series::Busy), busy)]);
        self.push_samples(all.map(|(kind, time)| Measured::exactly(kind, time)), busy);
    }

    #[inline(always)]
    fn push_samples(&self, samples: impl Iterator<Item = Measured>, duration: u64) {
        if self.has_room(duration >= WORTH_RESERVING) {
            self.ring.write(samples.map(Word::of_sample));
        } else {
            self.count_as_lost(samples);
        }
    }

    #[cold]
    fn count_as_lost(&self, samples: impl Iterator<Item = Measured>) {
        samples.for_each(|sample| self.live.lost[sample.kind.index()].add(sample.value, sample.weight));
    }

    #[inline]
    pub fn send_request(&self, request: FinishedRequest) {
        if self.has_room(false) {
            self.ring.write(Word::of_request(request).into_iter());
        } else {
            self.live.lost_requests.add(1);
        }
    }

    #[inline(always)]
    fn has_room(&self, may_use_reserve: bool) -> bool {
        let unread = self.ring.unread();
        if unread >= ring::CAPACITY / 2 {
            self.wake_side_thread();
        }
        unread <= ring::CAPACITY - if may_use_reserve { LARGEST_GROUP } else { RESERVED_WORDS }
    }

    /// At most one system call for each of its sleeps.
    #[cold]
    pub fn wake_side_thread(&self) {
        self.side_thread.iter().for_each(Thread::unpark);
    }

    #[inline]
    pub fn end_doze(&self) {
        if self.live.side_dozes.get() != 0 {
            self.wake_side_thread();
        }
    }

    /// The receiver polls and never parks on the channel, so this makes no system call.
    pub fn send(&self, message: Message) -> bool {
        self.messages.try_send(message).is_ok()
    }

    /// Descriptions leave room for every name, since a lost name would shift all later ones.
    pub fn send_route_news(&self, news: RouteNews) {
        if matches!(news, RouteNews::Name(_)) || self.route_news.len() < MOST_DESCRIPTIONS {
            let _ = self.route_news.try_send(news);
        }
    }

    pub fn send_capture(&self, capture: Capture) {
        // A capture that finds no room is one sample less; the next request replaces it.
        let _ = self.captures.try_send(capture);
    }
}
