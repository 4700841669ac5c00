//! The loop thread's end of the channel. It never waits: what does not fit is counted instead.

use std::sync::Arc;
use std::thread::Thread;

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::model::MILLISECOND;
use crate::model::live::Live;
use crate::model::message::{Batch, Capture, Kind, Message};
use crate::model::routes::{FinishedRequest, MOST_ROUTES, RouteNews};
use crate::model::series::{Phase, Series};

/// 1.5 MiB: over 100 ms of a loop that sleeps, and so sends, 100,000 times a second.
const CAPACITY: usize = 12_288;
/// Room that short samples may not take, so that a flood of them cannot crowd out a stall.
const RESERVED: usize = 512;
const MOST_DESCRIPTIONS: usize = 128;
const WORTH_RESERVING: u64 = MILLISECOND;

pub struct Inbox {
    pub messages: Receiver<Message>,
    pub captures: Receiver<Capture>,
    pub route_news: Receiver<RouteNews>,
}

#[derive(Clone)]
pub struct Outbox {
    messages: Sender<Message>,
    captures: Sender<Capture>,
    route_news: Sender<RouteNews>,
    batch: Batch,
    batch_max: u64,
    pub live: Arc<Live>,
    pub side_thread: Option<Thread>,
}

pub fn channel(live: Arc<Live>) -> (Outbox, Inbox) {
    let (message_sender, messages) = bounded(CAPACITY);
    let (capture_sender, captures) = bounded(4);
    let (news_sender, route_news) = bounded(MOST_ROUTES + MOST_DESCRIPTIONS);
    let outbox = Outbox {
        messages: message_sender,
        captures: capture_sender,
        route_news: news_sender,
        batch: Batch::default(),
        batch_max: 0,
        live,
        side_thread: None,
    };
    (outbox, Inbox { messages, captures, route_news })
}

impl Outbox {
    /// Makes sure that the next `samples` travel together, so that no snapshot holds only some of them.
    #[inline]
    pub fn reserve(&mut self, samples: usize) {
        if self.batch.room() < samples {
            self.flush();
        }
    }

    #[inline]
    pub fn push(&mut self, kind: Kind, value: u64) {
        self.reserve(1);
        self.batch.push(kind, value);
        self.batch_max = self.batch_max.max(value);
    }

    /// An iteration's samples travel together. Phases that did not run are left out; the side thread
    /// records their zeros in one step.
    #[inline]
    pub fn push_iteration(&mut self, spent: &[u64; Phase::ALL.len()], busy: u64) {
        self.reserve(1 + spent.iter().filter(|&&spent| spent > 0).count());
        for phase in Phase::ALL.into_iter().filter(|&phase| spent[phase as usize] > 0) {
            self.batch.push(Kind::of(phase.series()), spent[phase as usize]);
        }
        self.batch.push(Kind::of(Series::Busy), busy);
        self.batch_max = self.batch_max.max(busy);
    }

    pub fn holds_long_sample(&self) -> bool {
        self.batch_max >= WORTH_RESERVING
    }

    pub fn flush(&mut self) {
        if self.batch.is_empty() {
            return;
        }
        let queued = self.messages.len();
        if queued >= CAPACITY / 2 {
            self.wake_side_thread();
        }
        let admitted = self.holds_long_sample() || queued < CAPACITY - RESERVED;
        if !(admitted && self.send(Message::Samples(self.batch))) {
            self.batch.samples().for_each(|(kind, value)| self.live.lost[kind.index()].add(value));
        }
        self.batch.clear();
        self.batch_max = 0;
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

    pub fn send_request(&self, request: FinishedRequest) {
        if self.messages.len() >= CAPACITY - RESERVED || !self.send(Message::Request(request)) {
            self.live.lost_requests.add(1);
        }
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
