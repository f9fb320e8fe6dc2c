//! Datasets: collections whose members share named axes and coordinates.
//!
//! A file has its coordinates as members beside the variables, and ties them together by CF's
//! attributes. A step wants each variable with its own coordinates. [`Ties`] reads the convention,
//! and [`coordinates_of`] is its inverse.

use std::collections::{HashMap, HashSet};

use super::array::{Array, Coordinate, Name, Role};
use super::attributes::Attributes;
use super::compare::parameter_mismatch;
use super::geometry::GEO_TRANSFORM;
use super::references::{self, BOUNDS, COORDINATES, GRID_MAPPING};
use crate::engine::Engine;
use crate::error::Result;

/// A member's path, as its group and its own name. The group is empty, or ends in a slash.
pub fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// A group and those around it, from the innermost out.
pub fn groups_around(group: &str) -> impl Iterator<Item = &str> {
    let inner = group.rmatch_indices('/').map(|(slash, _)| &group[..=slash]);
    inner.chain([""])
}

/// Finds which members of a dataset are coordinates, by their names and attributes.
pub struct Ties<'a> {
    /// Whether the dataset has a member of this path.
    exists: &'a dyn Fn(&str) -> bool,
    /// By the path of the member.
    roles: HashMap<String, Role>,
    /// The paths that members have named, each of which may be a coordinate.
    named: Vec<String>,
    /// The names of the axes of arrays of numbers.
    axes: HashSet<Name>,
}

impl<'a> Ties<'a> {
    /// Ties of no member yet. `exists` says whether the dataset has a member of some path.
    pub fn new(exists: &'a dyn Fn(&str) -> bool) -> Self {
        Self {
            exists,
            roles: HashMap::new(),
            named: Vec::new(),
            axes: HashSet::new(),
        }
    }

    /// The path of the member that a name means to those in a group. An absolute name begins at the root of
    /// its file, which in a folder is a group.
    fn resolve(&self, group: &str, name: &str) -> Option<String> {
        let paths =
            groups_around(group).map(|group| format!("{group}{}", name.trim_start_matches('/')));
        let mut found = paths.filter(|path| (self.exists)(path));
        if name.starts_with('/') {
            found.last()
        } else {
            found.next()
        }
    }

    /// Records the role of one member, and of the members that its axes and attributes name.
    pub fn add(&mut self, path: &str, array: &Array) {
        let ((group, name), labels) = (split_path(path), array.labels());
        if labels.axis(0).is_some_and(|axis| **axis == *name)
            && (array.shape().len() == 1 || labels.is_text)
        {
            self.roles.insert(path.into(), Role::Position);
        } else if labels.is_text {
            self.roles.entry(path.into()).or_insert(Role::Strings);
        }
        for axis in labels.names() {
            self.named.extend(self.resolve(group, axis));
        }
        if !labels.is_text {
            self.axes.extend(labels.names().cloned());
        }
        let roles = [
            (COORDINATES, Role::Position),
            (GRID_MAPPING, Role::GridMapping),
            (BOUNDS[0], Role::Bounds(name.into())),
            (BOUNDS[1], Role::Bounds(name.into())),
        ];
        for (attribute, role) in roles {
            for named in references::names(&labels.attributes, attribute) {
                // Some files list a variable among its own coordinates.
                if named != name {
                    self.mention(group, named, role.clone());
                }
            }
        }
    }

    /// Records the members that a group's own `coordinates` attribute names, which xarray writes.
    pub fn add_group(&mut self, group: &str, attributes: &Attributes) {
        for name in references::names(attributes, COORDINATES) {
            self.mention(group, name, Role::Position);
        }
    }

    fn mention(&mut self, group: &str, name: &str, role: Role) {
        if let Some(path) = self.resolve(group, name) {
            if matches!(self.roles.get(&path), None | Some(Role::Strings)) || role != Role::Position
            {
                self.roles.insert(path.clone(), role);
            }
            self.named.push(path);
        }
    }

    /// The path of one more member that the members so far have named, and that may be a coordinate. A path
    /// may come twice.
    pub fn next_named(&mut self) -> Option<String> {
        self.named.pop()
    }

    /// Whether the members so far make the one at this path a coordinate.
    pub fn is_coordinate(&self, path: &str) -> bool {
        self.roles.contains_key(path)
    }

    /// A member as a coordinate, if it is one. NetCDF's characters become strings along their last
    /// axis, unless numbers have that axis too.
    pub fn coordinate(&self, path: &str, mut array: Array) -> Option<Coordinate> {
        let labels = array.labels();
        if let (true, [outer @ .., len, 1]) = (labels.is_text, array.tensor.shape())
            && labels
                .axis(outer.len())
                .is_some_and(|axis| !self.axes.contains(axis) && **axis != *split_path(path).1)
        {
            let mut labels = labels.clone();
            labels.encoding.character_axis = labels.axis(outer.len()).cloned();
            labels.axes.truncate(outer.len());
            array =
                Array::of_string_bytes(array.tensor.reshaped(&[outer, &[*len]].concat()), labels);
        }
        Some(Coordinate::of_member(
            path,
            self.roles.get(path)?.clone(),
            array,
        ))
    }
}

impl Coordinate {
    /// The member at a path as a coordinate, whatever coordinates it had of its own.
    pub fn of_member(path: &str, role: Role, mut array: Array) -> Self {
        let (group, name) = split_path(path);
        array.labels_mut().coordinates.clear();
        Self {
            name: name.into(),
            group: group.into(),
            role,
            array,
            rearranged: None,
        }
    }

    /// The coordinate's path as a member of its dataset.
    pub fn path(&self) -> String {
        format!("{}{}", self.group, self.name)
    }

    /// As [`Self::path`], but bounds give the path of the coordinate that they bound.
    fn owner_path(&self) -> String {
        format!("{}{}", self.group, self.bounds_of().unwrap_or(&self.name))
    }
}

/// Gives the member at `path` those of its dataset's coordinates that run along its axes, from its
/// own group or the nearest one around it.
pub fn attach(path: &str, variable: &mut Array, coordinates: &[Coordinate]) {
    let mut own: Vec<Coordinate> = Vec::new();
    let fits = |coordinate: &Coordinate, axis: usize| {
        let name = coordinate.array.labels().axis(axis);
        let length =
            name.filter(|name| variable.labels().names().filter(|it| it == name).count() == 1);
        length.and_then(|name| variable.length(name)) == Some(coordinate.array.shape()[axis])
    };
    for group in groups_around(split_path(path).0) {
        for coordinate in coordinates
            .iter()
            .filter(|it| *it.group == *group && it.bounds_of().is_none())
        {
            let is_shadowed = own.iter().any(|it| it.name == coordinate.name);
            if !is_shadowed
                && (0..coordinate.array.shape().len()).all(|axis| fits(coordinate, axis))
            {
                own.push(coordinate.clone());
            }
        }
    }
    for bounds in coordinates {
        let is_owner = |it: &Coordinate| {
            let shares_axis = |name: &Name| bounds.array.length(name) == it.array.length(name);
            bounds.bounds_of() == Some(&it.name)
                && it.group == bounds.group
                && it.array.labels().names().all(shares_axis)
        };
        if own.iter().any(is_owner) {
            own.push(bounds.clone());
        }
    }
    variable.labels_mut().coordinates = own;
}

/// Gives a step's result those of its dataset's coordinates that have come to run along its axes alone,
/// as `region(lat, lon)` does once a longitude has been picked. False if there are none.
pub fn attach_new(path: &str, variable: &mut Array, coordinates: &[Coordinate]) -> bool {
    let mut with_all = variable.clone();
    attach(path, &mut with_all, coordinates);
    let is_new = |it: &&Coordinate| {
        it.role == Role::Position
            && !it.is_of_axis()
            && !it.array.shape().is_empty()
            && variable.labels().coordinate(&it.name).is_none()
    };
    let new = Vec::from_iter(with_all.labels().coordinates.iter().filter(is_new).cloned());
    new.iter()
        .for_each(|it| variable.labels_mut().coordinates.push(it.clone()));
    !new.is_empty()
}

/// Whether a variable has lost a coordinate of its group or of one around that, but still has all its axes.
/// A file would give the variable that coordinate again, wrongly, so the dataset must not keep it.
pub fn lacks(path: &str, variable: &Array, coordinate: &Coordinate) -> bool {
    let (labels, mut axes) = (
        variable.labels(),
        coordinate.array.labels().names().peekable(),
    );
    path.starts_with(&*coordinate.group)
        && coordinate.bounds_of().is_none()
        && labels.coordinate(&coordinate.name).is_none()
        && labels.lost.contains(&coordinate.name)
        && axes.peek().is_some()
        && axes.all(|axis| labels.names().filter(|it| *it == axis).count() == 1)
}

/// Puts the coordinates of a step's result where the variable at `path` finds them. One that its new name
/// has left behind comes into its group. One that the step has made anew goes where its namesake lay, which
/// `existed` tells by a path.
pub fn regroup(path: &str, variable: &mut Array, existed: &dyn Fn(&str) -> bool) {
    let own_group = split_path(path).0;
    for coordinate in &mut variable.labels_mut().coordinates {
        if !own_group.starts_with(&*coordinate.group) {
            coordinate.group = own_group.into();
        } else if coordinate.group.is_empty() && coordinate.is_of_axis() {
            let had_namesake = |group: &&str| existed(&format!("{group}{}", coordinate.name));
            coordinate.group = groups_around(own_group)
                .find(had_namesake)
                .unwrap_or_default()
                .into();
        }
    }
}

/// Gives each group a coordinate of its own where a step has made one anew that is not the same for all
/// variables, as `--by time.month` does if the groups have other times. `existed` tells an old one by its path.
pub fn part_disputed(
    engine: &Engine,
    variables: &mut [(String, Array)],
    existed: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let (mut first_seen, mut disputed) = (HashMap::new(), HashSet::new());
    let coordinates = variables
        .iter()
        .flat_map(|(_, it)| &it.labels().coordinates);
    for coordinate in coordinates.filter(|it| !existed(&it.path())) {
        let first = first_seen.entry(coordinate.path()).or_insert(coordinate);
        if first.mismatch(engine, coordinate)?.is_some() {
            disputed.insert(coordinate.path());
        }
    }
    for (path, variable) in variables.iter_mut().filter(|(_, it)| it.is_labelled()) {
        for coordinate in &mut variable.labels_mut().coordinates {
            if disputed.contains(&coordinate.owner_path()) {
                coordinate.group = split_path(path).0.into();
            }
        }
    }
    Ok(())
}

/// The variables in whose place a step has put the coordinate of an axis, as `--by region` does. One that
/// stayed would be taken for that coordinate, and so label the axis with its own values.
pub fn superseded(variables: &[(String, Array)]) -> Vec<String> {
    let in_datasets = variables
        .iter()
        .filter(|(_, it)| it.labels().dataset.is_some());
    let coordinates = in_datasets
        .clone()
        .flat_map(|(_, it)| &it.labels().coordinates);
    let is_made = |it: &&Coordinate| it.is_of_axis() && it.array.labels().dataset.is_none();
    let made: HashSet<String> = coordinates.filter(is_made).map(Coordinate::path).collect();
    let paths = in_datasets.map(|(path, _)| path);
    paths.filter(|path| made.contains(*path)).cloned().collect()
}

/// The coordinates that the variables have among them, but for those on which they disagree, and
/// those that have the path of a variable.
pub fn coordinates_of(engine: &Engine, variables: &[(String, Array)]) -> Result<Vec<Coordinate>> {
    let mut dropped: HashSet<String> = variables.iter().map(|(path, _)| path.clone()).collect();
    let (mut all, mut places) = (Vec::<Coordinate>::new(), HashMap::new());
    for coordinate in variables
        .iter()
        .flat_map(|(_, it)| &it.labels().coordinates)
    {
        let path = coordinate.path();
        if dropped.contains(&path) {
            continue;
        }
        let next_place = all.len();
        match all.get_mut(*places.entry(path.clone()).or_insert(next_place)) {
            None => all.push(coordinate.clone()),
            Some(known) if known.mismatch(engine, coordinate)?.is_some() => dropped.extend([path]),
            // A variable that the step has passed by still has the transform of the old grid.
            Some(known) if coordinate.attributes().get(GEO_TRANSFORM).is_none() => {
                known.forget_transform()
            }
            Some(_) => {}
        }
    }
    let mut by_group = HashMap::<_, Vec<_>>::new();
    for variable in variables {
        for group in groups_around(split_path(&variable.0).0) {
            by_group.entry(group).or_default().push(variable);
        }
    }
    let is_lacking = |it: &&Coordinate| {
        let mut neighbours = by_group.get(&*it.group).into_iter().flatten();
        neighbours.any(|(path, variable)| lacks(path, variable, it))
    };
    dropped.extend(Vec::from_iter(
        all.iter().filter(is_lacking).map(Coordinate::path),
    ));
    all.retain(|it| !dropped.contains(&it.path()) && !dropped.contains(&it.owner_path()));
    Ok(all)
}

/// What a name stands for in one variable: an axis of some length, with the coordinates along it, or
/// else a coordinate without an axis.
struct Meaning {
    length: Option<usize>,
    coordinates: Vec<Coordinate>,
}

impl Meaning {
    fn of(variable: &Array, name: &str) -> Self {
        let belongs =
            |it: &&Coordinate| it.has_axis(name) || it.bounds_of().unwrap_or(&it.name) == name;
        Self {
            length: variable.length(name),
            coordinates: variable
                .labels()
                .coordinates
                .iter()
                .filter(belongs)
                .cloned()
                .collect(),
        }
    }

    fn agrees_with(&self, engine: &Engine, other: &Self) -> Result<bool> {
        let mut agrees = self.length == other.length;
        for own in &self.coordinates {
            if let Some(namesake) = other.coordinates.iter().find(|it| it.name == own.name) {
                agrees = agrees
                    && own.other_units(namesake).is_none()
                    && !are_other_maps([own, namesake])
                    && own.mismatch(engine, namesake)?.is_none();
            }
        }
        Ok(agrees)
    }
}

/// Whether two grid mappings differ in their projection, or in where they put the grid.
fn are_other_maps(pair: [&Coordinate; 2]) -> bool {
    let [own, other] = pair.map(Coordinate::attributes);
    let transforms = own.text(GEO_TRANSFORM).zip(other.text(GEO_TRANSFORM));
    pair[0].role == Role::GridMapping
        && (parameter_mismatch(own, other).is_some() || transforms.is_some_and(|(a, b)| a != b))
}

/// Makes the variables fit one file, in which a name has one meaning in each group. Where a variable
/// disagrees with an earlier one on an axis or a coordinate, its own gets a suffix: `time_1`.
pub fn reconcile(engine: &Engine, variables: &mut [(String, Array)]) -> Result<()> {
    /// A meaning is compared with only so many, so that the parts of a `split` take linear time.
    const MOST_COMPARED: usize = 8;
    let mut meanings: HashMap<(String, Name), Vec<Meaning>> = HashMap::new();
    for (path, variable) in variables {
        let labels = variable.labels();
        let singles = labels
            .coordinates
            .iter()
            .filter(|it| it.array.shape().is_empty());
        let mut names = Vec::from_iter(labels.names().chain(singles.map(|it| &it.name)).cloned());
        names.dedup();
        for name in names {
            let own = Meaning::of(variable, &name);
            let known = meanings
                .entry((split_path(path).0.into(), name.clone()))
                .or_default();
            let mut number = known.len();
            for (at, meaning) in known.iter().enumerate().take(MOST_COMPARED) {
                if meaning.agrees_with(engine, &own)? {
                    number = at;
                    break;
                }
            }
            if number > 0 {
                let others = own
                    .coordinates
                    .iter()
                    .map(|it| &it.name)
                    .filter(|it| **it != name);
                for old in others.chain([&name]) {
                    *variable = variable
                        .clone()
                        .renamed(old, &format!("{old}_{number}").into());
                }
            }
            if number == known.len() {
                known.push(own);
            }
        }
    }
    Ok(())
}

/// Makes the attributes that tie members together name what exists, and all that needs naming.
pub fn mend_references(variables: &mut [(String, Array)], all: &mut [Coordinate]) {
    let paths: HashSet<String> = variables.iter().map(|(path, _)| path.clone()).collect();
    let kept: HashSet<String> = all.iter().map(Coordinate::path).collect();
    let exists = |group: &str, name: &str| {
        let mut candidates =
            groups_around(group).map(|group| format!("{group}{}", name.trim_start_matches('/')));
        candidates.any(|path| kept.contains(&path) || paths.contains(&path))
    };
    let prune = |group: &str, array: &mut Array| {
        for attribute in [COORDINATES, BOUNDS[0], BOUNDS[1], GRID_MAPPING] {
            let attributes = array.labels().attributes.clone();
            let mut names = references::names(&attributes, attribute);
            names.retain(|name| exists(group, name));
            references::set(&mut array.labels_mut().attributes, attribute, &names);
        }
    };
    all.iter_mut()
        .for_each(|it| prune(&it.group, &mut it.array));
    let mut mentioned = HashSet::new();
    for (path, variable) in variables.iter_mut() {
        prune(split_path(path).0, variable);
        for attribute in [COORDINATES, GRID_MAPPING] {
            let names = references::names(&variable.labels().attributes, attribute);
            mentioned.extend(names.into_iter().map(|name| Name::from(split_path(name).1)));
        }
    }
    for (_, variable) in variables {
        let labels = variable.labels_mut();
        let is_unmentioned = |it: &&Coordinate| {
            matches!(it.role, Role::Position | Role::GridMapping)
                && !it.is_of_axis()
                && kept.contains(&it.path())
                && !mentioned.contains(&it.name)
        };
        let attributes = labels.attributes.clone();
        let mut names = references::names(&attributes, COORDINATES);
        names.extend(
            labels
                .coordinates
                .iter()
                .filter(is_unmentioned)
                .map(|it| &*it.name),
        );
        references::set(&mut labels.attributes, COORDINATES, &names);
    }
}

/// Whether two of the members of one group differ in the length of an axis of one name.
pub fn have_clashing_lengths(members: &[(String, Array)]) -> bool {
    let mut lengths = HashMap::new();
    members.iter().any(|(path, array)| {
        let mut axes = array.labels().axes.iter().zip(array.shape());
        axes.any(|(name, &len)| {
            name.is_some() && *lengths.entry((split_path(path).0, name)).or_insert(len) != len
        })
    })
}

/// Takes the names that no member has out of a group's own `coordinates` attribute.
pub fn mend_group(attributes: &mut Attributes, exists: impl Fn(&str) -> bool) {
    let old = attributes.clone();
    let mut names = references::names(&old, COORDINATES);
    names.retain(|name| exists(name));
    references::set(attributes, COORDINATES, &names);
}
