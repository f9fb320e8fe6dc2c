//! The groups and datasets that a file will hold, and how they point at each other.

use std::collections::HashMap;

use super::dataset::{Chunking, NewDataset};
use super::messages::UNDEFINED;
use crate::error::{Result, fail};
use crate::labels::dataset::split_path;
use crate::labels::{Attribute, Attributes};
use crate::phrases::shown;

/// The longest name of a link that is written. A message must hold it.
const LONGEST_NAME: usize = 4 << 10;
/// The deepest nesting of groups that is read again.
const MOST_DEPTH: usize = 64;

/// A group that is to be written.
#[derive(Default)]
pub struct PlannedGroup {
    pub attributes: Attributes,
    /// The name and the number of each object in the group, in order.
    pub links: Vec<(String, usize)>,
}

/// A dataset with its place in the file.
pub struct PlannedDataset {
    pub dataset: NewDataset,
    /// The number of the member that has the values, unless there are none.
    pub member: Option<usize>,
    /// For each axis, the number of its dimension scale. Empty if no axis has one.
    pub scales: Vec<Option<usize>>,
    /// For a dimension scale, the number and the axis of each dataset that uses it.
    pub users: Vec<(usize, usize)>,
    pub chunking: Option<Chunking>,
    /// The address of the values, or of the index of the chunks.
    pub address: u64,
}

/// What a header describes.
pub enum PlannedObject {
    Group(PlannedGroup),
    Dataset(Box<PlannedDataset>),
}

/// All the objects of a file, each with its path. They are known by their numbers, and the root's is 0.
pub struct Blueprint {
    pub(super) objects: Vec<(String, PlannedObject)>,
    numbers: HashMap<String, usize>,
}

impl Default for Blueprint {
    fn default() -> Self {
        let root = PlannedObject::Group(PlannedGroup::default());
        Self {
            objects: vec![(String::new(), root)],
            numbers: HashMap::from([(String::new(), 0)]),
        }
    }
}

/// Gives a dataset the attributes of a dimension scale of this name.
pub fn mark_as_scale(dataset: &mut NewDataset, name: &str) {
    for (key, text) in [("CLASS", "DIMENSION_SCALE"), ("NAME", name)] {
        dataset.attributes.set(key, Attribute::fixed_text(text));
    }
}

fn refuse_path<T>(path: &str) -> Result<T> {
    fail!(
        "'{}' cannot be a path in this file: a name in it is empty, too long or taken; 'rename' it, or --exclude it",
        shown(path)
    )
}

impl Blueprint {
    /// Links a new object into its group, which is added if need be. Gives the object's number.
    fn add(&mut self, path: &str, object: PlannedObject) -> Result<usize> {
        let (group, name) = split_path(path);
        let is_unfit = matches!(name, "" | ".") || name.contains('\0') || name.len() > LONGEST_NAME;
        if is_unfit || self.numbers.contains_key(path) || path.matches('/').count() >= MOST_DEPTH {
            return refuse_path(path);
        }
        self.group(group)?;
        let number = self.objects.len();
        self.group(group)?.links.push((name.into(), number));
        self.objects.push((path.into(), object));
        self.numbers.insert(path.into(), number);
        Ok(number)
    }

    /// The group whose members' paths begin with `prefix`. It is added if it is new.
    pub fn group(&mut self, prefix: &str) -> Result<&mut PlannedGroup> {
        let path = prefix.strip_suffix('/').unwrap_or(prefix);
        let number = match self.numbers.get(path) {
            Some(&known) => known,
            None => self.add(path, PlannedObject::Group(PlannedGroup::default()))?,
        };
        match &mut self.objects[number].1 {
            PlannedObject::Group(group) => Ok(group),
            PlannedObject::Dataset(_) => refuse_path(path),
        }
    }

    /// Adds a dataset that has the values of a member, or none. Gives the dataset's number.
    pub fn add_dataset(
        &mut self,
        path: &str,
        dataset: NewDataset,
        member: Option<usize>,
    ) -> Result<usize> {
        let planned = PlannedDataset {
            dataset,
            member,
            scales: Vec::new(),
            users: Vec::new(),
            chunking: None,
            address: UNDEFINED,
        };
        self.add(path, PlannedObject::Dataset(planned.into()))
    }

    fn dataset(&mut self, number: usize) -> &mut PlannedDataset {
        match &mut self.objects[number].1 {
            PlannedObject::Dataset(planned) => planned,
            PlannedObject::Group(_) => unreachable!("the number was given for a dataset"),
        }
    }

    /// Makes the dataset `scale` the dimension scale of an axis of the dataset `user`.
    pub fn attach_scale(&mut self, (user, axis): (usize, usize), scale: usize) {
        let planned = self.dataset(user);
        planned.scales.resize(planned.dataset.shape.len(), None);
        planned.scales[axis] = Some(scale);
        self.dataset(scale).users.push((user, axis));
    }

    /// Each dataset, with its path.
    pub(super) fn datasets(&mut self) -> impl Iterator<Item = (&str, &mut PlannedDataset)> {
        self.objects
            .iter_mut()
            .filter_map(|(path, object)| match object {
                PlannedObject::Dataset(planned) => Some((&**path, &mut **planned)),
                PlannedObject::Group(_) => None,
            })
    }
}
