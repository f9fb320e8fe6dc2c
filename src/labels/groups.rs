//! Dividing the positions on some axes into groups, for `--by`, `--every` and `groupby`.

use std::collections::HashMap;

use super::align::check_grids;
use super::array::{Array, Coordinate, Labels, Name, Role};
use super::axes::{Axis, Scope};
use super::coordinate::{for_each_number, listed_indices, mapped_numbers};
use super::period::{DatePart, Period, Periods};
use super::rule::{AxisOrigin, Effect, Rule};
use super::select::unknown_coordinate;
use super::statistic::holds_any;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::graph::Tensor;
use crate::kernel::sort::search::Side;
use crate::layout::Dims;
use crate::ops::counting::unique;
use crate::ops::elementwise::{Comparison, Unary, unary};
use crate::ops::formula::Formula;
use crate::ops::gather::gather;
use crate::ops::numeric::positions;
use crate::ops::order::search_sorted;
use crate::ops::shape::on_axes;
use crate::phrases::{listed, shown};

/// Each period has a result, whether or not any time falls into it.
const MOST_PERIODS: i128 = 1 << 28;

/// What a reduction groups by.
#[derive(Clone)]
pub enum GroupKey {
    /// A coordinate, or with a part that of its dates.
    Coordinate(Name, Option<DatePart>),
    /// An operand of whole numbers, and the name that the new axis gets.
    Operand(Name, Array),
    /// Periods of the coordinate of this name, or else of the one that holds times.
    Every(Option<Name>, Period),
}

/// The group of each position on some axes of an array.
#[derive(Clone)]
pub struct Groups {
    /// The axes that are divided, in the order in which `numbers` has them.
    pub axes: Dims,
    /// The `int64` number of each position's group, or -1 if it is in none.
    pub numbers: Tensor,
    /// The key of each group in ascending order, as the coordinate of the axis that they make.
    pub keys: Coordinate,
    /// Whether some group may have no position.
    pub may_be_empty: bool,
}

impl GroupKey {
    /// The key that a text such as `time.month` or `region` stands for, if it names a coordinate.
    pub fn of_coordinate(scope: &Scope, array: &Array, text: &str) -> Result<Option<Self>> {
        let exists = |name: &str| scope.coordinates(array).any(|it| *it.name == *name);
        Ok(match text.rsplit_once('.') {
            _ if exists(text) => Some(Self::Coordinate(text.into(), None)),
            Some((name, part)) if exists(name) => {
                Some(Self::Coordinate(name.into(), Some(part.parse()?)))
            }
            _ => None,
        })
    }
}

impl Groups {
    /// How many groups there are, empty ones included.
    pub fn count(&self) -> usize {
        self.keys.array.shape()[0]
    }

    /// The axes of an array that a key divides. A variable that has only some of the key's axes is
    /// repeated along the others, so the array to divide is given too. `None` for one that has none.
    pub fn divided_axes(
        engine: &Engine,
        scope: &Scope,
        array: &Array,
        key: &GroupKey,
    ) -> Result<Option<(Array, Dims)>> {
        let values = match key {
            GroupKey::Operand(_, values) => values,
            GroupKey::Coordinate(name, _) | GroupKey::Every(Some(name), _) => {
                &coordinate(scope, array, name)?.array
            }
            GroupKey::Every(None, _) => &time_coordinate(scope, array)?.array,
        };
        if values.shape().is_empty() {
            fail!("the key is a single value, so there is nothing to group");
        }
        match !matches!(key, GroupKey::Operand(..))
            || (array.is_matched_by_name() && values.is_matched_by_name())
        {
            true => on_named_axes(engine, scope, array, values),
            false => Ok(on_axes_by_shape(scope, array, values)?.map(|axes| (array.clone(), axes))),
        }
    }

    /// Divides an array by a key. Gives the array too, or `None`, as [`Self::divided_axes`] does.
    pub fn of(
        engine: &Engine,
        scope: &Scope,
        original: &Array,
        key: &GroupKey,
    ) -> Result<Option<(Array, Self)>> {
        let Some((array, axes)) = Self::divided_axes(engine, scope, original, key)? else {
            return Ok(None);
        };
        let (numbers, keys) = match key {
            GroupKey::Coordinate(name, None) => {
                distinct(engine, name, &coordinate(scope, original, name)?.array)?
            }
            GroupKey::Coordinate(name, Some(part)) => {
                let parts = coordinate(scope, original, name)?.date_part(engine, *part)?;
                distinct(engine, &part.name().into(), &parts)?
            }
            GroupKey::Operand(name, values) => {
                let (numbers, keys) = distinct(engine, name, values)?;
                check_whole(engine, &keys.array)?;
                (numbers, keys)
            }
            GroupKey::Every(Some(name), period) => {
                periods(engine, coordinate(scope, original, name)?, *period)?
            }
            GroupKey::Every(None, period) => {
                periods(engine, time_coordinate(scope, original)?, *period)?
            }
        };
        if array
            .labels()
            .position(&keys.name)
            .is_some_and(|axis| !axes.contains(&axis))
        {
            fail!(
                "the groups would make a second axis named {}; 'rename' the first",
                shown(&keys.name)
            );
        }
        let may_be_empty = matches!(key, GroupKey::Every(..));
        Ok(Some((
            array,
            Self {
                axes,
                numbers,
                keys,
                may_be_empty,
            },
        )))
    }
}

impl GroupKey {
    /// Gives each position of an array the value that `results` has for the position's group, so that the
    /// two can be combined. `results` has the axis that a reduction by this key makes. A variable without the
    /// key's axes has passed through that reduction, so its `results` serve as they are.
    pub fn spread(
        &self,
        engine: &Engine,
        scope: &Scope,
        array: &Array,
        results: &Array,
    ) -> Result<Array> {
        let Some((array, groups)) = Groups::of(engine, scope, array, self)? else {
            return Ok(results.clone());
        };
        let name = &groups.keys.name;
        let found = results
            .labels()
            .position(name)
            .zip(results.labels().coordinate(name));
        let Some((axis, known)) = found else {
            fail!(
                "the other operand has no axis {} with a value for each group; reduce the groups first",
                shown(name)
            );
        };
        let known: HashMap<String, usize> =
            known.all_spelled(engine)?.into_iter().zip(0..).collect();
        let place = |key: String| {
            known
                .get(&key)
                .copied()
                .ok_or_else(|| error!(Missing, "the other operand has no {} {key}", shown(name)))
        };
        let places: Vec<usize> = groups
            .keys
            .all_spelled(engine)?
            .into_iter()
            .map(place)
            .collect::<Result<_>>()?;
        let indices =
            gather(engine, &listed_indices(places), &groups.numbers, 0)?.collected(engine)?;
        let mut values = gather(engine, &results.tensor, &indices, axis as i64)?;
        let is_stray = Formula(engine).compare(&groups.numbers, Comparison::Lt, 0)?;
        let has_strays = holds_any(engine, &is_stray)?;
        if has_strays {
            let mask = on_axes(
                &is_stray,
                &Dims::from_iter(axis..axis + is_stray.rank()),
                values.rank(),
            );
            values = Formula(engine).select(&mask, f64::NAN, &values)?;
        }
        let origins = groups
            .axes
            .iter()
            .map(|&own| AxisOrigin::New(array.labels().axis(own).cloned()));
        let rule = Rule::unchanged(results.tensor.rank()).spliced(axis, origins);
        let mut spread = results.followed_by(engine, &rule, Effect::Preserves, values)?;
        // As in xarray, a single value of the results is spread along the key's axes too.
        let is_single =
            |it: &&mut Coordinate| it.role == Role::Position && it.array.tensor.rank() == 0;
        for single in spread.labels_mut().coordinates.iter_mut().filter(is_single) {
            single.array = single.array.broadcast(engine, indices.shape())?;
            single.array.labels_mut().axes = groups
                .axes
                .iter()
                .map(|&own| array.labels().axis(own).cloned())
                .collect();
        }
        if !has_strays && array.length(name).is_none() && array.is_matched_by_name() {
            let mut keys = groups.keys.array.gathered(engine, &groups.numbers, 0)?;
            let axes = groups
                .axes
                .iter()
                .map(|&own| array.labels().axis(own).cloned());
            keys.labels_mut().axes.splice(..groups.axes.len(), axes);
            spread
                .labels_mut()
                .set_coordinate(Coordinate::new(name.clone(), keys));
        }
        Ok(spread)
    }
}

fn coordinate<'a>(scope: &'a Scope, array: &'a Array, name: &str) -> Result<&'a Coordinate> {
    let found = scope.coordinates(array).find(|it| *it.name == *name);
    found.ok_or_else(|| unknown_coordinate(scope, array, name))
}

/// The one coordinate that holds times along an axis.
fn time_coordinate<'a>(scope: &'a Scope, array: &'a Array) -> Result<&'a Coordinate> {
    let is_candidate =
        |it: &&Coordinate| it.is_time() && it.array.shape().len() == 1 && it.bounds_of().is_none();
    let by_preference = |it: &&Coordinate| (!it.is_of_axis(), &*it.name != "time");
    let named_time = || scope.coordinates(array).find(|it| &*it.name == "time");
    match scope
        .coordinates(array)
        .filter(is_candidate)
        .min_by_key(by_preference)
        .or_else(named_time)
    {
        Some(found) => Ok(found),
        None => fail!(
            Missing,
            "no coordinate holds times, in units such as 'days since 2000-01-01'"
        ),
    }
}

/// The array with every axis of the key, and where it has those.
fn on_named_axes(
    engine: &Engine,
    scope: &Scope,
    array: &Array,
    key: &Array,
) -> Result<Option<(Array, Dims)>> {
    let (own, wanted) = (array.labels(), key.labels().names());
    let lacking = Vec::from_iter(wanted.clone().filter(|name| own.position(name).is_none()));
    if lacking.len() == wanted.clone().count() {
        let axes = Vec::from_iter(wanted.map(|name| Axis::Name(name.clone())));
        return scope.resolve(array, &axes).map(|_| None);
    }
    check_grids(engine, array, key)?;
    let mut array = array.clone();
    if !lacking.is_empty() {
        let names = Vec::from_iter(array.labels().names().chain(lacking).cloned());
        let shape = Dims::from_iter(
            names
                .iter()
                .filter_map(|name| array.length(name).or(key.length(name))),
        );
        array = array.on_axes(engine, &names)?.broadcast(engine, &shape)?;
    }
    let axes = Dims::from_iter(wanted.filter_map(|name| array.labels().position(name)));
    if !axes
        .iter()
        .map(|&axis| array.tensor.shape()[axis])
        .eq(key.shape().iter().copied())
    {
        fail!(
            "the key has shape {}, which does not fit {}",
            listed(key.shape()),
            listed(array.shape())
        );
    }
    Ok(Some((array, axes)))
}

/// The first axes of the array if they have the key's shape, or else the last. In a dataset these are
/// the axes of the variables of the highest rank.
fn on_axes_by_shape(scope: &Scope, array: &Array, key: &Array) -> Result<Option<Dims>> {
    let (shape, wanted) = (scope.leader(array).tensor.shape(), key.shape());
    let first = match shape {
        _ if shape.starts_with(wanted) => 0,
        _ if shape.ends_with(wanted) => shape.len() - wanted.len(),
        _ => fail!(
            "the key has shape {}, which is that of neither the first nor the last axes of {}",
            listed(wanted),
            listed(shape)
        ),
    };
    if let (Some(place), Some(own)) = (&key.labels().geometry, &array.labels().geometry)
        && let Some(difference) = place.difference(own, |axis| key.length(axis).unwrap_or(1))
    {
        fail!(
            "the key lies elsewhere than the values: {difference}; resample it to their grid, or pair them by position with --no-labels"
        );
    }
    let numbers = Vec::from_iter((first..first + wanted.len()).map(|it| Axis::Number(it as i64)));
    let axes = scope.resolve(array, &numbers)?;
    if axes.as_ref().is_some_and(|axes| axes.len() != wanted.len()) {
        fail!("it has only some of the key's axes; leave it out with --exclude");
    }
    Ok(axes)
}

/// The group of each value, and the distinct values as a coordinate of this name. NaN is in no group.
fn distinct(engine: &Engine, name: &Name, values: &Array) -> Result<(Tensor, Coordinate)> {
    let mut attributes = values.labels().attributes.clone();
    attributes.remove(&["bounds", "coordinates", "grid_mapping", "actual_range"]);
    let labels = Labels {
        attributes,
        ..Labels::of_axes([name])
    };
    if values.labels().is_text {
        let strings = values.strings(engine)?;
        let mut keys = strings.clone();
        keys.sort_unstable();
        keys.dedup();
        let numbers = listed_indices(
            strings
                .iter()
                .map(|it| keys.partition_point(|key| key < it)),
        );
        let keys = Array::of_strings(&keys, &[keys.len()], labels);
        return Ok((
            numbers.reshaped(values.shape()),
            Coordinate::new(name.clone(), keys),
        ));
    }
    if values.tensor.dtype().kind() == Kind::Complex {
        fail!("complex numbers cannot be keys");
    }
    let mut keys = unique(engine, &values.tensor)?.collected(engine)?;
    let last = keys.narrowed(0, keys.count().saturating_sub(1)..keys.count());
    let has_nan = last.scalars(engine)?.iter().any(|it| it.is_nan());
    keys = keys.narrowed(0, 0..keys.count() - usize::from(has_nan));
    let mut numbers = search_sorted(
        engine,
        &keys.clone().into(),
        &values.tensor.clone().into(),
        Side::Left,
    )?;
    if has_nan {
        numbers = Formula(engine).select(&unary(Unary::IsNan, &values.tensor)?, -1, numbers)?;
    }
    Ok((
        numbers.collected(engine)?,
        Coordinate::new(name.clone(), Array::new(keys, labels)),
    ))
}

/// A key of fractions is nearly always the wrong operand, or an atlas that has been interpolated.
fn check_whole(engine: &Engine, keys: &Array) -> Result<()> {
    let dtype = keys.tensor.dtype();
    for_each_number(
        engine,
        &keys.tensor,
        &mut |_, key| match key.real().fract() == 0.0 {
            true => Ok(()),
            false => fail!(
                "the key holds {}, which is no whole number; 'round' it first",
                key.text(dtype)
            ),
        },
    )
}

/// The period of each time, and the label of every period from the first to the last.
fn periods(engine: &Engine, times: &Coordinate, period: Period) -> Result<(Tensor, Coordinate)> {
    let (units, name) = (times.time_units()?, &times.name);
    let mut span = None;
    times.for_each_instant(engine, &mut |_, instant| {
        if let Some(at) = instant {
            span = Some(span.map_or((at, at), |(first, last)| (at.min(first), at.max(last))));
        }
    })?;
    let Some((first, last)) = span else {
        fail!("{} holds no time", shown(name));
    };
    let periods = Periods::starting_with(first, period, units.calendar)?;
    let count = periods.number_of(last) + 1;
    if count > MOST_PERIODS {
        fail!(
            Limit,
            "that makes {count} periods; the limit is {MOST_PERIODS}"
        );
    }
    let dtype = times.array.tensor.dtype();
    let numbers = mapped_numbers(engine, &times.array.tensor, DType::I64, &|time| {
        Ok(Scalar::Int(
            units
                .instant(time, dtype)
                .map_or(-1, |it| periods.number_of(it) as i64),
        ))
    })?;
    let label = |number: Scalar| units.number(periods.label_of(number.real() as i64));
    let (all, mut are_whole) = (positions(count as usize)?, dtype.kind() == Kind::Integer);
    for_each_number(engine, &all, &mut |_, number| {
        are_whole &= label(number).integer().is_some();
        Ok(())
    })?;
    let labels = mapped_numbers(
        engine,
        &all,
        if are_whole { DType::I64 } else { DType::F64 },
        &|it| Ok(label(it)),
    )?;
    let mut attributes = times.attributes().clone();
    attributes.remove(&["bounds", "climatology", "actual_range"]);
    Ok((numbers, Coordinate::of_axis(name, labels, attributes)))
}
