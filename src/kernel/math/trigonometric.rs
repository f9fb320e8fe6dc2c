//! The circular functions, their inverses, and the hypotenuse.
//!
//! An angle is reduced by a whole number of quarter turns, with π/2 held to three times the type's
//! precision (Cody and Waite's method). That serves up to a limit: see [`is_huge_angle`].

use std::f64::consts::FRAC_2_PI;

use super::real::{Real, blend, exact_ordered_sum, exact_product, polynomial};

/// Whether `sin`, `cos` and `tan` cannot reduce this angle, and a slower way must be taken.
#[inline(always)]
pub fn is_huge_angle<T: Real>(x: T) -> bool {
    let limit: u64 = if T::IS_SINGLE { 1 << 17 } else { 1 << 40 };
    x.abs() > T::of(limit as f64)
}

/// An angle as quarter turns and a remainder of at most an eighth of a turn.
struct Reduced<T> {
    /// In the low bits.
    quarters: T,
    /// Of the remainder.
    sin: T,
    cos: T,
}

#[inline(always)]
fn reduced<T: Real>(x: T) -> Reduced<T> {
    let quarters = x.mul_add(T::of(FRAC_2_PI), T::ROUNDER);
    let back = T::ROUNDER - quarters;
    let [middle, middle_rest] = exact_product(back, T::HALF_PI[1]);
    let [r, lost] = exact_ordered_sum(back.mul_add(T::HALF_PI[0], x), middle);
    let rest = lost + back.mul_add(T::HALF_PI[2], middle_rest);

    let square = r * r;
    let sin = r + (square * r).mul_add(polynomial(T::SIN, square), rest);
    let quadratic = polynomial(T::COS, square).mul_add(square, T::of(-0.5));
    let cos = T::one() + square.mul_add(quadratic, -(r * rest));
    Reduced { quarters, sin, cos }
}

/// The sine of an angle that is not huge.
#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    let Reduced { quarters, sin, cos } = reduced(x);
    let value = blend(quarters.has_bit(0), cos, sin);
    blend(x == T::zero(), x, blend(quarters.has_bit(1), -value, value))
}

/// The cosine of an angle that is not huge.
#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    let Reduced { quarters, sin, cos } = reduced(x);
    let value = blend(quarters.has_bit(0), -sin, cos);
    blend(quarters.has_bit(1), -value, value)
}

/// The tangent of an angle that is not huge.
#[inline(always)]
pub fn tan<T: Real>(x: T) -> T {
    let Reduced { quarters, sin, cos } = reduced(x);
    let is_odd = quarters.has_bit(0);
    blend(
        x == T::zero(),
        x,
        blend(is_odd, -cos, sin) / blend(is_odd, sin, cos),
    )
}

/// `quarters π/2 + angle`.
#[inline(always)]
fn turned<T: Real>(quarters: T, angle: T) -> T {
    quarters.mul_add(T::HALF_PI[0], quarters.mul_add(T::HALF_PI[1], angle))
}

/// Whether `size` is above a half, and then its arccosine; otherwise its arcsine.
#[inline(always)]
fn lesser_arc<T: Real>(size: T) -> (bool, T) {
    let is_steep = size > T::of(0.5);
    // arccos x = 2 arcsin √((1 - x) / 2)
    let square = blend(is_steep, size.mul_add(T::of(-0.5), T::of(0.5)), size * size);
    let sine = blend(is_steep, square.sqrt(), size);
    let arc = (sine * square).mul_add(polynomial(T::ARCSIN, square), sine);
    (is_steep, blend(is_steep, arc + arc, arc))
}

/// The inverse sine.
#[inline(always)]
pub fn arcsin<T: Real>(x: T) -> T {
    let (is_steep, arc) = lesser_arc(x.abs());
    blend(is_steep, turned(T::one(), -arc), arc).copysign(x)
}

/// The inverse cosine.
#[inline(always)]
pub fn arccos<T: Real>(x: T) -> T {
    let (is_steep, arc) = lesser_arc(x.abs());
    let arc = arc.copysign(x);
    let nearest_end = blend(x < T::zero(), T::of(2.0), T::zero());
    turned(
        blend(is_steep, nearest_end, T::one()),
        blend(is_steep, arc, -arc),
    )
}

/// The inverse tangent.
#[inline(always)]
pub fn arctan<T: Real>(x: T) -> T {
    arctan2(x, T::one())
}

/// The angle of the point `(x, y)`, with the special cases of C's `atan2`.
#[inline(always)]
pub fn arctan2<T: Real>(y: T, x: T) -> T {
    let (zero, half, one) = (T::zero(), T::of(0.5), T::one());
    let is_steep = y.abs() > x.abs();
    let (rise, run) = (blend(is_steep, x, y).abs(), blend(is_steep, y, x).abs());
    // A slope above a half is measured from the diagonal. Halving keeps the sum finite.
    let is_diagonal = (rise + rise > run) | (rise == T::infinity());
    let scale = blend(run > one, half, one);
    let above = blend(is_diagonal, (rise - run) * scale, rise);
    let along = blend(is_diagonal, rise.mul_add(scale, run * scale), run);
    let slope = blend(rise == run, zero, above / along);

    let square = slope * slope;
    let angle = (slope * square).mul_add(polynomial(T::ARCTAN, square), slope);
    let quarters = blend(is_diagonal, half, zero);
    let quarters = blend(is_steep, one - quarters, quarters);
    let is_left = x.is_sign_negative();
    let quarters = blend(is_left, T::of(2.0) - quarters, quarters);
    turned(quarters, blend(is_steep != is_left, -angle, angle)).copysign(y)
}

/// `√(x² + y²)`, with no overflow or underflow on the way. An infinity outweighs a NaN.
#[inline(always)]
pub fn hypot<T: Real>(x: T, y: T) -> T {
    let (a, b) = (x.abs().wide(), y.abs().wide());
    let length = if T::IS_SINGLE {
        a.mul_add(a, b * b).sqrt()
    } else {
        long_hypot(a, b)
    };
    blend(
        x.is_infinite() | y.is_infinite(),
        T::infinity(),
        T::of(length),
    )
}

/// Corrects the plain root by one step of Newton's method, on an exact residual.
#[inline(always)]
fn long_hypot(a: f64, b: f64) -> f64 {
    let (long, short) = (blend(a > b, a, b), blend(a > b, b, a));
    let shift = blend(long > 1e100, -600.0, blend(long < 1e-100, 600.0, 0.0));
    let (long, short) = (long * shift.power_of_two(), short * shift.power_of_two());
    let [square, square_rest] = exact_product(long, long);
    let root = short.mul_add(short, square).sqrt();
    let [total, total_rest] = exact_product(root, root);
    let residual = short.mul_add(short, square - total) + (square_rest - total_rest);
    let corrected = (residual / root).mul_add(0.5, root);
    blend(root == 0.0, 0.0, corrected * (-shift).power_of_two())
}
