//! Which blockers a change brought.

use crate::model::incident::Blocker;
use crate::model::ranking::{Charge, fold_operations, rank};
use crate::model::snapshot::Span;
use crate::model::stack::{ANONYMOUS, Frame, Stack};

/// Below this share of elapsed time, a function is as likely to have been caught by a hiccup of the machine.
const LEAST_SHARE: f64 = 0.002;
/// A function that was seen before is new if the lag that it causes has grown by this factor.
const GROWTH: f64 = 10.0;
const ANONYMOUS_MOVES_AT_MOST: u32 = 30;

/// What stays of a path when the application is deployed to another directory.
fn portable(frame: &Frame) -> &str {
    frame.path_in_dependency().or_else(|| frame.file.rsplit('/').next()).unwrap_or_default()
}

fn culprit(stack: &Stack) -> Option<&Frame> {
    stack.culprit().map(|site| site.frame())
}

/// Looser than a `FunctionId`, since the code has been edited between the two sides.
fn is_same(a: &Frame, b: &Frame) -> bool {
    a.function == b.function
        && portable(a) == portable(b)
        && (&*a.function != ANONYMOUS || a.line.abs_diff(b.line) <= ANONYMOUS_MOVES_AT_MOST)
}

/// Chance decides whether an operation is charged to a function or to the caller that its samples share.
fn is_same_operation(a: &Charge, b: &Charge) -> bool {
    let covers = |outer: &Charge, inner: &Charge| {
        let function = culprit(&outer.stack);
        outer.mixed > 0 && inner.stack.frames().any(|frame| function.is_some_and(|function| is_same(frame, function)))
    };
    culprit(&a.stack).zip(culprit(&b.stack)).is_some_and(|(a, b)| is_same(a, b)) || covers(a, b) || covers(b, a)
}

pub fn new_blockers(before: Span, after: Span) -> Vec<Blocker> {
    if !before.newer.features.stacks {
        return Vec::new();
    }
    let share = |charge: &Charge, span: Span| charge.total as f64 / span.elapsed().max(1) as f64;
    // Lag grows with the square of a block's length.
    let lag = |charge: &Charge, span| share(charge, span) * charge.total as f64 / charge.count.max(1) as f64;
    let (known, mut charges) = (before.charges(), after.charges());
    fold_operations(&mut charges);
    charges.retain(|charge| {
        let earlier: f64 = known.iter().filter(|old| is_same_operation(old, charge)).map(|old| lag(old, before)).sum();
        let mut stalled_in = after.recent_stalls().filter_map(|(_, stall)| culprit(stall.stack.as_ref()?));
        let stalled = stalled_in.any(|frame| culprit(&charge.stack).is_some_and(|function| is_same(frame, function)));
        lag(charge, after) >= earlier * GROWTH && (stalled || charge.count >= 3 && share(charge, after) >= LEAST_SHARE)
    });
    rank(charges, Clone::clone)
}
