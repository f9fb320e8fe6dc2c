//! A shard: chunks end to end, and an index with the offset and the length of each.

use std::ops::Range;

use crate::format::output::chunked::ChunkBundle;

/// The bytes that a shard's index has for each chunk.
pub const ENTRY_BYTES: usize = 16;
/// Both numbers of a chunk that was not written.
const ABSENT: u64 = u64::MAX;

/// Where the chunk of this number lies, if it was written.
pub fn entry(index: &[u8], number: usize) -> Option<Range<usize>> {
    let [offset, len]: [u64; 2] =
        bytemuck::pod_read_unaligned(&index[number * ENTRY_BYTES..][..ENTRY_BYTES]);
    ([offset, len] != [ABSENT; 2]).then(|| offset as usize..offset.saturating_add(len) as usize)
}

/// The index that ends the shard of these chunks, with its checksum.
pub fn index_of(chunks: &ChunkBundle) -> Vec<u8> {
    let (mut index, mut offset) = (Vec::new(), 0);
    for len in chunks.lengths() {
        let entry = len.map_or([ABSENT; 2], |len| [offset, len as u64]);
        index.extend_from_slice(bytemuck::bytes_of(&entry));
        offset += len.unwrap_or(0) as u64;
    }
    index.extend(crc32c::crc32c(&index).to_le_bytes());
    index
}
