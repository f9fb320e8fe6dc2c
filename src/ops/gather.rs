//! Picking by indices: `np.take` and `np.take_along_axis`.

use super::indices::Indices;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::{Op, Tensor};
use crate::layout::{
    Dims, Region, broadcast_shapes, check_shape, count, inverse_permutation, resolve_axis,
};
use crate::phrases::listed;

/// `np.take`: the slabs of an axis at the indices, whose shape takes the place of that axis. The indices
/// are checked at once.
pub fn gather(engine: &Engine, a: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    take(
        a,
        Indices::check(engine, indices, axis, a.shape()[axis])?,
        axis,
    )
}

/// As [`gather`], by indices that have been checked.
pub(super) fn take(a: &Tensor, indices: Indices, axis: usize) -> Result<Tensor> {
    let Indices {
        tensor: indices,
        bounds,
    } = indices;
    let shape = [&a.shape()[..axis], indices.shape(), &a.shape()[axis + 1..]].concat();
    check_shape(&shape)?;
    // Picking commutes with a permutation, so it is done in the order in which the input is stored.
    let order: Dims = match a.layout().strides().contains(&0) {
        true => (0..a.rank()).collect(),
        false => a.layout().storage_order(),
    };
    let back = inverse_permutation(&order);
    let (a, axis) = (a.permuted(&order), back[axis]);
    let mut picked = Dims::from_slice(a.shape());
    picked[axis] = indices.count();
    let along_axis = |at: usize| if at == axis { indices.count() } else { 1 };
    let list = indices.reshaped(&(0..a.rank()).map(along_axis).collect::<Dims>());
    let op = Op::Take {
        axis,
        bounds: bounds.into(),
    };
    let taken = Tensor::new(op, a.dtype(), &picked, vec![a, list]);
    Ok(taken.permuted(&back).reshaped(&shape))
}

/// `np.take_along_axis`, with an index for each element of the result. The indices are checked at once.
pub fn gather_along(engine: &Engine, a: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis(axis, a.rank())?;
    let shapes = || (listed(a.shape()), listed(indices.shape()));
    if indices.rank() != a.rank() {
        let (own, theirs) = shapes();
        fail!("INDICES has shape {theirs}, but needs the rank of the input's {own}");
    }
    let with_len = |shape: &[usize], len| Region::whole(shape).with_range(axis, 0..len).shape;
    let Ok(common) = broadcast_shapes(&with_len(a.shape(), 1), &with_len(indices.shape(), 1))
    else {
        let (own, theirs) = shapes();
        fail!("shapes {own} and {theirs} must be equal or 1 on every axis but {axis}");
    };
    let (len, shape) = (a.shape()[axis], with_len(&common, indices.shape()[axis]));
    let indices = Indices::check(engine, indices, axis, len)?;
    // Along a single lane it is a plain gather, of which the planner knows more.
    if count(&common) == 1 {
        return Ok(take(&a.reshaped(&[len]), indices, 0)?.reshaped(&shape));
    }
    let indices = indices.tensor;
    let inputs = vec![
        a.broadcast(&with_len(&common, len))?,
        indices.broadcast(&shape)?,
    ];
    Ok(Tensor::new(
        Op::TakeAlong { axis },
        a.dtype(),
        &shape,
        inputs,
    ))
}
