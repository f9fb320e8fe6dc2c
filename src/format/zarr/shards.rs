//! A shard: chunks end to end, and an index with the offset and the length of each.

use std::ops::Range;

use crate::engine::Engine;
use crate::error::Result;
use crate::layout::Dims;
use crate::storage::{Scratch, Storage};

pub const ENTRY_BYTES: usize = 16;
/// Both numbers of a chunk that was not written.
const ABSENT: u64 = u64::MAX;

/// The shard that holds a chunk, and the chunk's number there. `grid` is the chunks in a shard.
pub fn place(chunk: &[usize], grid: &[usize]) -> (Dims, usize) {
    let axes = || chunk.iter().zip(grid);
    let number = axes().fold(0, |number, (at, len)| number * len + at % len);
    (axes().map(|(at, len)| at / len).collect(), number)
}

/// Where the chunk of this number lies, if it was written.
pub fn entry(index: &[u8], number: usize) -> Option<Range<usize>> {
    let [offset, len]: [u64; 2] =
        bytemuck::pod_read_unaligned(&index[number * ENTRY_BYTES..][..ENTRY_BYTES]);
    ([offset, len] != [ABSENT; 2]).then(|| offset as usize..offset.saturating_add(len) as usize)
}

/// One that is being written. Its chunks come in any order, and are put in order at the end, so
/// that its bytes do not depend on the plan.
pub struct OpenShard {
    bytes: Scratch,
    len: usize,
    /// The number of each, and where it lies.
    chunks: Vec<(usize, Range<usize>)>,
}

impl Default for OpenShard {
    fn default() -> Self {
        Self {
            bytes: Scratch::new(),
            len: 0,
            chunks: Vec::new(),
        }
    }
}

impl OpenShard {
    /// Gives how many chunks it has now.
    pub fn add(&mut self, engine: &Engine, number: usize, chunk: &[u8]) -> Result<usize> {
        self.bytes.append(engine, chunk)?;
        self.chunks.push((number, self.len..self.len + chunk.len()));
        self.len += chunk.len();
        Ok(self.chunks.len())
    }

    /// The whole file, with an index of so many entries.
    pub fn finish(mut self, engine: &Engine, entries: usize) -> Result<Storage> {
        let (bytes, mut index) = (self.bytes.into_storage(engine)?, vec![[ABSENT; 2]; entries]);
        self.chunks.sort_unstable_by_key(|chunk| chunk.0);
        let (mut parts, mut offset) = (Vec::new(), 0);
        for (number, range) in self.chunks {
            index[number] = [offset, range.len() as u64];
            offset += range.len() as u64;
            parts.push(bytes.part(range));
        }
        let index: &[u8] = bytemuck::cast_slice(&index);
        parts.push(Storage::small(
            [index, &crc32c::crc32c(index).to_le_bytes()].concat(),
        ));
        Ok(Storage::joined(parts))
    }
}
