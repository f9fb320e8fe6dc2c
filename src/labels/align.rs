//! Pairing the elements of several operands.
//!
//! Arrays from datasets are matched by the names of their axes, and any others by position, as in
//! NumPy. Along an axis, values always pair by position, so two files must agree on its coordinates.

use super::array::{Array, Coordinate, DatasetName, Labels, Name, Role};
use super::compare::{CoordinateMismatch, projection_mismatch};
use super::rule::{AxisOrigin, Effect, Rule};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::layout::{Dims, Layout};
use crate::phrases::shown;

/// The result of an element-wise operation on the operands, with the labels that it inherits. The
/// attributes are those of the first operand that has labels.
pub fn combine(
    engine: &Engine,
    operands: &[&Array],
    effect: Effect,
    operation: impl FnOnce(&[Value]) -> Result<Tensor>,
) -> Result<Array> {
    let aligned = align(engine, operands)?;
    let result = operation(&Vec::from_iter(aligned.iter().map(Array::plain)))?;
    with_inherited_labels(engine, &aligned, effect, result)
}

fn with_inherited_labels(
    engine: &Engine,
    aligned: &[Array],
    effect: Effect,
    result: Tensor,
) -> Result<Array> {
    let mut labelled = aligned.iter().filter(|it| it.is_labelled());
    let Some(first) = labelled.next() else {
        return Ok(result.into());
    };
    let (shape, rank) = (Dims::from_slice(result.shape()), result.rank());
    let rule = |operand: &Array| Rule::of_broadcast(operand.tensor.shape(), &shape);
    let mut combined = first.followed_by(engine, &rule(first), effect, result)?;
    let mut disputed = Vec::new();
    for operand in labelled {
        combined.drop_headings_unless_as_in(operand);
        let (more, labels) = (
            operand.labels_after(engine, &rule(operand), &shape)?,
            combined.labels_mut(),
        );
        labels.skips_nan |= more.skips_nan;
        let is_compatible = |axis: usize| match more.axis(axis) {
            Some(name) => labels
                .position(name)
                .map_or(labels.axis(axis).is_none(), |at| at == axis),
            None => true,
        };
        if (0..rank).all(is_compatible) {
            adopt(engine, labels, more, &mut disputed)?;
        }
    }
    disputed
        .iter()
        .for_each(|name| combined.labels_mut().remove_coordinate(name));
    Ok(combined)
}

/// Adds the labels that only a later operand has, and notes the single values on which they disagree.
fn adopt(
    engine: &Engine,
    labels: &mut Labels,
    more: Labels,
    disputed: &mut Vec<Name>,
) -> Result<()> {
    // A table has headings in place of other labels.
    if more.names().next().is_some() {
        labels.headings = None;
    }
    for (own, other) in labels.axes.iter_mut().zip(more.axes) {
        *own = own.take().or(other);
    }
    labels.dataset = labels.dataset.take().or(more.dataset);
    labels.geometry = match (labels.geometry.take(), more.geometry) {
        (Some(own), Some(other)) => Some(own.timed_like(&other)),
        (own, other) => own.or(other),
    };
    let is_single = |it: &Coordinate| it.array.shape().is_empty();
    let mut adopted = Vec::new();
    let (bounds, others): (Vec<_>, Vec<_>) = more
        .coordinates
        .into_iter()
        .partition(|it| it.bounds_of().is_some());
    for coordinate in others {
        match labels.coordinate(&coordinate.name) {
            Some(own) if !is_single(own) => {}
            Some(own) if is_single(&coordinate) => {
                if own.role == Role::Position && own.mismatch(engine, &coordinate)?.is_some() {
                    disputed.push(coordinate.name);
                }
            }
            _ => {
                adopted.push(coordinate.name.clone());
                labels.set_coordinate(coordinate);
            }
        }
    }
    let is_adopted = |it: &Coordinate| adopted.iter().any(|name| it.bounds_of() == Some(name));
    labels
        .coordinates
        .extend(bounds.into_iter().filter(is_adopted));
    // A single value must not keep the name of an axis that another operand has brought.
    let stale = labels
        .coordinates
        .iter()
        .filter(|it| is_single(it) && labels.position(&it.name).is_some());
    disputed.extend(stale.map(|it| it.name.clone()));
    Ok(())
}

/// The operands, such that NumPy's broadcasting pairs them as they are meant to be paired.
///
/// Those that are matched by name get the axes of all of them, in the order in which they first
/// appear, with length 1 where they lack one. The others stay as they are.
/// Operands that hold times all count them as the first of them does.
pub fn align(engine: &Engine, operands: &[&Array]) -> Result<Vec<Array>> {
    note_other_orientation(engine, operands);
    let named = Vec::from_iter(
        operands
            .iter()
            .copied()
            .filter(|it| it.is_matched_by_name()),
    );
    let mut names: Vec<Name> = Vec::new();
    for (number, operand) in named.iter().enumerate() {
        named[..number]
            .iter()
            .try_for_each(|earlier| check_grids(engine, earlier, operand))?;
        let new = Vec::from_iter(
            operand
                .labels()
                .names()
                .filter(|name| !names.contains(name))
                .cloned(),
        );
        names.extend(new);
    }
    let aligned = |operand: &&Array| match operand.is_matched_by_name() && named.len() > 1 {
        true => operand.on_axes(engine, &names),
        false => match operands.iter().find(|image| lies_along(operand, image)) {
            Some(image) => {
                operand.on_axes(engine, &Vec::from_iter(image.labels().names().cloned()))
            }
            None => Ok((*operand).clone()),
        },
    };
    let clock = operands.iter().find(|it| it.time_units().is_some());
    let in_one_epoch = |operand: Result<Array>| {
        clock.map_or(operand.clone(), |clock| {
            operand?.with_times_like(engine, clock)
        })
    };
    operands.iter().map(aligned).map(in_one_epoch).collect()
}

/// Tells the user if images, which are paired by position, have axes that run in other directions.
///
/// [`align`] asks this of every element-wise operation. `eval` also asks it of its inputs, since a mask or
/// a product pairs elements without `align`. The engine gives a note only once.
pub fn note_other_orientation(engine: &Engine, images: &[&Array]) {
    let mut geometries = images.iter().filter_map(|it| it.labels().geometry.as_ref());
    let first = geometries.next();
    if let Some(axis) = geometries.find_map(|other| first?.axis_turned_in(other)) {
        engine.note(format!(
            "the axis {} runs another way in two images, which are paired by position; 'flip' or 'permute' turns one",
            shown(axis)
        ));
    }
}

/// Tells the user if images from several files, which are paired by position, lie in different places.
/// Parts of one image may well do so, as in a difference of neighbours, so [`align`] does not ask.
pub fn note_other_place(engine: &Engine, images: &[&Array]) {
    let mut placed = images
        .iter()
        .filter_map(|it| Some((it, it.labels().geometry.as_ref()?)));
    let Some((image, first)) = placed.next() else {
        return;
    };
    let length = |axis: &str| image.length(axis).unwrap_or(1);
    let mut upright = placed.filter(|(_, other)| first.axis_turned_in(other).is_none());
    if let Some(difference) =
        upright.find_map(|(_, other)| other.difference_in_space(first, length))
    {
        engine.note(format!(
            "the second of two images lies elsewhere, and arithmetic pairs them by position: {difference}"
        ));
    }
}

/// Whether `list` has a value for each coordinate of one axis of an image, as `x.y > 0` has. Images
/// are matched by position, which would put such values on the last axis.
fn lies_along(list: &Array, image: &Array) -> bool {
    let axis = list
        .labels()
        .coordinate_of_axis(0)
        .filter(|_| list.tensor.rank() == 1);
    let is_named = image.tensor.rank() > 1 && image.labels().names().count() == image.tensor.rank();
    is_named && axis.is_some_and(|it| image.labels().coordinate(&it.name).is_some())
}

impl Array {
    /// A view of the array with the axes `names`, which include all its own. An axis that it lacks has
    /// length 1.
    pub(super) fn on_axes(&self, engine: &Engine, names: &[Name]) -> Result<Self> {
        let places = Vec::from_iter(names.iter().map(|name| self.labels().position(name)));
        let spread = |tensor: &Tensor| {
            let own = Vec::from_iter(tensor.layout().axes());
            let axes = places
                .iter()
                .map(|place| place.map_or((1, 0), |axis| own[axis]));
            Ok(tensor.with_layout(Layout::from_axes(tensor.layout().offset(), axes)))
        };
        let origin = |(place, name): (&Option<usize>, &Name)| {
            place.map_or(AxisOrigin::New(Some(name.clone())), AxisOrigin::same)
        };
        let rule = Rule {
            axes: places.iter().zip(names).map(origin).collect(),
            fixed: Vec::new(),
        };
        self.moved(engine, spread, |_| Ok(rule))
    }

    /// This array, which a `method` that goes by labels has made of `source`. A coordinate that has another
    /// order now is marked, so that [`check_grids`] does not let it pair by position with the old one.
    pub fn rearranged_from(mut self, engine: &Engine, source: &Self, method: &str) -> Result<Self> {
        for old in &source.labels().coordinates {
            if let Some(new) = self.labels().coordinate(&old.name)
                && is_reordered(engine, new, old)?
            {
                let rearranged = Some(DatasetName(format!("the result of {method}").into()));
                let marked = self
                    .labels_mut()
                    .coordinates
                    .iter_mut()
                    .find(|it| it.name == old.name);
                marked.expect("it was found above").rearranged = rearranged;
            }
        }
        Ok(self)
    }

    /// The name of the file that the array came from, for messages.
    pub(super) fn file(&self) -> &str {
        self.labels()
            .dataset
            .as_ref()
            .map_or("the operand", |it| &it.0)
    }

    /// Whether an axis of that name runs through time: by its name, by its coordinate, or, where that says
    /// nothing, by another coordinate that runs along it alone.
    pub(super) fn is_time_axis(&self, name: &str) -> bool {
        let labels = self.labels();
        let holds_times =
            |it: &Coordinate| it.is_time() && it.array.shape().len() == 1 && it.has_axis(name);
        name == "time"
            || match labels
                .coordinate(name)
                .filter(|it| it.attributes().get("units").is_some())
            {
                Some(own) => own.is_time(),
                None => {
                    labels.coordinate(name).is_some() && labels.coordinates.iter().any(holds_times)
                }
            }
    }
}

/// Whether a coordinate of one axis has the values of `old` in another order. Of a part, that shows only
/// if `old` was sorted.
fn is_reordered(engine: &Engine, new: &Coordinate, old: &Coordinate) -> Result<bool> {
    let (&[len @ (2..)], &[old_len]) = (new.array.shape(), old.array.shape()) else {
        return Ok(false);
    };
    let [part, whole] = [new, old].map(|it| it.array.as_stored());
    let [step, old_step] = [part, whole].map(|it| it.layout().strides()[0].signum());
    let is_forward_slice = part.is_view_of(whole) && step == old_step;
    if is_forward_slice || new.array.labels().axes != old.array.labels().axes {
        return Ok(false);
    }
    if len == old_len {
        return Ok(new.mismatch(engine, old)?.is_some());
    }
    let direction = old.direction(engine)?;
    Ok(direction.is_some() && new.direction(engine)? != direction)
}

/// Fails if two arrays that are matched by name differ in the length of an axis, or disagree on a
/// coordinate: one that either has rearranged, or if they are from two files, any that is not along time.
pub(super) fn check_grids(engine: &Engine, first: &Array, second: &Array) -> Result<()> {
    let (own_file, other_file) = (first.file(), second.file());
    let are_apart = first.labels().dataset != second.labels().dataset;
    for name in first.labels().names() {
        if let (Some(own @ (0 | 2..)), Some(other @ (0 | 2..))) =
            (first.length(name), second.length(name))
            && own != other
        {
            let [here, there] = if are_apart {
                [own_file, other_file]
            } else {
                ["one operand", "another"]
            };
            fail!(
                "{} has length {own} in {here}, but {other} in {there}; sel picks the same part of both, and interp_like in eval puts one on the other's grid",
                shown(name)
            );
        }
    }
    if let Some(mismatch) =
        projection_mismatch(first.labels(), second.labels()).filter(|_| are_apart)
    {
        return Err(other_projection([own_file, other_file], &mismatch));
    }
    let positions = first.labels().coordinates.iter();
    for own in positions.filter(|it| it.role == Role::Position) {
        let Some(other) = second.labels().coordinate(&own.name) else {
            continue;
        };
        let mut axes = own.array.labels().names();
        let pairs_up = own.array.shape().iter().any(|&len| len > 1)
            && (own.array.labels().names()).all(|axis| first.length(axis) == second.length(axis));
        let is_time = |axis: &Name| first.is_time_axis(axis) || second.is_time_axis(axis);
        if pairs_up && (own.rearranged != other.rearranged || (are_apart && !axes.any(is_time))) {
            let files = [(own, own_file), (other, other_file)]
                .map(|(it, file)| it.rearranged.as_ref().map_or(file, |name| &name.0));
            check_same(engine, [own, other], files)?;
        }
    }
    Ok(())
}

/// Fails unless a coordinate has the same units and values in two files. `files` names them for the error.
pub(super) fn check_same(
    engine: &Engine,
    [own, other]: [&Coordinate; 2],
    files: [&str; 2],
) -> Result<()> {
    check_units([own, other], files)?;
    own.mismatch(engine, other)?.map_or(Ok(()), |mismatch| {
        Err(disagreement(&own.name, files, &mismatch))
    })
}

/// Fails if two files give a coordinate in different units.
pub(super) fn check_units(
    [own, other]: [&Coordinate; 2],
    [own_file, other_file]: [&str; 2],
) -> Result<()> {
    if let Some([units, other_units]) = own.other_units(other) {
        let [name, units, other_units] = [&*own.name, &*units, &*other_units].map(shown);
        fail!(
            "{name} is in '{units}' in {own_file}, but in '{other_units}' in {other_file}; convert one with 'mul FACTOR --only {name} --metadata {name}:units=UNITS'"
        );
    }
    Ok(())
}

/// The error for two files whose maps have different projections.
pub(super) fn other_projection(
    [own, other]: [&str; 2],
    CoordinateMismatch { first, second, .. }: &CoordinateMismatch,
) -> Error {
    error!(
        "the projection has {first} in {own}, but {second} in {other}; reproject one, or pair them by position with --no-labels"
    )
}

/// The error for two files that disagree on a coordinate, with the remedy.
fn disagreement(name: &str, [own, other]: [&str; 2], mismatch: &CoordinateMismatch) -> Error {
    let (name, CoordinateMismatch { first, second, .. }) = (shown(name), mismatch);
    let remedy = match mismatch.is_reversal {
        true => format!("it runs the other way, so 'flip --axis {name}' one of them"),
        false => "sel, sortby or interp_like in eval can put one on the other's grid".into(),
    };
    error!(
        "{name} is {first} in {own}, but {second} in {other}: {remedy}, or pair them by position with --no-labels"
    )
}
