//! NetCDF: `classic` reads versions 1, 2 and 5, and `enhanced` the conventions that version 4 lays
//! on HDF5. Values are then unpacked and masked by `variable`. `write` makes files of version 4, whose
//! dimensions `dimensions` finds.

mod classic;
mod dimensions;
mod enhanced;
mod records;
mod variable;
mod write;

pub use self::write::write;
use super::hdf5::{self, Hierarchy};
use crate::engine::Engine;
use crate::error::Result;
use crate::format::Contents;
use crate::format::input::incoming::{Incoming, Likeness};

/// Tells NetCDF by its first bytes. Version 4 is only possible, since it has those of HDF5.
pub fn signature(head: &[u8]) -> Likeness {
    match head {
        [b'C', b'D', b'F', 1 | 2 | 5, ..] => Likeness::Certain,
        _ if head.starts_with(hdf5::MAGIC) => Likeness::Possible,
        _ => Likeness::None,
    }
}

/// Reads a file that is known or said to be NetCDF.
pub fn read(engine: &Engine, mut file: Incoming) -> Result<Contents> {
    match file.bytes.peek(file.name, 3)? == b"CDF" {
        true => classic::read(engine, file),
        false => enhanced::collection(file.name, Hierarchy::of(engine, file)?),
    }
    .map(Contents::Many)
}

/// Reads an HDF5 file, as NetCDF 4 if its content shows that it is.
pub fn read_hdf5(engine: &Engine, file: Incoming) -> Result<Contents> {
    let (name, listing) = (file.name, Hierarchy::of(engine, file)?);
    match enhanced::is_netcdf(&listing) {
        true => enhanced::collection(name, listing),
        false => hdf5::collection(name, listing),
    }
    .map(Contents::Many)
}
