//! The arrays and groups of a store, and how they are found.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value as Json;

use super::document::{Document, JsonObject};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Result, error, fail};
use crate::exec::in_order;
use crate::format::ZarrVersion;
use crate::format::files::location::{Location, Probing};
use crate::format::files::names::is_plain_path;
use crate::format::files::sighting::Sighting;
use crate::format::files::watch::Watch;
use crate::labels::Attributes;

/// The document of an array or a group in version 3, which has the attributes too.
pub const V3_NODE: &str = "zarr.json";
/// The document of an array in version 2.
pub const V2_ARRAY: &str = ".zarray";
/// The document of a group in version 2.
pub const V2_GROUP: &str = ".zgroup";
/// The attributes of an array or a group in version 2.
pub const V2_ATTRIBUTES: &str = ".zattrs";
/// The copies of all the documents below a group in version 2.
pub const V2_CONSOLIDATED: &str = ".zmetadata";

/// The attribute in which version 2 keeps the names of the axes, by xarray's convention.
pub const V2_DIMENSIONS: &str = "_ARRAY_DIMENSIONS";
/// What a name begins with that stands for none, as in NetCDF's library. xarray needs one for each axis.
pub const PHONY_AXIS: &str = "phony_dim_";

/// Links can make a folder hold itself.
const MOST_DEPTH: usize = 32;
const MOST_NODES: usize = 1_000_000;

/// So many arrays keep their documents from the listing. Any further one is read again when it is used.
const MOST_KEPT: usize = 512;

/// An array or a group, as its documents have it.
#[derive(Clone)]
pub struct StoreNode {
    pub version: ZarrVersion,
    /// Without the attributes, and without consolidated metadata.
    pub document: JsonObject,
    pub attributes: JsonObject,
    consolidated_keys: Option<Vec<String>>,
    /// The name of the document's file, and how that was when it was read.
    source: (&'static str, Sighting),
}

/// All that lies below a group, by path.
#[derive(Default)]
pub struct Descendants {
    /// Each array, with its node if that was kept. One that cannot be read is listed too, and hides no other.
    pub arrays: Vec<(String, Option<Box<StoreNode>>)>,
    pub groups: Vec<(String, Attributes)>,
    /// Whether any array names its axes.
    pub has_named_axes: bool,
}

/// Whether the name of an axis was made up for an axis that has none.
pub fn is_phony(axis: &str) -> bool {
    axis.starts_with(PHONY_AXIS)
}

/// Whether the last part of a key is the name of a document.
pub fn is_document(key: &str) -> bool {
    let name = key.rsplit('/').next().unwrap_or_default();
    [V3_NODE, V2_ARRAY, V2_GROUP, V2_ATTRIBUTES, V2_CONSOLIDATED].contains(&name)
}

/// When a file appears in a store that cannot appear at one instant; files go in the reverse order.
/// Chunks are first, attributes come before the document that they qualify, and each group comes
/// after all that is in it. So whatever can be opened is whole.
pub fn turn_of(key: &str) -> usize {
    let height = u16::MAX as usize - key.matches('/').count().min(u16::MAX as usize - 1);
    match is_document(key) {
        false => 0,
        true if key.ends_with(V2_ATTRIBUTES) => 2 * height,
        true => 2 * height + 1,
    }
}

/// Whether a local folder has the document of an array or a group, sound or not.
pub fn is_store(folder: &Path) -> bool {
    [V3_NODE, V2_ARRAY, V2_GROUP]
        .iter()
        .any(|name| folder.join(name).exists())
}

impl StoreNode {
    /// The array or group at a place. `None` if there is neither.
    pub fn read(folder: &Location) -> Result<Option<Self>> {
        let mut probing = Probing::default();
        for name in [V3_NODE, V2_ARRAY, V2_GROUP] {
            let found = probing.past_refusal(folder, Document::read(folder, name))?;
            let Some((
                Document {
                    mut fields,
                    consolidated_keys,
                },
                seen,
            )) = found
            else {
                continue;
            };
            let (version, attributes) = if name == V3_NODE {
                match fields.shift_remove("attributes") {
                    Some(Json::Object(attributes)) => (ZarrVersion::V3, attributes),
                    _ => (ZarrVersion::V3, JsonObject::new()),
                }
            } else {
                let mut attributes = Document::read_attributes(folder, V2_ATTRIBUTES);
                // Attributes may change the values, so a refusal stands for their absence only on
                // a server that has been seen to refuse what it lacks.
                if probing.was_refused() {
                    attributes = probing.past_refusal(folder, attributes);
                }
                (ZarrVersion::V2, attributes?.unwrap_or_default())
            };
            return Ok(Some(Self {
                version,
                document: fields,
                attributes,
                consolidated_keys,
                source: (name, seen),
            }));
        }
        probing.finish().map(|()| None)
    }

    /// Watches the folder of this node for changes since its document was read.
    pub fn watch(&self, engine: &Engine, folder: &Location) -> Arc<Watch> {
        Watch::begin(engine, folder, self.source.0, self.source.1)
    }

    /// Whether the node is an array. A document of version 3 that does not say counts as one.
    pub fn is_array(&self) -> bool {
        match self.version {
            ZarrVersion::V2 => self.document.contains_key("shape"),
            ZarrVersion::V3 => self
                .document
                .get("node_type")
                .is_none_or(|it| it != "group"),
        }
    }

    /// The names of an array's axes, as either version or NetCDF's library stores them. `None` if it
    /// has no such list.
    pub fn axis_names(&self) -> Option<Vec<Option<String>>> {
        let listed = match self.version {
            ZarrVersion::V3 => self.document.get("dimension_names"),
            ZarrVersion::V2 => self.attributes.get(V2_DIMENSIONS),
        };
        let of_netcdf = || {
            let described = self
                .attributes
                .get("_nczarr_array")
                .or(self.document.get("_NCZARR_ARRAY"))?;
            let paths = described
                .get("dimension_references")
                .or(described.get("dimrefs"))?;
            let name = |path: &Json| Some(path.as_str()?.rsplit('/').next().map(String::from));
            paths.as_array()?.iter().map(name).collect()
        };
        listed
            .and_then(|it| serde_json::from_value(it.clone()).ok())
            .or_else(of_netcdf)
    }

    /// The paths of the arrays and groups in a root's consolidated metadata, if it has any.
    pub fn consolidated(&self, root: &Location) -> Result<Option<Vec<String>>> {
        let keys = match self.version {
            ZarrVersion::V2 => {
                Document::read(root, V2_CONSOLIDATED)?.and_then(|it| it.0.consolidated_keys)
            }
            ZarrVersion::V3 => self.consolidated_keys.clone(),
        };
        let path = |key: String| match self.version {
            ZarrVersion::V2 => {
                let folder = key.strip_suffix(V2_ARRAY).or(key.strip_suffix(V2_GROUP))?;
                folder.strip_suffix('/').map(String::from)
            }
            ZarrVersion::V3 => Some(key),
        };
        Ok(keys.map(|keys| {
            keys.into_iter()
                .filter_map(path)
                .filter(|it| is_plain_path(it))
                .collect()
        }))
    }

    /// All that is in this group, which lies at `root`. A folder without a document is searched too,
    /// since some writers leave out the groups. Consolidated metadata may be stale, so it gives only
    /// names, and only where nothing else can.
    pub fn descendants(&self, engine: &Engine, root: &Location) -> Result<Descendants> {
        let (mut found, mut folders, mut seen) = (Descendants::default(), vec![String::new()], 0);
        while let Some(folder) = folders.pop() {
            let paths = match root.below(&folder).folders()? {
                Some(names) => Vec::from_iter(names.iter().map(|name| format!("{folder}{name}"))),
                None if folder.is_empty() => self.consolidated(root)?.ok_or_else(|| {
                    let group = root.label();
                    error!(Unsupported, "{group} is a group without consolidated metadata, which cannot be listed on the web; name an array, as in {group}/NAME/")
                })?,
                None => continue,
            };
            seen += paths.len();
            if seen > MOST_NODES || folder.matches('/').count() > MOST_DEPTH {
                fail!(
                    Limit,
                    "{} has over {MOST_NODES} arrays and groups, or nests them over {MOST_DEPTH} deep",
                    root.label()
                );
            }
            let read = |_: &Engine, number: usize| Self::read(&root.below(&paths[number]));
            in_order(engine, paths.len(), read, |_, number, node| {
                let path = &paths[number];
                match node {
                    Ok(Some(group)) if !group.is_array() => {
                        folders.push(format!("{path}/"));
                        found.groups.push((path.clone(), group.attributes.into()));
                    }
                    Ok(Some(array)) => {
                        found.has_named_axes |= array
                            .axis_names()
                            .into_iter()
                            .flatten()
                            .flatten()
                            .any(|it| !is_phony(&it));
                        let kept = (found.arrays.len() < MOST_KEPT).then(|| array.into());
                        found.arrays.push((path.clone(), kept));
                    }
                    Ok(None) if path.split('/').any(|name| name.starts_with('.')) => {}
                    Ok(None) => folders.push(format!("{path}/")),
                    Err(_) => found.arrays.push((path.clone(), None)),
                }
                Ok(Flow::Continue(()))
            })?;
        }
        found.groups.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }
}
