//! Arithmetic, comparisons and the other commands that work on one element at a time.
//!
//! Each chooses its dtypes as NumPy 2 does, converts its operands, and applies a function for which
//! `kernel::arithmetic` has a loop. 16-bit floats are computed in `float32` and rounded.

mod power;
mod reinterpret;
#[cfg(test)]
mod tests;

pub use reinterpret::reinterpret;

use super::cast::widen;
use super::promote::{common_dtype, promoted};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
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

/// Why a dtype has no loop for an operation that has nothing to do with order.
fn unsupported(function: &Function, dtype: DType) -> Error {
    let name = function.name();
    match dtype.kind() {
        Kind::Bool => undefined(dtype),
        Kind::Complex => error!("'{name}' is not defined for {dtype}; take the real part first"),
        _ => error!(
            "'{name}' works on bits, and is not defined for {dtype}; cast to an integer dtype first"
        ),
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
    arithmetic::binary(op, dtype.computed_as()).ok_or_else(|| match op {
        Binary::Minimum | Binary::Maximum | Binary::Fmin | Binary::Fmax => undefined(dtype),
        _ => unsupported(&Function::Binary(op), dtype),
    })?;
    let arguments = [promoted(engine, a, dtype)?, promoted(engine, b, dtype)?];
    apply(Function::Binary(op), &arguments, dtype)
}

/// A function of each pair of elements, after broadcasting. `Power` is Python's `**`.
pub fn binary(engine: &Engine, op: Binary, a: &Value, b: &Value) -> Result<Tensor> {
    use Binary::*;
    let common = common_dtype([a, b]);
    let dtype = match op {
        Power => return raise(engine, a, b),
        Div if common.kind() < Kind::Float => DType::F64,
        FloorDiv | Mod | LeftShift | RightShift if common == DType::Bool => DType::I8,
        // Each array finds its own float: int8 and uint8 meet in float16, though not in int8.
        Arctan2 | Hypot if a.weak_kind().is_none() && b.weak_kind().is_none() => a
            .tensor
            .dtype()
            .inexact()
            .promote(b.tensor.dtype().inexact()),
        Arctan2 | Hypot => common.inexact(),
        And | Or | Xor | LeftShift | RightShift if common.kind() == Kind::Float => {
            let [left, right] = [a, b].map(|side| side.tensor.dtype());
            if left.kind() == Kind::Integer && right.kind() == Kind::Integer {
                fail!("no integer dtype holds both {left} and {right}; cast one of the two first");
            }
            common
        }
        _ => common,
    };
    binary_in(engine, op, a, b, dtype)
}

fn raise(engine: &Engine, base: &Value, exponent: &Value) -> Result<Tensor> {
    let is_weak = exponent.weak_kind().is_some();
    let is_number =
        exponent.tensor.rank() == 0 && (is_weak || exponent.tensor.as_constant().is_some());
    let is_python_two = || -> Result<bool> {
        Ok(is_number && is_weak && exponent.tensor.scalars(engine)?[0].integer() == Some(2))
    };
    let dtype = match common_dtype([base, exponent]) {
        DType::Bool => DType::I8,
        // NumPy turns `** 2` into `square`, which takes bool to int8.
        _ if base.tensor.dtype() == DType::Bool
            && base.weak_kind().is_none()
            && is_python_two()? =>
        {
            DType::I8
        }
        common => common,
    };
    let base = widen(&promoted(engine, base, dtype)?, dtype.computed_as());
    let exponent = promoted(engine, exponent, dtype)?;
    let power = if is_number {
        power::of_number(&base, exponent.scalars(engine)?[0])
    } else {
        power::of_tensors(&base, &widen(&exponent, dtype.computed_as()))
    };
    Ok(widen(&power?, dtype))
}

/// Compares each pair of elements, after broadcasting.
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

/// A function of each element.
pub fn unary(op: Unary, a: &Tensor) -> Result<Tensor> {
    use Unary::*;
    let own = a.dtype();
    let (is_whole, is_real) = (own.kind() <= Kind::Integer, own.kind() <= Kind::Float);
    let dtype = match op {
        Round if own == DType::Bool => return Ok(widen(a, own.inexact())),
        Conj if own == DType::Bool => return Ok(widen(a, DType::I8)),
        Abs if own == DType::Bool || own.is_unsigned() => return Ok(a.clone()),
        Round | Floor | Ceil | Trunc if is_whole => return Ok(a.clone()),
        Conj | Real if is_real => return Ok(a.clone()),
        Imag if is_real => return Tensor::scalar(own, Scalar::Int(0)).broadcast(a.shape()),
        // SciPy has no narrower loop than float32, and takes that only for float32 itself.
        Erf | Expit if is_real && own != DType::F32 => DType::F64,
        _ if op.is_inexact() => own.inexact(),
        _ => own,
    };
    let result = match op {
        IsNan | IsInf | IsFinite => DType::Bool,
        Abs | Real | Imag => dtype.component(),
        _ => dtype,
    };
    let (function, computed) = (Function::Unary(op), dtype.computed_as());
    arithmetic::unary(op, computed).ok_or_else(|| unsupported(&function, dtype))?;
    apply(function, &[widen(a, computed)], result)
}

/// `np.clip`: each value, but no less than `min` and then no more than `max`.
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
