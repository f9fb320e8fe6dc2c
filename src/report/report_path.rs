//! Keeping a report out of an input.
//!
//! Were PATH forgotten after `--junit` or `--markdown`, the option would take the name of an input, and
//! the report would destroy that file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Result, fail};
use crate::format::{Format, without_gz};
use crate::phrases::shown;

/// The bytes at the start of a file by which it is judged.
const JUDGED_BYTES: u64 = 512;

/// Fails if `path` has the extension of an array file, or holds something other than a report.
///
/// `example` is a good name, and a file with its extension is always taken. `is_report` is asked about the
/// start of any other that is not empty, in which bytes that are no UTF-8 stand as U+FFFD.
pub fn check_report_path(
    option: &str,
    path: &Path,
    example: &str,
    is_report: fn(&str) -> bool,
) -> Result<()> {
    let name = shown(&path.to_string_lossy()).into_owned();
    if let Some(format) = Format::of_input(without_gz(path)).or(Format::of_output(without_gz(path)))
    {
        fail!("{option} {name} names a {format} file; name one such as {example}");
    }
    let is_stream = path.starts_with("/dev/fd") || path.parent() == Some("/dev".as_ref());
    if is_stream || !path.is_file() || path.extension() == Path::new(example).extension() {
        return Ok(());
    }
    let mut start = Vec::new();
    // A file that cannot be read is no input.
    let _ = File::open(path).and_then(|file| file.take(JUDGED_BYTES).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    // The last character may have been cut.
    if !start.is_empty() && !is_report(start.strip_suffix('\u{fffd}').unwrap_or(&start)) {
        fail!("{option} {name} holds something other than a report; name a file such as {example}");
    }
    Ok(())
}
