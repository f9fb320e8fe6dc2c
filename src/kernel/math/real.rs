//! What the functions need of a float type, and the exact operations that they build on.

use std::f64::consts;

use bytemuck::Pod;
use num_traits::Float;

use super::coefficients::Coefficients;

/// `f32` or `f64`.
pub trait Real: Float + Pod + Coefficients {
    const IS_SINGLE: bool = size_of::<Self>() == 4;
    /// Adding this rounds a number below a third of it to a whole one, which then stands in two's
    /// complement in the sum's low bits.
    const ROUNDER: Self;
    /// The least power of two that overflows.
    const MAX_EXPONENT: f64;
    /// As a sum, whose first term is so short that its product with any exponent is exact.
    const LN_2: [Self; 2];
    /// As a sum.
    const HALF_PI: [Self; 3];

    /// The nearest value.
    fn of(value: f64) -> Self;

    fn wide(self) -> f64;

    /// Whether this bit of the representation is set.
    fn has_bit(self, bit: u32) -> bool;

    /// Two to this power, which is whole and gives a normal number.
    fn power_of_two(self) -> Self;
}

macro_rules! real {
    ($type:ident, $ln_2:expr, $half_pi:expr) => {
        impl Real for $type {
            const ROUNDER: Self = 1.5 / Self::EPSILON;
            const MAX_EXPONENT: f64 = Self::MAX_EXP as f64;
            const LN_2: [Self; 2] = $ln_2;
            const HALF_PI: [Self; 3] = $half_pi;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn has_bit(self, bit: u32) -> bool {
                self.to_bits() & (1 << bit) != 0
            }

            #[inline(always)]
            fn power_of_two(self) -> Self {
                let biased = self + (Self::ROUNDER + (Self::MAX_EXP - 1) as Self);
                Self::from_bits(biased.to_bits() << (Self::MANTISSA_DIGITS - 1))
            }
        }
    };
}

real!(
    f32,
    [0.69314575, 1.4286068e-6],
    [consts::FRAC_PI_2 as f32, -4.371139e-8, -1.7151245e-15]
);
real!(
    f64,
    [0.6931471805598903, 5.497923018708371e-14],
    [
        consts::FRAC_PI_2,
        6.123233995736766e-17,
        -1.4973849048591698e-33
    ]
);

/// Horner's rule, from the highest power down.
#[inline(always)]
pub fn polynomial<T: Real>(coefficients: &[T], x: T) -> T {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// Both values are computed already, so this needs no branch.
#[inline(always)]
pub fn blend<T>(condition: bool, yes: T, no: T) -> T {
    if condition { yes } else { no }
}

/// NaN stays.
#[inline(always)]
pub fn at_most<T: Real>(x: T, limit: f64) -> T {
    blend(x > T::of(limit), T::of(limit), x)
}

/// NaN stays.
#[inline(always)]
pub fn at_least<T: Real>(x: T, limit: f64) -> T {
    blend(x < T::of(limit), T::of(limit), x)
}

/// The whole number nearest to `x * factor`.
#[inline(always)]
pub fn rounded_product<T: Real>(x: T, factor: f64) -> T {
    x.mul_add(T::of(factor), T::ROUNDER) - T::ROUNDER
}

/// The rounded product, and what rounding took from it.
#[inline(always)]
pub fn exact_product<T: Real>(a: T, b: T) -> [T; 2] {
    let product = a * b;
    [product, a.mul_add(b, -product)]
}

/// The rounded sum, and what rounding took from it (Knuth's 2Sum).
#[inline(always)]
pub fn exact_sum<T: Real>(a: T, b: T) -> [T; 2] {
    let sum = a + b;
    let part_of_b = sum - a;
    [sum, (a - (sum - part_of_b)) + (b - part_of_b)]
}

/// The same in half the operations, if `large` is zero or a multiple of the last place of `small`
/// (Dekker's Fast2Sum).
#[inline(always)]
pub fn exact_ordered_sum<T: Real>(large: T, small: T) -> [T; 2] {
    let sum = large + small;
    [sum, (large - sum) + small]
}
