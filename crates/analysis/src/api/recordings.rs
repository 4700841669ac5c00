//! Reading recordings.

use std::path::PathBuf;

use napi::Result;
use napi::bindgen_prelude::Function;
use napi_derive::napi;
use serde_json::json;

use super::{failed, from_json, to_json};
use crate::compare::{Compared, Sides};
use crate::model::metrics::Figures;
use crate::model::route_figures::typical_route_figure;
use crate::recording::merge::Merge;
use crate::recording::paths::{Recordings, read_paths};
use crate::recording::range::read_range;
use crate::recording::read::{Reader, Sink, holds_records};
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
    to_json(&Report::of(&reader).within(range).with_detail(detail, &reader.merge))
}

#[napi(catch_unwind)]
pub fn is_recording(path: String) -> Result<bool> {
    std::fs::File::open(&path).and_then(holds_records).map_err(|error| failed(format!("{path}: {error}")))
}

struct Readings<'a> {
    sides: [Recordings; 2],
    done: f64,
    progress: Function<'a, f64, ()>,
}

impl Sides for Readings<'_> {
    fn read<S: Sink>(&mut self, side: usize, sink: S) -> std::result::Result<Reader<S>, String> {
        let reader = self.sides[side].read(sink, &mut |share| _ = self.progress.call((self.done + share) / 4.0));
        self.done += 1.0;
        reader
    }
}

#[napi(catch_unwind)]
pub fn compare(
    before: Vec<String>,
    after: Vec<String>,
    progress: Function<f64, ()>,
    criteria: Option<String>,
) -> Result<String> {
    let list =
        |paths: Vec<String>| Recordings::list(&Vec::from_iter(paths.into_iter().map(PathBuf::from)))?.rereadable();
    let criteria = criteria.as_deref().map(from_json).transpose()?.unwrap_or_default();
    let sides = [list(before).map_err(failed)?, list(after).map_err(failed)?];
    let compared = crate::compare::compare(&mut Readings { sides, done: 0.0, progress }, &criteria);
    let Compared { comparison, sides } = compared.map_err(failed)?;
    let [before, after] = sides.each_ref().map(|(merge, skipped)| Report::new(merge, skipped));
    to_json(&json!({ "comparison": comparison, "before": before, "after": after }))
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
