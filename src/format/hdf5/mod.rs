//! HDF5, which NetCDF 4 and MATLAB 7.3 are too.
//!
//! `hdf5-reader` parses the headers and the trees. `links` walks the groups with it, `types` and
//! `dataset` turn what it finds into tensors, and `chunks` locates and decodes the values, so that
//! they are read by our workers and within our budget.

mod chunks;
mod dataset;
mod file;
mod links;
mod types;

use std::sync::Arc;

pub use self::chunks::fletcher32;
pub use self::dataset::{Dataset, Loaded};
pub use self::links::{Listed, Listing};
use super::incoming::{Incoming, Likeness};
use super::names::{has_extension, without_gz};
use super::{Collection, Contents, Member, member_label};
use crate::engine::Engine;
use crate::error::Result;

pub const EXTENSIONS: &[&str] = &["h5", "hdf5"];
pub const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

/// NetCDF has the same signature, so the name of the file decides.
pub fn signature(head: &[u8]) -> Likeness {
    match head.starts_with(MAGIC) {
        true => Likeness::Possible,
        false => Likeness::certain_if(head.starts_with(b"MATLAB 7.3 MAT")),
    }
}

pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    let (name, path) = (file.name, without_gz(file.location.path()));
    let mut listing = Listing::of(engine, file)?;
    let is_named_so = EXTENSIONS.iter().any(|it| has_extension(path, it));
    if listing.attributes.get("_NCProperties").is_some() && !is_named_so {
        engine.note(format!("{name} is NetCDF 4, but is read as HDF5, so nothing is unpacked or masked; --from netcdf does that"));
    }
    let (metadata, left_out) = (listing.attributes.json(), listing.left_out.take());
    let names = Vec::from_iter(listing.datasets.iter().map(|it| it.path.clone()));
    let (whole, listing) = (name.to_owned(), Arc::new(listing));
    let members = Member::listed(names, move |engine, number, member| {
        let loaded = listing.load(engine, &member_label(&whole, member), number, None)?;
        Ok(loaded.into_entry())
    });
    let mut collection = Collection::new(name, members)?;
    collection.metadata = Some(metadata).filter(|it| !it.is_empty());
    collection.left_out = left_out;
    Ok(Contents::Many(collection))
}
