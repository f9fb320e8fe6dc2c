//! Logarithms and powers.
//!
//! All write `x` as `2ᵏ m` with `m` between `√½` and `√2`. Then `log m = 2 artanh s` for
//! `s = (m - 1) / (m + 1)`, an odd series that converges quickly. The logarithm is found with ten
//! or so spare bits, since a power multiplies its error by up to 745: for `f32` as an `f64`, and
//! for `f64` as a sum of two.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

use super::coefficients::{LONG_LOG, SHORT_LOG};
use super::exponential::{long_exp, short_exp2};
use super::real::{Real, blend, exact_ordered_sum, exact_product, polynomial};

// Each as a sum.
const LONG_LOG2_E: [f64; 2] = [LOG2_E, 2.0355273740931033e-17];
const LONG_LOG10_E: [f64; 2] = [LOG10_E, 1.098319650216765e-17];
const TWO_THIRDS: [f64; 2] = [2.0 / 3.0, 3.700743415417188e-17];

/// The `k` and `m` of a positive, normal number.
#[inline(always)]
fn reduced(x: f64) -> (f64, f64) {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    const LEAST: u64 = FRAC_1_SQRT_2.to_bits();
    // This carries into the exponent just when the mantissa is √2 or more.
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - LEAST);
    let biased = f64::from_bits(f64::ROUNDER.to_bits() | (bits >> FRACTION_BITS));
    let m = f64::from_bits((bits & ((1 << FRACTION_BITS) - 1)) + LEAST);
    (biased - (f64::ROUNDER + 1023.0), m)
}

/// The logarithm to 36 bits, of a positive, normal number.
#[inline(always)]
fn short_log(x: f64) -> f64 {
    let (k, m) = reduced(x);
    let s = (m - 1.0) / (m + 1.0);
    s.mul_add(polynomial(SHORT_LOG, s * s), k * LN_2)
}

/// The product of two sums, as a sum.
#[inline(always)]
fn long_product(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    let [product, rest] = exact_product(a[0], b[0]);
    [product, a[0].mul_add(b[1], a[1].mul_add(b[0], rest))]
}

/// The logarithm to 63 bits, of a positive, finite number.
#[inline(always)]
fn long_log(x: f64) -> [f64; 2] {
    let lift = blend(x < f64::MIN_POSITIVE, 54.0, 0.0);
    let (k, m) = reduced(x * lift.power_of_two());
    let (k, f) = (k - lift, m - 1.0);

    let reciprocal = 1.0 / (m + 1.0);
    let s = f * reciprocal;
    let s_rest = s.mul_add(-f, s.mul_add(-2.0, f)) * reciprocal;

    let [square, square_rest] = exact_product(s, s);
    let [cube, cube_rest] = exact_product(square, s);
    let cube_rest = square_rest.mul_add(s, cube_rest);
    let [cubic, cubic_rest] = long_product([cube, cube_rest], TWO_THIRDS);
    let higher = (cube * square).mul_add(polynomial(LONG_LOG, square), cubic_rest);
    // The slope of the series is 2 / (1 - s²).
    let slope = square.mul_add(square, square).mul_add(2.0, 2.0);
    let small = k.mul_add(f64::LN_2[1], s_rest.mul_add(slope, higher));

    let [sum, first_loss] = exact_ordered_sum(k * f64::LN_2[0], s + s);
    let [sum, second_loss] = exact_ordered_sum(sum, cubic);
    exact_ordered_sum(sum, small + (first_loss + second_loss))
}

/// `ordinary` if `x` is positive and finite, and otherwise the logarithm of `x` in any base.
#[inline(always)]
fn with_edges<T: Real>(x: T, ordinary: T) -> T {
    let not_positive = blend(x == T::zero(), T::neg_infinity(), T::nan());
    blend(
        x > T::zero(),
        blend(x == T::infinity(), x, ordinary),
        not_positive,
    )
}

/// The natural logarithm.
#[inline(always)]
pub fn log<T: Real>(x: T) -> T {
    let ordinary = if T::IS_SINGLE {
        short_log(x.wide())
    } else {
        long_log(x.wide())[0]
    };
    with_edges(x, T::of(ordinary))
}

#[inline(always)]
fn log_in_base<T: Real>(x: T, log_of_e: [f64; 2]) -> T {
    let ordinary = if T::IS_SINGLE {
        short_log(x.wide()) * log_of_e[0]
    } else {
        let [product, rest] = long_product(long_log(x.wide()), log_of_e);
        product + rest
    };
    with_edges(x, T::of(ordinary))
}

/// The logarithm in base 2.
#[inline(always)]
pub fn log2<T: Real>(x: T) -> T {
    log_in_base(x, LONG_LOG2_E)
}

/// The logarithm in base 10.
#[inline(always)]
pub fn log10<T: Real>(x: T) -> T {
    log_in_base(x, LONG_LOG10_E)
}

/// `log(1 + x)`.
#[inline(always)]
pub fn log1p<T: Real>(x: T) -> T {
    let [sum, lost] = exact_ordered_sum(1.0, x.wide());
    let ordinary = if T::IS_SINGLE {
        short_log(sum)
    } else {
        let [log, rest] = long_log(sum);
        log + (rest + lost / sum)
    };
    let result = with_edges(T::one() + x, T::of(ordinary));
    blend(x.abs() < T::epsilon() * T::of(0.25), x, result)
}

/// `xʸ`, with the special cases of C's `pow`.
#[inline(always)]
pub fn power<T: Real>(x: T, y: T) -> T {
    let (base, exponent) = (x.abs().wide(), y.wide());
    let size = T::of(if T::IS_SINGLE {
        short_exp2(with_edges(base, short_log(base)) * (exponent * LOG2_E))
    } else {
        let [log, log_rest] = long_log(base);
        let [product, rest] = exact_product(with_edges(base, log), exponent);
        long_exp(product, log_rest.mul_add(exponent, rest))
    });
    let half = y * T::of(0.5);
    let is_whole = y.trunc() == y;
    let is_odd = is_whole & (half.trunc() != half);
    let has_no_root = (x < T::zero()) & (x > T::neg_infinity()) & !is_whole;
    let is_one = (y == T::zero()) | (x == T::one()) | ((x == -T::one()) & y.is_infinite());
    let signed = blend(is_odd, size.copysign(x), size);
    blend(is_one, T::one(), blend(has_no_root, T::nan(), signed))
}
