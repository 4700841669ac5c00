//! Reading the figures.

use std::cell::RefCell;
use std::sync::Arc;

use napi::Result;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use super::{failed, from_json, to_json, with_monitor};
use crate::export::export;
use crate::model::incident::Stall;
use crate::model::metrics::Figures;
use crate::model::snapshot::{Snapshot, Span};
use crate::model::stack::Stack;
use crate::model::table::Lists;
use crate::model::{from_ms, to_ms};

/// A `Float64Array`. `#[napi]` would take the type for a class if it were spelled out.
type Row<'a> = &'a mut [f64];

thread_local! {
    /// What the last answer named by id, until JavaScript has fetched those it lacks.
    static NAMED_STACKS: RefCell<Vec<Arc<Stack>>> = const { RefCell::new(Vec::new()) };
    static NAMED_STALLS: RefCell<Vec<(u64, Arc<Stall>)>> = const { RefCell::new(Vec::new()) };
}

/// It changes as the stall's request becomes known.
fn stall_id((number, stall): &(u64, Arc<Stall>)) -> u64 {
    [&stall.route, &stall.request_id, &stall.trace_id]
        .iter()
        .fold(*number, |id, text| id * 2 + u64::from(text.is_some()))
}

/// Fills the row, and gives the lists as JSON. Printing and parsing the numbers too, or the stalls and stacks
/// at every read, would cost the loop thread more than working them out does.
fn write_metrics(span: Span, row: Row) -> Result<String> {
    row.copy_from_slice(&Figures::of(span).0);
    NAMED_STACKS.with_borrow_mut(Vec::clear);
    NAMED_STALLS.with_borrow_mut(Vec::clear);
    let name_stack = |stack: &Arc<Stack>| {
        NAMED_STACKS.with_borrow_mut(|named| named.push(Arc::clone(stack)));
        stack.id()
    };
    let name_stall = |numbered: &(u64, Arc<Stall>)| {
        NAMED_STALLS.with_borrow_mut(|named| named.push(numbered.clone()));
        (stall_id(numbered), numbered.1.stack.as_ref().map(name_stack))
    };
    to_json(&Lists::of(span, name_stall, name_stack))
}

#[napi(catch_unwind)]
pub fn metrics(row: Row, window_ms: Option<f64>) -> Result<String> {
    let history = with_monitor(|monitor| monitor.catch_up())?;
    let span = window_ms.map_or_else(|| history.newest.whole(), |window_ms| history.window(from_ms(window_ms)));
    write_metrics(span, row)
}

#[napi(catch_unwind)]
pub fn cumulative(bounds: String) -> Result<String> {
    let newest = &with_monitor(|monitor| monitor.catch_up())?.newest;
    to_json(&export(newest.whole(), std::slice::from_ref(newest), &from_json(&bounds)?))
}

/// A place in time, from which `advance` reads.
#[napi(catch_unwind)]
pub fn cursor() -> Result<External<Arc<Snapshot>>> {
    with_monitor(|monitor| External::new(Arc::clone(&monitor.catch_up().newest)))
}

#[napi(catch_unwind)]
pub fn advance(row: Row, cursor: &mut External<Arc<Snapshot>>) -> Result<String> {
    let history = with_monitor(|monitor| monitor.catch_up())?;
    let older = std::mem::replace(&mut **cursor, Arc::clone(&history.newest));
    write_metrics(history.newest.since(&older), row)
}

#[napi(catch_unwind)]
pub fn refresh() -> Result<bool> {
    with_monitor(|monitor| {
        monitor.attachment().read_heap();
        monitor.refresh()
    })
}

#[napi(catch_unwind)]
pub fn busy_for_ms() -> Result<Option<f64>> {
    with_monitor(|monitor| monitor.busy_for().map(to_ms))
}

/// A stall that the last answer named, without its stack.
#[napi(catch_unwind)]
pub fn stall(id: f64) -> Result<String> {
    let found =
        NAMED_STALLS.with_borrow(|named| named.iter().find(|numbered| stall_id(numbered) == id as u64).cloned());
    to_json(&found.ok_or_else(|| failed("the last answer named no such stall"))?.1.with_stack_as(|_| ()))
}

/// The frames of a stack that the last answer named.
#[napi(catch_unwind)]
pub fn stack(id: f64) -> Result<String> {
    // The last bit of an id says whether the stack was mapped, which it may have been since.
    let found = NAMED_STACKS.with_borrow(|named| named.iter().find(|stack| stack.id() / 2 == id as u64 / 2).cloned());
    to_json(&found.ok_or_else(|| failed("the last answer named no such stack"))?)
}
