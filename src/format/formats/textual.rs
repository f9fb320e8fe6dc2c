//! From text to what it holds: telling JSON, a printed array and a table apart.
//!
//! Where the first lines leave it open, whatever is JSON is read as JSON, and the other reading is
//! tried only if that fails.

use std::path::Path;

use super::json::{self, Lines, printed};
use super::table;
use crate::dtype::Spelling;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::files::names::{has_extension, without_gz};
use crate::format::input::incoming::Incoming;
use crate::format::text::Text;
use crate::format::text::table_options::TableOptions;
use crate::format::{Contents, Entry};
use crate::labels::Array;

const HEAD: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reading {
    Json(Lines),
    Printed,
    Table,
    /// Brackets, but no commas so far.
    JsonOrPrinted,
    /// Several lines, with one number in the first.
    JsonOrTable,
}

/// Reads a file as JSON. Several top-level values are stacked.
pub fn read_json(engine: &Engine, file: Incoming) -> Result<Contents> {
    read(engine, file, Some(Reading::Json(Lines::IfSeveral)))
}

/// Reads a file as JSON Lines, in which even one value is stacked.
pub fn read_json_lines(engine: &Engine, file: Incoming) -> Result<Contents> {
    read(engine, file, Some(Reading::Json(Lines::Always)))
}

/// Reads a file as a table, whatever it begins with.
pub fn read_table(engine: &Engine, file: Incoming) -> Result<Contents> {
    read(engine, file, Some(Reading::Table))
}

/// Reads a file as JSON, a printed array or a table, by how it begins.
pub fn read_any(engine: &Engine, file: Incoming) -> Result<Contents> {
    read(engine, file, None)
}

fn read(engine: &Engine, file: Incoming, known: Option<Reading>) -> Result<Contents> {
    let Incoming {
        name,
        location,
        bytes,
        options,
    } = file;
    let text = Text::decode(engine, name, bytes)?;
    let head = text.bytes.read_vec(0..HEAD)?;
    let reading = known.unwrap_or_else(|| {
        guess(
            without_gz(location.path()),
            head.trim_ascii_start(),
            &options.table,
        )
    });
    match reading {
        Reading::Table | Reading::JsonOrTable => options.record_table(),
        _ => options.record_other(engine, name),
    }
    let single = |array: Array| Contents::Single(Entry::Array(array));
    let as_json = |lines| json::read(engine, &text, lines, options.read_as);
    let as_printed = || printed::read(engine, &text, options.read_as).map(|it| single(it.into()));
    let as_table = || table::read(engine, &text, options).map(single);
    match reading {
        Reading::Json(lines) => as_json(lines),
        Reading::Printed => as_printed(),
        Reading::Table => as_table(),
        Reading::JsonOrPrinted => as_json(Lines::IfSeveral).or_else(|_| as_printed()),
        Reading::JsonOrTable => as_json(Lines::IfSeveral)
            .inspect(|_| note_joined_rows(engine, name, &head))
            .or_else(|_| as_table()),
    }
}

fn lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = head.split(|&byte| byte == b'\n' || byte == b'\r');
    lines
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}

/// A count above a table makes it a valid series of JSON values.
fn note_joined_rows(engine: &Engine, name: &str, head: &[u8]) {
    if lines(head).any(|line| line.iter().any(u8::is_ascii_whitespace)) {
        engine.note(format!(
            "{name}: lines of unequal length are read as one list; \
             if the first is a header, give --skip-rows 1"
        ));
    }
}

/// Which kind of text begins like this.
fn guess(path: &Path, head: &[u8], options: &TableOptions) -> Reading {
    let is_value = |word: &[u8]| Spelling::of(word).is_some() || json::not_finite(word).is_some();
    let is_txt = has_extension(path, "txt");
    let is_section_title = || {
        let mut words = head.split(|byte| b"[],: \t\r\n".contains(byte));
        let first = words.find(|word| !word.is_empty());
        first.is_some_and(|word| {
            !is_value(word) && !json::is_printed_value(word) && !word.starts_with(b"{\"")
        })
    };
    let has_scalars = || memchr::memmem::find(head, b"np.").is_some() && !head.contains(&b'"');
    let mut lines = lines(head);
    match head.first() {
        _ if options.skip_rows > 0 => Reading::Table,
        Some(b'[') if is_txt && is_section_title() => Reading::Table,
        Some(b'[') if !head.iter().any(|byte| b",\"{".contains(byte)) || has_scalars() => {
            Reading::JsonOrPrinted
        }
        Some(b'[' | b'{') | None => Reading::Json(Lines::IfSeveral),
        _ if printed::is_call(head) || matches!(head.trim_ascii(), b"np.True_" | b"np.False_") => {
            Reading::Printed
        }
        _ if is_txt || *options != TableOptions::default() => Reading::Table,
        _ => match (lines.next().is_some_and(is_value), lines.next()) {
            (true, None) => Reading::Json(Lines::IfSeveral),
            (true, Some(_)) => Reading::JsonOrTable,
            (false, _) => Reading::Table,
        },
    }
}
