//! Scrapes and health checks, which come beside a load and are no part of it.

const NAMES: [&str; 11] =
    ["alive", "heartbeat", "live", "liveness", "livez", "metrics", "ping", "readiness", "ready", "readyz", "status"];

/// As lib/exporters/http.js names its requests.
const OWN_ROUTE: &str = "(loopscope)";

/// Such as `GET /metrics`, `GET /_health/db` or `HEAD /api/ping`.
pub fn is_probe_name(route: &str) -> bool {
    let Some(("GET" | "HEAD", path)) = route.split_once(' ') else { return route == OWN_ROUTE };
    let is_known = |part: &str| {
        let part = part.trim_matches(['_', '-']).to_ascii_lowercase();
        part.starts_with("health") || NAMES.contains(&&*part)
    };
    !path.contains([':', '{', '*']) && path.split('/').any(is_known)
}

#[test]
fn a_probe_is_a_plain_get_of_a_customary_path() {
    let probes = ["GET /metrics", "GET /_health/db", "HEAD /api/ping", "GET /-/healthy", "GET /healthCheck"];
    assert_eq!(probes.map(is_probe_name), [true; 5]);
    assert!(is_probe_name("(loopscope)"));
    let others = ["POST /metrics", "GET /orders/:id/status", "GET /delivery", "metrics", "(unmatched)"];
    assert_eq!(others.map(is_probe_name), [false; 5]);
}
