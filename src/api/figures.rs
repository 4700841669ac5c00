//! Reading the figures.

use std::sync::Arc;

use napi::Result;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use super::packed::Pack;
use super::{NAMED_STACKS, failed, from_json, naming_stacks, to_json, with_monitor};
use crate::export::export;
use crate::model::paths;
use crate::model::snapshot::{Snapshot, Span};
use crate::model::{from_ms, to_ms};

/// A `Float64Array`. `#[napi]` would take the type for a class if it were spelled out.
type Row<'a> = &'a mut [f64];

fn write_metrics(span: Span, row: Row) {
    let mut numbers = Vec::with_capacity(row.len());
    naming_stacks(|name| span.metrics_with_stacks_as(name)).pack(&mut numbers);
    row[..numbers.len()].copy_from_slice(&numbers);
}

#[napi(catch_unwind)]
pub fn metrics(row: Row, window_ms: Option<f64>) -> Result<()> {
    let history = with_monitor(|monitor| monitor.history())?;
    let span = window_ms.map_or_else(|| history.newest.whole(), |window_ms| history.window(from_ms(window_ms)));
    write_metrics(span, row);
    Ok(())
}

#[napi(catch_unwind)]
pub fn cumulative(bounds: String) -> Result<String> {
    to_json(&export(with_monitor(|monitor| monitor.history())?.newest.whole(), &from_json(&bounds)?))
}

#[napi(catch_unwind)]
pub fn numeric_paths() -> Vec<String> {
    paths::numeric_paths()
}

/// A place in time, from which `advance` reads.
#[napi(catch_unwind)]
pub fn cursor() -> Result<External<Arc<Snapshot>>> {
    with_monitor(|monitor| External::new(Arc::clone(&monitor.history().newest)))
}

#[napi(catch_unwind)]
pub fn advance(row: Row, cursor: &mut External<Arc<Snapshot>>) -> Result<()> {
    let history = with_monitor(|monitor| monitor.history())?;
    let older = std::mem::replace(&mut **cursor, Arc::clone(&history.newest));
    write_metrics(history.newest.since(&older), row);
    Ok(())
}

#[napi(catch_unwind)]
pub fn refresh() -> Result<bool> {
    with_monitor(|monitor| monitor.refresh())
}

#[napi(catch_unwind)]
pub fn busy_for_ms() -> Result<Option<f64>> {
    with_monitor(|monitor| monitor.busy_for().map(to_ms))
}

/// The frames of a stack that the last answer named.
#[napi(catch_unwind)]
pub fn stack(id: f64) -> Result<String> {
    // The last bit of an id says whether the stack was mapped, which it may have been since.
    let found = NAMED_STACKS.with_borrow(|named| named.iter().find(|stack| stack.id() / 2 == id as u64 / 2).cloned());
    to_json(&found.ok_or_else(|| failed("the last answer named no such stack"))?)
}
