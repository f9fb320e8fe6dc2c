//! The one thing that a format needs of whatever it lies in: bytes at an offset.

use crate::error::Result;

/// Bytes that are no single range of a local file: pieces of one, or blocks that are decoded as
/// they are read. [`Storage::of`](super::Storage::of) makes them readable as any file is.
pub trait ReadAt: Send + Sync {
    fn len(&self) -> usize;

    /// Whether they come from another machine.
    fn is_distant(&self) -> bool;

    /// Fills all of `buffer`, which ends at or before `len`.
    fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<()>;
}
