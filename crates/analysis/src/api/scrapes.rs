//! Judging what Prometheus has scraped.

use napi::Result;
use napi_derive::napi;

use super::{failed, from_json, to_json};
use crate::scraped::NAMES;

#[napi(catch_unwind)]
pub fn scraped_names() -> Vec<&'static str> {
    NAMES.to_vec()
}

#[napi(catch_unwind)]
pub fn compare_scrapes(scrapes: String, criteria: String) -> Result<String> {
    to_json(&crate::scraped::compare_scrapes(&from_json(&scrapes)?, from_json(&criteria)?).map_err(failed)?)
}
