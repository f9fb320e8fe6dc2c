//! From text to what it holds: telling JSON from a table, and handing it to that reader.

use std::path::Path;

use super::bytes::Bytes;
use super::{Contents, Entry, Format, ReadOptions, json, table, text};
use crate::dtype::Spelling;
use crate::engine::Engine;
use crate::error::Result;

/// `format` is what the extension or `--from` says. `path` is only looked at for its extension.
pub(super) fn read(
    engine: &Engine,
    name: &str,
    path: &Path,
    bytes: Bytes,
    format: Option<Format>,
    options: &ReadOptions,
) -> Result<Contents> {
    let text = text::Text::decode(engine, name, bytes)?;
    let skipping = (options.skip_rows > 0).then_some(Format::Txt);
    match format.or(skipping).map_or_else(
        || {
            text.bytes
                .read_vec(0..4096)
                .map(|head| text_format(path, &head))
        },
        Ok,
    )? {
        Format::Json | Format::TypedJson => {
            json::read(engine, &text, json::Lines::IfSeveral, options.read_as)
        }
        Format::JsonLines => json::read(engine, &text, json::Lines::Always, options.read_as),
        _ => table::read(engine, &text, options.skip_rows, options.read_as)
            .map(|value| Contents::Single(Entry::Value(value))),
    }
}

/// Which kind of text begins like this.
fn text_format(path: &Path, head: &[u8]) -> Format {
    let head = head.trim_ascii_start();
    let first_line = head
        .split(|&byte| byte == b'\n' || byte == b'\r')
        .next()
        .unwrap_or_default()
        .trim_ascii();
    let is_json_value =
        |word: &[u8]| Spelling::of(word).is_some() || json::not_finite(word).is_some();
    let first_word = |text: &[u8]| {
        text.split(|byte| b"[],: \t\r\n".contains(byte))
            .find(|word| !word.is_empty())
            .map(<[u8]>::to_vec)
    };
    match (head.first(), Format::of_path(path)) {
        (Some(b'['), Some(Format::Txt))
            if first_word(head).is_some_and(|word| !is_json_value(&word)) =>
        {
            Format::Txt
        }
        (Some(b'[' | b'{'), _) => Format::Json,
        (None, _) => Format::Json,
        (_, None) if is_json_value(first_line) => Format::Json,
        _ => Format::Txt,
    }
}
