//! The chunks of a dataset: where each lies, and its filters.
//!
//! The index is asked for a page of the grid at a time, so that a slice reads little of it and a
//! dataset of millions of chunks keeps the budget.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hdf5_reader::chunk_index::{self, ChunkEntry};
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::messages::layout::ChunkIndexing;

use super::btree;
use super::file::{File, damaged, parsing};
use crate::dtype::ByteOrder;
use crate::engine::lock;
use crate::error::{Result, fail};
use crate::format::codec::{self, Bitshuffle, BlockCompressor, Codec, FLETCHER32};
use crate::kernel;
use crate::layout::{Dims, Layout, Region, Tiles, check_shape, count};
use crate::os::{Buffer, FileId};
use crate::phrases::{listed, shown};
use crate::storage::{Chunk, ReadChunk};

/// Chunks in a page, and pages that are kept.
const PAGE: usize = 2048;
const MOST_PAGES: usize = 64;
const MOST_NBIT_DEPTH: usize = 64;
/// HDF5's number for the filter that deflates, in zlib's frame.
pub const DEFLATE: u16 = 1;
/// HDF5's number for the filter that sorts the bytes of elements by their significance.
pub const SHUFFLE: u16 = 2;
/// The number that is registered for the plugin of zstd.
pub const ZSTD: u16 = 32015;

/// A chunk index, and what it is an index of.
pub struct ChunkGrid {
    /// The address of the dataset's header.
    pub header: u64,
    pub address: u64,
    /// `None` for the B-tree of the format before HDF5 1.10.
    pub indexing: Option<ChunkIndexing>,
    pub chunk: Vec<u32>,
    pub shape: Vec<u64>,
    /// The shape that the dataset may grow to.
    pub most: Vec<u64>,
    /// The bytes of an element.
    pub size: usize,
    /// Whether the chunks that reach beyond the shape have skipped all filters.
    pub has_plain_edges: bool,
}

/// Where one chunk lies.
#[derive(Clone, Copy)]
struct StoredChunk {
    address: u64,
    len: usize,
    /// A bit for each filter that was skipped.
    skipped: u32,
}

/// Finds, reads and decodes the chunks of one dataset, on any number of threads.
pub struct DatasetChunks {
    label: String,
    file: Arc<File>,
    grid: ChunkGrid,
    pub codecs: Vec<Codec>,
    /// An element in the file's byte order, unless it is all zeros, and the width of a number in it.
    fill: (Option<Vec<u8>>, usize),
    pages: Mutex<HashMap<usize, Vec<Option<StoredChunk>>>>,
}

/// Takes the description of one type off the parameters of the n-bit filter. `None` unless it is whole, and
/// nested at most `depth` deep. The crate would allocate and recurse as far as the parameters say.
fn skip_nbit_type(parameters: &mut &[u32], depth: usize) -> Option<()> {
    const NUMBER: u32 = 1;
    const ARRAY: u32 = 2;
    const RECORD: u32 = 3;
    let depth = depth.checked_sub(1)?;
    match *parameters.split_off(..2)? {
        [_, 0] => None,
        [NUMBER, _] => parameters.split_off(..3).map(drop),
        [ARRAY, _] => skip_nbit_type(parameters, depth),
        [RECORD, _] => (0..*parameters.split_off_first()?).try_for_each(|_| {
            let _offset = parameters.split_off_first()?;
            skip_nbit_type(parameters, depth)
        }),
        _ => Some(()),
    }
}

/// The filter's parameters are its version in two numbers, the bytes of an element, the elements in a
/// block, and a compressor. `None` for a compressor that is not known.
fn bitshuffle(parameters: &[u32], size: usize) -> Option<Bitshuffle> {
    let parameter = |place: usize, usual| parameters.get(place).map_or(usual, |&it| it as usize);
    let compressor = match parameter(4, 0) {
        0 => None,
        2 => Some(BlockCompressor::Lz4),
        3 => Some(BlockCompressor::Zstd),
        _ => return None,
    };
    Some(Bitshuffle {
        width: parameter(2, size),
        block: parameter(3, 0),
        compressor,
    })
}

/// The level of deflate or zstd, if either is among the filters.
pub fn compression_level(filters: &[FilterDescription]) -> Option<i32> {
    let compressor = filters.iter().find(|it| matches!(it.id, DEFLATE | ZSTD))?;
    Some(*compressor.client_data.first()? as i32)
}

/// The codecs that undo the filters of a dataset whose elements have `size` bytes. An unknown filter is
/// `Unsupported`.
pub fn codecs(filters: &[FilterDescription], size: usize) -> Result<Vec<Codec>> {
    let codec = |filter: &FilterDescription| {
        let by_the_crate = |name| Codec::Hdf5(name, filter.clone(), size);
        Ok(match filter.id {
            DEFLATE => Codec::Zlib,
            SHUFFLE => Codec::Shuffle(filter.client_data.first().map_or(size, |&it| it as usize)),
            FLETCHER32 => Codec::fletcher32(),
            4 => by_the_crate("szip"),
            5 => {
                // The second parameter says whether the filter has left the bytes as they were.
                if let [_, 0, _, description @ ..] = &filter.client_data[..] {
                    skip_nbit_type(&mut &*description, MOST_NBIT_DEPTH).ok_or_else(damaged)?;
                }
                by_the_crate("nbit")
            }
            6 => by_the_crate("scaleoffset"),
            32000 => Codec::Lzf,
            32001 => Codec::Blosc,
            32004 => Codec::Lz4Blocks,
            32008 if let Some(filter) = bitshuffle(&filter.client_data, size) => {
                Codec::Bitshuffle(filter)
            }
            ZSTD => Codec::Zstd,
            id => {
                let name = filter
                    .name
                    .as_deref()
                    .and_then(|it| it.split([';', ' ']).next());
                let name = name.map_or(String::new(), |name| format!(" ({})", shown(name)));
                fail!(
                    Unsupported,
                    "it has the filter {id}{name}, which tensor cannot read"
                )
            }
        })
    };
    filters.iter().take(u32::BITS as usize).map(codec).collect()
}

impl ChunkGrid {
    /// The entries from the chunk `first` to the chunk `last`, on each axis.
    fn entries(&self, file: &File, first: &[u64], last: &[u64]) -> Result<Vec<ChunkEntry>> {
        let Self {
            address,
            ref chunk,
            ref shape,
            ref most,
            ..
        } = *self;
        let (storage, (offsets, lengths)) = (&file.bytes, file.sizes());
        let (bounds, rank) = (Some((first, last)), shape.len());
        // The arrays of fixed size are numbered by the greatest shape, not by the present one.
        match self.indexing {
            None => self.entries_in_old_tree(file, first, last),
            Some(ChunkIndexing::SingleChunk {
                filtered_size,
                filters,
            }) => Ok(vec![chunk_index::single_chunk_entry(
                address,
                filtered_size,
                filters,
                rank,
            )]),
            Some(ChunkIndexing::Implicit) => parsing(|| {
                let len = hdf5_reader::Storage::len(storage);
                chunk_index::collect_implicit_chunk_entries(
                    address, most, chunk, self.size, bounds, len,
                )
            }),
            Some(ChunkIndexing::FixedArray { .. }) => parsing(|| {
                collect_fixed_array_chunk_entries_storage(
                    storage, address, offsets, lengths, most, chunk, bounds,
                )
            }),
            Some(ChunkIndexing::ExtensibleArray { .. }) => parsing(|| {
                collect_extensible_array_chunk_entries_storage(
                    storage,
                    address,
                    offsets,
                    lengths,
                    shape,
                    Some(most),
                    chunk,
                    bounds,
                )
            }),
            Some(ChunkIndexing::BTreeV2) => self.entries_in_tree(file, first, last),
        }
    }

    /// The entries of a B-tree of version 1, with some of their neighbours. A key is a chunk's size, its
    /// skipped filters and its corner, which has one more axis for the bytes of an element.
    fn entries_in_old_tree(
        &self,
        file: &File,
        first: &[u64],
        last: &[u64],
    ) -> Result<Vec<ChunkEntry>> {
        let rank = self.chunk.len();
        let corner = |key: &[u8]| {
            let (numbers, _) = key[8..][..8 * rank].as_chunks();
            Vec::from_iter(numbers.iter().map(|&it| u64::from_le_bytes(it)))
        };
        let [first, last] = [first, last].map(|index| {
            Vec::from_iter(
                index
                    .iter()
                    .zip(&self.chunk)
                    .map(|(at, &side)| at * u64::from(side)),
            )
        });
        let is_wanted = |low: &[u8], high: Option<&[u8]>| {
            corner(low) <= last && high.is_none_or(|high| corner(high) >= first)
        };
        let mut entries = Vec::new();
        let mut add = |key: &[u8], address| {
            entries.push(ChunkEntry {
                address,
                size: ByteOrder::Little.unsigned(&key[..4]) as u64,
                filter_mask: ByteOrder::Little.unsigned(&key[4..8]) as u32,
                offsets: corner(key),
            });
            Ok(())
        };
        btree::each_leaf_entry(file, self.address, 8 + 8 * (rank + 1), &is_wanted, &mut add)?;
        Ok(entries)
    }

    /// The entries of a B-tree of version 2, each of which is a chunk's address, its size and skipped
    /// filters if the dataset has filters, and its index.
    fn entries_in_tree(&self, file: &File, first: &[u64], last: &[u64]) -> Result<Vec<ChunkEntry>> {
        let index_bytes = 8 * self.chunk.len();
        let index = |record: &[u8]| {
            let (numbers, _) = record[record.len().saturating_sub(index_bytes)..].as_chunks();
            Vec::from_iter(numbers.iter().map(|&it| u64::from_le_bytes(it)))
        };
        let place = |record: &[u8]| match &index(record)[..] {
            index if index < first => Ordering::Less,
            index if index > last => Ordering::Greater,
            _ => Ordering::Equal,
        };
        let mut entries = Vec::new();
        btree::each_record(file, self.address, &place, &mut |record| {
            let fields = record.len().checked_sub(index_bytes).ok_or_else(damaged)?;
            let mut cursor = Cursor::new(&record[..fields]);
            let address = parsing(|| cursor.read_offset(file.sizes().0))?;
            let (size, filter_mask) = match cursor.remaining().checked_sub(4) {
                Some(width) => {
                    parsing(|| Ok((cursor.read_uvar(width as usize)?, cursor.read_u32_le()?)))?
                }
                None => (0, 0),
            };
            let corner = index(record).into_iter().zip(&self.chunk);
            entries.push(ChunkEntry {
                address,
                size,
                filter_mask,
                offsets: corner
                    .map(|(at, &side)| at.saturating_mul(side.into()))
                    .collect(),
            });
            Ok(())
        })?;
        Ok(entries)
    }

    /// The entry of each chunk in a box of the grid, in row-major order.
    fn page(&self, file: &File, page: &Region) -> Result<Vec<Option<StoredChunk>>> {
        let axes = || (0..page.shape.len()).map(|axis| page.range(axis));
        let first = Vec::from_iter(axes().map(|range| range.start as u64));
        let last = Vec::from_iter(axes().map(|range| range.end as u64 - 1));
        let mut places = vec![None; page.count()];
        file.renew_allowance();
        for entry in self.entries(file, &first, &last)? {
            let corner = || {
                entry
                    .offsets
                    .iter()
                    .zip(&self.chunk)
                    .map(|(&at, &side)| (at as usize, side as usize))
            };
            if corner().any(|(at, side)| at % side != 0) {
                return Err(damaged());
            }
            let number = corner()
                .zip(axes())
                .try_fold(0, |number, ((at, side), range)| {
                    range
                        .contains(&(at / side))
                        .then(|| number * range.len() + at / side - range.start)
                });
            if let Some(number) = number.filter(|_| !file.is_nowhere(entry.address)) {
                places[number] = Some(StoredChunk {
                    address: entry.address,
                    len: entry.size as usize,
                    skipped: entry.filter_mask,
                });
            }
        }
        Ok(places)
    }
}

impl DatasetChunks {
    /// Reads nothing yet. `fill` is the element of what was never written, unless that is all zeros, and the
    /// bytes of a number in an element. `label` is for errors.
    pub fn new(
        label: &str,
        file: Arc<File>,
        grid: ChunkGrid,
        codecs: Vec<Codec>,
        fill: (Option<Vec<u8>>, usize),
    ) -> Self {
        Self {
            label: label.into(),
            file,
            grid,
            codecs,
            fill,
            pages: Mutex::default(),
        }
    }

    /// The shape of a chunk.
    pub fn sides(&self) -> Dims {
        self.grid.chunk.iter().map(|&side| side as usize).collect()
    }

    /// The elements of a small dataset in row-major order, read without a plan.
    pub fn read_all(&self) -> Result<Vec<u8>> {
        const LARGEST_CHUNK: usize = 64 << 20;
        let with_bytes =
            |lengths: &[usize]| Dims::from_iter(lengths.iter().copied().chain([self.grid.size]));
        let shape = with_bytes(&Dims::from_iter(
            self.grid.shape.iter().map(|&len| len as usize),
        ));
        let sides = with_bytes(&self.sides());
        if check_shape(&sides).is_err() || count(&sides) > LARGEST_CHUNK {
            fail!(
                Unsupported,
                "it has strings in chunks of over 64 MiB, which tensor cannot read"
            );
        }
        let (mut all, mut out, mut spare) =
            (vec![0; count(&shape)], Buffer::default(), Buffer::default());
        for region in Tiles::new(Region::whole(&shape), sides.clone()).iter() {
            let index =
                Dims::from_iter(region.start.iter().zip(&sides).map(|(at, side)| at / side));
            let from = match self.decode(&index, &mut out, &mut spare)? {
                Chunk::Elements => Layout::contiguous(&sides).region(&Region::whole(&region.shape)),
                Chunk::Fill => Layout::from_axes(0, region.shape.iter().map(|&len| (len, 0))),
            };
            kernel::copy(
                1,
                &out,
                &from,
                &mut all,
                &Layout::contiguous(&shape).region(&region),
            );
        }
        Ok(all)
    }

    /// Whether the chunks have no filters, and are on this machine.
    pub fn lie_plainly(&self) -> bool {
        self.codecs.is_empty() && !self.file.is_distant()
    }

    /// Reads the bytes from `offset` on of a chunk that has no filters.
    pub fn read_part(&self, index: &[usize], offset: usize, out: &mut [u8]) -> Result<()> {
        let mut read = || match (self.locate(index)?, &self.fill.0) {
            (Some(stored), _) => self
                .file
                .part(stored.address.saturating_add(offset as u64), out.len())?
                .read_at(out, 0),
            (None, fill) => {
                let element = fill.as_deref().unwrap_or(&[0]);
                let repeated = element.iter().cycle().skip(offset % element.len());
                out.iter_mut()
                    .zip(repeated)
                    .for_each(|(byte, fill)| *byte = *fill);
                Ok(())
            }
        };
        read().map_err(|why| why.about(format_args!("{}, chunk {}", self.label, listed(index))))
    }

    /// `None` for a chunk that was never written.
    fn locate(&self, index: &[usize]) -> Result<Option<StoredChunk>> {
        let sides = self.grid.shape.iter().zip(&self.grid.chunk);
        let all = Dims::from_iter(sides.map(|(&len, &side)| len.div_ceil(side.into()) as usize));
        let index = &index[..all.len()];
        if self.file.is_nowhere(self.grid.address)
            || index.iter().zip(&all).any(|(at, len)| at >= len)
        {
            return Ok(None);
        }
        let bands = Tiles::bands(Region::whole(&all), PAGE);
        let (number, mut pages) = (bands.number_at(index), lock(&self.pages));
        let page = bands.get(number);
        if !pages.contains_key(&number) {
            if pages.len() == MOST_PAGES {
                pages.clear();
            }
            pages.insert(number, self.grid.page(&self.file, &page)?);
        }
        let chunk = Region {
            start: index.into(),
            shape: page.shape.clone(),
        };
        Ok(pages[&number][chunk.relative_to(&page).position(&page.shape)])
    }

    fn decode(&self, index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let len = self
            .grid
            .chunk
            .iter()
            .fold(self.grid.size, |len, &side| len * side as usize);
        let Some(stored) = self.locate(index)? else {
            return Ok(self.unwritten(len, out));
        };
        let mut sides = self.grid.chunk.iter().zip(&self.grid.shape).zip(index);
        let is_plain = self.grid.has_plain_edges
            && sides.any(|((&side, &len), &at)| (at as u64 + 1) * u64::from(side) > len);
        // An index has no sizes where there are no filters.
        let stored_len = if self.codecs.is_empty() || is_plain {
            len
        } else {
            stored.len
        };
        let bytes = self.file.part(stored.address, stored_len)?;
        out.reset(bytes.len());
        bytes.read_at(out, 0)?;
        let numbered = self.codecs.iter().enumerate();
        let applied = numbered.filter(|(bit, _)| stored.skipped >> bit & 1 == 0 && !is_plain);
        codec::decode(applied.map(|(_, codec)| codec), out, spare, len)?;
        if out.len() != len {
            fail!(Damaged, "it needs {len} bytes, found {}", out.len());
        }
        Ok(Chunk::Elements)
    }

    fn unwritten(&self, len: usize, out: &mut Buffer) -> Chunk {
        match &self.fill {
            (Some(element), width) if element.len() > *width => {
                out.reset(len);
                out.chunks_exact_mut(element.len())
                    .for_each(|it| it.copy_from_slice(element));
                return Chunk::Elements;
            }
            (Some(element), _) => out.assign(element),
            (None, width) => out.assign(&vec![0; *width]),
        }
        Chunk::Fill
    }
}

impl ReadChunk for DatasetChunks {
    fn is_distant(&self) -> bool {
        self.file.is_distant()
    }

    fn location(&self) -> Option<(FileId, usize)> {
        let (file, start) = self.file.bytes.0.location()?;
        Some((file, start.checked_add(self.grid.header as usize)?))
    }

    fn read(&self, index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let decoded = self.decode(index, out, spare);
        decoded.map_err(|why| why.about(format_args!("{}, chunk {}", self.label, listed(index))))
    }
}
