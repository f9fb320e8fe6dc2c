//! Bytes on their way to S3. They are cut into parts, a few of which travel while the next fills.
//!
//! A part must be at hand for another attempt, so it is a [`Scratch`]: in memory if the budget has
//! room, and otherwise on disk.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use super::scratch::Scratch;
use super::stored::Storage;
use crate::engine::executor::Background;
use crate::engine::{Engine, lock};
use crate::error::{Result, fail};
use crate::net::{Multipart, ObjectKey};

/// S3 takes no part under 5 MiB but the last.
const LEAST_PART: usize = 8 << 20;

/// Parts double in size after so many, so that an output of unknown length can reach S3's 5 TB.
const PARTS_OF_ONE_SIZE: u16 = 1000;

/// Together with the one that fills, these leave some of the usual budget for other values.
const TRAVELLING_PARTS: usize = 6;

/// One object that is being written. Dropping it before it is finished leaves the old object as it
/// was.
pub struct Upload {
    /// Declared first, so that they have stopped before the upload is aborted.
    travelling: VecDeque<Background>,
    multipart: Option<Arc<Multipart>>,
    engine: Engine,
    key: ObjectKey,
    set: Option<UploadSet>,
    part: Scratch,
    filled: usize,
    sent: u16,
}

/// Uploads that are whole but stay unseen, until a [`Swap`](super::Swap) completes them. Clones
/// share them.
#[derive(Clone, Default)]
pub struct UploadSet(Arc<Mutex<Vec<Arc<Multipart>>>>);

fn part_bytes(sent: u16) -> usize {
    LEAST_PART << (sent / PARTS_OF_ONE_SIZE)
}

impl Upload {
    /// Begins an object. Nothing is sent until a part is full.
    pub fn new(engine: &Engine, key: ObjectKey) -> Self {
        Self {
            travelling: VecDeque::new(),
            multipart: None,
            engine: engine.scoped(),
            key,
            set: None,
            part: Scratch::new(),
            filled: 0,
            sent: 0,
        }
    }

    fn take_part(&mut self) -> Result<Storage> {
        self.filled = 0;
        std::mem::replace(&mut self.part, Scratch::new()).into_storage(&self.engine)
    }

    fn send_part(&mut self) -> Result<()> {
        if self.sent == Multipart::MOST_PARTS {
            fail!(Limit, "it is larger than S3 allows an object to be");
        }
        let multipart = match &self.multipart {
            Some(begun) => begun.clone(),
            None => self
                .multipart
                .insert(Multipart::begin(&self.key)?.into())
                .clone(),
        };
        self.wait_until(TRAVELLING_PARTS - 1)?;
        self.sent += 1;
        let (number, part) = (self.sent, self.take_part()?);
        let send = move || multipart.put(number, part.len(), || part.reader());
        self.travelling.push_back(Background::start(send)?);
        Ok(())
    }

    fn wait_until(&mut self, travelling: usize) -> Result<()> {
        let arrived = self.travelling.len().saturating_sub(travelling);
        self.travelling
            .drain(..arrived)
            .try_for_each(Background::wait)
    }

    /// Sends all that a reader has, and finishes.
    pub fn of_all(mut self, mut content: impl Read) -> Result<()> {
        io::copy(&mut content, &mut self)?;
        self.finish()
    }

    /// The object appears, unless it waits for the others of a set.
    pub fn finish(mut self) -> Result<()> {
        if self.multipart.is_none() && self.set.is_none() {
            let whole = self.take_part()?;
            return self.key.put(whole.len(), || whole.reader());
        }
        self.send_part()?;
        self.wait_until(0)?;
        let multipart = self.multipart.take().expect("a part has been sent");
        match &self.set {
            Some(set) => lock(&set.0).push(multipart),
            None => multipart.complete()?,
        }
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A full part waits for one more byte, so that the last is never empty.
        if self.filled == part_bytes(self.sent) && !bytes.is_empty() {
            self.send_part()?;
            self.part.make_room(&self.engine, part_bytes(self.sent));
        }
        let len = bytes.len().min(part_bytes(self.sent) - self.filled);
        self.part.append(&self.engine, &bytes[..len])?;
        self.filled += len;
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl UploadSet {
    /// Begins an upload that joins this set when it is finished.
    pub fn upload(&self, engine: &Engine, key: ObjectKey) -> Upload {
        Upload {
            set: Some(self.clone()),
            ..Upload::new(engine, key)
        }
    }

    /// The uploads that have been finished, which leave the set.
    pub(super) fn take(self) -> Vec<Arc<Multipart>> {
        std::mem::take(&mut *lock(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_reach_the_largest_object_and_none_is_too_large() {
        let sizes = || (0..Multipart::MOST_PARTS).map(part_bytes);
        assert!(sizes().sum::<usize>() >= 5 << 40);
        assert!(sizes().all(|bytes| (5 << 20..=5 << 30).contains(&bytes)));
    }
}
