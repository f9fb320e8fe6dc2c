//! What the formats of text share: decoding, cells, parsing in parallel, guessing a dtype, and nested output.

pub mod cells;
mod chunks;
pub mod columns;
mod guess;
mod nested;
pub mod numbers;
mod scanner;
pub mod table_options;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use chunks::{LONGEST_WORD, Limit, TextChunk, parse_chunks};
pub use guess::{Attempt, ParseTarget, Parsed, WordParser, read_value};
pub use nested::{Punctuation, write_nested};
pub use scanner::Scanner;

use super::files::bytes::Bytes;
use crate::engine::Engine;
use crate::error::{Error, Result, error};
use crate::storage::{Scratch, Storage};

/// UTF-8 that can be read in any order, since a dtype may be known only once all of it has been
/// seen.
#[derive(Clone)]
pub struct Text {
    pub name: Arc<str>,
    pub bytes: Arc<Storage>,
    /// What its reader suggests after an error, worked out once for all members.
    pub advice: Arc<OnceLock<String>>,
    /// Counting lines goes on from here, so that an error in each member costs one pass in all.
    last_located: Arc<Mutex<LinePosition>>,
}

#[derive(Clone, Copy, Default)]
struct LinePosition {
    offset: usize,
    /// From 0, as is the column.
    line: usize,
    column: usize,
    is_after_return: bool,
}

impl Text {
    /// Takes bytes that are UTF-8 without a byte-order mark. `name` is for messages.
    pub fn new(name: &str, bytes: Storage) -> Self {
        Self {
            name: name.into(),
            bytes: bytes.into(),
            advice: Arc::default(),
            last_located: Arc::default(),
        }
    }

    /// Takes a file in UTF-8, or in UTF-16 if a byte-order mark says so. The mark is dropped.
    pub fn decode(engine: &Engine, name: &str, mut bytes: Bytes) -> Result<Self> {
        let storage = match bytes.peek(name, 3)?[..] {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Scratch::spool(
                engine,
                name,
                encoding_rs_io::DecodeReaderBytes::new(bytes.into_reader()),
            )?,
            [0xef, 0xbb, 0xbf] => bytes
                .skip(name, 3)
                .and_then(|()| bytes.into_storage(engine, name))?,
            _ => bytes.into_storage(engine, name)?,
        };
        Ok(Self::new(name, storage))
    }

    /// The same text under the name of one of its members.
    pub fn renamed(&self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self.clone()
        }
    }

    /// The text before `end`. Offsets stay as they are.
    pub fn up_to(&self, end: usize) -> Self {
        Self {
            bytes: self.bytes.part(0..end).into(),
            ..self.clone()
        }
    }

    /// The length in bytes.
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The line and column of an offset, counted from 1. A line ends in LF, CRLF or CR.
    pub fn locate(&self, offset: usize) -> (usize, usize) {
        let mut at = (self.last_located.lock()).unwrap_or_else(PoisonError::into_inner);
        if at.offset > offset {
            *at = LinePosition::default();
        }
        // An error is already being reported, so one more in finding its place can go unsaid.
        let _ = Scanner::new(&self.bytes, at.offset).advance_to(|byte| {
            match byte {
                _ if at.offset == offset => return true,
                b'\n' if at.is_after_return => {}
                b'\n' | b'\r' => (at.line, at.column) = (at.line + 1, 0),
                _ => at.column += 1,
            }
            (at.offset, at.is_after_return) = (at.offset + 1, byte == b'\r');
            false
        });
        (at.line + 1, at.column + 1)
    }

    /// An error that names the text, and the line and column of an offset.
    pub fn error_at(&self, offset: usize, problem: impl std::fmt::Display) -> Error {
        let problem = problem.to_string();
        // A literal of one word is its own name.
        if problem.starts_with(&*self.name) {
            return error!("{problem}");
        }
        let (line, column) = self.locate(offset);
        error!("{}: {problem} (line {line}, column {column})", self.name)
    }
}
