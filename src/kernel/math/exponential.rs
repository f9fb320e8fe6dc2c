//! The exponential, and the functions that are made from it.
//!
//! All write `x` as `k ln 2 + r` with a whole `k` and `|r| <= ln 2 / 2`, so that `eˣ = 2ᵏ eʳ`.
//! `exp` and `exp2` then carry spare digits up to one last rounding, for `f32` by working in `f64`.
//! The others stay in their own type, which is twice as fast.

use std::f64::consts::{LN_2, LOG2_E};

use super::coefficients::{Coefficients, SHORT_EXP2};
use super::real::{
    Real, at_least, at_most, blend, exact_ordered_sum, exact_product, polynomial, rounded_product,
};

/// What `LN_2` lacks.
const LN_2_REST: f64 = 2.3190468138462996e-17;
/// From here on `e⁻²ˣ` is lost beside 1, in either type.
const SATURATED: f64 = 20.0;

/// Keeps a power of two just beyond those that overflow and that round to zero.
#[inline(always)]
fn within_range<T: Real>(x: T, unit: f64) -> T {
    let limit = 1.25 * T::MAX_EXPONENT * unit;
    at_least(at_most(x, limit), -limit)
}

/// `x 2ᵏ`, in two steps since `2ᵏ` itself may be out of range.
#[inline(always)]
fn scaled<T: Real>(x: T, k: T) -> T {
    let half = rounded_product(k, 0.5);
    x * half.power_of_two() * (k - half).power_of_two()
}

/// `2ˣ` to 33 bits, over the range of `f32`.
#[inline(always)]
pub(super) fn short_exp2(x: f64) -> f64 {
    let x = at_least(at_most(x, 160.0), -160.0);
    let k = rounded_product(x, 1.0);
    let r = x - k;
    polynomial(SHORT_EXP2, r).mul_add(r, 1.0) * k.power_of_two()
}

/// `2ᵏ exp(r + rest)`, where `rest` is below the last place of `r`.
#[inline(always)]
fn long_exp_of_reduced(k: f64, [r, rest]: [f64; 2]) -> f64 {
    let [linear, lost] = exact_ordered_sum(1.0, r);
    let small = (r * r * r).mul_add(polynomial(f64::EXP, r), rest.mul_add(linear, lost));
    scaled(linear + (0.5 * r).mul_add(r, small), k)
}

/// `exp(x + rest)`, where `rest` is tiny beside `x` unless that is out of range.
#[inline(always)]
pub(super) fn long_exp(x: f64, rest: f64) -> f64 {
    let bounded = within_range(x, LN_2);
    let k = rounded_product(bounded, LOG2_E);
    let high = k.mul_add(-f64::LN_2[0], bounded);
    let low = k.mul_add(-f64::LN_2[1], blend(bounded == x, rest, 0.0));
    long_exp_of_reduced(k, exact_ordered_sum(high, low))
}

/// `eˣ`.
#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    if T::IS_SINGLE {
        return T::of(short_exp2(x.wide() * LOG2_E));
    }
    T::of(long_exp(x.wide(), 0.0))
}

/// `2ˣ`.
#[inline(always)]
pub fn exp2<T: Real>(x: T) -> T {
    if T::IS_SINGLE {
        return T::of(short_exp2(x.wide()));
    }
    let x = within_range(x.wide(), 1.0);
    let k = rounded_product(x, 1.0);
    let [r, rest] = exact_product(x - k, LN_2);
    T::of(long_exp_of_reduced(
        k,
        [r, (x - k).mul_add(LN_2_REST, rest)],
    ))
}

/// The `k` and `p` for which `eˣ = 2ᵏ (1 + p)`.
#[inline(always)]
fn reduced<T: Real>(x: T) -> (T, T) {
    let k = rounded_product(x, LOG2_E);
    let r = k.mul_add(-T::LN_2[1], k.mul_add(-T::LN_2[0], x));
    let quadratic = polynomial(T::EXP, r).mul_add(r, T::of(0.5));
    (k, (r * r).mul_add(quadratic, r))
}

/// `2ᵏ (1 + p) - offset`, rounded once where that matters.
#[inline(always)]
fn restored<T: Real>(k: T, p: T, offset: f64) -> T {
    let scale = k.power_of_two();
    scale.mul_add(p, scale - T::of(offset))
}

/// `eˣ - 1`.
#[inline(always)]
pub fn expm1<T: Real>(x: T) -> T {
    let bounded = at_most(x, (T::MAX_EXPONENT + 0.25) * LN_2);
    let (k, p) = reduced(at_least(bounded, -2.0 * SATURATED));
    let half = restored(k - T::one(), p, 0.5);
    blend(x.abs() < T::epsilon() * T::epsilon(), x, half + half)
}

/// `eˣ / 2` and `(eˣ - 1) / 2` for `x >= 0`, which are finite a little beyond where `eˣ` is.
#[inline(always)]
fn halves_of_exp<T: Real>(x: T) -> [T; 2] {
    let (k, p) = reduced(at_most(x, (T::MAX_EXPONENT + 1.25) * LN_2));
    let two = T::of(2.0);
    [
        restored(k - two, p, 0.0) * two,
        restored(k - two, p, 0.25) * two,
    ]
}

/// The hyperbolic sine.
#[inline(always)]
pub fn sinh<T: Real>(x: T) -> T {
    let size = x.abs();
    let [half, excess] = halves_of_exp(size);
    let moderate = (excess / half).mul_add(T::of(0.5), excess);
    let result = blend(size > T::of(SATURATED), half, moderate);
    blend(size < T::epsilon(), x, result.copysign(x))
}

/// The hyperbolic cosine.
#[inline(always)]
pub fn cosh<T: Real>(x: T) -> T {
    let [half, _] = halves_of_exp(x.abs());
    half + T::of(0.25) / half
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let size = at_most(x.abs(), SATURATED);
    let (k, p) = reduced(size + size);
    let excess = restored(k, p, 1.0);
    (excess / (excess + T::of(2.0))).copysign(x)
}

/// The logistic function, `1 / (1 + e⁻ˣ)`.
#[inline(always)]
pub fn expit<T: Real>(x: T) -> T {
    let (k, p) = reduced(at_least(-x.abs(), -1.25 * T::MAX_EXPONENT * LN_2));
    let odds = scaled(T::one() + p, k);
    blend(x < T::zero(), odds, T::one()) / (T::one() + odds)
}

/// The error function.
#[inline(always)]
pub fn erf<T: Real>(x: T) -> T {
    let size = at_most(x.abs(), if T::IS_SINGLE { 4.0 } else { 6.0 });
    let near_zero = size.mul_add(polynomial(T::ERF, size * size), size);
    let (k, p) = reduced(polynomial(T::ERFC, size - T::one()));
    let near_one = T::one() - restored(k, p, 0.0);
    blend(size >= T::one(), near_one, near_zero).copysign(x)
}
