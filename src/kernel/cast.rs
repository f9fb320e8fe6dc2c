//! Conversion between dtypes.

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::{simd, vectorized};
use crate::dtype::{DType, Element, Kind, Scalar, with_element};

/// Converts as `Element::nearest` does. False means that some value was out of range.
pub type Cast = fn(&[u8], &mut [u8]) -> bool;

pub fn between(from: DType, to: DType) -> Cast {
    match (from, to) {
        (DType::F32, DType::F16) => narrow_to_f16,
        (DType::F32, DType::BF16) => narrow_to_bf16,
        (DType::F16, DType::F32) => widen_f16,
        (DType::BF16, DType::F32) => |src, out| {
            let pairs = cast_slice::<u8, u16>(src)
                .iter()
                .zip(cast_slice_mut::<u8, u32>(out));
            vectorized!(pairs.for_each(|(&bits, wide)| *wide = u32::from(bits) << 16));
            true
        },
        _ => with_element!(from, A => with_element!(to, B => convert::<A, B> as Cast)),
    }
}

/// Whether a cast is faster by way of `float32`, and loses nothing by it.
pub fn goes_through_f32(from: DType, to: DType) -> bool {
    let half = |dtype: DType| dtype.kind() == Kind::Float && dtype.width() == 2;
    (half(from) && to != DType::F32) || (half(to) && from.width() <= 2)
}

/// The note for a cast to a float that reported some value.
pub fn became_infinite(subject: &str, to: DType) -> String {
    format!("{subject}: some finite values are too large for {to}, and became infinite")
}

/// The position of the first value that a cast reported.
pub fn first_misfit(from: DType, to: DType, src: &[u8]) -> Option<usize> {
    let holds: fn(Scalar) -> bool = with_element!(to, B => B::holds);
    src.chunks_exact(from.width())
        .position(|bytes| !holds(Scalar::read(from, bytes)))
}

fn convert<A: Element, B: Element>(src: &[u8], out: &mut [u8]) -> bool {
    let pairs = cast_slice::<u8, A>(src)
        .iter()
        .zip(cast_slice_mut::<u8, B>(out));
    vectorized!({
        let mut fits = true;
        for (value, converted) in pairs {
            *converted = B::nearest(value.scalar());
            fits &= B::holds(value.scalar());
        }
        fits
    })
}

/// Whether no finite value reaches the magnitude, given as bits, from which rounding gives
/// infinity.
fn stays_finite(values: &[u32], limit: u32) -> bool {
    let finite = f32::INFINITY.to_bits() - limit;
    vectorized!(
        values.iter().fold(u32::MAX, |least, bits| least
            .min((bits & 0x7fff_ffff).wrapping_sub(limit)))
            >= finite
    )
}

fn widen_f16(src: &[u8], out: &mut [u8]) -> bool {
    let (narrow, wide): (&[f16], &mut [f32]) = (cast_slice(src), cast_slice_mut(out));
    let done = simd::widen_f16(narrow, wide);
    narrow[done..].convert_to_f32_slice(&mut wide[done..]);
    true
}

fn narrow_to_f16(src: &[u8], out: &mut [u8]) -> bool {
    let (wide, narrow): (&[f32], &mut [f16]) = (cast_slice(src), cast_slice_mut(out));
    let done = simd::narrow_to_f16(wide, narrow);
    narrow[done..].convert_from_f32_slice(&wide[done..]);
    stays_finite(cast_slice(src), 65520f32.to_bits())
}

fn narrow_to_bf16(src: &[u8], out: &mut [u8]) -> bool {
    let pairs = cast_slice::<u8, u32>(src)
        .iter()
        .zip(cast_slice_mut::<u8, u16>(out));
    vectorized!(pairs.for_each(|(&bits, narrow)| {
        let rounded = bits.wrapping_add(0x7fff + ((bits >> 16) & 1));
        let quiet_nan = bits | 0x0040_0000;
        *narrow = (if f32::from_bits(bits).is_nan() {
            quiet_nan
        } else {
            rounded
        } >> 16) as u16;
    }));
    stays_finite(cast_slice(src), 0x7f7f_8000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_special_narrowings_agree_with_the_general_one() {
        let mut rng = fastrand::Rng::with_seed(3);
        let edges = [
            65520f32.to_bits(),
            65520f32.to_bits() - 1,
            0x7f7f_8000,
            0x7f7f_7fff,
            0xff80_0000,
        ];
        for bits in edges
            .into_iter()
            .chain(std::iter::repeat_with(|| rng.u32(..) & !(rng.u32(0..2) * 0x0fff)).take(50_000))
        {
            let general: [(DType, Cast); 2] = [
                (DType::F16, convert::<f32, f16>),
                (DType::BF16, convert::<f32, half::bf16>),
            ];
            for (dtype, general) in general {
                let run = |cast: Cast| {
                    let mut out = 0u16;
                    (
                        cast(bytemuck::bytes_of(&bits), bytemuck::bytes_of_mut(&mut out)),
                        out,
                    )
                };
                assert_eq!(
                    run(between(DType::F32, dtype)),
                    run(general),
                    "{bits:#x} to {dtype}"
                );
            }
        }
    }
}
