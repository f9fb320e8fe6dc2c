//! Reading a binary header field by field.
//!
//! No length that a file claims is allocated before the file is known to have that many bytes.

use std::io::{BufRead, BufReader, Read};

use crate::error::{Error, Result, error};
use crate::storage::{Storage, StorageReader};

/// A position in a file, from which fields are read in order. Any read beyond the end is an error.
pub struct Fields<'a> {
    name: &'a str,
    reader: BufReader<StorageReader>,
    position: usize,
    len: usize,
}

impl<'a> Fields<'a> {
    /// Starts at the first byte. `name` is the file's, for messages.
    pub fn new(name: &'a str, storage: &Storage) -> Self {
        Self {
            name,
            reader: BufReader::with_capacity(storage.len().min(8 << 10), storage.reader()),
            position: 0,
            len: storage.len(),
        }
    }

    /// The file's name in messages.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The offset of the next byte.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The bytes between the position and the end of the file.
    pub fn remaining(&self) -> usize {
        self.len - self.position
    }

    /// The error for a header that breaks a rule just before the position.
    pub fn damaged(&self, problem: &str) -> Error {
        error!(
            Damaged,
            "{} is damaged near byte {}: {problem}", self.name, self.position
        )
    }

    /// Gives `count`, if so many things of at least `bytes` each can follow, and fails otherwise.
    pub fn check_room(&self, count: u64, bytes: usize) -> Result<usize> {
        match (count as usize).checked_mul(bytes) {
            Some(needed) if needed <= self.remaining() => Ok(count as usize),
            _ => Err(error!(
                Damaged,
                "{} is cut short or damaged: what begins at byte {} does not fit its {} bytes",
                self.name,
                self.position,
                self.len
            )),
        }
    }

    /// The next `N` bytes.
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.position += self.check_room(N as u64, 1)?;
        self.reader.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The next byte.
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.array::<1>()?[0])
    }

    /// A little-endian number of `N` bytes, up to eight.
    pub fn number<const N: usize>(&mut self) -> Result<u64> {
        let bytes = self.array::<N>()?.into_iter().rev();
        Ok(bytes.fold(0, |number, byte| number << 8 | u64::from(byte)))
    }

    /// The next `len` bytes, which are allocated only if the file has them.
    pub fn bytes(&mut self, len: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.check_room(len, 1)?];
        self.reader.read_exact(&mut bytes)?;
        self.position += bytes.len();
        Ok(bytes)
    }

    /// The next `len` bytes as UTF-8, with invalid sequences replaced. Fails beyond
    /// [`LONGEST_TEXT`].
    pub fn text(&mut self, len: u64) -> Result<String> {
        if self.check_room(len, 1)? > LONGEST_TEXT {
            return Err(self.damaged(&format!(
                "a name of {len} bytes is over the limit of {LONGEST_TEXT}"
            )));
        }
        Ok(String::from_utf8_lossy(&self.bytes(len)?).into())
    }

    /// The text before the next line feed, which is consumed too.
    pub fn line(&mut self) -> Result<String> {
        let mut line = Vec::new();
        let mut reader = self.reader.by_ref().take(LONGEST_TEXT as u64);
        self.position += reader.read_until(b'\n', &mut line)?;
        match line.pop() {
            Some(b'\n') => Ok(String::from_utf8_lossy(&line).into()),
            _ => Err(self.damaged("a line has no end")),
        }
    }

    /// Passes over `len` bytes, which the file must have.
    pub fn skip(&mut self, len: u64) -> Result<()> {
        self.position += self.check_room(len, 1)?;
        Ok(self.reader.seek_relative(len as i64)?)
    }
}

/// The most bytes in a name or a line of a header.
pub const LONGEST_TEXT: usize = 1 << 20;
