//! A piece's summary by loops without branches, which the compiler vectorises.
//!
//! The loops compute in float64. Where that might not give what `gap.rs` gives, they say so
//! rather than answer.

use bytemuck::Pod;
use num_complex::Complex;

use super::gap::Tolerance;
use super::summary::Summary;
use super::sums::{LANES, ORDINARY, Sums};
use crate::kernel::vectorized;

/// An element type that the loops run on.
pub(super) trait Number: Pod + PartialEq {
    fn is_finite(self) -> bool;

    fn is_nan(self) -> bool;

    fn dot(self, other: Self) -> f64;

    /// NaN if it cannot be had cheaply.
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
        impl Number for $Float {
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
        impl Number for $Integer {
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

impl<T: Number> Number for Complex<T>
where
    Self: Pod,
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

/// With `MASK`, a pair that is not finite becomes two zeros, which add nothing to any figure.
#[inline(always)]
fn masked<T: Number, const MASK: bool>(got: T, expected: T) -> (T, T) {
    let keep = !MASK | (got.is_finite() & expected.is_finite());
    let kept = |value| if keep { value } else { T::zeroed() };
    (kept(got), kept(expected))
}

/// Sums each of the `N` terms of all pairs, lane by lane.
#[inline(always)]
fn lane_sums<T: Copy, const N: usize>(
    [got, expected]: [&[T]; 2],
    terms: impl Fn(T, T) -> [f64; N],
) -> [f64; N] {
    let mut lanes = [[0.0; LANES]; N];
    let (got, expected) = (got.as_chunks::<LANES>().0, expected.as_chunks::<LANES>().0);
    for (got, expected) in got.iter().zip(expected) {
        for lane in 0..LANES {
            let terms = terms(got[lane], expected[lane]);
            for sum in 0..N {
                lanes[sum][lane] += terms[sum];
            }
        }
    }
    // If it sees the lanes being added up, the compiler vectorises across the sums instead.
    std::hint::black_box(lanes).map(|lanes| lanes.iter().sum())
}

fn products<T: Number, const MASK: bool>(sides: [&[T]; 2]) -> [f64; 4] {
    vectorized!(lane_sums(
        sides,
        #[inline(always)]
        |got, expected| {
            let (got, expected) = masked::<T, MASK>(got, expected);
            let error = got.squared_distance(expected);
            [
                got.dot(expected),
                got.dot(got),
                expected.dot(expected),
                error,
            ]
        }
    ))
}

/// Everything but the sums, and how many pairs are not finite. `None` if a pair is borderline.
fn errors<T: Number, const MASK: bool>(
    [got, expected]: [&[T]; 2],
    tolerance: Tolerance,
    near: &[u8],
    mismatched: &mut [u64],
) -> Option<(Summary, usize)> {
    // Errors are not negative, so they are ordered as their bits are. Unlike a maximum of floats,
    // one of integers may be taken in any order.
    let bits = |error: f64| error.to_bits() as i64;
    let error = |bits: i64| f64::from_bits(bits as u64);
    vectorized!({
        let (mut max_abs, mut max_rel, mut worst, mut off_zero) = (0, 0, 0, 0);
        let (mut mismatches, mut left_out, mut clashes, mut borderline) = (0, 0, 0, 0);
        let pairs = got.iter().zip(expected).zip(near).zip(mismatched);
        for (((&got, &expected), &near), mismatched) in pairs {
            let is_left_out = MASK & !(got.is_finite() & expected.is_finite());
            let clash = is_left_out & (got != expected) & !(got.is_nan() & expected.is_nan());
            let (got, expected) = masked::<T, MASK>(got, expected);
            let (abs, scale) = (got.distance(expected), expected.distance(T::zeroed()));
            let allowed = tolerance.allowed(scale);
            let too_far = (abs > allowed) & (near == 0);
            max_abs = bits(abs).max(max_abs);
            max_rel = bits(if scale == 0.0 { 0.0 } else { abs / scale }).max(max_rel);
            worst = bits(if too_far { abs } else { 0.0 }).max(worst);
            off_zero |= bits(if scale == 0.0 { abs } else { 0.0 });
            *mismatched = u64::from(too_far | clash);
            mismatches += *mismatched;
            left_out += usize::from(is_left_out);
            clashes += usize::from(clash);
            borderline |= u64::from(T::is_borderline(abs, allowed));
        }
        let summary = Summary {
            mismatches: mismatches as usize,
            not_finite: clashes,
            off_zero: off_zero != 0,
            max_abs: error(max_abs),
            max_rel: error(max_rel).min(f64::MAX),
            worst: if clashes > 0 {
                f64::INFINITY
            } else {
                error(worst)
            },
            sums: Sums::default(),
        };
        (borderline == 0).then_some((summary, left_out))
    })
}

/// Whether a sum of squares of `values` is right, and at most `limit`.
fn is_sound<T: Number>(squared: f64, limit: f64, values: &[T]) -> bool {
    let all_zeros = || {
        let counts = |&value: &T| (value != T::zeroed()) & value.is_finite();
        !vectorized!(values.iter().fold(false, |any, value| any | counts(value)))
    };
    (*ORDINARY.start()..=limit).contains(&squared) || (squared == 0.0 && all_zeros())
}

/// One piece of each side, padded with zeros to a multiple of `LANES`.
pub(super) struct Piece<'a, T> {
    pub sides: [&'a [T]; 2],
    /// Without the padding.
    pub len: usize,
    /// Beyond this sum of squares, the values may not be those that were stored.
    pub limit: f64,
}

impl<T: Number> Piece<'_, T> {
    /// For sides that are known to have the same bits.
    pub fn summarize_identical(&self) -> Option<Summary> {
        let values = self.sides[0];
        let [squared] = vectorized!(lane_sums([values; 2], |value, _| [value.dot(value)]));
        is_sound(squared, *ORDINARY.end(), values).then(|| Summary {
            sums: Sums::ordinary(self.len, [squared, squared, squared, 0.0]),
            ..Summary::default()
        })
    }

    /// Pairs whose `near` is not 0 match. `mismatched` is set to 1 for each mismatch, and else 0.
    pub fn summarize(
        &self,
        tolerance: Tolerance,
        near: &[u8],
        mismatched: &mut [u64],
    ) -> Option<Summary> {
        let mut sums = products::<T, false>(self.sides);
        let (summary, left_out) = if sums.iter().all(|sum| sum.is_finite()) {
            errors::<T, false>(self.sides, tolerance, near, mismatched)?
        } else {
            sums = products::<T, true>(self.sides);
            errors::<T, true>(self.sides, tolerance, near, mismatched)?
        };
        let [_, got_squared, expected_squared, error_squared] = sums;
        let sound = is_sound(got_squared, self.limit, self.sides[0])
            && is_sound(expected_squared, self.limit, self.sides[1])
            && (summary.max_abs == 0.0 || ORDINARY.contains(&error_squared));
        sound.then(|| Summary {
            sums: Sums::ordinary(self.len - left_out, sums),
            ..summary
        })
    }
}
