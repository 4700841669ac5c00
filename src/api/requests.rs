//! Requests and their routes. None of these throws for want of a monitor, since the application's request must go on.

use std::ffi::CStr;

use napi::bindgen_prelude::{ArrayBuffer, Object, Unknown};
use napi::{Env, Result};
use napi_derive::napi;

use super::with_monitor;
use crate::host::{self, Caller, DirectCall, HostProbe, export_directly};
use crate::model::requests::RequestIds;
use crate::model::routes::RouteNews;
use crate::monitor::Monitor;
use crate::probe::requests::Ending;

/// Beside a status, in one number. lib/routes/outcomes.js has the same bits.
const ABANDONED: u32 = 1 << 10;
const AT_HEAD: u32 = 1 << 11;

#[napi(catch_unwind)]
pub fn share_mailbox(env: &Env) -> Result<ArrayBuffer<'_>> {
    host::share_mailbox(env, with_monitor(|monitor| monitor.outbox().live.clone())?)
}

#[napi(catch_unwind)]
pub fn find_request_slot(holds_storages: bool) -> bool {
    let find = |monitor: &mut Monitor| {
        monitor.attachment().find_request_slot(holds_storages);
        let features = monitor.live().features();
        features.request_slot && features.tasks
    };
    with_monitor(find).unwrap_or(false)
}

#[napi(catch_unwind)]
pub fn current_request() -> u32 {
    host::current_request()
}

#[napi(catch_unwind)]
pub fn announce_route(name: String) {
    let _ = with_monitor(|monitor| monitor.outbox().send_route_news(RouteNews::Name(name.into())));
}

#[napi(catch_unwind)]
pub fn describe_request(
    token: u32,
    route: Option<u16>,
    request_id: Option<String>,
    trace_id: Option<String>,
    is_sampled: bool,
) {
    let (request_id, trace_id) = (request_id.map(Into::into), trace_id.map(Into::into));
    let description = RouteNews::Description { token, route, request_id, trace_id, is_sampled };
    let _ = with_monitor(|monitor| monitor.outbox().send_route_news(description));
}

#[napi(catch_unwind)]
pub fn identify_slow_request(route: u16, duration: f64, request_id: Option<String>, trace_id: Option<String>) {
    let ids = RequestIds { request_id: request_id.map(Into::into), trace_id: trace_id.map(Into::into) };
    let _ = with_monitor(|monitor| {
        monitor.outbox().send_route_news(RouteNews::Slow { route, duration: duration as u64, ids })
    });
}

#[napi(catch_unwind)]
pub fn requests_to_review() -> Vec<u32> {
    with_monitor(|monitor| monitor.requests_to_review()).unwrap_or_default()
}

#[napi(catch_unwind)]
pub fn mark_reviewed(slot: u32, has_head: bool) {
    let _ =
        with_monitor(|monitor| monitor.attachment().with_probe(|probe| probe.review_request(slot as usize, has_head)));
}

#[napi(catch_unwind)]
pub fn drop_all_requests() {
    let _ = with_monitor(|monitor| monitor.live().open_requests.clear());
}

#[napi(catch_unwind)]
pub fn watch_promise(promise: Unknown, on_fulfilled: Unknown, on_rejected: Unknown) -> Option<i32> {
    host::watch_promise(promise, on_fulfilled, on_rejected)
}

struct Now;

impl DirectCall<0> for Now {
    const NAME: &CStr = c"now";

    #[inline]
    fn call(caller: Caller, []: [f64; 0]) -> Option<f64> {
        caller.with_probe(|probe| probe.now() as f64)
    }
}

struct EnterRequest;

impl DirectCall<1> for EnterRequest {
    const NAME: &CStr = c"enterRequest";

    #[inline]
    fn call(caller: Caller, [token]: [f64; 1]) -> Option<f64> {
        caller.enter_request(token as u32, false).then_some(1.0)
    }
}

/// It also enters the request, since a call costs more than the work of both.
struct BeginRequest;

impl DirectCall<3> for BeginRequest {
    const NAME: &CStr = c"beginRequest";

    #[inline]
    fn call(caller: Caller, [slot, token, is_followed_by_call]: [f64; 3]) -> Option<f64> {
        caller.with_probe(|probe| probe.begin_request(slot as usize, token as u32));
        caller.enter_request(token as u32, is_followed_by_call != 0.0).then_some(1.0)
    }
}

struct BeginJob;

impl DirectCall<4> for BeginJob {
    const NAME: &CStr = c"beginJob";

    #[inline]
    fn call(caller: Caller, [slot, token, route, began_at]: [f64; 4]) -> Option<f64> {
        let begin = |probe: &mut HostProbe| {
            let began_at = if began_at > 0.0 { began_at as u64 } else { probe.now() };
            probe.live().open_requests.add(slot as usize, token as u32, route as u16, began_at);
        };
        caller.with_probe(begin).and(None)
    }
}

struct RouteRequest;

impl DirectCall<2> for RouteRequest {
    const NAME: &CStr = c"routeRequest";

    #[inline]
    fn call(caller: Caller, [slot, route]: [f64; 2]) -> Option<f64> {
        caller.with_probe(|probe| {
            probe.live().open_requests.slot(slot as usize).map(|slot| slot.route.set(route as u64))
        });
        None
    }
}

struct AnswerRequest;

impl DirectCall<1> for AnswerRequest {
    const NAME: &CStr = c"answerRequest";

    #[inline]
    fn call(caller: Caller, [slot]: [f64; 1]) -> Option<f64> {
        let finished = caller.finished_microtasks();
        caller.with_probe(|probe| probe.answer_request(slot as usize, finished))?.then_some(1.0)
    }
}

struct EndRequest;

impl DirectCall<3> for EndRequest {
    const NAME: &CStr = c"endRequest";

    #[inline]
    fn call(caller: Caller, [slot, route, outcome]: [f64; 3]) -> Option<f64> {
        let (route, outcome) = (route as u16, outcome as u32);
        let (status, abandoned, at_head) =
            ((outcome % ABANDONED) as u16, outcome & ABANDONED != 0, outcome & AT_HEAD != 0);
        let duration = caller
            .with_probe(|probe| probe.end_request(slot as usize, Ending { route, status, abandoned, at_head }))??;
        Some(duration as f64)
    }
}

#[napi(module_exports)]
pub fn export_direct_calls(exports: Object) -> Result<()> {
    export_directly::<0, Now>(&exports)?;
    export_directly::<1, EnterRequest>(&exports)?;
    export_directly::<3, BeginRequest>(&exports)?;
    export_directly::<4, BeginJob>(&exports)?;
    export_directly::<2, RouteRequest>(&exports)?;
    export_directly::<1, AnswerRequest>(&exports)?;
    export_directly::<3, EndRequest>(&exports)
}
