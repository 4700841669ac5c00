//! A stack that is written out in a line.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::profile::Unfolded;
use crate::shorten;
use crate::stack::{Frame, Site, Stack};

#[derive(Debug, Serialize, Deserialize)]
struct RecordedFrame<'a> {
    #[serde(borrow)]
    function: Cow<'a, str>,
    #[serde(borrow)]
    file: Cow<'a, str>,
    line: u32,
    column: u32,
}

/// All that a reader has of a stack without the profile. Its text stays in the line until it is needed.
#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedStack<'a>(#[serde(borrow)] Vec<RecordedFrame<'a>>);

impl RecordedStack<'_> {
    pub(super) fn of(stack: &Stack, depth: usize) -> Self {
        let recorded = |frame: &Frame| RecordedFrame {
            function: shorten::name(&frame.function).into_owned().into(),
            file: shorten::name(&frame.file).into_owned().into(),
            line: frame.line,
            column: frame.column,
        };
        Self(shorten::to_depth(stack, depth).iter().map(|site| recorded(site.frame())).collect())
    }

    pub(super) fn depth(&self) -> u64 {
        self.0.len() as u64
    }

    fn frames(&self) -> impl Iterator<Item = Frame> {
        self.0.iter().map(|frame| Frame {
            function: shorten::name(&frame.function).into(),
            file: shorten::name(&frame.file).into(),
            line: frame.line,
            column: frame.column,
        })
    }

    pub(super) fn to_stack(&self, index: Option<usize>, profile: &Unfolded) -> Arc<Stack> {
        let sites = index.and_then(|index| profile.stacks.get(index)).cloned();
        Stack::new(sites.unwrap_or_else(|| self.frames().map(Site::of_frame).collect()))
    }
}
