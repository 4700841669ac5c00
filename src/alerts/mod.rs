//! Alert rules. Time is measured time, so nothing fires or resolves while the monitor is stopped.

pub mod episodes;

use serde::{Deserialize, Serialize};

use crate::aggregate::history::History;
use crate::model::incident::{Blocker, Cause};
use crate::model::metrics::Figures;
use crate::model::ranking::rank;
use crate::model::route_figures::route_figure;
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Span;
use crate::model::{SECOND, from_ms, to_ms};

/// A firing rule resolves after half a window at or below this share of its limit...
const CLEARLY_BELOW: f64 = 0.8;
/// ...or after this many windows at or below the limit itself.
const WINDOWS_BARELY_BELOW: u64 = 5;
/// Shares and percentiles of less time than this say nothing.
const LEAST_EVIDENCE: u64 = SECOND;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub name: String,
    pub metric: String,
    /// With it, `metric` is a path in that route's `Route`.
    pub route: Option<String>,
    pub limit: f64,
    pub window_ms: f64,
    pub for_ms: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Firing,
    Resolved,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct WindowSummary {
    pub phase: Option<Phase>,
    pub cause: Option<Cause>,
    pub blocker: Option<Blocker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Alert {
    pub name: String,
    pub metric: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    pub state: State,
    pub value: f64,
    pub limit: f64,
    pub at: f64,
    #[serde(skip)]
    pub lookback_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<WindowSummary>,
}

/// The cause with the most stalled time or, with no stalls, the kind of work with the most time.
fn dominant_cause(span: Span) -> Option<Cause> {
    let stalls = || span.recent_stalls().map(|(_, stall)| stall);
    let stalled = |cause| stalls().filter(|s| s.cause == Some(cause)).map(|s| from_ms(s.duration_ms)).sum();
    let (drains, ticks) = (span.total(Series::Drains), span.total(Series::NextTick));
    let worked = |cause| match cause {
        Cause::Callback => span.total(Series::Tasks).saturating_sub(drains + ticks),
        Cause::Microtasks => drains,
        Cause::NextTick => ticks,
        Cause::Gc => Series::GC.into_iter().map(|series| span.total(series)).sum(),
        Cause::Starved => span.counters().starved,
        _ => 0,
    };
    let largest =
        |time: &dyn Fn(Cause) -> u64| Cause::ALL.into_iter().filter(|&c| time(c) > 0).max_by_key(|&c| time(c));
    largest(&stalled).or_else(|| largest(&worked))
}

fn evidence(span: Span, rule: &Rule) -> WindowSummary {
    // Such requests wait while the loop is free, so what the loop did would point the wrong way.
    if rule.metric == "unanswered" {
        let worst = span.newer.routes.iter().max_by_key(|route| route.open.unanswered).filter(|_| rule.route.is_none());
        return WindowSummary { route: worst.map(|route| route.name.to_string()), ..WindowSummary::default() };
    }
    // Nor did whatever runs now fill the memory.
    if rule.metric.starts_with("memory.") {
        return WindowSummary::default();
    }
    let blocker = rank(span.charges(), Clone::clone).into_iter().next();
    WindowSummary { phase: span.dominant_phase(), cause: dominant_cause(span), blocker, route: None }
}

struct Watch {
    rule: Rule,
    firing: bool,
    value: f64,
    above_since: Option<u64>,
    below_since: Option<u64>,
    clearly_below_since: Option<u64>,
}

impl Watch {
    fn new(rule: Rule) -> Self {
        Self { rule, firing: false, value: 0.0, above_since: None, below_since: None, clearly_below_since: None }
    }

    /// Returns the new state if it changed. A figure that is not measured counts as no breach.
    fn observe(&mut self, now: u64, value: Option<f64>) -> Option<State> {
        self.value = value.unwrap_or(0.0);
        let lasted = |since: &mut Option<u64>, holds: bool, needed: u64| {
            *since = holds.then(|| since.unwrap_or(now));
            since.is_some_and(|since| now - since >= needed)
        };
        let (value, limit, window) = (self.value, self.rule.limit, from_ms(self.rule.window_ms));
        let breached = lasted(&mut self.above_since, value > limit, from_ms(self.rule.for_ms));
        let recovered = lasted(&mut self.clearly_below_since, value <= limit * CLEARLY_BELOW, window / 2)
            | lasted(&mut self.below_since, value <= limit, window * WINDOWS_BARELY_BELOW);
        let changes = if self.firing { recovered } else { breached };
        self.firing ^= changes;
        changes.then_some(if self.firing { State::Firing } else { State::Resolved })
    }

    fn alert(&self, state: State, span: Span) -> Alert {
        let Rule { name, metric, route, limit, .. } = self.rule.clone();
        let evidence = (state == State::Firing).then(|| evidence(span, &self.rule));
        let above = self.above_since.map_or(0, |since| span.newer.elapsed().saturating_sub(since));
        let lookback_ms = to_ms(span.elapsed() + above);
        Alert { name, metric, route, state, value: self.value, limit, at: span.newer.at, lookback_ms, evidence }
    }
}

#[derive(Default)]
pub struct Alerts {
    watches: Vec<Watch>,
    next_evaluation: u64,
}

impl Alerts {
    /// Rules that stay keep their state. A rule that is taken away while it fires resolves.
    fn adopt(&mut self, rules: &[Rule], history: &History) -> Vec<Alert> {
        if self.watches.iter().map(|watch| &watch.rule).eq(rules) {
            return Vec::new();
        }
        let mut previous = std::mem::take(&mut self.watches);
        for rule in rules {
            let kept = previous.iter().position(|watch| watch.rule == *rule);
            self.watches.push(kept.map_or_else(|| Watch::new(rule.clone()), |index| previous.remove(index)));
        }
        self.next_evaluation = 0;
        let removed = previous.iter().filter(|watch| watch.firing);
        removed.map(|watch| watch.alert(State::Resolved, history.newest.whole())).collect()
    }

    /// Evaluates the rules ten times in the shortest window, and at least once a second.
    pub fn evaluate(&mut self, rules: &[Rule], history: &History) -> Vec<Alert> {
        let (mut alerts, now) = (self.adopt(rules, history), history.newest.elapsed());
        if now < self.next_evaluation.max(LEAST_EVIDENCE) {
            return alerts;
        }
        self.next_evaluation = now + rules.iter().map(|rule| from_ms(rule.window_ms) / 10).fold(SECOND, u64::min);
        let mut last: Option<(f64, Figures)> = None;
        for watch in &mut self.watches {
            let (window_ms, span) = (watch.rule.window_ms, history.window(from_ms(watch.rule.window_ms)));
            last.take_if(|(computed_for, _)| *computed_for != window_ms);
            let value = match &watch.rule.route {
                Some(route) => route_figure(span, route, &watch.rule.metric),
                None => last.get_or_insert_with(|| (window_ms, Figures::of(span))).1.get(&watch.rule.metric),
            };
            let change = watch.observe(now, value);
            alerts.extend(change.map(|state| watch.alert(state, span)));
        }
        alerts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which a rule with a limit of 100 and a 10 s window changes state.
    fn changes(for_seconds: f64, value_at: impl Fn(u64) -> f64) -> Vec<(u64, State)> {
        let (name, metric, route) = Default::default();
        let mut watch =
            Watch::new(Rule { name, metric, route, limit: 100.0, window_ms: 10_000.0, for_ms: for_seconds * 1000.0 });
        (0..300).filter_map(|second| Some((second, watch.observe(second * SECOND, Some(value_at(second)))?))).collect()
    }

    #[test]
    fn fires_once_after_its_delay_and_resolves_once() {
        let burst = |second| if (20..60).contains(&second) { 500.0 } else { 5.0 };
        assert_eq!(changes(15.0, burst), [(35, State::Firing), (65, State::Resolved)]);
        assert_eq!(changes(45.0, burst), []);
    }

    #[test]
    fn does_not_flap_around_its_limit() {
        assert_eq!(changes(0.0, |second| if second / 20 % 2 == 0 { 105.0 } else { 90.0 }), [(0, State::Firing)]);
        assert_eq!(changes(0.0, |second| if second % 4 == 0 { 105.0 } else { 0.0 }), [(0, State::Firing)]);
    }

    #[test]
    fn resolves_in_the_end_just_below_its_limit() {
        let settles = |second| if second < 10 { 101.0 } else { 99.0 };
        assert_eq!(changes(0.0, settles), [(0, State::Firing), (60, State::Resolved)]);
    }
}
