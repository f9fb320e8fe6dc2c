//! Pairing an array by name with the masks that index it and the values that are written into it.
//!
//! Arithmetic may give its result the axes of both operands. Here the target's axes are fixed, so the
//! other array is laid out on them, or refused. Unless both are matched by name, NumPy's rules hold.

use super::operators::indexed;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::labels::{Array, align};
use crate::lang::call::{Context, NativeCall};
use crate::lang::object::{NdArray, Object};
use crate::lang::subscript;
use crate::layout::{Dims, SliceItem};
use crate::ops::index::Index;
use crate::phrases::{listed, shown};

/// Whether a result depends on the order in which a mask's elements are visited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MaskOrder {
    /// The elements are read, or each gets a value of its own.
    Matters,
    /// All the elements get one value.
    Any,
}

/// The snapshot of an object, if it is an array that is matched by name.
fn named(engine: &Engine, object: &Object) -> Result<Option<Array>> {
    Ok(match object {
        Object::Array(array) if array.has_weighty_labels() => {
            Some(array.labelled(engine)?).filter(Array::is_matched_by_name)
        }
        _ => None,
    })
}

/// The values of `given` in the shape of `target`. Both arrays must be matched by name.
fn laid_out_like(engine: &Engine, given: &Array, target: &Array) -> Result<Tensor> {
    let is_extra = |name: &str| target.length(name).is_none() && given.length(name) != Some(1);
    if let Some(name) = given.labels().names().find(|name| is_extra(name)) {
        fail!(
            "the axis {} is not among those that are written to, {}; rename it, or give .values to pair by position",
            shown(name),
            axis_names(target, 0..target.tensor.rank())
        );
    }
    let values = align(engine, &[target, given])?.swap_remove(1).tensor;
    let own_axes = &values.shape()[..target.tensor.rank()];
    values.reshaped(own_axes).broadcast(target.shape())
}

fn axis_names(array: &Array, axes: std::ops::Range<usize>) -> String {
    let names = axes.filter_map(|axis| array.labels().axis(axis));
    listed(&Vec::from_iter(names.map(|name| shown(name))))
}

/// Drops those labels of `target` that will not hold once it has values of `source`.
fn relabel_as_filled(engine: &Engine, target: &NdArray, source: &Object) -> Result<()> {
    match source {
        Object::Array(source) if source.has_labels() && target.has_labels() => {
            let filled = target.labelled(engine)?;
            target.set_labels(filled.filled_from(&source.labelled(engine)?))
        }
        _ => Ok(()),
    }
}

/// The library's `_paired(value, target)`: plain values in the shape of `target` if both are matched by
/// name, and otherwise `value` itself.
pub fn paired(call: &NativeCall) -> Result<Object> {
    let (engine, value) = (call.engine, call.first_object());
    match (named(engine, value)?, named(engine, call.object("target"))?) {
        (Some(given), Some(target)) => laid_out_like(engine, &given, &target).map(Object::from),
        _ => Ok(value.clone()),
    }
}

/// The library's `_filling(value, target)`, for values that are about to be written into `target`. Pairs
/// them as [`paired`] does, and drops those labels of `target` that will then not hold.
pub fn filling(call: &NativeCall) -> Result<Object> {
    if let Object::Array(target) = call.object("target") {
        relabel_as_filled(call.engine, target, call.first_object())?;
    }
    paired(call)
}

/// Puts the axes of each named mask among `items` in the order of the axes of `base` that it indexes.
/// Fails if the mask has other axes or another grid, or if it is transposed and its order matters.
pub fn pair_masks(
    engine: &Engine,
    base: &NdArray,
    items: &mut [Object],
    order: MaskOrder,
) -> Result<()> {
    for at in 0..items.len() {
        if matches!(&items[at], Object::Array(mask) if mask.dtype() == DType::Bool)
            && let Some(mask) = named(engine, &items[at])?
            && let Some(base) = named(engine, &Object::Array(base.clone()))?
            && let Some(first) = first_axis_of(engine, items, at, base.tensor.rank())?
        {
            let covered = first..first + mask.tensor.rank();
            let place = |axis| mask.labels().position(base.labels().axis(axis)?);
            let places: Option<Dims> = covered.clone().map(place).collect();
            let own = axis_names(&mask, 0..covered.len());
            let wanted = axis_names(&base, covered);
            let Some(places) = places else {
                fail!(
                    "the mask has the axes {own}, but stands for {wanted}; use .where() or .isel(), or give its .values to pair by position"
                );
            };
            align(engine, &[&base, &mask])?;
            if !places.is_sorted() {
                if order == MaskOrder::Matters {
                    fail!(
                        "the mask has the axes {own}, and the array {wanted}, so the order of the elements is in doubt; .transpose() one of them"
                    );
                }
                items[at] = mask.tensor.permuted(&places).into();
            }
        }
    }
    Ok(())
}

/// The first of `rank` axes that the item at a place indexes. `None` if the items need more axes.
fn first_axis_of(
    engine: &Engine,
    items: &[Object],
    at: usize,
    rank: usize,
) -> Result<Option<usize>> {
    let index = Object::tuple(items.iter().cloned())?.snapshot(engine)?;
    let indices = subscript::indices(engine, &index)?;
    let width = |index: &Index| match index {
        Index::Basic(SliceItem::NewAxis | SliceItem::Ellipsis) => 0,
        Index::Array(mask) if mask.dtype() == DType::Bool => mask.rank(),
        _ => 1,
    };
    let has_ellipsis = items[..at].iter().any(|it| matches!(it, Object::Ellipsis));
    let before: usize = indices[..at].iter().map(width).sum();
    let spare = rank.checked_sub(indices.iter().map(width).sum());
    Ok(spare.map(|spare| before + if has_ellipsis { spare } else { 0 }))
}

/// Readies `base[items] = value` for NumPy's rules: pairs the masks among the items with `base`, and
/// gives the value laid out on the axes of the part that is written to.
pub fn pair_assignment(
    context: Context,
    base: &NdArray,
    items: &mut [Object],
    value: Object,
) -> Result<Object> {
    let engine = context.engine;
    let is_single = matches!(value, Object::Number(_) | Object::Scalar(..))
        || value.shape().is_some_and(<[usize]>::is_empty);
    let order = match is_single {
        true => MaskOrder::Any,
        false => MaskOrder::Matters,
    };
    pair_masks(engine, base, items, order)?;
    relabel_as_filled(engine, base, &value)?;
    let by_position = |value: Object| match &value {
        Object::Array(given) if given.has_weighty_labels() => {
            let (given, target) = (given.labelled(engine)?, base.labelled(engine)?);
            match given.time_units() {
                Some(_) => Ok(given.with_times_like(engine, &target)?.tensor.into()),
                None => Ok(value),
            }
        }
        _ => Ok(value),
    };
    let target = named(engine, &Object::Array(base.clone()))?;
    let (Some(given), Some(base), false) = (named(engine, &value)?, target, is_single) else {
        return by_position(value);
    };
    let index = Object::tuple(items.iter().cloned())?.snapshot(engine)?;
    let part = indexed(context, &base, &index)?;
    match (part.is_matched_by_name(), given.tensor.rank()) {
        (true, _) => laid_out_like(engine, &given, &part).map(Object::from),
        (false, 1) => by_position(value),
        (false, _) => fail!(
            "this index leaves axes without names, so the value's cannot be matched; give its .values to pair by position"
        ),
    }
}
