//! Requests and their routes. None of these throws for want of a monitor, since the application's request must go on.

use std::ffi::CStr;

use napi::Result;
use napi::bindgen_prelude::{Object, Unknown};
use napi_derive::napi;

use super::with_monitor;
use crate::host::{self, DirectCall, export_directly};
use crate::model::routes::{FinishedRequest, RouteNews};
use crate::monitor::Monitor;

#[napi(catch_unwind)]
pub fn find_request_slot(holds_storages: bool) {
    let _ = with_monitor(|monitor| monitor.attachment().find_request_slot(holds_storages));
}

#[napi(catch_unwind)]
pub fn current_request() -> u32 {
    with_monitor(|monitor| monitor.attachment().current_request()).unwrap_or(0)
}

#[napi(catch_unwind)]
pub fn announce_route(name: String) {
    let _ = with_monitor(|monitor| monitor.outbox().send_route_news(RouteNews::Name(name.into())));
}

#[napi(catch_unwind)]
pub fn describe_request(token: u32, route: Option<u16>, request_id: Option<String>, trace_id: Option<String>) {
    let (request_id, trace_id) = (request_id.map(Into::into), trace_id.map(Into::into));
    let description = RouteNews::Description { token, route, request_id, trace_id };
    let _ = with_monitor(|monitor| monitor.outbox().send_route_news(description));
}

#[napi(catch_unwind)]
pub fn watch_promise(promise: Unknown, on_fulfilled: Unknown, on_rejected: Unknown) -> Option<i32> {
    host::watch_promise(promise, on_fulfilled, on_rejected)
}

struct Now;

impl DirectCall<0> for Now {
    const NAME: &CStr = c"now";

    fn call([]: [f64; 0]) -> Option<f64> {
        with_monitor(|monitor| monitor.attachment().with_probe(|probe| probe.now() as f64)).ok()?
    }
}

struct EnterRequest;

impl DirectCall<1> for EnterRequest {
    const NAME: &CStr = c"enterRequest";

    fn call([token]: [f64; 1]) -> Option<f64> {
        with_monitor(|monitor| monitor.attachment().enter_request(token as u32)).ok().and(None)
    }
}

/// Counts a request. With a token it also does the work of the two above, since a call costs more than all three.
struct BeginRequest;

impl DirectCall<1> for BeginRequest {
    const NAME: &CStr = c"beginRequest";

    fn call([token]: [f64; 1]) -> Option<f64> {
        let begin = |monitor: &mut Monitor| {
            monitor.live().requests.add(1);
            (token != 0.0).then(|| monitor.attachment().enter_request(token as u32))?;
            monitor.attachment().with_probe(|probe| probe.now() as f64)
        };
        with_monitor(begin).ok()?
    }
}

struct IsRequestWanted;

impl DirectCall<1> for IsRequestWanted {
    const NAME: &CStr = c"isRequestWanted";

    fn call([token]: [f64; 1]) -> Option<f64> {
        let wanted = with_monitor(|monitor| monitor.live().wanted_requests.get()).ok()?;
        (wanted >> (token as u32 % u64::BITS) & 1 == 1).then_some(1.0)
    }
}

struct EndRequest;

impl DirectCall<4> for EndRequest {
    const NAME: &CStr = c"endRequest";

    fn call([token, route, failed, began_at]: [f64; 4]) -> Option<f64> {
        let end = |monitor: &mut Monitor| {
            let duration = monitor.attachment().with_probe(|probe| probe.now())?.saturating_sub(began_at as u64);
            let request = FinishedRequest {
                token: token as u32,
                route: route as u16,
                status: if failed != 0.0 { 500 } else { 200 },
                abandoned: false,
                duration,
            };
            monitor.outbox().send_request(request);
            None
        };
        with_monitor(end).ok()?
    }
}

#[napi(module_exports)]
pub fn export_direct_calls(exports: Object) -> Result<()> {
    export_directly::<0, Now>(&exports)?;
    export_directly::<1, EnterRequest>(&exports)?;
    export_directly::<1, BeginRequest>(&exports)?;
    export_directly::<1, IsRequestWanted>(&exports)?;
    export_directly::<4, EndRequest>(&exports)
}
