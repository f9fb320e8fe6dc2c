//! NumPy's functions that are short formulas. Each rounds where NumPy's own formula does.

use super::cast::{cast, checked, widen};
use super::elementwise::{Binary, Comparison, Unary, unary};
use super::formula::Formula;
use super::generate::arange;
use super::number::Number;
use super::promote::{common_dtype, promoted};
use super::shape::on_axes;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Value;
use crate::graph::{Function, Tensor};
use crate::layout::{broadcast_shapes, check_shape, resolve_axis};

/// Applies a function of real values, which keeps their dtype, to each part of complex ones.
fn by_parts(a: &Tensor, change: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    if a.dtype().kind() != Kind::Complex {
        return change(a);
    }
    let [real, imaginary] = [Unary::Real, Unary::Imag].map(|part| change(&unary(part, a)?));
    Tensor::apply(Function::Pack, a.dtype(), &[real?, imaginary?])
}

/// `np.round`. `subject` begins the error for an integer that is rounded out of its dtype.
pub fn round(engine: &Engine, subject: &str, a: &Tensor, decimals: i64) -> Result<Tensor> {
    let math = Formula(engine);
    if decimals == 0 || (decimals > 0 && a.dtype().kind() <= Kind::Integer) {
        return unary(Unary::Round, a);
    }
    let scale = 10f64.powf(decimals.unsigned_abs() as f64);
    let (there, back) = match decimals > 0 {
        true => (Binary::Mul, Binary::Div),
        false => (Binary::Div, Binary::Mul),
    };
    let rounded = by_parts(a, &|part| {
        let whole = unary(Unary::Round, &math.binary(there, part, scale)?)?;
        math.binary(back, whole, scale)
    })?;
    Ok(checked(subject, &rounded, a.dtype()))
}

/// `np.nan_to_num`, with what stands for NaN, infinity and its negative. The last two default to
/// the ends of the dtype's range.
pub fn nan_to_num(
    engine: &Engine,
    a: &Tensor,
    [nan, high, low]: [Option<f64>; 3],
) -> Result<Tensor> {
    if a.dtype().kind() < Kind::Float {
        return Ok(a.clone());
    }
    let (math, greatest) = (Formula(engine), a.dtype().float_format().greatest());
    by_parts(a, &|part| {
        let is_high = math.compare(part, Comparison::Eq, f64::INFINITY)?;
        let is_low = math.compare(part, Comparison::Eq, f64::NEG_INFINITY)?;
        let result = math.select(&unary(Unary::IsNan, part)?, nan.unwrap_or(0.0), part)?;
        let result = math.select(&is_high, high.unwrap_or(greatest), result)?;
        math.select(&is_low, low.unwrap_or(-greatest), result)
    })
}

/// When two values count as close.
pub struct Closeness {
    pub relative: f64,
    pub absolute: f64,
    pub equal_nan: bool,
}

/// `np.isclose`.
pub fn is_close(engine: &Engine, a: &Value, b: &Value, closeness: Closeness) -> Result<Tensor> {
    let (math, relative, absolute) = (Formula(engine), closeness.relative, closeness.absolute);
    let is_finite = unary(Unary::IsFinite, &b.tensor)?;
    let inexact = widen(&b.tensor, b.tensor.dtype().promote_weak(Kind::Float));
    let (b, bound) = match inexact.as_constant().filter(|_| b.weak_kind().is_some()) {
        Some(scalar) => {
            let number = Number::from(scalar);
            let bound = Number::Float(absolute + relative * number.complex().norm());
            (number.weak(), bound.weak())
        }
        None => {
            let bound = math.add(absolute, math.mul(relative, unary(Unary::Abs, &inexact)?)?)?;
            (inexact.into(), bound.into())
        }
    };
    let gap = unary(Unary::Abs, &math.sub(a, &b)?)?;
    let within = math.compare(gap, Comparison::Le, bound)?;
    let within = math.binary(Binary::And, within, is_finite)?;
    let close = math.binary(Binary::Or, within, math.compare(a, Comparison::Eq, &b)?)?;
    if !closeness.equal_nan {
        return Ok(close);
    }
    let [left, right] = [a, &b].map(|side| unary(Unary::IsNan, &side.tensor));
    math.binary(Binary::Or, close, math.binary(Binary::And, left?, right?)?)
}

/// `log(exp(a) + exp(b))`, without overflow.
pub fn logaddexp(engine: &Engine, operands: [&Value; 2]) -> Result<Tensor> {
    let (math, dtype) = (Formula(engine), common_dtype(operands).inexact());
    let [a, b] = operands.map(|it| promoted(engine, it, dtype));
    let [a, b] = [a?, b?].map(|it| widen(&it, dtype.computed_as()));
    let greater = math.binary(Binary::Maximum, &a, &b)?;
    let gap = math.sub(math.binary(Binary::Minimum, &a, &b)?, &greater)?;
    // Equal infinities have no difference.
    let gap = math.select(&math.compare(&a, Comparison::Eq, &b)?, 0.0, gap)?;
    let excess = unary(Unary::Log1p, &unary(Unary::Exp, &gap)?)?;
    Ok(widen(&math.add(greater, excess)?, dtype))
}

/// `np.diff`, taken once.
pub fn differences(engine: &Engine, a: &Tensor, axis: i64) -> Result<Tensor> {
    let (math, axis) = (Formula(engine), resolve_axis(axis, a.rank())?);
    let len = a.shape()[axis];
    let later = a.narrowed(axis, len.min(1)..len);
    let earlier = a.narrowed(axis, 0..len.saturating_sub(1));
    match a.dtype() {
        DType::Bool => math.compare(later, Comparison::Ne, earlier),
        _ => math.sub(later, earlier),
    }
}

/// The `int64` numbers below `len`.
pub fn positions(len: usize) -> Result<Tensor> {
    let len = Scalar::UInt(len as u64);
    arange([Scalar::Int(0), len, Scalar::Int(1)], Some(DType::I64))
}

/// `np.linspace`. An integer dtype takes the floor, and `subject` begins the error if that does not
/// fit.
pub fn linspace(
    engine: &Engine,
    subject: &str,
    [start, stop]: [&Value; 2],
    (len, has_endpoint): (usize, bool),
    dtype: Option<DType>,
) -> Result<Tensor> {
    let math = Formula(engine);
    let computed = common_dtype([start, stop]).promote_weak(Kind::Float);
    let start = promoted(engine, start, computed)?;
    let stop = promoted(engine, stop, computed)?;
    let rank = broadcast_shapes(start.shape(), stop.shape())?.len() + 1;
    check_shape(&vec![1; rank])?;
    let numbers = on_axes(&positions(len)?, &[0], rank);
    let steps = len.saturating_sub(has_endpoint.into()) as i64;
    let step = math.div(math.sub(&stop, &start)?, steps.max(1))?;
    let mut values = math.add(math.mul(widen(&numbers, computed), step)?, &start)?;
    if has_endpoint && len > 1 {
        let is_last = math.compare(&numbers, Comparison::Eq, steps)?;
        values = math.select(&is_last, &stop, values)?;
    }
    let dtype = dtype.unwrap_or(computed);
    if dtype.kind() == Kind::Integer {
        values = unary(Unary::Floor, &values)?;
    }
    cast(subject, &values, dtype, false)
}

/// Whether each place of a matrix lies on a diagonal, which is positive above the main one.
pub fn on_diagonal(engine: &Engine, [rows, columns]: [usize; 2], diagonal: i64) -> Result<Tensor> {
    let math = Formula(engine);
    let wanted = math.add(positions(rows)?.reshaped(&[rows, 1]), diagonal)?;
    math.compare(wanted, Comparison::Eq, positions(columns)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Budget;

    #[test]
    fn the_parts_of_a_complex_value_are_rounded_apart() {
        let engine = Engine::new(Budget::new(1 << 20, 1), std::env::temp_dir(), true);
        for dtype in [DType::C64, DType::C128] {
            let value = Tensor::scalar(dtype, Scalar::Complex(1.23, f64::INFINITY));
            let rounded = round(&engine, "round", &value, 1).unwrap();
            assert_eq!(rounded.scalars(&engine).unwrap()[0].text(dtype), "1.2+infj");
        }
    }
}
