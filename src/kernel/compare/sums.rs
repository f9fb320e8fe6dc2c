//! The sums of products behind the cosine and the norms.
//!
//! A square of a float64 can overflow or vanish, which would make unlike tensors look alike. So
//! each sum carries an exponent of its own. It is 0 for values of ordinary size, whose sums then
//! have the bits of plain float64 additions.

use std::ops::{AddAssign, RangeInclusive};

use libm::scalbn;

use super::gap::{Gap, magnitude};
use crate::dtype::Scalar;

/// Partial sums side by side within a piece. Every path fills the same ones, in the same order.
pub(super) const LANES: usize = 8;

/// A piece's sum of squares in this range has lost no digits, and leaves room for any number of
/// other pieces.
pub(super) const ORDINARY: RangeInclusive<f64> = 1e-290..=1e290;

/// `value * 2^exponent`. For a sum of squares the exponent is even.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Sum {
    value: f64,
    exponent: i32,
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        if self.exponent == other.exponent {
            self.value += other.value;
        } else if self.value == 0.0 {
            *self = other;
        } else if other.value != 0.0 {
            let exponent = self.exponent.max(other.exponent);
            let aligned = |sum: Self| scalbn(sum.value, sum.exponent - exponent);
            let value = aligned(*self) + aligned(other);
            *self = Self { value, exponent };
        }
    }
}

/// Sums over the pairs in which both values are finite.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sums {
    pairs: usize,
    dot: Sum,
    got_squared: Sum,
    expected_squared: Sum,
    error_squared: Sum,
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.pairs += other.pairs;
        self.dot += other.dot;
        self.got_squared += other.got_squared;
        self.expected_squared += other.expected_squared;
        self.error_squared += other.error_squared;
    }
}

/// The power of two to divide some magnitudes by, so that the sum of their squares is ordinary.
fn exponent_for(magnitudes: impl Iterator<Item = f64>) -> i32 {
    let largest = magnitudes.fold(0.0, f64::max).min(f64::MAX);
    if largest == 0.0 || (1e-140..=1e140).contains(&largest) {
        0
    } else {
        libm::ilogb(largest)
    }
}

impl Sums {
    /// From the sums of got * expected, got², expected² and error², in that order.
    pub(super) fn ordinary(pairs: usize, values: [f64; 4]) -> Self {
        Self::scaled(pairs, values, [0; 4])
    }

    fn scaled(pairs: usize, values: [f64; 4], exponents: [i32; 4]) -> Self {
        let [dot, got_squared, expected_squared, error_squared] = std::array::from_fn(|at| Sum {
            value: values[at],
            exponent: exponents[at],
        });
        Self {
            pairs,
            dot,
            got_squared,
            expected_squared,
            error_squared,
        }
    }

    /// The sums of one piece, whose values may be of any size.
    pub(super) fn of_piece(piece: &[([Scalar; 2], Gap)]) -> Self {
        let finite = || {
            let is_finite = |values: &[Scalar; 2]| values.iter().all(|value| value.is_finite());
            (piece.iter().enumerate()).filter(move |(_, (values, _))| is_finite(values))
        };
        let [got_shift, expected_shift] = [0, 1].map(|side| {
            let values = finite().map(|(_, (values, _))| values[side]);
            exponent_for(values.map(|value| value.real().abs().max(value.imaginary().abs())))
        });
        let error_shift = exponent_for(finite().map(|(_, (_, gap))| gap.abs));
        let shifted = |value: f64, shift: i32| match shift {
            0 => value,
            _ => scalbn(value, -shift),
        };
        let parts = |value: Scalar, shift| {
            [value.real(), value.imaginary()].map(|part| shifted(part, shift))
        };
        let dot = |a: [f64; 2], b: [f64; 2]| a[0] * b[0] + a[1] * b[1];
        let mut lanes = [[0.0; LANES]; 4];
        for (at, &([got, expected], gap)) in finite() {
            let error = if gap.abs < f64::MAX {
                shifted(gap.abs, error_shift)
            } else {
                let (got, expected) = (parts(got, error_shift), parts(expected, error_shift));
                magnitude(got[0] - expected[0], got[1] - expected[1])
            };
            let (got, expected) = (parts(got, got_shift), parts(expected, expected_shift));
            lanes[0][at % LANES] += dot(got, expected);
            lanes[1][at % LANES] += dot(got, got);
            lanes[2][at % LANES] += dot(expected, expected);
            lanes[3][at % LANES] += error * error;
        }
        let exponents = [
            got_shift + expected_shift,
            2 * got_shift,
            2 * expected_shift,
            2 * error_shift,
        ];
        let values = lanes.map(|lanes| lanes.iter().sum());
        Self::scaled(finite().count(), values, exponents)
    }

    /// Whether all finite pairs are equal.
    pub fn is_exact(&self) -> bool {
        self.error_squared.value == 0.0
    }

    /// The cosine of the angle between the two sides. `None` if either is all zeros.
    pub fn cosine(&self) -> Option<f64> {
        let (got, expected) = (self.got_squared, self.expected_squared);
        let norms = if got == expected {
            got.value
        } else {
            got.value.sqrt() * expected.value.sqrt()
        };
        let exponent = self.dot.exponent - (got.exponent + expected.exponent) / 2;
        (norms > 0.0).then(|| scalbn(self.dot.value / norms, exponent).clamp(-1.0, 1.0))
    }

    /// The greatest cosine and the least relative error that some pairs can have together, given
    /// these sums of a part of them, and `whole` with the squares of all their expected values.
    pub fn at_best(&self, whole: &Self) -> (f64, f64) {
        let part_of_whole = |part: Sum| {
            let all = whole.expected_squared;
            match part.value {
                0.0 => 0.0,
                value => scalbn(value / all.value, part.exponent - all.exponent),
            }
        };
        // No multiple of GOT comes nearer to EXPECTED over the whole than over the part.
        let squared_sine = self.cosine().map_or(0.0, |cosine| 1.0 - cosine * cosine);
        let unexplained = squared_sine * part_of_whole(self.expected_squared);
        (
            (1.0 - unexplained).sqrt(),
            part_of_whole(self.error_squared).sqrt(),
        )
    }

    /// The root of the mean squared error, if there is a pair.
    pub fn rmse(&self) -> Option<f64> {
        let Sum { value, exponent } = self.error_squared;
        (self.pairs > 0).then(|| scalbn((value / self.pairs as f64).sqrt(), exponent / 2))
    }

    /// `norm(got - expected) / norm(expected)`, if there is a pair. It is 0 only if they are all
    /// equal, and otherwise infinite where only zeros are expected.
    pub fn rel_l2(&self) -> Option<f64> {
        if self.is_exact() {
            return (self.pairs > 0).then_some(0.0);
        }
        let (error, expected) = (self.error_squared, self.expected_squared);
        let exponent = (error.exponent - expected.exponent) / 2;
        let ratio = scalbn(error.value.sqrt() / expected.value.sqrt(), exponent);
        Some(ratio.max(0f64.next_up()))
    }
}
