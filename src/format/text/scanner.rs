//! Reading text forwards a byte at a time, without a system call for each.

use std::ops::Range;

use crate::error::Result;
use crate::storage::Storage;

/// Most scans end within a few bytes, so the window starts small.
const FIRST_WINDOW: usize = 256;
const LARGEST_WINDOW: usize = 64 << 10;

/// A position in a text, with a window of the bytes from there on.
pub struct Scanner<'a> {
    storage: &'a Storage,
    /// The offset of the next byte. It may be set to any other.
    pub at: usize,
    window: Vec<u8>,
    window_start: usize,
}

impl<'a> Scanner<'a> {
    /// Starts at the offset `at`. Nothing is read yet.
    pub fn new(storage: &'a Storage, at: usize) -> Self {
        Self {
            storage,
            at,
            window: Vec::new(),
            window_start: at,
        }
    }

    /// Some bytes from `at` on, and none only at the end of the text.
    fn ahead(&mut self) -> Result<&[u8]> {
        if !(self.window_start..self.window_start + self.window.len()).contains(&self.at) {
            let len = (self.window.len() * 4).clamp(FIRST_WINDOW, LARGEST_WINDOW);
            self.window = self.storage.read_vec(self.at..self.at + len)?;
            self.window_start = self.at;
        }
        Ok(&self.window[self.at - self.window_start..])
    }

    /// The next byte, without consuming it. `None` at the end of the text.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        Ok(self.ahead()?.first().copied())
    }

    /// Moves to the first byte that `stop` accepts and gives it, or else to the end of the text.
    pub fn advance_to(&mut self, mut stop: impl FnMut(u8) -> bool) -> Result<Option<u8>> {
        loop {
            let ahead = self.ahead()?;
            let passed = ahead.iter().position(|&byte| stop(byte));
            let (found, len) = (passed.map(|passed| ahead[passed]), ahead.len());
            self.at += passed.unwrap_or(len);
            if found.is_some() || len == 0 {
                return Ok(found);
            }
        }
    }

    /// Skips white space, and gives the byte after it.
    pub fn peek_word(&mut self) -> Result<Option<u8>> {
        self.advance_to(|byte| !byte.is_ascii_whitespace())
    }

    /// The bytes of `range` that exist.
    pub fn bytes(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let start = range.start.checked_sub(self.window_start);
        match start.and_then(|start| self.window.get(start..start + range.len())) {
            Some(held) => Ok(held.into()),
            None => self.storage.read_vec(range),
        }
    }
}
