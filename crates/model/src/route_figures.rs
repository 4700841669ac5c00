//! The figures of one route, by their path in a `Route`.

use serde_json::json;

use crate::snapshot::{Snapshot, Span};
use crate::to_ms;

const ADDITIVE: [&str; 5] = ["requests", "errors", "loopMs", "duration.count", "duration.totalMs"];

/// `None` if it is not measured, or the route did nothing in the span.
pub fn route_figure(span: Span, route: &str, path: &str) -> Option<f64> {
    // With only this route in it, no other's percentiles are worked out.
    let place = span.newer.routes.iter().position(|totals| &*totals.name == route)?;
    let [older, newer] = [span.older, span.newer].map(|snapshot| Snapshot {
        routes: Vec::from_iter(snapshot.routes.get(place).cloned()).into(),
        ..snapshot.clone()
    });
    let figures = json!(newer.since(&older).routes().first().filter(|_| newer.features.routes)?);
    path.split('.').fold(&figures, |parent, key| &parent[key]).as_f64()
}

/// What one thread would show in a window: counts and totals are scaled to its length.
pub fn typical_route_figure(span: Span, route: &str, path: &str, window_ms: f64) -> Option<f64> {
    let elapsed_ms = Some(to_ms(span.elapsed())).filter(|&elapsed_ms| elapsed_ms > 0.0)?;
    Some(route_figure(span, route, path)? * if ADDITIVE.contains(&path) { window_ms / elapsed_ms } else { 1.0 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::routes::RouteTotals;
    use crate::series::Features;
    use crate::{MILLISECOND, SECOND};

    #[test]
    fn a_figure_is_that_of_its_route_in_its_span() {
        let idle = RouteTotals::of("GET /", 0, 1, &[MILLISECOND]);
        let mut older = Snapshot { features: Features::ALL, ..Snapshot::default() };
        older.routes = vec![idle.clone(), RouteTotals::of("POST /login", 1, 0, &[SECOND])].into();
        let mut newer = older.clone();
        newer.routes = vec![idle, RouteTotals::of("POST /login", 3, 0, &[SECOND, 100, 100, 100])].into();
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
