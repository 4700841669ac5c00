//! Following recordings as they are written.

use std::path::PathBuf;

use napi::Result;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use super::{failed, to_json};
use crate::recording::follow::Follower;

#[napi(catch_unwind)]
pub fn follow(paths: Vec<String>) -> Result<External<Follower>> {
    Follower::new(paths.into_iter().map(PathBuf::from).collect()).map(External::new).map_err(failed)
}

#[napi(catch_unwind)]
pub fn poll_follower(follower: &mut External<Follower>, now: f64) -> Result<String> {
    to_json(&follower.poll(now).map_err(failed)?)
}
