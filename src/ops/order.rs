//! Sorting, the first few of a sort, and searching.
//!
//! The graph orders along the last axis, and views turn any other to there. NaN is above all other
//! values, both zeros are equal, and equal values keep their order in either direction.

use super::cast::widen;
use super::elementwise::undefined;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::{Op, Tensor};
pub use crate::kernel::sort::search::Side;
use crate::kernel::sort::{Direction, Order};
use crate::layout::{Dims, inverse_permutation, resolve_axis};
use crate::phrases::listed;

/// `np.sort`, stable.
pub fn sort(a: &Tensor, axis: i64, descending: bool) -> Result<Tensor> {
    let axis = ordered_axis(a, axis)?;
    Ok(along(
        Order::Values(direction(descending)),
        a,
        axis,
        a.shape()[axis],
    ))
}

/// `np.argsort`, stable.
pub fn argsort(a: &Tensor, axis: i64, descending: bool) -> Result<Tensor> {
    let axis = ordered_axis(a, axis)?;
    Ok(along(
        Order::Indices(direction(descending)),
        a,
        axis,
        a.shape()[axis],
    ))
}

/// `torch.topk`: the values, and their indices. Each reads `a`, so a caller that writes both must
/// have shared it.
pub fn top_k(a: &Tensor, k: usize, axis: i64, largest: bool) -> Result<(Tensor, Tensor)> {
    let axis = ordered_axis(a, axis)?;
    if k > a.shape()[axis] {
        fail!(
            "cannot take {k} values from axis {axis} of length {}",
            a.shape()[axis]
        );
    }
    let first = |order: fn(Direction) -> Order| along(order(direction(largest)), a, axis, k);
    Ok((first(Order::Values), first(Order::Indices)))
}

/// `np.searchsorted`. Both are taken as arrays, so a number is not rounded to the list's dtype.
pub fn search_sorted(_: &Engine, sorted: &Value, values: &Value, side: Side) -> Result<Tensor> {
    if sorted.tensor.rank() != 1 {
        fail!(
            "the sorted list must have one axis, not shape {}",
            listed(sorted.tensor.shape())
        );
    }
    places(&sorted.tensor, &values.tensor, side)
}

/// For each value, where it belongs in a list of rank 1.
pub(super) fn places(list: &Tensor, values: &Tensor, side: Side) -> Result<Tensor> {
    let dtype = list.dtype().promote(values.dtype());
    check_real(dtype)?;
    if list.count() == 0 {
        return Tensor::scalar(DType::I64, Scalar::Int(0)).broadcast(values.shape());
    }
    let flat = [values.count()];
    let inputs = vec![widen(list, dtype), widen(&values.reshaped(&flat), dtype)];
    let op = Op::Search {
        side,
        ascending: None,
    };
    Ok(Tensor::new(op, DType::I64, &flat, inputs).reshaped(values.shape()))
}

/// Fails for a complex dtype, whose values have no order.
pub(super) fn check_real(dtype: DType) -> Result<()> {
    match dtype.kind() {
        Kind::Complex => Err(undefined(dtype)),
        _ => Ok(()),
    }
}

fn direction(descending: bool) -> Direction {
    if descending {
        Direction::Descending
    } else {
        Direction::Ascending
    }
}

fn ordered_axis(a: &Tensor, axis: i64) -> Result<usize> {
    check_real(a.dtype())?;
    if a.rank() == 0 {
        fail!("a single value has no axis to order along; 'reshape 1' gives it one");
    }
    resolve_axis(axis, a.rank())
}

/// The first `kept` ranks of each lane.
fn along(order: Order, a: &Tensor, axis: usize, kept: usize) -> Tensor {
    let to_last: Dims = (0..a.rank())
        .filter(|&other| other != axis)
        .chain([axis])
        .collect();
    let ordered = a.permuted(&to_last).ordered(order, kept);
    ordered.permuted(&inverse_permutation(&to_last))
}
