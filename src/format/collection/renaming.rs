//! Renaming in a dataset, where a coordinate's name is also that of its axis.

use std::collections::HashSet;

use super::dataset::CoordinatesByGroup;
use super::entry::Entry;
use super::{Collection, DatasetFacts, Member};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::labels::{Array, Coordinate, Name, dataset};
use crate::phrases::shown;

impl Collection {
    /// The dataset with other names for its members and axes. `new_name` is given the path of each
    /// member, and the name of each axis that no member is named after.
    pub fn renamed_dataset(
        self,
        engine: &Engine,
        mut new_name: impl FnMut(&str) -> Result<String>,
    ) -> Result<Self> {
        let listed: HashSet<String> = self.members.iter().map(|it| it.name.clone()).collect();
        let (old, mut whole) = (
            self.dataset.clone().unwrap_or_default(),
            self.with_members("", Vec::new())?,
        );
        whole.members = self.marked_members(engine)?;
        let (arrays, mut members) = (whole.load_all(engine)?, Vec::new());
        // Each with the group in which it holds.
        let (mut renamings, mut known) = (Vec::<(&str, (Name, Name))>::new(), HashSet::new());
        for (path, _) in &arrays {
            let ((group, name), new) = (dataset::split_path(path), new_name(path)?);
            known.insert(name);
            renamings.push((group, (name.into(), dataset::split_path(&new).1.into())));
        }
        for axis in arrays
            .iter()
            .flat_map(|(_, it)| it.labels().names())
            .filter(|axis| known.insert(axis))
        {
            renamings.push((
                "",
                (axis.clone(), dataset::split_path(&new_name(axis)?).1.into()),
            ));
        }
        // A name that stays in a group hides the renaming of its namesake around that group.
        let changed = renamings.iter().filter(|(_, (old, new))| old != new);
        let changed: HashSet<Name> = changed.map(|(_, (old, _))| old.clone()).collect();
        renamings.retain(|(_, (old, _))| changed.contains(old));
        let (mut kept, mut as_they_were, mut is_regrouped) = (HashSet::new(), Vec::new(), false);
        for member in &whole.members {
            let (path, mut entry) = (new_name(&member.name)?, member.load(engine)?);
            if let Some(array) = entry.any_array() {
                let (mut pairs, mut seen) = (Vec::new(), HashSet::new());
                for group in dataset::groups_around(dataset::split_path(&member.name).0) {
                    let own = renamings.iter().filter(|it| it.0 == group).map(|it| &it.1);
                    pairs.extend(
                        own.filter(|(old, new)| seen.insert(old) && old != new)
                            .cloned(),
                    );
                }
                let array = array.clone().renamed_all(&pairs)?;
                is_regrouped |= dataset::split_path(&path).0 != dataset::split_path(&member.name).0;
                as_they_were.push((path.clone(), array.clone()));
                entry = Entry::of_array(&path, array);
            }
            kept.extend(listed.contains(&member.name).then(|| path.clone()));
            members.push(Member::of_entry(path, entry));
        }
        let mut renamed = whole.with_members("the result", members)?;
        let coordinates = renamed.find_coordinates(engine, renamed.members.iter());
        if is_regrouped {
            check_coordinates_stay(engine, &as_they_were, &coordinates)?;
        }
        renamed.retain(|it| kept.contains(&it.name));
        renamed.tie(
            coordinates,
            DatasetFacts {
                is_as_stored: false,
                ..old
            },
        );
        Ok(renamed)
    }
}

/// Fails if a dataset with these `coordinates` would give a variable other values for one than it has.
fn check_coordinates_stay(
    engine: &Engine,
    variables: &[(String, Array)],
    coordinates: &[Coordinate],
) -> Result<()> {
    let by_group = CoordinatesByGroup::of(coordinates);
    for (path, variable) in variables {
        let mut tied = variable.clone();
        dataset::attach(path, &mut tied, &by_group.around(path));
        for new in &tied.labels().coordinates {
            if let Some(old) = variable.labels().coordinate(&new.name)
                && old.mismatch(engine, new)?.is_some()
            {
                let [path, name] = [path, &*new.name].map(shown);
                fail!(
                    "{path} would lie on another group's {name}, which has other values; rename one {name} first"
                );
            }
        }
    }
    Ok(())
}
