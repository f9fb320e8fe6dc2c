//! Signed integers that compare as values do. Signed, because AVX2 compares no others.

use std::ops::BitXor;

use bytemuck::{Pod, cast, pod_read_unaligned};
use half::{bf16, f16};

use crate::dtype::{Bool, DType, E4M3, E5M2, Element, with_real};

/// Which end of a sorted lane has the least values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    /// NaN comes last.
    Ascending,
    /// NaN comes first.
    Descending,
}

impl Direction {
    /// What keys are XORed with, so that they ascend.
    #[inline(always)]
    pub(super) fn mask<K: Key>(self) -> K {
        K::wrap(-i64::from(self == Self::Descending))
    }
}

/// `i32` or `i64`.
pub trait Key: Pod + Ord + BitXor<Output = Self> + Into<i64> {
    const MIN: Self;
    const MAX: Self;
    const BITS: u32;

    /// From the low bits.
    fn wrap(wide: i64) -> Self;
}

macro_rules! keys {
    ($($type:ty),*) => {$(
        impl Key for $type {
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;
            const BITS: u32 = Self::BITS;

            #[inline(always)]
            fn wrap(wide: i64) -> Self {
                wide as Self
            }
        }
    )*};
}

keys!(i32, i64);

/// An element that has an order.
pub trait Sortable: Element {
    type Key: Key;

    /// The key of every NaN, if the type has any.
    const NAN: Option<Self::Key> = None;

    fn key(self) -> Self::Key;

    /// Of the values that share a key, +0.0 or the usual NaN.
    fn from_key(key: Self::Key) -> Self;

    /// Whether `from_key` would give other bits: -0.0, and a NaN with a sign or a payload.
    #[inline(always)]
    fn is_lost_in_key(self) -> bool {
        false
    }
}

impl Sortable for Bool {
    type Key = i32;

    #[inline(always)]
    fn key(self) -> i32 {
        self.0.into()
    }

    #[inline(always)]
    fn from_key(key: i32) -> Self {
        Self(key as u8)
    }
}

macro_rules! integers {
    ($($type:ty => $key:ty, $bias:expr;)*) => {$(
        impl Sortable for $type {
            type Key = $key;

            #[inline(always)]
            fn key(self) -> $key {
                self as $key ^ $bias
            }

            #[inline(always)]
            fn from_key(key: $key) -> Self {
                (key ^ $bias) as Self
            }
        }
    )*};
}

integers! {
    i8 => i32, 0; i16 => i32, 0; i32 => i32, 0; i64 => i64, 0;
    u8 => i32, 0; u16 => i32, 0; u32 => i32, i32::MIN; u64 => i64, i64::MIN;
}

/// A float's bits are a sign and a magnitude, and its key is that number in two's complement.
macro_rules! floats {
    ($($type:ty, $signed:ty => $key:ty;)*) => {$(
        impl Sortable for $type {
            type Key = $key;

            const NAN: Option<$key> = Some(Self::DTYPE.float_format().usual_nan() as $key);

            #[inline(always)]
            fn key(self) -> $key {
                let bits = <$key>::from(cast::<Self, $signed>(self));
                let (magnitude, sign) = (bits & <$signed>::MAX as $key, -<$key>::from(bits < 0));
                let is_nan = magnitude >= const { Self::DTYPE.float_format().least_nan() as $key };
                if is_nan { const { <Self as Sortable>::NAN.unwrap() } } else { (magnitude ^ sign) - sign }
            }

            #[inline(always)]
            fn from_key(key: $key) -> Self {
                let sign = key as $signed & <$signed>::MIN;
                cast(key.wrapping_abs() as $signed | sign)
            }

            #[inline(always)]
            fn is_lost_in_key(self) -> bool {
                cast::<Self, $signed>(Self::from_key(self.key())) != cast::<Self, $signed>(self)
            }
        }
    )*};
}

floats! {
    E4M3, i8 => i32;
    E5M2, i8 => i32;
    f16, i16 => i32;
    bf16, i16 => i32;
    f32, i32 => i32;
    f64, i64 => i64;
}

/// The keys of a real dtype in one direction, for code that looks at a few values and has no loop
/// of its own for each dtype.
#[derive(Clone, Copy)]
pub struct Keying {
    read: fn(&[u8]) -> i64,
    width: usize,
    mask: i64,
}

impl Keying {
    /// The keying of a real dtype.
    pub fn new(dtype: DType, direction: Direction) -> Self {
        fn read<T: Sortable>(bytes: &[u8]) -> i64 {
            pod_read_unaligned::<T>(&bytes[..size_of::<T>()])
                .key()
                .into()
        }
        let read = with_real!(dtype, T => read::<T> as fn(&[u8]) -> i64);
        Self {
            read,
            width: dtype.width(),
            mask: direction.mask(),
        }
    }

    /// The key of the element that `bytes` begin with.
    pub fn key(self, bytes: &[u8]) -> i64 {
        (self.read)(bytes) ^ self.mask
    }

    /// How many of some sorted elements come before the first whose key fails a test.
    pub fn count_while(self, sorted: &[u8], test: impl Fn(i64) -> bool) -> usize {
        let (mut low, mut high) = (0, sorted.len() / self.width);
        while low < high {
            let middle = low.midpoint(high);
            match test(self.key(&sorted[middle * self.width..])) {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        low
    }
}
