//! From the names of the variables' axes to the dimensions of a file that is written.
//!
//! A variable sees the dimensions of its group and of those around it. A dimension lies where its
//! coordinate does, or else where the input had it, or else in the outermost group that uses it.

use std::collections::HashMap;

use crate::error::{Result, fail};
use crate::format::collection::metadata::DeclaredDimension;
use crate::format::formats::hdf5::write::NewDataset;
use crate::labels::Name;
use crate::labels::dataset::{groups_around, split_path};
use crate::phrases::shown;

/// A dimension of the file.
pub struct Dimension {
    pub path: String,
    pub len: usize,
    pub is_unlimited: bool,
    /// The number of the variable that is its coordinate.
    pub coordinate: Option<usize>,
}

/// All the dimensions of a file.
pub struct Dimensions {
    /// Each at the place of its ID.
    pub all: Vec<Dimension>,
    /// For each variable, the ID of the dimension of each axis.
    pub of_variables: Vec<Vec<usize>>,
}

/// Calls an axis without a name `dim_AXIS`. Where that stands for another length, the length is added.
fn name_all_axes(variables: &mut [NewDataset]) {
    let named = variables
        .iter()
        .flat_map(|it| it.axes.iter().zip(&it.shape));
    let mut lengths: HashMap<Name, usize> = named
        .filter_map(|(name, &len)| Some((name.clone()?, len)))
        .collect();
    for variable in variables {
        for (axis, &len) in variable.shape.iter().enumerate() {
            let mut name = format!("dim_{axis}");
            while variable.axes[axis].is_none() {
                let candidate = Some(Name::from(&*name));
                if *lengths.entry(name.as_str().into()).or_insert(len) == len
                    && !variable.axes.contains(&candidate)
                {
                    variable.axes[axis] = candidate;
                }
                name = format!("{name}_{len}");
            }
        }
    }
}

/// The dimensions that have been found so far.
struct DimensionSearch<'a> {
    found: Vec<Dimension>,
    /// For a group's prefix and a name, the dimension that the name stands for in that group.
    meanings: HashMap<String, usize>,
    /// The place of each of the input's dimensions, by its path.
    declared: HashMap<&'a str, usize>,
}

impl DimensionSearch<'_> {
    /// Adds a dimension. NetCDF takes one of length 0 for unlimited.
    fn add(&mut self, path: String, len: usize, coordinate: Option<usize>) -> usize {
        self.meanings.insert(path.clone(), self.found.len());
        self.found.push(Dimension {
            path,
            len,
            is_unlimited: len == 0,
            coordinate,
        });
        self.found.len() - 1
    }

    /// The dimension for an axis of the variable at a path. Outer groups must have had their turn.
    fn resolve(&mut self, variable: &str, name: &str, len: usize) -> Result<usize> {
        let group = split_path(variable).0;
        let own = format!("{group}{name}");
        let mut paths = groups_around(group).map(|it| format!("{it}{name}"));
        let nearest =
            paths.find(|it| self.meanings.contains_key(it) || self.declared.contains_key(&**it));
        let nearest = nearest.unwrap_or(own.clone());
        let number = match self.meanings.get(&nearest) {
            Some(&known) if self.found[known].len == len => known,
            Some(&known) if nearest == own => fail!(
                "the axis {} has length {len} in {} and {} elsewhere, which NetCDF cannot hold; \
                 write them to two files, or give --no-labels",
                shown(name),
                shown(variable),
                self.found[known].len
            ),
            Some(_) => self.add(own.clone(), len, None),
            None => self.add(nearest, len, None),
        };
        self.meanings.insert(own, number);
        Ok(number)
    }
}

impl Dimensions {
    /// Finds the dimensions of variables with these paths, and names the axes that have no name.
    /// `declared` are those of the input, whose order is kept, as are those that no variable used.
    pub fn of(
        paths: &[&str],
        variables: &mut [NewDataset],
        declared: &[DeclaredDimension],
    ) -> Result<Self> {
        name_all_axes(variables);
        let mut search = DimensionSearch {
            found: Vec::new(),
            meanings: HashMap::new(),
            declared: declared.iter().map(|it| &*it.path).zip(0..).collect(),
        };
        for (number, (path, variable)) in paths.iter().zip(&*variables).enumerate() {
            if matches!(&variable.axes[..], [Some(axis)] if **axis == *split_path(path).1) {
                search.add(path.to_string(), variable.shape[0], Some(number));
            }
        }
        let mut outermost_first = Vec::from_iter(0..paths.len());
        outermost_first.sort_by_key(|&number| paths[number].matches('/').count());
        let mut of_variables = vec![Vec::new(); paths.len()];
        // A dimension that the input did not declare is numbered by its first use.
        let mut first_uses = HashMap::new();
        for number in outermost_first {
            let variable = &variables[number];
            for (axis, name) in variable.axes.iter().flatten().enumerate() {
                let found = search.resolve(paths[number], name, variable.shape[axis])?;
                search.found[found].is_unlimited |= variable.unlimited.contains(&axis);
                of_variables[number].push(found);
                first_uses.entry(found).or_insert((number, axis));
            }
        }
        for unused in declared.iter().filter(|it| !it.is_used) {
            if !search.meanings.contains_key(&unused.path) && !paths.contains(&&*unused.path) {
                let number = search.add(unused.path.clone(), unused.len, None);
                search.found[number].is_unlimited |= unused.is_unlimited;
            }
        }

        let mut numbered = Vec::from_iter(search.found.into_iter().enumerate());
        numbered.sort_by_key(|(number, dimension)| {
            let place = search.declared.get(&*dimension.path);
            (
                *place.unwrap_or(&usize::MAX),
                first_uses.get(number).copied(),
            )
        });
        let ids: HashMap<usize, usize> = numbered.iter().map(|it| it.0).zip(0..).collect();
        of_variables
            .iter_mut()
            .flatten()
            .for_each(|number| *number = ids[number]);
        let all = numbered.into_iter().map(|it| it.1).collect();
        Ok(Self { all, of_variables })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::DType;
    use crate::format::formats::hdf5::write::ElementType;

    /// The paths of the dimensions of each variable. An axis whose name is empty has none.
    fn resolved(variables: &[(&str, &[(&str, usize)])]) -> Result<Vec<String>> {
        let dataset = |axes: &[(&str, usize)]| {
            let shape = Vec::from_iter(axes.iter().map(|it| it.1));
            let mut dataset = NewDataset::bare(&shape, ElementType::Number(DType::U8));
            dataset.axes = axes
                .iter()
                .map(|it| (!it.0.is_empty()).then(|| it.0.into()))
                .collect();
            dataset
        };
        let (paths, mut datasets): (Vec<_>, Vec<_>) =
            variables.iter().map(|it| (it.0, dataset(it.1))).unzip();
        let found = Dimensions::of(&paths, &mut datasets, &[])?;
        let spelled =
            |ids: &Vec<usize>| Vec::from_iter(ids.iter().map(|&id| &*found.all[id].path)).join(" ");
        Ok(found.of_variables.iter().map(spelled).collect())
    }

    #[test]
    fn a_group_shares_an_outer_dimension_only_of_the_same_length() {
        let found = resolved(&[
            ("a/v", &[("x", 2)]),
            ("b/v", &[("x", 3)]),
            ("v", &[("x", 2)]),
        ]);
        assert_eq!(found.unwrap(), ["x", "b/x", "x"]);
        assert!(
            resolved(&[
                ("v", &[("x", 2)]),
                ("a/v", &[("x", 2)]),
                ("a/w", &[("x", 3)])
            ])
            .is_err()
        );
    }

    #[test]
    fn axes_without_names_share_one_only_where_they_agree() {
        let found = resolved(&[("a", &[("", 2), ("", 2)]), ("b", &[("", 5), ("", 2)])]);
        assert_eq!(found.unwrap(), ["dim_0 dim_1", "dim_0_5 dim_1"]);
    }
}
