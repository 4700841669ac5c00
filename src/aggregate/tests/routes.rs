//! Time, stalls and blockers by route, which is known only after the time was spent.

use super::assert_near;
use crate::aggregate::Event;
use crate::model::SECOND;
use crate::model::routes::{FinishedRequest, RequestToken, RouteNews};
use crate::probe::fake::{FakeLoop, ms};

fn server() -> FakeLoop {
    let fake = FakeLoop::sampled();
    ["GET /a", "GET /b"].into_iter().for_each(|name| fake.outbox.send_route_news(RouteNews::Name(name.into())));
    fake
}

fn work(fake: &mut FakeLoop, token: RequestToken, stack: &str, duration: u64) {
    fake.request = token;
    fake.callback(stack, duration).poll().request = 0;
}

fn begin(fake: &mut FakeLoop, token: RequestToken) {
    fake.probe.begin_request(token as usize % 2, token);
}

fn finish(fake: &mut FakeLoop, token: RequestToken, route: u16, duration: u64) {
    let ended_at = fake.probe.now();
    let status = if token.is_multiple_of(10) { 500 } else { 200 };
    fake.outbox.send_request(FinishedRequest {
        token,
        route,
        status,
        duration,
        ended_at,
        ..FinishedRequest::default()
    });
    fake.probe.live().open_requests.remove(token as usize % 2);
}

fn news(fake: &mut FakeLoop) -> Vec<Event> {
    fake.events().into_iter().filter(|event| !matches!(event, Event::Review)).collect()
}

#[test]
fn interleaved_requests_are_charged_to_their_routes_and_the_rest_to_none() {
    let mut fake = server();
    for token in (1..20_000).step_by(2) {
        begin(&mut fake, token);
        begin(&mut fake, token + 1);
        for (token, length) in [(token, 100_000), (token + 1, 300_000), (0, 200_000), (token + 1, 100_000)] {
            work(fake.sleep(50_000), token, "query", length);
        }
        finish(&mut fake, token, 0, ms(5));
        finish(&mut fake, token + 1, 1, ms(20));
    }
    let metrics = fake.sleep(SECOND).poll().metrics();
    let [b, a] = metrics.routes.unwrap().try_into().unwrap();
    assert_eq!((&*a.route, a.requests, a.errors, &*b.route, b.errors), ("GET /a", 10_000, 0, "GET /b", 2000));
    assert_eq!((a.duration.total_ms, b.duration.summary.max_ms), (50_000.0, 20.0));
    for (found, truth) in [(a.loop_ms, 1000.0), (b.loop_ms, 4000.0), (metrics.unrouted_ms, 2000.0)] {
        assert_near(found.unwrap(), truth, 0.1);
    }
    assert_eq!(metrics.hotspots.unwrap()[0].route.as_deref(), Some("GET /b"));
}

#[test]
fn a_window_has_only_its_own_requests() {
    let mut fake = server();
    finish(&mut fake, 1, 0, SECOND);
    finish(&mut fake, 2, 1, SECOND);
    let before = fake.snapshot();
    finish(&mut fake, 3, 1, ms(4));
    let [route] = fake.snapshot().since(&before).routes().try_into().unwrap();
    assert_eq!(
        (&*route.route, route.requests, route.duration.summary.max_ms, route.duration.summary.p50_ms.round()),
        ("GET /b", 1, 4.0, 4.0)
    );
}

#[test]
fn a_stall_is_announced_once_its_request_is_described_and_gets_its_route_when_that_is_chosen() {
    let mut fake = server();
    begin(&mut fake, 7);
    work(&mut fake, 7, "parse", ms(200));
    assert!(matches!(news(fake.sleep(ms(50)))[..], [Event::Question(7)]));
    assert_eq!(fake.probe.live().mailbox.wanted_requests.get(), 1 << 7);

    let description = RouteNews::Description {
        token: 7,
        route: None,
        request_id: Some("r".into()),
        trace_id: None,
        is_sampled: false,
    };
    fake.outbox.send_route_news(description);
    let [Event::Stall(stall)] = &news(fake.sleep(ms(50)))[..] else { panic!("no stall was announced") };
    assert_eq!((stall.route.as_deref(), stall.request_id.as_deref()), (None, Some("r")));

    finish(&mut fake, 7, 1, SECOND);
    let metrics = fake.metrics();
    for route in [&metrics.stalls.recent[0].route, &metrics.stalls.longest[0].route, &metrics.blockers[0].route] {
        assert_eq!(route.as_deref(), Some("GET /b"));
    }
    assert_eq!(fake.sleep(2 * SECOND).probe.live().mailbox.wanted_requests.get(), 0);
}

#[test]
fn a_request_that_never_ends_holds_nothing_back_for_good() {
    let mut fake = server();
    begin(&mut fake, 7);
    work(&mut fake, 7, "stream", ms(200));
    assert!(
        fake.sleep(SECOND).events().iter().any(|event| matches!(event, Event::Stall(stall) if stall.route.is_none()))
    );
    let metrics = fake.sleep(5 * SECOND).metrics();
    assert_near(metrics.unrouted_ms.unwrap(), 200.0, 0.001);
    assert!(metrics.routes.unwrap().iter().all(|route| route.loop_ms == Some(0.0)));
}
