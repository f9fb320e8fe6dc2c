//! Distance in representable steps (units in the last place).
//!
//! Floats of one sign are ordered as their bits are, so steps are counted on integers. The two
//! zeros are one value. Infinity is near nothing, not even the largest finite value.

use bytemuck::cast_slice;

use crate::dtype::{DType, Kind};
use crate::kernel::vectorized;

/// The dtype in which steps between two dtypes are counted, if either has any. It is the one
/// with fewer digits.
pub(super) fn dtype_for(dtypes: [DType; 2]) -> Option<DType> {
    let floats = dtypes.iter().filter(|dtype| dtype.kind() >= Kind::Float);
    let narrowest = floats
        .min_by_key(|dtype| dtype.float_format().fraction_bits)?
        .component();
    let is_complex = dtypes.iter().any(|dtype| dtype.kind() == Kind::Complex);
    Some(match (is_complex, narrowest) {
        (false, real) => real,
        (true, DType::F64) => DType::C128,
        (true, _) => DType::C64,
    })
}

/// Whether all pairs lie within `most` steps. `slack` is set to infinity for each pair that does,
/// and else to 0. Complex values must do so in both parts.
pub(super) fn mark(dtype: DType, sides: [&[u8]; 2], most: u64, slack: &mut Vec<f64>) -> bool {
    macro_rules! mark_as {
        ($Bits:ty) => {{
            const SIGN: $Bits = 1 << (<$Bits>::BITS - 1);
            let infinity = dtype.float_format().least_not_finite() as $Bits;
            let most = <$Bits>::try_from(most).unwrap_or(<$Bits>::MAX);
            let is_near = move |got: $Bits, expected: $Bits| {
                let (a, b) = (got & !SIGN, expected & !SIGN);
                let same_sign = (got ^ expected) & SIGN == 0;
                let steps = if same_sign { a.abs_diff(b) } else { a + b };
                (steps <= most) & (a.max(b) < infinity)
            };
            mark_where(sides.map(cast_slice), is_near, slack)
        }};
    }
    let all_near = match dtype.component().width() {
        1 => mark_as!(u8),
        2 => mark_as!(u16),
        4 => mark_as!(u32),
        _ => mark_as!(u64),
    };
    if dtype.kind() == Kind::Complex {
        let values = slack.len() / 2;
        (0..values).for_each(|at| slack[at] = slack[2 * at].min(slack[2 * at + 1]));
        slack.truncate(values);
    }
    all_near
}

fn mark_where<T: Copy>(
    [got, expected]: [&[T]; 2],
    is_near: impl Fn(T, T) -> bool + Copy,
    slack: &mut Vec<f64>,
) -> bool {
    slack.resize(got.len(), 0.0);
    // Counting stays in narrow lanes, and so is several times faster than marking.
    let near = vectorized!({
        let mut near = 0u16;
        for (&got, &expected) in got.iter().zip(expected) {
            near += u16::from(is_near(got, expected));
        }
        usize::from(near)
    });
    match near {
        0 => slack.fill(0.0),
        all if all == got.len() => slack.fill(f64::INFINITY),
        _ => mark_each([got, expected], is_near, slack),
    }
    near == got.len()
}

fn mark_each<T: Copy>(
    [got, expected]: [&[T]; 2],
    is_near: impl Fn(T, T) -> bool + Copy,
    slack: &mut [f64],
) {
    let pairs = slack.iter_mut().zip(got).zip(expected);
    vectorized!({
        // A copy of its own, which the stores are known not to touch.
        let is_near = { is_near };
        for ((slack, &got), &expected) in pairs {
            *slack = if is_near(got, expected) {
                f64::INFINITY
            } else {
                0.0
            };
        }
    })
}
