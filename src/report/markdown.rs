//! The Markdown report of `diff` and `check`: a table for a pull request, appended to a file.
//!
//! Whatever may come from an input stands in a code span, where it is neither markup, a link nor a mention.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use super::report_path::check_report_path;
use crate::error::{About, Result};
use crate::phrases::shown;

/// GitHub shows no summary of over 1 MiB.
const MOST_ROWS: usize = 1000;

/// A table that is appended to its file with one write, so that several commands can share the file.
pub struct Markdown {
    subject: String,
    file: File,
    command: String,
    failures: Vec<String>,
    passes: Vec<String>,
    /// The rows that there have been, which may be more than are kept.
    rows: usize,
    closing: String,
}

/// Text as a code span that can stand in a cell.
fn code(text: &str) -> String {
    // Parsers differ on whether a backslash before an escaped bar undoes the escape.
    let text = shown(text).replace("\\|", "\\ |").replace('|', "\\|");
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = (
        "`".repeat(longest_run + 1),
        if longest_run > 0 { " " } else { "" },
    );
    match text.is_empty() {
        true => text,
        false => format!("{fence}{space}{text}{space}{fence}"),
    }
}

impl Markdown {
    /// Opens the file for appending. Fails at once, before any long work, if `path` cannot be written or
    /// holds an array.
    pub fn open(path: &Path, command: &str) -> Result<Self> {
        let subject = format!("--markdown {}", shown(&path.to_string_lossy()));
        let is_text = |start: &str| !start.contains(['\0', '\u{fffd}']);
        check_report_path("--markdown", path, "summary.md", is_text)?;
        Ok(Self {
            file: File::options()
                .append(true)
                .create(true)
                .open(path)
                .about(&subject)?,
            subject,
            command: command.into(),
            failures: Vec::new(),
            passes: Vec::new(),
            rows: 0,
            closing: String::new(),
        })
    }

    /// Adds the row of one tensor. `failure` is the word for how it failed, if it did.
    pub fn add(&mut self, name: &str, failure: Option<&'static str>, details: &str) {
        let (rows, status) = match failure {
            Some(word) => (&mut self.failures, format!("**{word}**")),
            None => (&mut self.passes, "ok".into()),
        };
        rows.extend(
            (rows.len() < MOST_ROWS)
                .then(|| format!("| {status} | {} | {} |\n", code(name), code(details))),
        );
        self.rows += 1;
    }

    /// Sets the count that heads the table.
    pub fn conclude(&mut self, counts: &str) {
        self.closing = format!(": {counts}");
    }

    /// Appends the table, with the failures first.
    pub fn write(mut self) -> Result<()> {
        let is_first = self.file.seek(SeekFrom::End(0)).unwrap_or(0) == 0;
        let mut text = format!(
            "{}**tensor {}**{}\n\n",
            if is_first { "" } else { "\n\n" },
            self.command,
            self.closing
        );
        if self.rows > 0 {
            text += "| result | tensor | details |\n| --- | --- | --- |\n";
            text.extend(self.failures.into_iter().chain(self.passes).take(MOST_ROWS));
        }
        if self.rows > MOST_ROWS {
            text += &format!("\nThese are the first {MOST_ROWS} of {} rows.\n", self.rows);
        }
        self.file.write_all(text.as_bytes()).about(&self.subject)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_name_can_leave_its_span_or_its_cell() {
        assert_eq!(super::code("a|b"), r"`a\|b`");
        assert_eq!(super::code("``<b>\n\\|"), r"``` ``<b>\n\ \| ```");
    }
}
