//! What a collection's file says about itself, and about the groups in it.

use std::collections::HashSet;

use serde_json::{Map, Value as Json};

use crate::labels::Attributes;

/// The attributes of a file and of its groups, as against those of its members.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Metadata {
    /// Those of the file itself.
    pub attributes: Attributes,
    /// Every group below the root by its path, whether or not it holds anything.
    pub groups: Vec<(String, Attributes)>,
    /// The dimensions of a NetCDF file, in order. Only another NetCDF file has a use for them.
    pub dimensions: Vec<DeclaredDimension>,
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
