//! Reading and writing through a mask of bools, whose shape is that of the leading axes.

use super::gather::gather;
use super::nonzero::{nonzero, selection};
use super::reduce::{Reduction, reduce};
use super::scan::{Running, ScanDirection, scan};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::{Function, Tensor};
use crate::kernel::arithmetic::Binary;
use crate::phrases::{counted, listed};

/// The axes of `a` that lie under each element of the mask.
fn cell_shape<'a>(a: &'a Tensor, mask: &Tensor) -> Result<&'a [usize]> {
    let Some(cell) = a.shape().strip_prefix(mask.shape()) else {
        let (own, theirs) = (listed(mask.shape()), listed(a.shape()));
        fail!("a mask of shape {own} does not match the axes of shape {theirs}");
    };
    Ok(cell)
}

/// `values[mask]`. The shape of the result depends on the mask, so that is read at once.
pub fn compress(engine: &Engine, values: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let cell = cell_shape(values, mask)?;
    if !cell.is_empty() {
        let positions = nonzero(engine, &mask.reshaped(&[mask.count()]))?;
        let cells = values.reshaped(&[&[mask.count()], cell].concat());
        return gather(engine, &cells, &positions.reshaped(&[positions.count()]), 0);
    }
    selection(engine, mask, Some(values))
}

/// `base` after `base[mask] = values`, which have its dtype and broadcast to the selected shape.
pub fn expand(engine: &Engine, base: &Tensor, mask: &Tensor, values: &Tensor) -> Result<Tensor> {
    let cell = cell_shape(base, mask)?;
    let flags = mask.reshaped(&[mask.count()]);
    let trues = reduce(Reduction::Sum, &flags, None, false)?.scalars(engine)?[0];
    let trues = trues.integer().unwrap_or(0) as usize;
    let Ok(values) = values.broadcast(&[&[trues], cell].concat()) else {
        let (shape, places) = (listed(values.shape()), counted(trues, "place"));
        fail!("values of shape {shape} do not fit the {places} where the mask is true");
    };
    if values.count() == 0 {
        return Ok(base.clone());
    }
    // Each place takes the value that is numbered by the trues before it.
    let before = ScanDirection {
        axis: 0,
        reverse: false,
        exclusive: true,
    };
    let last = Tensor::scalar(DType::I64, Scalar::Int(trues as i64 - 1));
    let numbers = [scan(Running::Sum, &flags, before)?, last];
    let numbers = Tensor::apply(Function::Binary(Binary::Minimum), DType::I64, &numbers)?;
    let spread = gather(engine, &values, &numbers, 0)?.reshaped(base.shape());
    let chosen = flags.reshaped(&[mask.shape(), &vec![1; cell.len()]].concat());
    Tensor::apply(
        Function::Select,
        base.dtype(),
        &[chosen, spread, base.clone()],
    )
}
