//! The Node-API surface, which lib/ alone calls. lib/native/analysis.d.ts describes each function.

// Test builds register no exports.
#![cfg_attr(test, allow(dead_code))]

mod input;
mod profiles;
mod recordings;
mod scrapes;
mod top;

use napi::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn failed(reason: impl ToString) -> Error {
    Error::from_reason(reason.to_string())
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(failed)
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(failed)
}
