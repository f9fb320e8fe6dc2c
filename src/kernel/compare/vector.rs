//! A piece's summary by loops without branches, which the compiler vectorises.
//!
//! The loops compute in float64. Where that might not give what `gap.rs` gives, they say so
//! rather than answer.

use bytemuck::{cast_slice, cast_slice_mut};

use super::gap::Tolerance;
use super::number::Comparable;
use super::summary::Summary;
use super::sums::{LANES, ORDINARY, Sums};
use crate::dtype::DType;
use crate::kernel::vectorized;
use crate::os::Buffer;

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

fn products<T: Comparable>(sides: [&[T]; 2]) -> [f64; 4] {
    vectorized!(lane_sums(
        sides,
        #[inline(always)]
        |got: T, expected| {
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

/// Everything but the sums. `None` if a pair is borderline.
fn errors<T: Comparable>(
    [got, expected]: [&[T]; 2],
    tolerance: Tolerance,
    slack: &[f64],
) -> Option<Summary> {
    // Errors are not negative, so they are ordered as their bits are. Unlike a maximum of floats,
    // one of integers may be taken in any order.
    let bits = |error: f64| error.to_bits() as i64;
    let error = |bits: i64| f64::from_bits(bits as u64);
    vectorized!({
        let (mut max_abs, mut max_rel, mut worst, mut off_zero) = (0, 0, 0, 0);
        let (mut mismatches, mut borderline) = (0, 0);
        for ((&got, &expected), &slack) in got.iter().zip(expected).zip(slack) {
            let (abs, scale) = (got.distance(expected), expected.distance(T::zeroed()));
            let allowed = tolerance.allowed(scale) + slack;
            max_abs = bits(abs).max(max_abs);
            max_rel = bits(if scale == 0.0 { 0.0 } else { abs / scale }).max(max_rel);
            worst = bits(if abs > allowed { abs } else { 0.0 }).max(worst);
            off_zero |= bits(if scale == 0.0 { abs } else { 0.0 });
            mismatches += usize::from(abs > allowed);
            borderline |= u64::from(T::is_borderline(abs, allowed));
        }
        (borderline == 0).then(|| Summary {
            mismatches,
            off_zero: off_zero != 0,
            max_abs: error(max_abs),
            max_rel: error(max_rel).min(f64::MAX),
            worst: error(worst),
            ..Summary::default()
        })
    })
}

/// The products and the errors. The errors mean nothing unless the products are finite.
fn measure<T: Comparable>(
    sides: [&[T]; 2],
    tolerance: Tolerance,
    slack: &[f64],
    needs_full: &mut bool,
) -> ([f64; 4], Option<Summary>) {
    #[cfg(target_arch = "x86_64")]
    if let Some((sums, summary)) = super::avx2::measure(sides, tolerance, slack, needs_full) {
        return (sums, Some(summary));
    }
    let _ = needs_full;
    (products(sides), errors(sides, tolerance, slack))
}

/// Copies the finite pairs, and puts two zeros, which add nothing to any figure, for each of the
/// others. Gives the number of those, and of the ones among them that clash.
fn blank_not_finite<T: Comparable>(sides: [&[T]; 2], [got, expected]: [&mut [T]; 2]) -> [usize; 2] {
    let pairs = sides[0].iter().zip(sides[1]);
    vectorized!({
        let (mut blanked, mut clashes) = (0u32, 0u32);
        for ((&a, &b), (got, expected)) in pairs.zip(got.iter_mut().zip(expected)) {
            let is_finite = a.is_finite() & b.is_finite();
            *got = if is_finite { a } else { T::zeroed() };
            *expected = if is_finite { b } else { T::zeroed() };
            blanked += u32::from(!is_finite);
            clashes += u32::from(clash(a, b));
        }
        [blanked as usize, clashes as usize]
    })
}

/// Whether a value that is not finite stands against any other than itself.
#[inline(always)]
fn clash<T: Comparable>(a: T, b: T) -> bool {
    !(a.is_finite() & b.is_finite()) & (a != b) & !(a.is_nan() & b.is_nan())
}

/// Whether a sum of squares of `values` is right, and at most `limit`.
fn is_sound<T: Comparable>(squared: f64, limit: f64, values: &[T]) -> bool {
    let all_zeros = || {
        vectorized!(
            values
                .iter()
                .fold(true, |all, &value| all & (value == T::zeroed()))
        )
    };
    // Only the square of a float64 can vanish.
    let may_vanish = T::DTYPE.component() == DType::F64;
    (*ORDINARY.start()..=limit).contains(&squared)
        || (squared == 0.0 && (!may_vanish || all_zeros()))
}

/// What the loops keep from piece to piece. It saves time, and changes no result.
#[derive(Default)]
pub(super) struct Carried {
    /// For a copy of a piece without its NaN and infinities.
    spare: [Buffer; 2],
    /// See `avx2::measure`.
    needs_full: bool,
}

/// One piece of each side, padded with zeros to a multiple of `LANES`.
#[derive(Clone, Copy)]
pub(super) struct PiecePair<'a, T> {
    pub sides: [&'a [T]; 2],
    /// Without the padding.
    pub len: usize,
    /// Beyond this sum of squares, the values may not be those that were stored.
    pub limit: f64,
}

impl<T: Comparable> PiecePair<'_, T> {
    /// For sides that are known to have the same bits.
    pub fn summarize_identical(self, carried: &mut Carried) -> Option<Summary> {
        let squares =
            |values: &[T]| vectorized!(lane_sums([values; 2], |value, _| [value.dot(value)]))[0];
        let (mut piece, mut squared) = (self, squares(self.sides[0]));
        if !squared.is_finite() {
            piece = self.finite_part(&mut carried.spare).0;
            squared = squares(piece.sides[0]);
        }
        is_sound(squared, *ORDINARY.end(), piece.sides[0]).then(|| Summary {
            sums: Sums::ordinary(piece.len, [squared, squared, squared, 0.0]),
            ..Summary::default()
        })
    }

    /// `slack` is added to the error that each pair is allowed.
    pub fn summarize(
        self,
        tolerance: Tolerance,
        slack: &[f64],
        Carried { spare, needs_full }: &mut Carried,
    ) -> Option<Summary> {
        let (mut piece, mut clashes) = (self, 0);
        let (mut sums, mut summary) = measure(piece.sides, tolerance, slack, needs_full);
        if !sums.iter().all(|sum| sum.is_finite()) {
            (piece, clashes) = self.finite_part(spare);
            (sums, summary) = measure(piece.sides, tolerance, slack, needs_full);
        }
        let mut summary = summary?;
        summary.sums = Sums::ordinary(piece.len, sums);
        if clashes > 0 {
            summary.mismatches += clashes;
            (summary.not_finite, summary.worst) = (clashes, f64::INFINITY);
        }
        let [_, got_squared, expected_squared, error_squared] = sums;
        let sound = is_sound(got_squared, self.limit, piece.sides[0])
            && is_sound(expected_squared, self.limit, piece.sides[1])
            && (summary.max_abs == 0.0 || ORDINARY.contains(&error_squared));
        sound.then_some(summary)
    }

    /// Sets `marks` to 1 for each mismatch, and else to 0. Only for a piece that gave a summary.
    pub fn mark(self, tolerance: Tolerance, slack: &[f64], marks: &mut [u64]) {
        let pairs = self.sides[0].iter().zip(self.sides[1]).zip(slack);
        vectorized!(
            for (mark, ((&got, &expected), &slack)) in marks.iter_mut().zip(pairs) {
                let allowed = tolerance.allowed(expected.distance(T::zeroed())) + slack;
                *mark = u64::from((got.distance(expected) > allowed) | clash(got, expected));
            }
        );
    }

    /// The piece without its pairs that are not finite, and how many of those clash.
    fn finite_part(self, spare: &mut [Buffer; 2]) -> (PiecePair<'_, T>, usize) {
        spare
            .iter_mut()
            .for_each(|buffer| buffer.reset(size_of_val(self.sides[0])));
        let copies = spare.each_mut().map(|buffer| cast_slice_mut(buffer));
        let [blanked, clashes] = blank_not_finite(self.sides, copies);
        let piece = PiecePair {
            sides: spare.each_ref().map(|buffer| cast_slice(buffer)),
            len: self.len - blanked,
            limit: self.limit,
        };
        (piece, clashes)
    }
}
