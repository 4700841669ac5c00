//! Requests and their routes. None of these throws for want of a monitor, since the application's request must go on.

use std::ffi::CStr;

use napi::Result;
use napi::bindgen_prelude::Object;
use napi_derive::napi;

use super::with_monitor;
use crate::host::{DirectCall, export_directly};
use crate::model::from_ms;
use crate::model::routes::{FinishedRequest, RouteNews};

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
pub fn is_request_wanted(token: u32) -> bool {
    with_monitor(|monitor| monitor.live().wanted_requests.get() >> (token % u64::BITS) & 1 == 1).unwrap_or(false)
}

#[napi(catch_unwind)]
pub fn describe_request(token: u32, route: Option<u16>, request_id: Option<String>, trace_id: Option<String>) {
    let (request_id, trace_id) = (request_id.map(Into::into), trace_id.map(Into::into));
    let description = RouteNews::Description { token, route, request_id, trace_id };
    let _ = with_monitor(|monitor| monitor.outbox().send_route_news(description));
}

struct CountRequest;

impl DirectCall<0> for CountRequest {
    const NAME: &CStr = c"countRequest";

    fn call([]: [f64; 0]) {
        let _ = with_monitor(|monitor| monitor.live().requests.add(1));
    }
}

struct EnterRequest;

impl DirectCall<1> for EnterRequest {
    const NAME: &CStr = c"enterRequest";

    fn call([token]: [f64; 1]) {
        let _ = with_monitor(|monitor| monitor.attachment().enter_request(token as u32));
    }
}

struct EndRequest;

impl DirectCall<4> for EndRequest {
    const NAME: &CStr = c"endRequest";

    fn call([token, route, failed, duration_ms]: [f64; 4]) {
        let (failed, duration) = (failed != 0.0, from_ms(duration_ms));
        let request = FinishedRequest { token: token as u32, route: route as u16, failed, duration };
        let _ = with_monitor(|monitor| monitor.outbox().send_request(request));
    }
}

#[napi(module_exports)]
pub fn export_direct_calls(exports: Object) -> Result<()> {
    export_directly::<0, CountRequest>(&exports)?;
    export_directly::<1, EnterRequest>(&exports)?;
    export_directly::<4, EndRequest>(&exports)
}
