//! A collection that is a dataset, on its way from a file through the steps to an output.
//!
//! Once it is *tied*, each member is loaded with the coordinates that run along its axes. A step sees
//! only the variables, and afterwards the coordinates are gathered from its results.

use std::collections::{HashMap, HashSet};

use super::entry::Entry;
use super::metadata::Metadata;
use super::{Collection, DatasetFacts, Member};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::labels::dataset::{self, Ties};
use crate::labels::{Array, Coordinate, Name, Role, Scope};
use crate::phrases::some_of;

/// What a step's result needs of its input to become a dataset again.
#[derive(Clone, Default)]
pub struct SetAside {
    dataset: DatasetFacts,
    /// The place of each of the input's members, by its name.
    places: HashMap<String, usize>,
    /// The coordinates that have nothing to do with any variable.
    unrelated: Vec<Coordinate>,
    /// Whether the step had several inputs, which may use one name for different things.
    is_of_several: bool,
}

fn member_of(path: String, array: Array) -> Member {
    let entry = Entry::of_array(&path, array);
    Member::of_entry(path, entry)
}

/// The coordinates of a dataset by their groups, of which a folder may have thousands.
pub(super) struct CoordinatesByGroup(HashMap<Name, Vec<Coordinate>>);

impl CoordinatesByGroup {
    /// Sorts the coordinates into their groups.
    pub(super) fn of(coordinates: &[Coordinate]) -> Self {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for coordinate in coordinates {
            let group = groups.entry(coordinate.group.clone()).or_default();
            group.push(coordinate.clone());
        }
        Self(groups)
    }

    /// The coordinates in the group of the member at `path`, and in the groups around that.
    pub(super) fn around(&self, path: &str) -> Vec<Coordinate> {
        let groups = dataset::groups_around(dataset::split_path(path).0);
        groups
            .filter_map(|it| self.0.get(it))
            .flatten()
            .cloned()
            .collect()
    }
}

/// The coordinates as members, each with those that run along its own axes.
fn members_of<'a>(wanted: impl Iterator<Item = &'a Coordinate>, all: &[Coordinate]) -> Vec<Member> {
    let all = CoordinatesByGroup::of(all);
    let member = |coordinate: &Coordinate| {
        let (path, mut array) = (coordinate.path(), coordinate.array.clone());
        dataset::attach(&path, &mut array, &all.around(&path));
        member_of(path, array)
    };
    wanted.map(member).collect()
}

/// Puts each coordinate back before the first variable that came after it in `places`. New
/// coordinates go last.
fn interleaved(
    variables: Vec<Member>,
    mut coordinates: Vec<Member>,
    places: &HashMap<String, usize>,
) -> Vec<Member> {
    let place_of = |member: &Member| places.get(&member.name).copied();
    coordinates.sort_by_key(|it| place_of(it).unwrap_or(usize::MAX));
    let (mut members, mut coordinates) = (Vec::new(), coordinates.into_iter().peekable());
    for variable in variables {
        let place = place_of(&variable);
        let came_before = |it: &Member| place_of(it).is_some_and(|own| Some(own) < place);
        members.extend(std::iter::from_fn(|| coordinates.next_if(came_before)));
        members.push(variable);
    }
    members.extend(coordinates);
    members
}

impl Collection {
    /// The coordinates that some of the members need. A member that cannot be loaded is none.
    pub fn find_coordinates<'a>(
        &self,
        engine: &Engine,
        members: impl Iterator<Item = &'a Member>,
    ) -> Vec<Coordinate> {
        let find = |path: &str| self.find(path).filter(|it| !it.is_outside_dataset);
        let exists = |path: &str| find(path).is_some();
        let array_at =
            |engine: &Engine, path: &str| find(path)?.load(engine).ok()?.any_array().cloned();
        let mut ties = Ties::new(&exists);
        for (group, attributes) in self.metadata.iter().flat_map(Metadata::all_groups) {
            ties.add_group(&group, attributes);
        }
        let (mut seen, mut given) = (HashSet::new(), members.map(|it| it.name.clone()));
        while let Some(path) = ties.next_named().or_else(|| given.next()) {
            if seen.insert(path.clone())
                && let Some(array) = array_at(&engine.scoped(), &path)
            {
                ties.add(&path, &array);
            }
        }
        let paths = self
            .members
            .iter()
            .map(|it| &it.name)
            .filter(|it| ties.is_coordinate(it));
        paths
            .filter_map(|path| ties.coordinate(path, array_at(engine, path)?))
            .collect()
    }

    /// Has each member be loaded with those of the coordinates that run along its axes. `rest` is
    /// what else is known of the dataset.
    pub fn tie(&mut self, coordinates: Vec<Coordinate>, rest: DatasetFacts) {
        let by_group = CoordinatesByGroup::of(&coordinates);
        self.dataset = Some(DatasetFacts {
            coordinates: coordinates.into(),
            ..rest
        });
        self.change_each(move |engine, path, mut entry| {
            // A map or a sound in the same folder keeps the coordinates that its own file gives it.
            if let Entry::Array(array) = &mut entry
                && (array.labels().dataset.is_some() || array.labels().coordinates.is_empty())
            {
                dataset::attach(path, array, &by_group.around(path));
                array.fit_geometry_to_coordinates(engine)?;
            }
            Ok(entry)
        });
    }

    /// The place of each member, by its name.
    fn places(&self) -> HashMap<String, usize> {
        let names = self.members.iter().map(|it| it.name.clone());
        names.zip(0..).collect()
    }

    /// Loads every member now. Gives those that are arrays; any other stays as it is.
    pub(super) fn load_all(&mut self, engine: &Engine) -> Result<Vec<(String, Array)>> {
        let mut arrays = Vec::new();
        for member in &mut self.members {
            let entry = member.load(engine)?;
            arrays.extend(
                entry
                    .any_array()
                    .cloned()
                    .map(|array| (member.name.clone(), array)),
            );
            *member = Member::of_entry(member.name.clone(), entry);
        }
        Ok(arrays)
    }

    /// Puts each array in the place of the member of its name.
    fn replace_arrays(&mut self, arrays: Vec<(String, Array)>) {
        let mut arrays: HashMap<_, _> = arrays.into_iter().collect();
        for member in &mut self.members {
            if let Some((path, array)) = arrays.remove_entry(&member.name) {
                *member = member_of(path, array);
            }
        }
    }

    /// Leaves only the variables of a dataset, for a step to work on. A coordinate that is named in
    /// `chosen` counts as a variable, and no longer as a coordinate of the others.
    pub fn set_coordinates_aside(
        &mut self,
        engine: &Engine,
        chosen: &[String],
    ) -> Result<Option<SetAside>> {
        let Some(mut dataset) = self.dataset.clone() else {
            return Ok(None);
        };
        let places = self.places();
        let variables: HashSet<_> = self.variables().iter().map(|it| it.name.clone()).collect();
        let promoted = Vec::from_iter(
            chosen
                .iter()
                .filter_map(|path| self.coordinate(path))
                .cloned(),
        );
        self.retain(|it| variables.contains(&it.name) || chosen.contains(&it.name));
        if !promoted.is_empty() {
            self.change_each(move |_, _, mut entry| {
                if let Entry::Array(array) = &mut entry {
                    promoted
                        .iter()
                        .for_each(|it| array.labels_mut().remove_coordinate(&it.name));
                }
                Ok(entry)
            });
        }
        let arrays = self.load_all(engine)?;
        let axes: HashSet<&Name> = arrays
            .iter()
            .flat_map(|(_, it)| it.labels().names())
            .collect();
        let is_unrelated = |it: &&Coordinate| {
            let mut own = it.array.labels().names().peekable();
            own.peek().is_some() && own.all(|axis| !axes.contains(axis)) && !dataset.is_picked
        };
        let unrelated = dataset
            .coordinates
            .iter()
            .filter(is_unrelated)
            .cloned()
            .collect();
        dataset.has_clashing_lengths |=
            dataset.is_as_stored && dataset::have_clashing_lengths(&arrays);
        Ok(Some(SetAside {
            dataset,
            places,
            unrelated,
            is_of_several: false,
        }))
    }

    /// The variables of a folder as one dataset for each file, with that file's name in the folder. Only the
    /// first has metadata. `None` unless there are members, and all come from such files.
    pub fn by_file(&self, engine: &Engine) -> Result<Option<Vec<(String, Self)>>> {
        let Some(metadata) = self.metadata.as_ref().filter(|_| self.is_dataset()) else {
            return Ok(None);
        };
        let prefixes: HashSet<&str> = metadata.files.iter().map(String::as_str).collect();
        let mut files = Vec::<(String, Self)>::new();
        for member in &self.members {
            let mut groups = dataset::groups_around(dataset::split_path(&member.name).0);
            let Some(prefix) = groups.find(|it| prefixes.contains(it)) else {
                return Ok(None);
            };
            let name = prefix.trim_end_matches('/');
            if files.last().is_none_or(|(last, _)| last != name) {
                let mut file = Self::of_distinct(Vec::new());
                file.dataset = Some(DatasetFacts::default());
                file.metadata = files.is_empty().then(|| metadata.of_file(prefix));
                files.push((name.into(), file));
            }
            let mut array = member.array(engine)?;
            for coordinate in &mut array.labels_mut().coordinates {
                coordinate.group = coordinate
                    .group
                    .strip_prefix(prefix)
                    .unwrap_or_default()
                    .into();
            }
            let (_, file) = files.last_mut().expect("the member's file has been added");
            file.members
                .push(member_of(member.name[prefix.len()..].into(), array));
        }
        Ok((!files.is_empty()).then_some(files))
    }

    /// What a step on this collection's members must know of them all.
    pub fn scope(&mut self, engine: &Engine) -> Result<Scope> {
        match self.dataset {
            Some(_) => self.load_all(engine).map(Scope::of_dataset),
            None => Ok(Scope::default()),
        }
    }

    /// The members for an output that can mark coordinates as such: all of those too, and with
    /// attributes that tie them to the variables.
    pub fn marked_members(mut self, engine: &Engine) -> Result<Vec<Member>> {
        let Some(dataset) = self.dataset.clone() else {
            return Ok(self.members);
        };
        let places = self.places();
        let mut coordinates = dataset.coordinates.to_vec();
        let is_coordinate: HashSet<_> = coordinates.iter().map(Coordinate::path).collect();
        let variables: HashSet<_> = self.variables().iter().map(|it| it.name.clone()).collect();
        let has_variables = !variables.iter().all(|it| is_coordinate.contains(it));
        self.retain(|it| {
            !is_coordinate.contains(&it.name) || !(has_variables || dataset.is_as_stored)
        });
        if !dataset.is_as_stored {
            let mut arrays = self.load_all(engine)?;
            if !dataset.has_clashing_lengths {
                dataset::reconcile(engine, &mut arrays)?;
            }
            let mut gathered = dataset::coordinates_of(engine, &arrays)?;
            let known: HashSet<_> = gathered.iter().map(Coordinate::path).collect();
            let is_new = |it: &Coordinate| {
                let path = it.path();
                places.contains_key(&path) && self.find(&path).is_none() && !known.contains(&path)
            };
            coordinates.retain(is_new);
            gathered.append(&mut coordinates);
            coordinates = gathered;
            dataset::mend_references(&mut arrays, &mut coordinates);
            self.replace_arrays(arrays);
        }
        let mut members = self.members;
        members.extend(members_of(coordinates.iter(), &coordinates));
        members.sort_by_key(|it| places.get(&it.name).copied().unwrap_or(usize::MAX));
        Ok(members)
    }

    /// A dataset of one variable, whose coordinates go only where they can be marked.
    pub fn of_variable(name: String, array: Array) -> Self {
        let mut collection = Self::of_distinct(vec![member_of(name, array)]);
        collection.dataset = Some(SetAside::for_picked().dataset);
        collection
    }
}

impl SetAside {
    /// For the result of a step on one array with coordinates.
    pub fn for_picked() -> Self {
        let dataset = DatasetFacts {
            is_picked: true,
            ..DatasetFacts::default()
        };
        Self {
            dataset,
            ..Self::default()
        }
    }

    /// Adds what was set aside from a further input of the step.
    pub fn absorb(&mut self, other: Self) {
        self.is_of_several = true;
        self.dataset.is_picked &= other.dataset.is_picked;
        self.dataset.has_clashing_lengths |= other.dataset.has_clashing_lengths;
        let is_known =
            |it: &Coordinate| self.unrelated.iter().any(|known| known.path() == it.path());
        let more = Vec::from_iter(other.unrelated.into_iter().filter(|it| !is_known(it)));
        self.unrelated.extend(more);
    }

    /// Tells the user of variables of strings that could not follow the step, as the `kept` coordinates did.
    fn note_lost_strings(&self, engine: &Engine, kept: &[Coordinate], result: &Collection) {
        let kept: HashSet<_> = kept.iter().map(Coordinate::path).collect();
        let strings = self
            .dataset
            .coordinates
            .iter()
            .filter(|it| it.role == Role::Strings);
        let is_lost = |path: &String| {
            self.places.contains_key(path) && !kept.contains(path) && result.find(path).is_none()
        };
        let lost = Vec::from_iter(strings.map(Coordinate::path).filter(is_lost));
        if !lost.is_empty() {
            engine.note(format!(
                "dropping strings that cannot follow the step: {}",
                some_of(lost)
            ));
        }
    }

    /// Loads the variables of a step's result, and makes them fit one dataset: each coordinate in its group,
    /// with one meaning for each name, and no variable in a coordinate's place.
    fn settle_variables(
        &self,
        engine: &Engine,
        result: &mut Collection,
    ) -> Result<Vec<(String, Array)>> {
        let mut arrays = result.load_all(engine)?;
        let old_paths: HashSet<_> = self
            .dataset
            .coordinates
            .iter()
            .map(Coordinate::path)
            .collect();
        let is_in_group =
            |(path, array): &&mut (String, Array)| path.contains('/') && array.is_labelled();
        let mut has_groups = false;
        for (path, array) in arrays.iter_mut().filter(is_in_group) {
            dataset::regroup(path, array, &|path| old_paths.contains(path));
            has_groups = true;
        }
        if has_groups {
            dataset::part_disputed(engine, &mut arrays, &|path| old_paths.contains(path))?;
        }
        if self.is_of_several {
            dataset::reconcile(engine, &mut arrays)?;
        }
        if self.is_of_several || has_groups {
            result.replace_arrays(arrays.clone());
        }
        let superseded = dataset::superseded(&arrays);
        if !superseded.is_empty() {
            let names = some_of(&superseded);
            if superseded.len() == arrays.len() {
                fail!("a new coordinate takes the place of {names}, so no variable is left");
            }
            engine.note(format!(
                "a new coordinate takes the place of the variable {names}"
            ));
            arrays.retain(|(path, _)| !superseded.contains(path));
            result.retain(|it| !superseded.contains(&it.name));
        }
        Ok(arrays)
    }

    /// Makes a dataset of a step's result, with the coordinates that its variables have among them.
    pub fn restore(self, engine: &Engine, result: &mut Collection) -> Result<()> {
        let arrays = self.settle_variables(engine, result)?;
        let mut coordinates = dataset::coordinates_of(engine, &arrays)?;
        let by_group = CoordinatesByGroup::of(&coordinates);
        let enriched = |(path, array): &(String, Array)| {
            let mut array = array.clone();
            dataset::attach_new(path, &mut array, &by_group.around(path))
                .then(|| (path.clone(), array))
        };
        result.replace_arrays(arrays.iter().filter_map(enriched).collect());
        let known: HashSet<_> = coordinates.iter().map(Coordinate::path).collect();
        let is_free =
            |it: &Coordinate| result.find(&it.path()).is_none() && !known.contains(&it.path());
        let unrelated = Vec::from_iter(self.unrelated.iter().filter(|it| is_free(it)).cloned());
        coordinates.extend(unrelated);
        self.note_lost_strings(engine, &coordinates, result);
        let is_listed =
            |it: &&Coordinate| !self.dataset.is_picked || self.places.contains_key(&it.path());
        let members = interleaved(
            std::mem::take(&mut result.members),
            members_of(coordinates.iter().filter(is_listed), &coordinates),
            &self.places,
        );
        // The step may have worked on coordinates, which are then found again as in a file.
        let mut whole = result.with_members("the result", members)?;
        let old_coordinates = self.dataset.coordinates.iter();
        let roles: HashMap<_, _> = old_coordinates
            .map(|it| (it.path(), it.role.clone()))
            .collect();
        let was_coordinate = |(path, _): &&(String, Array)| roles.contains_key(path);
        let changed = Vec::from_iter(arrays.iter().filter(was_coordinate));
        let is_retied = !changed.is_empty() && changed.len() < arrays.len();
        for (path, array) in changed.into_iter().filter(|_| is_retied) {
            coordinates.push(Coordinate::of_member(
                path,
                roles[path].clone(),
                array.clone(),
            ));
        }
        let dataset = DatasetFacts {
            coordinates: coordinates.clone().into(),
            is_as_stored: false,
            ..self.dataset
        };
        if is_retied {
            whole.tie(coordinates, DatasetFacts::default());
        }
        whole.dataset = Some(dataset);
        *result = whole;
        Ok(())
    }
}
