//! Element-wise arithmetic, as tables from an operation and a dtype to a loop.
//!
//! There are no loops for 16-bit floats, which are computed in `float32`. A missing entry is an
//! operation that the dtype does not have.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::{Complex, Complex32, Complex64};

use super::vectorized;
use crate::dtype::{Bool, DType, Element, with_element};

/// Reads equally many elements from each input, and writes as many.
pub type Loop = fn(&[&[u8]], &mut [u8]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Minimum,
    Maximum,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unary {
    Abs,
    Neg,
    Sqrt,
    Exp,
    Log,
    Round,
    IsNan,
    IsFinite,
}

impl Binary {
    /// How many plain loops over the same values it takes the time of, roughly.
    pub fn relative_cost(self, _dtype: DType) -> f64 {
        if self == Self::Div { 2.0 } else { 1.0 }
    }
}

impl Unary {
    /// How many plain loops over the same values it takes the time of, roughly.
    pub fn relative_cost(self, dtype: DType) -> f64 {
        match self {
            Self::Sqrt | Self::Exp | Self::Log | Self::Abs if dtype.component() != dtype => 100.0,
            Self::Exp | Self::Log => 40.0,
            Self::Sqrt => 4.0,
            _ => 1.0,
        }
    }
}

/// Sums and products, which wrap for integers.
pub trait Ring: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! rings {
    ($($type:ty),* => |$a:ident, $b:ident| $sum:expr, $product:expr) => {$(
        impl Ring for $type {
            #[inline(always)]
            fn plus(self, $b: Self) -> Self {
                let $a = self;
                $sum
            }

            #[inline(always)]
            fn times(self, $b: Self) -> Self {
                let $a = self;
                $product
            }
        }
    )*};
}

rings!(Bool => |a, b| Bool(a.0 | b.0), Bool(a.0 & b.0));
rings!(i8, i16, i32, i64, u8, u16, u32, u64 => |a, b| a.wrapping_add(b), a.wrapping_mul(b));
rings!(f32, f64, Complex32, Complex64 => |a, b| a + b, a * b);

/// The lesser value, or NaN if either is.
#[inline(always)]
fn least<T: Element + PartialOrd>(a: T, b: T) -> T {
    if (a < b) | is_nan(a) { a } else { b }
}

#[inline(always)]
fn greatest<T: Element + PartialOrd>(a: T, b: T) -> T {
    if (a > b) | is_nan(a) { a } else { b }
}

#[inline(always)]
#[expect(
    clippy::eq_op,
    reason = "only NaN differs from itself, whatever the type"
)]
pub fn is_nan<T: Element>(value: T) -> bool {
    value != value
}

#[inline(always)]
fn map<A: Pod, R: Pod>(inputs: &[&[u8]], out: &mut [u8], op: impl Fn(A) -> R) {
    let pairs = cast_slice::<u8, A>(inputs[0])
        .iter()
        .zip(cast_slice_mut::<u8, R>(out));
    vectorized!(pairs.for_each(|(&a, result)| *result = op(a)));
}

#[inline(always)]
fn zip<A: Pod, B: Pod, R: Pod>(inputs: &[&[u8]], out: &mut [u8], op: impl Fn(A, B) -> R) {
    let pairs = cast_slice::<u8, A>(inputs[0])
        .iter()
        .zip(cast_slice::<u8, B>(inputs[1]));
    vectorized!(
        pairs
            .zip(cast_slice_mut::<u8, R>(out))
            .for_each(|((&a, &b), result)| *result = op(a, b))
    );
}

/// The loop `$walk` around `$op`, if `$dtype` is in the named group. `$op` may call the element
/// type `T`.
macro_rules! entry {
    ($dtype:expr, $T:ident: numbers, $($rest:tt)*) => {
        entry!($dtype, $T: ordered, $($rest)*).or(entry!($dtype, $T: complex, $($rest)*))
    };
    ($dtype:expr, $T:ident: ordered, $($rest:tt)*) => {
        entry!($dtype, $T: [Bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64], $($rest)*)
    };
    ($dtype:expr, $T:ident: integers, $($rest:tt)*) => { entry!($dtype, $T: [i8, i16, i32, i64, u8, u16, u32, u64], $($rest)*) };
    ($dtype:expr, $T:ident: inexact, $($rest:tt)*) => { entry!($dtype, $T: [f32, f64, Complex32, Complex64], $($rest)*) };
    ($dtype:expr, $T:ident: floats, $($rest:tt)*) => { entry!($dtype, $T: [f32, f64], $($rest)*) };
    ($dtype:expr, $T:ident: complex, $($rest:tt)*) => { entry!($dtype, $T: [Complex32, Complex64], $($rest)*) };
    ($dtype:expr, $T:ident: [$($type:ty),*], $walk:ident, $op:expr) => {
        with_element!($dtype, $T in [$($type),*] => (|inputs, out| $walk(inputs, out, $op)) as Loop)
    };
}

/// Both inputs and the result have `dtype`.
pub fn binary(op: Binary, dtype: DType) -> Option<Loop> {
    match op {
        Binary::Add => entry!(dtype, T: numbers, zip, T::plus),
        Binary::Mul => entry!(dtype, T: numbers, zip, T::times),
        Binary::Sub => entry!(dtype, T: integers, zip, T::wrapping_sub)
            .or(entry!(dtype, T: inexact, zip, |a: T, b: T| a - b)),
        Binary::Div => entry!(dtype, T: floats, zip, |a: T, b: T| a / b)
            .or(entry!(dtype, T: complex, zip, T::quotient)),
        Binary::Minimum => entry!(dtype, T: ordered, zip, least::<T>),
        Binary::Maximum => entry!(dtype, T: ordered, zip, greatest::<T>),
    }
}

/// The inputs have one dtype, or are `int64` and `uint64`, which no dtype holds both of. The result
/// is `bool`.
pub fn comparison(op: Comparison, left: DType, right: DType) -> Option<Loop> {
    macro_rules! by {
        ($group:ident, $op:tt) => {
            match (left, right) {
                (DType::I64, DType::U64) => {
                    Some((|inputs, out| zip(inputs, out, |a: i64, b: u64| u8::from(i128::from(a) $op i128::from(b)))) as Loop)
                }
                (DType::U64, DType::I64) => {
                    Some((|inputs, out| zip(inputs, out, |a: u64, b: i64| u8::from(i128::from(a) $op i128::from(b)))) as Loop)
                }
                _ => entry!(left, T: $group, zip, |a: T, b: T| u8::from(a $op b)),
            }
        };
    }
    match op {
        Comparison::Eq => by!(numbers, ==),
        Comparison::Ne => by!(numbers, !=),
        Comparison::Lt => by!(ordered, <),
        Comparison::Le => by!(ordered, <=),
        Comparison::Gt => by!(ordered, >),
        Comparison::Ge => by!(ordered, >=),
    }
}

/// The result has `dtype`, except that tests give `bool` and the magnitude of a complex value is
/// real.
pub fn unary(op: Unary, dtype: DType) -> Option<Loop> {
    match op {
        Unary::Abs => entry!(dtype, T: [i8, i16, i32, i64], map, T::wrapping_abs)
            .or(entry!(dtype, T: [Bool, u8, u16, u32, u64], map, |a: T| a))
            .or(entry!(dtype, T: floats, map, T::abs))
            .or(entry!(dtype, T: complex, map, T::norm)),
        Unary::Neg => entry!(dtype, T: integers, map, T::wrapping_neg).or(entry!(dtype, T: inexact, map, |a: T| -a)),
        Unary::Sqrt => entry!(dtype, T: floats, map, T::sqrt).or(entry!(dtype, T: complex, map, T::root)),
        Unary::Exp => entry!(dtype, T: inexact, map, T::exp),
        Unary::Log => entry!(dtype, T: inexact, map, T::ln),
        Unary::Round => entry!(dtype, T: integers, map, |a: T| a)
            .or(entry!(dtype, T: floats, map, T::round_ties_even))
            .or(entry!(dtype, T: complex, map, |a: T| T::new(a.re.round_ties_even(), a.im.round_ties_even()))),
        Unary::IsNan => entry!(dtype, T: numbers, map, |a: T| u8::from(is_nan(a))),
        Unary::IsFinite => entry!(dtype, T: numbers, map, |a: T| u8::from(a.scalar().is_finite())),
    }
}

/// The complex functions whose textbook forms overflow or lose digits where NumPy's do not.
trait CarefulComplex {
    fn quotient(self, divisor: Self) -> Self;
    fn root(self) -> Self;
}

macro_rules! careful_complex {
    ($($real:ty)*) => {$(
        impl CarefulComplex for Complex<$real> {
            /// Smith's method.
            fn quotient(self, by: Self) -> Self {
                if by.re == 0.0 && by.im == 0.0 {
                    Self::new(self.re / by.re.abs(), self.im / by.im.abs())
                } else if by.re.abs() >= by.im.abs() {
                    let ratio = by.im / by.re;
                    Self::new(self.re + self.im * ratio, self.im - self.re * ratio) * (1.0 / (by.re + by.im * ratio))
                } else {
                    let ratio = by.re / by.im;
                    Self::new(self.re * ratio + self.im, self.im * ratio - self.re) * (1.0 / (by.im + by.re * ratio))
                }
            }

            fn root(self) -> Self {
                if self.im.is_infinite() {
                    return Self::new(<$real>::INFINITY, self.im);
                }
                let larger = (self.re.abs() / 2.0 + self.norm() / 2.0).sqrt();
                let smaller = if larger == 0.0 { 0.0 } else { self.im.abs() / (2.0 * larger) };
                let (re, im) = if self.re >= 0.0 { (larger, smaller) } else { (smaller, larger) };
                Self::new(re, im.copysign(self.im))
            }
        }
    )*};
}

careful_complex!(f32 f64);
