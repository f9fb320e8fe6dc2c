//! Reading the chunks of an array. Only a file that does not exist stands for fill values.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::metadata::{Array, Sharding};
use super::shards::{self, ENTRY_BYTES};
use crate::dtype::ByteOrder;
use crate::engine::{Engine, lock};
use crate::error::{Result, fail};
use crate::exec::{DeclaredChunks, Details, Value};
use crate::format::codec::{self, Codec};
use crate::format::location::{Location, Pinned};
use crate::format::watch::Watch;
use crate::graph::Tensor;
use crate::kernel;
use crate::layout::{Dims, count, inverse_permutation};
use crate::os::Buffer;
use crate::storage::{Chunk, Part, ReadChunk};

/// The bytes of the shards' indices that are kept.
const INDEX_ROOM: usize = 4 << 20;

/// Empty while it is being read, and `None` for a shard that does not exist.
type Index = OnceLock<Result<Option<(Buffer, Pinned)>>>;

struct Chunks {
    folder: Location,
    array: Array,
    engine: Engine,
    watch: Arc<Watch>,
    indices: Mutex<HashMap<Dims, Arc<Index>>>,
}

pub fn open(
    engine: &Engine,
    label: &str,
    folder: &Location,
    mut array: Array,
    watch: Arc<Watch>,
) -> Result<Value> {
    let details = Details {
        stored: None,
        chunks: Some(array.chunk.clone()),
        compression: codec::describe(&array.codecs),
        dimensions: array.dimensions.take(),
        attributes: std::mem::take(&mut array.attributes),
    };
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
    let chunks = Chunks {
        folder: folder.clone(),
        array,
        engine: engine.scoped(),
        watch,
        indices: Mutex::default(),
    };
    let tensor = Tensor::chunked(declared, chunks)?.permuted(&back);
    Ok(Value {
        details: Some(details.into()),
        ..tensor.into()
    })
}

impl Chunks {
    fn file(&self, index: &[usize]) -> Location {
        self.folder.below(self.array.keys.of(index))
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
            let file = self.file(index);
            let seen = file.read_seen(Part::Whole { most }, out)?;
            self.watch.check(&file, seen)?;
            return Ok((file, seen.is_some()));
        };
        let (shard, number) = shards::place(index, &sharding.grid);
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

impl ReadChunk for Chunks {
    fn is_distant(&self) -> bool {
        matches!(self.folder, Location::Remote(..))
    }

    fn read(&self, stored_index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let Array {
            axes,
            chunk,
            dtype,
            codecs,
            fill,
            ..
        } = &self.array;
        let index = Dims::from_iter(inverse_permutation(axes).iter().map(|&at| stored_index[at]));
        let len = count(chunk) * dtype.width();
        let (file, is_written) = self.read_stored(&index, 2 * len + (64 << 10), out)?;
        if !is_written {
            out.assign(fill);
            return Ok(Chunk::Fill);
        }
        codec::decode(codecs.iter(), out, spare, len).map_err(|why| why.about(file.label()))?;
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
