//! Functions that put arrays together, cut them up, or pick from them.

use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::lang::call::{NativeCall, NativeFunction, array, several};
use crate::lang::object::{Object, check_item_count};
use crate::layout::{Bounds, resolve_axis};
use crate::ops::cast::widen;
use crate::ops::delete::delete;
use crate::ops::gather::{gather, gather_along};
use crate::ops::join::{Join, join};
use crate::ops::nonzero::nonzero;
use crate::ops::pad::{self, Padding};
use crate::ops::sets::{repeat_each, unravel};
use crate::ops::shape::{flattened, with_rank_at_least};
use crate::ops::view;
use crate::phrases::listed;

/// The joins, splits and gathers. Only the splits give views.
#[rustfmt::skip]
pub const FUNCTIONS: &[NativeFunction] = &[
    array("concatenate|concat(arrays, axis=0)", |c| concatenate(c, c.object("arrays").to_items()?)),
    array("append(arr, values, axis=None)", |c| concatenate(c, vec![c.first()?.into(), c.array("values")?.into()])),
    array("stack(arrays, axis=0)", |c| joined(c, Join::Stack, parts(c, Tensor::clone)?, c.integer("axis")?)),
    array("vstack(tup)", |c| joined(c, Join::Concat, parts(c, |a| with_rank_at_least(a, 2))?, 0)),
    array("hstack(tup)", hstack),
    array("column_stack(tup)", |c| joined(c, Join::Concat, parts(c, as_columns)?, 1)),
    array("dstack(tup)", |c| joined(c, Join::Concat, parts(c, as_layers)?, 2)),
    several("split(ary, indices_or_sections, axis=0)", |c| split(c, Sections::Equal)).viewing(),
    several("array_split(ary, indices_or_sections, axis=0)", |c| split(c, Sections::Uneven)).viewing(),
    array("tile(A, reps)", |c| view::tile(&c.first()?, &c.sizes("reps")?)),
    array("repeat(a, repeats, axis=None)", repeat).method(),
    array("_pad(array, pad_width, mode='constant', *, constant_values=0)", pad),
    array("take(a, indices, axis=None)", |c| pick(c, "indices", gather)).method(),
    array("take_along_axis(arr, indices, axis=-1)", |c| pick(c, "indices", gather_along)),
    array("_delete(arr, obj, axis=None)", |c| pick(c, "obj", delete)),
    array("argwhere(a)", |c| nonzero(c.engine, &c.first()?)),
    array("flatnonzero(a)", |c| Ok(flattened(&nonzero(c.engine, &flattened(&c.first()?))?))),
    several("nonzero(a)", coordinates).method(),
    several("where(condition)", coordinates),
    several("unravel_index(indices, shape)", |c| Object::tuple(unravel(c.engine, &c.first()?, &c.sizes("shape")?)?)),
];

/// The items of the first argument as arrays, each given its shape.
fn parts(call: &NativeCall, shaped: fn(&Tensor) -> Tensor) -> Result<Vec<Tensor>> {
    let items = call.first_object().to_items()?.into_iter();
    items
        .map(|item| Ok(shaped(&item.to_array(call.engine)?)))
        .collect()
}

fn joined(call: &NativeCall, how: Join, parts: Vec<Tensor>, axis: i64) -> Result<Tensor> {
    let parts = parts.into_iter().map(Into::into).collect();
    join(call.engine, how, parts, axis)
}

fn concatenate(call: &NativeCall, items: Vec<Object>) -> Result<Tensor> {
    let axis = call.optional("axis", Object::to_integer)?;
    let part = |item: &Object| {
        let a = item.to_array(call.engine)?;
        Ok(if axis.is_some() { a } else { flattened(&a) })
    };
    let parts = items.iter().map(part).collect::<Result<_>>()?;
    joined(call, Join::Concat, parts, axis.unwrap_or(0))
}

fn hstack(call: &NativeCall) -> Result<Tensor> {
    let parts = parts(call, |a| with_rank_at_least(a, 1))?;
    let has_rows = parts.first().is_some_and(|a| a.rank() > 1);
    joined(call, Join::Concat, parts, has_rows.into())
}

fn as_columns(a: &Tensor) -> Tensor {
    match a.rank() {
        0 | 1 => a.reshaped(&[a.count(), 1]),
        _ => a.clone(),
    }
}

fn as_layers(a: &Tensor) -> Tensor {
    match a.rank() {
        0..=2 => a.reshaped(&[with_rank_at_least(a, 2).shape(), &[1]].concat()),
        _ => a.clone(),
    }
}

#[derive(PartialEq, Eq)]
enum Sections {
    Equal,
    /// The first ones may be longer by one.
    Uneven,
}

fn split(call: &NativeCall, sections: Sections) -> Result<Object> {
    const CUTS: &str = "indices_or_sections";
    let a = call.receiver()?;
    let axis = resolve_axis(call.integer("axis")?, a.tensor.rank())?;
    let len = a.shape()[axis];
    let cuts = if call.array(CUTS)?.rank() > 0 {
        call.integers(CUTS)?
    } else {
        let count = call.size(CUTS)?;
        check_item_count(count)?;
        if count == 0 || (sections == Sections::Equal && !len.is_multiple_of(count)) {
            fail!("axis {axis} of length {len} cannot be cut into {count} equal parts");
        }
        let start = |part: usize| part * (len / count) + part.min(len % count);
        (1..count).map(|part| start(part) as i64).collect()
    };
    let cuts = cuts.into_iter().map(Some);
    let ends = Vec::from_iter([None].into_iter().chain(cuts).chain([None]));
    let part = |ends: &[Option<i64>]| {
        let (start, stop, step) = (ends[0], ends[1], 1);
        let (first, count, _) = Bounds { start, stop, step }.by_numpy(len as i64).walk();
        a.narrowed(call.engine, axis, first..first + count)
    };
    Object::tuple(ends.windows(2).map(part).collect::<Result<Vec<_>>>()?)
}

fn repeat(call: &NativeCall) -> Result<Tensor> {
    let ((a, axis), counts) = (call.first_with_axis()?, call.array("repeats")?);
    match counts.count() {
        1 => view::repeat(&a, call.sizes("repeats")?[0], axis),
        _ => repeat_each(call.engine, &a, &counts, axis),
    }
}

fn pad(call: &NativeCall) -> Result<Tensor> {
    let modes = [
        ("constant", Padding::Constant(None)),
        ("edge", Padding::Edge),
        ("reflect", Padding::Reflect),
        ("wrap", Padding::Wrap),
    ];
    let (mut a, mode) = (call.first()?, call.choice("mode", &modes)?);
    let (rank, widths) = (a.rank(), call.array("pad_width")?);
    let Some(pairs) = widths.broadcast(&[rank, 2]).ok() else {
        let shape = listed(widths.shape());
        fail!("pad_width must be a number, a pair or {rank} pairs, not of shape {shape}");
    };
    let widths = Object::from(flattened(&pairs)).to_list(call.engine, Object::to_size)?;
    let values = call.array_of("constant_values", Some(a.dtype()))?;
    let values = values.broadcast(&[rank, 2])?;
    for (axis, ends) in widths.chunks(2).enumerate() {
        let (engine, subject, along) = (call.engine, call.subject, axis as i64);
        if !matches!(mode, Padding::Constant(_)) {
            a = pad::pad(engine, subject, &a, [ends[0], ends[1]], along, mode)?;
            continue;
        }
        for (side, widths) in [[ends[0], 0], [0, ends[1]]].into_iter().enumerate() {
            let value = values
                .narrowed(0, axis..axis + 1)
                .narrowed(1, side..side + 1);
            let value = value.reshaped(&[]).into();
            if widths != [0, 0] {
                a = pad::pad(
                    engine,
                    subject,
                    &a,
                    widths,
                    along,
                    Padding::Constant(Some(&value)),
                )?;
            }
        }
    }
    Ok(a)
}

type AxisPicker = fn(&Engine, &Tensor, &Tensor, i64) -> Result<Tensor>;

fn pick(call: &NativeCall, indices: &str, pick: AxisPicker) -> Result<Tensor> {
    let ((a, axis), indices) = (call.first_with_axis()?, call.array(indices)?);
    match indices.dtype().kind() {
        // An empty list has no dtype of its own.
        Kind::Float if indices.count() == 0 => {
            pick(call.engine, &a, &widen(&indices, DType::I64), axis)
        }
        _ => pick(call.engine, &a, &indices, axis),
    }
}

/// A list of indices for each axis.
fn coordinates(call: &NativeCall) -> Result<Object> {
    let a = with_rank_at_least(&call.first()?, 1);
    let rows = nonzero(call.engine, &a)?;
    Object::tuple((0..a.rank()).map(|axis| flattened(&rows.narrowed(1, axis..axis + 1))))
}
