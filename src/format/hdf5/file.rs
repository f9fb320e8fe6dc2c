//! An open HDF5 file, and the guard that every call into `hdf5-reader` goes through.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hdf5_reader::error::Error as Fault;
use hdf5_reader::io::Cursor;
use hdf5_reader::{Hdf5File, RangeRequestStorage};

use crate::error::{About, Error, Result, error, fail};
use crate::format::incoming::Neighbours;
use crate::storage::Storage;

pub struct File {
    pub parsed: Hdf5File,
    /// From the base address on, which is what addresses count from.
    bytes: Storage,
    pub neighbours: Neighbours,
}

fn translated(fault: Fault) -> Error {
    let unsupported = |what: &str| error!(Unsupported, "it has {what}, which tensor cannot read");
    match fault {
        Fault::Context { source, .. } => translated(*source),
        Fault::Io(error) => error.into(),
        Fault::InvalidMagic => error!(Damaged, "it is no HDF5 file, or is cut short"),
        Fault::UnsupportedLayoutClass(3) => unsupported("the layout of a virtual dataset"),
        Fault::UnsupportedDatatypeClass(11) => unsupported("the complex type of HDF5 2"),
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
        Fault::ChecksumMismatch { .. } => {
            error!(Damaged, "its metadata does not match its checksum")
        }
        _ => damaged(),
    }
}

pub fn damaged() -> Error {
    error!(Damaged, "its HDF5 metadata is damaged or cut short")
}

/// Puts the crate's complaints in the user's terms. If it panics, a file has misled it.
pub fn parsing<T>(parse: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(parse))
        .map_err(|_| damaged())?
        .map_err(translated)
}

impl File {
    pub fn open(name: &str, storage: Storage, neighbours: Neighbours) -> Result<Arc<Self>> {
        let (len, whole) = (storage.len(), storage.clone());
        let ranges = RangeRequestStorage::new(len as u64, move |start, len| {
            let range = start as usize..(start as usize).saturating_add(len);
            whole
                .read_vec(range)
                .map_err(|error| io::Error::from(error).into())
        });
        let parsed = parsing(|| Hdf5File::from_storage(Arc::new(ranges))).about(name)?;
        let (base, end) = (
            parsed.superblock().base_address,
            parsed.superblock().eof_address,
        );
        if base.max(end) > len as u64 {
            fail!(
                Damaged,
                "{name} is cut short: it has {len} of its {} bytes",
                base.max(end)
            );
        }
        Ok(Arc::new(Self {
            parsed,
            bytes: storage.part(base as usize..len),
            neighbours,
        }))
    }

    pub fn is_distant(&self) -> bool {
        self.bytes.is_distant()
    }

    /// The bytes of an address, and of a length.
    pub fn sizes(&self) -> (u8, u8) {
        let superblock = self.parsed.superblock();
        (superblock.offset_size, superblock.length_size)
    }

    /// Whether an address stands for no place, as that of values which were never written.
    pub fn is_nowhere(&self, address: u64) -> bool {
        Cursor::is_undefined_offset(address, self.sizes().0)
    }

    /// As many of them as there are.
    pub fn bytes_from(&self, address: u64, len: usize) -> Result<Vec<u8>> {
        let start = address as usize;
        self.bytes.read_vec(start..start.saturating_add(len))
    }

    pub fn part(&self, address: u64, len: usize) -> Result<Storage> {
        match (address as usize).checked_add(len) {
            Some(end) if end <= self.bytes.len() => Ok(self.bytes.part(address as usize..end)),
            _ => fail!(
                Damaged,
                "it is cut short or damaged: some of its data lies beyond its end"
            ),
        }
    }
}
