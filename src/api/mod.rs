//! The Node-API surface, which lib/ alone calls. Results cross as JSON text or as a row of numbers,
//! both faster than building objects through Node-API. lib/native/index.d.ts describes each function.

// Test builds register no exports.
#![cfg_attr(test, allow(dead_code))]

mod control;
mod figures;
mod pools;
mod profiles;
mod requests;

use std::cell::RefCell;

use napi::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::monitor::Monitor;

thread_local! {
    static MONITOR: RefCell<Option<Monitor>> = const { RefCell::new(None) };
}

fn with_monitor<T>(action: impl FnOnce(&mut Monitor) -> T) -> Result<T> {
    MONITOR.with_borrow_mut(|monitor| monitor.as_mut().map(action)).ok_or_else(|| failed("no monitor is attached"))
}

fn failed(reason: impl ToString) -> Error {
    Error::from_reason(reason.to_string())
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(failed)
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(failed)
}
