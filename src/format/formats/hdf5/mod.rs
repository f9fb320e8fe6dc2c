//! HDF5, which NetCDF 4 and MATLAB 7.3 are too.
//!
//! `listing` walks the groups, `dataset` turns what it finds into tensors, and `chunks` locates and
//! decodes the values, so that they are read by our workers and within our budget. `hdf5-reader`
//! parses single structures. The ways between them (`header`, `btree`, `heap`) are ours, so that
//! nothing is read or kept that a command does not need. `write` makes files, with no crate.

mod attributes;
mod btree;
mod chunks;
mod dataset;
mod file;
mod header;
mod heap;
mod links;
mod listing;
mod mapping;
mod matlab;
mod placement;
mod records;
mod slabs;
mod types;
pub mod write;

pub use self::dataset::Dataset;
pub use self::listing::Hierarchy;

use crate::error::{About, Result};
use crate::format::input::incoming::Likeness;
use crate::format::{Collection, Member, member_label};
use crate::labels::DatasetName;

/// The bytes that begin a superblock.
pub const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";
/// The extensions of plain HDF5, which those of NetCDF are not among.
pub const EXTENSIONS: &[&str] = &["h5", "hdf5"];

/// Tells HDF5 and MATLAB 7.3 by their first bytes. HDF5's own are only possible, since NetCDF 4 has them too.
pub fn signature(head: &[u8]) -> Likeness {
    match head.starts_with(MAGIC) {
        true => Likeness::Possible,
        false => Likeness::certain_if(matlab::has_header(head)),
    }
}

/// The datasets of a file as h5py gives them, by their paths.
pub fn collection(name: &str, mut listing: Hierarchy) -> Result<Collection> {
    let (metadata, left_out) = (listing.metadata(), listing.left_out.take());
    // Each member is a dataset, or one field of a dataset.
    let (mut names, mut sources) = (Vec::new(), Vec::new());
    for (number, listed) in listing.datasets.iter().enumerate() {
        let Some((_, fields)) = &listed.records else {
            names.push(listed.path.clone());
            sources.push((number, 0));
            continue;
        };
        names.extend(
            fields
                .iter()
                .map(|it| format!("{}:{}", listed.path, it.name)),
        );
        sources.extend((0..fields.len()).map(|field| (number, field)));
    }
    let (file, names_axes) = (DatasetName(name.into()), listing.names_axes);
    let members = Member::listed(names, move |engine, number, member| {
        let label = member_label(&file.0, member);
        let (number, field) = sources[number];
        if let Some((size, fields)) = &listing.datasets[number].records {
            let dataset = listing.datasets[number].open().about(&label)?;
            return dataset.load_field(engine, &label, (*size, &fields[field]));
        }
        let entry = listing.load(engine, &label, number, None)?;
        Ok(
            entry.relabelled(&label, |array| match array.labels().names().count() {
                0 => array,
                _ => array.in_dataset(&file),
            }),
        )
    });
    let mut collection = Collection::new(name, members)?;
    (collection.metadata, collection.left_out) = (metadata, left_out);
    collection.names_axes = names_axes;
    Ok(collection)
}
