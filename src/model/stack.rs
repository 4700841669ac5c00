//! Stacks: names and positions, never values.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const ANONYMOUS: &str = "<anonymous>";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Frame {
    /// Code of the application or its dependencies, as opposed to Node's own.
    pub fn is_application(&self) -> bool {
        !self.file.starts_with("node:")
    }

    /// V8 gives a frame's current position, not its function's, so positions cannot take part.
    pub fn same_function(&self, other: &Self) -> bool {
        self.function == other.function && self.file == other.file
    }
}

/// Frames, innermost first. The first application frame is the function that is blamed.
#[derive(Debug)]
pub struct Stack {
    id: u64,
    generated: Vec<Frame>,
    original: OnceLock<Vec<Frame>>,
}

impl Stack {
    pub fn new(frames: Vec<Frame>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), generated: frames, original: OnceLock::new() }
    }

    /// Changes when the frames to show do.
    pub fn id(&self) -> u64 {
        self.id * 2 + u64::from(self.is_mapped())
    }

    pub fn is_mapped(&self) -> bool {
        self.original.get().is_some()
    }

    /// The frames as V8 saw them, which stay comparable with later captures.
    pub fn generated(&self) -> &[Frame] {
        &self.generated
    }

    /// The frames to show: those of the original source, once its map has been applied.
    pub fn frames(&self) -> &[Frame] {
        self.original.get().unwrap_or(&self.generated)
    }

    pub fn set_original(&self, frames: Vec<Frame>) {
        self.original.get_or_init(|| frames);
    }
}

pub fn culprit(frames: &[Frame]) -> Option<&Frame> {
    frames.iter().find(|frame| frame.is_application())
}

pub fn calls(frames: &[Frame], function: &Frame) -> bool {
    frames.iter().any(|frame| frame.same_function(function))
}

impl Serialize for Stack {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.frames().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Stack {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::new)
    }
}
