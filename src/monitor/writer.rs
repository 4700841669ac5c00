//! A thread for output that may block. Nobody waits on it without a limit, and it is never joined.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::notices::{Notice, NoticeSender};

type Job = Box<dyn FnOnce() -> io::Result<()> + Send>;

/// Disconnects when its job is done.
pub type Pending = Receiver<()>;

pub struct Writer {
    /// The option that this writer serves, for its warning.
    option: &'static str,
    notices: NoticeSender,
    jobs: Option<Sender<(Job, Sender<()>)>>,
    overflowed: bool,
}

impl Writer {
    pub fn new(option: &'static str, notices: NoticeSender) -> Self {
        Self { option, notices, jobs: None, overflowed: false }
    }

    /// Queues the job, unless the output is blocked. The first failure is reported.
    pub fn submit(&mut self, job: impl FnOnce() -> io::Result<()> + Send + 'static) -> Option<Pending> {
        if self.jobs.is_none() {
            self.jobs = self.spawn();
        }
        let (done, finished) = bounded(0);
        if self.jobs.as_ref().is_some_and(|jobs| jobs.try_send((Box::new(job), done)).is_ok()) {
            return Some(finished);
        }
        if !std::mem::replace(&mut self.overflowed, true) {
            self.notices.post(Notice::Warning(format!("`{}` cannot be written: the output is blocked", self.option)));
        }
        None
    }

    fn spawn(&self) -> Option<Sender<(Job, Sender<()>)>> {
        let (jobs, queue) = bounded::<(Job, Sender<()>)>(4);
        let (option, notices) = (self.option, self.notices.clone());
        let run = move || {
            let mut reported = false;
            for (job, _done) in queue {
                let outcome = catch_unwind(AssertUnwindSafe(job))
                    .unwrap_or_else(|panic| Err(io::Error::other(super::panics::describe(&*panic))));
                if let Err(error) = outcome
                    && !std::mem::replace(&mut reported, true)
                {
                    notices.post(Notice::Warning(format!("`{option}` cannot be written: {error}")));
                }
            }
        };
        std::thread::Builder::new().name("loopscope-write".into()).spawn(run).ok().map(|_| jobs)
    }
}
