//! Reductions. The reduced axes are merged into one by a view, since the graph reduces along one.

use super::cast::widen;
use super::elementwise::undefined;
use super::view::axes_or_all;
use crate::dtype::{Kind, Scalar};
use crate::error::{Result, fail};
use crate::graph::{Function, Op, Tensor};
use crate::kernel::arithmetic::Binary;
pub use crate::kernel::reduction::Reduction;
pub use crate::kernel::sort::Nans;
use crate::layout::{Dims, Layout, Region, count, inverse_permutation};
use crate::phrases::listed;

/// The elements of a window that one program can take.
const MOST_TAPS: usize = 60;
/// Fewer windows are folded sooner than their slices are planned.
const LEAST_WINDOWS: usize = 16 << 10;
/// A program goes through shorter runs too slowly.
const LEAST_RUN: usize = 128;

/// A reduction over the named axes, or else over all, in NumPy's dtype. Fails where there are no values to
/// choose from, as for the maximum of an empty axis.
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
    if let Some(result) = over_windows(op, a, &reduced) {
        return Ok(widen(&result, dtype).reshaped(&shape));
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

/// A reduction of small windows that slide along several axes, as a formula of shifted slices, which
/// the planner can make a neighbourhood. The values are taken in the order in which a fold would take
/// them. Windows along one axis are lanes of their source already, and a fold is as fast.
fn over_windows(op: Reduction, a: &Tensor, reduced: &[usize]) -> Option<Tensor> {
    let (reducer, layout) = (op.reducer(a.dtype())?, a.layout());
    let (combine, dtype) = match op {
        _ if a.dtype().kind() == Kind::Complex => return None,
        Reduction::Sum | Reduction::Mean => (Binary::Add, reducer.output),
        Reduction::Min | Reduction::All => (Binary::Minimum, reducer.input),
        Reduction::Max | Reduction::Any => (Binary::Maximum, reducer.input),
        _ => return None,
    };
    let kept = (0..a.rank()).filter(|axis| !reduced.contains(axis));
    let (shape, strides): (Dims, Vec<_>) = kept
        .map(|axis| (a.shape()[axis], layout.strides()[axis]))
        .unzip();
    // The length of each axis of a window, and the kept axis that it slides along.
    let (mut window, mut padded) = (Vec::new(), shape.clone());
    for &axis in reduced.iter().filter(|&&axis| a.shape()[axis] > 1) {
        let (len, stride) = (a.shape()[axis], layout.strides()[axis]);
        let is_along = |&kept: &usize| stride != 0 && strides[kept] == stride && shape[kept] >= len;
        let along = (0..shape.len()).find(is_along)?;
        padded[along] += len - 1;
        window.push((len, along));
    }
    let taps = a.count() / count(&shape);
    let run = count(&shape[window.iter().map(|&(_, along)| along).max()?..]);
    if window.len() < 2 || taps > MOST_TAPS || count(&shape) < LEAST_WINDOWS || run < LEAST_RUN {
        return None;
    }
    let covered = Layout::from_axes(layout.offset(), padded.iter().copied().zip(strides));
    let covered = widen(&a.with_layout(covered), dtype);
    let first = covered.layout().region(&Region::whole(&shape));
    let shifts = Layout::from_axes(
        0,
        window
            .iter()
            .map(|&(len, along)| (len, first.strides()[along])),
    );
    let apply = |op, a, b| {
        Tensor::apply(Function::Binary(op), dtype, &[a, b]).expect("the slices have one shape")
    };
    let number = |value: usize| Tensor::scalar(dtype, Scalar::Int(value as i64));
    let slices = shifts
        .offsets()
        .map(|shift| covered.with_layout(first.shifted(shift)));
    let combined = slices.reduce(|a, b| apply(combine, a, b))?;
    // NumPy's sums start from +0.0, so they are never -0.0.
    Some(match op {
        Reduction::Sum => apply(Binary::Add, combined, number(0)),
        Reduction::Mean => apply(
            Binary::Div,
            apply(Binary::Add, combined, number(0)),
            number(taps),
        ),
        _ => combined,
    })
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
