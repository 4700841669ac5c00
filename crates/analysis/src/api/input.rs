//! What is to be read, as lib/cli/recordings.js gives it.

use napi::bindgen_prelude::Buffer;
use napi::{Either, Result};
use napi_derive::napi;

use super::from_json;
use crate::recording::paths::Source;
use crate::recording::selection::Selection;

#[napi(object, object_to_js = false)]
pub struct Download {
    pub url: String,
    pub bytes: Buffer,
}

#[napi(object, object_to_js = false)]
pub struct Input {
    pub sources: Vec<Either<String, Download>>,
    pub selection: String,
}

impl Input {
    pub fn parse(self) -> Result<(Vec<Source>, Selection)> {
        let source = |source| match source {
            Either::<String, _>::A(path) => Source::Path(path.into()),
            Either::B(Download { url, bytes }) => Source::Download { url, bytes: bytes[..].into() },
        };
        Ok((self.sources.into_iter().map(source).collect(), from_json(&self.selection)?))
    }
}
