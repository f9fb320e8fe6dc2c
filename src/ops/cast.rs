//! Changing the dtype.

use crate::dtype::{DType, Kind, Scalar};
use crate::error::{Result, fail};
use crate::graph::{CastCheck, Function, Tensor};
use crate::kernel::arithmetic::{Binary, Unary};
use crate::kernel::cast::goes_through_f32;

/// The `cast` command. `subject` begins its messages about values that do not fit.
pub fn cast(subject: &str, a: &Tensor, to: DType, saturate: bool) -> Result<Tensor> {
    if a.dtype().kind() == Kind::Complex && to.kind() != Kind::Complex {
        let from = a.dtype();
        fail!("{from} cannot become {to}, which has no imaginary part; 'abs' gives the magnitude");
    }
    Ok(match to.kind() {
        Kind::Integer if saturate => widen(a, to),
        Kind::Float if saturate => saturated(a, to)?,
        Kind::Complex if saturate && to == DType::C64 => {
            let whole = widen(a, a.dtype().promote(to));
            let part = |which| {
                let part = whole.mapped(Function::Unary(which), whole.dtype().component());
                saturated(&part, to.component())
            };
            Tensor::apply(
                Function::Pack,
                to,
                &[part(Unary::Real)?, part(Unary::Imag)?],
            )?
        }
        _ => checked(subject, a, to),
    })
}

/// Casts to a float dtype, whose greatest value stands in for any finite one beyond it. NaN stays,
/// and so does infinity if the dtype has it.
fn saturated(a: &Tensor, to: DType) -> Result<Tensor> {
    let (from, format) = (a.dtype(), to.float_format());
    let reach = match from.kind() {
        Kind::Float if !format.has_infinity => f64::INFINITY,
        Kind::Float => from.float_format().greatest(),
        Kind::Integer => from.bounds().1 as f64,
        _ => 1.0,
    };
    if reach <= format.greatest() {
        return Ok(widen(a, to));
    }
    let dtype = from.inexact().computed_as();
    let limit = |a, op, bound| {
        let bound = Tensor::scalar(dtype, Scalar::Float(bound));
        Tensor::apply(Function::Binary(op), dtype, &[a, bound])
    };
    let wide = widen(a, dtype);
    let below = limit(wide.clone(), Binary::Minimum, format.greatest())?;
    let mut clamped = limit(below, Binary::Maximum, -format.greatest())?;
    if format.has_infinity {
        let is_finite = wide.mapped(Function::Unary(Unary::IsFinite), DType::Bool);
        clamped = Tensor::apply(Function::Select, dtype, &[is_finite, clamped, wide])?;
    }
    Ok(widen(&clamped, to))
}

/// A cast without a check, for conversions that cannot overflow, or where NumPy says nothing either.
/// Integers clamp, and floats become infinite.
pub fn widen(a: &Tensor, to: DType) -> Tensor {
    // A number stays one, so that a program holds it rather than reading it for each element.
    match a.as_constant() {
        Some(value) if a.rank() == 0 && !value.is_nan() => Tensor::scalar(to, value),
        _ => convert(a, to, None),
    }
}

/// Totals that were added up in a wider dtype, cast to `dtype`. Integers wrap, as they would have on the
/// way.
pub(super) fn wrapped(totals: &Tensor, dtype: DType) -> Result<Tensor> {
    if dtype.kind() != Kind::Integer || totals.dtype() == dtype {
        return Ok(widen(totals, dtype));
    }
    let lowest_piece = Tensor::scalar(DType::U8, Scalar::Int(0));
    Tensor::apply(Function::Unpack, dtype, &[totals.clone(), lowest_piece])
}

/// A cast that is checked as it is computed. A value that does not fit is an error for an integer dtype,
/// and a note for a float; `subject` begins either.
pub fn checked(subject: &str, a: &Tensor, to: DType) -> Tensor {
    let check = CastCheck {
        subject: subject.into(),
        original: Some(a.dtype()),
    };
    convert(a, to, Some(check))
}

/// A cast to an integer dtype that fails with `problem` if any float is NaN.
pub fn unless_marked(problem: &str, a: &Tensor, to: DType) -> Tensor {
    convert(
        a,
        to,
        Some(CastCheck {
            subject: problem.into(),
            original: None,
        }),
    )
}

fn convert(a: &Tensor, to: DType, check: Option<CastCheck>) -> Tensor {
    match a.dtype() {
        from if from == to => a.clone(),
        from if goes_through_f32(from, to) => {
            widen(a, DType::F32).mapped(Function::Cast(check), to)
        }
        _ => a.mapped(Function::Cast(check), to),
    }
}
