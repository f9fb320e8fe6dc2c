//! NumPy's rearrangements that are a few views and joins.

use super::join::joined;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::{Dims, Layout, resolve_axes, resolve_axis};
use crate::phrases::listed;

/// All the values along one axis.
pub fn flattened(a: &Tensor) -> Tensor {
    a.reshaped(&[a.count()])
}

/// `np.swapaxes`.
pub fn swap_axes(a: &Tensor, first: i64, second: i64) -> Result<Tensor> {
    let mut order: Dims = (0..a.rank()).collect();
    order.swap(
        resolve_axis(first, a.rank())?,
        resolve_axis(second, a.rank())?,
    );
    Ok(a.permuted(&order))
}

/// The permutation of `rank` axes that `np.moveaxis` applies.
pub fn order_after_move(rank: usize, from: &[i64], to: &[i64]) -> Result<Dims> {
    if from.len() != to.len() {
        let (from, to) = (listed(from), listed(to));
        fail!("the axes {from} need as many places as they are, not {to}");
    }
    let (from, to) = (resolve_axes(from, rank)?, resolve_axes(to, rank)?);
    let mut unmoved = (0..rank).filter(|axis| !from.contains(axis));
    let axis_at = |place: usize| match to.iter().position(|&it| it == place) {
        Some(number) => Some(from[number]),
        None => unmoved.next(),
    };
    Ok((0..rank).filter_map(axis_at).collect())
}

/// A view of a higher rank, in which the axes of `a` are those named, and the rest have length 1.
pub fn on_axes(a: &Tensor, axes: &[usize], rank: usize) -> Tensor {
    let mut all = vec![(1, 0); rank];
    for (&axis, own) in axes.iter().zip(a.layout().axes()) {
        all[axis] = own;
    }
    a.with_layout(Layout::from_axes(a.layout().offset(), all))
}

/// `a` with axes of length 1 before its own, until it has this rank.
pub fn with_rank_at_least(a: &Tensor, rank: usize) -> Tensor {
    let added = vec![1; rank.saturating_sub(a.rank())];
    a.reshaped(&[&added, a.shape()].concat())
}

/// `np.roll` on one axis.
pub fn roll(a: &Tensor, shift: i64, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    if a.count() == 0 {
        return Ok(a.clone());
    }
    let len = a.shape()[axis];
    let cut = len - shift.rem_euclid(len as i64) as usize;
    joined(
        &[a.narrowed(axis, cut..len), a.narrowed(axis, 0..cut)],
        axis,
    )
}

/// `np.diagonal`: the two axes go, and the diagonal is the last.
pub fn diagonal(a: &Tensor, offset: i64, axes: [i64; 2]) -> Result<Tensor> {
    if a.rank() < 2 {
        let shape = listed(a.shape());
        fail!("shape {shape} has no diagonal, which takes two axes");
    }
    let axes = resolve_axes(&axes, a.rank())?;
    let shifted = axes[usize::from(offset > 0)];
    let len = a.shape()[shifted];
    let skipped = len.min(offset.unsigned_abs() as usize);
    let corner = a.layout().narrowed(shifted, skipped..len);
    let (lengths, strides) = (corner.shape(), corner.strides());
    let along = (
        lengths[axes[0]].min(lengths[axes[1]]),
        strides[axes[0]] + strides[axes[1]],
    );
    let others = (0..a.rank()).filter(|axis| !axes.contains(axis));
    let others = others.map(|axis| (lengths[axis], strides[axis]));
    Ok(a.with_layout(Layout::from_axes(corner.offset(), others.chain([along]))))
}
