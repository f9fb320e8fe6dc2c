//! Products of dense matrices.
//!
//! The terms of an element are added in an order that depends only on their place on the inner
//! axis, as long as a caller cuts that axis at multiples of [`DEPTH_STEP`]. So no choice of tiles
//! changes a bit.

use bytemuck::{cast_slice, cast_slice_mut};
use matrixmultiply::CGemmOption::Standard;
use num_complex::{Complex32, Complex64};

use super::arithmetic::Ring;
use super::vectorized;
use crate::dtype::{Bool, DType, with_element};

/// `matrixmultiply` sums this many terms at a time, and adds those sums in order.
pub const DEPTH_STEP: usize = 256;

/// Up to this many terms in a whole product, packing its factors would take longer than it saves.
const FEW_TERMS: usize = 1024;

/// One product to add to a result: `[rows, depth]` times `[depth, columns]`.
pub struct Factors<'a> {
    pub left: &'a [u8],
    pub right: &'a [u8],
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    /// Elements from one row of the result to the next.
    pub row_stride: usize,
}

/// Adds a product to a result, which begins at its first element.
pub type Multiply = fn(&Factors, &mut [u8]);

/// The loop for matrices whose whole product has so many terms. None for the 16-bit floats.
pub fn multiply(dtype: DType, terms: usize) -> Option<Multiply> {
    let packed: Option<Multiply> = match dtype {
        DType::F32 => Some(packed_f32),
        DType::F64 => Some(packed_f64),
        DType::C64 => Some(packed_c64),
        DType::C128 => Some(packed_c128),
        _ => None,
    };
    let by_rows = with_element!(dtype, T in [
        Bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, Complex32, Complex64
    ] => by_rows::<T> as Multiply);
    packed.filter(|_| terms > FEW_TERMS).or(by_rows)
}

/// Adds each row of the right factor, scaled, to the rows of the result.
fn by_rows<T: Ring>(factors: &Factors, out: &mut [u8]) {
    let left = cast_slice::<u8, T>(factors.left).chunks_exact(factors.depth);
    let right = cast_slice::<u8, T>(factors.right).chunks_exact(factors.columns);
    let out = cast_slice_mut::<u8, T>(out).chunks_mut(factors.row_stride);
    vectorized!(for (scales, sums) in left.zip(out) {
        for (&scale, row) in scales.iter().zip(right.clone()) {
            for (sum, &value) in sums.iter_mut().zip(row) {
                *sum = sum.plus(scale.times(value));
            }
        }
    });
}

macro_rules! packed {
    ($($name:ident: $type:ty = $gemm:ident($($option:expr),*), $one:expr;)*) => {$(
        fn $name(factors: &Factors, out: &mut [u8]) {
            let Factors { rows, depth, columns, row_stride, .. } = *factors;
            let left = &cast_slice::<u8, $type>(factors.left)[..rows * depth];
            let right = &cast_slice::<u8, $type>(factors.right)[..depth * columns];
            let out = &mut cast_slice_mut::<u8, $type>(out)[..(rows - 1) * row_stride + columns];
            assert!(columns <= row_stride);
            // SAFETY: each slice has been cut to all that its strides reach, and the rows of the
            // result do not overlap.
            unsafe {
                matrixmultiply::$gemm(
                    $($option,)* rows, depth, columns, $one,
                    left.as_ptr(), depth as isize, 1,
                    right.as_ptr(), columns as isize, 1,
                    $one, out.as_mut_ptr(), row_stride as isize, 1,
                );
            }
        }
    )*};
}

packed! {
    packed_f32: f32 = sgemm(), 1.0;
    packed_f64: f64 = dgemm(), 1.0;
    packed_c64: [f32; 2] = cgemm(Standard, Standard), [1.0, 0.0];
    packed_c128: [f64; 2] = zgemm(Standard, Standard), [1.0, 0.0];
}
