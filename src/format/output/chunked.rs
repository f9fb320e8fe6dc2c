//! The sink of every format that stores compressed chunks.
//!
//! Workers compute and compress the chunks in whatever order the plan finds best, and the chunks of
//! each file are committed in row-major order. So the bytes of the output depend on neither the plan
//! nor the threads. A format of one file takes its chunks one by one. A format of many takes a
//! *bundle* at a time, which is a box of chunks such as one shard. Chunks that must wait share a few
//! large segments of scratch, which keep the budget.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::engine::{Engine, lock};
use crate::error::Result;
use crate::format::codec::{Compression, Compressor};
use crate::graph::Tensor;
use crate::layout::{Dims, Region, Tiles, count};
use crate::os::Buffer;
use crate::storage::Scratch;

const SMALLEST_SEGMENT: usize = 1 << 20;
/// A segment is at least this fraction of all that waits, so that there are few temporary files.
const SEGMENTS_IN_ALL: usize = 8;
/// Offsets in a segment take 32 bits.
const LARGEST_SEGMENT: usize = 1 << 31;

/// How an array is cut up and compressed.
pub struct ChunkedOutput<'a> {
    /// The shape of a chunk.
    pub chunk: &'a [usize],
    /// The element that pads the chunks at the array's far edges.
    pub fill: &'a [u8],
    pub compression: Compression,
}

/// The compressed chunks of one bundle. Reading it gives them end to end, in row-major order.
pub struct ChunkBundle<'a> {
    /// The bundle's place in the grid of bundles.
    pub index: Dims,
    contents: BundleBytes<'a>,
}

enum BundleBytes<'a> {
    /// The only chunk of a bundle, handed over directly, without scratch space.
    Sole(&'a [u8]),
    Gathered(GatheredChunks),
}

/// The chunks of a bundle that have been compressed so far.
#[derive(Default)]
struct GatheredChunks {
    segments: Vec<Arc<Scratch>>,
    /// For each chunk of the bundle: its segment, its offset there, and its length or else 0.
    places: Vec<[u32; 3]>,
    arrived: usize,
    /// The next chunk to be read, and how much of it has been.
    cursor: (usize, usize),
}

/// Hands out places for compressed chunks that wait. A segment is freed when its last chunk is committed.
#[derive(Default)]
struct WaitingRoom {
    /// The segment that is being filled, with its size and how much of it is taken.
    open: Option<(Arc<Scratch>, usize, usize)>,
    /// The size of all the chunks that have a place, and have not been committed.
    waiting_bytes: usize,
}

/// The chunks of one file, of which some come before their turn.
#[derive(Default)]
struct ChunkQueue {
    /// The row-major number of the chunk whose turn it is.
    next: usize,
    /// By its number, each chunk that came early: its segment, and its bytes there.
    early: BTreeMap<usize, (Arc<Scratch>, Range<usize>)>,
    room: WaitingRoom,
}

impl ChunkQueue {
    /// Takes the chunk of some number, and commits each chunk whose turn has come.
    fn push(
        &mut self,
        engine: &Engine,
        (number, compressed): (usize, &[u8]),
        mut commit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if number != self.next {
            let (segment, offset) = self.room.reserve(engine, compressed.len())?;
            segment.write_at(compressed, offset)?;
            self.early
                .insert(number, (segment, offset..offset + compressed.len()));
            return Ok(());
        }
        commit(number, compressed)?;
        self.next += 1;
        let mut bytes = Vec::new();
        while let Some((segment, place)) = self.early.remove(&self.next) {
            bytes.resize(place.len(), 0);
            segment.read_at(&mut bytes, place.start)?;
            self.room.waiting_bytes -= place.len();
            commit(self.next, &bytes)?;
            self.next += 1;
        }
        Ok(())
    }
}

impl ChunkBundle<'_> {
    /// The length of each chunk of the bundle. `None` for a chunk that lies outside the array.
    pub fn lengths(&self) -> impl Iterator<Item = Option<usize>> {
        let (sole, places) = match &self.contents {
            BundleBytes::Sole(bytes) => (Some(bytes.len()), &[][..]),
            BundleBytes::Gathered(waiting) => (None, &waiting.places[..]),
        };
        let lengths = sole
            .into_iter()
            .chain(places.iter().map(|place| place[2] as usize));
        lengths.map(|len| Some(len).filter(|&len| len > 0))
    }

    /// The bytes of the bundle, if it has only one chunk.
    pub fn sole(&self) -> Option<&[u8]> {
        match self.contents {
            BundleBytes::Sole(bytes) => Some(bytes),
            BundleBytes::Gathered(_) => None,
        }
    }
}

impl Read for ChunkBundle<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let waiting = match &mut self.contents {
            BundleBytes::Sole(bytes) => return bytes.read(out),
            BundleBytes::Gathered(waiting) => waiting,
        };
        let mut filled = 0;
        while let Some(&[segment, offset, len]) = waiting.places.get(waiting.cursor.0)
            && filled < out.len()
        {
            let done = waiting.cursor.1;
            let taken = (len as usize - done).min(out.len() - filled);
            if taken > 0 {
                waiting.segments[segment as usize]
                    .read_at(&mut out[filled..][..taken], offset as usize + done)?;
            }
            filled += taken;
            waiting.cursor = match done + taken == len as usize {
                true => (waiting.cursor.0 + 1, 0),
                false => (waiting.cursor.0, done + taken),
            };
        }
        Ok(filled)
    }
}

impl WaitingRoom {
    /// A place for a chunk of `len` bytes: a segment, and an offset in that.
    fn reserve(&mut self, engine: &Engine, len: usize) -> Result<(Arc<Scratch>, usize)> {
        self.waiting_bytes += len;
        let (segment, _, taken) = match self
            .open
            .take()
            .filter(|&(_, size, taken)| taken + len <= size)
        {
            Some(open) => self.open.insert(open),
            None => {
                let size = (self.waiting_bytes / SEGMENTS_IN_ALL)
                    .clamp(SMALLEST_SEGMENT, LARGEST_SEGMENT)
                    .max(len);
                self.open
                    .insert((Scratch::sized(engine, size)?.into(), size, 0))
            }
        };
        *taken += len;
        Ok((segment.clone(), *taken - len))
    }
}

impl ChunkedOutput<'_> {
    /// Computes a tensor, and gives `commit` each compressed chunk with its row-major number, first
    /// to last. `prepare` may first change the chunk at an index, and has a spare buffer for that.
    pub fn write_in_order(
        &self,
        engine: &Engine,
        tensor: &Tensor,
        prepare: impl Fn(&[usize], &mut Buffer, &mut Buffer) + Sync,
        commit: impl FnMut(usize, &[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let (width, grid) = (
            tensor.dtype().width(),
            Tiles::grid_of(tensor.shape(), self.chunk),
        );
        let turns = Mutex::new((ChunkQueue::default(), commit));
        let put = |(compressor, spare): &mut (Compressor, Buffer),
                   index: &[usize],
                   chunk: &mut Buffer| {
            prepare(index, chunk, spare);
            let compressed = compressor.compress_embedded(self.compression, chunk, width)?;
            let (_, number) = place_in_bundle(index, &grid);
            let (queue, commit) = &mut *lock(&turns);
            queue.push(engine, (number, compressed), commit)
        };
        tensor.write_chunks(engine, (self.chunk, self.fill), put)
    }

    /// Computes the part `region` of a tensor, and has `commit` store each bundle of it, on several
    /// threads at once. `bundle` is the chunks of a bundle on each axis, and `region` cuts none.
    pub fn write_in_bundles(
        &self,
        engine: &Engine,
        (tensor, region): (&Tensor, &Region),
        bundle: &[usize],
        commit: impl Fn(ChunkBundle) -> Result<()> + Sync,
    ) -> Result<()> {
        let (width, room) = (tensor.dtype().width(), Mutex::<WaitingRoom>::default());
        let unfinished = Mutex::<HashMap<Dims, GatheredChunks>>::default();
        let all = Region::whole(&Tiles::grid_of(tensor.shape(), self.chunk));
        let first = Tiles::grid_of(&region.start, self.chunk);
        let put = |compressor: &mut Compressor, index: &[usize], chunk: &mut Buffer| {
            let index = Dims::from_iter(index.iter().zip(&first).map(|(at, first)| first + at));
            let compressed = compressor.compress(self.compression, chunk, width)?;
            if count(bundle) == 1 {
                return commit(ChunkBundle {
                    index,
                    contents: BundleBytes::Sole(compressed),
                });
            }
            let (index, number) = place_in_bundle(&index, bundle);
            let (segment, offset) = lock(&room).reserve(engine, compressed.len())?;
            segment.write_at(compressed, offset)?;
            let corner = index.iter().zip(bundle).map(|(at, len)| at * len);
            let own = Region {
                start: corner.collect(),
                shape: bundle.into(),
            };

            let mut unfinished = lock(&unfinished);
            let waiting = unfinished.entry(index.clone()).or_default();
            waiting.places.resize(count(bundle), [0; 3]);
            let known = waiting
                .segments
                .iter()
                .rposition(|it| Arc::ptr_eq(it, &segment));
            let slot = known.unwrap_or(waiting.segments.len());
            waiting.segments.extend(known.is_none().then_some(segment));
            waiting.places[number] = [slot, offset, compressed.len()].map(|it| it as u32);
            waiting.arrived += 1;
            if waiting.arrived < own.intersection(&all).count() {
                return Ok(());
            }
            let whole = BundleBytes::Gathered(unfinished.remove(&index).unwrap_or_default());
            drop(unfinished);
            let finished = ChunkBundle {
                index,
                contents: whole,
            };
            let bytes: usize = finished.lengths().flatten().sum();
            lock(&room).waiting_bytes -= bytes;
            commit(finished)
        };
        tensor
            .boxed(region)
            .write_chunks(engine, (self.chunk, self.fill), put)
    }
}

/// The bundle that holds a chunk, and the chunk's number in it. `bundle` is the chunks in a bundle.
pub fn place_in_bundle(chunk: &[usize], bundle: &[usize]) -> (Dims, usize) {
    let axes = || chunk.iter().zip(bundle);
    let number = axes().fold(0, |number, (at, len)| number * len + at % len);
    (axes().map(|(at, len)| at / len).collect(), number)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::DType;
    use crate::engine::Budget;
    use crate::storage::Storage;

    fn engine(memory: usize) -> Engine {
        Engine::new(Budget::new(memory, 3), std::env::temp_dir(), true)
    }

    #[test]
    fn chunks_that_come_in_any_order_leave_in_theirs() {
        let chunk = |number: usize| vec![number as u8; 1 + number * 997];
        let mut numbers = Vec::from_iter(0..100);
        fastrand::Rng::with_seed(3).shuffle(&mut numbers);
        let (engine, mut queue, mut left) = (engine(4 << 20), ChunkQueue::default(), Vec::new());
        for number in numbers {
            let commit = |number: usize, bytes: &[u8]| {
                left.push((number, bytes.to_vec()));
                Ok(())
            };
            queue
                .push(&engine, (number, &chunk(number)), commit)
                .unwrap();
        }
        assert!(
            left.into_iter()
                .eq((0..100).map(|number| (number, chunk(number))))
        );
        assert_eq!(queue.room.waiting_bytes, 0);
    }

    #[test]
    fn a_file_of_chunks_has_the_same_bytes_under_any_budget() {
        const SIDE: usize = 700;
        let numbers = (0..(SIDE * SIDE) as u32).flat_map(u32::to_le_bytes);
        let tensor = Tensor::dense(DType::U32, &[SIDE, SIDE], Storage::small(numbers.collect()));
        let output = ChunkedOutput {
            chunk: &[64, 48],
            fill: &[0xff; 4],
            compression: Compression::None,
        };
        let mut expected: Vec<u32> = Vec::new();
        for corner in Tiles::new(Region::whole(&[SIDE, SIDE]), output.chunk.into()).iter() {
            for row in corner.start[0]..corner.start[0] + 64 {
                let element = |column: usize| match row.max(column) < SIDE {
                    true => (column * SIDE + row) as u32,
                    false => u32::MAX,
                };
                expected.extend((corner.start[1]..corner.start[1] + 48).map(element));
            }
        }
        for memory in [1 << 20, 64 << 20] {
            let mut file = Vec::new();
            let append = |_, chunk: &[u8]| {
                file.extend_from_slice(chunk);
                Ok(())
            };
            let turned = tensor.permuted(&[1, 0]);
            output
                .write_in_order(&engine(memory), &turned, |_, _, _| {}, append)
                .unwrap();
            assert!(file == bytemuck::cast_slice::<u32, u8>(&expected));
        }
    }
}
