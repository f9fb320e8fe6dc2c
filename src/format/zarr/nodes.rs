//! The documents of a store's arrays and groups.

use std::borrow::Cow;
use std::path::Path;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::error::{Result, error, fail};
use crate::format::location::Location;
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
}

/// Arrays by their paths. One that cannot be read hides no other.
pub type Arrays = Vec<(String, Result<Node>)>;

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
    let (file, mut bytes) = (folder.below(name), Buffer::default());
    if !file.read(
        Part::Whole {
            most: LONGEST_DOCUMENT,
        },
        &mut bytes,
    )? {
        return Ok(None);
    }
    let text = String::from_utf8_lossy(&bytes);
    let parsed = serde_json::from_str(&with_words_quoted(text.trim_start_matches('\u{feff}')));
    parsed.map(Some).map_err(|why| {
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
    pub fn read(folder: &Location) -> Result<Option<Self>> {
        if let Some(document) = read_document(folder, V3_NODE)? {
            return Ok(Some(Self::of_version_3(document)));
        }
        for name in [V2_ARRAY, V2_GROUP] {
            if let Some(document) = read_document(folder, name)? {
                let attributes = read_document(folder, V2_ATTRIBUTES)?.unwrap_or_default();
                return Ok(Some(Self {
                    version: ZarrVersion::V2,
                    document,
                    attributes,
                }));
            }
        }
        Ok(None)
    }

    fn of_version_3(mut document: Metadata) -> Self {
        let attributes = object(document.remove("attributes"));
        Self {
            version: ZarrVersion::V3,
            document,
            attributes,
        }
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

    /// Those of this group, which lies at `root`, and of the groups in it.
    pub fn arrays_below(&self, root: &Location) -> Result<Arrays> {
        let (mut arrays, mut groups, mut seen) = (Arrays::new(), vec![String::new()], 0);
        while let Some(group) = groups.pop() {
            for name in root.below(&group).folders()? {
                let path = format!("{group}{name}");
                seen += 1;
                if seen > MOST_NODES || path.matches('/').count() > MOST_DEPTH {
                    fail!(
                        Limit,
                        "{} has over {MOST_NODES} arrays and groups, or nests them over {MOST_DEPTH} deep",
                        root.label()
                    );
                }
                match Self::read(&root.below(&path)).transpose() {
                    Some(Ok(node)) if !node.is_array() => groups.push(path + "/"),
                    Some(array) => arrays.push((path, array)),
                    None => {}
                }
            }
        }
        Ok(arrays)
    }
}
