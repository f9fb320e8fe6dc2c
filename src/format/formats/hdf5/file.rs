//! An open HDF5 file, and the guard that every call into `hdf5-reader` goes through.
//!
//! Any structure can be pointed at any number of times, so a small file can stand for metadata without
//! end. What is read or built from it is therefore charged to an *allowance* that grows with the file.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use hdf5_reader::StorageBuffer;
use hdf5_reader::checksum::jenkins_lookup3;
use hdf5_reader::error::Error as Fault;
use hdf5_reader::global_heap::GlobalHeapCollection;
use hdf5_reader::io::Cursor;
use hdf5_reader::superblock::Superblock;

use crate::engine::lock;
use crate::error::{About, Error, Result, error, fail};
use crate::format::input::incoming::Neighbours;
use crate::storage::Storage;

/// The collections of the global heap that are kept after they have been parsed.
const MOST_COLLECTIONS: usize = 4;
/// The allowance is so many bytes, and so many more for each byte of the file. A byte in an attribute
/// takes 24 in memory.
const LEAST_ALLOWANCE: usize = 64 << 20;
const ALLOWANCE_PER_BYTE: usize = 32;

/// The bytes of an HDF5 file, and what its superblock says.
pub struct File {
    pub superblock: Superblock,
    /// From the base address on, which is what addresses count from.
    pub bytes: Addressed,
    pub neighbours: Neighbours,
    /// By their addresses, with the latest last.
    collections: Mutex<Vec<(u64, GlobalHeapCollection)>>,
    /// The bytes that have been charged since the allowance was last renewed.
    spent: AtomicUsize,
}

/// Our storage as `hdf5-reader` wants it.
pub struct Addressed(pub(super) Storage);

impl hdf5_reader::Storage for Addressed {
    fn len(&self) -> u64 {
        self.0.len() as u64
    }

    fn read_range(&self, offset: u64, len: usize) -> Result<StorageBuffer, Fault> {
        let end = (offset as usize)
            .checked_add(len)
            .filter(|&end| end <= self.0.len());
        let range = offset as usize..end.ok_or(Fault::OffsetOutOfBounds(offset))?;
        let bytes = self.0.read_vec(range).map_err(io::Error::from)?;
        Ok(StorageBuffer::from_vec(bytes))
    }
}

fn translated(fault: Fault) -> Error {
    let unsupported = |what: &str| error!(Unsupported, "it has {what}, which tensor cannot read");
    match fault {
        Fault::Context { source, .. } => translated(*source),
        Fault::Io(error) => error.into(),
        Fault::InvalidMagic => error!(Damaged, "it is no HDF5 file, or is cut short"),
        Fault::UnsupportedLayoutClass(3) => {
            unsupported("a virtual dataset as its source, or of strings or records")
        }
        Fault::UnsupportedLayoutVersion(version) => {
            unsupported(&format!("version {version} of HDF5's layout"))
        }
        Fault::UnsupportedDatatypeClass(class) => {
            unsupported(&format!("HDF5's datatype class {class}"))
        }
        Fault::UnsupportedSuperblockVersion(version) => {
            unsupported(&format!("version {version} of HDF5's superblock"))
        }
        Fault::UnsupportedLinkType(kind) => {
            unsupported(&format!("a link of the user-defined type {kind}"))
        }
        Fault::ResourceLimit(_) => error!(
            Limit,
            "its metadata is larger than tensor allows, or damaged"
        ),
        Fault::ChecksumMismatch { .. } => bad_checksum(),
        _ => damaged(),
    }
}

fn bad_checksum() -> Error {
    error!(Damaged, "its metadata does not match its checksum")
}

/// The bytes before the checksum that ends a block of metadata, if they match it. A fuzzer's mutations
/// would hardly ever get past that, so its build takes any checksum.
pub fn without_checksum(block: &[u8]) -> Result<&[u8]> {
    match block.split_last_chunk() {
        Some((bytes, sum))
            if cfg!(fuzzing) || jenkins_lookup3(bytes) == u32::from_le_bytes(*sum) =>
        {
            Ok(bytes)
        }
        _ => Err(bad_checksum()),
    }
}

/// The error for metadata that makes no sense.
pub fn damaged() -> Error {
    error!(Damaged, "its HDF5 metadata is damaged or cut short")
}

/// Runs a parser of `hdf5-reader`, and puts its complaints in the user's terms. A panic counts as damage,
/// since only a misleading file causes one.
pub fn parsing<T>(parse: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(parse))
        .map_err(|_| damaged())?
        .map_err(translated)
}

impl File {
    /// Finds the superblock, which may follow a block of the user's.
    pub fn open(name: &str, storage: Storage, neighbours: Neighbours) -> Result<Arc<Self>> {
        let (len, whole) = (storage.len(), Addressed(storage));
        let superblock = parsing(|| Superblock::parse_from_storage(&whole)).about(name)?;
        let (base, end) = (superblock.base_address, superblock.eof_address);
        if superblock.version < 2
            && !Cursor::is_undefined_offset(superblock.driver_info_address, superblock.offset_size)
        {
            fail!(
                Unsupported,
                "{name} is a part of what HDF5's family or multi driver wrote, which tensor cannot read; h5repack joins the parts"
            );
        }
        if base.max(end) > len as u64 {
            fail!(
                Damaged,
                "{name} is cut short: it has {len} of its {} bytes",
                base.max(end)
            );
        }
        Ok(Arc::new(Self {
            superblock,
            bytes: Addressed(whole.0.part(base as usize..len)),
            neighbours,
            collections: Mutex::default(),
            spent: AtomicUsize::new(0),
        }))
    }

    /// Charges bytes of metadata to the allowance. Once that is used up, every charge fails until it is renewed.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        let allowance = self.bytes.0.len().saturating_mul(ALLOWANCE_PER_BYTE);
        let spent = self.spent.fetch_add(bytes, Relaxed).saturating_add(bytes);
        if spent.saturating_sub(LEAST_ALLOWANCE) > allowance {
            fail!(
                Limit,
                "its metadata repeats itself to over {ALLOWANCE_PER_BYTE} times the file's size, which is the limit"
            );
        }
        Ok(())
    }

    /// Grants the whole allowance again, for a task that a command may repeat: opening one dataset, or
    /// looking up one page of its chunks.
    pub fn renew_allowance(&self) {
        self.spent.store(0, Relaxed);
    }

    /// Whether the file lies on another machine.
    pub fn is_distant(&self) -> bool {
        self.bytes.0.is_distant()
    }

    /// The bytes that an address takes in the file, and those that a length takes.
    pub fn sizes(&self) -> (u8, u8) {
        (self.superblock.offset_size, self.superblock.length_size)
    }

    /// Parses a message with one of the crate's functions.
    pub fn parse<T>(
        &self,
        message: &[u8],
        parse: impl FnOnce(&mut Cursor, u8, u8, usize) -> Result<T, Fault>,
    ) -> Result<T> {
        let (offsets, lengths) = self.sizes();
        parsing(|| parse(&mut Cursor::new(message), offsets, lengths, message.len()))
    }

    /// The bytes of what a dataset or an attribute holds for an element of variable length.
    pub fn sequence_pointer_bytes(&self) -> usize {
        8 + usize::from(self.sizes().0)
    }

    /// Fetches an element of variable length, whose items have `width` bytes, from the global heap.
    pub fn sequence(&self, pointer: &[u8], width: usize) -> Result<Vec<u8>> {
        let mut cursor = Cursor::new(pointer);
        let (count, address) =
            parsing(|| Ok((cursor.read_u32_le()?, cursor.read_offset(self.sizes().0)?)))?;
        if count == 0 || address == 0 || self.is_nowhere(address) {
            return Ok(Vec::new());
        }
        let object = self.heap_object(&pointer[4..])?;
        Ok(object
            .get(..count as usize * width)
            .ok_or_else(damaged)?
            .into())
    }

    /// Fetches an object from the global heap, by the address of its collection and its index there.
    pub fn heap_object(&self, place: &[u8]) -> Result<Vec<u8>> {
        let ((offsets, lengths), mut cursor) = (self.sizes(), Cursor::new(place));
        let (address, index) =
            parsing(|| Ok((cursor.read_offset(offsets)?, cursor.read_u32_le()?)))?;
        let mut kept = lock(&self.collections);
        let collection = match kept.iter().position(|it| it.0 == address) {
            Some(place) => kept.remove(place).1,
            None => parsing(|| {
                GlobalHeapCollection::parse_at_storage(&self.bytes, address, offsets, lengths)
            })?,
        };
        let object = u16::try_from(index)
            .ok()
            .and_then(|it| collection.get_object(it));
        let bytes = object.map(|it| it.data.to_vec());
        if kept.len() == MOST_COLLECTIONS {
            kept.remove(0);
        }
        kept.push((address, collection));
        let bytes = bytes.ok_or_else(damaged)?;
        self.spend(bytes.len()).map(|()| bytes)
    }

    /// Whether an address stands for no place, as that of values which were never written.
    pub fn is_nowhere(&self, address: u64) -> bool {
        Cursor::is_undefined_offset(address, self.sizes().0)
    }

    /// Up to `len` bytes from an address on.
    pub fn bytes_from(&self, address: u64, len: usize) -> Result<Vec<u8>> {
        let start = address as usize;
        self.bytes.0.read_vec(start..start.saturating_add(len))
    }

    /// The `len` bytes of metadata at an address, which must all exist. They are charged to the allowance.
    pub fn exactly(&self, address: u64, len: usize) -> Result<Vec<u8>> {
        let bytes = self.part(address, len).map_err(|_| damaged())?;
        self.spend(len)?;
        bytes.read_vec(0..len)
    }

    /// The `len` bytes of data at an address, which must all exist.
    pub fn part(&self, address: u64, len: usize) -> Result<Storage> {
        match (address as usize).checked_add(len) {
            Some(end) if end <= self.bytes.0.len() => Ok(self.bytes.0.part(address as usize..end)),
            _ => fail!(
                Damaged,
                "it is cut short or damaged: some of its data lies beyond its end"
            ),
        }
    }
}
