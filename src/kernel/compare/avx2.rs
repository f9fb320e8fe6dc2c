//! The products and errors of real floats in one loop, written out for AVX2 and FMA.
//!
//! It gives the bits that the loops in `vector.rs` give, in half the time: the compiler cannot
//! vectorise a maximum of floats, nor know that a product of two float32 values is exact.
//!
//! The loop is bound by its number of float operations, so it comes in two forms. The lean one
//! leaves out what most pieces do not need, and the full one runs where that was not enough.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice};

use super::gap::Tolerance;
use super::summary::Summary;
use super::sums::LANES;
use crate::dtype::{DType, Element};
use crate::kernel::simd::has_avx2;

/// As `vector::measure`. `None` for other types than float32 and float64, or on other processors.
/// `needs_full` remembers that the lean form has failed, as it then will for the next pieces too.
pub(super) fn measure<T: Element>(
    sides: [&[T]; 2],
    tolerance: Tolerance,
    slack: &[f64],
    needs_full: &mut bool,
) -> Option<([f64; 4], Summary)> {
    let is_real_float = matches!(T::DTYPE, DType::F32 | DType::F64);
    if !(is_real_float && has_avx2()) {
        return None;
    }
    if !*needs_full && tolerance.ulp.is_none() {
        // SAFETY: the processor has AVX2 and FMA, and AVX-512 is asked about.
        let (sums, mut summary) = unsafe {
            match is_x86_feature_detected!("avx512f") {
                true => super::avx512::run_lean(sides, tolerance),
                false => run::<T, false>(sides, tolerance, slack),
            }
        };
        let largest_is_worst = tolerance.rtol == 0.0 || summary.mismatches == sides[0].len();
        let is_off_zero = summary.max_rel == f64::MAX;
        *needs_full = is_off_zero || (summary.mismatches > 0 && !largest_is_worst);
        if !*needs_full {
            if summary.mismatches > 0 {
                summary.worst = summary.max_abs;
            }
            return Some((sums, summary));
        }
    }
    // SAFETY: as above.
    Some(unsafe { run::<T, true>(sides, tolerance, slack) })
}

/// Unless `FULL`, there is no slack, `worst` and `off_zero` are not found, and an error where zero
/// is expected makes `max_rel` as large as can be.
#[target_feature(enable = "avx2,fma")]
fn run<T: Element, const FULL: bool>(
    sides: [&[T]; 2],
    tolerance: Tolerance,
    slack: &[f64],
) -> ([f64; 4], Summary) {
    let [got, expected] = sides.map(|side| side.as_chunks::<LANES>().0);
    let slack = cast_slice::<f64, [[f64; 4]; 2]>(slack);
    let load = |values: &[T; LANES], half: usize| match T::DTYPE {
        DType::F32 => _mm256_cvtps_pd(cast(cast_slice::<T, [f32; 4]>(values)[half])),
        _ => cast(cast_slice::<T, [f64; 4]>(values)[half]),
    };
    let add_product = |sum, a, b| match T::DTYPE {
        DType::F32 => _mm256_fmadd_pd(a, b, sum),
        _ => _mm256_add_pd(sum, _mm256_mul_pd(a, b)),
    };
    let (zero, sign) = (_mm256_setzero_pd(), _mm256_set1_pd(-0.0));
    let atol = _mm256_set1_pd(tolerance.atol);
    let rtol = _mm256_set1_pd(tolerance.rtol);
    let [mut max_abs, mut max_rel, mut worst, mut off_zero] = [zero; 4];
    let mut mismatches = _mm256_setzero_si256();
    let mut sums = [[zero; 4]; 2];
    // Each sum's lanes fill two vectors. One half at a time, everything stays in registers.
    for (half, sums) in sums.iter_mut().enumerate() {
        let [
            mut dot,
            mut got_squared,
            mut expected_squared,
            mut error_squared,
        ] = [zero; 4];
        for ((got, expected), slack) in got.iter().zip(expected).zip(slack) {
            let (got, expected) = (load(got, half), load(expected, half));
            let abs = _mm256_andnot_pd(sign, _mm256_sub_pd(got, expected));
            let scale = _mm256_andnot_pd(sign, expected);
            dot = add_product(dot, got, expected);
            got_squared = add_product(got_squared, got, got);
            expected_squared = add_product(expected_squared, expected, expected);
            error_squared = _mm256_add_pd(error_squared, _mm256_mul_pd(abs, abs));
            let mut allowed = _mm256_add_pd(atol, _mm256_mul_pd(rtol, scale));
            let mut rel = _mm256_div_pd(abs, scale);
            if FULL {
                let at_zero = _mm256_cmp_pd::<_CMP_EQ_OQ>(scale, zero);
                allowed = _mm256_add_pd(allowed, cast(slack[half]));
                rel = _mm256_andnot_pd(at_zero, rel);
                off_zero = _mm256_or_pd(off_zero, _mm256_and_pd(at_zero, abs));
            }
            let too_far = _mm256_cmp_pd::<_CMP_GT_OQ>(abs, allowed);
            if FULL {
                worst = _mm256_max_pd(_mm256_and_pd(too_far, abs), worst);
            }
            max_abs = _mm256_max_pd(abs, max_abs);
            // The NaN of 0 / 0 gives way to the second operand.
            max_rel = _mm256_max_pd(rel, max_rel);
            // A mask that is set is -1.
            mismatches = _mm256_sub_epi64(mismatches, cast(too_far));
        }
        *sums = [dot, got_squared, expected_squared, error_squared];
    }
    let largest = |lanes| cast::<_, [f64; 4]>(lanes).into_iter().fold(0.0, f64::max);
    let summary = Summary {
        mismatches: cast::<_, [usize; 4]>(mismatches).iter().sum(),
        off_zero: cast::<_, [u64; 4]>(off_zero) != [0; 4],
        max_abs: largest(max_abs),
        max_rel: largest(max_rel).min(f64::MAX),
        worst: largest(worst),
        ..Summary::default()
    };
    let total = |sum: usize| {
        cast::<_, [f64; LANES]>([sums[0][sum], sums[1][sum]])
            .iter()
            .sum()
    };
    (std::array::from_fn(total), summary)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_widths_of_the_lean_loop_agree() {
        let has_both = has_avx2() && is_x86_feature_detected!("avx512f");
        if !crate::kernel::simd::can_test("AVX-512", has_both) {
            return;
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let [got, expected] = [(); 2].map(|()| Vec::from_iter((0..64).map(|_| rng.f32() - 0.5)));
        let sides = [&got[..], &expected];
        let tolerance = Tolerance {
            atol: 0.1,
            rtol: 0.5,
            ulp: None,
        };
        // SAFETY: the processor has what both need.
        let [narrow, wide] = unsafe {
            [
                run::<_, false>(sides, tolerance, &[0.0; 64]),
                super::super::avx512::run_lean(sides, tolerance),
            ]
        };
        assert_eq!(narrow, wide);
    }
}
