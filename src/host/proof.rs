//! Proves on a scratch loop that the host's libuv has the layout and the order that the markers rely on.

use std::cell::{Cell, RefCell};
use std::sync::OnceLock;

use libuv_sys_lite::*;

use super::markers::{Handle, Listener, Markers};
use super::private_fields as private;
use super::private_loop::PrivateLoop;
use crate::model::series::Phase;

/// Other people's handles, which note the phase that they ran in.
#[derive(Default)]
struct Witnesses {
    phase: Cell<Option<Phase>>,
    seen: RefCell<Vec<(Phase, Option<Phase>)>>,
    prepare: Handle<uv_prepare_t>,
    check: Handle<uv_check_t>,
    timer: Handle<uv_timer_t>,
    idle: Handle<uv_idle_t>,
}

impl Listener for &Witnesses {
    fn poll_begins(&self, _may_sleep: bool) {
        self.phase.set(Some(Phase::Poll));
    }

    fn phase_begins(&self, decide: impl FnOnce(u64) -> Phase) {
        self.phase.set(Some(decide(super::clock::monotonic())));
    }

    fn phase_was(&self, _phase: Phase) {}
}

impl Witnesses {
    fn handles(&self) -> [*mut uv_handle_t; 4] {
        [self.prepare.base(), self.check.base(), self.timer.base(), self.idle.base()]
    }

    unsafe extern "C" fn ran_in<const PHASE: usize, T>(handle: *mut T) {
        // SAFETY: `prove` points each handle's data at the witnesses, which outlive the loop.
        let this = unsafe { &*(*handle.cast::<uv_handle_t>()).data.cast::<Self>() };
        this.seen.borrow_mut().push((Phase::ALL[PHASE], this.phase.get()));
    }

    /// Plants work in close and timers, from the check phase as an immediate would.
    unsafe extern "C" fn on_check(handle: *mut uv_check_t) {
        // SAFETY: as in `ran_in`. The idle handle is closed only once.
        unsafe {
            Self::ran_in::<{ Phase::Check as usize }, _>(handle);
            let this = &*(*handle).data.cast::<Self>();
            if uv_is_closing(this.idle.base()) == 0 {
                uv_close(this.idle.base(), Some(Self::ran_in::<{ Phase::Close as usize }, _>));
                uv_timer_start(this.timer.get(), Some(Self::ran_in::<{ Phase::Timers as usize }, _>), 0, 0);
            }
        }
    }
}

/// The loop must be fresh, and every handle initialised on it.
unsafe fn layout_holds(scratch: *mut uv_loop_t, witnesses: &Witnesses) -> bool {
    const IN_AN_HOUR: u64 = 3_600_000;
    // SAFETY: public calls on a live loop; private fields are only read, and only inside its allocation.
    unsafe {
        let starts_empty = !private::has_pending_callbacks(scratch)
            && !private::has_idle_handles(scratch)
            && private::newest_closing_handle(scratch).is_null();
        uv_prepare_start(witnesses.prepare.get(), Some(Witnesses::ran_in::<{ Phase::IdlePrepare as usize }, _>));
        uv_check_start(witnesses.check.get(), Some(Witnesses::on_check));
        uv_timer_start(witnesses.timer.get(), Some(Witnesses::ran_in::<{ Phase::Timers as usize }, _>), IN_AN_HOUR, 0);
        uv_idle_start(witnesses.idle.get(), Some(Witnesses::ran_in::<{ Phase::IdlePrepare as usize }, _>));
        let (time, timer) = (uv_now(scratch), (witnesses.timer.get().cast_const(), uv_now(scratch) + IN_AN_HOUR));
        starts_empty
            && private::has_idle_handles(scratch)
            && private::layout_matches(scratch, time, witnesses.prepare.get(), witnesses.check.get(), timer)
    }
}

/// The layout must hold.
unsafe fn order_holds(scratch: *mut uv_loop_t, witnesses: &Witnesses, markers: &Markers<&Witnesses>) -> bool {
    // SAFETY: the markers are initialised on this loop, and its layout has just been checked.
    unsafe {
        markers.start(true);
        uv_run(scratch, uv_run_mode::UV_RUN_NOWAIT);
        // In the first iteration idle and prepare ran before the markers had their places.
        witnesses.seen.borrow_mut().retain(|&(planted, _)| planted != Phase::IdlePrepare);
        uv_run(scratch, uv_run_mode::UV_RUN_NOWAIT);
    }
    let seen = witnesses.seen.borrow();
    let planted = [Phase::Check, Phase::Close, Phase::Timers, Phase::IdlePrepare];
    planted.iter().all(|&phase| seen.contains(&(phase, Some(phase))))
        && seen.iter().all(|&(planted, marked)| marked == Some(planted))
}

/// A process has one libuv, so one proof serves every restart and every worker.
pub fn prove() -> Result<(), &'static str> {
    static PROVEN: OnceLock<()> = OnceLock::new();
    if PROVEN.get().is_none() {
        // Closing a loop closes its io_uring, for which the kernel later interrupts the thread that used it.
        let thread = std::thread::Builder::new().name("loopscope-proof".into()).spawn(prove_on_scratch_loop);
        let outcome = thread.map_err(|_| "a thread for a scratch loop could not be started")?.join();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    }
    PROVEN.get_or_init(|| ());
    Ok(())
}

fn prove_on_scratch_loop() -> Result<(), &'static str> {
    let private_loop = PrivateLoop::open()
        .ok_or("a scratch loop could not be opened, so the process may be out of file descriptors")?;
    let scratch = private_loop.get();
    // SAFETY: the witnesses and the markers stay in place until every handle is closed and the loop with them.
    unsafe {
        let witnesses = Witnesses::default();
        uv_prepare_init(scratch, witnesses.prepare.get());
        uv_check_init(scratch, witnesses.check.get());
        uv_timer_init(scratch, witnesses.timer.get());
        uv_idle_init(scratch, witnesses.idle.get());
        for handle in witnesses.handles() {
            (*handle).data = (&raw const witnesses).cast_mut().cast();
        }
        let markers = Markers::new(scratch, &witnesses);
        markers.init();

        let verdict = if !layout_holds(scratch, &witnesses) {
            Err("this libuv lays out its loop differently")
        } else if !order_holds(scratch, &witnesses, &markers) {
            Err("this libuv runs its handles in another order")
        } else {
            Ok(())
        };

        for handle in witnesses.handles().into_iter().chain(markers.handles()) {
            if uv_is_closing(handle) == 0 {
                uv_close(handle, None);
            }
        }
        uv_run(scratch, uv_run_mode::UV_RUN_DEFAULT);
        private_loop.close();
        verdict
    }
}

#[cfg(all(test, feature = "layout-check"))]
mod tests {
    // Links the newest libuv into this test binary, in place of a host's.
    use libuv_sys2 as _;

    #[test]
    fn the_proof_holds_on_the_newest_libuv() {
        assert_eq!(super::prove(), Ok(()));
    }
}
