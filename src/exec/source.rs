//! Tensors whose values come from outside the graph: what lies behind a source's handle.

use std::io::Read;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use crate::dtype::{ByteOrder, DType};
use crate::engine::{Engine, Lease};
use crate::error::{About, Result, fail};
use crate::graph::{Access, Chunked, Identity, Op, Recording, Source, Tensor};
use crate::kernel;
use crate::layout::{Layout, check_shape, count};
use crate::os::FileId;
use crate::phrases::{listed, size};
use crate::plan::Sequel;
use crate::storage::{Declared, ReadChunk, Storage, Stream, Unread};

/// An inflater's tables and history, and the buffer in front of it.
const DECOMPRESSOR_BYTES: usize = 96 << 10;

/// HDF5's own limit, and beyond what Blosc and TIFF can hold.
const LARGEST_CHUNK: usize = 4 << 30;
/// Nanoseconds to find a chunk and ask for its bytes.
const CHUNK_LOOKUP: f64 = 5e3;

/// How a file's bytes differ from those that we compute on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteForm {
    Native,
    /// Any byte but zero is true.
    LooseBool,
    /// Each real component of this many bytes is big-endian.
    Swapped(usize),
}

impl ByteForm {
    fn of(dtype: DType, order: ByteOrder) -> Self {
        match (dtype, order) {
            (DType::Bool, _) => Self::LooseBool,
            (_, ByteOrder::Big) if dtype.width() > 1 => Self::Swapped(dtype.component().width()),
            _ => Self::Native,
        }
    }

    /// Turns stored elements into native ones, in place.
    pub fn decode(self, elements: &mut [u8]) {
        match self {
            Self::Native => {}
            Self::LooseBool => kernel::normalize_bools(elements),
            Self::Swapped(width) => kernel::swap_bytes(width, elements),
        }
    }
}

/// Where the values of a source come from.
pub enum Origin {
    Stored(Storage, ByteForm),
    Stream(Arc<Stream>, ByteForm),
    Chunks(Box<dyn ReadChunk>, ByteForm),
    Deferred(Deferred),
}

/// What a header says about an array that is stored in chunks.
pub struct DeclaredChunks<'a> {
    pub name: &'a str,
    pub dtype: DType,
    pub order: ByteOrder,
    pub shape: &'a [usize],
    pub chunk: &'a [usize],
    /// Nanoseconds for each byte that is decoded, roughly.
    pub work: f64,
}

/// A value that several plans will read, and that the first of them has stored before it starts.
pub struct Deferred {
    pub deferral: Deferral,
    /// Where another plan may have left the values, which then need not be computed; and the
    /// lease of that memory, until the values are stored.
    pub recording: Option<(Arc<Recording>, Mutex<Option<Lease>>)>,
    /// The expression of the value, until it has been stored.
    pub pending: Mutex<Option<Tensor>>,
    pub storage: OnceLock<Result<Storage>>,
    pub is_explained: AtomicBool,
}

/// Why a value is deferred.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deferral {
    /// A plan that is about to run has found that later ones need the value, and has kept whatever
    /// else they need.
    ForLaterPlans,
    /// Nobody knows yet when the value will be read, or who will then hold its inputs.
    UntilRead(Sequel),
}

impl Origin {
    /// What lies behind a source that was made in this module.
    pub fn of(source: &Source) -> &Self {
        let origin = source.handle.downcast_ref();
        origin.expect("every source that is run was made in this file")
    }

    fn into_source(self, name: &str, access: Access, identity: Identity) -> Source {
        let (name, handle) = (name.into(), Arc::new(self));
        Source {
            name,
            access,
            identity,
            handle,
        }
    }
}

/// What makes two sources the same. `location` is a file, and the place of the values in it.
fn identity_of(location: Option<(FileId, usize)>, encoding: ByteForm) -> Identity {
    location.map_or(Identity::Unique, |(file, start)| {
        let [device, inode] = file.numbers();
        let is_native = u64::from(encoding == ByteForm::Native);
        Identity::Key([device, inode, start as u64, is_native])
    })
}

fn of_storage(name: &str, storage: Storage, encoding: ByteForm) -> Source {
    let location = storage.location();
    let access = match location {
        _ if storage.is_distant() => Access::Distant,
        Some(_) => Access::File,
        None if storage.memory().is_some() => Access::Memory,
        None => Access::Indirect,
    };
    let identity = match storage.memory() {
        // The source holds the bytes, so they can neither change nor give their address to others.
        Some(bytes) if encoding == ByteForm::Native => {
            Identity::Key([u64::MAX, u64::MAX, bytes.as_ptr().addr() as u64, 1])
        }
        _ => identity_of(location, encoding),
    };
    Origin::Stored(storage, encoding).into_source(name, access, identity)
}

impl Tensor {
    /// Row-major elements that we wrote ourselves.
    pub fn dense(dtype: DType, shape: &[usize], storage: Storage) -> Self {
        let layout = Layout::contiguous(shape);
        match storage.memory() {
            Some(bytes) if count(shape) == 1 => {
                Self::of_bytes(dtype, &bytes[..dtype.width()]).with_layout(layout)
            }
            _ => Self::of_source(
                of_storage("kept values", storage, ByteForm::Native),
                dtype,
                layout,
            ),
        }
    }

    /// Elements of a file, read where they lie.
    pub fn declared(engine: &Engine, declared: Declared, storage: &Storage) -> Result<Self> {
        declared.check_size(engine, storage.len())?;
        let elements = storage.elements(declared.bytes());
        let Declared {
            name,
            dtype,
            order,
            layout,
            ..
        } = declared;
        let source = of_storage(&name, elements, ByteForm::of(dtype, order));
        Ok(Self::of_source(source, dtype, layout))
    }

    /// The elements of all the parts as one source, if they are runs of one file and are encoded
    /// alike. The parts have one dtype and some elements, and `shape` holds all of those.
    pub fn end_to_end(parts: &[Self], shape: &[usize]) -> Option<Self> {
        let (first, dtype) = (parts.first()?.source()?, parts[0].dtype());
        let &Origin::Stored(_, encoding) = Origin::of(first) else {
            return None;
        };
        let run = |part: &Self| match Origin::of(part.source()?) {
            Origin::Stored(storage, own) if *own == encoding && part.layout().is_contiguous() => {
                let start = part.layout().offset() as usize * dtype.width();
                Some(storage.part(start..start + part.bytes()))
            }
            _ => None,
        };
        let storage = Storage::end_to_end(parts.iter().map(run))?;
        let name = format!("{} and {} more", first.name, parts.len() - 1);
        let source = of_storage(&name, storage, encoding);
        Some(Self::of_source(source, dtype, Layout::contiguous(shape)))
    }

    /// Elements that are decoded a chunk at a time.
    pub fn chunked(declared: DeclaredChunks, chunks: impl ReadChunk + 'static) -> Result<Self> {
        let DeclaredChunks {
            name,
            dtype,
            order,
            shape,
            chunk,
            work,
        } = declared;
        check_shape(shape).and(check_shape(chunk)).about(name)?;
        if chunk.len() != shape.len() || chunk.contains(&0) {
            fail!(
                Damaged,
                "{name} is damaged: chunks of {} do not fit its shape {}",
                listed(chunk),
                listed(shape)
            );
        }
        let bytes = count(chunk) * dtype.width();
        if bytes > LARGEST_CHUNK {
            fail!(
                Limit,
                "{name} has chunks of {}; the limit is {}",
                size(bytes),
                size(LARGEST_CHUNK)
            );
        }
        let access = match chunks.is_distant() {
            true => Access::Distant,
            false => Access::Indirect,
        };
        let encoding = ByteForm::of(dtype, order);
        let identity = identity_of(chunks.location(), encoding);
        let origin = Origin::Chunks(Box::new(chunks), encoding);
        let chunked = Chunked {
            source: origin.into_source(name, access, identity),
            chunk: chunk.into(),
            nanos: (CHUNK_LOOKUP + work * bytes as f64) as usize,
        };
        Ok(Self::new(
            Op::Chunks(chunked.into()),
            dtype,
            shape,
            Vec::new(),
        ))
    }

    /// Elements that arrive once, in order.
    pub fn streamed(
        engine: &Engine,
        declared: Declared,
        reader: Box<dyn Read + Send>,
        unread: Unread,
    ) -> Self {
        let Declared {
            name,
            dtype,
            order,
            layout,
            ..
        } = declared.clone();
        let stream = Stream::new(engine, declared, reader, unread);
        let origin = Origin::Stream(stream, ByteForm::of(dtype, order));
        let access = Access::Sequential {
            state: DECOMPRESSOR_BYTES,
        };
        Self::of_source(
            origin.into_source(&name, access, Identity::Unique),
            dtype,
            layout,
        )
    }

    /// The same values, computed once when they are first read, and kept from then on.
    pub(super) fn deferred_as(self, engine: &Engine, deferral: Deferral) -> Self {
        self.deferred_unless_recorded(engine, deferral, None)
    }

    /// As [`Self::deferred_as`], but the values come from the recording if it has all of them by then.
    pub(super) fn deferred_unless_recorded(
        self,
        engine: &Engine,
        deferral: Deferral,
        recording: Option<(Arc<Recording>, Lease)>,
    ) -> Self {
        let deferred = Deferred {
            deferral,
            recording: recording.map(|(recording, lease)| (recording, Some(lease).into())),
            pending: Some(self.unreshaped()).into(),
            storage: OnceLock::new(),
            is_explained: false.into(),
        };
        let fits = self.bytes() <= engine.budget.held.free();
        let access = if fits { Access::Memory } else { Access::File };
        let source =
            Origin::Deferred(deferred).into_source("kept values", access, Identity::Unique);
        Self::of_source(source, self.dtype(), Layout::contiguous(self.shape()))
    }
}
