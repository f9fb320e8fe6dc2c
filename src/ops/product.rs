//! `np.matmul`. Which primitives a product is made of depends on its shapes alone, and so its bits
//! do too.

use super::cast::{widen, wrapped};
use super::reduce::{Reduction, reduce};
use crate::dtype::{DType, Scalar};
use crate::error::{Result, fail};
use crate::graph::{Function, Op, Tensor};
use crate::kernel::arithmetic::Binary;
use crate::layout::{Dims, broadcast_shapes, check_shape, count};
use crate::phrases::listed;

/// A result of at most this many elements is too small to share among threads.
const SMALL_RESULT: usize = 256 * 256;
/// Its inner axis is shared instead, in parts of this length.
const PART_DEPTH: usize = 16 << 10;

/// A vector is a row on the left and a column on the right. Leading axes are broadcast.
pub fn matmul(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let shapes = || format!("shapes {} and {}", listed(a.shape()), listed(b.shape()));
    if a.rank() == 0 || b.rank() == 0 {
        fail!(
            "{} have no matrix product; a single value is multiplied with * or 'mul'",
            shapes()
        );
    }
    let left = match *a.shape() {
        [len] => a.reshaped(&[1, len]),
        _ => a.clone(),
    };
    let right = match *b.shape() {
        [len] => b.reshaped(&[len, 1]),
        _ => b.clone(),
    };
    let ((left_batch, [rows, depth]), (right_batch, [other_depth, columns])) =
        (matrices(&left), matrices(&right));
    if depth != other_depth {
        fail!(
            "{} have no matrix product: the inner lengths are {depth} and {other_depth}",
            shapes()
        );
    }
    let Ok(batch) = broadcast_shapes(left_batch, right_batch) else {
        fail!(
            "{} have no matrix product: the leading axes do not broadcast",
            shapes()
        );
    };
    let mut shape = batch.clone();
    shape.extend((a.rank() > 1).then_some(rows));
    shape.extend((b.rank() > 1).then_some(columns));
    check_shape(&shape)?;
    let dtype = a.dtype().promote(b.dtype());
    if count(&shape) == 0 || depth == 0 {
        return Tensor::scalar(dtype, Scalar::Int(0)).broadcast(&shape);
    }
    let (left, right) = match count(right_batch) {
        // One matrix on the right sees all the rows on the left alike.
        1 => (
            left.reshaped(&[left.count() / depth, depth]),
            right.reshaped(&[depth, columns]),
        ),
        _ => (
            left.broadcast(&[&batch[..], &[rows, depth]].concat())?,
            right.broadcast(&[&batch[..], &[depth, columns]].concat())?,
        ),
    };
    let [left, right] = [left, right].map(|it| widen(&widen(&it, dtype), dtype.computed_as()));
    Ok(wrapped(&product(&left, &right)?, dtype)?.reshaped(&shape))
}

/// The leading axes, and the last two.
fn matrices(a: &Tensor) -> (&[usize], [usize; 2]) {
    let (batch, matrix) = a.shape().split_at(a.rank() - 2);
    (batch, [matrix[0], matrix[1]])
}

/// The factors have one dtype and the same leading axes. The result may have a wider dtype.
fn product(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let ((batch, [rows, depth]), (_, [_, columns])) = (matrices(left), matrices(right));
    let shape: Dims = [batch, &[rows, columns]].concat().into();
    // Beside a vector no element is used twice, and the sum runs as fast as the matrix is read.
    if columns == 1 {
        let row = right.reshaped(&[batch, &[1, depth]].concat());
        return summed(&applied(Binary::Mul, left, &row)?, -1);
    }
    if rows == 1 {
        let column = left.reshaped(&[batch, &[depth, 1]].concat());
        return summed(&applied(Binary::Mul, &column, right)?, -2);
    }
    if depth == 1 {
        return applied(Binary::Mul, left, right);
    }
    if batch.is_empty() && count(&shape) <= SMALL_RESULT && depth >= 2 * PART_DEPTH {
        return in_parts(left, right);
    }
    let factors = vec![left.clone(), right.clone()];
    Ok(Tensor::new(
        Op::Product { depth },
        left.dtype(),
        &shape,
        factors,
    ))
}

/// The product of two matrices, as the sum of those of parts of the inner axis.
fn in_parts(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let ((_, [rows, depth]), (_, [_, columns])) = (matrices(left), matrices(right));
    let (parts, cut) = (depth / PART_DEPTH, depth - depth % PART_DEPTH);
    let lefts = left
        .narrowed(1, 0..cut)
        .reshaped(&[rows, parts, PART_DEPTH]);
    let rights = right
        .narrowed(0, 0..cut)
        .reshaped(&[parts, PART_DEPTH, columns]);
    let products = product(&lefts.permuted(&[1, 0, 2]), &rights)?;
    let total = summed(&products, 0)?.reshaped(&[rows, columns]);
    if cut == depth {
        return Ok(total);
    }
    let rest = product(
        &left.narrowed(1, cut..depth),
        &right.narrowed(0, cut..depth),
    )?;
    applied(Binary::Add, &total, &widen(&rest, total.dtype()))
}

fn applied(op: Binary, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    Tensor::apply(Function::Binary(op), a.dtype(), &[a.clone(), b.clone()])
}

fn summed(terms: &Tensor, axis: i64) -> Result<Tensor> {
    let reduction = match terms.dtype() {
        DType::Bool => Reduction::Any,
        _ => Reduction::Sum,
    };
    reduce(reduction, terms, Some(&[axis]), true)
}
