//! The two 8-bit floats, with the values and the rounding of `ml_dtypes`.
//!
//! Both have a sign bit and subnormal numbers. `e5m2` is laid out as IEEE 754 would have it.
//! `e4m3fn` spends its top exponent on numbers, so it has no infinity, and overflows to NaN.

use bytemuck::{Pod, Zeroable};

use super::DType;

/// An 8-bit float with `FRACTION` bits of fraction. Equality is that of the bits.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Float8<const FRACTION: u32>(pub u8);

/// `float8_e4m3fn`, which reaches 448.
pub type E4M3 = Float8<3>;
/// `float8_e5m2`, which reaches 57,344.
pub type E5M2 = Float8<2>;

const SIGN: u8 = 0x80;
const SINGLE_FRACTION: u32 = f32::MANTISSA_DIGITS - 1;
const SINGLE_BIAS: u32 = 127;

const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + SINGLE_BIAS as i32) as u32) << SINGLE_FRACTION)
}

impl<const FRACTION: u32> Float8<FRACTION> {
    const DTYPE: DType = match FRACTION {
        3 => DType::E4M3,
        2 => DType::E5M2,
        _ => panic!("no dtype is an 8-bit float with this fraction"),
    };
    const BIAS: u32 = (1 << (6 - FRACTION)) - 1;
    /// The bits of what a finite value overflows to.
    const OVERFLOW: u32 = Self::DTYPE.float_format().least_not_finite() as u32;
    const NAN: u32 = Self::DTYPE.float_format().usual_nan() as u32;
    /// The gap between subnormal numbers is 2 to this power.
    const LEAST_EXPONENT: i32 = 1 - (Self::BIAS + FRACTION) as i32;

    const VALUES: &[f32; 256] = &{
        let (mut values, mut bits) = ([0.0; 256], 0);
        while bits < SIGN as u32 {
            let (exponent, fraction) = (bits >> FRACTION, bits % (1 << FRACTION));
            let value = match exponent {
                _ if bits > Self::OVERFLOW || bits == Self::NAN => f32::NAN,
                _ if bits == Self::OVERFLOW => f32::INFINITY,
                0 => fraction as f32 * power_of_two(Self::LEAST_EXPONENT),
                _ => {
                    let unit = power_of_two(Self::LEAST_EXPONENT + exponent as i32 - 1);
                    (fraction + (1 << FRACTION)) as f32 * unit
                }
            };
            values[bits as usize] = value;
            values[bits as usize + SIGN as usize] = -value;
            bits += 1;
        }
        values
    };

    /// The value, which a `float32` always holds exactly.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        Self::VALUES[usize::from(self.0)]
    }

    /// Rounds to the nearest, and ties to even. It has no branches, so that loops vectorise.
    #[inline(always)]
    pub fn from_f32(value: f32) -> Self {
        let (magnitude, dropped) = (value.abs(), SINGLE_FRACTION - FRACTION);
        let bits = magnitude.to_bits();
        let is_odd = (bits >> dropped) & 1;
        let rounded = (bits + (1 << (dropped - 1)) - 1 + is_odd) >> dropped;
        let normal = rounded.wrapping_sub((SINGLE_BIAS - Self::BIAS) << FRACTION);
        // Beside this number, the last place of a float32 is the gap between our subnormals.
        let rounder = power_of_two(Self::LEAST_EXPONENT + SINGLE_FRACTION as i32);
        let subnormal = (magnitude + rounder)
            .to_bits()
            .wrapping_sub(rounder.to_bits());
        let is_subnormal = magnitude < power_of_two(1 - Self::BIAS as i32);
        let number = if is_subnormal {
            subnormal
        } else {
            normal.min(Self::OVERFLOW)
        };
        let unsigned = if value.is_nan() { Self::NAN } else { number };
        Self(unsigned as u8 | ((value.to_bits() >> 24) as u8 & SIGN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds_to_the_nearest<const FRACTION: u32>() {
        let narrow = |value| Float8::<FRACTION>::from_f32(value).0;
        for bits in 0..Float8::<FRACTION>::OVERFLOW as u8 - 1 {
            let [low, high] = [bits, bits + 1].map(|bits| Float8::<FRACTION>(bits).to_f32());
            let tie = low.midpoint(high);
            let found = [low, tie.next_down(), tie, tie.next_up(), -high].map(narrow);
            let even = bits + bits % 2;
            assert_eq!(found, [bits, bits, even, bits + 1, (bits + 1) | SIGN]);
        }
    }

    #[test]
    fn every_value_and_every_tie_is_rounded_right() {
        rounds_to_the_nearest::<2>();
        rounds_to_the_nearest::<3>();
        assert_eq!(
            [464.0, 464.1, f32::INFINITY].map(E4M3::from_f32),
            [0x7e, 0x7f, 0x7f].map(Float8)
        );
        assert_eq!(
            [61439.0, 61440.0, f32::NAN].map(E5M2::from_f32),
            [0x7b, 0x7c, 0x7e].map(Float8)
        );
    }
}
