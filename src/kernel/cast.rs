//! Conversion between dtypes.

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::{simd, vectorized};
use crate::dtype::{DType, Element, Float8, Kind, Scalar, with_element};

/// Converts as `Element::nearest` does. False means that some value was out of range.
pub type Cast = fn(&[u8], &mut [u8]) -> bool;

/// The fastest loop from one dtype to another.
pub fn between(from: DType, to: DType) -> Cast {
    match (from, to) {
        (DType::F32, DType::F16) => narrow_to_f16,
        (DType::F32, DType::BF16) => narrow_to_bf16,
        (DType::F32, DType::E4M3) => narrow_to_byte::<3>,
        (DType::F32, DType::E5M2) => narrow_to_byte::<2>,
        (DType::F16, DType::F32) => widen_f16,
        (DType::BF16, DType::F32) => |src, out| {
            let pairs = cast_slice::<u8, u16>(src)
                .iter()
                .zip(cast_slice_mut::<u8, u32>(out));
            vectorized!(pairs.for_each(|(&bits, wide)| *wide = u32::from(bits) << 16));
            true
        },
        (DType::F64, DType::F16) => |src, out| by_way_of_odd::<f64>(src, out, narrow_to_f16),
        (DType::F64, DType::BF16) => |src, out| by_way_of_odd::<f64>(src, out, narrow_to_bf16),
        (DType::F64, DType::E4M3) => |src, out| by_way_of_odd::<f64>(src, out, narrow_to_byte::<3>),
        (DType::F64, DType::E5M2) => |src, out| by_way_of_odd::<f64>(src, out, narrow_to_byte::<2>),
        (DType::I32, DType::F16) => |src, out| by_way_of_odd::<i32>(src, out, narrow_to_f16),
        (DType::I32, DType::BF16) => |src, out| by_way_of_odd::<i32>(src, out, narrow_to_bf16),
        (DType::I64, DType::F16) => |src, out| by_way_of_odd::<i64>(src, out, narrow_to_f16),
        _ => to_integer(from, to).unwrap_or_else(|| general(from, to)),
    }
}

fn general(from: DType, to: DType) -> Cast {
    with_element!(from, A => with_element!(to, B => convert::<A, B> as Cast))
}

/// Whether a pair of dtypes deserves a vector loop in [`convert`]. The others have a loop of their
/// own, go through `float32`, or would not vectorise; with 289 pairs, their loops would slow the build.
const fn is_common(from: DType, to: DType) -> bool {
    let is_float_to_integer = matches!((from.kind(), to.kind()), (Kind::Float, Kind::Integer));
    match from.is_narrow_float() {
        true => from.width() == 1 && matches!(to, DType::F32),
        false => !to.is_narrow_float() && !is_float_to_integer,
    }
}

/// From a float to an integer. Rust's `as` does the same, but one value at a time.
fn to_integer(from: DType, to: DType) -> Option<Cast> {
    let cast = with_element!(from, A in [f32, f64] => {
        with_element!(to, B in [i8, i16, i32, i64, u8, u16, u32, u64] => (|src, out| {
            // Both are exact, as powers of two or zero.
            let (least, beyond) = (B::MIN as A, (i128::from(B::MAX) + 1) as A);
            let pairs = cast_slice::<u8, A>(src).iter().zip(cast_slice_mut::<u8, B>(out));
            vectorized!(widest: {
                let mut all_fit = true;
                for (value, converted) in pairs {
                    let whole = value.trunc();
                    let fits = (whole >= least) & (whole < beyond);
                    let stand_in = if whole < least { least } else { 0.0 };
                    let in_range = if fits { whole } else { stand_in };
                    // SAFETY: the value is whole and within the range of `B`.
                    let exact = unsafe { in_range.to_int_unchecked::<B>() };
                    *converted = if whole >= beyond { B::MAX } else { exact };
                    all_fit &= fits;
                }
                all_fit
            })
        }) as Cast)
    });
    cast.flatten()
}

/// Rounds to `float32` with any inexactness kept in the last bit, so that `narrow` then gives what
/// a single rounding would. Values that `float64` does not hold must be beyond the target's range.
fn by_way_of_odd<A: Element>(src: &[u8], out: &mut [u8], narrow: Cast) -> bool {
    const STRIP: usize = 512;
    let (mut singles, mut fits) = ([0u32; STRIP], true);
    let values = cast_slice::<u8, A>(src);
    let width = out.len().checked_div(values.len()).unwrap_or(1);
    for (values, out) in values.chunks(STRIP).zip(out.chunks_mut(width * STRIP)) {
        let singles = &mut singles[..values.len()];
        vectorized!(for (&value, single) in values.iter().zip(&mut *singles) {
            let wide = value.scalar().real();
            let near = wide as f32;
            let (wanted, got) = (wide.abs(), f64::from(near).abs());
            let towards_zero = near.to_bits() - u32::from(got > wanted);
            *single = towards_zero | u32::from((got > wanted) | (got < wanted));
        });
        fits &= narrow(cast_slice(singles), out);
    }
    fits
}

/// Whether a cast is faster by way of `float32`, and loses nothing by it.
pub fn goes_through_f32(from: DType, to: DType) -> bool {
    (from.is_narrow_float() && to != DType::F32) || (to.is_narrow_float() && from.width() <= 2)
}

/// The note for a cast to a float that reported some value.
pub fn became_infinite(subject: &str, to: DType) -> String {
    let outcome = match to.float_format().has_infinity {
        true => "infinite",
        false => "NaN; --saturate clamps them",
    };
    format!("{subject}: some finite values are too large for {to}, and became {outcome}")
}

/// The position of the first value that a cast reported.
pub fn first_misfit(from: DType, to: DType, src: &[u8]) -> Option<usize> {
    let holds: fn(Scalar) -> bool = with_element!(to, B => B::holds);
    src.chunks_exact(from.width())
        .position(|bytes| !holds(Scalar::read(from, bytes)))
}

/// Converts values of any dtype one at a time.
#[inline(never)]
fn convert_scalars<B: Element>(from: DType, src: &[u8], out: &mut [u8]) -> bool {
    let mut fits = true;
    for (bytes, converted) in src.chunks_exact(from.width()).zip(cast_slice_mut(out)) {
        let value = Scalar::read(from, bytes);
        *converted = B::nearest(value);
        fits &= B::holds(value);
    }
    fits
}

fn convert<A: Element, B: Element>(src: &[u8], out: &mut [u8]) -> bool {
    if const { !is_common(A::DTYPE, B::DTYPE) } {
        return convert_scalars::<B>(A::DTYPE, src, out);
    }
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

fn narrow_to_byte<const FRACTION: u32>(src: &[u8], out: &mut [u8]) -> bool
where
    Float8<FRACTION>: Element,
{
    let overflow = <Float8<FRACTION> as Element>::DTYPE
        .float_format()
        .least_not_finite() as u8;
    let pairs = cast_slice::<u8, f32>(src).iter().zip(out);
    vectorized!(widest: {
        let mut all_fit = true;
        for (&value, bits) in pairs {
            *bits = Float8::<FRACTION>::from_f32(value).0;
            all_fit &= (*bits & 0x7f < overflow) | !value.is_finite();
        }
        all_fit
    })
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
    fn every_cast_agrees_with_the_general_one() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut values = vec![
            0.0,
            f64::NAN,
            f64::INFINITY,
            65519.999999,
            65520.0,
            1e300,
            1e-300,
        ];
        for exponent in 0..66 {
            let power = 2f64.powi(exponent);
            let ties = [2f64.powi(-8), 2f64.powi(-11)].map(|half_step| power * (1.0 + half_step));
            for value in [power, ties[0], ties[1], power * rng.f64()] {
                values.extend([
                    value,
                    value.next_down(),
                    value.next_up(),
                    value - 1.0,
                    value + 1.0,
                ]);
            }
        }
        for from in [DType::F32, DType::F64, DType::I32, DType::I64] {
            for (to, &value) in DType::all().flat_map(|to| values.iter().map(move |it| (to, it))) {
                for value in [value, -value] {
                    let mut source = 0u128;
                    let source = &mut bytemuck::bytes_of_mut(&mut source)[..from.width()];
                    source.copy_from_slice(&Scalar::Float(value).to_bytes(from));
                    let run = |cast: Cast| {
                        let mut out = 0u128;
                        (
                            cast(source, &mut bytemuck::bytes_of_mut(&mut out)[..to.width()]),
                            out,
                        )
                    };
                    let [special, plain] = [between(from, to), general(from, to)].map(run);
                    assert_eq!(special, plain, "{value} from {from} to {to}");
                }
            }
        }
    }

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
