//! Finds, reads and applies one script's source map.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::{memchr2_iter, memmem};
use sourcemap::{DecodedMap, RawToken, SourceMap};
use url::Url;

use super::names::Definitions;
use crate::model::stack::{Frame, Site};

/// For a script and for its map alike.
const LARGEST_FILE: u64 = 64 << 20;
/// A mapping takes two bytes in a file and 28 in memory, so a file's size alone is no bound.
const MOST_MAPPINGS: usize = 3_000_000;
const LONGEST_PLAIN_LINE: u32 = 200;
const COMMENT: &str = "//# sourceMappingURL=";

pub struct Map {
    decoded: SourceMap,
    /// What the map's sources are relative to.
    base: Url,
    definitions: Definitions,
}

/// Only a regular file: opening a pipe would block, and a device may never end.
fn read(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    crate::files::read(path).ok()
}

/// The last comment counts, as it does for V8. Earlier ones may be text, or left over from a bundle's parts.
fn url_in(script: &[u8]) -> Option<&str> {
    let rest = &script[memmem::rfind(script, COMMENT.as_bytes())? + COMMENT.len()..];
    str::from_utf8(rest.split(u8::is_ascii_whitespace).next()?).ok()
}

impl Map {
    /// `script` is V8's name for it: a path, or the URL of an ES module.
    pub fn of_script(script: &str, inline_url: Option<&str>) -> Option<Self> {
        let location = Url::from_file_path(script).or_else(|()| Url::parse(script)).ok()?;
        let text = location.to_file_path().ok().and_then(|path| read(&path)).unwrap_or_default();
        let url = inline_url.or_else(|| url_in(&text))?;
        let mut map = Self::at(url, location)?;
        // The file is not the text that ran if it was compiled as it loaded.
        if url_in(&text) == Some(url) {
            map.definitions = Definitions::find(&map.decoded, &String::from_utf8_lossy(&text));
        }
        Some(map)
    }

    fn at(url: &str, script: Url) -> Option<Self> {
        match url.strip_prefix("data:") {
            Some(inline) => Self::decode(&STANDARD.decode(inline.split_once(";base64,")?.1).ok()?, script),
            None => {
                let location = script.join(url).ok()?;
                Self::decode(&read(&location.to_file_path().ok()?)?, location)
            }
        }
    }

    pub(super) fn decode(json: &[u8], base: Url) -> Option<Self> {
        (memchr2_iter(b',', b';', json).count() <= MOST_MAPPINGS).then_some(())?;
        let mut decoded =
            match sourcemap::decode_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)).ok()? {
                DecodedMap::Regular(map) => map,
                DecodedMap::Index(sections) => sections.flatten().ok()?,
                DecodedMap::Hermes(_) => return None,
            };
        (0..decoded.get_source_count()).for_each(|source| decoded.set_source_contents(source, None));
        Some(Self { decoded, base, definitions: Definitions::default() })
    }

    /// Roughly, in bytes.
    pub fn size(&self) -> usize {
        let texts = self.decoded.names().chain(self.decoded.sources()).map(|text| text.len() + 48);
        self.decoded.get_token_count() as usize * size_of::<RawToken>() + texts.sum::<usize>() + self.definitions.size()
    }

    /// `None` where the map has nothing for the frame's line.
    pub fn original(&self, site: &Site) -> Option<Frame> {
        let frame = &site.generated;
        let line = frame.line.checked_sub(1)?;
        let on_line = |column| self.decoded.lookup_token(line, column).filter(|token| token.get_dst_line() == line);
        let token = match frame.column.checked_sub(1) {
            Some(column) => on_line(column)?,
            // With no column, only a line of unminified code is in one place.
            None => on_line(u32::MAX).filter(|last| last.get_dst_col() < LONGEST_PLAIN_LINE)?,
        };
        let place = if site.start.1 > 0 { site.start } else { (frame.line, frame.column) };
        let name = self.definitions.original(&frame.function, place);
        // A damaged map can add up to a negative position, which the decoder wraps around.
        let position = |zero_based: u32| (zero_based < i32::MAX as u32).then(|| zero_based + 1);
        let source = self.base.join(token.get_source().filter(|source| !source.is_empty())?).ok()?;
        Some(Frame {
            function: name
                .and_then(|name| self.decoded.get_name(name))
                .map_or_else(|| frame.function.clone(), Into::into),
            file: match source.to_file_path() {
                Ok(path) if source.scheme() == "file" => path.to_string_lossy().into(),
                _ => source.as_str().into(),
            },
            line: position(token.get_src_line())?,
            column: position(token.get_src_col())? * u32::from(frame.column > 0),
        })
    }
}
