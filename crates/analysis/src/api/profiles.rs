//! Profiles of recordings.

use std::path::PathBuf;

use napi::Result;
use napi::bindgen_prelude::{Buffer, Function};
use napi_derive::napi;

use super::{failed, from_json, to_json};
use crate::model::profile::{ProfileSample, TimedProfile};
use crate::model::profile_formats::encode;
use crate::recording::merge::Merge;
use crate::recording::range::read_range;
use crate::recording::report::Report;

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
    let paths = Vec::from_iter(paths.into_iter().map(PathBuf::from));
    let format = serde_json::from_value(format.into()).map_err(failed)?;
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
