//! What the loop thread tells the side thread. Everything has a fixed size, so sending never allocates.

use crate::model::MILLISECOND;
use crate::model::series::{Phase, Series};
use crate::model::stack::{ANONYMOUS, Frame, WASM};

/// Tasks that run this long are timed whatever the budget says, and are candidates for blame.
pub const LONG_TASK: u64 = 3 * MILLISECOND;
/// A drain of no more microtasks than this is one piece of work, however its time is spread.
pub const FEW_MICROTASKS: u64 = 8;
/// Where no samples tell, a large drain of this many is a storm.
pub const MANY_MICROTASKS: u64 = 32;

/// What a sample measures: a series, or a finer kind that also moves a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(u8);

impl Kind {
    pub const COUNT: usize = Series::COUNT + Phase::ALL.len() + 3;
    /// The part of an iteration's busy time that its untimed tasks stand for. It has no histogram.
    pub const UNTIMED: Self = Self(Self::COUNT as u8 - 3);
    pub const LARGE_DRAIN: Self = Self(Self::COUNT as u8 - 2);
    /// A large drain too.
    pub const STORM: Self = Self(Self::COUNT as u8 - 1);

    pub fn of(series: Series) -> Self {
        Self(series as u8)
    }

    pub fn task_in(phase: Phase) -> Self {
        Self(Series::COUNT as u8 + phase as u8)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    #[inline]
    pub fn at(index: usize) -> Option<Self> {
        (index < Self::COUNT).then_some(Self(index as u8))
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub fn series(self) -> Option<Series> {
        match Series::ALL.get(self.index()) {
            Some(&series) => Some(series),
            None if self.0 >= Self::LARGE_DRAIN.0 => Some(Series::Drains),
            None => (self != Self::UNTIMED).then_some(Series::Tasks),
        }
    }
}

/// One measurement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measured {
    pub kind: Kind,
    pub value: u64,
    /// How many it stands for.
    pub weight: u8,
}

impl Measured {
    #[inline]
    pub fn exactly(kind: Kind, value: u64) -> Self {
        Self { kind, value, weight: 1 }
    }
}

/// A callback with the drains that follow it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub start: u64,
    pub end: u64,
    pub in_microtasks: u64,
    pub in_next_tick: u64,
    pub in_gc: u64,
    pub starved: u64,
    /// `None` where they are not counted.
    pub microtasks: Option<u32>,
}

impl Task {
    pub fn duration(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LongTask {
    pub task: Task,
    pub phase: Option<Phase>,
    /// When a stack was asked for that had not been taken by the task's end.
    pub unanswered_since: Option<u64>,
    /// Large drains that only the samples can tell from one long function.
    pub possible_storms: u8,
    /// Not a task, but as long a stretch of native code before one.
    pub is_native: bool,
}

/// What the tasks of one iteration add up to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Workload {
    pub tasks: u64,
    /// Until the iteration ends, without the untimed ones.
    pub in_tasks: u64,
    pub in_untimed_tasks: u64,
    pub in_gc: u64,
    pub microtasks: u64,
    pub starved: u64,
    /// The CPU time of the process's other threads, as far as the kernel was asked.
    pub others_cpu: u64,
    /// The part of `starved` in which the collector's threads had the CPU, and whether they ran outside pauses too.
    pub lost_to_gc: u64,
    pub is_collecting: bool,
    /// The start and the length of the longest task, and of the longest stretch of native code.
    pub longest: (u64, u64),
    pub longest_native: (u64, u64),
    /// Of the longest task.
    pub in_microtasks: u64,
    pub in_next_tick: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct LongIteration {
    pub start: u64,
    pub end: u64,
    pub phase: Option<Phase>,
    pub work: Workload,
}

#[derive(Clone, Copy, Debug)]
pub enum Message {
    /// Measured time begins: start-up is over, or monitoring began in a running loop.
    Began {
        at: u64,
    },
    LongTask(LongTask),
    Stall(LongIteration),
}

#[derive(Clone, Copy, Debug, Default)]
struct PackedFrame {
    function_len: u16,
    file_len: u16,
    line: u32,
    column: u32,
}

/// A stack as taken inside a V8 interrupt. Frames that do not fit are left out.
#[derive(Clone, Debug)]
pub struct Capture {
    pub requested_at: u64,
    pub taken_at: u64,
    /// How long the request waited for JavaScript to become interruptible, without GC pauses.
    pub delay: u64,
    pub cost: u64,
    pub in_drain: bool,
    /// Differs from one microtask or tick to the next.
    pub job: Option<u64>,
    /// The same stack as the sampler sees it, and how many code events came before.
    pub addresses: [usize; Self::MAX_FRAMES],
    pub address_count: usize,
    pub code_events: u64,
    frames: [PackedFrame; Self::MAX_FRAMES],
    frame_count: usize,
    text: [u8; 8192],
    text_len: usize,
}

impl Capture {
    pub const MAX_FRAMES: usize = 32;
    pub const FILE_BYTES: usize = 512;

    pub fn new(requested_at: u64, taken_at: u64) -> Self {
        Self {
            requested_at,
            taken_at,
            delay: taken_at.saturating_sub(requested_at),
            cost: 0,
            in_drain: false,
            job: None,
            addresses: [0; Self::MAX_FRAMES],
            address_count: 0,
            code_events: 0,
            frames: Default::default(),
            frame_count: 0,
            text: [0; 8192],
            text_len: 0,
        }
    }

    /// Returns false once the capture is full.
    pub fn push(&mut self, function: &[u8], file: &[u8], line: u32, column: u32) -> bool {
        let (middle, end) = (self.text_len + function.len(), self.text_len + function.len() + file.len());
        if self.frame_count == Self::MAX_FRAMES || end > self.text.len() {
            return false;
        }
        self.text[self.text_len..middle].copy_from_slice(function);
        self.text[middle..end].copy_from_slice(file);
        self.text_len = end;
        self.frames[self.frame_count] =
            PackedFrame { function_len: function.len() as u16, file_len: file.len() as u16, line, column };
        self.frame_count += 1;
        true
    }

    pub fn is_empty(&self) -> bool {
        self.frame_count == 0
    }

    pub fn addresses(&self) -> &[usize] {
        &self.addresses[..self.address_count]
    }

    pub fn frames(&self) -> Vec<Frame> {
        let mut rest = &self.text[..self.text_len];
        let mut take = |len: u16| {
            let (text, after) = rest.split_at(len.into());
            rest = after;
            match String::from_utf8_lossy(text) {
                text if text.is_empty() => ANONYMOUS.into(),
                // Such a script's name is its source.
                text if text.starts_with("data:") => "data:".into(),
                text if text.starts_with(WASM) => WASM.into(),
                text => text.into(),
            }
        };
        let unpack = |frame: &PackedFrame| Frame {
            function: take(frame.function_len),
            file: take(frame.file_len),
            line: frame.line,
            column: frame.column,
        };
        self.frames[..self.frame_count].iter().map(unpack).collect()
    }
}
