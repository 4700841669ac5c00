//! Following recordings as they are written.

use std::path::PathBuf;

use napi::Result;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use super::input::Download;
use super::{failed, from_json, to_json};
use crate::recording::follow::Follower;

#[napi(catch_unwind)]
pub fn follow(paths: Vec<String>, labels: Option<String>) -> Result<External<Follower>> {
    let labels: Vec<_> = labels.as_deref().map(from_json).transpose()?.unwrap_or_default();
    Follower::new(paths.into_iter().map(PathBuf::from).collect(), &labels).map(External::new).map_err(failed)
}

#[napi(catch_unwind)]
pub fn add_download(follower: &mut External<Follower>, download: Download, now: f64) -> Result<()> {
    follower.add_download(&download.url, &download.bytes, now).map_err(failed)
}

#[napi(catch_unwind)]
pub fn poll_follower(follower: &mut External<Follower>, now: f64) -> Result<String> {
    to_json(&follower.poll(now).map_err(failed)?)
}
