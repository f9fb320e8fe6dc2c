//! The one thing that the executor needs of a chunked format: a chunk by its index.

use crate::error::Result;
use crate::os::{Buffer, FileId};

/// What a chunk turned out to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chunk {
    /// Its elements in row-major order. Whole rows beyond the array's end may be left off.
    Elements,
    /// It was never written, and is this one element throughout.
    Fill,
}

/// An array in chunks, any of which can be decoded by itself and on any thread.
pub trait ReadChunk: Send + Sync {
    /// Whether each chunk takes a request to another machine.
    fn is_distant(&self) -> bool {
        false
    }

    /// What tells the array from all others, if anything does: the file or folder that it lies in, and
    /// its place there. An array that is opened twice is then decoded once.
    fn location(&self) -> Option<(FileId, usize)> {
        None
    }

    /// Decodes the chunk at an index of the grid into `out`, which it sizes only once the stored
    /// bytes could hold that much. `spare` is for its own use.
    fn read(&self, index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk>;
}
