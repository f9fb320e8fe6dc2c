//! Choosing elements by their coordinates, and coordinates by their names.
//!
//! A [`NumberLine`] turns each request into positions on an axis. One run of positions is a slice, which
//! keeps geometry and chunks, and any others are a gather.

use super::array::{Array, Coordinate};
use super::axes::Scope;
use super::coordinate::{listed_indices, listed_numbers};
use super::number_line::{NumberLine, ValueSpan, WrappedLongitude};
pub use super::request::{Manner, Request, Requests, SelectionRules};
use super::rule::Effect;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::layout::SliceItem;
use crate::ops::cast::widen;
use crate::ops::formula::Formula;
use crate::ops::numeric::positions;
use crate::ops::shape::on_axes;
use crate::phrases::{did_you_mean, shown, some_of};

/// The part of an array that the requests choose. A variable without a coordinate passes through
/// its request, if another variable has that coordinate.
pub fn select(
    engine: &Engine,
    scope: &Scope,
    array: &Array,
    requests: &Requests,
    manner: Manner,
) -> Result<Array> {
    let mut selected = array.clone();
    for (name, request) in &requests.0 {
        if !scope.coordinates(array).any(|it| it.name == *name) {
            return Err(unknown_coordinate(scope, array, name));
        }
        if let Some(coordinate) = selected.labels().coordinate(name) {
            selected = select_by(engine, &selected, coordinate, request, manner)?;
        }
    }
    Ok(selected)
}

/// What `x['lat']` and `x['time.month']` stand for. An axis without a coordinate gives its indices.
pub fn coordinate_array(
    engine: &Engine,
    scope: &Scope,
    array: &Array,
    text: &str,
) -> Result<Array> {
    let find = |name: &str| scope.coordinates(array).find(|it| *it.name == *name);
    let dates = text
        .rsplit_once('.')
        .and_then(|(name, part)| Some((find(name)?, part)));
    let coordinate = match (find(text), dates, array.length(text)) {
        (Some(coordinate), ..) => coordinate.clone(),
        (_, Some((dates, part)), _) => {
            Coordinate::new(text.into(), dates.date_part(engine, part.parse()?)?)
        }
        (_, _, Some(len)) => Coordinate::of_axis(&text.into(), positions(len)?, Default::default()),
        _ => return Err(unknown_coordinate(scope, array, text)),
    };
    Ok(array.of_coordinate(&coordinate))
}

/// The error for a name that is no coordinate, which lists those that are.
pub fn unknown_coordinate(scope: &Scope, array: &Array, name: &str) -> Error {
    let mut names = Vec::from_iter(scope.coordinates(array).map(|it| &*it.name));
    names.sort_unstable();
    names.dedup();
    let (shown, advice) = (shown(name), did_you_mean(name, names.iter().copied()));
    match scope.leader(array).labels().position(name) {
        Some(_) => error!(
            Missing,
            "the axis {shown} has no coordinate; slice '{shown}=0:2' picks by position"
        ),
        None if scope.variable(name).is_some() => error!(
            Missing,
            "'{shown}' is a variable, not a coordinate; FILE:{shown} picks it, as does x['{shown}'] in eval"
        ),
        None if names.is_empty() => error!(
            Missing,
            "there is no coordinate '{shown}', nor any other; slice picks by position"
        ),
        None => error!(
            Missing,
            "there is no coordinate '{shown}'; the coordinates are {}{advice}",
            some_of(&names)
        ),
    }
}

fn select_by(
    engine: &Engine,
    array: &Array,
    coordinate: &Coordinate,
    request: &Request,
    manner: Manner,
) -> Result<Array> {
    let name = shown(&coordinate.name);
    let axis = match coordinate.array.shape().len() {
        1 => coordinate
            .array
            .labels()
            .axis(0)
            .and_then(|axis| array.labels().position(axis)),
        _ => None,
    };
    let Some(axis) = axis else {
        fail!(
            "{name} does not run along one axis, so nothing can be chosen by it; 'where' in eval masks by any coordinate"
        );
    };
    let line = NumberLine::of(engine, coordinate, manner)?;
    let positions = match request {
        Request::Value(text) => {
            let (positions, span) = line.find(text)?;
            if let (Some(only), ValueSpan::Point) = (positions.only(), span) {
                return array.sliced_on(engine, axis, SliceItem::Index(only as i64));
            }
            positions
        }
        Request::List(texts) => line.find_each(texts)?,
        Request::Range(low, high) => {
            let interval = line.interval(low.as_deref(), high.as_deref())?;
            if let Some(wrapped) = line.around_the_globe(&interval)? {
                return at_longitudes(engine, array, axis, &coordinate.name, &wrapped);
            }
            let written = [low, high]
                .map(|end| end.as_deref().unwrap_or_default())
                .join("..");
            line.some_within(&written, &interval)?
        }
    };
    match positions.runs() {
        [run] => array.narrowed(engine, axis, run.clone()),
        _ => array.gathered(engine, &listed_indices(positions.iter()), axis),
    }
}

/// The array at these longitudes of an axis, with the coordinate `name` and its bounds shifted to match.
fn at_longitudes(
    engine: &Engine,
    array: &Array,
    axis: usize,
    name: &str,
    wrapped: &[WrappedLongitude],
) -> Result<Array> {
    let indices = listed_indices(wrapped.iter().map(|it| it.position));
    let mut selected = array.gathered(engine, &indices, axis)?;
    let degrees = listed_numbers(DType::F64, wrapped.iter().map(|it| Scalar::Float(it.shift)));
    let axis_name = array.labels().axis(axis).map_or("", |it| it);
    for coordinate in &mut selected.labels_mut().coordinates {
        if *coordinate.name == *name || coordinate.bounds_of() == Some(name) {
            let old = &coordinate.array;
            let along = old.labels().position(axis_name).unwrap_or(0);
            let shifted =
                Formula(engine).add(&old.tensor, on_axes(&degrees, &[along], old.tensor.rank()))?;
            let dtype = old.tensor.dtype();
            let dtype = if dtype.kind() == Kind::Float {
                dtype
            } else {
                dtype.promote(DType::I16)
            };
            coordinate.array =
                old.with_values(engine, Effect::Preserves, widen(&shifted, dtype))?;
        }
    }
    Ok(selected)
}
