//! Profiles of recordings.

use napi::Result;
use napi::bindgen_prelude::{Buffer, Function};
use napi_derive::napi;

use super::input::Input;
use super::{failed, to_json};
use crate::model::profile::{ProfileSample, TimedProfile};
use crate::model::profile_formats::encode;
use crate::recording::merge::Merge;
use crate::recording::paths::read_selection;
use crate::recording::report::Report;

#[napi(object)]
pub struct ProfiledReport {
    pub report: String,
    /// `None` unless every interval has one.
    pub profile: Option<Buffer>,
}

#[napi(catch_unwind)]
pub fn profiled_report(
    input: Input,
    progress: Function<f64, ()>,
    format: String,
    with_detail: bool,
) -> Result<ProfiledReport> {
    let (sources, selection) = input.parse()?;
    let format = serde_json::from_value(format.into()).map_err(failed)?;
    let mut reader =
        read_selection(sources, &selection, Merge::new(with_detail), &mut |share| _ = progress.call(share))
            .map_err(failed)?;
    let (snapshot, detail) = (reader.merge.snapshot(), reader.merge.detail.take());
    let samples = reader.merge.profile.samples().cloned().chain(ProfileSample::of_collections(snapshot.whole()));
    let profile = TimedProfile { samples: samples.collect(), from: snapshot.began_at, to: snapshot.at };
    Ok(ProfiledReport {
        report: to_json(&Report::of(&reader).with_detail(detail, &reader.merge))?,
        profile: snapshot.features.sampler.then(|| encode(&profile, format).into()),
    })
}
