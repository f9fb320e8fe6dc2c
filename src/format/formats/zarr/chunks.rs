//! Reading the chunks of an array. Only a file that does not exist stands for fill values.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::array::{ArrayMetadata, Keys, Sharding};
use super::shards::{self, ENTRY_BYTES};
use crate::dtype::ByteOrder;
use crate::engine::{Engine, lock};
use crate::error::{Result, fail};
use crate::exec::DeclaredChunks;
use crate::format::codec::{self, Codec};
use crate::format::files::location::{Location, Pinned};
use crate::format::files::watch::Watch;
use crate::format::output::chunked::place_in_bundle;
use crate::graph::Tensor;
use crate::kernel;
use crate::layout::{Dims, count, inverse_permutation};
use crate::os::{Buffer, FileId};
use crate::storage::{Chunk, Part, ReadChunk};

/// The bytes of the shards' indices that are kept.
const INDEX_ROOM: usize = 4 << 20;

/// Empty while it is being read, and `None` for a shard that does not exist.
type ShardChunks = OnceLock<Result<Option<(Buffer, Pinned)>>>;

/// The files of one array.
pub struct ChunkFiles {
    folder: Location,
    pub array: ArrayMetadata,
    /// How its files are named, once that is known.
    keys: OnceLock<Keys>,
    engine: Engine,
    watch: Arc<Watch>,
    indices: Mutex<HashMap<Dims, Arc<ShardChunks>>>,
}

/// The stored numbers of an array. `label` is for messages.
pub fn open(
    engine: &Engine,
    label: &str,
    folder: &Location,
    mut array: ArrayMetadata,
    watch: Arc<Watch>,
) -> Result<Tensor> {
    if array.order == ByteOrder::Big && array.dtype.width() > 1 {
        kernel::swap_bytes(array.dtype.component().width(), &mut array.fill);
    }
    // The source has its axes as the chunks do, and a view turns them back.
    let as_stored =
        |lengths: &[usize]| Dims::from_iter(array.axes.iter().map(|&axis| lengths[axis]));
    let declared = DeclaredChunks {
        name: label,
        dtype: array.dtype,
        order: array.order,
        shape: &as_stored(&array.shape),
        chunk: &as_stored(&array.chunk),
        work: codec::work(&array.codecs),
    };
    let back = inverse_permutation(&array.axes);
    Ok(Tensor::chunked(declared, ChunkFiles::new(engine, folder, array, watch))?.permuted(&back))
}

impl ChunkFiles {
    /// The chunks in an array's folder, of which none is read yet. `watch` is told of every file that is
    /// read.
    pub fn new(
        engine: &Engine,
        folder: &Location,
        array: ArrayMetadata,
        watch: Arc<Watch>,
    ) -> Self {
        let may_be_nested =
            !array.keys.has_prefix && array.keys.separator == '.' && array.shape.len() > 1;
        Self {
            folder: folder.clone(),
            keys: if may_be_nested {
                OnceLock::new()
            } else {
                array.keys.into()
            },
            array,
            engine: engine.scoped(),
            watch,
            indices: Mutex::default(),
        }
    }

    fn file(&self, index: &[usize]) -> Location {
        self.folder
            .below(self.keys.get().unwrap_or(&self.array.keys).of(index))
    }

    /// Reads a chunk that has a file to itself. zarr-python 2 could nest these files without saying
    /// so, and until one has been found, both places are tried.
    fn read_file(
        &self,
        index: &[usize],
        most: usize,
        out: &mut Buffer,
    ) -> Result<(Location, bool)> {
        let nested = Keys {
            separator: '/',
            ..self.array.keys
        };
        let candidates = self
            .keys
            .get()
            .map_or(vec![self.array.keys, nested], |&known| vec![known]);
        for keys in candidates {
            let file = self.folder.below(keys.of(index));
            let seen = file.read_seen(Part::Whole { most }, out)?;
            self.watch.check(&file, seen)?;
            if seen.is_some() {
                self.keys.get_or_init(|| keys);
                return Ok((file, true));
            }
        }
        Ok((self.file(index), false))
    }

    /// Reads a chunk into `out` and undoes its codecs, which give at most `most` bytes. Gives the chunk's
    /// file, or `None` if the chunk was never written.
    pub fn read_decoded(
        &self,
        index: &[usize],
        most: usize,
        out: &mut Buffer,
        spare: &mut Buffer,
    ) -> Result<Option<Location>> {
        let (file, is_written) = self.read_stored(index, 2 * most + (64 << 10), out)?;
        if is_written {
            codec::decode(self.array.codecs.iter(), out, spare, most)
                .map_err(|why| why.about(file.label()))?;
        }
        Ok(is_written.then_some(file))
    }

    fn read_index(&self, sharding: &Sharding, file: &Location) -> Result<Option<(Buffer, Pinned)>> {
        let checksum = sharding.has_checksum.then_some(Codec::Crc32c);
        let entries = count(&sharding.grid) * ENTRY_BYTES;
        let len = entries + 4 * checksum.iter().len();
        let part = if sharding.index_is_first {
            Part::Range(0..len)
        } else {
            Part::Last(len)
        };
        let mut index = Buffer::default();
        let (pinned, seen) = file.read_and_pin(&self.engine, part, &mut index)?.unzip();
        self.watch.check(file, seen)?;
        let Some(pinned) = pinned else {
            return Ok(None);
        };
        let checked = codec::decode(checksum.iter(), &mut index, &mut Buffer::default(), entries);
        checked
            .map(|()| Some((index, pinned)))
            .map_err(|why| why.about(file.label()))
    }

    /// Reads a chunk as it is stored. Gives the file that is for it, and whether it was written.
    fn read_stored(
        &self,
        index: &[usize],
        most: usize,
        out: &mut Buffer,
    ) -> Result<(Location, bool)> {
        let Some(sharding) = &self.array.sharding else {
            return self.read_file(index, most, out);
        };
        let (shard, number) = place_in_bundle(index, &sharding.grid);
        let (file, mut indices) = (self.file(&shard), lock(&self.indices));
        let held = indices
            .len()
            .saturating_mul(count(&sharding.grid) * ENTRY_BYTES + 500);
        if held > INDEX_ROOM && !indices.contains_key(&shard) {
            indices.clear();
        }
        let slot = indices.entry(shard).or_default().clone();
        drop(indices);
        let opened = slot.get_or_init(|| self.read_index(sharding, &file));
        let Some((entries, pinned)) = opened.as_ref().map_err(Clone::clone)? else {
            return Ok((file, false));
        };
        match shards::entry(entries, number) {
            Some(range) if range.is_empty() || range.len() > most => {
                fail!(Damaged, "{}: its index is damaged", file.label())
            }
            Some(range) => pinned.read(range, out).map(|()| (file, true)),
            None => Ok((file, false)),
        }
    }
}

impl ReadChunk for ChunkFiles {
    fn is_distant(&self) -> bool {
        match &self.folder {
            Location::Local(_) => false,
            Location::Remote(_) => true,
            Location::Zipped(place) => place.is_distant(),
        }
    }

    fn location(&self) -> Option<(FileId, usize)> {
        Some((self.folder.id()?, 0))
    }

    fn read(&self, stored_index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let ArrayMetadata {
            axes,
            chunk,
            dtype,
            fill,
            ..
        } = &self.array;
        let index = Dims::from_iter(inverse_permutation(axes).iter().map(|&at| stored_index[at]));
        let len = count(chunk) * dtype.width();
        let Some(file) = self.read_decoded(&index, len, out, spare)? else {
            out.assign(fill);
            return Ok(Chunk::Fill);
        };
        if out.len() != len {
            fail!(
                Damaged,
                "{} is damaged: a chunk needs {len} bytes, found {}",
                file.label(),
                out.len()
            );
        }
        Ok(Chunk::Elements)
    }
}
