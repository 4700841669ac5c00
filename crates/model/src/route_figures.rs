//! The figures of one route, by their path in a `Route`.

use serde_json::json;

use crate::routes::Route;
use crate::snapshot::Span;
use crate::statuses::Statuses;
use crate::to_ms;

const ADDITIVE: [&str; 6] = ["requests", "errors", "abandoned", "loopMs", "duration.count", "duration.totalMs"];
const OTHER_PATHS: [&str; 9] = [
    "open",
    "oldestOpenMs",
    "unanswered",
    "duration.meanMs",
    "duration.p50Ms",
    "duration.p90Ms",
    "duration.p99Ms",
    "duration.p999Ms",
    "duration.maxMs",
];
/// Each is followed by a code, `none`, or a class, which includes its codes.
const STATUS_COUNT: &str = "statuses.";
const STATUS_SHARE: &str = "statusShare.";

/// All but those of statuses.
pub fn plain_paths() -> impl Iterator<Item = &'static str> {
    ADDITIVE.into_iter().chain(OTHER_PATHS)
}

pub fn is_route_path(path: &str) -> bool {
    match path.strip_prefix(STATUS_COUNT).or_else(|| path.strip_prefix(STATUS_SHARE)) {
        Some(status) => Statuses::default().count_of(status).is_some(),
        None => plain_paths().any(|known| known == path),
    }
}

fn figure(route: &Route, path: &str) -> Option<f64> {
    let count_of = |status| Some(route.statuses.as_ref()?.count_of(status)? as f64);
    if let Some(status) = path.strip_prefix(STATUS_COUNT) {
        count_of(status)
    } else if let Some(status) = path.strip_prefix(STATUS_SHARE) {
        Some(count_of(status)? / route.requests.max(1) as f64)
    } else {
        path.split('.').fold(&json!(route), |parent, key| &parent[key]).as_f64()
    }
}

/// `None` if it is not measured, or the route did nothing in the span.
pub fn route_figure(span: Span, route: &str, path: &str) -> Option<f64> {
    let features = Some(span.newer.features).filter(|has| has.routes)?;
    figure(&span.route_spans().find(|each| &*each.newer.name == route)?.to_route(features), path)
}

/// What one thread would show in a window: counts and totals are scaled to its length.
pub fn typical_route_figure(span: Span, route: &str, path: &str, window_ms: f64) -> Option<f64> {
    let elapsed_ms = Some(to_ms(span.elapsed())).filter(|&elapsed_ms| elapsed_ms > 0.0)?;
    let is_additive = ADDITIVE.contains(&path) || path.starts_with(STATUS_COUNT);
    Some(route_figure(span, route, path)? * if is_additive { window_ms / elapsed_ms } else { 1.0 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::requests::TimedRequest;
    use crate::routes::RouteTotals;
    use crate::series::Features;
    use crate::snapshot::Snapshot;
    use crate::{MILLISECOND, SECOND};

    #[test]
    fn a_figure_is_that_of_its_route_in_its_span() {
        let idle = RouteTotals::of("GET /", 0, 1, &[MILLISECOND]);
        let mut older = Snapshot { features: Features::ALL, ..Snapshot::default() };
        older.routes = vec![idle.clone(), RouteTotals::of("POST /login", 1, 0, &[SECOND])].into();
        let mut newer = older.clone();
        let mut login = RouteTotals::of("POST /login", 3, 0, &[SECOND, 100, 100, 100]);
        std::sync::Arc::make_mut(&mut login)
            .slowest
            .peaks
            .push((1, TimedRequest { duration: 100, ..Default::default() }));
        newer.routes = vec![idle, login].into();
        newer.counters.wait = 10 * SECOND;
        let span = newer.since(&older);
        assert_eq!(route_figure(span, "POST /login", "errors"), Some(2.0));
        assert_eq!(route_figure(span, "POST /login", "duration.p99Ms"), Some(0.0001));
        assert_eq!(route_figure(span, "GET /", "requests"), None);
        assert_eq!(route_figure(span, "GET /never", "requests"), None);
        assert_eq!(typical_route_figure(span, "POST /login", "errors", 60_000.0), Some(12.0));
        assert_eq!(typical_route_figure(span, "POST /login", "duration.maxMs", 60_000.0), Some(0.0001));
    }
}
