//! The table of functions of one element.

use std::f64::consts::{LOG2_E, LOG10_E};

use super::loops::{Loop, canonical, entry, heavy, light, patched, scalar};
use super::ring::is_nan;
use crate::dtype::{Bool, DType, Element, Kind};
use crate::kernel::complex::{self, in_double};
use crate::kernel::math::{self, Real};

/// The functions of one element. Each does what its namesake in NumPy or `scipy.special` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unary {
    Abs,
    Neg,
    Sign,
    Invert,
    Conj,
    Real,
    Imag,
    Round,
    Floor,
    Ceil,
    Trunc,
    IsNan,
    IsInf,
    IsFinite,
    Sqrt,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Tan,
    Arcsin,
    Arccos,
    Arctan,
    Sinh,
    Cosh,
    Tanh,
    Erf,
    Expit,
    Special(Special),
}

/// The rarer functions of a real number, which come from `libm` and do not vectorise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Special {
    Cbrt,
    Arcsinh,
    Arccosh,
    Arctanh,
    Erfc,
    Gamma,
    Gammaln,
}

impl Unary {
    /// Whether its values are irrational, so that it has loops only for floats and complex numbers.
    pub fn is_inexact(self) -> bool {
        use Unary::*;
        match self {
            Abs | Neg | Sign | Invert | Conj | Real | Imag => false,
            Round | Floor | Ceil | Trunc | IsNan | IsInf | IsFinite => false,
            Sqrt | Exp | Exp2 | Expm1 | Log | Log2 | Log10 | Log1p | Erf | Expit => true,
            Sin | Cos | Tan | Arcsin | Arccos | Arctan | Sinh | Cosh | Tanh | Special(_) => true,
        }
    }

    /// How many plain loops over the same values it takes the time of, roughly.
    pub fn relative_cost(self, dtype: DType) -> f64 {
        match (self, dtype.kind()) {
            (Self::Abs, Kind::Complex) => 7.0,
            (Self::Sign | Self::Sqrt, Kind::Complex) => 90.0,
            (_, Kind::Complex) if self.is_inexact() => 240.0,
            (Self::Special(_), _) => 150.0,
            (Self::Sqrt, _) => 4.0,
            (Self::Log | Self::Log2 | Self::Log10 | Self::Log1p | Self::Erf, _) => 12.0,
            _ if self.is_inexact() => 8.0,
            _ => 1.0,
        }
    }
}

/// The loop of a function. Its result has `dtype`, except that tests give `bool`, and that the
/// magnitude and the parts of a complex value are real. There is no loop for what changes nothing,
/// as the floor of an integer.
pub fn unary(op: Unary, dtype: DType) -> Option<Loop> {
    macro_rules! of_real {
        ($function:ident) => {
            entry!(dtype, T: floats, heavy, |a: T| canonical(math::$function(a)))
        };
    }
    macro_rules! of_complex {
        ($function:expr) => {
            entry!(dtype, T: complex, scalar, |z: T| in_double(z, $function))
        };
    }
    macro_rules! of_either {
        ($function:ident) => {
            of_real!($function).or(of_complex!(complex::$function))
        };
    }
    macro_rules! of_angle {
        ($function:ident) => {
            entry!(dtype, T: floats, patched,
                |a: T| canonical(math::$function(a)),
                |a: T| math::is_huge_angle(a),
                |a: T| canonical(T::of(libm::$function(a.wide()))))
            .or(of_complex!(complex::$function))
        };
    }
    macro_rules! of_libm {
        ($function:ident) => {
            entry!(dtype, T: floats, scalar, |a: T| canonical(T::of(libm::$function(a.wide()))))
        };
    }
    match op {
        Unary::Special(Special::Cbrt) => of_libm!(cbrt),
        Unary::Special(Special::Arcsinh) => of_libm!(asinh),
        Unary::Special(Special::Arccosh) => of_libm!(acosh),
        Unary::Special(Special::Arctanh) => of_libm!(atanh),
        Unary::Special(Special::Erfc) => of_libm!(erfc),
        Unary::Special(Special::Gamma) => of_libm!(tgamma),
        Unary::Special(Special::Gammaln) => of_libm!(lgamma),
        Unary::Abs => entry!(dtype, T: [i8, i16, i32, i64], light, |a: T| a.wrapping_abs())
            .or(entry!(dtype, T: floats, light, |a: T| a.abs()))
            .or(entry!(dtype, T: complex, heavy, |z: T| canonical(math::hypot(z.re, z.im)))),
        Unary::Neg => entry!(dtype, T: integers, light, |a: T| a.wrapping_neg())
            .or(entry!(dtype, T: inexact, light, |a: T| -a)),
        Unary::Sign => entry!(dtype, T: [i8, i16, i32, i64], light, |a: T| a.clamp(-1, 1))
            .or(entry!(dtype, T: [u8, u16, u32, u64], light, |a: T| a.min(1)))
            .or(entry!(dtype, T: floats, light, |a: T| if a == 0.0 { 0.0 } else { a.signum() }))
            .or(of_complex!(complex::sign)),
        Unary::Invert => entry!(dtype, T: integers, light, |a: T| !a)
            .or(entry!(dtype, T: [Bool], light, |a: T| u8::from(a.0 == 0))),
        Unary::Conj => entry!(dtype, T: complex, light, |z: T| z.conj()),
        Unary::Real => entry!(dtype, T: complex, light, |z: T| z.re),
        Unary::Imag => entry!(dtype, T: complex, light, |z: T| z.im),
        Unary::Round => entry!(dtype, T: floats, light, |a: T| quiet(a.round_ties_even())).or(
            entry!(dtype, T: complex, light, |z: T| {
                T::new(quiet(z.re.round_ties_even()), quiet(z.im.round_ties_even()))
            }),
        ),
        Unary::Floor => entry!(dtype, T: floats, light, |a: T| quiet(a.floor())),
        Unary::Ceil => entry!(dtype, T: floats, light, |a: T| quiet(a.ceil())),
        Unary::Trunc => entry!(dtype, T: floats, light, |a: T| quiet(a.trunc())),
        Unary::IsNan => entry!(dtype, T: numbers, light, |a: T| u8::from(is_nan(a))),
        Unary::IsInf => entry!(dtype, T: floats, light, |a: T| u8::from(a.is_infinite()))
            .or(entry!(dtype, T: complex, light, |z: T| {
                u8::from(z.re.is_infinite() | z.im.is_infinite())
            }))
            .or(unary(Unary::IsNan, dtype)),
        Unary::IsFinite => {
            entry!(dtype, T: numbers, light, |a: T| u8::from(a.scalar().is_finite()))
        }
        Unary::Sqrt => {
            entry!(dtype, T: floats, light, |a: T| a.sqrt()).or(of_complex!(complex::sqrt))
        }
        Unary::Exp => of_either!(exp),
        Unary::Exp2 => of_either!(exp2),
        Unary::Expm1 => of_either!(expm1),
        Unary::Log => of_either!(log),
        Unary::Log2 => of_real!(log2).or(of_complex!(|z| complex::log(z) * LOG2_E)),
        Unary::Log10 => of_real!(log10).or(of_complex!(|z| complex::log(z) * LOG10_E)),
        Unary::Log1p => of_either!(log1p),
        Unary::Sin => of_angle!(sin),
        Unary::Cos => of_angle!(cos),
        Unary::Tan => of_angle!(tan),
        Unary::Arcsin => of_either!(arcsin),
        Unary::Arccos => of_either!(arccos),
        Unary::Arctan => of_either!(arctan),
        Unary::Sinh => of_either!(sinh),
        Unary::Cosh => of_either!(cosh),
        Unary::Tanh => of_either!(tanh),
        Unary::Erf => of_real!(erf),
        Unary::Expit => of_real!(expit),
    }
}

/// The rounding instructions make a signalling NaN quiet. The portable routines do not, but a sum
/// does.
#[inline(always)]
fn quiet<T: Real>(value: T) -> T {
    if value.is_nan() { value + value } else { value }
}
