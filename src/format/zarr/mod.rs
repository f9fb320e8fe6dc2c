//! Zarr 2 and 3: a folder with a JSON document for each array and group, and a file for each chunk
//! or shard of chunks.
//!
//! `nodes` finds the documents, `metadata` understands those of either version, and `chunks` reads
//! what they describe. `layout` chooses how an array is written, and `write` does it,
//! into a `store`. Where that cannot be renamed into place, a `job` keeps it shut until it is whole.

mod chunks;
mod direct;
mod documents;
mod fill;
mod job;
mod layout;
mod metadata;
mod nodes;
mod shards;
mod store;
mod write;

pub use self::job::is_claimed;
use self::metadata::Array;
use self::nodes::Node;
pub use self::nodes::is_store;
pub use self::write::write;
use super::incoming::Incoming;
use super::location::Location;
use super::names::has_extension;
use super::{Collection, Contents, Entry, Member, member_label};
use crate::engine::Engine;
use crate::error::{ErrorKind, Result, fail};

/// `None` if there is no array and no group at that place.
pub fn open(engine: &Engine, name: &str, root: &Location) -> Result<Option<Contents>> {
    let node = match Node::read(root) {
        // Without the extension it may be another kind of folder.
        Err(why) if root.has_withheld(&why) && !has_extension(root.path(), "zarr") => None,
        node => node?,
    };
    let Some(node) = node else {
        return job::check_not_unfinished(root).map(|()| None);
    };
    if node.is_array() {
        return load(engine, name, root, &node).map(|entry| Some(Contents::Single(entry)));
    }
    node.watch(engine, root).rely();
    let (paths, nodes): (Vec<_>, Vec<_>) = node.arrays_below(engine, root)?.into_iter().unzip();
    let (whole, root) = (name.to_owned(), root.clone());
    let members = Member::listed(paths, move |engine, number, path| {
        load(
            engine,
            &member_label(&whole, path),
            &root.below(path),
            nodes[number].as_ref().map_err(Clone::clone)?,
        )
    });
    let mut collection = Collection::in_natural_order(name, members)?;
    collection.metadata = Some(node.attributes).filter(|it| !it.is_empty());
    Ok(Some(Contents::Many(collection)))
}

fn load(engine: &Engine, label: &str, folder: &Location, node: &Node) -> Result<Entry> {
    let watch = node.watch(engine, folder);
    engine.stamp(|| Ok(format!("{label} {:?}", node.document)))?;
    watch.stamp(engine)?;
    match Array::of(node) {
        Ok(array) => chunks::open(engine, label, folder, array, watch).map(Entry::Value),
        Err(why) if why.kind() == ErrorKind::Unsupported => {
            let (dtype, shape) = metadata::outline(node);
            Ok(Entry::unreadable(dtype, shape, why.about(label)))
        }
        Err(why) => Err(why.about(label)),
    }
}

pub fn refuse_file(_: &Engine, file: Incoming) -> Result<Contents> {
    fail!(
        Unsupported,
        "{} is a file, but a Zarr store is a folder; if it is an archive, unpack it",
        file.name
    )
}
