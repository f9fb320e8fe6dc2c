//! SciPy's `softmax`, `log_softmax` and `logsumexp`. Each takes the greatest value off first, so
//! that no power overflows.

use super::cast::widen;
use super::elementwise::{Unary, unary};
use super::formula::Formula;
use super::reduce::Reduction;
use super::statistics::Over;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;

/// The values less the greatest of their lane.
struct BelowGreatest {
    values: Tensor,
    /// The greatest, or 0 where that is infinite.
    shift: Tensor,
    /// Of the result.
    dtype: DType,
}

impl BelowGreatest {
    fn of(math: Formula, a: &Tensor, over: Over) -> Result<Self> {
        let dtype = Reduction::Mean.result_dtype(a.dtype());
        let a = widen(a, dtype.computed_as());
        let greatest = match a.count() {
            0 => over.kept().reduce(Reduction::Sum, &a)?,
            _ => over.kept().reduce(Reduction::Max, &a)?,
        };
        let shift = math.select(&unary(Unary::IsInf, &greatest)?, 0.0, &greatest)?;
        Ok(Self {
            values: math.sub(&a, &shift)?,
            shift,
            dtype,
        })
    }

    fn log_of_sum(&self, over: Over) -> Result<Tensor> {
        let powers = unary(Unary::Exp, &self.values)?;
        unary(Unary::Log, &over.reduce(Reduction::Sum, &powers)?)
    }
}

/// `exp(a)` divided by its sum over the named axes, or else over all.
pub fn softmax(engine: &Engine, a: &Tensor, axes: Option<&[i64]>) -> Result<Tensor> {
    let (math, keepdims) = (Formula(engine), true);
    let over = Over { axes, keepdims };
    let shifted = BelowGreatest::of(math, a, over)?;
    let powers = unary(Unary::Exp, &shifted.values)?;
    let total = over.reduce(Reduction::Sum, &powers)?;
    // As in SciPy and PyTorch, nothing has a share beside an infinite value.
    let total = math.select(&unary(Unary::IsInf, &total)?, f64::NAN, &total)?;
    let shares = math.div(&powers, total)?;
    Ok(widen(&shares, shifted.dtype))
}

/// The logarithm of `softmax`, which stays accurate where that would be zero.
pub fn log_softmax(engine: &Engine, a: &Tensor, axes: Option<&[i64]>) -> Result<Tensor> {
    let (math, keepdims) = (Formula(engine), true);
    let over = Over { axes, keepdims };
    let shifted = BelowGreatest::of(math, a, over)?;
    let logarithms = math.sub(&shifted.values, shifted.log_of_sum(over)?)?;
    Ok(widen(&logarithms, shifted.dtype))
}

/// `log(sum(exp(a)))`.
pub fn logsumexp(engine: &Engine, a: &Tensor, over: Over) -> Result<Tensor> {
    let math = Formula(engine);
    let shifted = BelowGreatest::of(math, a, over)?;
    let logarithm = shifted.log_of_sum(over)?;
    let shift = shifted.shift.reshaped(logarithm.shape());
    Ok(widen(&math.add(logarithm, shift)?, shifted.dtype))
}
