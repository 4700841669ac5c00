//! A block that is still going on has no iteration to be counted in, so lines describe it apart.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::profile::Unfolded;
use super::stack::RecordedStack;
use crate::incident::Block;
use crate::series::Phase;
use crate::stack::Stack;
use crate::to_ms;

const DEPTH: usize = 32;

/// A line's `block`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedBlock<'a> {
    pub started_at: f64,
    pub blocked_ms: f64,
    /// It has reached `hangAfterMs`.
    pub is_hang: bool,
    pub phase: Option<Phase>,
    #[serde(borrow)]
    pub(super) stack: Option<RecordedStack<'a>>,
}

impl RecordedBlock<'_> {
    pub fn of(block: &Block) -> Self {
        Self {
            started_at: block.started_at,
            blocked_ms: to_ms(block.blocked),
            is_hang: block.is_hang,
            phase: block.phase,
            stack: block.stack.as_ref().map(|stack| RecordedStack::of(stack, DEPTH)),
        }
    }

    pub fn stack(&self) -> Option<Arc<Stack>> {
        self.stack.as_ref().map(|stack| stack.to_stack(None, &Unfolded::default()))
    }
}
