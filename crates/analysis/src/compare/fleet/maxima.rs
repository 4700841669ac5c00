//! Prometheus has no maximum of a span of time, so nothing may be said that rests on one.

use crate::compare::Comparison;
use crate::compare::figures::STORMS;
use crate::compare::findings::Finding::*;

pub fn forget_maxima(comparison: &mut Comparison) {
    let Comparison { peaks, warnings, warmup, summary, changes, .. } = comparison;
    peaks.clear();
    warnings.retain(|warning| !matches!(warning, RareBlock { .. } | WarmupBlock { .. }));
    (warmup.before.longest_block_ms, warmup.after.longest_block_ms) = (f64::NAN, f64::NAN);
    // Without the largest drain, only storms tell microtasks from other work, however few they are.
    if changes.iter().any(|change| change.metric == STORMS && change.would_matter()) {
        for finding in summary.iter_mut().filter(|finding| matches!(finding, LongerTasks | MoreTasks)) {
            *finding = LongerDrains { evidence: None };
        }
    }
}
