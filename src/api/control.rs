//! Starting, configuring and stopping this thread's monitor, and hearing from it.

use napi::bindgen_prelude::{Function, retain_current_module_for_unload_safety};
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::json;

use super::{MONITOR, failed, from_json, to_json, with_monitor};
use crate::host::Attachment;
use crate::monitor::Monitor;
use crate::monitor::notices::Notice;

fn detach() {
    if let Some(mut monitor) = MONITOR.take() {
        monitor.stop();
        monitor.finish_recording();
    }
}

#[napi(catch_unwind)]
pub fn attach(env: Env, on_notices: Function<(), ()>, settings: String) -> Result<()> {
    // A writer thread can outlive the worker that loaded the library.
    retain_current_module_for_unload_safety();
    let monitor = Monitor::new(env, on_notices, from_json(&settings)?, detach).map_err(failed)?;
    MONITOR.set(Some(monitor));
    Ok(())
}

#[napi(catch_unwind)]
pub fn configure(settings: String) -> Result<()> {
    let settings = from_json(&settings)?;
    Attachment::check_code_events(false);
    with_monitor(|monitor| monitor.configure(settings))
}

#[napi(catch_unwind)]
pub fn start(in_startup: bool) -> Result<()> {
    with_monitor(|monitor| monitor.start(in_startup))?.map_err(failed)
}

#[napi(catch_unwind)]
pub fn stop() -> Result<()> {
    Attachment::check_code_events(true);
    with_monitor(|monitor| monitor.attachment().read_heap())?;
    with_monitor(Monitor::stop)
}

#[napi(catch_unwind)]
pub fn finish_recording() -> Result<()> {
    with_monitor(|monitor| monitor.finish_recording())
}

/// Brackets a worker's wait for its next job. Neither throws, since the application's call must go on.
#[napi(catch_unwind)]
pub fn park() {
    let _ = with_monitor(|monitor| monitor.park());
}

#[napi(catch_unwind)]
pub fn unpark() {
    let _ = with_monitor(|monitor| monitor.unpark());
}

/// Removes a sampler that has failed. Only this thread can, and finding out may run a script.
#[napi(catch_unwind)]
pub fn retire_failed_sampler() -> Result<()> {
    Attachment::check_code_events(false);
    with_monitor(Monitor::retire_failed_sampler)
}

/// Changes whenever `health` does, and is cheaper to ask for.
#[napi(catch_unwind)]
pub fn health_code() -> Result<u32> {
    with_monitor(|monitor| u32::from(monitor.live().features().to_bits()) << 1 | u32::from(monitor.failure().is_some()))
}

#[napi(catch_unwind)]
pub fn health() -> Result<String> {
    to_json(&with_monitor(
        |monitor| json!({ "features": monitor.live().features(), "layoutFault": monitor.layout_fault, "samplerFault": monitor.sampler_fault, "failure": monitor.failure() }),
    )?)
}

#[napi(catch_unwind)]
pub fn take_notices() -> Result<String> {
    let notices = with_monitor(|monitor| monitor.take_notices())?;
    let convert = |notice| match notice {
        Notice::Stall(stall) => json!({ "type": "stall", "stall": stall }),
        Notice::DescribeRequest(token) => json!({ "type": "describeRequest", "token": token }),
        Notice::ReviewRequests => json!({ "type": "reviewRequests" }),
        Notice::CheckState => json!({ "type": "checkState" }),
        Notice::Alert(alert) => json!({ "type": "alert", "alert": alert }),
        Notice::Unanswered(requests) => json!({ "type": "unanswered", "requests": requests }),
        Notice::HeapNearlyFull(memory) => json!({ "type": "heapNearlyFull", "memory": memory.to_json() }),
        Notice::LogInterval => json!({ "type": "logInterval" }),
        Notice::Recorded(line) => json!({ "type": "recorded", "parts": line.parts }),
        Notice::Warning(message) => json!({ "type": "warning", "message": message }),
    };
    to_json(&notices.into_iter().map(convert).collect::<Vec<_>>())
}

#[cfg(feature = "test-hooks")]
#[napi(catch_unwind)]
pub fn provoke_panic() -> Result<()> {
    with_monitor(|monitor| monitor.provoke_panic())
}

#[cfg(feature = "test-hooks")]
#[napi(catch_unwind)]
pub fn flood_sampler(gap_ns: u32) -> Result<Option<f64>> {
    with_monitor(|monitor| monitor.flood_sampler(gap_ns).map(|samples| samples as f64))
}
