//! What the other threads have to tell JavaScript.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::log_output::LoggedLine;
use super::panics::describe;
use crate::alerts::Alert;
use crate::exchange::live::Live;
use crate::host::Remote;
use crate::model::incident::Stall;
use crate::model::memory::Memory;
use crate::profile::route_table::UnansweredRequests;

pub enum Notice {
    Stall(Arc<Stall>),
    /// The sampler has failed, or source maps may have been turned on.
    CheckState,
    DescribeRequest(crate::model::routes::RequestToken),
    ReviewRequests,
    Alert(Box<Alert>),
    Unanswered(UnansweredRequests),
    HeapNearlyFull(Memory),
    LogInterval,
    Recorded(LoggedLine),
    /// Something went wrong that monitoring survives.
    Warning(String),
}

#[derive(Clone)]
pub struct NoticeSender {
    sender: Sender<Notice>,
    remote: Arc<Remote>,
    live: Arc<Live>,
    failure: Arc<OnceLock<String>>,
}

impl NoticeSender {
    pub fn new(remote: Arc<Remote>, live: Arc<Live>, failure: Arc<OnceLock<String>>) -> (Self, Receiver<Notice>) {
        // The loop reads these between iterations, and one iteration yields only a few.
        let (sender, receiver) = bounded(512);
        (Self { sender, remote, live, failure }, receiver)
    }

    pub fn post(&self, notice: Notice) {
        self.try_post(notice);
    }

    /// False if there is no room for it.
    pub fn try_post(&self, notice: Notice) -> bool {
        let is_sent = self.sender.try_send(notice).is_ok();
        if is_sent {
            self.live.note_own_wake(self.remote.now());
            self.remote.wake_loop();
        }
        is_sent
    }

    /// Monitoring cannot go on.
    pub fn fail(&self, panic: &(dyn Any + Send)) {
        self.failure.get_or_init(|| describe(panic));
        self.remote.wake_loop();
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }
}
