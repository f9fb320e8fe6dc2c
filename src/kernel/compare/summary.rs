//! What a comparison of some pairs of values found.

use std::ops::AddAssign;

use super::gap::Gap;
use super::sums::Sums;
use crate::dtype::Scalar;

/// Counts and extremes, without positions. Only the sums depend on the order of additions.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Summary {
    pub mismatches: usize,
    /// Mismatches that no tolerance mends: NaN or infinity against something else.
    pub not_finite: usize,
    /// Whether some value differs where zero is expected, which no relative tolerance mends.
    pub off_zero: bool,
    /// Over all finite pairs, matching or not.
    pub max_abs: f64,
    pub max_rel: f64,
    /// The largest absolute error of a mismatch, or 0 if there is none.
    pub worst: f64,
    pub sums: Sums,
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.mismatches += other.mismatches;
        self.not_finite += other.not_finite;
        self.off_zero |= other.off_zero;
        self.max_abs = self.max_abs.max(other.max_abs);
        self.max_rel = self.max_rel.max(other.max_rel);
        self.worst = self.worst.max(other.worst);
        self.sums += other.sums;
    }
}

impl Summary {
    /// From each pair of one piece.
    pub(super) fn of_piece(piece: &[([Scalar; 2], Gap)]) -> Self {
        let mut summary = Self {
            sums: Sums::of_piece(piece),
            ..Self::default()
        };
        for (_, gap) in piece {
            if gap.abs.is_finite() {
                summary.max_abs = summary.max_abs.max(gap.abs);
                summary.max_rel = summary.max_rel.max(gap.rel());
                summary.off_zero |= gap.scale == 0.0 && gap.abs > 0.0;
            } else {
                summary.not_finite += 1;
            }
            if !gap.matches {
                summary.mismatches += 1;
                summary.worst = summary.worst.max(gap.abs);
            }
        }
        summary
    }
}
