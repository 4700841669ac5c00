//! Statuses, the slowest request and open requests, in any span.

use serde_json::json;

use super::*;
use crate::model::requests::JOB_DONE;
use crate::model::route_figures::route_figure;
use crate::model::routes::Route;
use crate::model::series::Features;
use crate::model::snapshot::Snapshot;
use crate::model::{MILLISECOND, SECOND, to_ms};

const HANG_AFTER: u64 = 5 * SECOND;

struct Server {
    table: RouteTable,
    snapshot: Snapshot,
    warnings: Vec<(u64, u64)>,
}

fn ids(name: impl ToString) -> RequestIds {
    RequestIds { request_id: Some(name.to_string().into()), trace_id: None }
}

impl Server {
    fn new() -> Self {
        let mut table = RouteTable::default();
        table.announce("GET /".into());
        Self { table, snapshot: Snapshot { features: Features::ALL, ..Snapshot::default() }, warnings: Vec::new() }
    }

    fn end(&mut self, status: u16, abandoned: bool, duration: u64) {
        self.table.record(&FinishedRequest { status, abandoned, duration, ..FinishedRequest::default() });
    }

    fn wait_since(&mut self, starts: &[u64]) {
        let (count, oldest_began_at) = (starts.len() as u64, starts.iter().copied().min().unwrap_or(0));
        let waiting_since = starts.to_vec();
        self.table.set_open(vec![OpenRequests { route: 0, count, oldest_began_at, waiting_since, ids: ids("oldest") }]);
    }

    fn publish(&mut self, now: u64) -> Snapshot {
        let warnings = self.table.age_open(now, HANG_AFTER);
        self.warnings.extend(warnings.iter().map(|warning| (now / SECOND, warning.count)));
        if let Some(routes) = self.table.take_if_changed() {
            self.snapshot.routes = routes.into();
        }
        self.snapshot.clone()
    }

    fn route_at(&mut self, now: u64) -> Route {
        self.publish(now).whole().routes().remove(0)
    }

    /// The first second at which a request that waits from `since` on is unanswered.
    fn patience(&mut self, since: u64) -> u64 {
        self.wait_since(&[since]);
        (0..).find(|&waited| self.publish(since + waited * SECOND).whole().unanswered() > 0).unwrap()
    }
}

#[test]
fn errors_are_server_errors_missing_statuses_and_failed_jobs() {
    let mut server = Server::new();
    server.end(500, false, 1);
    let before = server.publish(0);
    for status in [200, 401, 401, 499, 503, NO_STATUS, JOB_DONE, JOB_FAILED] {
        server.end(status, status == 200, 1);
    }
    let after = server.publish(0);
    let span = after.since(&before);
    let route = span.routes().remove(0);
    assert_eq!(json!(route.statuses), json!({ "200": 1, "401": 2, "4xx": 1, "503": 1, "none": 1 }));
    assert_eq!((route.requests, route.errors, route.abandoned), (8, 3, Some(1)));
    let paths = ["statuses.401", "statusShare.401", "statusShare.4xx", "statuses.500", "open"];
    assert_eq!(paths.map(|path| route_figure(span, "GET /", path).unwrap()), [2.0, 0.25, 0.375, 0.0, 0.0]);
}

#[test]
fn the_slowest_is_exact_for_every_pair_of_snapshots_whenever_its_ids_come() {
    for seed in 0..20 {
        let (mut server, mut random) = (Server::new(), fastrand::Rng::with_seed(seed));
        let (mut durations, mut held) = (Vec::new(), vec![(0, Snapshot::default())]);
        for step in 0..300 {
            // A queue that drains makes every request the slowest of some span.
            let base = if seed % 2 == 0 { (300 - step) * MILLISECOND } else { 0 };
            let batch = Vec::from_iter((0..random.u32(..4)).map(|_| (base + random.u64(..MILLISECOND)) << 10 | step));
            let are_early = random.bool();
            let identify = |server: &mut Server| batch.iter().for_each(|&it| server.table.identify(0, it, ids(it)));
            are_early.then(|| identify(&mut server));
            batch.iter().for_each(|&duration| server.end(200, false, duration));
            server.publish(0);
            (!are_early).then(|| identify(&mut server));
            durations.extend(batch);

            let newest = server.publish(0);
            for (ended, older) in &held {
                let found =
                    newest.since(older).routes().pop().map(|it| (it.slowest.unwrap(), it.duration.summary.max_ms));
                let truth = durations[*ended..].iter().max();
                let truth = truth.map(|&it| (TimedRequest { duration: it, ids: ids(it) }.shown(), to_ms(it)));
                assert_eq!(found, truth, "seed {seed}, step {step}");
            }
            assert!(newest.routes[0].slowest.peaks.len() <= 20);
            held.push((durations.len(), newest));
            if held.len() > 12 {
                held.remove(random.usize(1..held.len()));
            }
        }
    }
}

#[test]
fn a_route_with_only_open_requests_is_listed_until_they_end() {
    let mut server = Server::new();
    server.wait_since(&[3 * SECOND, SECOND]);
    let older = server.publish(3 * SECOND);
    let route = server.publish(4 * SECOND).since(&older).routes().remove(0);
    assert_eq!((route.requests, route.open, route.oldest_open_ms, route.slowest), (0, Some(2), Some(3000.0), None));
    server.table.set_open(Vec::new());
    assert!(server.publish(5 * SECOND).since(&older).routes().is_empty());
}

#[test]
fn patience_follows_the_answers_of_the_last_hours_and_not_the_clients_that_gave_up() {
    let mut server = Server::new();
    assert_eq!(server.patience(0), 100);
    server.end(200, false, 15 * MILLISECOND);
    server.end(NO_STATUS, false, 60 * SECOND);
    assert_eq!(server.patience(200 * SECOND), 5);
    server.end(204, false, 30 * SECOND);
    assert_eq!(server.patience(300 * SECOND), 150);
    assert_eq!(server.patience(50_000 * SECOND), 150);
    server.end(200, false, 15 * MILLISECOND);
    assert_eq!(server.patience(60_000 * SECOND), 5);
}

#[test]
fn a_slow_download_is_open_but_not_unanswered() {
    let mut server = Server::new();
    server.end(200, false, MILLISECOND);
    server.table.set_open(vec![OpenRequests { count: 1, ..OpenRequests::default() }]);
    let route = server.route_at(1000 * SECOND);
    assert_eq!((route.open, route.unanswered, route.oldest_unanswered), (Some(1), Some(0), None));
}

#[test]
fn a_warning_counts_those_stuck_together_and_repeats_once_a_minute() {
    let mut server = Server::new();
    server.end(200, false, MILLISECOND);
    server.wait_since(&[300 * MILLISECOND, 0, 30 * SECOND]);
    (0..1500).for_each(|step| _ = server.publish(step * 100 * MILLISECOND));
    assert_eq!(server.warnings, [(5, 2), (65, 3), (125, 3)]);
    let oldest = server.route_at(150 * SECOND).oldest_unanswered;
    assert_eq!(oldest, Some(ShownRequest { duration_ms: 150_000.0, ids: ids("oldest") }));
}
