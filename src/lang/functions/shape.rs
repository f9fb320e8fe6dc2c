//! Functions that show the same elements in another arrangement.

use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::labels::Array;
use crate::lang::call::{NativeCall, NativeFunction, array, python, several, view};
use crate::lang::labelled::swapped;
use crate::lang::object::Object;
use crate::layout::{Layout, check_shape, resolve_axes};
use crate::ops::shape::{self, flattened, order_after_move, swap_axes};
use crate::ops::triangle::{TriangleSide, triangle};
use crate::ops::view;
use crate::phrases::listed;

/// The rearrangements, which give views wherever NumPy's do.
#[rustfmt::skip]
pub const FUNCTIONS: &[NativeFunction] = &[
    view("reshape(a, *shape, order='C')", |c| in_order(c, |a| view::reshape(a, &c.integers("shape")?))).method(),
    view("ravel(a)", |c| ravel(&c.first()?)).method(),
    array("flatten(a)", |c| Ok(flattened(&c.first()?))).method(),
    view("transpose(a, *axes=None)", transpose).method(),
    view("swapaxes(a, axis1, axis2)", |c| swap_axes(&c.first()?, c.integer("axis1")?, c.integer("axis2")?)).method(),
    several("moveaxis(a, source, destination)", move_axes).viewing(),
    view("squeeze(a, axis=None)", |c| view::squeeze(&c.first()?, c.axes()?.as_deref())).method(),
    view("expand_dims(a, axis)", |c| view::unsqueeze(&c.first()?, &c.integers("axis")?)),
    several("atleast_1d(a)", |c| at_least(c, 1)).viewing(),
    several("atleast_2d(a)", |c| at_least(c, 2)).viewing(),
    view("broadcast_to(array, shape)", |c| c.first()?.broadcast(&c.sizes("shape")?)),
    view("flip(m, axis=None)", |c| view::flip(&c.first()?, c.axes()?.as_deref())),
    view("flipud(m)", |c| view::flip(&c.first()?, Some(&[0]))),
    view("fliplr(m)", |c| view::flip(&c.first()?, Some(&[1]))),
    several("rot90(m, k=1, axes=None)", rot90).viewing(),
    array("roll(a, shift, axis=None)", roll),
    view("sliding_window_view(x, window_shape, axis=None)", windows),
    python("_strided(x, shape, steps)", strided),
    array("tril(m, k=0)", |c| triangular(c, TriangleSide::Lower)),
    array("triu(m, k=0)", |c| triangular(c, TriangleSide::Upper)),
    view("diagonal(a, offset=0, axis1=0, axis2=1)", diagonal).method(),
];

/// Applies a reshape in the `order` that was asked for.
fn in_order(call: &NativeCall, reshape: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let a = call.first()?;
    let row_major = reshape(&a)?;
    if call.choice("order", &[("C", true), ("F", false)])? {
        return Ok(row_major);
    }
    let reversed = view::transpose(&a).reshaped(view::transpose(&row_major).shape());
    Ok(view::transpose(&reversed))
}

/// Unlike `reshape`, NumPy's `ravel` copies whatever has gaps.
fn ravel(a: &Tensor) -> Result<Tensor> {
    Ok(match a.layout().is_contiguous() {
        true => flattened(a),
        false => flattened(&a.contiguous()),
    })
}

fn transpose(call: &NativeCall) -> Result<Tensor> {
    match call.object("axes") {
        Object::None => Ok(view::transpose(&call.first()?)),
        _ => view::permute(&call.first()?, &call.integers("axes")?, false),
    }
}

fn move_axes(call: &NativeCall) -> Result<Object> {
    let (from, to) = (call.integers("source")?, call.integers("destination")?);
    let a = call.receiver()?;
    let order = order_after_move(a.tensor.rank(), &from, &to)?;
    a.permuted(call.engine, &order).map(Object::from)
}

fn at_least(call: &NativeCall, rank: usize) -> Result<Object> {
    let a = call.receiver()?;
    let raised = (a.tensor.rank()..rank).try_fold(a, |a, _| a.unsqueezed(call.engine, &[0]));
    raised.map(Object::from)
}

fn rot90(call: &NativeCall) -> Result<Object> {
    let (engine, a) = (call.engine, call.receiver()?);
    let axes = match call.object("axes") {
        Object::None => vec![0, 1],
        _ => call.integers("axes")?,
    };
    let [_, second] = resolve_axes(&axes, a.tensor.rank())?[..] else {
        fail!("a turn takes two axes, not {}", listed(&axes));
    };
    let turn = |a: Array, _| swapped(engine, &a.flipped(engine, &[second])?, [axes[0], axes[1]]);
    let turned = (0..call.integer("k")?.rem_euclid(4)).try_fold(a, turn);
    turned.map(Object::from)
}

fn roll(call: &NativeCall) -> Result<Tensor> {
    let (a, shifts) = (call.first()?, call.integers("shift")?);
    let (lanes, axes) = match call.axes()? {
        Some(axes) => (a.clone(), axes),
        None => (flattened(&a), vec![0]),
    };
    if shifts.len() != axes.len() && shifts.len() != 1 && axes.len() != 1 {
        let (shifts, axes) = (listed(&shifts), listed(&axes));
        fail!("the shifts {shifts} do not pair up with the axes {axes}");
    }
    let pairs = shifts.iter().cycle().zip(axes.iter().cycle());
    let mut pairs = pairs.take(shifts.len().max(axes.len()));
    let rolled = pairs.try_fold(lanes, |a, (&shift, &axis)| shape::roll(&a, shift, axis))?;
    Ok(rolled.reshaped(a.shape()))
}

fn windows(call: &NativeCall) -> Result<Tensor> {
    let (a, sizes) = (call.first()?, call.sizes("window_shape")?);
    let axes = call.axes()?.unwrap_or((0..a.rank() as i64).collect());
    if sizes.len() != axes.len() || sizes.contains(&0) {
        let (sizes, axes) = (listed(&sizes), listed(&axes));
        fail!("the window {sizes} needs a length above 0 for each of the axes {axes}");
    }
    let axes = resolve_axes(&axes, a.rank())?;
    let slide = |a: Tensor, (size, axis)| view::windows(&a, size, axis as i64, 1);
    sizes.into_iter().zip(axes).try_fold(a, slide)
}

/// A read-only view from the first element of `x` on, with a tuple of steps that are counted in elements.
fn strided(call: &NativeCall) -> Result<Object> {
    let (Object::Array(array), shape) = (call.first_object(), call.sizes("shape")?) else {
        fail!("an array is needed");
    };
    check_shape(&shape)?;
    let steps = call.integers("steps")?.into_iter().map(|it| it as isize);
    let layout = Layout::from_axes(array.layout().offset(), shape.into_iter().zip(steps));
    let span = layout.span();
    if span.start > span.end || span.end > array.buffer_len() {
        fail!("these strides lead outside the array's memory");
    }
    Ok(Object::Array(array.viewed(layout).read_only()))
}

fn triangular(call: &NativeCall, kept: TriangleSide) -> Result<Tensor> {
    let a = call.first()?;
    let matrix = match *a.shape() {
        [len] => a.broadcast(&[len, len])?,
        _ => a,
    };
    triangle(&matrix, kept, call.integer("k")?)
}

/// The diagonal of the first argument that `offset`, `axis1` and `axis2` name, as the last axis.
pub fn diagonal(call: &NativeCall) -> Result<Tensor> {
    let axes = [call.integer("axis1")?, call.integer("axis2")?];
    shape::diagonal(&call.first()?, call.integer("offset")?, axes)
}
