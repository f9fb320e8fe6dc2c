//! Reductions. The reduced axes are merged into one by a view, since the graph reduces along one.

use super::cast::widen;
use super::elementwise::undefined;
use super::view::axes_or_all;
use crate::dtype::Scalar;
use crate::error::{Result, fail};
use crate::graph::{Op, Tensor};
pub use crate::kernel::reduction::Reduction;
pub use crate::kernel::sort::Nans;
use crate::layout::{Dims, Region, count, inverse_permutation};
use crate::phrases::listed;

/// Over all axes, unless some are named.
pub fn reduce(op: Reduction, a: &Tensor, axes: Option<&[i64]>, keepdims: bool) -> Result<Tensor> {
    let reducer = op.reducer(a.dtype()).ok_or_else(|| undefined(a.dtype()))?;
    let dtype = op.result_dtype(a.dtype());
    let mut reduced = axes_or_all(axes, a.rank())?;
    reduced.sort_unstable();
    let shape = reduced_shape(a.shape(), &reduced, keepdims);
    if a.count() == 0 {
        let has_values = reduced.iter().all(|&axis| a.shape()[axis] > 0);
        let Some(value) = op.of_nothing().or(has_values.then_some(Scalar::Int(0))) else {
            let (shape, axes) = (listed(a.shape()), listed(&reduced));
            fail!("shape {shape} has no values along axes {axes} to choose from");
        };
        return Tensor::scalar(dtype, value).broadcast(&shape);
    }
    // Where the order of the values does not matter, turning the result does as well as turning
    // the input, and the result is never the larger.
    let stored = a.layout().storage_order();
    if reducer.order_free && !stored.is_sorted() && !a.layout().strides().contains(&0) {
        let back = inverse_permutation(&stored);
        let axes: Vec<_> = reduced.iter().map(|&axis| back[axis] as i64).collect();
        let result = reduce(op, &a.permuted(&stored), Some(&axes), true)?;
        return Ok(result.permuted(&back).reshaped(&shape));
    }
    let (lanes, axis) = merged(a, &reduced);
    let lanes = widen(&lanes, reducer.input);
    let one_each = Region::whole(lanes.shape()).with_range(axis, 0..1).shape;
    let folding = Op::Reduce {
        reduction: op,
        axis,
    };
    let folded = Tensor::new(folding, reducer.output, &one_each, vec![lanes]);
    Ok(widen(&folded, dtype).reshaped(&shape))
}

/// The shape that is left when these axes are reduced.
pub(super) fn reduced_shape(shape: &[usize], reduced: &[usize], keepdims: bool) -> Dims {
    let left = |(axis, &len): (usize, &usize)| match reduced.contains(&axis) {
        true => keepdims.then_some(1),
        false => Some(len),
    };
    shape.iter().enumerate().filter_map(left).collect()
}

/// The tensor with some axes, given in ascending order, merged into one, which stands where the last
/// of them did; and the number of that axis.
pub(super) fn merged(a: &Tensor, axes: &[usize]) -> (Tensor, usize) {
    let lengths = |axes: &[usize]| axes.iter().map(|&axis| a.shape()[axis]).collect::<Dims>();
    let kept = (0..a.rank()).filter(|axis| !axes.contains(axis));
    let (before, after): (Dims, Dims) =
        kept.partition(|axis| axes.last().is_none_or(|last| axis < last));
    let shape = [
        &lengths(&before)[..],
        &[count(&lengths(axes))],
        &lengths(&after),
    ]
    .concat();
    let together = a.permuted(&[&before[..], axes, &after].concat());
    (together.reshaped(&shape), before.len())
}
