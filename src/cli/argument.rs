//! Arguments that stand for tensors: which are literals, and which are paths.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::dtype::Spelling;
use crate::format::{Format, without_gz};

/// An INPUT: a path, `-`, `PATH:NAME` or a JSON array.
#[derive(Debug, Clone)]
pub struct InputArg(pub OsString);

/// An operand: an INPUT, or a number or a bare list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operand(pub OsString);

impl From<OsString> for InputArg {
    fn from(word: OsString) -> Self {
        Self(word)
    }
}

impl From<OsString> for Operand {
    fn from(word: OsString) -> Self {
        Self(word)
    }
}

/// The word as text, if it is a JSON array. An unclosed array counts too, so that its error speaks of the
/// bracket, unless it is a file's name.
fn json_array(word: &OsStr) -> Option<&str> {
    word.to_str()
        .map(str::trim)
        .filter(|text| text.starts_with('[') && (text.ends_with(']') || !Path::new(word).exists()))
}

/// A number, or several with commas, as JSON.
fn bare_numbers(word: &OsStr) -> Option<String> {
    let text = word.to_str()?.trim();
    let items = text.strip_suffix(',').unwrap_or(text);
    let all_numbers = items
        .split(',')
        .all(|item| Spelling::of(item.trim().as_bytes()).is_some());
    all_numbers.then(|| {
        if text.contains(',') {
            format!("[{items}]")
        } else {
            text.into()
        }
    })
}

impl InputArg {
    /// The argument `-`.
    pub fn standard_input() -> Self {
        Self("-".into())
    }

    /// The JSON text of an argument that is an array and no path.
    pub fn literal(&self) -> Option<&str> {
        json_array(&self.0)
    }

    /// Whether the argument names no file, and would have been a literal as an operand: `0` or `0,1`.
    pub fn is_stray_number(&self) -> bool {
        bare_numbers(&self.0).is_some() && !Path::new(&self.0).exists()
    }
}

impl Operand {
    /// The JSON text of an operand that is no path. A bare list gets its brackets: `0,2` gives `[0,2]`.
    pub fn literal(&self) -> Option<String> {
        json_array(&self.0)
            .map(String::from)
            .or_else(|| bare_numbers(&self.0))
    }

    /// Whether the operand names no file, and could name a coordinate or a member: `time.month`.
    pub fn may_be_label(&self) -> bool {
        let (text, path) = (self.0.to_string_lossy(), Path::new(&self.0));
        text.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && !text.contains([':', '/'])
            && self.literal().is_none()
            && !path.exists()
            && Format::of_input(without_gz(path)).is_none()
    }

    /// Whether the operand names no file, and looks like arithmetic or a slice: `1/255`, `2**8`, `0:2`.
    pub fn is_stray_expression(&self) -> bool {
        let text = self.0.to_string_lossy();
        let names_file = text
            .split(':')
            .next()
            .is_some_and(|path| path == "-" || Path::new(path).exists());
        !names_file
            && !Path::new(&self.0).exists()
            && text.chars().all(|c| "0123456789.,:+-*/^()ej ".contains(c))
    }
}
