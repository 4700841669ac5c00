//! Whose time is whose, in services whose callbacks share connections, limiters and code.

use std::collections::HashMap;

use crate::model::SECOND;
use crate::model::profile::ROUTE_LABEL;
use crate::model::routes::{RequestToken, RouteNews};
use crate::probe::fake::{FakeLoop, ms};
use crate::probe::requests::Ending;

/// Each function that works for one of these has its name at the start of its own.
const ROUTES: [&str; 4] = ["(unmatched)", "check", "roles", "health"];
const LONG_GONE: RequestToken = 5_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Via {
    /// A connection of a pool: one reply for each read.
    Pool,
    /// One connection for all: a read brings every reply that is due.
    Pipeline,
    /// An immediate that a connection's callback has set.
    Immediate,
    Await,
    /// A client that calls its callbacks from promises.
    Adapter,
    /// In the context of the limiter's last user, just before that goes on.
    Limiter,
}

/// How it comes to run, its stack, and its microseconds.
type Step = (Via, &'static str, u64);

#[derive(Clone)]
struct Client {
    route: u16,
    steps: Vec<Step>,
    pause: u64,
    due_at: u64,
    /// Its open request, and how many steps that has taken.
    open: Option<(RequestToken, usize)>,
}

struct Service {
    fake: FakeLoop,
    random: fastrand::Rng,
    clients: Vec<Client>,
    last_token: RequestToken,
    /// The context on every connection.
    opener: RequestToken,
}

impl Service {
    fn new(seed: u64, opener: RequestToken) -> Self {
        let fake = FakeLoop::sampled().budgeted();
        ROUTES.into_iter().for_each(|name| fake.outbox.send_route_news(RouteNews::Name(name.into())));
        Self { fake, random: fastrand::Rng::with_seed(seed), clients: Vec::new(), last_token: 100, opener }
    }

    fn with(mut self, count: usize, route: &str, pause_ms: u64, steps: &[Step]) -> Self {
        let route = ROUTES.iter().position(|&name| name == route).unwrap() as u16;
        let client = Client { route, steps: steps.to_vec(), pause: ms(pause_ms), due_at: 0, open: None };
        self.clients.extend(vec![client; count]);
        self
    }

    fn begin(&mut self, slot: usize, token: RequestToken, route: u16) {
        self.fake.probe.begin_request(slot, token);
        self.fake.probe.live().open_requests.slot(slot).unwrap().route.set(route.into());
    }

    fn end(&mut self, slot: usize, route: u16) {
        self.fake.answer(slot);
        self.fake.probe.end_request(slot, Ending { route, status: 200, ..Ending::default() });
    }

    fn next_step(&self, slot: usize) -> Option<Step> {
        self.clients[slot].open.map(|(_, taken)| self.clients[slot].steps[taken])
    }

    fn take_step(&mut self, slot: usize, context: RequestToken) {
        let (via, stack, micros) = self.next_step(slot).unwrap();
        let root = match via {
            Via::Pool | Via::Pipeline => "node:onStreamRead > driver/parse > ",
            Via::Immediate => "node:processImmediate > ",
            Via::Await => "",
            Via::Adapter => "adapter/then > ",
            Via::Limiter => "limiter/next > ",
        };
        self.fake.request = context;
        self.fake.run(&format!("{root}{stack}"), self.random.u64(micros * 500..=micros * 1500));
        let Client { route, steps, pause, due_at, open } = &mut self.clients[slot];
        *open = open.map(|(token, taken)| (token, taken + 1)).filter(|&(_, taken)| taken < steps.len());
        *due_at = self.fake.passed() + self.random.u64(..=if open.is_some() { ms(2) } else { 2 * *pause });
        if let (None, route) = (*open, *route) {
            self.fake.answer(slot);
            let answerer = stack.trim_end_matches(" > work");
            self.fake.run_same_job(&format!("{root}{answerer} > node:end"), 100_000);
            self.fake.probe.end_request(slot, Ending { route, status: 200, ..Ending::default() });
        }
    }

    fn take_turn(&mut self, slot: usize) {
        self.fake.call();
        let Some((via, ..)) = self.next_step(slot) else {
            self.last_token += 1;
            self.begin(slot, self.last_token, self.clients[slot].route);
            (self.clients[slot].open, self.fake.request) = (Some((self.last_token, 0)), self.last_token);
            self.fake.run("node:parserOnIncoming > express/next", 30_000).ret().empty_drain();
            return;
        };
        let token_of = |client: &Client| client.open.map_or(LONG_GONE, |(token, _)| token);
        if matches!(via, Via::Await | Via::Limiter) {
            self.fake.ret().begin_drain();
            let is_other = |&other: &usize| other != slot && self.next_step(other).is_some_and(|it| it.0 == Via::Await);
            let holder = (0..self.clients.len()).find(is_other).filter(|_| via == Via::Limiter);
            self.take_step(slot, token_of(&self.clients[holder.unwrap_or(slot)]));
            holder.into_iter().for_each(|holder| self.take_step(holder, token_of(&self.clients[holder])));
            self.fake.end_drain(2);
            return;
        }
        let now = self.fake.passed();
        let is_due =
            |other: usize| self.clients[other].due_at <= now && self.next_step(other).is_some_and(|it| it.0 == via);
        let is_in_batch =
            |&other: &usize| other == slot || (matches!(via, Via::Pipeline | Via::Adapter) && is_due(other));
        let mut batch = Vec::from_iter((0..self.clients.len()).filter(is_in_batch));
        self.random.shuffle(&mut batch);
        if via == Via::Adapter {
            self.fake.ret().begin_drain();
        }
        batch.iter().for_each(|&slot| self.take_step(slot, self.opener));
        match via {
            Via::Adapter => self.fake.end_drain(batch.len() as u64),
            _ => self.fake.ret().empty_drain(),
        };
    }

    /// For each route that works, the shares of its work that went to it and to others.
    fn shares_after(&mut self, duration: u64) -> HashMap<&'static str, (f64, f64)> {
        // A busy start uses up the credit, so that all is learned from sparse samples.
        (0..20_000).for_each(|_| _ = self.fake.callback("start", 50_000).poll());
        while self.fake.passed() < duration {
            let slot = (0..self.clients.len()).min_by_key(|&slot| self.clients[slot].due_at).unwrap();
            self.fake.request = 0;
            let wait = self.clients[slot].due_at.saturating_sub(self.fake.passed());
            self.fake.poll().sleep(wait);
            self.take_turn(slot);
        }
        self.fake.poll().sleep(SECOND).poll().snapshot();
        let mut times = HashMap::<_, [f64; 3]>::new();
        for sample in self.fake.aggregator.profiler.take_profile().samples() {
            let works_for = |route: &&str| sample.sites.iter().any(|site| site.generated.function.starts_with(route));
            let Some(route) = ROUTES.into_iter().find(works_for) else { continue };
            let label = sample.labels.iter().find(|label| **label.0 == *ROUTE_LABEL);
            times.entry(route).or_default()[label.map_or(2, |label| usize::from(**label.1 != *route))] +=
                sample.time as f64;
        }
        let shares = |[right, wrong, unknown]: [f64; 3]| [right, wrong].map(|it| it / (right + wrong + unknown)).into();
        times.into_iter().map(|(route, times)| (route, shares(times))).collect()
    }
}

/// On connections with no context, as before Node 24; with one of long ago; and with that of a download under way.
fn assert_shares(least_right: f64, build: impl Fn(Service) -> Service) {
    for (seed, opener) in (0..).zip([0, LONG_GONE, 1]) {
        let mut service = build(Service::new(seed, opener));
        if opener == 1 {
            service.begin(100, 1, 3);
        }
        let shares = service.shares_after(40 * SECOND);
        assert_eq!(shares.len(), 2);
        for (route, (right, wrong)) in shares {
            assert!(right >= least_right && wrong < 0.03, "seed {seed}, {route}: {right} right, {wrong} wrong");
        }
    }
}

#[test]
fn the_callback_that_answers_worked_for_that_request() {
    for via in [Via::Pool, Via::Pipeline, Via::Adapter] {
        assert_shares(0.85, |service| {
            let check = [(via, "authenticate", 50), (via, "checkRow > work", 1000)];
            service.with(3, "check", 0, &check).with(3, "roles", 0, &[check[0], (via, "rolesRow > work", 500)])
        });
    }
}

#[test]
fn code_that_runs_only_while_one_route_is_open_is_that_routes() {
    assert_shares(0.7, |service| {
        let mut roles = vec![(Via::Pool, "authenticate", 50)];
        roles.extend([(Via::Immediate, "rolesStep > work", 2000); 8]);
        roles.push((Via::Immediate, "send", 50));
        service.with(2, "check", 0, &[roles[0], (Via::Pool, "checkRow > work", 1000)]).with(1, "roles", 50, &roles)
    });
}

#[test]
fn a_callback_belongs_with_the_one_that_is_written_inside_it() {
    assert_shares(0.7, |service| {
        let check = [(Via::Pool, "checkUser@10..19 > work", 1000), (Via::Pool, "checkSend@15..18", 300)];
        let roles = [(Via::Pipeline, "rolesCached@20..29 > work", 1000), (Via::Pool, "rolesSend@25..28", 300)];
        service.with(4, "check", 0, &check).with(4, "roles", 0, &roles)
    });
}

#[test]
fn the_steps_of_a_waterfall_belong_with_its_last() {
    assert_shares(0.7, |service| {
        let check = [
            (Via::Pool, "checkFlow@10..19 > async/waterfall > checkFirst@11..12", 100),
            (Via::Pool, "async/next > checkMiddle@13..14 > work", 1000),
            (Via::Pool, "async/next > checkLast@15..16", 300),
        ];
        let roles = [
            (Via::Pool, "rolesFlow@20..29 > async/waterfall > rolesFirst@21..22", 100),
            (Via::Pipeline, "async/next > rolesMiddle@23..24 > work", 1000),
            (Via::Pool, "async/next > rolesLast@25..26", 300),
        ];
        service.with(4, "check", 0, &check).with(4, "roles", 0, &roles)
    });
}

#[test]
fn functions_that_are_merely_written_side_by_side_do_not_belong_together() {
    assert_shares(0.0, |service| {
        let check = [(Via::Pool, "setUp@10..29 > checkRow@11..12", 1000)];
        let roles = [(Via::Pool, "async/next > rolesMiddle@13..14", 1000), (Via::Pool, "send@30", 50)];
        service.with(4, "check", 0, &check).with(4, "roles", 0, &roles)
    });
}

#[test]
fn a_function_that_writes_one_routes_responses_is_that_routes_in_all_its_steps() {
    assert_shares(0.7, |service| {
        let (check, roles) =
            ([(Via::Pool, "checkHandler > work", 500); 3], [(Via::Pool, "rolesHandler > work", 500); 3]);
        service.with(4, "check", 0, &check).with(4, "roles", 0, &roles)
    });
}

#[test]
fn a_job_that_a_queue_starts_is_not_the_callbacks_that_it_was_called_from() {
    assert_shares(0.0, |service| {
        let roles = [(Via::Pool, "row@10..19 > queue/next > rolesJob", 1000), (Via::Pool, "send@30", 50)];
        let check = [(Via::Pool, "row@10..19 > checkSend@12..13", 1000)];
        service.with(4, "check", 0, &check).with(4, "roles", 0, &roles)
    });
}

#[test]
fn a_reply_is_not_charged_to_another_that_came_in_the_same_read() {
    for clients in [1, 4, 30] {
        assert_shares(0.0, |service| {
            let roles = [(Via::Pipeline, "rolesCached", 400), (Via::Pool, "send", 50)];
            service.with(clients, "check", 0, &[(Via::Pipeline, "checkCached", 200)]).with(clients, "roles", 0, &roles)
        });
    }
}

#[test]
fn a_limiter_does_not_charge_its_last_user() {
    for pause_ms in [0, 20] {
        assert_shares(0.0, |service| {
            let roles = [(Via::Limiter, "rolesJob", 2000), (Via::Pool, "send", 50)];
            service.with(2, "check", pause_ms, &[(Via::Await, "checkSend", 500)]).with(1, "roles", pause_ms, &roles)
        });
    }
}

#[test]
fn what_a_request_awaits_is_its_own_also_in_shared_code() {
    assert_shares(0.97, |service| {
        let steps = |stack| [(Via::Await, stack, 500), (Via::Await, stack, 500), (Via::Pool, "send", 50)];
        let check = steps("verify > lodash/map > checkClaim");
        service.with(4, "check", 0, &check).with(4, "roles", 0, &steps("koa/dispatch > verify > rolesClaim"))
    });
}

#[test]
fn background_work_is_nobodys_at_once_whichever_requests_are_open() {
    for context in [0, LONG_GONE] {
        let mut service = Service::new(1, 0);
        service.begin(0, 1, 1);
        for token in 2..200 {
            let is_open = service.random.bool();
            is_open.then(|| service.begin(1, token, 2));
            service.fake.request = context;
            service.fake.sleep(ms(20)).call().ret().drain("refreshKeys", 1, ms(60)).poll().sleep(ms(20));
            is_open.then(|| service.end(1, 2));
            let metrics = service.fake.poll().metrics();
            assert_eq!(metrics.unrouted_ms.unwrap().round(), f64::from(token - 1) * 60.0);
            assert!(metrics.stalls.recent.iter().all(|stall| stall.route.is_none()));
        }
    }
}

#[test]
fn a_first_stall_has_the_request_that_it_answers_unless_another_routes_reply_may_have_come_with_it() {
    for (root, rival, expected) in [
        ("node:listOnTimeout", 2, Some("check")),
        ("node:onStreamRead", 1, Some("check")),
        ("node:onStreamRead", 2, None),
    ] {
        let mut service = Service::new(1, 0);
        service.begin(0, 1, 1);
        service.begin(1, 2, rival);
        service.fake.sleep(ms(5)).call().run(&format!("{root} > buildRows"), ms(100));
        service.end(0, 1);
        let metrics = service.fake.ret().empty_drain().poll().sleep(SECOND).poll().metrics();
        assert_eq!([&metrics.stalls.recent[0].route, &metrics.blockers[0].route].map(Option::as_deref), [expected; 2]);
    }
}
