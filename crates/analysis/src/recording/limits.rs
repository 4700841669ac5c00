//! How far a file may expand. Gzip, histograms and shared stacks multiply each other, so each is held against the
//! bytes of the file itself, and reading takes time in proportion to those.

use crate::model::line::profile::DEEPEST_STACK;
use crate::model::line::record::Record;

/// A written line has a profile of at most 32,768 frames, counted twice here, and 62 stacks of a few hundred.
pub const MOST_FRAMES_IN_A_LINE: u64 = 1 << 18;

struct Limit {
    /// What any file may have, however short.
    free: u64,
    per_byte: u64,
    what: &'static str,
}

const TEXT: Limit = Limit { free: 16 << 20, per_byte: 300, what: "bytes of text" };
const HISTOGRAMS: Limit = Limit { free: 16 << 20, per_byte: 300, what: "bytes of histograms" };
const FRAMES: Limit = Limit { free: 1 << 20, per_byte: 64, what: "stack frames" };

/// What a file has expanded to so far.
#[derive(Default)]
pub struct Expansion {
    /// The bytes that it came from.
    pub input: u64,
    pub text: u64,
    pub histograms: u64,
    frames: u64,
}

impl Expansion {
    pub fn check(&self) -> Result<(), String> {
        for (amount, limit) in [(self.text, &TEXT), (self.histograms, &HISTOGRAMS), (self.frames, &FRAMES)] {
            if amount > limit.free + limit.per_byte * self.input {
                let Limit { per_byte, what, .. } = limit;
                return Err(format!("the file expands past the limit of {per_byte} {what} for each of its bytes"));
            }
        }
        Ok(())
    }

    /// Counts a record's frames before any is unfolded.
    pub fn admit(&mut self, record: &Record) -> Result<(), String> {
        let (frames, deepest) = record.depths().fold((0, 0), |(sum, most), depth| (sum + depth, depth.max(most)));
        if deepest > DEEPEST_STACK {
            return Err(format!("a stack has {deepest} frames, more than the limit of {DEEPEST_STACK}"));
        }
        if frames > MOST_FRAMES_IN_A_LINE {
            return Err(format!(
                "the line's stacks have {frames} frames, more than the limit of {MOST_FRAMES_IN_A_LINE}"
            ));
        }
        self.frames += frames;
        self.check()
    }
}
