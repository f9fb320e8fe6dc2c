//! Whether two arrays have the same labels.
//!
//! Coordinates are compared within the rounding of the narrower dtype, and times as instants.

use super::array::{Array, Coordinate, Labels, Role};
use super::attributes::{Attribute, Attributes};
use super::coordinate::{mapped_numbers, slack};
use super::references;
use super::rule::Effect;
use super::time::TimeUnits;
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Pass;
use crate::graph::Tensor;
use crate::layout::{Dims, unravel};
use crate::phrases::{listed, quoted, shown};

const TIME_ATTRIBUTES: [&str; 2] = ["units", "calendar"];

/// Which attributes must be equal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ComparedAttributes {
    /// `units`, where both sides have them.
    #[default]
    Units,
    All,
}

/// The order of the axes of `array` that gives them the names of those of `like`, if there is one.
pub fn order_like(array: &Array, like: &Array) -> Option<Dims> {
    let (own, rank) = (array.labels(), array.tensor.rank());
    let text_axis = Some(rank.saturating_sub(1)).filter(|_| own.is_text);
    let place = |axis| {
        like.labels()
            .axis(axis)
            .map_or(text_axis, |name| own.position(name))
    };
    let order: Dims = (0..like.tensor.rank()).map(place).collect::<Option<_>>()?;
    (order.len() == rank && (0..rank).all(|axis| order.contains(&axis))).then_some(order)
}

/// The first row-major position at which two tensors of one shape are not alike.
pub(super) fn first_mismatch(
    engine: &Engine,
    tensors: [&Tensor; 2],
    are_alike: &mut (dyn FnMut(Scalar, Scalar) -> bool + Send),
) -> Result<Option<usize>> {
    let (dtypes, mut first) = (tensors.map(Tensor::dtype), None);
    let pass = Pass::new(engine, None, &tensors).for_building();
    pass.for_each(|block| {
        let numbers = |side: usize| {
            let dtype: DType = dtypes[side];
            let elements = block.data[side].chunks_exact(dtype.width());
            elements.map(move |bytes| Scalar::read(dtype, bytes))
        };
        if first.is_none() {
            let at = numbers(0)
                .zip(numbers(1))
                .position(|(a, b)| !are_alike(a, b));
            first = at.map(|at| block.flat.start + at);
        }
        Ok(())
    })?;
    Ok(first)
}

/// How two coordinates differ: what the first has, and what the second has there.
pub struct CoordinateMismatch {
    pub first: String,
    pub second: String,
    /// Whether the two would agree if one were reversed.
    pub is_reversal: bool,
}

impl Coordinate {
    /// How this coordinate and another differ, if they do.
    pub fn mismatch(&self, engine: &Engine, other: &Self) -> Result<Option<CoordinateMismatch>> {
        let turned = match order_like(&other.array, &self.array) {
            Some(order) => other.array.permuted(engine, &order)?,
            None => other.array.clone(),
        };
        let other = &Self {
            array: turned,
            ..other.clone()
        };
        if are_one_view(&self.array, &other.array) {
            return Ok(None);
        }
        let mismatch = |first, second, is_reversal| {
            Ok(Some(CoordinateMismatch {
                first,
                second,
                is_reversal,
            }))
        };
        let shapes = [self, other].map(|it| it.array.shape());
        if shapes[0] != shapes[1] {
            let [first, second] = shapes.map(|shape| format!("of shape {}", listed(shape)));
            return mismatch(first, second, false);
        }
        if let (Ok(units), Ok(other_units)) = (self.time_units(), other.time_units())
            && !units.calendar.agrees_with(other_units.calendar)
        {
            let [first, second] =
                [units, other_units].map(|it| format!("in the {} calendar", it.calendar.name()));
            return mismatch(first, second, false);
        }
        let Some(position) = self.first_difference(engine, other)? else {
            return Ok(None);
        };
        let index = unravel(position, shapes[0]);
        let is_reversal = index.len() == 1 && {
            let reversed = Self {
                array: other.array.flipped(engine, &[0])?,
                ..other.clone()
            };
            self.first_difference(engine, &reversed)?.is_none()
        };
        let place = if index.is_empty() {
            String::new()
        } else {
            format!(" at {}", listed(&index))
        };
        let first = self.spelled_at(engine, &index)? + &place;
        mismatch(first, other.spelled_at(engine, &index)?, is_reversal)
    }

    /// For two coordinates of one shape.
    fn first_difference(&self, engine: &Engine, other: &Self) -> Result<Option<usize>> {
        let (own, others) = (&self.array, &other.array);
        match [own, others].map(|it| it.labels().is_text) {
            [true, true] => {
                let mut pairs = own
                    .strings(engine)?
                    .into_iter()
                    .zip(others.strings(engine)?);
                return Ok(pairs.position(|(a, b)| a != b));
            }
            [false, false] => {}
            _ => return Ok((own.tensor.count() > 0).then_some(0)),
        }
        let tensors = [&own.tensor, &others.tensor];
        let dtypes = tensors.map(Tensor::dtype);
        if let (Ok(units), Ok(other_units)) = (self.time_units(), other.time_units()) {
            let mut are_alike =
                |a, b| units.are_one_instant((a, dtypes[0]), other_units, (b, dtypes[1]));
            return first_mismatch(engine, tensors, &mut are_alike);
        }

        let (mut magnitude, mut previous, mut spacing) = (0f64, f64::NAN, 0f64);
        first_mismatch(engine, tensors, &mut |a, b| {
            if a.is_finite() {
                magnitude = magnitude.max(a.real().abs());
                spacing = Some((a.real() - previous).abs())
                    .filter(|&it| it > 0.0)
                    .unwrap_or(spacing);
                previous = a.real();
            }
            let slack = dtypes
                .map(|dtype| slack(dtype, a.real(), magnitude, spacing))
                .into_iter()
                .fold(0.0, f64::max);
            let distance = (a.real() - b.real()).abs() + (a.imaginary() - b.imaginary()).abs();
            (slack > 0.0 && distance <= slack) || are_same_number(a, b)
        })
    }
}

/// Whether two arrays are known to be equal without a reading. Packed values are decoded anew after each
/// move, so their stored numbers tell.
fn are_one_view(a: &Array, b: &Array) -> bool {
    let (a, b) = match [a, b].map(|it| &it.labels().encoding.packed) {
        [Some(a), Some(b)] if a.is_like(b) => (&a.stored, &b.stored),
        _ => (&a.tensor, &b.tensor),
    };
    a.is_view_of(b) && a.layout() == b.layout()
}

/// Whether two numbers are equal, or both NaN.
pub(super) fn are_same_number(a: Scalar, b: Scalar) -> bool {
    (a.is_nan() && b.is_nan())
        || (a.compare(b).is_some_and(|it| it.is_eq()) && a.imaginary() == b.imaginary())
}

fn are_equal(a: &Attribute, b: &Attribute) -> bool {
    let is_text = |it: &Attribute| it.json().is_string();
    match (a.numbers(), b.numbers()) {
        (Some(own), Some(others)) if own.len() == others.len() && !is_text(a) && !is_text(b) => own
            .into_iter()
            .zip(others)
            .all(|(a, b)| are_same_number(a, b)),
        _ => a.json() == b.json(),
    }
}

/// How two sets of attributes differ, for people, if they do.
pub fn attribute_difference(got: &Attributes, expected: &Attributes) -> Option<String> {
    let names = expected.0.iter().chain(&got.0).map(|(name, _)| name);
    let differs = |name: &&String| match (got.get(name), expected.get(name)) {
        (Some(got), Some(expected)) => !are_equal(got, expected),
        _ => true,
    };
    let name = names.into_iter().find(differs)?;
    let [got, expected] = [got, expected].map(|side| {
        let text = side.get(name).map(|it| it.json().to_string());
        shown(text.as_deref().unwrap_or("none")).into_owned()
    });
    Some(format!(
        "the attribute {} is {got}, expected {expected}",
        shown(name)
    ))
}

fn units_difference(got: &Attributes, expected: &Attributes) -> Option<String> {
    let (own, wanted) = (got.units()?, expected.units()?);
    let are_times = [got, expected].iter().all(|it| TimeUnits::of(it).is_ok());
    (own != wanted && !are_times).then(|| {
        format!(
            "the units are '{}', expected '{}'",
            shown(&own),
            shown(&wanted)
        )
    })
}

/// How the labels that two arrays both have differ, for people, if they do. The caller has put their axes
/// in one order.
pub fn label_difference(
    engine: &Engine,
    [got, expected]: [&Array; 2],
    compared: ComparedAttributes,
) -> Result<Option<String>> {
    let (own, wanted) = (got.labels(), expected.labels());
    let in_attributes = match compared {
        ComparedAttributes::Units => units_difference(&own.attributes, &wanted.attributes),
        ComparedAttributes::All => attribute_difference(&own.attributes, &wanted.attributes),
    };
    if in_attributes.is_some() {
        return Ok(in_attributes);
    }
    if got.is_matched_by_name() && expected.is_matched_by_name() && own.axes != wanted.axes {
        let [axes, expected] =
            [own, wanted].map(|it| listed(&Vec::from_iter(it.names().map(|name| shown(name)))));
        return Ok(Some(format!("the axes are {axes}, expected {expected}")));
    }
    if let Some(CoordinateMismatch { first, second, .. }) = projection_mismatch(own, wanted) {
        return Ok(Some(format!(
            "the projection has {first}, expected {second}"
        )));
    }
    if let (Some(geometry), Some(other)) = (&own.geometry, &wanted.geometry)
        && let Some(difference) = geometry.difference(other, |axis| got.length(axis).unwrap_or(1))
    {
        return Ok(Some(difference));
    }
    // A map's `x` and `y` have just been compared, within the rounding of a header.
    let follows_from_geometry = |name: &str| {
        let geometries = [own, wanted].map(|it| it.geometry.as_ref());
        (geometries.iter()).all(|it| it.is_some_and(|it| it.coordinate(name).is_some()))
    };
    let is_place = |it: &&Coordinate| {
        matches!(it.role, Role::Position | Role::Bounds(_)) && !follows_from_geometry(&it.name)
    };
    for coordinate in own.coordinates.iter().filter(is_place) {
        let Some(other) = wanted.coordinate(&coordinate.name) else {
            continue;
        };
        let (coordinate, other) = (&own.with_units(coordinate), &wanted.with_units(other));
        let name = shown(&coordinate.name);
        if let Some(CoordinateMismatch {
            first,
            second,
            is_reversal,
        }) = coordinate.mismatch(engine, other)?
        {
            let remark = if is_reversal {
                ": it runs the other way"
            } else {
                ""
            };
            return Ok(Some(format!(
                "{name} is {first}, expected {second}{remark}"
            )));
        }
        if let Some(difference) = units_difference(coordinate.attributes(), other.attributes())
            && coordinate.other_units(other).is_some()
        {
            return Ok(Some(format!("of {name}, {difference}")));
        }
    }
    Ok(None)
}

/// The attributes of the projection that an array's `grid_mapping` names, or else of its only one.
fn projection(labels: &Labels) -> Option<&Attributes> {
    let named = references::names(&labels.attributes, references::GRID_MAPPING);
    let mut all = labels
        .coordinates
        .iter()
        .filter(|it| it.role == Role::GridMapping);
    let own = all.clone().find(|it| named.first() == Some(&&*it.name));
    own.or(all.next().filter(|_| all.next().is_none()))
        .map(Coordinate::attributes)
}

/// Whether two values of one parameter of a projection differ. One number stands for all of a list, as
/// one standard parallel does for two that coincide.
fn parameters_differ(a: &[Scalar], b: &[Scalar]) -> bool {
    let compared = match (a.len(), b.len()) {
        (1, len) | (len, 1) => len,
        (own, other) => own.min(other),
    };
    let mut pairs = a.iter().cycle().zip(b.iter().cycle()).take(compared);
    pairs.any(|(a, b)| (a.real() - b.real()).abs() > 1e-6 * a.real().abs())
}

/// How the map projections of two arrays differ, if both have one. Their parameters decide, since one
/// projection can be written in many ways. Only where they share no number does its text decide.
pub(super) fn projection_mismatch(own: &Labels, other: &Labels) -> Option<CoordinateMismatch> {
    parameter_mismatch(projection(own)?, projection(other)?)
}

/// As [`projection_mismatch`], for the attributes of two grid mappings.
pub(super) fn parameter_mismatch(
    own: &Attributes,
    other: &Attributes,
) -> Option<CoordinateMismatch> {
    let shared = own
        .0
        .iter()
        .filter_map(|(name, value)| Some((name, value, other.get(name)?)));
    let numbers = |value: &Attribute| value.numbers().filter(|_| !value.json().is_string());
    let has_numbers = shared
        .clone()
        .any(|(_, a, b)| numbers(a).and(numbers(b)).is_some());
    let differs = |&(name, a, b): &(&String, &Attribute, &Attribute)| match (
        numbers(a),
        numbers(b),
        name.as_str(),
    ) {
        (Some(a), Some(b), _) => parameters_differ(&a, &b),
        (.., "grid_mapping_name" | "epsg_code") => a.json() != b.json(),
        (.., "crs_wkt" | "spatial_ref") => !has_numbers && a.json() != b.json(),
        _ => false,
    };
    let (name, a, b) = shared.into_iter().find(differs)?;
    let [first, second] = [a, b].map(|it| {
        format!(
            "{} {}",
            shown(name),
            quoted(it.json().to_string().trim_matches('"').as_bytes())
        )
    });
    Some(CoordinateMismatch {
        first,
        second,
        is_reversal: false,
    })
}

/// The values of `got` as `expected` would have them, if both hold times, and in different units.
pub fn in_time_units_of(engine: &Engine, got: &Array, expected: &Array) -> Result<Option<Tensor>> {
    let [Some(from), Some(to)] = [got, expected].map(Array::time_units) else {
        return Ok(None);
    };
    let tensors = [&got.tensor, &expected.tensor];
    if (from == to && got.tensor.dtype() == expected.tensor.dtype())
        || got.shape() != expected.shape()
    {
        return Ok(None);
    }
    let [own, other] = tensors.map(Tensor::dtype);
    match first_mismatch(engine, tensors, &mut |a, b| {
        from.are_one_instant((a, own), to, (b, other))
    })? {
        None => Ok(Some(expected.tensor.clone())),
        Some(_) => rebased(engine, &got.tensor, from, to).map(Some),
    }
}

impl Array {
    /// The units of the times that the array holds. The bounds of cells have those of their coordinate.
    pub fn time_units(&self) -> Option<TimeUnits> {
        TimeUnits::of(self.attributes_with_units()).ok()
    }

    /// The attributes that make the values times: `units` and any `calendar`. Empty if they are no times.
    pub fn time_attributes(&self) -> Attributes {
        match self.time_units() {
            Some(_) => self.attributes_with_units().clone().take(&TIME_ATTRIBUTES),
            None => Attributes::default(),
        }
    }

    /// The array's attributes, or if it holds bounds without units, those of their coordinate.
    fn attributes_with_units(&self) -> &Attributes {
        let labels = self.labels();
        let is_itself = |it: &&Coordinate| {
            it.array.labels().axes == labels.axes && labels.attributes.get("units").is_none()
        };
        let owner = labels
            .coordinates
            .iter()
            .filter(is_itself)
            .find_map(|it| labels.coordinate(it.bounds_of()?));
        owner.map_or(&labels.attributes, Coordinate::attributes)
    }

    /// The array with its times counted as those of `like` are, if both hold times in different units.
    pub fn with_times_like(&self, engine: &Engine, like: &Self) -> Result<Self> {
        let (Some(from), Some(to)) = (self.time_units(), like.time_units()) else {
            return Ok(self.clone());
        };
        if !from.calendar.agrees_with(to.calendar) {
            let [own, other] = [from, to].map(|it| it.calendar.name());
            fail!(
                "{} has the calendar {own}, but {} has {other}; --no-labels, or asarray() in eval, takes their times as plain numbers",
                self.file(),
                like.file()
            );
        }
        if from == to {
            return Ok(self.clone());
        }
        let mut converted = self.with_values(
            engine,
            Effect::Preserves,
            rebased(engine, &self.tensor, from, to)?,
        )?;
        let attributes = &mut converted.labels_mut().attributes;
        attributes.remove(&TIME_ATTRIBUTES);
        let units = like.labels().attributes.clone().take(&TIME_ATTRIBUTES);
        attributes.0.extend(units.0);
        Ok(converted)
    }
}

/// Times in other units. They become `float64`, since a narrower float could not hold them, unless
/// they are integers and stay so.
pub(super) fn rebased(
    engine: &Engine,
    times: &Tensor,
    from: TimeUnits,
    to: TimeUnits,
) -> Result<Tensor> {
    let dtype = times.dtype();
    let number = |old: Scalar| {
        from.instant(old, dtype)
            .map_or(Scalar::Float(f64::NAN), |it| to.number(it))
    };
    let mut is_whole = |old: Scalar, _| old.integer().is_some() && number(old).integer().is_some();
    let are_whole = first_mismatch(engine, [times, times], &mut is_whole)?.is_none();
    mapped_numbers(
        engine,
        times,
        if are_whole { DType::I64 } else { DType::F64 },
        &|old| Ok(number(old)),
    )
}
