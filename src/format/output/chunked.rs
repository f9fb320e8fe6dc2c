//! The sink of every format that stores compressed chunks.
//!
//! Workers compute and compress the chunks in whatever order the plan finds best. They are committed
//! a *bundle* at a time, which is a box of chunks such as one shard, and within it in row-major order.
//! So the bytes of the output depend on neither the plan nor the threads. Chunks that wait for the
//! rest of their bundle share a few large segments of scratch, which keep the budget.

use std::collections::HashMap;
use std::io::{self, Read};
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
    pub chunk: &'a [usize],
    /// The chunks in a bundle, on each axis.
    pub bundle: &'a [usize],
    /// The element that pads the chunks at the array's far edges.
    pub fill: &'a [u8],
    pub compression: Compression,
}

/// The compressed chunks of one bundle. Reading it gives them end to end, in row-major order.
pub struct Bundle<'a> {
    /// Its place among the bundles.
    pub index: Dims,
    contents: BundleBytes<'a>,
}

enum BundleBytes<'a> {
    /// The only chunk of a bundle, which has waited for nothing.
    Sole(&'a [u8]),
    Waiting(Waiting),
}

/// The chunks of a bundle that have been compressed so far.
#[derive(Default)]
struct Waiting {
    segments: Vec<Arc<Scratch>>,
    /// For each chunk of the bundle: its segment, its offset there, and its length or else 0.
    places: Vec<[u32; 3]>,
    arrived: usize,
    /// The next chunk to be read, and how much of it has been.
    cursor: (usize, usize),
}

#[derive(Default)]
struct Room {
    /// The segment that is being filled, with its size and how much of it is taken.
    open: Option<(Arc<Scratch>, usize, usize)>,
    bundles: HashMap<Dims, Waiting>,
    waiting_bytes: usize,
}

impl Bundle<'_> {
    /// The length of each of its chunks. `None` for one that lies outside the array.
    pub fn lengths(&self) -> impl Iterator<Item = Option<usize>> {
        let (sole, places) = match &self.contents {
            BundleBytes::Sole(bytes) => (Some(bytes.len()), &[][..]),
            BundleBytes::Waiting(waiting) => (None, &waiting.places[..]),
        };
        let lengths = sole
            .into_iter()
            .chain(places.iter().map(|place| place[2] as usize));
        lengths.map(|len| Some(len).filter(|&len| len > 0))
    }

    /// Its bytes, if it is one chunk.
    pub fn sole(&self) -> Option<&[u8]> {
        match self.contents {
            BundleBytes::Sole(bytes) => Some(bytes),
            BundleBytes::Waiting(_) => None,
        }
    }
}

impl Read for Bundle<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let waiting = match &mut self.contents {
            BundleBytes::Sole(bytes) => return bytes.read(out),
            BundleBytes::Waiting(waiting) => waiting,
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

impl Room {
    /// A place for a chunk of `len` bytes.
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
    /// Computes the part `region` of a tensor, which is made of whole bundles, and has `commit` store
    /// each of them. Several workers may call it at once.
    pub fn write(
        &self,
        engine: &Engine,
        (tensor, region): (&Tensor, &Region),
        commit: impl Fn(Bundle) -> Result<()> + Sync,
    ) -> Result<()> {
        let (width, room) = (tensor.dtype().width(), Mutex::<Room>::default());
        let all = Region::whole(&Tiles::grid_of(tensor.shape(), self.chunk));
        let first = Tiles::grid_of(&region.start, self.chunk);
        let put = |compressor: &mut Compressor, index: &[usize], chunk: &mut Buffer| {
            let index = Dims::from_iter(index.iter().zip(&first).map(|(at, first)| first + at));
            let compressed = compressor.compress(self.compression, chunk, width)?;
            if count(self.bundle) == 1 {
                return commit(Bundle {
                    index,
                    contents: BundleBytes::Sole(compressed),
                });
            }
            let (index, number) = place_in_bundle(&index, self.bundle);
            let (segment, offset) = lock(&room).reserve(engine, compressed.len())?;
            segment.write_at(compressed, offset)?;
            let corner = index.iter().zip(self.bundle).map(|(at, len)| at * len);
            let own = Region {
                start: corner.collect(),
                shape: self.bundle.into(),
            };

            let mut room = lock(&room);
            let waiting = room.bundles.entry(index.clone()).or_default();
            waiting.places.resize(count(self.bundle), [0; 3]);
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
            let whole = BundleBytes::Waiting(room.bundles.remove(&index).unwrap_or_default());
            let bundle = Bundle {
                index,
                contents: whole,
            };
            room.waiting_bytes -= bundle.lengths().flatten().sum::<usize>();
            drop(room);
            commit(bundle)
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
