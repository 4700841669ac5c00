//! Reading recordings.

use std::path::PathBuf;

use napi::Result;
use napi::bindgen_prelude::Function;
use napi_derive::napi;
use serde_json::json;

use super::input::Input;
use super::{failed, from_json, to_json};
use crate::compare::{Compared, Sides};
use crate::model::metrics::Figures;
use crate::model::route_figures::typical_route_figure;
use crate::recording::merge::Merge;
use crate::recording::paths::{Recordings, read_paths, read_selection};
use crate::recording::read::{Reader, Sink, holds_records};
use crate::recording::report::Report;

fn read(paths: Vec<String>, mut progress: impl FnMut(f64)) -> Result<Reader> {
    read_paths(&paths.into_iter().map(PathBuf::from).collect::<Vec<_>>(), &mut progress).map_err(failed)
}

#[napi(catch_unwind)]
pub fn report(input: Input, progress: Function<f64, ()>, with_detail: bool) -> Result<String> {
    let ((sources, selection), merge) = (input.parse()?, Merge::new(with_detail));
    let mut reader =
        read_selection(sources, &selection, merge, &mut |share| _ = progress.call(share)).map_err(failed)?;
    let detail = reader.merge.detail.take();
    to_json(&Report::of(&reader).with_detail(detail, &reader.merge))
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
        reader.and_then(|reader| reader.filter.why_none_in_range().map_or(Ok(reader), Err))
    }
}

fn side(input: Input, earlier: Option<&Recordings>) -> Result<Recordings> {
    let (sources, selection) = input.parse()?;
    let listed = Recordings::list(sources).and_then(|listed| listed.rereadable(earlier));
    listed.and_then(|listed| listed.select(&selection, &mut |_| {})).map_err(failed)
}

#[napi(catch_unwind)]
pub fn compare(before: Input, after: Input, progress: Function<f64, ()>, criteria: Option<String>) -> Result<String> {
    let criteria = criteria.as_deref().map(from_json).transpose()?.unwrap_or_default();
    let before = side(before, None)?;
    let after = side(after, Some(&before))?;
    let sides = [before, after];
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
