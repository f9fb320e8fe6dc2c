//! What a collection's file says about itself, and about the groups in it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::labels::Attributes;
use crate::storage::Storage;

/// The attributes of a file and of its groups, as against those of its members.
#[derive(Clone, Default)]
pub struct Metadata {
    /// Those of the file itself.
    pub attributes: Attributes,
    /// Every group below the root by its path, whether or not it holds anything.
    pub groups: Vec<(String, Attributes)>,
    /// The groups that are whole datasets in the files of a folder, each by its path and a slash.
    pub files: Vec<String>,
    /// The dimensions of a NetCDF file, in order. Only another NetCDF file has a use for them.
    pub dimensions: Vec<DeclaredDimension>,
    /// How a GGUF file stores its attributes. Only another GGUF file has a use for that.
    pub typed: Option<Arc<TypedMetadata>>,
}

/// The metadata of a GGUF file, as it lies there.
pub struct TypedMetadata {
    pub values: HashMap<String, TypedValue>,
    /// GGML's number for the type that most of the file's weights have.
    pub main_type: Option<u32>,
}

/// One value of a GGUF file's metadata.
pub struct TypedValue {
    /// The attribute that it was read as, in which a long array is only its length.
    pub shown: Json,
    /// Its type, and then all of it.
    pub bytes: Storage,
}

/// A dimension as a NetCDF file declares it.
#[derive(Debug, Clone, PartialEq)]
pub struct DeclaredDimension {
    pub path: String,
    pub len: usize,
    pub is_unlimited: bool,
    /// Whether some variable of the file has it.
    pub is_used: bool,
}

impl Metadata {
    /// Whether there are neither attributes nor groups.
    pub fn is_empty(&self) -> bool {
        self.attributes.0.is_empty() && self.groups.is_empty()
    }

    /// The root and then the other groups, each with what the paths of its members begin with.
    pub fn all_groups(&self) -> impl Iterator<Item = (String, &Attributes)> {
        let below = self
            .groups
            .iter()
            .map(|(path, attributes)| (format!("{path}/"), attributes));
        [(String::new(), &self.attributes)].into_iter().chain(below)
    }

    /// Adds the attributes and groups of a further input. Gives the names of the root's attributes
    /// that had another value, which is now replaced.
    pub fn absorb(&mut self, other: Self) -> Vec<String> {
        let mut disputed = Vec::new();
        self.typed = other.typed.or(self.typed.take());
        for (name, value) in other.attributes.0 {
            let old = self.attributes.get(&name);
            disputed.extend(
                old.filter(|old| old.json() != value.json())
                    .map(|_| name.clone()),
            );
            self.attributes.set(&name, value);
        }
        let known: HashSet<String> = self.groups.iter().map(|(path, _)| path.clone()).collect();
        self.groups.extend(
            other
                .groups
                .into_iter()
                .filter(|(path, _)| !known.contains(path)),
        );
        disputed
    }

    /// Adds the metadata of a dataset in a folder, as that of the group at the path `file`.
    pub fn add_file(&mut self, file: &str, inner: Self) {
        let prefix = format!("{file}/");
        self.groups.push((file.into(), inner.attributes));
        for (path, attributes) in inner.groups {
            self.groups.push((format!("{prefix}{path}"), attributes));
        }
        for mut dimension in inner.dimensions {
            dimension.path.insert_str(0, &prefix);
            self.dimensions.push(dimension);
        }
        self.files.push(prefix);
    }

    /// The metadata that one of [`Self::files`] has on its own.
    pub fn of_file(&self, prefix: &str) -> Self {
        let mut inner = Self::default();
        for (path, attributes) in &self.groups {
            match path.strip_prefix(prefix) {
                Some(below) => inner.groups.push((below.into(), attributes.clone())),
                None if prefix.strip_suffix('/') == Some(path) => {
                    inner.attributes = attributes.clone()
                }
                None => {}
            }
        }
        let below = |dimension: &DeclaredDimension| {
            Some(DeclaredDimension {
                path: dimension.path.strip_prefix(prefix)?.into(),
                ..*dimension
            })
        };
        inner.dimensions = self.dimensions.iter().filter_map(below).collect();
        inner
    }

    /// All of it as one object, in which the attribute of a group has the key `GROUP/NAME`.
    pub fn json(&self) -> Map<String, Json> {
        let keyed = |(group, attributes): (String, &Attributes)| {
            let entries = attributes.json().into_iter();
            entries.map(move |(name, value)| (format!("{group}{name}"), value))
        };
        self.all_groups().flat_map(keyed).collect()
    }
}

impl From<Attributes> for Metadata {
    fn from(attributes: Attributes) -> Self {
        Self {
            attributes,
            ..Self::default()
        }
    }
}

impl From<Map<String, Json>> for Metadata {
    fn from(object: Map<String, Json>) -> Self {
        Attributes::from(object).into()
    }
}
