//! The signal, and its handler, which writes the loop thread's stack into memory that is set aside for it.
//!
//! The signal comes from a timer on the thread's own CPU clock. The kernel sends it only as the thread returns to its
//! own code, so it cuts no system call short.
//!
//! The handler takes no lock and allocates nothing. Beyond atomics it calls `gettid`, `clock_gettime`, `timer_settime`,
//! `futex`, V8's `GetStackSample`, which is made for signal handlers, and `IsRunningMicrotasks`, which reads a flag.

#[cfg(feature = "test-hooks")]
mod flood;

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use super::processor;
use super::registry::Registry;
use super::timer::Timer;
use crate::exchange::code::AddressSample;
use crate::exchange::live::{Live, SamplerFault};
use crate::host::context::Slot;
use crate::host::engine::{ENGINE, Opaque, Registers, SamplerApi, VmState};
use crate::host::valgrind::as_defined;
use crate::model::SECOND;
use crate::profile::Wanted;

/// More frames than V8's default stack can hold. Pages that no stack has reached take no memory.
const MOST_FRAMES: usize = 16_384;
const MOST_NATIVE_FRAMES: usize = 1024;
/// The usual limit. Whatever the limit is, the kernel maps nothing else within 128 MB of the main thread's stack.
const MAIN_STACK_BYTES: usize = 8 << 20;

/// A loop that begins an iteration this long after the timer fired, and has not answered, has blocked the signal.
const LONGEST_DELIVERY: u64 = SECOND / 2;

/// Any CPU time at all, which the kernel notices at the next tick that finds the thread running.
const NEXT_TICK: u32 = 1;
const SAMPLE_TAG: usize = 0;

const IDLE: u8 = 0;
const ASKED: u8 = 1;
const ANSWERED: u8 = 2;

static THREADS: Registry<SampledThread> = Registry::new();

#[derive(Default)]
struct Answer {
    /// With no callers, so that the handler never touches a `Vec`.
    sample: AddressSample,
    frame_count: usize,
    vm_state: VmState,
}

pub struct SampledThread {
    pub id: libc::pid_t,
    signal: c_int,
    timer: Timer,
    pub isolate: Opaque,
    api: &'static SamplerApi,
    unsafe_flag: &'static AtomicU8,
    pub stack: Range<usize>,
    live: Arc<Live>,
    code_events_sent: Arc<AtomicU64>,
    /// V8's count of finished microtasks; null until it is calibrated.
    pub microtask_count: AtomicPtr<isize>,
    /// The handler owns `answer` and `frames` while this is `ASKED`, and the asker while it is `ANSWERED`.
    state: AtomicU8,
    answer: UnsafeCell<Answer>,
    frames: Box<[UnsafeCell<MaybeUninit<usize>>]>,
    /// See [`Wanted`].
    wanted_from: AtomicU64,
    wanted_in_long_task: AtomicBool,
    /// Since when the timer is known to have fired with no answer; otherwise zero.
    overdue_since: AtomicU64,
    asker: OnceLock<Thread>,
    #[cfg(feature = "test-hooks")]
    flood: OnceLock<Option<flood::Flood>>,
}

// SAFETY: the pointers are followed only by the handler, on the isolate's own thread; `state` guards the cells.
unsafe impl Send for SampledThread {}
// SAFETY: as above.
unsafe impl Sync for SampledThread {}

fn this_thread() -> libc::pid_t {
    // SAFETY: a system call with no arguments, which cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t }
}

fn handler_of(signal: c_int) -> Option<usize> {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: only reads the disposition, into a local.
    unsafe {
        (libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0).then(|| action.assume_init().sa_sigaction)
    }
}

/// A real-time signal that nobody uses. Others count up from the lowest, or take the very highest. The
/// handler stays for good, since a signal that is still on its way would otherwise end the process.
fn claim_signal() -> Option<c_int> {
    static SIGNAL: OnceLock<Option<c_int>> = OnceLock::new();
    *SIGNAL.get_or_init(|| {
        let mut candidates = (libc::SIGRTMIN() + 8..libc::SIGRTMAX() - 3).rev();
        let signal = candidates.find(|&signal| handler_of(signal) == Some(libc::SIG_DFL))?;
        // SAFETY: zeros are a valid `sigaction`, and the handler has the form that SA_SIGINFO calls for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
            // Another profiler must not walk the stack from inside our handler.
            libc::sigaddset(&mut action.sa_mask, libc::SIGPROF);
            (libc::sigaction(signal, &action, null_mut()) == 0).then_some(signal)
        }
    })
}

fn stack_of_this_thread() -> Option<Range<usize>> {
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), null_mut(), 0);
    // SAFETY: the attributes are used only once they are initialised, and are then destroyed.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0).then_some(())?;
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    // For the main thread, musl gives only what has been used so far.
    let may_grow = cfg!(target_env = "musl") && this_thread() as u32 == std::process::id();
    let end = low.addr() + size;
    Some(end - if may_grow { size.max(MAIN_STACK_BYTES) } else { size }..end)
}

impl SampledThread {
    /// # Safety
    /// Call on the isolate's thread, and [`Self::unregister`] there before the isolate or the result goes.
    pub unsafe fn register(
        isolate: Opaque,
        api: &'static SamplerApi,
        unsafe_flag: &'static AtomicU8,
        live: Arc<Live>,
        code_events_sent: Arc<AtomicU64>,
    ) -> Result<Arc<Self>, &'static str> {
        let (id, signal) = (this_thread(), claim_signal().ok_or("no real-time signal is free")?);
        let timer = Timer::new(libc::CLOCK_THREAD_CPUTIME_ID, id, signal, SAMPLE_TAG);
        let thread = Arc::new(Self {
            id,
            signal,
            timer: timer.ok_or("the kernel refused it a timer")?,
            isolate,
            api,
            unsafe_flag,
            // Without its bounds, nothing is read from the stack but by V8.
            stack: stack_of_this_thread().unwrap_or_default(),
            live,
            code_events_sent,
            microtask_count: AtomicPtr::default(),
            state: AtomicU8::new(IDLE),
            answer: UnsafeCell::default(),
            // SAFETY: a cell of `MaybeUninit` needs no initialising.
            frames: unsafe { Box::new_uninit_slice(MOST_FRAMES).assume_init() },
            wanted_from: AtomicU64::new(0),
            wanted_in_long_task: AtomicBool::new(false),
            overdue_since: AtomicU64::new(0),
            asker: OnceLock::new(),
            #[cfg(feature = "test-hooks")]
            flood: OnceLock::new(),
        });
        let has_room = THREADS.insert(thread.id as usize, Arc::as_ptr(&thread));
        has_room.then_some(thread).ok_or("too many threads are being sampled")
    }

    /// On the thread itself, so its handler cannot be in the middle of a sample.
    pub fn unregister(&self) {
        THREADS.remove(self.id as usize);
        self.timer.set(0);
    }

    /// What would keep a sample from being taken now.
    pub fn obstacle(&self) -> Option<SamplerFault> {
        if self.unsafe_flag.load(Ordering::Relaxed) != 0 {
            return Some(SamplerFault::UnsafeFlag);
        }
        (handler_of(self.signal) != Some(on_signal as *const () as usize)).then_some(SamplerFault::SignalTaken)
    }

    /// On the thread itself, which handles the signal as the call that sends it returns.
    pub fn sample_now(&self) -> Option<(AddressSample, VmState)> {
        self.state.store(ASKED, Ordering::Release);
        // SAFETY: the signal's handler is ours.
        unsafe { libc::raise(self.signal) };
        self.take()
    }

    /// Gives whether the timer has been set for it already.
    pub fn want(&self, wanted: Wanted) -> bool {
        self.wanted_from.store(wanted.from, Ordering::Relaxed);
        self.wanted_in_long_task.store(wanted.or_in_long_task, Ordering::Relaxed);
        self.state.load(Ordering::Acquire) == ASKED
    }

    /// The answer unparks the calling thread.
    pub fn ask(&self) -> Result<(), SamplerFault> {
        self.asker.get_or_init(std::thread::current);
        // Read first, so that the answer was still outstanding when this iteration began.
        let iteration_start = self.live.iteration_start.get();
        match self.state.compare_exchange(IDLE, ASKED, Ordering::AcqRel, Ordering::Relaxed) {
            Ok(_) => self.timer.set(NEXT_TICK),
            Err(ASKED) if !self.timer.is_set() => {
                let _ = self.overdue_since.compare_exchange(0, monotonic_now(), Ordering::Relaxed, Ordering::Relaxed);
                let since = self.overdue_since.load(Ordering::Relaxed);
                return (iteration_start < since + LONGEST_DELIVERY).then_some(()).ok_or(SamplerFault::SignalBlocked);
            }
            Err(_) => {}
        }
        self.overdue_since.store(0, Ordering::Relaxed);
        Ok(())
    }

    /// There is one taker at a time: whoever holds the side thread's state.
    pub fn take(&self) -> Option<(AddressSample, VmState)> {
        (self.state.load(Ordering::Acquire) == ANSWERED).then_some(())?;
        // SAFETY: the handler leaves the cells alone until it is asked again, and has written `frame_count` frames.
        let taken = unsafe {
            let answer = &*self.answer.get();
            let callers = self.frames[..answer.frame_count].iter().map(|cell| (*cell.get()).assume_init()).collect();
            (AddressSample { callers, ..answer.sample.clone() }, answer.vm_state)
        };
        self.state.store(IDLE, Ordering::Release);
        Some(taken)
    }

    /// A word of this thread's stack, at or above the stack pointer.
    fn read_stack(&self, address: usize, stack_pointer: usize) -> Option<usize> {
        let is_inside = self.stack.contains(&stack_pointer)
            && (stack_pointer..self.stack.end.saturating_sub(size_of::<usize>())).contains(&address);
        // SAFETY: everything from the stack pointer to the end of the stack is mapped.
        (is_inside && address.is_multiple_of(size_of::<usize>()))
            .then(|| as_defined(unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_volatile() }))
    }

    /// Node is built with frame pointers. Where a chain breaks, the walk ends, at worst with a wrong address.
    unsafe fn walk_native_frames(&self, registers: &Registers) -> usize {
        let (mut frame, mut count) = (registers.frame_pointer, 0);
        while let Some(caller) = self.read_stack(frame.wrapping_add(size_of::<usize>()), registers.stack_pointer)
            && let Some(next) = self.read_stack(frame, registers.stack_pointer).filter(|&next| next > frame)
        {
            // SAFETY: the caller owns the frames. A deeper stack keeps its outer end, which is the one that is named.
            unsafe { (*self.frames[count % MOST_NATIVE_FRAMES].get()).write(processor::without_signature(caller)) };
            (frame, count) = (next, count + 1);
        }
        if count > MOST_NATIVE_FRAMES {
            // SAFETY: as above; all of these have been written.
            let ring = unsafe { std::slice::from_raw_parts_mut(self.frames_start(), MOST_NATIVE_FRAMES) };
            ring.rotate_left(count % MOST_NATIVE_FRAMES);
        }
        count.min(MOST_NATIVE_FRAMES)
    }

    fn frames_start(&self) -> *mut usize {
        UnsafeCell::raw_get(self.frames.as_ptr()).cast()
    }

    /// # Safety
    /// The isolate must be alive.
    pub unsafe fn in_drain(&self) -> bool {
        // SAFETY: it reads one flag of the isolate's own queue.
        ENGINE.tasks.as_ref().is_some_and(|api| unsafe { (api.is_running_microtasks)(self.isolate) })
    }

    unsafe fn on_tick(&self, registers: &Registers) {
        if self.state.load(Ordering::Acquire) != ASKED {
            return;
        }
        let (now, from) = (monotonic_now(), self.wanted_from.load(Ordering::Relaxed));
        // SAFETY: the caller is the handler.
        self.live.note_sighting(now, unsafe { self.in_drain() });
        if !(Wanted { from, or_in_long_task: self.wanted_in_long_task.load(Ordering::Relaxed) }).is_now(&self.live, now)
        {
            return self.timer.set(NEXT_TICK);
        }
        // SAFETY: the caller is the handler, and the state is `ASKED`.
        unsafe { self.answer(registers) };
        self.state.store(ANSWERED, Ordering::Release);
        if let Some(asker) = self.asker.get() {
            asker.unpark();
        }
    }

    unsafe fn answer(&self, registers: &Registers) {
        // SAFETY: the handler owns the cells, this is the isolate's thread, and the isolate and its microtask
        // queue outlive the registration.
        unsafe {
            let Answer { sample, frame_count, vm_state } = &mut *self.answer.get();
            sample.at = monotonic_now();
            (*frame_count, *vm_state) = self.api.sample(self.isolate, registers, self.frames_start(), MOST_FRAMES);
            let in_drain = self.in_drain();
            let count = self.microtask_count.load(Ordering::Relaxed);
            sample.microtask = in_drain.then(|| if count.is_null() { 0 } else { count.read_volatile() as u64 });
            sample.code_events = self.code_events_sent.load(Ordering::Acquire);
            let in_task = self.live.is_in_task(in_drain, *frame_count > 0 || *vm_state == VmState::JAVASCRIPT);
            sample.task_since = self.live.task_start().filter(|_| in_task).unwrap_or(0);
            sample.in_long_task = self.live.is_in_long_task(sample.at);
            sample.phase = self.live.known_phase();
            sample.in_gc = *vm_state == VmState::GC;
            sample.is_native = !in_task && !sample.in_gc;
            // V8's state can be another in the middle of a collection, so its callbacks are relied on too.
            let heap_is_still = !sample.in_gc && self.live.features().gc && self.live.collections.get() == 0;
            let slot = Slot::from_words(self.live.request_slot.each_ref().map(|word| word.get()));
            sample.request = if heap_is_still { slot.read(self.isolate) } else { 0 };
            sample.program_counter = registers.program_counter;
            sample.leaf_returns_to =
                processor::leaf_returns_to(registers, |at| self.read_stack(at, registers.stack_pointer));
            if sample.is_native && *frame_count == 0 {
                *frame_count = self.walk_native_frames(registers);
            }
            sample.cost = monotonic_now() - sample.at;
        }
    }
}

/// The clock of `uv_hrtime`, which itself is not documented as safe in a handler.
fn monotonic_now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the result is written to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}

unsafe extern "C" fn on_signal(_signal: c_int, _info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: a thread finds only its own entry, which it removes itself before the memory goes, and
    // the kernel passes the context of the interrupted code.
    unsafe {
        let errno = *libc::__errno_location();
        let thread = THREADS.get(this_thread() as usize).as_ref();
        if let Some(thread) = thread.filter(|thread| thread.unsafe_flag.load(Ordering::Relaxed) == 0) {
            let registers = processor::registers_in(&(*context.cast::<libc::ucontext_t>()).uc_mcontext);
            #[cfg(feature = "test-hooks")]
            if thread.on_flood(&*_info, &registers) {
                *libc::__errno_location() = errno;
                return;
            }
            thread.on_tick(&registers);
        }
        *libc::__errno_location() = errno;
    }
}
