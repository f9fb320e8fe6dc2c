//! The decoded chunks of one stage, which its workers share.
//!
//! Whoever first wants a chunk decodes it. A worker that finds one being decoded goes on to the
//! next that it needs, and waits only at the end, so workers that want the same chunks decode them
//! side by side. A chunk is dropped once all of it has been handed out, unless the stage turns out
//! to come back to such chunks; otherwise the least recently used gives way.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};

use super::source::{ByteForm, Origin};
use crate::engine::executor::guarded;
use crate::engine::lock;
use crate::error::Result;
use crate::graph::{Chunked, Node};
use crate::kernel;
use crate::layout::{Dims, Layout, Region, Tiles, count};
use crate::os::Buffer;
use crate::plan::Schedule;
use crate::storage::{Chunk, ReadChunk};

/// What the cache's own tables take for a chunk.
const ENTRY_BYTES: usize = 400;
/// Chunks that are remembered as having been dropped.
const MOST_REMEMBERED: usize = 1 << 14;

/// A step of the stage, and a chunk's row-major number in its grid.
type ChunkKey = (usize, usize);
/// Empty while the chunk is being decoded.
type ChunkSlot = OnceLock<Result<(Chunk, Buffer)>>;

struct CachedChunk {
    slot: Arc<ChunkSlot>,
    bytes: usize,
    last_use: u64,
    /// Its elements that have not been handed out yet.
    unserved: usize,
}

#[derive(Default)]
struct CacheState {
    entries: HashMap<ChunkKey, CachedChunk>,
    by_last_use: BTreeMap<u64, ChunkKey>,
    clock: u64,
    bytes: usize,
    dropped: HashSet<ChunkKey>,
    keeps_served: bool,
    /// New pages would cost a good part of what decoding into them does.
    spare: Vec<Buffer>,
}

/// Decoded chunks, within the room that the stage's schedule gives them.
pub struct ChunkCache {
    room: usize,
    workers: usize,
    state: Mutex<CacheState>,
}

/// A chunked source as one step of a stage.
struct ChunkedSource<'a> {
    chunked: &'a Chunked,
    chunks: &'a dyn ReadChunk,
    encoding: ByteForm,
    width: usize,
}

impl CacheState {
    fn remove(&mut self, key: ChunkKey) -> Option<Arc<ChunkSlot>> {
        let entry = self.entries.remove(&key)?;
        self.by_last_use.remove(&entry.last_use);
        self.bytes -= entry.bytes;
        Some(entry.slot)
    }

    /// Keeps the buffer of a chunk that nobody else holds.
    fn recycle(&mut self, slot: Arc<ChunkSlot>, most_spare: usize) {
        if let Some(Ok((_, buffer))) = Arc::into_inner(slot).and_then(OnceLock::into_inner)
            && self.spare.len() < most_spare
        {
            self.spare.push(buffer);
        }
    }
}

impl ChunkCache {
    /// An empty cache for a stage with this schedule.
    pub fn new(schedule: &Schedule) -> Self {
        Self {
            room: schedule.chunk_room,
            workers: schedule.workers,
            state: Mutex::default(),
        }
    }

    /// Writes a box of the chunked source that is `step` through a view of `dst`. Gives the bytes
    /// that it decoded for that.
    pub fn fetch(
        &self,
        (step, node): (usize, &Node),
        region: &Region,
        dst: &mut [u8],
        to: &Layout,
    ) -> Result<usize> {
        let (chunked, bytes) = node
            .chunks()
            .expect("only a chunked source is fetched here");
        let Origin::Chunks(chunks, encoding) = Origin::of(&chunked.source) else {
            unreachable!("a chunked source has chunks");
        };
        let reader = ChunkedSource {
            chunked,
            chunks: &**chunks,
            encoding: *encoding,
            width: node.dtype.width(),
        };
        let (whole, grid) = (
            Region::whole(&node.shape),
            Tiles::grid_of(&node.shape, &chunked.chunk),
        );
        let mut serve = |slot: Arc<ChunkSlot>, chunk: &Region| -> Result<()> {
            let decoded = slot.wait().as_ref().map_err(Clone::clone)?;
            reader.copy(decoded, chunk, region, dst, to);
            if Arc::strong_count(&slot) == 1 {
                lock(&self.state).recycle(slot, self.most_spare());
            }
            Ok(())
        };
        let (mut awaited, mut decoded) = (VecDeque::new(), 0);
        let one = Dims::from_elem(1, grid.len());
        for index in Tiles::new(chunked.touched_by(region), one).iter() {
            let chunk = chunked.region_of(&index.start);
            let sizes = [&whole, region].map(|it| chunk.intersection(it).count());
            let (slot, is_new) = self.claim((step, index.position(&grid)), bytes, sizes);
            if is_new {
                slot.get_or_init(|| self.decode(&reader, &index.start));
                decoded += bytes;
            }
            match slot.get() {
                Some(_) => serve(slot, &chunk)?,
                None => awaited.push_back((slot, chunk)),
            }
            if awaited.len() >= self.workers
                && let Some((slot, chunk)) = awaited.pop_front()
            {
                serve(slot, &chunk)?;
            }
        }
        awaited
            .into_iter()
            .try_for_each(|(slot, chunk)| serve(slot, &chunk))?;
        Ok(decoded)
    }

    fn most_spare(&self) -> usize {
        2 * self.workers
    }

    /// The slot of a chunk of so many `elements`, of which `wanted` are now handed out, and whether
    /// the caller has to fill it.
    fn claim(
        &self,
        key: ChunkKey,
        bytes: usize,
        [elements, wanted]: [usize; 2],
    ) -> (Arc<ChunkSlot>, bool) {
        let state = &mut *lock(&self.state);
        let is_new = !state.entries.contains_key(&key);
        if is_new {
            state.keeps_served |= state.dropped.contains(&key);
            state.bytes += bytes + ENTRY_BYTES;
            while state.bytes > self.room + self.workers * ENTRY_BYTES
                && let Some((_, &oldest)) = state.by_last_use.first_key_value()
                && let Some(slot) = state.remove(oldest)
            {
                state.recycle(slot, self.most_spare());
            }
        }
        state.clock += 1;
        let entry = state.entries.entry(key).or_insert_with(|| CachedChunk {
            slot: Arc::default(),
            bytes: bytes + ENTRY_BYTES,
            last_use: 0,
            unserved: elements,
        });
        state.by_last_use.remove(&entry.last_use);
        state.by_last_use.insert(state.clock, key);
        (entry.last_use, entry.unserved) = (state.clock, entry.unserved.saturating_sub(wanted));
        let slot = entry.slot.clone();
        if entry.unserved == 0 && !state.keeps_served {
            state.remove(key);
            if state.dropped.len() == MOST_REMEMBERED {
                state.dropped.clear();
            }
            state.dropped.insert(key);
        }
        (slot, is_new)
    }

    fn decode(&self, reader: &ChunkedSource, index: &[usize]) -> Result<(Chunk, Buffer)> {
        let [mut out, mut spare] =
            [(); 2].map(|()| lock(&self.state).spare.pop().unwrap_or_default());
        // Others wait for the slot, so not even a panic may leave it empty.
        let chunk = guarded(|| reader.chunks.read(index, &mut out, &mut spare))?;
        reader.encoding.decode(&mut out);
        lock(&self.state).spare.push(spare);
        Ok((chunk, out))
    }
}

impl ChunkedSource<'_> {
    /// Copies what a chunk has of `region` to its places in `dst`.
    fn copy(
        &self,
        (kind, bytes): &(Chunk, Buffer),
        chunk: &Region,
        region: &Region,
        dst: &mut [u8],
        to: &Layout,
    ) {
        let shared = chunk.intersection(region);
        let from = match kind {
            Chunk::Elements => {
                Layout::contiguous(&self.chunked.chunk).region(&shared.relative_to(chunk))
            }
            Chunk::Fill => Layout::from_axes(0, shared.shape.iter().map(|&len| (len, 0))),
        };
        debug_assert!(bytes.len() <= count(&self.chunked.chunk) * self.width);
        kernel::copy(
            self.width,
            bytes,
            &from,
            dst,
            &to.region(&shared.relative_to(region)),
        );
    }
}
