//! Reductions that are made of the primitive ones: variances, norms, weighted means, and the forms
//! that skip NaN. Like the primitives, they work in `float64` and round once.

use super::cast::{unless_marked, widen};
use super::elementwise::{Binary, Comparison, Unary, unary};
use super::formula::Formula;
use super::join::{Join, join};
use super::product::matmul;
use super::reduce::{Nans, Reduction, reduce};
use super::shape::{diagonal, on_axes};
use super::view::{axes_or_all, squeeze, transpose};
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::resolve_axes;
use crate::phrases::listed;

/// The axes that a reduction runs over.
#[derive(Debug, Clone, Copy)]
pub struct Over<'a> {
    /// `None` for all.
    pub axes: Option<&'a [i64]>,
    pub keepdims: bool,
}

impl Over<'_> {
    /// A primitive reduction of `a` over these axes.
    pub fn reduce(self, op: Reduction, a: &Tensor) -> Result<Tensor> {
        reduce(op, a, self.axes, self.keepdims)
    }

    /// The same axes, for a result that broadcasts against the input.
    pub fn kept(self) -> Self {
        Self {
            keepdims: true,
            ..self
        }
    }

    /// How many values go into each result.
    fn lane_len(self, a: &Tensor) -> Result<usize> {
        let axes = axes_or_all(self.axes, a.rank())?;
        Ok(axes.iter().map(|&axis| a.shape()[axis]).product())
    }
}

/// In `float64` or `complex128`.
fn in_double(a: &Tensor) -> Tensor {
    widen(a, a.dtype().promote(DType::F64))
}

/// The squares of the magnitudes, in `float64`.
fn squares(math: Formula, a: &Tensor) -> Result<Tensor> {
    let square = |part: Unary| {
        let part = unary(part, &in_double(a))?;
        math.mul(&part, &part)
    };
    match a.dtype().kind() {
        Kind::Complex => math.add(square(Unary::Real)?, square(Unary::Imag)?),
        _ => square(Unary::Real),
    }
}

/// How many values are not NaN.
fn count_present(a: &Tensor, over: Over) -> Result<Tensor> {
    let present = unary(Unary::Invert, &unary(Unary::IsNan, a)?)?;
    over.reduce(Reduction::Sum, &present)
}

/// `a` with `value` in place of each NaN.
pub fn without_nans(engine: &Engine, a: &Tensor, value: f64) -> Result<Tensor> {
    match a.dtype().kind() {
        Kind::Bool | Kind::Integer => Ok(a.clone()),
        _ => Formula(engine).select(&unary(Unary::IsNan, a)?, value, a),
    }
}

/// `np.sum` and its like, or `np.nansum` and its like. `subject` begins the error for a position
/// among nothing but NaN.
pub fn summarise(
    engine: &Engine,
    subject: &str,
    (op, nans): (Reduction, Nans),
    a: &Tensor,
    over: Over,
) -> Result<Tensor> {
    if nans == Nans::Propagate || a.dtype().kind() < Kind::Float {
        return over.reduce(op, a);
    }
    if let Some(skipping) = op
        .skipping_nan()
        .filter(|_| a.dtype().kind() == Kind::Float)
    {
        return over.reduce(skipping, a);
    }
    let math = Formula(engine);
    let with_nans_as = |value: f64| over.reduce(op, &without_nans(engine, a, value)?);
    let unless_all_nan = |result: Tensor| {
        let all_nan = over.reduce(Reduction::All, &unary(Unary::IsNan, a)?)?;
        math.select(&all_nan, f64::NAN, result)
    };
    let position = |beyond: f64| {
        let found = unless_all_nan(widen(&with_nans_as(beyond)?, DType::F64))?;
        let problem = format!(
            "{subject}: all the values to choose from are NaN; \
             fill the gaps first, as eval 'where(isnan(x), {beyond}, x)' does"
        );
        Ok(unless_marked(&problem, &found, DType::I64))
    };
    match op {
        Reduction::Sum | Reduction::Any => with_nans_as(0.0),
        Reduction::Prod | Reduction::All => with_nans_as(1.0),
        Reduction::ArgMin => position(f64::INFINITY),
        Reduction::ArgMax => position(f64::NEG_INFINITY),
        Reduction::Mean => Ok(widen(&mean_of_present(engine, a, over)?, a.dtype())),
        Reduction::Std | Reduction::Var => spread(engine, (op, nans), a, over, 0.0),
        _ => over.reduce(op, a),
    }
}

fn mean_of_present(engine: &Engine, a: &Tensor, over: Over) -> Result<Tensor> {
    let total = over.reduce(Reduction::Sum, &in_double(&without_nans(engine, a, 0.0)?))?;
    Formula(engine).div(total, count_present(a, over)?)
}

/// The variance for `Var` and the standard deviation for `Std`, dividing by `n - ddof`.
pub fn spread(
    engine: &Engine,
    (op, nans): (Reduction, Nans),
    a: &Tensor,
    over: Over,
    ddof: f64,
) -> Result<Tensor> {
    let math = Formula(engine);
    let variance = if nans == Nans::Skip && a.dtype().kind() == Kind::Float {
        if let Some(skipping) = op.skipping_nan().filter(|_| ddof == 0.0) {
            return over.reduce(skipping, a);
        }
        let count = count_present(a, over)?;
        let total = math.mul(over.reduce(Reduction::NanVar, &in_double(a))?, &count)?;
        let freedom = math.sub(count, ddof)?;
        let has_freedom = math.compare(&freedom, Comparison::Gt, 0.0)?;
        math.select(&has_freedom, math.div(total, &freedom)?, f64::NAN)?
    } else if nans == Nans::Skip && a.dtype().kind() == Kind::Complex {
        let centred = math.sub(a, mean_of_present(engine, a, over.kept())?)?;
        let squares = math.select(&unary(Unary::IsNan, a)?, 0.0, squares(math, &centred)?)?;
        let freedom = math.sub(count_present(a, over)?, ddof)?;
        let variance = math.div(over.reduce(Reduction::Sum, &squares)?, &freedom)?;
        let has_freedom = math.compare(&freedom, Comparison::Gt, 0.0)?;
        math.select(&has_freedom, variance, f64::NAN)?
    } else if ddof == 0.0 {
        return over.reduce(op, a);
    } else {
        let len = over.lane_len(a)? as f64;
        let total = math.mul(over.reduce(Reduction::Var, &in_double(a))?, len)?;
        math.div(total, (len - ddof).max(0.0))?
    };
    let result = match op {
        Reduction::Std => unary(Unary::Sqrt, &variance)?,
        _ => variance,
    };
    Ok(widen(&result, op.result_dtype(a.dtype())))
}

/// `np.average` with weights, which are read at once: their sum must not be zero.
pub fn average(engine: &Engine, a: &Tensor, weights: &Tensor, over: Over) -> Result<Tensor> {
    let math = Formula(engine);
    let dtype = match a.dtype().promote(weights.dtype()) {
        common if a.dtype().kind() < Kind::Float => common.promote(DType::F64),
        common => common,
    };
    let mut weights = weights.clone();
    if weights.shape() != a.shape() {
        let axes = resolve_axes(over.axes.unwrap_or_default(), a.rank())?;
        let lengths = Vec::from_iter(axes.iter().map(|&axis| a.shape()[axis]));
        if over.axes.is_none() || weights.shape() != lengths {
            let (own, theirs) = (listed(weights.shape()), listed(a.shape()));
            fail!("weights of shape {own} need the shape {theirs}, or that of the named axes");
        }
        weights = on_axes(&weights, &axes, a.rank());
    }
    let weights = in_double(&weights);
    let scale = over.reduce(Reduction::Sum, &weights)?;
    let has_scale = reduce(Reduction::All, &scale, None, false)?;
    if has_scale.scalars(engine)?[0].real() == 0.0 {
        fail!("the weights add up to zero");
    }
    let total = over.reduce(Reduction::Sum, &math.mul(a, &weights)?)?;
    Ok(widen(&math.div(total, scale)?, dtype))
}

/// `np.linalg.norm`. Without an `order`, the root of the sum of squares.
pub fn norm(engine: &Engine, a: &Tensor, order: Option<f64>, over: Over) -> Result<Tensor> {
    let (math, axes) = (Formula(engine), axes_or_all(over.axes, a.rank())?);
    let dtype = Reduction::Std.result_dtype(a.dtype());
    let sum = |terms: &Tensor| over.reduce(Reduction::Sum, terms);
    let sizes = unary(Unary::Abs, &in_double(a))?;
    let extreme = |sign: f64| match sign > 0.0 {
        true => Reduction::Max,
        false => Reduction::Min,
    };
    let result = match (order, &axes[..]) {
        (None, _) | (Some(2.0), [_]) => unary(Unary::Sqrt, &sum(&squares(math, a)?)?)?,
        (Some(0.0), [_]) => sum(&widen(a, DType::Bool))?,
        (Some(1.0), [_]) => sum(&sizes)?,
        (Some(order), [_]) if order.is_infinite() => over.reduce(extreme(order), &sizes)?,
        (Some(order), [_]) => {
            let total = sum(&math.binary(Binary::Power, &sizes, order)?)?;
            math.binary(Binary::Power, total, order.recip())?
        }
        (Some(order), &[rows, columns]) if order.abs() == 1.0 || order.is_infinite() => {
            let summed = if order.is_infinite() { columns } else { rows };
            let sums = reduce(Reduction::Sum, &sizes, Some(&[summed as i64]), true)?;
            over.reduce(extreme(order), &sums)?
        }
        (Some(order), _) => fail!(
            Unsupported,
            "there is no norm of order {order} over {} axes; name one axis, or flatten the array",
            axes.len()
        ),
    };
    Ok(widen(&result, dtype))
}

/// The products of the centred rows of some matrices, each with each.
fn co_moments(engine: &Engine, variables: &[Tensor]) -> Result<Tensor> {
    let rows = variables.iter().map(|a| in_double(a).into()).collect();
    let rows = join(engine, Join::Concat, rows, 0)?;
    let means = reduce(Reduction::Mean, &rows, Some(&[1]), true)?;
    let centred = Formula(engine).sub(&rows, means)?;
    matmul(&centred, &transpose(&unary(Unary::Conj, &centred)?))
}

/// `np.cov`, of matrices with a row of observations for each variable.
pub fn covariance(engine: &Engine, variables: &[Tensor], ddof: f64) -> Result<Tensor> {
    let freedom = (variables[0].shape()[1] as f64 - ddof).max(0.0);
    let scaled = Formula(engine).mul(co_moments(engine, variables)?, freedom.recip())?;
    squeeze(&scaled, None)
}

/// `np.corrcoef`, of matrices with a row of observations for each variable.
pub fn correlation(engine: &Engine, variables: &[Tensor]) -> Result<Tensor> {
    let (math, moments) = (Formula(engine), co_moments(engine, variables)?);
    let lengths = unary(Unary::Real, &diagonal(&moments, 0, [0, 1])?)?;
    let lengths = unary(Unary::Sqrt, &lengths)?;
    let mut cosines = math.div(math.div(&moments, on_axes(&lengths, &[0], 2))?, &lengths)?;
    if cosines.dtype().kind() == Kind::Float {
        let capped = math.binary(Binary::Minimum, cosines, 1.0)?;
        cosines = math.binary(Binary::Maximum, capped, -1.0)?;
    }
    squeeze(&cosines, None)
}
