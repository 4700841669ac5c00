//! Requests and their routes. None of these throws for want of a monitor, since the application's request must go on.

use napi_derive::napi;

use super::with_monitor;
use crate::model::from_ms;
use crate::model::routes::{FinishedRequest, RouteNews};

#[napi(catch_unwind)]
pub fn find_request_slot(holds_storages: bool) {
    let _ = with_monitor(|monitor| monitor.attachment().find_request_slot(holds_storages));
}

#[napi(catch_unwind)]
pub fn enter_request(token: u32) {
    let _ = with_monitor(|monitor| monitor.attachment().enter_request(token));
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

#[napi(catch_unwind)]
pub fn end_request(token: u32, route: u16, failed: bool, duration_ms: f64) {
    let request = FinishedRequest { token, route, failed, duration: from_ms(duration_ms) };
    let _ = with_monitor(|monitor| monitor.outbox().send_request(request));
}
