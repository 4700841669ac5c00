//! The stack of a thread that waits in a system call. A signal would cut the call short, so another thread copies the
//! stack and follows its frame pointers. The kernel does each read, so none can fault should the thread run on.

use std::ops::Range;
use std::ptr::without_provenance_mut;

use super::processor::without_signature;
use crate::exchange::code::FrameAddresses;

const WORD: usize = size_of::<usize>();
/// An isolate is longer than this, and notes within it where JavaScript last called native code.
const WORDS_SEARCHED: usize = 4096;
/// More than V8's default stack.
const MOST_WORDS_COPIED: usize = 1 << 17;
/// How many words below its frame pointer an interpreted frame has its bytecode, and its place in that.
const BYTECODE_BELOW: usize = 4;
const OFFSET_BELOW: usize = 5;

fn copy(address: usize, count: usize) -> Option<Vec<usize>> {
    let mut words = vec![0usize; count];
    let to = libc::iovec { iov_base: words.as_mut_ptr().cast(), iov_len: count * WORD };
    let from = libc::iovec { iov_base: without_provenance_mut(address), iov_len: to.iov_len };
    // SAFETY: the kernel checks the source, and writes no more than the vector's length.
    let copied = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    (copied == to.iov_len as isize).then_some(words)
}

pub fn word_at(address: usize) -> Option<usize> {
    copy(address, 1)?.pop()
}

/// False for a thread that is off its CPU only because others have it.
pub fn is_asleep(thread: libc::pid_t) -> bool {
    let stat = crate::files::read(format!("/proc/self/task/{thread}/stat")).unwrap_or_default();
    !stat.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
}

/// The callers of the frame at `innermost`. `words` are those of the stack from there on.
fn walk(words: &[usize], innermost: usize) -> Vec<FrameAddresses> {
    let (mut frames, mut at) = (Vec::new(), 0);
    while let Some(&[caller, returns_to]) = words.get(at..at + 2) {
        let next = caller.wrapping_sub(innermost) / WORD;
        if next <= at || next >= words.len() {
            break;
        }
        let below = |count: usize| next.checked_sub(count).map_or(0, |index| words[index]);
        // The offset is a small integer, which is the upper half of its word.
        let in_bytecode = below(BYTECODE_BELOW).wrapping_add(below(OFFSET_BELOW) >> 32);
        frames.push(FrameAddresses { returns_to: without_signature(returns_to), in_bytecode });
        at = next;
    }
    frames
}

fn frames_from(frame: usize, stack: &Range<usize>) -> Option<Vec<FrameAddresses>> {
    stack.contains(&frame).then_some(())?;
    Some(walk(&copy(frame, ((stack.end - frame) / WORD).min(MOST_WORDS_COPIED))?, frame))
}

/// The word of an isolate that points at the frame through which JavaScript has called native code.
#[derive(Clone, Copy)]
pub struct ExitFrame(usize);

impl ExitFrame {
    /// Searches for the word from which a walk gives `expected`: V8's own sample of the native call under way.
    pub fn find(isolate: usize, stack: &Range<usize>, expected: &[usize]) -> Option<Self> {
        let is_at = |frame: &FrameAddresses, address: &usize| [frame.returns_to, frame.in_bytecode].contains(address);
        let words = copy(isolate, WORDS_SEARCHED)?;
        let gives = |expected: &[usize], frame| {
            frames_from(frame, stack).is_some_and(|frames| {
                let mut rest = frames.iter();
                frames.first().zip(expected.first()).is_some_and(|(frame, address)| is_at(frame, address))
                    && expected.iter().take(3).all(|address| rest.any(|frame| is_at(frame, address)))
            })
        };
        // Some versions begin their sample with the native function itself.
        let mut samples = [0, 1].into_iter().filter_map(|skipped| expected.get(skipped..));
        let index = samples.find_map(|expected| words.iter().position(|&frame| gives(expected, frame)))?;
        Some(Self(isolate + index * WORD))
    }

    /// Innermost first; none outside such a call. They are true only if the thread did not run meanwhile.
    pub fn frames(self, stack: &Range<usize>) -> Vec<FrameAddresses> {
        word_at(self.0).and_then(|frame| frames_from(frame, stack)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_follows_frame_pointers_outward_and_ends_where_they_do_not() {
        for last in [0, 8000, 8048, usize::MAX] {
            let words = [8056, 11, 7 << 32, 500, 0, 0, 0, 8072, 12, last, 13];
            let found: Vec<_> = walk(&words, 8000).iter().map(|frame| (frame.returns_to, frame.in_bytecode)).collect();
            assert_eq!(found, [(11, 507), (12, 0)]);
        }
    }

    #[test]
    fn memory_that_is_not_there_is_no_fault() {
        let word = 7usize;
        assert_eq!((word_at((&raw const word).expose_provenance()), word_at(8)), (Some(7), None));
    }
}
