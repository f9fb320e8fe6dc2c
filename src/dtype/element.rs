//! The Rust type behind each dtype, and the conversions between them.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use num_complex::Complex;

use super::{DType, E4M3, E5M2, Scalar};

/// A stored boolean. Rust's `bool` will not do, because a file may hold any byte.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bool(pub u8);

/// The Rust type that holds one element of a dtype, with the bytes that a little-endian file has.
pub trait Element: Pod + PartialEq + Send + Sync {
    const DTYPE: DType;

    fn scalar(self) -> Scalar;

    /// Floats round once, to nearest even. Integers drop the fraction and clamp, and NaN gives 0.
    fn nearest(value: Scalar) -> Self;

    /// Whether `nearest` stays in range: no clamping, and no finite value turning infinite.
    #[inline(always)]
    fn holds(value: Scalar) -> bool {
        Self::nearest(value).scalar().is_finite() | !value.is_finite()
    }
}

impl Element for Bool {
    const DTYPE: DType = DType::Bool;

    #[inline(always)]
    fn scalar(self) -> Scalar {
        Scalar::Bool(self.0 != 0)
    }

    #[inline(always)]
    fn nearest(value: Scalar) -> Self {
        Self(u8::from((value.real() != 0.0) | (value.imaginary() != 0.0)))
    }
}

macro_rules! integers {
    ($($type:ty, $dtype:ident, $variant:ident;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn scalar(self) -> Scalar {
                Scalar::$variant(self.into())
            }

            #[inline(always)]
            fn nearest(value: Scalar) -> Self {
                let (least, most) = (Self::MIN as i64, Self::MAX as u64);
                match value {
                    Scalar::Bool(flag) => flag.into(),
                    Scalar::Int(whole) => whole.clamp(least, most.min(i64::MAX as u64) as i64) as Self,
                    Scalar::UInt(whole) => whole.min(most) as Self,
                    Scalar::Float(real) | Scalar::Complex(real, _) => real as Self,
                }
            }

            #[inline(always)]
            fn holds(value: Scalar) -> bool {
                match value {
                    Scalar::Bool(_) => true,
                    Scalar::Int(whole) => Self::try_from(whole).is_ok(),
                    Scalar::UInt(whole) => Self::try_from(whole).is_ok(),
                    // Both bounds are powers of two, so the comparison is exact.
                    Scalar::Float(real) | Scalar::Complex(real, _) => {
                        (real.trunc() >= Self::MIN as f64) & (real < (Self::MAX as i128 + 1) as f64)
                    }
                }
            }
        }
    )*};
}

integers! {
    i8, I8, Int; i16, I16, Int; i32, I32, Int; i64, I64, Int;
    u8, U8, UInt; u16, U16, UInt; u32, U32, UInt; u64, U64, UInt;
}

macro_rules! floats {
    ($($type:ty, $dtype:ident, $complex:ident;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn scalar(self) -> Scalar {
                Scalar::Float(self.into())
            }

            #[inline(always)]
            fn nearest(value: Scalar) -> Self {
                match value {
                    Scalar::Int(whole) => whole as Self,
                    Scalar::UInt(whole) => whole as Self,
                    other => other.real() as Self,
                }
            }
        }

        impl Element for Complex<$type> {
            const DTYPE: DType = DType::$complex;

            #[inline(always)]
            fn scalar(self) -> Scalar {
                Scalar::Complex(self.re.into(), self.im.into())
            }

            #[inline(always)]
            fn nearest(value: Scalar) -> Self {
                Self::new(<$type>::nearest(value), value.imaginary() as $type)
            }
        }
    )*};
}

floats! { f32, F32, C64; f64, F64, C128; }

macro_rules! narrow_floats {
    ($($type:ty, $dtype:ident;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn scalar(self) -> Scalar {
                Scalar::Float(self.to_f32().into())
            }

            #[inline(always)]
            fn nearest(value: Scalar) -> Self {
                Self::from_f32(round_to_odd(value))
            }
        }
    )*};
}

narrow_floats! { f16, F16; bf16, BF16; E4M3, E4M3; E5M2, E5M2; }

/// Narrows to `f32` and keeps any inexactness in the last bit, so that rounding on to fewer bits
/// equals rounding once.
#[inline(always)]
fn round_to_odd(value: Scalar) -> f32 {
    let near = f32::nearest(value);
    let (exact, overshot) = match value.integer() {
        Some(whole) => (near as i128 == whole, (near as i128).abs() > whole.abs()),
        None => (
            f64::from(near) == value.real() || near.is_nan(),
            f64::from(near).abs() > value.real().abs(),
        ),
    };
    if exact {
        near
    } else {
        f32::from_bits((near.to_bits() - u32::from(overshot)) | 1)
    }
}

/// Evaluates `$body` with `$T` standing for the Rust type of a dtype.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dtype::with_element!(@arms $dtype, $T, $body;
            Bool $crate::dtype::Bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
            F16 half::f16, BF16 half::bf16, F32 f32, F64 f64, C64 num_complex::Complex32, C128 num_complex::Complex64,
            E4M3 $crate::dtype::E4M3, E5M2 $crate::dtype::E5M2)
    };
    // Only for the dtypes listed, giving `None` for the rest.
    ($dtype:expr, $T:ident in [$($type:ty),*] => $body:expr) => {
        match $dtype {
            $(dtype if dtype == <$type as $crate::dtype::Element>::DTYPE => { type $T = $type; Some($body) })*
            _ => None,
        }
    };
    (@arms $dtype:expr, $T:ident, $body:expr; $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::dtype::DType::$variant => { type $T = $type; $body })*
        }
    };
}

pub(crate) use with_element;

/// As `with_element`, for a dtype that is known not to be complex. Panics for one that its list lacks.
macro_rules! with_real {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dtype::with_element!($dtype, $T in [
            $crate::dtype::Bool, i8, i16, i32, i64, u8, u16, u32, u64,
            half::f16, half::bf16, f32, f64, $crate::dtype::E4M3, $crate::dtype::E5M2
        ] => $body).expect("the dtype is real")
    };
}
pub(crate) use with_real;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sixteen_bit_floats_round_once() {
        let past_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(f16::nearest(Scalar::Float(past_tie)).to_bits(), 0x3c01);
        assert_eq!(
            f16::nearest(Scalar::Float(1.0 + 2f64.powi(-11))).to_bits(),
            0x3c00
        );
        assert_eq!(
            bf16::nearest(Scalar::Int((1 << 60) + (1 << 52) + 1)).to_bits(),
            0x5d81
        );
        assert_eq!(bf16::nearest(Scalar::Float(1e300)), bf16::INFINITY);
    }

    #[test]
    fn integer_bounds_are_exact() {
        assert!(
            i64::holds(Scalar::Float(-(2f64.powi(63))))
                && !i64::holds(Scalar::Float(2f64.powi(63)))
        );
        assert!(u8::holds(Scalar::Float(-0.9)) && u8::holds(Scalar::Float(255.9)));
        assert!(!u8::holds(Scalar::Float(256.0)) && !u8::holds(Scalar::Float(f64::NAN)));
    }
}
