//! When a figure cannot be held against the code, so that the verdict rests on the others.

use serde::Serialize;

use super::Verdict::{self, Improved, Inconclusive, Unchanged};
use super::changes::Judgement;
use super::conditions::Conditions;
use super::figures::Kind::{self, *};
use super::figures::Measured;
use SetAside::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum SetAside {
    Noise,
    Traffic,
    Mix,
    Attribution,
    Unrouted,
    FewRequests,
    Buckets,
}

/// A reason, the figures that it is for, the verdicts that it overrules, and its condition.
type Rule = (SetAside, &'static [Kind], fn(Verdict) -> bool, fn(&Case) -> bool);

const OF_ROUTES: &[Kind] = &[Median, Mean, Tail, LoopTime, Errors, Status];
const ANY: fn(Verdict) -> bool = |_| true;
const UNCHANGED: fn(Verdict) -> bool = |verdict| verdict == Unchanged;
const ALL_BUT_UNCHANGED: fn(Verdict) -> bool = |verdict| verdict != Unchanged;
const INCONCLUSIVE: fn(Verdict) -> bool = |verdict| verdict == Inconclusive;

/// Each row holds by itself. Where several do, their order only chooses the reason that is named.
#[rustfmt::skip]
const RULES: [Rule; 17] = [
    (FewRequests, OF_ROUTES,                INCONCLUSIVE,      |it| it.is_probe() && !it.fails_more()),
    (Mix,         &[Lag, TaskLength, Cost], ANY,               |it| it.mix_differs() && !it.has_longer_blocks),
    (Mix,         &[Tail],                  ANY,               |it| it.mix_differs()),
    (Noise,       &[Lag],                   INCONCLUSIVE,      |it| it.lag_has_stand_in() && (it.conditions.is_noisy() || it.levelled.is_clear())),
    (Noise,       &[Median],                INCONCLUSIVE,      |it| it.levelled.is_clear() && !it.conditions.is_overwhelmed),
    (Noise,       &[Mean],                  INCONCLUSIVE,      |it| it.levelled.is_clear() || (it.conditions.is_noisy() && !it.rose_both_ways())),
    (Noise,       &[Tail],                  INCONCLUSIVE,      |it| it.conditions.is_noisy() && !it.tail_is_suspect()),
    (Traffic,     &[Tail],                  ALL_BUT_UNCHANGED, |it| it.follows_traffic()),
    (Traffic,     &[Lag],                   ALL_BUT_UNCHANGED, |it| it.lag_has_stand_in() && it.follows_traffic()),
    (Attribution, &[LoopTime],              ALL_BUT_UNCHANGED, |it| it.is_reattributed()),
    (Attribution, &[LoopTime],              UNCHANGED,         |it| it.is_reattributed() && it.doubled_or_halved()),
    (Unrouted,    &[LoopTime],              ANY,               |it| it.conditions.is_mostly_unrouted),
    (FewRequests, &[Median],                INCONCLUSIVE,      |it| it.is_thin() && !it.is_suspect() && !it.conditions.is_overwhelmed),
    (FewRequests, &[Mean, LoopTime],        INCONCLUSIVE,      |it| it.is_thin() && !it.is_suspect()),
    (FewRequests, &[Errors],                INCONCLUSIVE,      |it| it.is_thin() && !it.recorded.rise_matters),
    (FewRequests, &[Tail],                  INCONCLUSIVE,      |it| !it.tail_is_suspect()),
    (FewRequests, &[Status],                INCONCLUSIVE,      |it| !it.is_suspect()),
];

pub struct Case<'a> {
    pub figure: &'a Measured,
    pub conditions: &'a Conditions,
    pub has_longer_blocks: bool,
    pub recorded: &'a Judgement,
    pub levelled: &'a Judgement,
    /// What the two judgements agree on.
    pub verdict: Verdict,
}

impl Case<'_> {
    pub fn set_aside(&self) -> Option<SetAside> {
        let applies = |(_, kinds, overrules, holds): &Rule| {
            kinds.contains(&self.figure.kind) && overrules(self.verdict) && holds(self)
        };
        RULES.into_iter().find(applies).map(|(reason, ..)| reason)
    }

    fn mix_differs(&self) -> bool {
        self.conditions.shifted_route().is_some()
    }

    /// Task length and own time, unless blocks grew longer.
    fn lag_has_stand_in(&self) -> bool {
        self.conditions.features.scheduling && self.conditions.features.tasks && !self.has_longer_blocks
    }

    fn rose_both_ways(&self) -> bool {
        self.recorded.rise_matters && self.levelled.rise_matters
    }

    /// It improved under lighter traffic, or did anything else under heavier.
    fn follows_traffic(&self) -> bool {
        let [before, after] = self.conditions.request_rates;
        self.conditions.traffic_differs() && (after > before) != (self.verdict == Improved)
    }

    fn is_reattributed(&self) -> bool {
        self.figure.route.as_deref().is_some_and(|route| self.conditions.is_reattributed(route))
    }

    /// Even within its margin, that would read as a finding.
    fn doubled_or_halved(&self) -> bool {
        let found = &self.figure.as_recorded;
        found.before.max(found.after) > 2.0 * found.before.min(found.after)
    }

    fn is_thin(&self) -> bool {
        self.figure.route.as_deref().is_some_and(|route| self.conditions.is_thin(route))
    }

    fn is_probe(&self) -> bool {
        self.figure.route.as_deref().is_some_and(|route| self.conditions.is_probe(route))
    }

    fn is_suspect(&self) -> bool {
        self.recorded.is_suspect
    }

    fn fails_more(&self) -> bool {
        matches!(self.figure.kind, Errors | Status) && self.is_suspect()
    }

    fn tail_is_suspect(&self) -> bool {
        self.rose_both_ways() && [self.recorded, self.levelled].iter().any(|it| it.is_suspect || it.is_far_out)
    }
}
