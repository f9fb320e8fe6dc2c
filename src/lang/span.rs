//! Places in a script's text, and errors that point at them.

use unicode_width::UnicodeWidthStr;

use crate::error::Error;
use crate::phrases::is_hostile;

/// Characters that an excerpt shows on each side of the place.
const CONTEXT: usize = 50;

/// A range of bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TextSpan {
    pub start: usize,
    pub end: usize,
}

/// `line 2, column 7` for a byte of a text, or just the column if the text is one line.
pub fn position(text: &str, byte: usize) -> String {
    let earlier = &text[..byte];
    let line_start = earlier.rfind('\n').map_or(0, |at| at + 1);
    let column = earlier[line_start..].chars().count() + 1;
    let line = memchr::memchr_iter(b'\n', earlier.as_bytes()).count() + 1;
    match text.trim_end().contains('\n') {
        true => format!("line {line}, column {column}"),
        false => format!("column {column}"),
    }
}

impl TextSpan {
    /// From the start of `self` to the end of a later span.
    pub fn to(self, last: Self) -> Self {
        Self {
            end: last.end,
            ..self
        }
    }

    /// The error, followed by the line of `text` that holds the span, with carets under the span.
    pub fn mark(self, text: &str, error: Error) -> Error {
        let (earlier, later) = text.split_at(self.start);
        let before = earlier.rsplit('\n').next().unwrap_or_default();
        let after = later.lines().next().unwrap_or_default();
        let skipped = before.chars().count().saturating_sub(CONTEXT);
        let mut lead = match text.trim_end().contains('\n') {
            true => format!("line {}: ", earlier.matches('\n').count() + 1),
            false => String::new(),
        };
        lead += if skipped > 0 { "..." } else { "" };
        lead.extend(before.chars().skip(skipped));
        let mut rest: String = after.chars().take(CONTEXT).collect();
        let marked = rest.char_indices();
        let carets = marked.take_while(|&(at, _)| at < self.end - self.start);
        let carets = "^".repeat(carets.count().max(1));
        rest += if rest.len() < after.len() { "..." } else { "" };
        // One column for each character keeps the carets in their place.
        let line = format!("{lead}{rest}").replace(is_hostile, " ");
        let indent = " ".repeat(lead.replace(is_hostile, " ").width());
        let message = format!("{error}\n    {line}\n    {indent}{carets}");
        Error::new(error.kind(), message)
    }
}
