//! Elements that arrive once, in order: from a pipe or a decompressor.

use std::io::{self, ErrorKind, Read};
use std::sync::{Arc, Mutex};

use super::context::{Closing, lock};
use super::{Engine, Node, Recipe, Tensor, Workspace};
use crate::dtype::{ByteOrder, DType};
use crate::error::{About, Error, Result, error, fail};
use crate::layout::{Layout, Region};
use crate::phrases::{counted, listed};

/// What a header, or the user, says that some bytes hold.
#[derive(Debug, Clone)]
pub struct Declared {
    pub name: String,
    pub dtype: DType,
    pub order: ByteOrder,
    pub layout: Layout,
    pub leftover: Leftover,
}

/// What bytes after the last element deserve.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leftover {
    Ignore,
    Note,
    Error,
}

/// What becomes of the part of a stream that nothing needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    /// It is read anyway, so that the writer is not cut off and a truncation is noticed.
    Drain,
    Skip,
}

impl Declared {
    pub fn bytes(&self) -> usize {
        self.layout.count() * self.dtype.width()
    }

    fn needs(&self) -> String {
        format!(
            "{} {} needs {} bytes of data",
            self.dtype,
            listed(self.layout.shape()),
            self.bytes()
        )
    }

    fn cut_short(&self, found: usize) -> Error {
        error!(
            "{} is cut short: {}, found {found}",
            self.name,
            self.needs()
        )
    }

    /// Judges the number of bytes that there turned out to be.
    pub fn check_size(&self, engine: &Engine, found: usize) -> Result<()> {
        match (found.checked_sub(self.bytes()), self.leftover) {
            (None, _) => return Err(self.cut_short(found)),
            (Some(0), _) | (Some(_), Leftover::Ignore) => {}
            (Some(_), Leftover::Error) => {
                fail!("{} is too long: {}, found {found}", self.name, self.needs())
            }
            (Some(extra), Leftover::Note) => {
                engine.note(format!(
                    "{}: ignoring {} after the array",
                    self.name,
                    counted(extra, "byte")
                ));
            }
        }
        Ok(())
    }
}

pub struct Stream {
    declared: Declared,
    state: Mutex<Position>,
}

struct Position {
    /// Dropped at the end, with its buffers and its descriptor.
    reader: Option<Box<dyn Read + Send>>,
    bytes: usize,
}

impl Stream {
    pub fn tensor(
        engine: &Engine,
        declared: Declared,
        reader: Box<dyn Read + Send>,
        unread: Unread,
    ) -> Tensor {
        let state = Mutex::new(Position {
            reader: Some(reader),
            bytes: 0,
        });
        let stream = Arc::new(Self {
            declared: declared.clone(),
            state,
        });
        if unread == Unread::Drain {
            engine.close_later(stream.clone());
        }
        let recipe = Recipe::new(declared.dtype, &[declared.layout.count()]).sequential();
        recipe
            .build(engine, stream)
            .with_layout(declared.layout)
            .decoded(declared.order)
    }

    fn run_to_end(&self, engine: &Engine, position: &mut Position) -> Result<()> {
        let Some(reader) = position.reader.take() else {
            return Ok(());
        };
        let rest = io::copy(
            &mut io::BufReader::with_capacity(64 << 10, reader),
            &mut io::sink(),
        );
        self.declared.check_size(
            engine,
            position.bytes + rest.about(&self.declared.name)? as usize,
        )
    }

    fn read(&self, position: &mut Position, mut buffer: &mut [u8]) -> Result<()> {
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

impl Node for Arc<Stream> {
    fn fill(
        &self,
        _inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let mut position = lock(&self.state);
        let start = region.start[0] * self.declared.dtype.width();
        assert!(start >= position.bytes, "a stream was read out of order");
        while position.bytes < start {
            let mut skipped = work.buffer((start - position.bytes).min(work.limit).min(256 << 10));
            self.read(&mut position, &mut skipped)?;
        }
        self.read(&mut position, out)?;
        if position.bytes == self.declared.bytes() {
            self.run_to_end(work.engine, &mut position)
        } else {
            Ok(())
        }
    }
}

impl Closing for Stream {
    fn close(&self, engine: &Engine) -> Result<()> {
        self.run_to_end(engine, &mut lock(&self.state))
    }
}
