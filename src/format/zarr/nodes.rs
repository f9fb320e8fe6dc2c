//! The documents of a store's arrays and groups.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Result, error, fail};
use crate::exec::in_order;
use crate::format::location::{Location, Probing};
use crate::format::names::is_plain_path;
use crate::format::sighting::Sighting;
use crate::format::watch::Watch;
use crate::format::{Metadata, ZarrVersion};
use crate::os::Buffer;
use crate::storage::Part;

pub const V3_NODE: &str = "zarr.json";
pub const V2_ARRAY: &str = ".zarray";
pub const V2_GROUP: &str = ".zgroup";
pub const V2_ATTRIBUTES: &str = ".zattrs";
pub const V2_CONSOLIDATED: &str = ".zmetadata";

const LONGEST_DOCUMENT: usize = 64 << 20;
/// Links can make a folder hold itself.
const MOST_DEPTH: usize = 32;
const MOST_NODES: usize = 1_000_000;

pub struct Node {
    pub version: ZarrVersion,
    pub document: Metadata,
    pub attributes: Metadata,
    /// The name of the document's file, and how that was when it was read.
    source: (&'static str, Sighting),
}

/// Arrays by their paths. One that cannot be read hides no other.
pub type Arrays = Vec<(String, Result<Node>)>;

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

pub fn is_store(folder: &Path) -> bool {
    [V3_NODE, V2_ARRAY, V2_GROUP]
        .iter()
        .any(|name| folder.join(name).exists())
}

/// Python writes `NaN` and `Infinity` among attributes, though JSON has no such words.
fn with_words_quoted(text: &str) -> Cow<'_, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    let tokens = Regex::new(r#""(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#).expect("it is valid");
    tokens.replace_all(text, |found: &Captures| match found.get(1) {
        Some(word) => format!("\"{}\"", word.as_str()),
        None => found[0].into(),
    })
}

pub fn read_document(folder: &Location, name: &str) -> Result<Option<Metadata>> {
    Ok(see_document(folder, name)?.map(|(document, _)| document))
}

fn see_document(folder: &Location, name: &str) -> Result<Option<(Metadata, Sighting)>> {
    let (file, mut bytes) = (folder.below(name), Buffer::default());
    let whole = Part::Whole {
        most: LONGEST_DOCUMENT,
    };
    let Some(seen) = file.read_seen(whole, &mut bytes)? else {
        return Ok(None);
    };
    let text = String::from_utf8_lossy(&bytes);
    let parsed = serde_json::from_str(&with_words_quoted(text.trim_start_matches('\u{feff}')));
    parsed
        .map(|document| Some((document, seen)))
        .map_err(|why| {
            error!(
                Damaged,
                "{} is damaged at line {}: it must be a JSON object",
                file.label(),
                why.line()
            )
        })
}

fn object(value: Option<Value>) -> Metadata {
    match value {
        Some(Value::Object(map)) => map,
        _ => Metadata::new(),
    }
}

impl Node {
    /// The array or group at a place. `None` if there is neither.
    pub fn read(folder: &Location) -> Result<Option<Self>> {
        let mut probing = Probing::default();
        for name in [V3_NODE, V2_ARRAY, V2_GROUP] {
            let found = probing.past_refusal(folder, see_document(folder, name))?;
            let Some((mut document, seen)) = found else {
                continue;
            };
            let (version, attributes) = if name == V3_NODE {
                (ZarrVersion::V3, object(document.remove("attributes")))
            } else {
                let mut attributes = read_document(folder, V2_ATTRIBUTES);
                // Attributes may change the values, so a refusal stands for their absence only on
                // a server that has been seen to refuse what it lacks.
                if probing.was_refused() {
                    attributes = probing.past_refusal(folder, attributes);
                }
                (ZarrVersion::V2, attributes?.unwrap_or_default())
            };
            return Ok(Some(Self {
                version,
                document,
                attributes,
                source: (name, seen),
            }));
        }
        probing.finish().map(|()| None)
    }

    /// Watches the folder of this node for changes since its document was read.
    pub fn watch(&self, engine: &Engine, folder: &Location) -> Arc<Watch> {
        Watch::begin(engine, folder, self.source.0, self.source.1)
    }

    pub fn is_array(&self) -> bool {
        match self.version {
            ZarrVersion::V2 => self.document.contains_key("shape"),
            ZarrVersion::V3 => self
                .document
                .get("node_type")
                .is_none_or(|it| it != "group"),
        }
    }

    /// The paths that a root's consolidated metadata has, if it has any.
    pub fn consolidated(&self, root: &Location) -> Result<Option<Vec<String>>> {
        let listing = match self.version {
            ZarrVersion::V2 => read_document(root, V2_CONSOLIDATED)?.map(Value::Object),
            ZarrVersion::V3 => self.document.get("consolidated_metadata").cloned(),
        };
        let Some(documents) = listing.as_ref().and_then(|it| it["metadata"].as_object()) else {
            return Ok(None);
        };
        let path = |key: &String| match self.version {
            ZarrVersion::V2 => key
                .strip_suffix(V2_ARRAY)?
                .strip_suffix('/')
                .map(String::from),
            ZarrVersion::V3 => Some(key.clone()),
        };
        Ok(Some(
            documents
                .keys()
                .filter_map(path)
                .filter(|it| is_plain_path(it))
                .collect(),
        ))
    }

    /// Those of this group, which lies at `root`, and of the groups in it. Consolidated metadata
    /// may be stale, so it gives only names, and only where nothing else can.
    pub fn arrays_below(&self, engine: &Engine, root: &Location) -> Result<Arrays> {
        let (mut arrays, mut groups, mut seen) = (Arrays::new(), vec![String::new()], 0);
        while let Some(group) = groups.pop() {
            let paths = match root.below(&group).folders()? {
                Some(names) => Vec::from_iter(names.iter().map(|name| format!("{group}{name}"))),
                None if group.is_empty() => self.consolidated(root)?.ok_or_else(|| {
                    let group = root.label();
                    error!(Unsupported, "{group} is a group without consolidated metadata, which cannot be listed on the web; name an array, as in {group}/NAME/")
                })?,
                None => continue,
            };
            seen += paths.len();
            if seen > MOST_NODES || group.matches('/').count() > MOST_DEPTH {
                fail!(
                    Limit,
                    "{} has over {MOST_NODES} arrays and groups, or nests them over {MOST_DEPTH} deep",
                    root.label()
                );
            }
            let read = |_: &Engine, number: usize| Self::read(&root.below(&paths[number]));
            in_order(engine, paths.len(), read, |_, number, node| {
                match node.transpose() {
                    Some(Ok(node)) if !node.is_array() => {
                        groups.push(format!("{}/", paths[number]))
                    }
                    Some(array) => arrays.push((paths[number].clone(), array)),
                    None => {}
                }
                Ok(Flow::Continue(()))
            })?;
        }
        Ok(arrays)
    }
}
