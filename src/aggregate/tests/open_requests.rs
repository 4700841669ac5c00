//! From the loop thread's table of open requests to the figures, and what JavaScript is asked on the way.

use crate::aggregate::Event;
use crate::model::SECOND;
use crate::model::routes::RouteNews;
use crate::probe::fake::{FakeLoop, ms};
use crate::probe::requests::Ending;

const OK: Ending = Ending { route: 1, status: 200, abandoned: false, at_head: false };

fn server() -> FakeLoop {
    let fake = FakeLoop::new();
    ["(unmatched)", "GET /a"].into_iter().for_each(|name| fake.outbox.send_route_news(RouteNews::Name(name.into())));
    fake
}

fn begin(fake: &mut FakeLoop, slot: usize, token: u32) {
    fake.probe.begin_request(slot, token);
    fake.probe.live().open_requests.slot(slot).unwrap().route.set(1);
}

/// Sleeps, and plays JavaScript's part. Gives the number of reviews and the tokens that were asked about.
fn serve(fake: &mut FakeLoop, duration: u64) -> (usize, Vec<u32>) {
    let (mut reviews, mut questions) = (0, Vec::new());
    for _ in 0..duration / ms(50) {
        for event in fake.sleep(ms(50)).events() {
            match event {
                Event::Review => {
                    let (now, table) = (fake.probe.now(), &fake.outbox.live.open_requests);
                    table.iter().for_each(|open| table.slot(open.slot).unwrap().reviewed_at.set(now));
                    reviews += 1;
                }
                Event::Question(token) => questions.push(token),
                _ => {}
            }
        }
    }
    (reviews, questions)
}

#[test]
fn open_requests_have_their_route_and_age_while_the_loop_is_blocked() {
    let mut fake = server();
    begin(&mut fake, 0, 1);
    begin(fake.sleep(SECOND).poll(), 1, 2);
    fake.probe.begin_request(2, 3);
    let routes = fake.call().blocked(2 * SECOND).metrics_while_blocked().routes.unwrap();
    let found = Vec::from_iter(routes.iter().map(|route| (&*route.route, route.open.unwrap(), route.oldest_open_ms)));
    assert_eq!(found, [("(unmatched)", 1, Some(2000.0)), ("GET /a", 2, Some(3000.0))]);
}

#[test]
fn a_stream_lasts_until_its_head() {
    let mut fake = server();
    begin(&mut fake, 0, 1);
    fake.sleep(ms(30)).poll().answer(0);
    assert_eq!(fake.sleep(SECOND).poll().probe.end_request(0, Ending { at_head: true, ..OK }), Some(ms(30)));
    let [route] = fake.metrics().routes.unwrap().try_into().unwrap();
    assert_eq!((route.requests, route.open), (1, Some(0)));
}

#[test]
fn only_the_slowest_since_the_last_reading_is_asked_for_its_ids() {
    let mut fake = server();
    let is_asked = |fake: &mut FakeLoop, duration| {
        let began_at = fake.probe.now() - duration;
        fake.probe.live().open_requests.add(0, 1, 1, began_at);
        fake.probe.end_request(0, OK).is_some()
    };
    fake.sleep(SECOND).poll();
    assert_eq!([5, 3, 9, 9].map(|duration| is_asked(&mut fake, ms(duration))), [true, false, true, false]);
    fake.snapshot();
    assert!(is_asked(&mut fake, ms(1)));
}

#[test]
fn a_request_that_waits_is_reviewed_ever_more_rarely_and_only_the_oldest_is_asked_about() {
    let mut fake = server();
    begin(&mut fake, 1, 7);
    begin(&mut fake, 0, 8);
    assert_eq!(serve(&mut fake, 60 * SECOND), (6, vec![7]));
    fake.answer(1);
    assert_eq!(serve(&mut fake, 60 * SECOND), (2, vec![8]));
}
