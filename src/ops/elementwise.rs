//! Arithmetic, comparisons and the other commands that work on one element at a time.

use super::cast::widen;
use super::promote::{common_dtype, promoted};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Error, Result, error};
use crate::exec::Value;
use crate::graph::{Function, Tensor};
use crate::kernel::arithmetic;
pub use crate::kernel::arithmetic::{Binary, Comparison, Unary};

/// Why a dtype has no loop for some operation.
pub(super) fn undefined(dtype: DType) -> Error {
    match dtype.kind() {
        Kind::Complex => error!("{dtype} values have no order; 'abs' gives their magnitudes"),
        _ => error!("this is not defined for {dtype}; cast to an integer dtype first"),
    }
}

/// Applies a function to arguments that are already promoted, and rounds its result to `dtype`.
fn apply(function: Function, arguments: &[Tensor], dtype: DType) -> Result<Tensor> {
    let for_computing = |a: &Tensor| widen(a, a.dtype().computed_as());
    let arguments: Vec<_> = arguments.iter().map(for_computing).collect();
    Ok(widen(
        &Tensor::apply(function, dtype.computed_as(), &arguments)?,
        dtype,
    ))
}

fn binary_in(engine: &Engine, op: Binary, a: &Value, b: &Value, dtype: DType) -> Result<Tensor> {
    arithmetic::binary(op, dtype.computed_as()).ok_or_else(|| undefined(dtype))?;
    let arguments = [promoted(engine, a, dtype)?, promoted(engine, b, dtype)?];
    apply(Function::Binary(op), &arguments, dtype)
}

pub fn binary(engine: &Engine, op: Binary, a: &Value, b: &Value) -> Result<Tensor> {
    let common = common_dtype([a, b]);
    binary_in(
        engine,
        op,
        a,
        b,
        if op == Binary::Div && common.kind() < Kind::Float {
            DType::F64
        } else {
            common
        },
    )
}

pub fn compare(engine: &Engine, op: Comparison, a: &Value, b: &Value) -> Result<Tensor> {
    let common = common_dtype([a, b]);
    let is_whole =
        |value: &Value| value.weak_kind().unwrap_or(value.tensor.dtype().kind()) <= Kind::Integer;
    let inputs = match (promoted(engine, a, common), promoted(engine, b, common)) {
        (Ok(left), Ok(right)) if common.kind() <= Kind::Integer => [left, right],
        _ if is_whole(a) && is_whole(b) => exact_integers(engine, &a.tensor, &b.tensor)?,
        (left, right) => [left?, right?],
    };
    let [left, right] = inputs.each_ref().map(|input| input.dtype().computed_as());
    arithmetic::comparison(op, left, right).ok_or_else(|| undefined(common))?;
    apply(Function::Compare(op), &inputs, DType::Bool)
}

/// Integers compare exactly even when no dtype holds both.
fn exact_integers(engine: &Engine, a: &Tensor, b: &Tensor) -> Result<[Tensor; 2]> {
    let beyond_64_bits = [a, b].iter().any(|side| side.dtype().kind() == Kind::Float);
    let widened = |side: &Tensor| -> Result<Tensor> {
        Ok(match side.dtype().kind() {
            // Such a number may round onto the largest integer. Doubled, it is clear of them all.
            Kind::Float if side.rank() == 0 => {
                let doubled = 2.0 * side.scalars(engine)?[0].real();
                Tensor::scalar(DType::F64, Scalar::Float(doubled))
            }
            _ if beyond_64_bits => widen(side, DType::F64),
            _ => widen(side, side.dtype().accumulated()),
        })
    };
    Ok([widened(a)?, widened(b)?])
}

pub fn unary(op: Unary, a: &Tensor) -> Result<Tensor> {
    let dtype = match op {
        Unary::Sqrt | Unary::Exp | Unary::Log => a.dtype().inexact(),
        Unary::Round if a.dtype() == DType::Bool => a.dtype().inexact(),
        _ => a.dtype(),
    };
    let result = match op {
        Unary::IsNan | Unary::IsFinite => DType::Bool,
        Unary::Abs => dtype.component(),
        _ => dtype,
    };
    arithmetic::unary(op, dtype.computed_as()).ok_or_else(|| undefined(dtype))?;
    apply(
        Function::Unary(op),
        &[widen(a, dtype.computed_as())],
        result,
    )
}

pub fn clip(engine: &Engine, a: &Value, min: &Value, max: &Value) -> Result<Tensor> {
    let dtype = common_dtype([a, min, max]);
    let mut clipped = Value::from(promoted(engine, a, dtype)?);
    // A tie goes to the second argument. NumPy gives it to a bound that is an array, and otherwise
    // to the value, which shows in the sign of a zero.
    let keeps_ties = dtype.width() == 2 || [min, max].iter().all(|it| it.tensor.count() == 1);
    for (op, bound) in [(Binary::Maximum, min), (Binary::Minimum, max)] {
        // As in NumPy, an integer bound beyond the dtype's own limit is no bound.
        if dtype.kind() == Kind::Integer && bound.weak_kind().is_some() && bound.tensor.rank() == 0
        {
            let (value, (least, most)) = (bound.tensor.scalars(engine)?[0], dtype.bounds());
            let whole = value
                .integer()
                .unwrap_or(2 * (value.real() as i128).clamp(-1 << 100, 1 << 100));
            if if op == Binary::Maximum {
                whole < least
            } else {
                whole > most
            } {
                continue;
            }
        }
        let [first, second] = if keeps_ties {
            [bound, &clipped]
        } else {
            [&clipped, bound]
        };
        clipped = binary_in(engine, op, first, second, dtype)?.into();
    }
    Ok(clipped.tensor)
}

/// `a` where `mask` is not zero, and `other` elsewhere.
pub fn choose(engine: &Engine, a: &Value, mask: &Tensor, other: &Value) -> Result<Tensor> {
    let dtype = common_dtype([a, other]);
    let (kept, other) = (promoted(engine, a, dtype)?, promoted(engine, other, dtype)?);
    Tensor::apply(
        Function::Select,
        dtype,
        &[widen(mask, DType::Bool), kept, other],
    )
}
