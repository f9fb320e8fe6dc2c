//! From the axes that a user names or numbers to those of one array.
//!
//! A step on a dataset is applied to each variable in turn. A [`Scope`] holds what it must know of
//! the others: which names exist, and which axis a number means.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::array::{Array, Coordinate, Name};
use crate::error::{Error, Result, error, fail};
use crate::layout::{Dims, resolve_axes, resolve_axis};
use crate::phrases::{did_you_mean, shown, some_of};

/// An axis as a user gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Axis {
    Number(i64),
    Name(Name),
}

/// The arrays among which a step's array stands.
#[derive(Clone, Default)]
pub struct Scope {
    /// The variables of the dataset that the step works on, by name. A lone array has none.
    variables: Arc<[(String, Array)]>,
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let is_name =
            text.starts_with(|c: char| c.is_alphabetic() || c == '_') && !text.contains(',');
        match text.parse() {
            Ok(number) => Ok(Self::Number(number)),
            Err(_) if is_name => Ok(Self::Name(text.into())),
            Err(_) => fail!("it takes one axis, such as 0, -1 or time"),
        }
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => f.write_str(&shown(name)),
        }
    }
}

/// Numbers of axes as operations take them.
pub fn signed(axes: &[usize]) -> Vec<i64> {
    axes.iter().map(|&axis| axis as i64).collect()
}

impl Scope {
    /// The scope of a step on these variables, each with its name.
    pub fn of_dataset(variables: Vec<(String, Array)>) -> Self {
        Self {
            variables: variables.into(),
        }
    }

    /// Whether the step works on the variables of a dataset.
    pub fn is_dataset(&self) -> bool {
        !self.variables.is_empty()
    }

    /// The dataset's variables, or else the lone array.
    fn arrays<'a>(&'a self, array: &'a Array) -> impl Iterator<Item = &'a Array> + Clone {
        let variables = self.variables.iter().map(|(_, variable)| variable);
        variables.chain(Some(array).filter(|_| !self.is_dataset()))
    }

    /// The dataset's variable of this name.
    pub fn variable(&self, name: &str) -> Option<&Array> {
        Some(&self.variables.iter().find(|(own, _)| own == name)?.1)
    }

    /// The coordinates of `array`, and then those of the other variables.
    pub fn coordinates<'a>(
        &'a self,
        array: &'a Array,
    ) -> impl Iterator<Item = &'a Coordinate> + Clone {
        let arrays = [array].into_iter().chain(self.arrays(array));
        arrays.flat_map(|it| &it.labels().coordinates)
    }

    /// An operand with the dataset's own times. Times pair by position and the first operand's are kept,
    /// so a variable that has no time must not take another from the operand than its dataset has.
    pub fn with_own_times(&self, mut operand: Array) -> Array {
        if operand.labels().names().next().is_none() {
            return operand;
        }
        for (_, variable) in self.variables.iter() {
            let is_time = |axis: &Name| {
                variable
                    .labels()
                    .coordinate(axis)
                    .is_some_and(Coordinate::is_time)
            };
            let is_shared = |it: &&Coordinate| {
                let axis = it.array.labels().axis(0).filter(|axis| {
                    is_time(axis) && (it.is_of_axis() || it.bounds_of() == Some(axis))
                });
                axis.is_some_and(|axis| operand.length(axis) == variable.length(axis))
            };
            let shared = variable.labels().coordinates.iter().filter(is_shared);
            // Setting a coordinate removes its old bounds, so the new bounds go last.
            let (bounds, times): (Vec<_>, Vec<_>) = shared.partition(|it| it.bounds_of().is_some());
            for coordinate in times.into_iter().chain(bounds) {
                operand.labels_mut().set_coordinate(coordinate.clone());
            }
        }
        operand
    }

    /// The error for a name that is no axis, which lists those that are.
    pub fn unknown_axis(&self, array: &Array, name: &str) -> Error {
        let mut names: Vec<&str> = Vec::new();
        for name in self.arrays(array).flat_map(|it| it.labels().names()) {
            if !names.contains(&&**name) {
                names.push(name);
            }
        }
        let problem = format!("there is no axis '{}'", shown(name));
        match names.is_empty() {
            true => error!(
                Missing,
                "{problem}: the axes have no names, so give a number, such as 0 or -1"
            ),
            false => {
                let advice = did_you_mean(name, names.iter().copied());
                error!(
                    Missing,
                    "{problem}; the axes are {}{advice}",
                    some_of(&names)
                )
            }
        }
    }

    /// The first variable of the highest rank, to whose axes numbers refer. Outside a dataset, `array`
    /// itself.
    pub fn leader<'a>(&'a self, array: &'a Array) -> &'a Array {
        let by_rank = |it: &&Array| std::cmp::Reverse(it.tensor.rank());
        self.arrays(array).min_by_key(by_rank).unwrap_or(array)
    }

    /// The name of an axis that is given by number, if the dataset's variables of the highest rank name it.
    /// Any other axis stays as given. Fails if those variables disagree.
    pub fn named(&self, array: &Array, axis: &Axis) -> Result<Axis> {
        let (&Axis::Number(number), true) = (axis, self.is_dataset()) else {
            return Ok(axis.clone());
        };
        let rank = self.leader(array).tensor.rank();
        let position = resolve_axis(number, rank)?;
        let leaders = self
            .variables
            .iter()
            .filter(|(_, it)| it.tensor.rank() == rank);
        let mut names =
            leaders.filter_map(|(variable, it)| Some((variable, it.labels().axis(position)?)));
        let Some((first, name)) = names.next() else {
            return Ok(axis.clone());
        };
        if let Some((second, other)) = names.find(|(_, other)| *other != name) {
            let [first, name, second, other] = [&**first, name, second, other].map(shown);
            fail!(
                "axis {number} is {name} in {first}, but {other} in {second}; give the axis by its name"
            );
        }
        Ok(Axis::Name(name.clone()))
    }

    /// The positions in `array` of those `axes` that it has, in the order given. `None` if it has none of
    /// them, and so passes through the step. Fails for a name that no variable has.
    pub fn resolve(&self, array: &Array, axes: &[Axis]) -> Result<Option<Dims>> {
        let (mut numbers, own) = (Vec::new(), &array.labels().axes);
        for axis in axes {
            match self.named(array, axis)? {
                Axis::Number(number) => numbers.push(number),
                Axis::Name(name) => {
                    if self
                        .arrays(array)
                        .chain([array])
                        .all(|it| it.labels().position(&name).is_none())
                    {
                        return Err(self.unknown_axis(array, &name));
                    }
                    let places = (0..own.len()).filter(|&at| own[at].as_ref() == Some(&name));
                    numbers.extend(places.map(|at| at as i64));
                }
            }
        }
        let passes = numbers.is_empty() && !axes.is_empty();
        (!passes)
            .then(|| resolve_axes(&numbers, array.tensor.rank()))
            .transpose()
    }

    /// As [`Self::resolve`], where `None` asks for every axis of the array.
    pub fn resolve_or_all(&self, array: &Array, axes: Option<&[Axis]>) -> Result<Option<Dims>> {
        match axes {
            Some(axes) => self.resolve(array, axes),
            None => Ok(Some((0..array.tensor.rank()).collect())),
        }
    }

    /// Applies an operation along one axis, or gives the array as it is if it lacks that axis.
    pub fn along(
        &self,
        array: &Array,
        axis: &Axis,
        operation: impl FnOnce(usize) -> Result<Array>,
    ) -> Result<Array> {
        match self.resolve(array, std::slice::from_ref(axis))?.as_deref() {
            None => Ok(array.clone()),
            Some(&[position]) => operation(position),
            Some(_) => fail!("several axes are named {axis}; give a number, with --no-labels"),
        }
    }
}
