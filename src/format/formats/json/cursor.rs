//! Stepping through the parts of a JSON text that are not arrays of numbers.

use serde::de::DeserializeOwned;

use super::tokens::ends_word;
use crate::error::{Error, Result};
use crate::format::text::{LONGEST_WORD, Scanner, Text};
use crate::phrases::quoted;

/// A position in a JSON text. Each method that looks for something skips white space first.
pub struct JsonCursor<'a> {
    pub text: &'a Text,
    scanner: Scanner<'a>,
}

impl<'a> JsonCursor<'a> {
    /// Starts at the offset `at`.
    pub fn new(text: &'a Text, at: usize) -> Self {
        let scanner = Scanner::new(&text.bytes, at);
        Self { text, scanner }
    }

    /// The offset of the next byte.
    pub fn at(&self) -> usize {
        self.scanner.at
    }

    /// Goes to any offset, forwards or back.
    pub fn move_to(&mut self, at: usize) {
        self.scanner.at = at;
    }

    /// An error that gives the line and column of the cursor.
    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        self.text.error_at(self.at(), problem)
    }

    /// Skips white space, and gives the byte after it without consuming that.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        self.scanner.peek_word()
    }

    /// Consumes `byte` if it comes next, and says whether it did.
    pub fn take(&mut self, byte: u8) -> Result<bool> {
        let found = self.peek()? == Some(byte);
        self.scanner.at += usize::from(found);
        Ok(found)
    }

    /// Consumes `byte`, which must come next.
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.take(byte)? {
            return Ok(());
        }
        let cut = match self.peek()? {
            None => "the text is cut short: ",
            Some(_) => "",
        };
        Err(self.error(format_args!("{cut}expected '{}'", char::from(byte))))
    }

    /// Passes over one value, minding only brackets and quotes.
    pub fn skip_value(&mut self) -> Result<()> {
        let (mut depth, mut in_string, mut escaped, mut closed) = (0usize, false, false, false);
        self.scanner.advance_to(|byte| {
            match byte {
                _ if closed => return true,
                _ if escaped => escaped = false,
                b'\\' if in_string => escaped = true,
                b'"' => (in_string, closed) = (!in_string, in_string && depth == 0),
                _ if in_string => {}
                b'[' | b'{' => depth += 1,
                b']' | b'}' if depth > 0 => (depth, closed) = (depth - 1, depth == 1),
                _ => return depth == 0 && ends_word(byte),
            }
            false
        })?;
        Ok(())
    }

    /// Passes over the next value, and gives its text, cut to [`LONGEST_WORD`] bytes.
    pub fn source(&mut self) -> Result<Vec<u8>> {
        self.peek()?;
        let start = self.at();
        self.skip_value()?;
        (self.scanner).bytes(start..self.at().min(start + LONGEST_WORD))
    }

    /// Parses the next value, which must be short. `expected` describes it for the error.
    pub fn small<T: DeserializeOwned>(&mut self, expected: &str) -> Result<T> {
        self.peek()?;
        let (start, source) = (self.at(), self.source()?);
        serde_json::from_slice(&source).map_err(|_| {
            let problem = format!("expected {expected}, found {}", quoted(&source));
            self.text.error_at(start, problem)
        })
    }
}
