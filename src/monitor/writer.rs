//! A thread for output that may block. Nobody waits on it without a limit, and it is never joined.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crossbeam_channel::{Sender, bounded};

use super::notices::{Notice, Noticeboard};

type Job = Box<dyn FnOnce() -> io::Result<()> + Send>;

pub struct Writer {
    /// The option that this writer serves, for its warning.
    option: &'static str,
    notices: Noticeboard,
    jobs: Option<Sender<(Job, Sender<()>)>>,
    overflowed: bool,
}

impl Writer {
    pub fn new(option: &'static str, notices: Noticeboard) -> Self {
        Self { option, notices, jobs: None, overflowed: false }
    }

    /// Queues the job, and waits up to `patience` for it to be done. The first failure is reported.
    pub fn submit(&mut self, job: impl FnOnce() -> io::Result<()> + Send + 'static, patience: Duration) {
        if self.jobs.is_none() {
            self.jobs = self.spawn();
        }
        let (done, finished) = bounded(0);
        if self.jobs.as_ref().is_some_and(|jobs| jobs.try_send((Box::new(job), done)).is_ok()) {
            // The writer drops its end when the job is done.
            let _ = finished.recv_timeout(patience);
        } else if !std::mem::replace(&mut self.overflowed, true) {
            self.notices.post(Notice::Warning(format!("`{}` cannot be written: the output is blocked", self.option)));
        }
    }

    fn spawn(&self) -> Option<Sender<(Job, Sender<()>)>> {
        let (jobs, queue) = bounded::<(Job, Sender<()>)>(4);
        let (option, notices) = (self.option, self.notices.clone());
        let run = move || {
            let mut reported = false;
            for (job, _done) in queue {
                let outcome = catch_unwind(AssertUnwindSafe(job))
                    .unwrap_or_else(|panic| Err(io::Error::other(super::notices::describe(&*panic))));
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

/// Opens the file anew each time, so that rotating it by renaming needs no signal.
pub fn append(path: &std::path::Path, bytes: &[u8]) -> io::Result<()> {
    let file = std::fs::OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| io::Write::write_all(&mut file, bytes))
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}
