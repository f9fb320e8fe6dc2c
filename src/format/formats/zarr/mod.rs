//! Zarr 2 and 3: a folder with a JSON document for each array and group, and a file for each chunk
//! or shard of chunks.
//!
//! `nodes` finds the arrays and groups, `array` understands the documents of either version, and
//! `chunks` and `strings` read what they describe. `conventions` turns xarray's use of all this into
//! labels and back. `cutting` chooses how an array is written, and `write` does it, into a `store`.
//! Where that cannot be renamed into place, a `job` keeps it shut until it is whole.

mod array;
mod chunks;
mod conventions;
mod cutting;
mod direct;
mod document;
mod documents;
mod fill_value;
mod foreign;
mod job;
mod nodes;
mod shards;
mod store;
mod strings;
mod write;

use self::array::ArrayMetadata;
use self::chunks::ChunkFiles;
pub use self::job::is_claimed;
pub use self::nodes::is_store;
use self::nodes::{StoreNode, V2_ARRAY, V2_GROUP, V3_NODE};
pub use self::write::write;
use crate::engine::Engine;
use crate::error::{ErrorKind, Result, fail};
use crate::format::files::location::Location;
use crate::format::files::names::has_extension;
use crate::format::input::incoming::Incoming;
use crate::format::{Collection, Contents, Entry, Member, Metadata, member_label};
use crate::labels::dataset::split_path;
use crate::labels::{Array, DatasetName, Decoding};
use crate::storage::changed_while_read;

/// Opens the store at `root`: an array as a tensor, and a group as a collection of all the arrays below it.
/// `None` if there is no array and no group at that place.
pub fn open(
    engine: &Engine,
    name: &str,
    root: &Location,
    decoding: Decoding,
) -> Result<Option<Contents>> {
    let node = match StoreNode::read(root) {
        // Without the extension it may be another kind of folder.
        Err(why) if root.has_withheld(&why) && !has_extension(root.path(), "zarr") => None,
        node => node?,
    };
    let Some(node) = node else {
        return job::check_not_unfinished(root).map(|()| None);
    };
    let store = DatasetName(name.into());
    if node.is_array() {
        let entry = load(engine, (name, &store), root, &node, decoding)?;
        return Ok(Some(Contents::Single(entry)));
    }
    node.watch(engine, root).rely();
    let found = node.descendants(engine, root)?;
    let (paths, nodes): (Vec<_>, Vec<_>) = found.arrays.into_iter().unzip();
    let root = root.clone();
    let members = Member::listed(paths, move |engine, number, path| {
        let (label, folder) = (member_label(&store.0, path), root.below(path));
        let node = match &nodes[number] {
            Some(kept) => kept,
            None => &StoreNode::read(&folder)?.ok_or_else(|| changed_while_read(&store.0))?,
        };
        load(engine, (&label, &store), &folder, node, decoding)
    });
    let mut collection = Collection::in_natural_order(name, members)?;
    let metadata = Metadata {
        attributes: node.attributes.into(),
        groups: found.groups,
        ..Metadata::default()
    };
    collection.metadata = Some(metadata).filter(|it| !it.is_empty());
    collection.names_axes = found.has_named_axes;
    Ok(Some(Contents::Many(collection)))
}

fn load(
    engine: &Engine,
    (label, store): (&str, &DatasetName),
    folder: &Location,
    node: &StoreNode,
    decoding: Decoding,
) -> Result<Entry> {
    let watch = node.watch(engine, folder);
    engine.stamp(|| Ok(format!("{label} {:?}", node.document)))?;
    watch.stamp(engine)?;
    let read = |metadata: ArrayMetadata| {
        let (mut labels, fill) = conventions::labels_of(node, &metadata, store);
        labels.restore_geometry(engine, label, &metadata.shape);
        if let Some(coding) = metadata.text {
            let chunks = ChunkFiles::new(engine, folder, metadata, watch);
            let strings = strings::read(&chunks, coding, node.document.get("fill_value"))
                .map_err(|why| why.about(label))?;
            return Ok(Array::of_strings(&strings, &chunks.array.shape, labels));
        }
        let stored = chunks::open(engine, label, folder, metadata, watch)?;
        match conventions::follows_cf(node, stored.rank()) {
            true => Array::unpacked(label, stored, labels, fill, decoding),
            false => Ok(Array::new(stored, labels)),
        }
    };
    match ArrayMetadata::of(node)
        .map_err(|why| why.about(label))
        .and_then(read)
    {
        Ok(array) => Ok(Entry::of_array(label, array)),
        Err(why) if why.kind() == ErrorKind::Unsupported => {
            let (dtype, shape) = array::outline(node);
            Ok(Entry::unreadable(dtype, shape, why))
        }
        Err(why) => Err(why),
    }
}

/// The folder of the store in an archive of these files, if all of them lie in one: the top, or a folder there.
pub fn root_in_archive(paths: &[String]) -> Option<&str> {
    let is_node = |path: &&String| [V3_NODE, V2_ARRAY, V2_GROUP].contains(&split_path(path).1);
    let roots = paths.iter().filter(is_node).map(|it| split_path(it).0);
    let root = roots.min_by_key(|it| it.len())?;
    let is_inside = |path: &String| path.starts_with(root) || path.starts_with("__MACOSX/");
    (root.matches('/').count() <= 1 && paths.iter().all(is_inside)).then_some(root)
}

/// The reader for a plain file that is named as a store is, which always fails.
pub fn refuse_file(_: &Engine, file: Incoming) -> Result<Contents> {
    fail!(
        Unsupported,
        "{} is a file, but a Zarr store is a folder or a zip archive; if it is another kind of archive, unpack it",
        file.name
    )
}
