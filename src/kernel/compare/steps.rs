//! Distance in representable steps (units in the last place).
//!
//! Floats of one sign are ordered as their bits are, so steps are counted on integers. The two
//! zeros are one value. Infinity is near nothing, not even the largest finite value.

use bytemuck::cast_slice;

use crate::dtype::{DType, Kind};
use crate::kernel::vectorized;

/// The dtype in which steps between two dtypes are counted, if either has any. Of the two 16-bit
/// floats it is bfloat16, which has fewer digits.
pub(super) fn dtype_for(dtypes: [DType; 2]) -> Option<DType> {
    let narrowest = [DType::BF16, DType::F16, DType::F32, DType::F64]
        .into_iter()
        .find(|&float| dtypes.iter().any(|dtype| dtype.component() == float))?;
    let is_complex = dtypes.iter().any(|dtype| dtype.kind() == Kind::Complex);
    Some(match (is_complex, narrowest) {
        (false, real) => real,
        (true, DType::F64) => DType::C128,
        (true, _) => DType::C64,
    })
}

/// Sets `near` to 1 for each pair of values that lie within `most` steps, and else to 0. Complex
/// values must do so in both parts.
pub(super) fn mark(dtype: DType, [got, expected]: [&[u8]; 2], most: u64, near: &mut Vec<u8>) {
    macro_rules! mark_bits {
        ($Bits:ty, $infinity:expr) => {{
            const SIGN: $Bits = 1 << (<$Bits>::BITS - 1);
            let most = <$Bits>::try_from(most).unwrap_or(<$Bits>::MAX);
            let pairs = cast_slice::<u8, $Bits>(got)
                .iter()
                .zip(cast_slice::<u8, $Bits>(expected));
            vectorized!(
                for (near, (&got, &expected)) in near.iter_mut().zip(pairs) {
                    let (a, b) = (got & !SIGN, expected & !SIGN);
                    let same_sign = (got ^ expected) & SIGN == 0;
                    let steps = if same_sign { a.abs_diff(b) } else { a + b };
                    *near = u8::from((steps <= most) & (a.max(b) < $infinity));
                }
            )
        }};
    }
    near.resize(got.len() / dtype.component().width(), 0);
    match dtype.component() {
        DType::F16 => mark_bits!(u16, half::f16::INFINITY.to_bits()),
        DType::BF16 => mark_bits!(u16, half::bf16::INFINITY.to_bits()),
        DType::F32 => mark_bits!(u32, f32::INFINITY.to_bits()),
        _ => mark_bits!(u64, f64::INFINITY.to_bits()),
    }
    if dtype.kind() == Kind::Complex {
        let values = near.len() / 2;
        (0..values).for_each(|at| near[at] = near[2 * at] & near[2 * at + 1]);
        near.truncate(values);
    }
}
