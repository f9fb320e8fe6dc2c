//! When two values match, decided exactly and one pair at a time. This is the definition, which
//! the vector loops must agree with.

use crate::dtype::Scalar;

/// How far apart two finite values may lie. Either of the two ways is enough.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tolerance {
    pub atol: f64,
    pub rtol: f64,
    /// Representable steps, in the narrower float dtype.
    pub ulp: Option<u64>,
}

/// How far apart two values are.
#[derive(Debug, Clone, Copy)]
pub struct Gap {
    /// Infinite if either value is not finite and the other is not the same. A difference of
    /// finite values that overflows is `f64::MAX`.
    pub abs: f64,
    /// The magnitude of the expected value, or 0 if either is not finite.
    pub scale: f64,
    pub matches: bool,
}

impl Gap {
    /// The relative error, or 0 where there is none to speak of.
    pub fn rel(self) -> f64 {
        if self.scale > 0.0 {
            (self.abs / self.scale).min(f64::MAX)
        } else {
            0.0
        }
    }
}

/// The absolute value of a complex number, which is exact for a real one.
pub(super) fn magnitude(real: f64, imaginary: f64) -> f64 {
    if imaginary == 0.0 {
        real.abs()
    } else {
        real.hypot(imaginary)
    }
}

/// Beside an integer, a whole float is one too: float64 cannot hold the difference of large ones.
fn whole(value: Scalar) -> Option<i128> {
    let real = value.real();
    let is_whole = || real.fract() == 0.0 && real.abs() < 1e30;
    value
        .integer()
        .or_else(|| is_whole().then_some(real as i128))
}

impl Tolerance {
    /// All finite values match.
    pub(super) const ANY: Self = Self {
        atol: f64::INFINITY,
        rtol: 0.0,
        ulp: None,
    };

    /// The largest error that `atol` and `rtol` allow beside an expected value of this magnitude.
    #[inline(always)]
    pub(super) fn allowed(self, scale: f64) -> f64 {
        self.atol + self.rtol * scale
    }

    /// How far apart two values are, and whether they match. `is_near` says that they lie within
    /// `ulp` steps.
    #[inline]
    pub(super) fn gap(self, got: Scalar, expected: Scalar, is_near: bool) -> Gap {
        if !got.is_finite() || !expected.is_finite() {
            let same = (got.is_nan() && expected.is_nan())
                || (got.real(), got.imaginary()) == (expected.real(), expected.imaginary());
            return Gap {
                abs: if same { 0.0 } else { f64::INFINITY },
                scale: 0.0,
                matches: same,
            };
        }
        // An infinite scale would allow any error.
        let scale = magnitude(expected.real(), expected.imaginary()).min(f64::MAX);
        let allowed = self.allowed(scale);
        let imaginary = got.imaginary() - expected.imaginary();
        if got.integer().or(expected.integer()).is_some()
            && let (Some(got), Some(expected), 0.0) = (whole(got), whole(expected), imaginary)
        {
            let abs = got.abs_diff(expected);
            return Gap {
                abs: abs as f64,
                scale,
                matches: is_near || abs <= allowed as u128,
            };
        }
        let abs = magnitude(got.real() - expected.real(), imaginary);
        Gap {
            abs: abs.min(f64::MAX),
            scale,
            matches: is_near || (abs <= allowed && abs.is_finite()),
        }
    }
}
