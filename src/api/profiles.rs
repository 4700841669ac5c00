//! Profiles and dumps of this thread.

use std::thread::JoinHandle;

use napi::Result;
use napi::bindgen_prelude::{Buffer, External};
use napi_derive::napi;

use super::{failed, with_monitor};
use crate::model::from_ms;
use crate::model::profile_formats::Format;

type Building = Option<JoinHandle<Vec<u8>>>;

/// `None` without the sampler.
#[napi(catch_unwind)]
pub fn begin_profile(format: String, window_ms: Option<f64>) -> Result<Option<External<Building>>> {
    let format: Format = serde_json::from_value(format.into()).map_err(failed)?;
    let building = with_monitor(|monitor| monitor.build_profile(window_ms.map(from_ms), format))?;
    Ok(building.transpose().map_err(failed)?.map(|thread| External::new(Some(thread))))
}

#[napi(catch_unwind)]
pub fn begin_dump(host: String, window_ms: Option<f64>) -> Result<External<Building>> {
    let thread = with_monitor(|monitor| monitor.build_dump(host, window_ms.map(from_ms)))?;
    Ok(External::new(Some(thread.map_err(failed)?)))
}

/// `None` until it is built.
#[napi(catch_unwind)]
pub fn take_built(building: &mut External<Building>) -> Result<Option<Buffer>> {
    let built = building.take_if(|thread| thread.is_finished()).map(JoinHandle::join).transpose();
    Ok(built.map_err(|_| failed("loopscope: the profile or dump could not be built"))?.map(Buffer::from))
}
