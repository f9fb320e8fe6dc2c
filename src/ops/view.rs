//! Commands that only edit the layout.

use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::{
    Dims, Layout, Selection, SliceRule, SliceSpec, check_shape, inverse_permutation, resolve_axes,
    resolve_axis, resolve_shape,
};
use crate::phrases::{counted_axes, listed};

/// Resolves a slice, and tells the user of likely slips in it.
pub fn select(
    engine: &Engine,
    shape: &[usize],
    spec: &SliceSpec,
    rule: SliceRule,
) -> Result<Selection> {
    let selection = spec.select(shape, rule)?;
    selection
        .doubts
        .iter()
        .for_each(|doubt| engine.note(doubt.clone()));
    Ok(selection)
}

/// `np.transpose` by `axes`, which must name each axis once. With `inverse`, the permutation that undoes
/// that.
pub fn permute(a: &Tensor, axes: &[i64], inverse: bool) -> Result<Tensor> {
    if axes.len() != a.rank() {
        fail!(
            "{} names {}, but shape {} has {}",
            listed(axes),
            counted_axes(axes.len()),
            listed(a.shape()),
            a.rank()
        );
    }
    let order = resolve_axes(axes, a.rank())?;
    Ok(a.with_layout(a.layout().permuted(&if inverse {
        inverse_permutation(&order)
    } else {
        order
    })))
}

/// `a.T`: the axes in the opposite order.
pub fn transpose(a: &Tensor) -> Tensor {
    a.with_layout(a.layout().transposed())
}

/// `np.reshape` in row-major order, in which one length may be -1.
pub fn reshape(a: &Tensor, lengths: &[i64]) -> Result<Tensor> {
    Ok(a.reshaped(&resolve_shape(lengths, a.count())?))
}

/// The axes that were named, or else all.
pub(super) fn axes_or_all(axes: Option<&[i64]>, rank: usize) -> Result<Dims> {
    axes.map_or(Ok((0..rank).collect()), |axes| resolve_axes(axes, rank))
}

/// `np.flip` on the named axes, or else on all.
pub fn flip(a: &Tensor, axes: Option<&[i64]>) -> Result<Tensor> {
    Ok(a.with_layout(a.layout().flipped(&axes_or_all(axes, a.rank())?)))
}

/// `np.squeeze`. A named axis must have length 1; with none named, all such axes go.
pub fn squeeze(a: &Tensor, axes: Option<&[i64]>) -> Result<Tensor> {
    let named = axes_or_all(axes, a.rank())?;
    if let Some(&axis) = named
        .iter()
        .find(|&&axis| axes.is_some() && a.shape()[axis] != 1)
    {
        fail!(
            "axis {axis} of shape {} has length {}; only length 1 can be dropped",
            listed(a.shape()),
            a.shape()[axis]
        );
    }
    let kept = a
        .shape()
        .iter()
        .enumerate()
        .filter(|&(axis, &len)| len != 1 || !named.contains(&axis));
    Ok(a.reshaped(&kept.map(|(_, &len)| len).collect::<Dims>()))
}

/// `np.expand_dims`. The axes are counted in the result.
pub fn unsqueeze(a: &Tensor, axes: &[i64]) -> Result<Tensor> {
    let mut added = resolve_axes(axes, a.rank() + axes.len())?;
    added.sort_unstable();
    let mut shape = Dims::from_slice(a.shape());
    added.into_iter().for_each(|axis| shape.insert(axis, 1));
    check_shape(&shape)?;
    Ok(a.reshaped(&shape))
}

/// Every `step`-th window of `size` along an axis, with the window as a new last axis. `step` is at least
/// 1.
pub fn windows(a: &Tensor, size: usize, axis: i64, step: usize) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    if size > a.shape()[axis] {
        fail!(
            "a window of {size} does not fit axis {axis} of length {}",
            a.shape()[axis]
        );
    }
    Ok(a.with_layout(a.layout().windows(axis, size, step)?))
}

/// `np.tile`, which pads the shorter of the shape and `reps` with leading ones.
pub fn tile(a: &Tensor, reps: &[usize]) -> Result<Tensor> {
    let rank = a.rank().max(reps.len());
    let axes = std::iter::repeat_n((1, 0), rank - a.rank()).chain(a.layout().axes());
    let reps = std::iter::repeat_n(1, rank - reps.len()).chain(reps.iter().copied());
    join_pairs(
        a,
        reps.zip(axes)
            .map(|(times, axis)| [(times, 0), axis])
            .collect(),
    )
}

/// `np.repeat` with one count for every index of the axis.
pub fn repeat(a: &Tensor, times: usize, axis: i64) -> Result<Tensor> {
    let repeated = resolve_axis(axis, a.rank())?;
    let pairs = a
        .layout()
        .axes()
        .enumerate()
        .map(|(at, axis)| [axis, (if at == repeated { times } else { 1 }, 0)]);
    join_pairs(a, pairs.collect())
}

/// The view with these `(length, stride)` axes, reshaped so that each pair becomes one axis.
fn join_pairs(a: &Tensor, pairs: Vec<[(usize, isize); 2]>) -> Result<Tensor> {
    let shape: Dims = pairs
        .iter()
        .map(|[outer, inner]| outer.0.saturating_mul(inner.0))
        .collect();
    check_shape(&shape)?;
    if shape.contains(&0) {
        return Ok(a.with_layout(Layout::contiguous(&shape)));
    }
    let axes = pairs.into_iter().flatten().filter(|&(len, _)| len != 1);
    Ok(a.with_layout(Layout::from_axes(a.layout().offset(), axes))
        .reshaped(&shape))
}
