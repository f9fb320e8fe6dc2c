//! The dense elements of one box, wherever they happen to be. Lending them saves a copy.

use std::ops::{Deref, Range};
use std::rc::Rc;
use std::sync::Arc;

use crate::engine::Borrowed;
use crate::os::Buffer;

/// The values of a box in row-major order, aligned for their dtype.
pub enum Values<'a> {
    /// Computed for one reader.
    Own(Borrowed<'a>),
    /// Computed for several.
    Cached(Rc<Borrowed<'a>>),
    /// Part of a value that is stored in memory.
    Stored(&'a [u8]),
    /// These bytes of a window's chunk.
    Chunk(Arc<Buffer>, Range<usize>),
}

impl Deref for Values<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Own(buffer) => buffer,
            Self::Cached(buffer) => buffer,
            Self::Stored(bytes) => bytes,
            Self::Chunk(buffer, bytes) => &buffer[bytes.clone()],
        }
    }
}
