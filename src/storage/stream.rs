//! Elements that arrive once, in order: from a pipe or a decompressor.
//!
//! A checksum, or the news that the stream was cut short, comes only at its end. So a stream of
//! which anything was read is always read to the end.

use std::io::{self, ErrorKind, Read};
use std::sync::{Arc, Mutex};

use super::declared::Declared;
use crate::engine::{Engine, Verify, lock};
use crate::error::{About, Result, fail};

/// Bytes that are skipped at a time.
const SKIPPED_BYTES: usize = 64 << 10;

/// What becomes of a stream of which nothing was needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    /// It is read anyway, so that the writer is not cut off and a truncation is noticed.
    Drain,
    Skip,
}

/// The bytes of one tensor, read from front to back, and held to their declared size at the end.
pub struct Stream {
    declared: Declared,
    unread: Unread,
    state: Mutex<StreamPosition>,
}

struct StreamPosition {
    /// Dropped at the end, with its buffers and its descriptor.
    reader: Option<Box<dyn Read + Send>>,
    bytes: usize,
}

impl Stream {
    /// Takes a reader, which is finished when the engine closes its inputs.
    pub fn new(
        engine: &Engine,
        declared: Declared,
        reader: Box<dyn Read + Send>,
        unread: Unread,
    ) -> Arc<Self> {
        let state = Mutex::new(StreamPosition {
            reader: Some(reader),
            bytes: 0,
        });
        let stream = Arc::new(Self {
            declared,
            unread,
            state,
        });
        engine.verify_later(stream.clone());
        stream
    }

    /// Fills `buffer` from an offset, which must not lie before the end of the last read.
    pub fn read_at(&self, engine: &Engine, buffer: &mut [u8], offset: usize) -> Result<()> {
        let mut position = lock(&self.state);
        if offset < position.bytes || position.reader.is_none() {
            let name = &self.declared.name;
            fail!(
                Internal,
                "{name} is needed again after it has been read, which is a bug in tensor; save it to a file first"
            );
        }
        let mut skipped = vec![0; (offset - position.bytes).min(SKIPPED_BYTES)];
        while position.bytes < offset {
            let len = skipped.len().min(offset - position.bytes);
            self.read(&mut position, &mut skipped[..len])?;
        }
        self.read(&mut position, buffer)?;
        match position.bytes == self.declared.bytes() {
            true => self.run_to_end(engine, &mut position),
            false => Ok(()),
        }
    }

    /// Ends the reading: drains the rest, and fails if the size is not the declared one.
    pub fn finish(&self, engine: &Engine) -> Result<()> {
        let mut position = lock(&self.state);
        match (position.bytes, self.unread) {
            (0, Unread::Skip) => Ok(()),
            _ => self.run_to_end(engine, &mut position),
        }
    }

    fn run_to_end(&self, engine: &Engine, position: &mut StreamPosition) -> Result<()> {
        let Some(mut reader) = position.reader.take() else {
            return Ok(());
        };
        // Nearly always the end has been reached, which a small read shows.
        let (name, expected) = (&self.declared.name, self.declared.bytes() - position.bytes);
        let capacity = expected.clamp(512, SKIPPED_BYTES);
        let mut buffered = io::BufReader::with_capacity(capacity, &mut reader);
        let rest = io::copy(&mut buffered, &mut io::sink()).about(name)?;
        self.declared
            .check_size(engine, position.bytes + rest as usize)
    }

    fn read(&self, position: &mut StreamPosition, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            match position
                .reader
                .as_mut()
                .map_or(Ok(0), |reader| reader.read(buffer))
            {
                Ok(0) => return Err(self.declared.cut_short(position.bytes)),
                Ok(read) => (position.bytes, buffer) = (position.bytes + read, &mut buffer[read..]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error).about(&self.declared.name),
            }
        }
        Ok(())
    }
}

impl Verify for Stream {
    fn verify(&self, engine: &Engine) -> Result<()> {
        self.finish(engine)
    }
}
