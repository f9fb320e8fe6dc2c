//! The chunks of a dataset: where each lies, and its filters.
//!
//! The index is asked for a page of the grid at a time, so that a slice reads little of it and a
//! dataset of millions of chunks keeps the budget.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::chunk_index::{self, ChunkEntry};
use hdf5_reader::error::Error as Fault;
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage;
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::messages::layout::ChunkIndexing;

use super::file::{File, damaged, parsing};
use crate::engine::lock;
use crate::error::{Result, fail};
use crate::format::codec::{self, Codec};
use crate::layout::{Dims, Region, Tiles};
use crate::os::Buffer;
use crate::phrases::{listed, shown};
use crate::storage::{Chunk, ReadChunk};

/// Chunks in a page, and pages that are kept.
const PAGE: usize = 2048;
const MOST_PAGES: usize = 64;
const FLETCHER32: u16 = 3;

/// A chunk index, and what it is an index of.
pub struct Grid {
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

#[derive(Clone, Copy)]
struct Stored {
    address: u64,
    len: usize,
    /// A bit for each filter that was skipped.
    skipped: u32,
}

pub struct Chunks {
    label: String,
    file: Arc<File>,
    grid: Grid,
    codecs: Vec<Codec>,
    /// An element in the file's byte order, unless it is all zeros, and the width of a number in it.
    fill: (Option<Vec<u8>>, usize),
    pages: Mutex<HashMap<usize, Vec<Option<Stored>>>>,
}

pub fn fletcher32() -> Codec {
    let filter = FilterDescription {
        id: FLETCHER32,
        name: None,
        client_data: Vec::new(),
    };
    Codec::Hdf5("fletcher32", filter, 1)
}

/// `size` is the bytes of an element.
pub fn codecs(filters: &[FilterDescription], size: usize) -> Result<Vec<Codec>> {
    let codec = |filter: &FilterDescription| {
        let by_the_crate = |name| Codec::Hdf5(name, filter.clone(), size);
        Ok(match filter.id {
            1 => Codec::Zlib,
            2 => Codec::Shuffle(filter.client_data.first().map_or(size, |&it| it as usize)),
            FLETCHER32 => fletcher32(),
            4 => by_the_crate("szip"),
            5 => by_the_crate("nbit"),
            6 => by_the_crate("scaleoffset"),
            32000 => Codec::Lzf,
            32001 => Codec::Blosc,
            32004 => by_the_crate("lz4"),
            32015 => Codec::Zstd,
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

impl Grid {
    /// The entries from the chunk `first` to the chunk `last`, on each axis.
    fn entries(&self, file: &File, first: &[u64], last: &[u64]) -> Result<Vec<ChunkEntry>, Fault> {
        let Self {
            address,
            ref chunk,
            ref shape,
            ref most,
            ..
        } = *self;
        let (storage, (offsets, lengths)) = (file.parsed.storage(), file.sizes());
        let (bounds, rank) = (Some((first, last)), shape.len());
        // The arrays of fixed size are numbered by the greatest shape, not by the present one.
        match self.indexing {
            None => {
                let leaves = collect_btree_v1_leaves_storage(
                    storage,
                    address,
                    offsets,
                    lengths,
                    Some(rank as u32),
                    chunk,
                    bounds,
                )?;
                let entry = |(key, address)| match key {
                    BTreeV1Key::RawData {
                        chunk_size,
                        filter_mask,
                        offsets,
                    } => Some(ChunkEntry {
                        address,
                        size: chunk_size.into(),
                        filter_mask,
                        offsets,
                    }),
                    BTreeV1Key::Group { .. } => None,
                };
                Ok(leaves.into_iter().filter_map(entry).collect())
            }
            Some(ChunkIndexing::SingleChunk {
                filtered_size,
                filters,
            }) => Ok(vec![chunk_index::single_chunk_entry(
                address,
                filtered_size,
                filters,
                rank,
            )]),
            Some(ChunkIndexing::Implicit) => chunk_index::collect_implicit_chunk_entries(
                address,
                most,
                chunk,
                self.size,
                bounds,
                storage.len(),
            ),
            Some(ChunkIndexing::FixedArray { .. }) => collect_fixed_array_chunk_entries_storage(
                storage, address, offsets, lengths, most, chunk, bounds,
            ),
            Some(ChunkIndexing::ExtensibleArray { .. }) => {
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
            }
            Some(ChunkIndexing::BTreeV2) => chunk_index::collect_v2_chunk_entries_storage(
                storage,
                address,
                offsets,
                lengths,
                rank as u32,
                chunk,
                bounds,
            ),
        }
    }

    /// The entry of each chunk in a box of the grid, in row-major order.
    fn page(&self, file: &File, page: &Region) -> Result<Vec<Option<Stored>>> {
        let axes = || (0..page.shape.len()).map(|axis| page.range(axis));
        let first = Vec::from_iter(axes().map(|range| range.start as u64));
        let last = Vec::from_iter(axes().map(|range| range.end as u64 - 1));
        let mut places = vec![None; page.count()];
        for entry in parsing(|| self.entries(file, &first, &last))? {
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
                places[number] = Some(Stored {
                    address: entry.address,
                    len: entry.size as usize,
                    skipped: entry.filter_mask,
                });
            }
        }
        Ok(places)
    }
}

impl Chunks {
    pub fn new(
        label: &str,
        file: Arc<File>,
        grid: Grid,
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

    /// `None` for a chunk that was never written.
    fn locate(&self, index: &[usize]) -> Result<Option<Stored>> {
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

impl ReadChunk for Chunks {
    fn is_distant(&self) -> bool {
        self.file.is_distant()
    }

    fn read(&self, index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let decoded = self.decode(index, out, spare);
        decoded.map_err(|why| why.about(format_args!("{}, chunk {}", self.label, listed(index))))
    }
}
