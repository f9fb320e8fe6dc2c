//! NumPy's functions whose results keep labels: each has a rule for its axes, or is element-wise.
//!
//! A row here is tried first when the first argument has labels. Arguments that it does not take go on to
//! the plain function of that name.

use super::methods::transpose;
use super::operators::swapped;
use super::reductions::{reduce, scan};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::labels::join::ArrayJoiner;
use crate::labels::{Array, Axis, Effect, Statistic};
use crate::lang::call::{NativeCall, NativeFunction, labelled};
use crate::lang::object::{NdArray, Object};
use crate::layout::resolve_axis;
use crate::ops::join::Join;
use crate::ops::pad::Padding;
use crate::ops::reduce::Nans::Skip;
use crate::ops::reduce::Reduction::{self, *};
use crate::ops::scan::Running;
use crate::ops::shape::flattened;

/// The forms of NumPy's functions for an array with labels, in which an axis may be a name.
#[rustfmt::skip]
pub const FUNCTIONS: &[NativeFunction] = &[
    labelled("sum(a, dim|axis=None, dtype=None, *, skipna=None, min_count=None, keepdims=False)", |c| usual(c, Sum)),
    labelled("prod(a, dim|axis=None, dtype=None, *, skipna=None, min_count=None, keepdims=False)", |c| usual(c, Prod)),
    labelled("mean(a, dim|axis=None, dtype=None, *, skipna=None, keepdims=False)", |c| usual(c, Mean)),
    labelled("std(a, dim|axis=None, dtype=None, *, ddof|correction=0, skipna=None, keepdims=False)", |c| usual(c, Std)),
    labelled("var(a, dim|axis=None, dtype=None, *, ddof|correction=0, skipna=None, keepdims=False)", |c| usual(c, Var)),
    labelled("min|amin(a, dim|axis=None, *, skipna=None, keepdims=False)", |c| usual(c, Min)),
    labelled("max|amax(a, dim|axis=None, *, skipna=None, keepdims=False)", |c| usual(c, Max)),
    labelled("argmin(a, dim|axis=None, *, skipna=None, keepdims=False)", |c| usual(c, ArgMin)),
    labelled("argmax(a, dim|axis=None, *, skipna=None, keepdims=False)", |c| usual(c, ArgMax)),
    labelled("any(a, dim|axis=None, *, keepdims=False)", |c| usual(c, Any)),
    labelled("all(a, dim|axis=None, *, keepdims=False)", |c| usual(c, All)),
    labelled("median(a, dim|axis=None, *, keepdims=False)", |c| reduce(c, Statistic::Median, None)),
    labelled("nansum(a, dim|axis=None, *, keepdims=False)", |c| skipping(c, Sum)),
    labelled("nanmean(a, dim|axis=None, *, keepdims=False)", |c| skipping(c, Mean)),
    labelled("nanstd(a, dim|axis=None, *, ddof|correction=0, keepdims=False)", |c| skipping(c, Std)),
    labelled("nanvar(a, dim|axis=None, *, ddof|correction=0, keepdims=False)", |c| skipping(c, Var)),
    labelled("nanmin(a, dim|axis=None, *, keepdims=False)", |c| skipping(c, Min)),
    labelled("nanmax(a, dim|axis=None, *, keepdims=False)", |c| skipping(c, Max)),
    labelled("cumsum(a, dim|axis, dtype=None)", |c| scan(c, Running::Sum)),
    labelled("cumprod(a, dim|axis, dtype=None)", |c| scan(c, Running::Product)),
    labelled("transpose(a, *dims|axes=None)", transpose).viewing(),
    labelled("swapaxes(a, axis1, axis2)", swap_axes).viewing(),
    labelled("reshape(a, *shape)", |c| Ok(c.receiver()?.reshaped(c.engine, &c.integers("shape")?)?.into())).viewing(),
    labelled("ravel(a)", |c| Ok(c.receiver()?.reshaped(c.engine, &[-1])?.into())).viewing(),
    labelled("flatten(a)", |c| Ok(c.receiver()?.reshaped(c.engine, &[-1])?.into())),
    labelled("squeeze(a, dim|axis=None)", squeeze).viewing(),
    labelled("expand_dims(a, axis)", |c| Ok(c.receiver()?.unsqueezed(c.engine, &c.integers("axis")?)?.into())).viewing(),
    labelled("flip(m, axis=None)", flip).viewing(),
    labelled("flipud(m)", |c| flip_on(c, 0)).viewing(),
    labelled("fliplr(m)", |c| flip_on(c, 1)).viewing(),
    labelled("take(a, indices, axis)", take),
    labelled("concatenate|concat(arrays, axis|dim=0)", |c| join(c, Join::Concat)),
    labelled("stack(arrays, axis=0)", |c| join(c, Join::Stack)),
    labelled("copy(a)", |c| Ok(c.first_object().clone())),
];

/// Whether the element-wise function of this name leaves values with the meaning that they had.
pub fn preserves_values(name: &str) -> bool {
    matches!(name, "astype" | "clip" | "nan_to_num" | "real" | "imag")
}

/// Whether the function of this name only reorders or sifts the values of its arguments, so that times stay times.
pub fn picks_values(name: &str) -> bool {
    matches!(
        name,
        "sort"
            | "roll"
            | "delete"
            | "unique"
            | "intersect1d"
            | "union1d"
            | "setdiff1d"
            | "setxor1d"
    )
}

/// Whether each element of this function's result lies where that of its first argument does, if the two
/// have one shape.
pub fn keeps_places(module: &str, name: &str) -> bool {
    module == "scipy.ndimage" || name.ends_with("_like")
}

/// The result of a function that [`keeps_places`], with the labels of `image`. Of a pair, the first
/// item gets the labels.
pub fn placed_like(engine: &Engine, image: &Array, result: Object) -> Result<Object> {
    match &result {
        Object::Array(_) if result.shape() == Some(image.shape()) => {
            let values = result.to_array(engine)?;
            image
                .with_values(engine, Effect::Computes, values)
                .map(Object::from)
        }
        Object::Items(items) if let [first, second] = &items.values[..] => {
            Object::tuple([placed_like(engine, image, first.clone())?, second.clone()])
        }
        _ => Ok(result),
    }
}

fn usual(call: &NativeCall, op: Reduction) -> Result<Object> {
    reduce(call, Statistic::Of(op), None)
}

fn skipping(call: &NativeCall, op: Reduction) -> Result<Object> {
    reduce(call, Statistic::Of(op), Some(Skip))
}

fn swap_axes(call: &NativeCall) -> Result<Object> {
    let axes = [call.integer("axis1")?, call.integer("axis2")?];
    swapped(call.engine, &call.receiver()?, axes).map(Object::from)
}

/// The library's `_padded_like(values, array, pad_width)`: `values`, which are those of the padded
/// array, with the labels that padding leaves.
pub fn padded_like(call: &NativeCall) -> Result<Object> {
    let (engine, subject) = (call.engine, call.subject);
    let mut array = match call.object("array") {
        Object::Array(array) if array.has_labels() => array.labelled(engine)?,
        _ => return Ok(call.first_object().clone()),
    };
    let pairs = call
        .object("pad_width")
        .clone()
        .snapshot(engine)?
        .to_array(engine)?;
    let pairs = flattened(&pairs.broadcast(&[array.tensor.rank(), 2])?);
    let widths = Object::from(pairs).to_list(engine, Object::to_size)?;
    for (axis, ends) in widths.chunks(2).enumerate() {
        array = array.padded(
            engine,
            subject,
            [ends[0], ends[1]],
            axis,
            Padding::Constant(None),
        )?;
    }
    let padded = array.with_values(engine, Effect::Preserves, call.first()?)?;
    let result = NdArray::of_result(padded.tensor.clone());
    result.set_labels(padded).map(|()| Object::Array(result))
}

/// The library's `_labelled_like(values, array)`: gives `values`, which are those of `array` in another
/// dtype or order, the labels of that.
pub fn labelled_like(call: &NativeCall) -> Result<Object> {
    if let (Object::Array(values), Object::Array(array)) =
        (call.first_object(), call.object("array"))
        && array.has_labels()
    {
        let like = array.labelled(call.engine)?;
        values.set_labels(like.with_values(call.engine, Effect::Preserves, values.tensor())?)?;
    }
    Ok(call.first_object().clone())
}

/// The library's `_mark_sorted(a, axis)`, which follows a sort in place.
pub fn mark_sorted(call: &NativeCall) -> Result<Object> {
    if let Object::Array(array) = call.first_object() {
        array.mark_sorted(resolve_axis(call.integer("axis")?, array.shape().len())?);
    }
    Ok(Object::None)
}

fn squeeze(call: &NativeCall) -> Result<Object> {
    let (array, are_named) = (call.receiver()?, call.named_axes("dim")?.is_some());
    call.on_axes(&array, "dim", |axes| {
        array.squeezed(call.engine, are_named.then_some(&axes))
    })
}

fn flip(call: &NativeCall) -> Result<Object> {
    let array = call.receiver()?;
    call.on_axes(&array, "axis", |axes| array.flipped(call.engine, &axes))
}

fn flip_on(call: &NativeCall, axis: i64) -> Result<Object> {
    let array = call.receiver()?;
    array
        .flipped(call.engine, &[resolve_axis(axis, array.tensor.rank())?])
        .map(Object::from)
}

fn take(call: &NativeCall) -> Result<Object> {
    let (mut array, indices) = (call.receiver()?, call.array("indices")?);
    if call.named_axes("axis")?.is_none() {
        array = array.reshaped(call.engine, &[-1])?;
    }
    call.on_axes(&array, "axis", |axes| match axes[..] {
        [axis] => array.gathered(call.engine, &indices, axis),
        _ => fail!("take picks along one axis"),
    })
}

fn join(call: &NativeCall, how: Join) -> Result<Object> {
    let axes = call.named_axes("axis")?;
    let axis = axes
        .iter()
        .flatten()
        .next()
        .cloned()
        .unwrap_or(Axis::Number(0));
    let mut joiner = ArrayJoiner::new(call.engine, how, axis);
    for (number, item) in call.first_object().to_items()?.iter().enumerate() {
        let mut part = match item {
            Object::Labelled(_) => item.to_labelled(call.engine)?,
            plain => plain.to_array(call.engine)?.into(),
        };
        if axes.is_none() {
            part = part.reshaped(call.engine, &[-1])?;
        }
        joiner.push(|| format!("item {number}"), part, &call.engine.scoped())?;
    }
    match joiner.finish()? {
        Some(joined) => Ok(joined.into()),
        None => fail!("there is nothing to join"),
    }
}
