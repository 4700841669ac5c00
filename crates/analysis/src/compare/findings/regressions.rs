//! What regressed in one role, and why.

use super::Finding::{self, *};
use super::{causes, route_causes};
use crate::compare::Verdict;
use crate::compare::changes::Change;
use crate::compare::figures::Kind;
use crate::compare::pair::Pair;

const MOST_ROUTES: usize = 2;
/// Lag explains a route's rise if it grew by this share of it.
const EXPLAINED_BY_LAG: f64 = 0.25;
/// Which figure speaks for its route: a wrong answer is worse than a slow one, and a median is what most users meet.
const PRECEDENCE: [Kind; 6] = [Kind::Errors, Kind::Status, Kind::Median, Kind::Tail, Kind::Mean, Kind::LoopTime];

pub fn moved(change: &Change) -> Finding {
    Moved { change: change.clone() }
}

/// Of each route the change that went furthest, and of those the gravest first.
fn worst_by_route<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<&'a Change> {
    let mut changes = Vec::from_iter(changes);
    let grade = |change: &Change| PRECEDENCE.iter().position(|&kind| kind == change.kind);
    changes.sort_by(|a, b| grade(a).cmp(&grade(b)).then(b.severity().total_cmp(&a.severity())));
    let mut seen = std::collections::HashSet::new();
    changes.retain(|change| seen.insert(&change.route));
    changes
}

pub fn regressions(pair: &Pair, changes: &[Change]) -> Vec<Finding> {
    let changes = Vec::from_iter(changes.iter().filter(|change| change.role.as_ref() == pair.role()));
    let reasons = changes.iter().copied().filter(|change| change.decides && change.verdict == Verdict::Regressed);
    let (of_routes, of_loop): (Vec<_>, Vec<_>) = reasons.partition(|change| change.route.is_some());
    let by_tail = of_loop.iter().any(|change| change.kind != Kind::Cost);
    let lag = changes.iter().find(|change| change.metric == "lag.p99Ms").map_or(0.0, |lag| lag.after - lag.before);
    let is_bystander = |change: &Change| {
        by_tail
            && !matches!(change.kind, Kind::Errors | Kind::Status)
            && lag > EXPLAINED_BY_LAG * (change.after - change.before)
    };
    let (bystanders, of_routes): (Vec<_>, Vec<_>) =
        worst_by_route(of_routes.into_iter()).into_iter().partition(|change| is_bystander(change));

    let loop_causes =
        if of_loop.is_empty() { causes::blockers(pair) } else { causes::of_loop(pair, &changes, by_tail) };
    let is_on_loop =
        !of_loop.is_empty() || of_routes.first().is_some_and(|it| matches!(it.kind, Kind::Tail | Kind::LoopTime));
    let mut findings = Vec::from_iter(causes::start_at(&loop_causes).filter(|_| is_on_loop));
    for change in of_routes.iter().take(MOST_ROUTES) {
        findings.push(moved(change));
        findings.extend(route_causes::of_route(pair, change, &changes));
    }
    findings.extend(of_loop.iter().take(2).map(|change| moved(change)));
    findings.extend(loop_causes);
    let others = of_routes.iter().skip(MOST_ROUTES).chain(&bystanders);
    let routes = Vec::from_iter(others.filter_map(|change| change.route.clone()));
    findings.extend((!routes.is_empty()).then_some(AlsoWorse { routes }));
    // A cause that two routes share follows the second.
    let mut seen = std::collections::HashSet::new();
    findings.reverse();
    findings.retain(|finding| seen.insert(serde_json::json!(finding)));
    findings.reverse();
    findings
}
