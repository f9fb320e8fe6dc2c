//! Storage for crates that read from a stream.

use std::io::{self, Read, Seek, SeekFrom};

use super::stored::Storage;
use crate::engine::ranges::LONG_READ;

/// Reads and seeks in storage, without a buffer. Each clone has a position of its own.
#[derive(Clone)]
pub struct StorageReader {
    storage: Storage,
    at: u64,
}

impl Storage {
    /// A reader that stands at the first byte.
    pub fn reader(&self) -> StorageReader {
        StorageReader {
            storage: self.clone(),
            at: 0,
        }
    }
}

impl Read for StorageReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let at = (self.at as usize).min(self.storage.len());
        let mut len = buffer.len().min(self.storage.len() - at);
        // Short reads in a row are what starts a read ahead.
        if self.storage.is_distant() {
            len = len.min(LONG_READ / 2);
        }
        self.storage.read_at(&mut buffer[..len], at)?;
        self.at += len as u64;
        Ok(len)
    }
}

impl Seek for StorageReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
            SeekFrom::End(by) => (self.storage.len() as u64).checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
