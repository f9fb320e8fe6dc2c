//! The same bytes as elements of another dtype.

use crate::dtype::{DType, Scalar};
use crate::error::{Result, fail};
use crate::graph::{Function, Tensor};
use crate::layout::{Dims, check_shape};
use crate::ops::cast::widen;
use crate::ops::generate::arange;

/// NumPy's `a.view(dtype)`, on a little-endian machine. If the widths differ, the last axis grows
/// or shrinks to hold the same bytes.
pub fn reinterpret(a: &Tensor, dtype: DType) -> Result<Tensor> {
    let from = a.dtype();
    if from == dtype {
        return Ok(a.clone());
    }
    if dtype == DType::Bool {
        // Any byte but zero is true, and must become 1.
        return Ok(widen(&reinterpret(a, DType::U8)?, dtype));
    }
    if from.width() == dtype.width() {
        return Ok(a.mapped(Function::Reinterpret, dtype));
    }
    let Some(&len) = a.shape().last() else {
        fail!(
            "a single {from} has no axis to view as {dtype}, of another width; reshape it to [1]"
        );
    };
    let bytes = len.saturating_mul(from.width());
    if !bytes.is_multiple_of(dtype.width()) {
        let width = dtype.width();
        fail!(
            "the last axis holds {bytes} bytes of {from}, but {dtype} needs a multiple of {width}"
        );
    }
    let mut shape = Dims::from_slice(a.shape());
    shape[a.rank() - 1] = bytes / dtype.width();
    check_shape(&shape)?;
    if a.count() == 0 {
        return Tensor::scalar(dtype, Scalar::Int(0)).broadcast(&shape);
    }
    let regrouped = if from.width() > dtype.width() {
        unpacked(a, dtype)
    } else {
        packed(a, dtype)
    };
    Ok(regrouped?.reshaped(&shape))
}

/// With the pieces of each element along a new last axis.
fn unpacked(a: &Tensor, dtype: DType) -> Result<Tensor> {
    let pieces = a.dtype().width() / dtype.width();
    let numbers = arange([0, pieces as i64, 1].map(Scalar::Int), Some(DType::U8))?;
    let column = a.reshaped(&[a.shape(), &[1]].concat());
    Tensor::apply(Function::Unpack, dtype, &[column, numbers])
}

/// Joins neighbours along the last axis in pairs, until they are as wide as `dtype`.
fn packed(a: &Tensor, dtype: DType) -> Result<Tensor> {
    let (last, width) = (a.rank() - 1, 2 * a.dtype().width());
    let halves = [0, 1].map(|first| {
        let from_first = a.layout().narrowed(last, first..a.shape()[last]);
        a.with_layout(from_first.stepped(last, 2))
    });
    let word = match width {
        _ if width == dtype.width() => return Tensor::apply(Function::Pack, dtype, &halves),
        2 => DType::U16,
        4 => DType::U32,
        _ => DType::U64,
    };
    packed(&Tensor::apply(Function::Pack, word, &halves)?, dtype)
}
