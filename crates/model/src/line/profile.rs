//! A line's `profile`: its samples, and the tables that hold each string, function, frame and stack once.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::incident::Stall;
use crate::profile::{Labels, ProfileSample};
use crate::shorten;
use crate::stack::{Frame, FunctionId, Site, Stack};

/// The most frames that a stack may have.
pub const DEEPEST_STACK: u64 = 2048;

/// A place in a profile's `stacks`.
pub type StackIndex = usize;

#[derive(Debug, Serialize, Deserialize)]
pub struct SampleGroup {
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub folded: bool,
    /// A stack and its nanoseconds.
    pub times: Vec<(StackIndex, u64)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RecordedProfile<'a> {
    pub strings: Vec<Cow<'a, str>>,
    /// Name, file, and the line and column at which it begins, all as V8 gave them.
    pub functions: Vec<[u32; 4]>,
    /// Function, line and column; then name, file, line and column in the original source, if a map gave them.
    pub frames: Vec<Vec<u32>>,
    /// An earlier stack, how many of its outer frames this one shares, and then its own frames, going inwards.
    pub stacks: Vec<Vec<u32>>,
    pub samples: Vec<SampleGroup>,
}

#[derive(Default)]
pub struct Unfolded {
    /// Each innermost first.
    pub stacks: Vec<Vec<Arc<Site>>>,
    pub samples: Vec<ProfileSample>,
}

impl Unfolded {
    /// The index is one of the same line's.
    pub fn stack(&self, index: StackIndex) -> Arc<Stack> {
        Stack::new(self.stacks[index].clone())
    }

    pub fn stall(&self, recorded: &Stall<StackIndex>) -> Arc<Stall> {
        Arc::new(recorded.with_stack_as(|&index| self.stack(index)))
    }
}

impl RecordedProfile<'_> {
    pub(super) fn depth_of(&self, stack: StackIndex) -> Option<u64> {
        let (&[_, shared], own) = self.stacks.get(stack)?.split_first_chunk()?;
        // To share more than any stack can have is damage, which `unfold` finds.
        (u64::from(shared) <= DEEPEST_STACK).then(|| own.len() as u64 + u64::from(shared))
    }

    /// Of each stack and sample that `unfold` makes. A sample's labels count as frames.
    pub(super) fn depths(&self) -> impl Iterator<Item = u64> {
        let of_samples = self.samples.iter().flat_map(move |SampleGroup { labels, times, .. }| {
            times.iter().map(move |&(stack, _)| self.depth_of(stack).unwrap_or(0) + labels.len() as u64)
        });
        (0..self.stacks.len()).filter_map(|stack| self.depth_of(stack)).chain(of_samples)
    }

    /// `None` if it is damaged. Stacks share frames, so a short line can unfold into gigabytes: see `depths` first.
    pub(super) fn unfold(&self) -> Option<Unfolded> {
        let sites = self.sites()?;
        let mut unfolded = Unfolded::default();
        for stack in &self.stacks {
            let (&[base, shared], own) = stack.split_first_chunk()?;
            let outer = if shared == 0 { &[][..] } else { unfolded.stacks.get(base as usize)? };
            let outer = &outer[outer.len().checked_sub(shared as usize)?..];
            let own = own.iter().rev().map(|&frame| sites.get(frame as usize).cloned());
            let stack = own.chain(outer.iter().cloned().map(Some)).collect::<Option<_>>()?;
            unfolded.stacks.push(stack);
        }
        for SampleGroup { labels, folded, times } in &self.samples {
            let short = |text: &Arc<str>| Arc::from(shorten::name(text));
            let labels: Labels = labels.iter().map(|(name, value)| (short(name), short(value))).collect();
            for &(stack, time) in times {
                let sites = unfolded.stacks.get(stack)?.clone();
                unfolded.samples.push(ProfileSample { sites, labels: labels.clone(), is_folded: *folded, time });
            }
        }
        Some(unfolded)
    }

    fn sites(&self) -> Option<Vec<Arc<Site>>> {
        let strings: Vec<Arc<str>> = self.strings.iter().map(|text| Arc::from(shorten::name(text))).collect();
        let frame = |[name, file, line, column]: [u32; 4]| {
            let (function, file) = (strings.get(name as usize)?.clone(), strings.get(file as usize)?.clone());
            Some(Frame { function, file, line, column })
        };
        let site = |numbers: &Vec<u32>| {
            let (&[function, line, column], original) = numbers.split_first_chunk()?;
            let &[name, file, start_line, start_column] = self.functions.get(function as usize)?;
            let (generated, start) = (frame([name, file, line, column])?, (start_line, start_column));
            let site = Site::new(FunctionId::new(&generated.function, &generated.file, start), start, generated);
            if let Some(&original) = original.first_chunk() {
                site.set_original(Some(frame(original)?));
            }
            Some(site)
        };
        self.frames.iter().map(site).collect()
    }
}
