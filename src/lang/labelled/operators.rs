//! Operators, subscripts and attributes of arrays with labels.

use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::labels::select::coordinate_array;
use crate::labels::{
    Array, Attribute, Coordinate, Effect, Labels, TimeUnits, combine, listed_numbers,
};
use crate::lang::call::Context;
use crate::lang::object::{Division, ItemsKind, NdArray, Object};
use crate::lang::operators::{self, Infix, Prefix};
use crate::lang::subscript::{self, ATTRIBUTES};
use crate::layout::{Bounds, Dims, SliceItem, SliceRule, SliceSpec, resolve_axis};
use crate::ops::elementwise::{Binary, Comparison};
use crate::ops::index::{self, Index};
use crate::ops::number::Number;
use crate::ops::view;

/// What is done to some operands.
pub enum LabelledOperation<'a> {
    Prefix(Prefix),
    Infix(Infix),
    Subscript,
    Attribute(&'a str),
}

/// The result of an operation on operands of which some have labels. `None` if it needs no care for them.
pub fn evaluate(
    context: Context,
    operation: &LabelledOperation,
    operands: &[Object],
) -> Option<Result<Object>> {
    use Object::{Dates, Divided, Labelled, Text};
    let Context { engine, scope, .. } = context;
    let has_labels = operands.iter().any(|it| matches!(it, Labelled(_)));
    Some(match (operation, operands) {
        (&LabelledOperation::Infix(op), [Divided(groups), other]) => {
            with_groups(context, groups, other, |a, b| {
                operators::infix(engine, op, a, b)
            })
        }
        (&LabelledOperation::Infix(op), [other, Divided(groups)]) => {
            with_groups(context, groups, other, |a, b| {
                operators::infix(engine, op, b, a)
            })
        }
        (
            &LabelledOperation::Infix(Infix::Compare(op @ (Comparison::Eq | Comparison::Ne))),
            [Labelled(strings), Text(text)] | [Text(text), Labelled(strings)],
        ) if strings.labels().is_text => test_strings(engine, strings, |it| {
            (it == &**text) == (op == Comparison::Eq)
        }),
        (
            &LabelledOperation::Infix(op @ Infix::Compare(_)),
            [Labelled(times), Text(_)] | [Text(_), Labelled(times)],
        ) if let Some(units) = times.time_units() => {
            compare_with_date(context, op, units, operands)
        }
        (LabelledOperation::Infix(Infix::Matmul), _) if has_labels => operators::infix(
            engine,
            Infix::Matmul,
            &plain(&operands[0]),
            &plain(&operands[1]),
        ),
        (&LabelledOperation::Infix(op), _) if has_labels => {
            elementwise(context, operands, effect_of(op, operands), |it| {
                operators::infix(engine, op, &it[0], &it[1])
            })
        }
        (&LabelledOperation::Prefix(op), [Labelled(_)]) => {
            elementwise(context, operands, Effect::Computes, |it| {
                operators::prefix(engine, op, &it[0])
            })
        }
        (LabelledOperation::Subscript, [Labelled(array), Text(name)]) => {
            coordinate_array(engine, scope, array, name).map(Object::from)
        }
        (LabelledOperation::Subscript, [Labelled(array), index]) => {
            indexed(context, array, index).map(Object::from)
        }
        (LabelledOperation::Attribute(name), [Labelled(array)]) => attribute(context, array, name),
        (LabelledOperation::Attribute(part), [Dates(times)]) => date_part(context, times, part),
        _ => return None,
    })
}

/// Whether an operator only moves a dataset's time or longitude, so that it keeps its units. An array that
/// is subtracted may hold positions that have lost theirs, and then the result is a distance.
fn effect_of(op: Infix, operands: &[Object]) -> Effect {
    use Object::{Labelled, Number};
    let is_moved = |it: &Array| it.holds_positions() && it.labels().dataset.is_some();
    let has_units = |it: &Array| it.labels().attributes.units().is_some() || it.holds_positions();
    let is_shift = match (op, operands) {
        (_, [Labelled(_), Labelled(other)]) if has_units(other) => false,
        (Infix::Binary(Binary::Add), [Labelled(array), _] | [_, Labelled(array)])
        | (Infix::Binary(Binary::Sub), [Labelled(array), Number(_)]) => is_moved(array),
        (Infix::Binary(Binary::Mod), [Labelled(array), Number(_)]) => array.holds_longitudes(),
        _ => false,
    };
    match is_shift {
        true => Effect::Preserves,
        false => Effect::Computes,
    }
}

/// A comparison of times in these units with the start of a date that is written as text.
fn compare_with_date(
    context: Context,
    op: Infix,
    units: TimeUnits,
    operands: &[Object],
) -> Result<Object> {
    let as_number = |operand: &Object| match operand {
        Object::Text(date) => Ok(Number::from(units.number_of_date(date)?).into()),
        times => Ok(times.clone()),
    };
    let numbers: Vec<Object> = operands.iter().map(as_number).collect::<Result<_>>()?;
    elementwise(context, &numbers, Effect::Computes, |it| {
        operators::infix(context.engine, op, &it[0], &it[1])
    })
}

fn plain(object: &Object) -> Object {
    object.tensor().map_or(object.clone(), Object::from)
}

/// Pairs up the arrays among some objects by their labels, and gives those labels to what `compute`
/// makes of the same objects without any.
pub fn elementwise(
    context: Context,
    objects: &[Object],
    effect: Effect,
    compute: impl FnOnce(Vec<Object>) -> Result<Object>,
) -> Result<Object> {
    let engine = context.engine;
    let places =
        Vec::from_iter((0..objects.len()).filter(|&at| matches!(objects[at], Object::Labelled(_))));
    let operands: Vec<Array> = places
        .iter()
        .map(|&at| objects[at].to_labelled(engine))
        .collect::<Result<_>>()?;
    let combined = combine(engine, &Vec::from_iter(&operands), effect, |aligned| {
        let mut plain = objects.to_vec();
        for (&at, value) in places.iter().zip(aligned) {
            plain[at] = value.tensor.clone().into();
        }
        compute(plain)?.to_array(engine)
    });
    combined.map(Object::from)
}

/// Arithmetic between a `groupby` and an array that has a value for each group.
fn with_groups(
    context: Context,
    (array, division): &(Array, Division),
    other: &Object,
    compute: impl FnOnce(&Object, &Object) -> Result<Object>,
) -> Result<Object> {
    let Division::Groups(key) = division else {
        fail!("windows and weights need a reduction such as .mean() before any arithmetic");
    };
    let other = key.spread(
        context.engine,
        context.scope,
        array,
        &other.to_labelled(context.engine)?,
    )?;
    let operands = [array.clone(), other].map(|it| Object::Labelled(it.into()));
    elementwise(context, &operands, Effect::Computes, |it| {
        compute(&it[0], &it[1])
    })
}

/// The array with two axes, and their labels, in each other's places.
pub fn swapped(engine: &Engine, array: &Array, axes: [i64; 2]) -> Result<Array> {
    let mut order = Dims::from_iter(0..array.tensor.rank());
    let [first, second] = axes.map(|axis| resolve_axis(axis, order.len()));
    order.swap(first?, second?);
    array.permuted(engine, &order)
}

/// Whether each string of an array passes a test, along the same axes.
pub fn test_strings(
    engine: &Engine,
    strings: &Array,
    test: impl Fn(&str) -> bool,
) -> Result<Object> {
    let flags = strings
        .strings(engine)?
        .into_iter()
        .map(|it| Scalar::Bool(test(&it)));
    let mut labels = Labels {
        is_text: false,
        ..strings.labels().clone()
    };
    labels.axes.pop();
    Ok(Array::new(
        listed_numbers(DType::Bool, flags).reshaped(strings.shape()),
        labels,
    )
    .into())
}

/// `array[index]`. Labels follow integers and slices, and one list or mask among them whose axis NumPy
/// leaves in its place.
pub fn indexed(context: Context, array: &Array, index: &Object) -> Result<Array> {
    let (engine, items) = (context.engine, subscript::indices(context.engine, index)?);
    let basic = |item: &Index| match item {
        Index::Basic(item) => *item,
        Index::Array(_) => SliceItem::Range(Bounds::WHOLE),
    };
    let sliced = || {
        let spec = SliceSpec::new(items.iter().map(basic).collect())?;
        array.sliced(
            engine,
            &view::select(engine, array.tensor.shape(), &spec, SliceRule::Numpy)?,
        )
    };
    if items.iter().all(|it| matches!(it, Index::Basic(_))) {
        return sliced();
    }
    // NumPy moves the list's axis to the front if a slice parts the list from an integer.
    let picks = |item: &&Index| matches!(item, Index::Array(_) | Index::Basic(SliceItem::Index(_)));
    let first = items.iter().take_while(|it| !picks(it)).count();
    let (before, rest) = items.split_at(first);
    let (run, after) = rest.split_at(rest.iter().take_while(picks).count());
    let mut lists = run.iter().filter(|it| matches!(it, Index::Array(_)));
    match (lists.next(), lists.next(), after.iter().find(picks)) {
        (Some(Index::Array(list)), None, None) if list.rank() == 1 => {
            let is_ellipsis = |item: &Index| matches!(item, Index::Basic(SliceItem::Ellipsis));
            let sliced = sliced()?;
            let axis = match before.iter().any(is_ellipsis) {
                true => sliced.shape().len() - 1 - after.len(),
                false => before.len(),
            };
            sliced.picked(engine, list, axis)
        }
        _ => array.with_new_axes(engine, index::select(engine, &array.tensor, &items)?),
    }
}

fn object_of(attribute: &Attribute) -> Result<Object> {
    fn of_json(json: serde_json::Value) -> Result<Object> {
        use serde_json::Value as Json;
        Ok(match json {
            Json::Null => Object::None,
            Json::Bool(flag) => Number::Bool(flag).into(),
            Json::Number(number) => number
                .as_i128()
                .map_or(
                    Number::Float(number.as_f64().unwrap_or(f64::NAN)),
                    Number::Int,
                )
                .into(),
            Json::String(text) => Object::Text(text.into()),
            Json::Array(items) => Object::items(
                ItemsKind::List,
                Vec::new(),
                items.into_iter().map(of_json).collect::<Result<_>>()?,
            )?,
            Json::Object(fields) => dict(
                fields
                    .into_iter()
                    .map(|(name, value)| (name, of_json(value))),
            )?,
        })
    }
    match attribute {
        Attribute::Numbers(_, numbers) if numbers.len() == 1 => Ok(Number::from(numbers[0]).into()),
        other => of_json(other.json()),
    }
}

fn dict(entries: impl Iterator<Item = (String, Result<Object>)>) -> Result<Object> {
    let (names, values): (Vec<_>, Vec<_>) = entries.unzip();
    Object::items(
        ItemsKind::Dict,
        names,
        values.into_iter().collect::<Result<_>>()?,
    )
}

/// Values of `array` as `.values` gives them: without labels, but that times keep their units, as NumPy's
/// `datetime64` does.
pub fn as_values_of(array: &Array, values: Tensor) -> Object {
    let labels = Labels {
        attributes: array.time_attributes(),
        ..Labels::default()
    };
    Array::new(values, labels).into()
}

/// `array.name`.
fn attribute(context: Context, array: &Array, name: &str) -> Result<Object> {
    let (engine, labels) = (context.engine, array.labels());
    let axis_name = |axis: usize| {
        labels
            .axis(axis)
            .map_or(format!("dim_{axis}"), |it| it.to_string())
    };
    let axes = 0..array.shape().len();
    match name {
        "values" | "data" => {
            let values = Object::Labelled(array.clone().into()).to_array(engine)?;
            Ok(as_values_of(array, values))
        }
        "T" => array.transposed(engine).map(Object::from),
        "mT" => swapped(engine, array, [-2, -1]).map(Object::from),
        "dims" => Object::tuple(axes.map(|axis| Object::Text(axis_name(axis).into()))),
        "sizes" => dict(axes.map(|axis| (axis_name(axis), Ok(array.shape()[axis].into())))),
        "attrs" => dict(
            labels
                .attributes
                .0
                .iter()
                .map(|(name, value)| (name.clone(), object_of(value))),
        ),
        "dt" => Ok(Object::Dates(array.clone().into())),
        "real" | "imag" => elementwise(context, &[array.clone().into()], Effect::Preserves, |it| {
            subscript::attribute(&NdArray::new(it[0].to_array(engine)?), name)
        }),
        _ if ATTRIBUTES.contains(&name) => {
            subscript::attribute(&NdArray::new(array.tensor.clone()), name)
        }
        _ => match (
            coordinate_array(engine, context.scope, array, name),
            labels.attributes.get(name),
        ) {
            (Err(_), Some(attribute)) => object_of(attribute),
            (found, _) => found.map(Object::from),
        },
    }
}

/// `times.dt.month` and its like.
fn date_part(context: Context, times: &Array, part: &str) -> Result<Object> {
    let name = times
        .labels()
        .axis(0)
        .cloned()
        .unwrap_or("the array".into());
    let parts = Coordinate::new(name, times.clone()).date_part(context.engine, part.parse()?)?;
    Ok(times
        .of_coordinate(&Coordinate::new(part.into(), parts))
        .into())
}
