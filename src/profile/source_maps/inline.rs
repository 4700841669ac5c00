//! The maps of scripts that were compiled as they loaded, as by tsx. They are in no file, so their
//! text is kept from the moment that V8 announces the script.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// Beyond this, later scripts keep their generated positions.
const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Kept {
    urls: HashMap<Arc<str>, Arc<str>>,
    bytes: usize,
}

static KEPT: LazyLock<Mutex<Kept>> = LazyLock::new(Mutex::default);

pub fn keep_inline(script: Arc<str>, url: String) {
    // Packages are not compiled as they load, so their maps can be read from their files.
    if script.contains("/node_modules/") {
        return;
    }
    let kept = &mut *KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    kept.bytes -= kept.urls.remove(&script).map_or(0, |old| old.len() + script.len());
    if kept.bytes + url.len() + script.len() <= MOST_BYTES {
        kept.bytes += url.len() + script.len();
        kept.urls.insert(script, url.into());
    }
}

pub(super) fn find(script: &str) -> Option<Arc<str>> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner).urls.get(script).cloned()
}
