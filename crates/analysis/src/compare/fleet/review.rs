//! Figures that a fleet's traffic, or Prometheus's buckets, keep from deciding.

use crate::compare::Verdict;
use crate::compare::changes::Change;
use crate::compare::conditions::Conditions;
use crate::compare::figures::{Kind, MS};
use crate::compare::pair::Pair;
use crate::compare::set_aside::SetAside;
use crate::compare::side_by_side::SideBySide;

/// A mean that rose by less than this share bears nothing out.
const LEAST_RISE_OF_MEAN: f64 = 0.1;

/// What a process does each second, whatever its load, is shared among its requests. So a request costs more on a
/// quiet process than on a busy one, by up to the ratio of their loads.
fn follows_traffic(change: &Change, conditions: &Conditions) -> bool {
    let [before, after] = conditions.request_rates;
    let most = change.before * before / after;
    conditions.traffic_differs() && (change.before.min(most)..=change.before.max(most)).contains(&change.after)
}

/// An interpolated percentile leaps when its requests just cross a bound. A true rise shows in the mean too, which is
/// exact, by at least the share of the requests that lie beyond the percentile.
fn is_borne_out(change: &Change, mean: Option<&Change>, bounds: &[f64]) -> bool {
    let highest_before = bounds.iter().map(|bound| bound / MS).find(|&bound| bound >= change.before);
    let lowest_after = bounds.iter().map(|bound| bound / MS).rfind(|&bound| bound <= change.after);
    let certain = lowest_after.zip(highest_before).map(|(after, before)| Change { before, after, ..change.clone() });
    let percentile = change.metric.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(0.0);
    let implied = (1.0 - percentile / 100.0) * (change.after - change.before);
    certain.is_some_and(|certain| certain.would_matter())
        || mean.is_some_and(|mean| mean.after - mean.before >= implied.max(LEAST_RISE_OF_MEAN * mean.before))
}

fn is_clear_rise(change: &Change) -> bool {
    change.would_matter() && change.low > 0.0
}

pub fn review(side_by_side: SideBySide, changes: &mut [Change], pairs: &[Pair]) {
    let means = Vec::from_iter(changes.iter().filter(|change| change.kind == Kind::Mean).cloned());
    for pair in pairs {
        for change in changes.iter_mut().filter(|change| change.role.as_ref() == pair.role()) {
            let mean = means.iter().find(|mean| mean.role == change.role && mean.route == change.route);
            let reason = match (change.kind, &side_by_side.fleet.scraping) {
                (Kind::Cost, _) if change.decides && change.verdict != Verdict::Unchanged => {
                    follows_traffic(change, &pair.conditions).then_some(SetAside::Traffic)
                }
                // Only stacks could show that no block grew longer, so a clear rise of lag stays a doubt.
                (Kind::Lag, Some(_)) if change.set_aside == Some(SetAside::Noise) && is_clear_rise(change) => {
                    (change.set_aside, change.decides) = (None, true);
                    None
                }
                (Kind::Median | Kind::Tail, Some(scraping)) => {
                    let is_harm = change.would_matter() && is_borne_out(change, mean, &scraping.route_bounds);
                    // A doubt stays unless the mean can answer it.
                    let is_open =
                        change.kind == Kind::Median && change.decides && change.verdict == Verdict::Inconclusive;
                    let is_open = is_open && !mean.is_some_and(|mean| mean.decides);
                    (!is_harm && !is_open).then_some(SetAside::Buckets)
                }
                _ => None,
            };
            if reason.is_some() {
                (change.set_aside, change.decides, change.verdict) = (reason, false, Verdict::Inconclusive);
            }
        }
    }
}
