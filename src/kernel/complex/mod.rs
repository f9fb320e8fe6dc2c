//! The elementary functions of one complex number.
//!
//! Their textbook forms overflow or cancel where the result is harmless; these keep each component
//! accurate to a few steps. Cuts, signed zeros, infinities and NaN follow Annex G of C99, as NumPy
//! does. `complex64` is computed in double precision too, and rounded.

#[cfg(test)]
mod tests;

use std::f64::consts::{E, FRAC_PI_2, LN_2};

use libm::{atan2, hypot, sincos};
use num_complex::{Complex, Complex64};

use super::math::{self, Real, exact_product, exact_sum};
use super::vectorized;

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;
const ONE: Complex64 = Complex64::ONE;
/// The exponential of this is finite, and nearly the largest that is.
const LARGE_EXPONENT: f64 = 709.0;
/// Beside a number of this size, 1 is lost in a sum of squares.
const FAR: f64 = 1e9;

fn complex(re: f64, im: f64) -> Complex64 {
    Complex64::new(re, im)
}

fn times_i(z: Complex64) -> Complex64 {
    complex(-z.im, z.re)
}

fn over_i(z: Complex64) -> Complex64 {
    complex(z.im, -z.re)
}

/// Applies one of these functions to a number of either precision.
#[inline(always)]
pub fn in_double<T: Real>(z: Complex<T>, function: fn(Complex64) -> Complex64) -> Complex<T> {
    narrow(function(wide(z)))
}

fn wide<T: Real>(z: Complex<T>) -> Complex64 {
    complex(z.re.wide(), z.im.wide())
}

fn narrow<T: Real>(z: Complex64) -> Complex<T> {
    Complex::new(T::of(z.re), T::of(z.im))
}

/// `z / by`, by Smith's method in the operands' own precision, which gives NumPy's very bits.
#[inline(always)]
pub fn quotient<T: Real>(z: Complex<T>, by: Complex<T>) -> Complex<T> {
    if by.re == T::zero() && by.im == T::zero() {
        Complex::new(z.re / by.re.abs(), z.im / by.im.abs())
    } else if by.re.abs() >= by.im.abs() {
        let ratio = by.im / by.re;
        Complex::new(z.re + z.im * ratio, z.im - z.re * ratio) * (by.re + by.im * ratio).recip()
    } else {
        let ratio = by.re / by.im;
        Complex::new(z.re * ratio + z.im, z.im * ratio - z.re) * (by.im + by.re * ratio).recip()
    }
}

/// `z` times a power of two that keeps its magnitude finite and normal, and that even exponent.
fn rescaled(z: Complex64) -> (Complex64, i32) {
    let exponent = match z.re.abs().max(z.im.abs()) {
        1e307.. => -2,
        ..1e-290 => 108,
        _ => 0,
    };
    (z * libm::scalbn(1.0, exponent), exponent)
}

/// The number of magnitude 1 in the direction of `z`, or zero.
pub fn sign(z: Complex64) -> Complex64 {
    match (z.re.is_infinite(), z.im.is_infinite()) {
        (true, true) => complex(NAN, NAN),
        (true, false) => complex(z.re.signum(), 0.0),
        (false, true) => complex(0.0, z.im.signum()),
        _ if z == Complex64::ZERO => Complex64::ZERO,
        _ => {
            let (z, _) = rescaled(z);
            z / hypot(z.re, z.im)
        }
    }
}

/// The root in the right half-plane.
pub fn sqrt(z: Complex64) -> Complex64 {
    if z.im.is_infinite() {
        return complex(INFINITY, z.im);
    }
    if z == Complex64::ZERO {
        return complex(0.0, z.im);
    }
    let (scaled, exponent) = rescaled(z);
    let mean = (scaled.re.abs() + hypot(scaled.re, scaled.im)) / 2.0;
    let larger = libm::scalbn(mean.sqrt(), -exponent / 2);
    let smaller = z.im.abs() / (2.0 * larger);
    let (re, im) = if z.re >= 0.0 {
        (larger, smaller)
    } else {
        (smaller, larger)
    };
    complex(re, im.copysign(z.im))
}

/// The same bits as on the real axis. Dispatch makes its fused products single instructions.
fn real_exp(x: f64) -> f64 {
    vectorized!(math::exp(x))
}

/// `z eˣ`, whose components may be finite though `eˣ` is not.
fn times_exp(mut z: Complex64, mut x: f64) -> Complex64 {
    for _ in 0..2 {
        if x > LARGE_EXPONENT {
            z *= libm::exp(LARGE_EXPONENT);
            x -= LARGE_EXPONENT;
        }
    }
    z * real_exp(x)
}

/// `e` to this power.
pub fn exp(z: Complex64) -> Complex64 {
    if z.im == 0.0 {
        return complex(real_exp(z.re), z.im);
    }
    if z.re.is_infinite() && !z.im.is_finite() {
        return if z.re > 0.0 {
            complex(INFINITY, NAN)
        } else {
            complex(0.0, 0f64.copysign(z.im))
        };
    }
    let (sin, cos) = sincos(z.im);
    times_exp(complex(cos, sin), z.re)
}

/// 2 to this power.
pub fn exp2(z: Complex64) -> Complex64 {
    // Whole powers of two are applied exactly.
    let whole = z.re.clamp(-2200.0, 2200.0) as i32;
    let rest = exp(complex(z.re - f64::from(whole), z.im) * LN_2);
    complex(libm::scalbn(rest.re, whole), libm::scalbn(rest.im, whole))
}

/// `exp(z) - 1`.
pub fn expm1(z: Complex64) -> Complex64 {
    let plain = exp(z) - 1.0;
    if z.re.abs() > 1.0 {
        return plain;
    }
    let half_chord = libm::sin(z.im / 2.0);
    complex(
        libm::expm1(z.re) * libm::cos(z.im) - 2.0 * half_chord * half_chord,
        plain.im,
    )
}

/// `x² + y² + offset`, however much of it cancels.
fn squares_plus(x: f64, y: f64, offset: f64) -> f64 {
    let ([xx, xx_rest], [yy, yy_rest]) = (exact_product(x, x), exact_product(y, y));
    let mut terms = [xx_rest, yy_rest, offset, xx, yy];
    // Each pass keeps the total, and gathers another 53 bits of it in the last term.
    for _ in 0..2 {
        for at in 1..terms.len() {
            [terms[at], terms[at - 1]] = exact_sum(terms[at], terms[at - 1]);
        }
    }
    terms.iter().sum()
}

/// The logarithm whose imaginary part is within π of zero.
pub fn log(z: Complex64) -> Complex64 {
    let (scaled, exponent) = rescaled(z);
    let re = match hypot(scaled.re, scaled.im) {
        0.5..2.0 => libm::log1p(squares_plus(z.re, z.im, -1.0)) / 2.0,
        size => libm::log(size) - f64::from(exponent) * LN_2,
    };
    complex(re, atan2(z.im, z.re))
}

/// `log(1 + z)`.
pub fn log1p(z: Complex64) -> Complex64 {
    match hypot(1.0 + z.re, z.im) {
        0.5..2.0 => {
            let excess = squares_plus(z.re, z.im, 2.0 * z.re);
            complex(libm::log1p(excess) / 2.0, atan2(z.im, 1.0 + z.re))
        }
        _ => log(z + 1.0),
    }
}

/// `zʷ`. As in NumPy, small whole powers are products, so that `1j ** 2` is exactly -1.
pub fn power<T: Real>(z: Complex<T>, w: Complex<T>) -> Complex<T> {
    narrow(wide_power(wide(z), wide(w)))
}

fn wide_power(z: Complex64, w: Complex64) -> Complex64 {
    if w == Complex64::ZERO {
        return ONE;
    }
    if z == Complex64::ZERO {
        return if w.re > 0.0 {
            Complex64::ZERO
        } else {
            complex(NAN, NAN)
        };
    }
    if w.im != 0.0 || w.re.fract() != 0.0 || w.re.abs() >= 100.0 {
        return exp(w * log(z));
    }
    let product = z.powu(w.re.abs() as u32);
    if w.re < 0.0 {
        quotient(ONE, product)
    } else {
        product
    }
}

/// `cosh(x) a + i sinh(x) b`, whose components may be finite though `cosh x` is not.
fn hyperbolic(x: f64, a: f64, b: f64) -> Complex64 {
    let product = match x.abs() {
        size @ LARGE_EXPONENT.. => times_exp(complex(a, b * x.signum()), size - 1.0) * (E / 2.0),
        _ => complex(libm::cosh(x) * a, libm::sinh(x) * b),
    };
    // A factor that is exactly zero outweighs an infinite or unknown one.
    let zero = 0f64.copysign(x) * 1f64.copysign(b);
    let re = if a == 0.0 { a } else { product.re };
    complex(
        re,
        if b == 0.0 || x == 0.0 {
            zero
        } else {
            product.im
        },
    )
}

/// The hyperbolic cosine.
pub fn cosh(z: Complex64) -> Complex64 {
    if z.re.is_infinite() && !z.im.is_finite() {
        return complex(INFINITY, NAN);
    }
    let (sin, cos) = sincos(z.im);
    hyperbolic(z.re, cos, sin)
}

/// The hyperbolic sine.
pub fn sinh(z: Complex64) -> Complex64 {
    if z.re.is_infinite() && !z.im.is_finite() {
        return complex(INFINITY, NAN);
    }
    let (sin, cos) = sincos(z.im);
    let swapped = hyperbolic(z.re, sin, cos);
    complex(swapped.im, swapped.re)
}

/// The hyperbolic tangent.
pub fn tanh(z: Complex64) -> Complex64 {
    let (sin, cos) = sincos(z.im);
    if z.re.is_infinite() && !z.im.is_finite() {
        return complex(z.re.signum(), 0f64.copysign(z.im));
    }
    if z.re.abs() > 20.0 && z.im.is_finite() {
        let decay = libm::exp(-z.re.abs());
        return complex(z.re.signum(), 4.0 * sin * cos * decay * decay);
    }
    let (sinh, cosh) = (libm::sinh(z.re), libm::cosh(z.re));
    let divisor = sinh * sinh + cos * cos;
    let re = if z.re == 0.0 {
        z.re
    } else {
        sinh * cosh / divisor
    };
    complex(
        re,
        if z.im == 0.0 {
            z.im
        } else {
            sin * cos / divisor
        },
    )
}

/// The sine.
pub fn sin(z: Complex64) -> Complex64 {
    over_i(sinh(times_i(z)))
}

/// The cosine.
pub fn cos(z: Complex64) -> Complex64 {
    cosh(times_i(z))
}

/// The tangent.
pub fn tan(z: Complex64) -> Complex64 {
    over_i(tanh(times_i(z)))
}

/// The real parts of `arcsin z` and `arccos z`, and the imaginary part of the former, by Kahan's
/// formulas.
fn arcs(z: Complex64) -> [f64; 3] {
    if z.re.abs() > FAR || z.im.abs() > FAR || z.is_nan() {
        let height = (log(z).re + LN_2).copysign(z.im);
        let (across, up) = (z.re, if z.re == 0.0 { 1.0 } else { z.im.abs() });
        return [atan2(across, up), atan2(up, across), height];
    }
    let (minus, plus) = (sqrt(complex(1.0 - z.re, -z.im)), sqrt(z + 1.0));
    [
        atan2(z.re, minus.re * plus.re - minus.im * plus.im),
        2.0 * atan2(minus.re, plus.re),
        libm::asinh(minus.re * plus.im - minus.im * plus.re),
    ]
}

/// The inverse sine.
pub fn arcsin(z: Complex64) -> Complex64 {
    let [re, _, im] = arcs(z);
    complex(re, im)
}

/// The inverse cosine.
pub fn arccos(z: Complex64) -> Complex64 {
    let [_, re, im] = arcs(z);
    complex(re, -im)
}

/// The inverse tangent.
pub fn arctan(z: Complex64) -> Complex64 {
    let (x, y) = (z.re.abs(), z.im.abs());
    let (re, im) = if z.re.is_infinite() || z.im.is_infinite() {
        (if x.is_nan() { NAN } else { FRAC_PI_2 }, 0.0)
    } else if x > FAR * FAR || y > FAR * FAR {
        let half_size = hypot(x / 2.0, y / 2.0);
        (
            if z.is_nan() { NAN } else { FRAC_PI_2 },
            y / half_size / half_size / 4.0,
        )
    } else {
        let to_pole = hypot(x, 1.0 - y);
        let im = if to_pole < 1.0 / FAR {
            (libm::log(1.0 + y) - libm::log(to_pole)) / 2.0
        } else {
            libm::log1p(4.0 * y / (x * x + (1.0 - y) * (1.0 - y))) / 4.0
        };
        let re = atan2(2.0 * x, 0.0 - squares_plus(x, y, -1.0)) / 2.0;
        (re, if y == 0.0 { 0.0 } else { im })
    };
    complex(re.copysign(z.re), im.copysign(z.im))
}
