//! Profiles of this thread, and of recordings.

use std::path::PathBuf;
use std::thread::JoinHandle;

use napi::Result;
use napi::bindgen_prelude::{Buffer, External, Function};
use napi_derive::napi;

use super::{failed, from_json, to_json, with_monitor};
use crate::export::profile::{Format, encode};
use crate::model::from_ms;
use crate::model::profile::{ProfileSample, TimedProfile};
use crate::recording::merge::Merge;
use crate::recording::range::read_range;
use crate::recording::report::Report;

type Building = Option<JoinHandle<Vec<u8>>>;

fn format_named(name: String) -> Result<Format> {
    serde_json::from_value(name.into()).map_err(failed)
}

/// `None` without the sampler.
#[napi(catch_unwind)]
pub fn begin_profile(format: String, window_ms: Option<f64>) -> Result<Option<External<Building>>> {
    let format = format_named(format)?;
    let building = with_monitor(|monitor| monitor.build_profile(window_ms.map(from_ms), format))?;
    Ok(building.transpose().map_err(failed)?.map(|thread| External::new(Some(thread))))
}

/// `None` until it is built.
#[napi(catch_unwind)]
pub fn take_profile(building: &mut External<Building>) -> Result<Option<Buffer>> {
    let built = building.take_if(|thread| thread.is_finished()).map(JoinHandle::join).transpose();
    Ok(built.map_err(|_| failed("loopscope: the profile could not be built"))?.map(Buffer::from))
}

#[napi(object)]
pub struct ProfiledReport {
    pub report: String,
    /// `None` unless every interval has one.
    pub profile: Option<Buffer>,
}

#[napi(catch_unwind)]
pub fn profiled_report(
    paths: Vec<String>,
    progress: Function<f64, ()>,
    bounds: String,
    format: String,
    with_detail: bool,
) -> Result<ProfiledReport> {
    let (paths, format): (Vec<_>, _) = (paths.into_iter().map(PathBuf::from).collect(), format_named(format)?);
    let (mut reader, range) =
        read_range(&paths, from_json(&bounds)?, Merge::new(with_detail), &mut |share| _ = progress.call(share))
            .map_err(failed)?;
    let (snapshot, detail) = (reader.merge.snapshot(), reader.merge.detail.take());
    let samples = reader.merge.profile.samples().cloned().chain(ProfileSample::of_collections(snapshot.whole()));
    let profile = TimedProfile { samples: samples.collect(), from: snapshot.began_at, to: snapshot.at };
    Ok(ProfiledReport {
        report: to_json(&Report::of(&reader).within(range).with_detail(detail, &reader.merge))?,
        profile: snapshot.features.sampler.then(|| encode(&profile, format).into()),
    })
}
