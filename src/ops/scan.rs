//! `cumsum` and `cumprod`. The graph scans forwards and inclusively; views and a join do the rest.

use super::cast::widen;
use super::elementwise::undefined;
use super::join::joined;
use crate::dtype::Scalar;
use crate::error::{Result, fail};
use crate::graph::{Op, Tensor};
use crate::kernel;
pub use crate::kernel::scan::Running;
use crate::layout::resolve_axis;

/// The axis that a scan runs along, and how.
#[derive(Debug, Clone, Copy)]
pub struct ScanDirection {
    pub axis: i64,
    pub reverse: bool,
    /// Whether each element is left out of its own total.
    pub exclusive: bool,
}

/// Running sums or products, in the dtype that NumPy accumulates in.
pub fn scan(running: Running, a: &Tensor, direction: ScanDirection) -> Result<Tensor> {
    if a.rank() == 0 {
        fail!("a single value has no axis to run along; 'reshape 1' gives it one");
    }
    let axis = resolve_axis(direction.axis, a.rank())?;
    let (dtype, len) = (a.dtype().accumulated(), a.shape()[axis]);
    let computed = dtype.computed_as();
    kernel::scan::scan(running, computed).ok_or_else(|| undefined(dtype))?;
    let inclusive = |a: &Tensor| {
        let op = Op::Scan {
            running,
            axis,
            spacing: None,
        };
        widen(
            &Tensor::new(op, computed, a.shape(), vec![widen(a, computed)]),
            dtype,
        )
    };
    let reversed = direction.reverse.then_some(axis);
    let turned = |a: &Tensor| a.with_layout(a.layout().flipped(reversed.as_slice()));
    let a = turned(a);
    if !direction.exclusive || len == 0 {
        return Ok(turned(&inclusive(&a)));
    }
    let identity = Tensor::scalar(dtype, Scalar::Int((running == Running::Product).into()));
    let first = identity.broadcast(a.narrowed(axis, 0..1).shape())?;
    let rest = inclusive(&a.narrowed(axis, 0..len - 1));
    Ok(turned(&joined(&[first, rest], axis)?))
}
