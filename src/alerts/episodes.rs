//! Pairs each alert that fires with the one that resolves it.

use super::{Alert, State};
use crate::model::alert_episode::AlertEpisode;

/// Enough for every rule. Only a line that is hours in coming loses any.
const MOST_RESOLVED: usize = 100;

fn episode(fired: &Alert, resolved_at: Option<f64>) -> AlertEpisode {
    let evidence = fired.evidence.as_ref();
    let blocker = evidence.and_then(|evidence| evidence.blocker.as_ref());
    AlertEpisode {
        name: fired.name.clone(),
        metric: fired.metric.clone(),
        route: fired.route.clone(),
        limit: fired.limit,
        value: fired.value,
        fired_at: fired.at,
        resolved_at,
        lookback_ms: Some(fired.lookback_ms),
        phase: evidence.and_then(|evidence| evidence.phase),
        cause: evidence.and_then(|evidence| evidence.cause),
        blocker: blocker.map(|blocker| blocker.caller.as_ref().unwrap_or(&blocker.frame).clone()),
        worst_route: evidence.and_then(|evidence| evidence.route.clone()),
    }
}

#[derive(Default)]
pub struct Episodes {
    firing: Vec<Alert>,
    resolved: Vec<AlertEpisode>,
    /// So many of the latest that resolved have not been taken.
    untaken: usize,
}

impl Episodes {
    pub fn note(&mut self, alert: &Alert) {
        if alert.state == State::Firing {
            return self.firing.push(alert.clone());
        }
        let ended = self.firing.extract_if(.., |fired| fired.name == alert.name);
        self.resolved.extend(ended.map(|fired| episode(&fired, Some(alert.at))).inspect(|_| self.untaken += 1));
        self.resolved.drain(..self.resolved.len().saturating_sub(MOST_RESOLVED));
    }

    pub fn firing(&self) -> &[Alert] {
        &self.firing
    }

    /// Those that have resolved since this was last asked, and those that are firing.
    pub fn take(&mut self) -> Vec<AlertEpisode> {
        let untaken = std::mem::take(&mut self.untaken);
        self.list_from(self.resolved.len().saturating_sub(untaken))
    }

    pub fn skip_resolved(&mut self) {
        self.untaken = 0;
    }

    pub fn all(&self) -> Vec<AlertEpisode> {
        self.list_from(0)
    }

    fn list_from(&self, first: usize) -> Vec<AlertEpisode> {
        self.resolved[first..].iter().cloned().chain(self.firing.iter().map(|fired| episode(fired, None))).collect()
    }
}
