//! Reading recordings. These need no monitor.

use std::path::PathBuf;

use napi::Result;
use napi::bindgen_prelude::Function;
use napi_derive::napi;
use serde_json::json;

use super::{failed, from_json, to_json};
use crate::alerts::route_figures::typical_route_figure;
use crate::model::metrics::Figures;
use crate::recording::merge::Merge;
use crate::recording::paths::read_paths;
use crate::recording::range::read_range;
use crate::recording::read::Reader;
use crate::recording::report::Report;

fn read(paths: Vec<String>, mut progress: impl FnMut(f64)) -> Result<Reader> {
    read_paths(&paths.into_iter().map(PathBuf::from).collect::<Vec<_>>(), &mut progress).map_err(failed)
}

#[napi(catch_unwind)]
pub fn report(
    paths: Vec<String>,
    progress: Function<f64, ()>,
    bounds: Option<String>,
    with_detail: Option<bool>,
) -> Result<String> {
    let bounds = bounds.as_deref().map(from_json).transpose()?.unwrap_or_default();
    let paths: Vec<_> = paths.into_iter().map(PathBuf::from).collect();
    let merge = Merge::new(with_detail == Some(true));
    let (mut reader, range) =
        read_range(&paths, bounds, merge, &mut |share| _ = progress.call(share)).map_err(failed)?;
    let detail = reader.merge.detail.take();
    to_json(&Report::of(&reader).within(range).with_detail(detail))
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
    let baseline = read(paths, |_| {})?.merge.snapshot();
    let figures = Figures::of(baseline.whole());
    let queries: Vec<(String, f64, Option<String>)> = from_json(&queries)?;
    let values = queries.into_iter().map(|(path, window_ms, route)| match route {
        Some(route) => typical_route_figure(baseline.whole(), &route, &path, window_ms),
        None => figures.typical_of_window(&path, window_ms),
    });
    to_json(&values.collect::<Vec<_>>())
}
