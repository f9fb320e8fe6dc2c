//! Python's arithmetic on its own numbers, whose results stay weak. Integers have 128 bits.

use std::cmp::Ordering;

use num_complex::Complex64;

use crate::dtype::Kind;
use crate::error::{Error, Result, error, fail};
use crate::kernel::arithmetic::FloorDivision;
use crate::ops::elementwise::{Binary, Comparison};
use crate::ops::number::Number;

fn too_large() -> Error {
    error!(Limit, "this integer is beyond 128 bits; use a float")
}

/// Python's `a op b`. A division by zero, and an integer beyond 128 bits, are errors.
pub fn binary(op: Binary, a: Number, b: Number) -> Result<Number> {
    let divides = match op {
        Binary::Div | Binary::FloorDiv | Binary::Mod => !b.is_true(),
        Binary::Power => !a.is_true() && b.complex().re < 0.0,
        _ => false,
    };
    if divides {
        fail!("division by zero");
    }
    let result = match (a.integer(), b.integer()) {
        (Some(left), Some(right)) => of_integers(op, left, right)?,
        _ => None,
    };
    let (left, right) = (a.complex(), b.complex());
    let kind = a.kind().max(b.kind());
    let is_bitwise = matches!(op, Binary::And | Binary::Or | Binary::Xor);
    let is_root_of_negative = op == Binary::Power && left.re < 0.0 && right.re.fract().abs() > 0.0;
    let result = match result {
        Some(whole) if kind == Kind::Bool && is_bitwise => Some(Number::Bool(whole != 0)),
        Some(whole) => Some(Number::Int(whole)),
        None if kind == Kind::Complex || is_root_of_negative => {
            of_complex(op, left, right).map(Number::Complex)
        }
        None => of_floats(op, left.re, right.re).map(Number::Float),
    };
    let overflows = matches!(result, Some(Number::Float(real)) if real.is_infinite());
    if op == Binary::Power && overflows && left.is_finite() && right.is_finite() {
        fail!("{a} ** {b} is too large for a float");
    }
    result.ok_or_else(|| error!("this operator is not defined for {a} and {b}"))
}

/// `None` where the result is a float.
fn of_integers(op: Binary, a: i128, b: i128) -> Result<Option<i128>> {
    let rounds_down = |rest: i128| rest != 0 && (rest < 0) != (b < 0);
    let result = match op {
        Binary::Add => a.checked_add(b),
        Binary::Sub => a.checked_sub(b),
        Binary::Mul => a.checked_mul(b),
        Binary::FloorDiv => a.checked_div(b).map(|q| q - i128::from(rounds_down(a % b))),
        Binary::Mod => a
            .checked_rem(b)
            .map(|rest| if rounds_down(rest) { rest + b } else { rest }),
        // Only the parity of a huge exponent matters to these.
        Binary::Power if b > 0 && a.unsigned_abs() <= 1 => Some(a.pow(2 - (b % 2) as u32)),
        Binary::Power if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
        Binary::LeftShift | Binary::RightShift if b < 0 => fail!("a shift by {b} is negative"),
        Binary::LeftShift if a == 0 => Some(0),
        Binary::LeftShift => 2i128
            .checked_pow(b.min(128) as u32)
            .and_then(|factor| a.checked_mul(factor)),
        Binary::RightShift => Some(a >> b.min(127)),
        _ => return Ok(None),
    };
    result.map(Some).ok_or_else(too_large)
}

fn of_floats(op: Binary, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::FloorDiv => a.divide_slowly(b).0,
        Binary::Mod => a.divide_slowly(b).1,
        Binary::Power => a.powf(b),
        _ => return None,
    })
}

fn of_complex(op: Binary, a: Complex64, b: Complex64) -> Option<Complex64> {
    /// Python multiplies out the powers up to this one.
    const MOST_FACTORS: f64 = 100.0;
    let is_small_whole = b.im == 0.0 && b.re.fract() == 0.0 && b.re.abs() <= MOST_FACTORS;
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a.fdiv(b),
        Binary::Power if is_small_whole => a.powi(b.re as i32),
        Binary::Power => a.powc(b),
        _ => return None,
    })
}

/// Python's `-number`, in which a bool counts as an integer.
pub fn negated(number: Number) -> Result<Number> {
    Ok(match (number, number.integer()) {
        (_, Some(whole)) => Number::Int(whole.checked_neg().ok_or_else(too_large)?),
        (Number::Complex(complex), _) => Number::Complex(-complex),
        (real, _) => Number::Float(-real.complex().re),
    })
}

/// Python's comparison, which is exact between an integer and a float. Complex numbers have only `==`
/// and `!=`.
pub fn compare(op: Comparison, a: Number, b: Number) -> Result<bool> {
    let (left, right) = (a.complex(), b.complex());
    let order = match (a.integer(), b.integer()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        // An integer may round onto a float that it does not equal.
        (whole, other) if a.kind().max(b.kind()) < Kind::Complex => {
            let exactly = || {
                whole
                    .unwrap_or(left.re as i128)
                    .cmp(&other.unwrap_or(right.re as i128))
            };
            left.re
                .partial_cmp(&right.re)
                .map(|order| order.then_with(exactly))
        }
        _ if matches!(op, Comparison::Eq | Comparison::Ne) => {
            (left == right).then_some(Ordering::Equal)
        }
        _ => fail!("complex numbers have no order"),
    };
    Ok(satisfies(op, order))
}

/// Whether a comparison holds of two values that have this order, or none.
pub fn satisfies(op: Comparison, order: Option<Ordering>) -> bool {
    match op {
        Comparison::Eq => order.is_some_and(Ordering::is_eq),
        Comparison::Ne => order.is_none_or(Ordering::is_ne),
        Comparison::Lt => order.is_some_and(Ordering::is_lt),
        Comparison::Le => order.is_some_and(Ordering::is_le),
        Comparison::Gt => order.is_some_and(Ordering::is_gt),
        Comparison::Ge => order.is_some_and(Ordering::is_ge),
    }
}
