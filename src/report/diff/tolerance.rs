//! When two values match.

use crate::dtype::Scalar;

#[derive(Debug, Clone, Copy)]
pub struct Tolerance {
    pub atol: f64,
    pub rtol: f64,
}

/// How far apart two values are.
pub struct Gap {
    /// Infinite if either value is not finite and the other is not the same.
    pub abs: f64,
    pub scale: f64,
    pub matches: bool,
}

impl Tolerance {
    #[inline]
    pub fn gap(self, got: Scalar, expected: Scalar) -> Gap {
        let magnitude = |real: f64, imaginary: f64| {
            if imaginary == 0.0 {
                real.abs()
            } else {
                real.hypot(imaginary)
            }
        };
        if !got.is_finite() || !expected.is_finite() {
            let same = (got.is_nan() && expected.is_nan())
                || (got.real(), got.imaginary()) == (expected.real(), expected.imaginary());
            return Gap {
                abs: if same { 0.0 } else { f64::INFINITY },
                scale: 0.0,
                matches: same,
            };
        }
        let scale = magnitude(expected.real(), expected.imaginary());
        let allowed = self.atol + self.rtol * scale;
        let imaginary = got.imaginary() - expected.imaginary();
        // Beside an integer, a whole float is one too: float64 cannot hold the difference of large
        // ones.
        let whole = |value: Scalar| {
            value.integer().or_else(|| {
                (value.real().fract() == 0.0 && value.real().abs() < 1e30)
                    .then(|| value.real() as i128)
            })
        };
        if got.integer().or(expected.integer()).is_some()
            && let (Some(got), Some(expected), 0.0) = (whole(got), whole(expected), imaginary)
        {
            let abs = got.abs_diff(expected);
            return Gap {
                abs: abs as f64,
                scale,
                matches: abs <= allowed as u128,
            };
        }
        let abs = magnitude(got.real() - expected.real(), imaginary);
        Gap {
            abs: abs.min(f64::MAX),
            scale,
            matches: abs <= allowed && abs.is_finite(),
        }
    }

    pub fn matches(self, got: Scalar, expected: Scalar) -> bool {
        self.gap(got, expected).matches
    }
}
