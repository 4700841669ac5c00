//! The side thread's end of the channels.

use crossbeam_channel::Receiver;

use super::outbox::MOST_DESCRIPTIONS;
use super::ring::{self, Ring};
use crate::exchange::message::{Capture, Measured, Message};
use crate::exchange::word::{REQUEST_WORDS, Word};
use crate::model::routes::{FinishedRequest, RouteNews};

pub struct Inbox {
    pub(super) ring: Ring,
    pub messages: Receiver<Message>,
    pub captures: Receiver<Capture>,
    pub route_news: Receiver<RouteNews>,
}

/// How much had been sent by one instant. A busy loop may send as fast as the side thread receives, so it stops there.
#[derive(Clone, Copy)]
pub struct Backlog {
    words: usize,
    pub messages: usize,
}

impl Inbox {
    pub fn is_filling(&self) -> bool {
        self.ring.unread() >= ring::CAPACITY / 4 || self.route_news.len() >= MOST_DESCRIPTIONS / 4
    }

    pub fn has_route_news(&self) -> bool {
        !self.route_news.is_empty()
    }

    /// Both counts are of the same instant, so that no snapshot has a stall without its samples, or samples from
    /// before it knew that measuring had begun. Messages are rare, so a second try is too.
    pub fn backlog(&self) -> Backlog {
        loop {
            let (messages, words) = (self.messages.len(), self.ring.unread());
            if self.messages.len() == messages {
                return Backlog { words, messages };
            }
        }
    }

    #[inline]
    pub fn take_samples(
        &self,
        backlog: Backlog,
        mut on_sample: impl FnMut(Measured),
        mut on_request: impl FnMut(FinishedRequest),
    ) {
        let (mut request, mut filled) = ([Word(0); REQUEST_WORDS], 0);
        self.ring.read(backlog.words, |word| match word.sample().filter(|_| filled == 0) {
            Some(sample) => on_sample(sample),
            None => {
                request[filled] = word;
                filled = (filled + 1) % REQUEST_WORDS;
                if filled == 0 {
                    on_request(Word::request(request));
                }
            }
        });
    }
}
