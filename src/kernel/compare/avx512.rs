//! The lean form of the loop in `avx2.rs`, with all the lanes of a sum in one vector.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice};

use super::gap::Tolerance;
use super::summary::Summary;
use super::sums::LANES;
use crate::dtype::{DType, Element};

/// The sums and the summary of a piece of `float32` or `float64`.
#[target_feature(enable = "avx512f")]
pub(super) fn run_lean<T: Element>(sides: [&[T]; 2], tolerance: Tolerance) -> ([f64; 4], Summary) {
    let [got, expected] = sides.map(|side| side.as_chunks::<LANES>().0);
    let load = |values: &[T; LANES]| match T::DTYPE {
        DType::F32 => _mm512_cvtps_pd(cast(cast_slice::<T, [f32; LANES]>(values)[0])),
        _ => cast(cast_slice::<T, [f64; LANES]>(values)[0]),
    };
    let add_product = |sum, a, b| match T::DTYPE {
        DType::F32 => _mm512_fmadd_pd(a, b, sum),
        _ => _mm512_add_pd(sum, _mm512_mul_pd(a, b)),
    };
    let [atol, rtol] = [tolerance.atol, tolerance.rtol].map(|it| _mm512_set1_pd(it));
    let [mut max_abs, mut max_rel] = [_mm512_setzero_pd(); 2];
    let [
        mut dot,
        mut got_squared,
        mut expected_squared,
        mut error_squared,
    ] = [_mm512_setzero_pd(); 4];
    let (mut mismatches, one) = (_mm512_setzero_si512(), _mm512_set1_epi64(1));
    for (got, expected) in got.iter().zip(expected) {
        let (got, expected) = (load(got), load(expected));
        let abs = _mm512_abs_pd(_mm512_sub_pd(got, expected));
        let scale = _mm512_abs_pd(expected);
        dot = add_product(dot, got, expected);
        got_squared = add_product(got_squared, got, got);
        expected_squared = add_product(expected_squared, expected, expected);
        error_squared = _mm512_add_pd(error_squared, _mm512_mul_pd(abs, abs));
        let allowed = _mm512_add_pd(atol, _mm512_mul_pd(rtol, scale));
        let too_far = _mm512_cmp_pd_mask::<_CMP_GT_OQ>(abs, allowed);
        mismatches = _mm512_mask_add_epi64(mismatches, too_far, mismatches, one);
        max_abs = _mm512_max_pd(abs, max_abs);
        // The NaN of 0 / 0 gives way to the second operand.
        max_rel = _mm512_max_pd(_mm512_div_pd(abs, scale), max_rel);
    }
    let lanes = cast::<__m512d, [f64; LANES]>;
    let largest = |vector| lanes(vector).into_iter().fold(0.0, f64::max);
    let summary = Summary {
        mismatches: _mm512_reduce_add_epi64(mismatches) as usize,
        max_abs: largest(max_abs),
        max_rel: largest(max_rel).min(f64::MAX),
        ..Summary::default()
    };
    let sums = [dot, got_squared, expected_squared, error_squared];
    (sums.map(|sum| lanes(sum).iter().sum()), summary)
}
