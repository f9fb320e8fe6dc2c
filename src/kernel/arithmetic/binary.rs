//! The table of functions of two elements.

use std::convert::identity;

use super::division::FloorDivision;
use super::loops::{Loop, canonical, entry, heavy, light, patched, scalar};
use super::ring::{Ring, is_nan};
use crate::dtype::{DType, Element, Kind};
use crate::kernel::{complex, math};

/// The functions of two elements. Each does what its namesake in NumPy does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Mod,
    /// The loops for integers read the exponent as unsigned.
    Power,
    Minimum,
    Maximum,
    Fmin,
    Fmax,
    And,
    Or,
    Xor,
    LeftShift,
    RightShift,
    Arctan2,
    Hypot,
}

impl Binary {
    /// How many plain loops over the same values it takes the time of, roughly.
    pub fn relative_cost(self, dtype: DType) -> f64 {
        match (self, dtype.kind()) {
            (Self::Power, Kind::Complex) => 600.0,
            (Self::Div, Kind::Complex) => 10.0,
            (Self::Power, Kind::Float) => 30.0,
            (Self::Power, _) => 300.0 / dtype.width() as f64,
            (Self::FloorDiv | Self::Mod | Self::Arctan2 | Self::Hypot, _) => 8.0,
            (Self::Div, _) => 2.0,
            _ => 1.0,
        }
    }
}

/// The loop of a function whose inputs and result all have `dtype`. `None` if the dtype lacks the
/// function.
pub fn binary(op: Binary, dtype: DType) -> Option<Loop> {
    macro_rules! bitwise {
        ($op:tt) => {
            // Bytes are independent, so one loop serves every width.
            entry!(DType::U8, T: [u8], light, |a: T, b: T| a $op b)
                .filter(|_| dtype.kind() <= Kind::Integer)
        };
    }
    macro_rules! floor_division {
        ($group:ident, $part:tt, $finish:expr) => {
            entry!(dtype, T: $group, patched,
                |a: T, b: T| $finish(a.divide_quickly(b).$part),
                |a: T, b: T| a.is_hard(b),
                |a: T, b: T| $finish(a.divide_slowly(b).$part))
        };
    }
    match op {
        Binary::Add => entry!(dtype, T: numbers, light, |a: T, b: T| a.plus(b)),
        Binary::Mul => entry!(dtype, T: numbers, light, |a: T, b: T| a.times(b)),
        Binary::Sub => entry!(dtype, T: integers, light, |a: T, b: T| a.wrapping_sub(b))
            .or(entry!(dtype, T: inexact, light, |a: T, b: T| a - b)),
        Binary::Div => entry!(dtype, T: floats, light, |a: T, b: T| a / b)
            .or(entry!(dtype, T: complex, light, |a: T, b: T| complex::quotient(a, b))),
        Binary::FloorDiv => {
            floor_division!(integers, 0, identity).or(floor_division!(floats, 0, canonical))
        }
        Binary::Mod => {
            floor_division!(integers, 1, identity).or(floor_division!(floats, 1, canonical))
        }
        Binary::Power => entry!(dtype, T: floats, heavy, |a: T, b: T| canonical(math::power(a, b)))
            .or(entry!(dtype, T: complex, scalar, |a: T, b: T| complex::power(a, b)))
            .or(entry!(dtype, T: integers, scalar, |a: T, b: T| {
                let exponent = b as u64 & (u64::MAX >> (u64::BITS - T::BITS));
                wrapping_power(a as u64, exponent) as T
            })),
        Binary::Minimum => entry!(dtype, T: ordered, light, |a: T, b: T| first_if(a < b, a, b)),
        Binary::Maximum => entry!(dtype, T: ordered, light, |a: T, b: T| first_if(a > b, a, b)),
        Binary::Fmin => entry!(dtype, T: floats, light, |a: T, b: T| number_if(a < b, a, b))
            .or(binary(Binary::Minimum, dtype)),
        Binary::Fmax => entry!(dtype, T: floats, light, |a: T, b: T| number_if(a > b, a, b))
            .or(binary(Binary::Maximum, dtype)),
        Binary::And => bitwise!(&),
        Binary::Or => bitwise!(|),
        Binary::Xor => bitwise!(^),
        // A negative count is a huge one, and shifts everything out.
        Binary::LeftShift => entry!(dtype, T: integers, light, |a: T, b: T| {
            a.unbounded_shl((b as u64).min(64) as u32)
        }),
        Binary::RightShift => entry!(dtype, T: integers, light, |a: T, b: T| {
            a.unbounded_shr((b as u64).min(64) as u32)
        }),
        Binary::Arctan2 => {
            entry!(dtype, T: floats, heavy, |a: T, b: T| canonical(math::arctan2(a, b)))
        }
        Binary::Hypot => entry!(dtype, T: floats, heavy, |a: T, b: T| canonical(math::hypot(a, b))),
    }
}

/// `a` if it wins and otherwise `b`, but NaN if either is.
#[inline(always)]
fn first_if<T: Element>(wins: bool, a: T, b: T) -> T {
    if wins | is_nan(a) { a } else { b }
}

/// `a` if it wins and otherwise `b`, but NaN only if both are.
#[inline(always)]
fn number_if<T: Element>(wins: bool, a: T, b: T) -> T {
    if wins | is_nan(b) { a } else { b }
}

/// By repeated squaring. Its low bits are the power in any narrower type.
fn wrapping_power(mut base: u64, mut exponent: u64) -> u64 {
    let mut power = 1u64;
    while exponent != 0 {
        power = power.wrapping_mul(if exponent & 1 == 1 { base } else { 1 });
        base = base.wrapping_mul(base);
        exponent >>= 1;
    }
    power
}
