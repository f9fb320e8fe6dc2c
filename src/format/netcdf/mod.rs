//! NetCDF: `classic` reads versions 1, 2 and 5, and `enhanced` the conventions that version 4 lays
//! on HDF5. Values are then unpacked and masked by `cf`.

mod cf;
mod classic;
mod enhanced;

use super::Contents;
use super::hdf5;
use super::incoming::{Incoming, Likeness};
use crate::engine::Engine;
use crate::error::Result;

pub fn signature(head: &[u8]) -> Likeness {
    match head {
        [b'C', b'D', b'F', 1 | 2 | 5, ..] => Likeness::Certain,
        _ if head.starts_with(hdf5::MAGIC) => Likeness::Possible,
        _ => Likeness::None,
    }
}

pub fn read(engine: &Engine, mut file: Incoming) -> Result<Contents> {
    match file.bytes.peek(file.name, 3)? == b"CDF" {
        true => classic::read(engine, file),
        false => enhanced::read(engine, file),
    }
    .map(Contents::Many)
}
