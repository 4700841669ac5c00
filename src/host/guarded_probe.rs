//! The probe, behind the guard that keeps a panic from unwinding into libuv or V8.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::clock::LoopClocks;
use super::remote::Remote;
use crate::probe::Probe;

pub type HostProbe = Probe<LoopClocks>;
/// Told of a panic in a hook, after which the hooks do nothing.
pub type Failure = Box<dyn Fn(Box<dyn Any + Send>)>;

pub struct GuardedProbe {
    probe: RefCell<Option<HostProbe>>,
    on_failure: Failure,
    remote: Arc<Remote>,
}

impl GuardedProbe {
    pub fn new(on_failure: Failure, remote: Arc<Remote>) -> Self {
        Self { probe: RefCell::new(None), on_failure, remote }
    }

    pub fn set(&self, probe: Option<HostProbe>) {
        self.probe.replace(probe);
    }

    #[inline]
    pub fn with<T>(&self, action: impl FnOnce(&mut HostProbe) -> T) -> Option<T> {
        let mut slot = self.probe.try_borrow_mut().ok()?;
        let probe = slot.as_mut()?;
        catch_unwind(AssertUnwindSafe(|| action(probe))).map_err(|panic| self.fail(&mut slot, panic)).ok()
    }

    /// For work that may call back into the probe.
    pub fn guard<T>(&self, action: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(action)).map_err(|panic| self.with(|_| resume_unwind(panic))).ok()
    }

    #[cold]
    fn fail(&self, slot: &mut Option<HostProbe>, panic: Box<dyn Any + Send>) {
        if let Some(probe) = slot.take() {
            probe.live().iteration_start.set(0);
            probe.live().task_since.set(0);
        }
        (self.on_failure)(panic);
        self.remote.wake_loop();
    }
}
