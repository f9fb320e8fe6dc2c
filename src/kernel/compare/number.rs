//! The element types that the vector loops run on, and their arithmetic in float64.

use num_complex::Complex;

use super::sums::ORDINARY;
use crate::dtype::Element;

/// An element type that the loops run on.
pub(super) trait Comparable: Element {
    fn is_finite(self) -> bool;

    fn is_nan(self) -> bool;

    /// The product, or for complex values the sum of those of their parts.
    fn dot(self, other: Self) -> f64;

    /// The magnitude of the difference, or NaN if that cannot be had cheaply.
    fn distance(self, other: Self) -> f64;

    #[inline(always)]
    fn squared_distance(self, other: Self) -> f64 {
        self.distance(other) * self.distance(other)
    }

    /// Whether the rounding in `distance` could decide if `abs` is within `allowed`.
    fn is_borderline(abs: f64, allowed: f64) -> bool;
}

macro_rules! floats {
    ($($Float:ty),*) => {$(
        impl Comparable for $Float {
            #[inline(always)]
            fn is_finite(self) -> bool {
                self.abs() < Self::INFINITY
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                self.is_nan()
            }

            #[inline(always)]
            fn dot(self, other: Self) -> f64 {
                f64::from(self) * f64::from(other)
            }

            #[inline(always)]
            fn distance(self, other: Self) -> f64 {
                (f64::from(self) - f64::from(other)).abs()
            }

            #[inline(always)]
            fn is_borderline(_: f64, _: f64) -> bool {
                false
            }
        }
    )*};
}

floats!(f32, f64);

macro_rules! integers {
    ($($Integer:ty),*) => {$(
        impl Comparable for $Integer {
            #[inline(always)]
            fn is_finite(self) -> bool {
                true
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                false
            }

            #[inline(always)]
            fn dot(self, other: Self) -> f64 {
                self as f64 * other as f64
            }

            #[inline(always)]
            fn distance(self, other: Self) -> f64 {
                self.abs_diff(other) as f64
            }

            #[inline(always)]
            fn is_borderline(abs: f64, allowed: f64) -> bool {
                (abs == allowed) & (abs >= (1u64 << f64::MANTISSA_DIGITS) as f64)
            }
        }
    )*};
}

integers!(i64, u64);

impl<T: Comparable> Comparable for Complex<T>
where
    Self: Element,
{
    #[inline(always)]
    fn is_finite(self) -> bool {
        self.re.is_finite() & self.im.is_finite()
    }

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.re.is_nan() | self.im.is_nan()
    }

    #[inline(always)]
    fn dot(self, other: Self) -> f64 {
        self.re.dot(other.re) + self.im.dot(other.im)
    }

    /// A root stands in for `hypot`, which is ten times slower.
    #[inline(always)]
    fn distance(self, other: Self) -> f64 {
        let squared = self.squared_distance(other);
        let is_equal = (self.re == other.re) & (self.im == other.im);
        let has_digits = (squared >= *ORDINARY.start()) | is_equal;
        if has_digits { squared } else { f64::NAN }.sqrt()
    }

    #[inline(always)]
    fn squared_distance(self, other: Self) -> f64 {
        self.re.squared_distance(other.re) + self.im.squared_distance(other.im)
    }

    #[inline(always)]
    fn is_borderline(abs: f64, allowed: f64) -> bool {
        ((abs - allowed).abs() < abs * 8.0 * f64::EPSILON) | abs.is_nan() | allowed.is_nan()
    }
}
