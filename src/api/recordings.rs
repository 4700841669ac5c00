//! Reading recordings. These need no monitor.

use std::path::PathBuf;

use napi::Result;
use napi::bindgen_prelude::Function;
use napi_derive::napi;
use serde_json::json;

use super::{failed, from_json, to_json};
use crate::model::metrics::Figures;
use crate::recording::read::{Reader, read_paths};
use crate::recording::report::Report;

fn read(paths: Vec<String>, mut progress: impl FnMut(f64)) -> Result<Reader> {
    read_paths(&paths.into_iter().map(PathBuf::from).collect::<Vec<_>>(), &mut progress).map_err(failed)
}

#[napi(catch_unwind)]
pub fn report(paths: Vec<String>, progress: Function<f64, ()>) -> Result<String> {
    to_json(&Report::of(&read(paths, |share| _ = progress.call(share))?))
}

#[napi(catch_unwind)]
pub fn compare(before: Vec<String>, after: Vec<String>, progress: Function<f64, ()>) -> Result<String> {
    let before = read(before, |share| _ = progress.call(share / 2.0))?;
    let after = read(after, |share| _ = progress.call(0.5 + share / 2.0))?;
    let comparison = crate::compare::compare([&before, &after]);
    to_json(&json!({ "comparison": comparison, "before": Report::of(&before), "after": Report::of(&after) }))
}

#[napi(catch_unwind)]
pub fn baseline_values(paths: Vec<String>, queries: String) -> Result<String> {
    let figures = Figures::of(read(paths, |_| {})?.merge.snapshot().whole());
    let queries: Vec<(String, f64)> = from_json(&queries)?;
    to_json(&queries.iter().map(|(path, window_ms)| figures.typical_of_window(path, *window_ms)).collect::<Vec<_>>())
}
