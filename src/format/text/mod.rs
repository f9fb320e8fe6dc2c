//! What JSON and tables share: decoding, parsing in parallel, guessing a dtype, and nested output.

mod chunks;
mod guess;
mod nested;

use std::sync::Arc;

pub use chunks::{Chunk, LONGEST_WORD, parse_chunks};
pub(crate) use guess::with_decimal;
pub use guess::{Attempt, Parsed, Target, read_value};
pub use nested::{Punctuation, write_nested};

use super::bytes::Bytes;
use crate::engine::{Engine, Scratch, Storage};
use crate::error::{Error, Result, error};

/// UTF-8 that can be read in any order, since a dtype may be known only once all of it has been
/// seen.
#[derive(Clone)]
pub struct Text {
    pub name: Arc<str>,
    pub bytes: Arc<Storage>,
}

impl Text {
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
        Ok(Self {
            name: name.into(),
            bytes: storage.into(),
        })
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The offset of the first byte from `start` on that `stop` accepts, or the length of the text.
    pub fn find(&self, mut start: usize, mut stop: impl FnMut(u8) -> bool) -> Result<usize> {
        let mut step = 64;
        while start < self.len() {
            if let Some(at) = self
                .bytes
                .read_vec(start..start + step)?
                .into_iter()
                .position(&mut stop)
            {
                return Ok(start + at);
            }
            (start, step) = (start + step, (step * 4).min(64 << 10));
        }
        Ok(self.len())
    }

    /// The line and column of an offset, counted from 1. A line ends in LF, CRLF or CR.
    pub fn locate(&self, offset: usize) -> (usize, usize) {
        let (mut line, mut column, mut previous, mut left) = (1, 1, 0, offset);
        // An error is already being reported, so one more in finding its place can go unsaid.
        let _ = self.find(0, |byte| {
            match byte {
                _ if left == 0 => return true,
                b'\n' if previous == b'\r' => {}
                b'\n' | b'\r' => (line, column) = (line + 1, 1),
                _ => column += 1,
            }
            (previous, left) = (byte, left - 1);
            false
        });
        (line, column)
    }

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
