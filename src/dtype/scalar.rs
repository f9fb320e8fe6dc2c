//! One value of any dtype.

use std::cmp::Ordering;

use super::{DType, Element, with_element, write_float};

/// One value. Every dtype converts to a scalar without loss, so it is the hub of all casts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f64),
    Complex(f64, f64),
}

impl Scalar {
    /// Reads the element at the start of `bytes`.
    pub fn read(dtype: DType, bytes: &[u8]) -> Self {
        with_element!(dtype, T => bytemuck::pod_read_unaligned::<T>(&bytes[..size_of::<T>()]).scalar())
    }

    /// The bytes of the nearest element of a dtype; see [`Element::nearest`].
    pub fn to_bytes(self, dtype: DType) -> Vec<u8> {
        with_element!(dtype, T => bytemuck::bytes_of(&T::nearest(self)).to_vec())
    }

    /// The real part as a `float64`, to which a large integer is rounded.
    #[inline(always)]
    pub fn real(self) -> f64 {
        match self {
            Self::Bool(flag) => f64::from(u8::from(flag)),
            Self::Int(whole) => whole as f64,
            Self::UInt(whole) => whole as f64,
            Self::Float(real) | Self::Complex(real, _) => real,
        }
    }

    /// The imaginary part, which is 0 for a real value.
    #[inline(always)]
    pub fn imaginary(self) -> f64 {
        if let Self::Complex(_, imaginary) = self {
            imaginary
        } else {
            0.0
        }
    }

    /// The exact value of a bool or an integer. `None` for a float, even a whole one.
    #[inline(always)]
    pub fn integer(self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(whole) => Some(whole.into()),
            Self::UInt(whole) => Some(whole.into()),
            Self::Float(_) | Self::Complex(..) => None,
        }
    }

    /// Whether neither part is infinite or NaN.
    #[inline(always)]
    pub fn is_finite(self) -> bool {
        self.real().is_finite() & self.imaginary().is_finite()
    }

    /// Whether either part is NaN.
    #[inline(always)]
    pub fn is_nan(self) -> bool {
        self.real().is_nan() | self.imaginary().is_nan()
    }

    /// Orders real values exactly, even a 64-bit integer against a float.
    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        let whole = |value: Self| value.integer().unwrap_or(value.real() as i128);
        match self.real().partial_cmp(&other.real())? {
            Ordering::Equal => Some(whole(self).cmp(&whole(other))),
            unequal => Some(unequal),
        }
    }

    /// The value for a reader who need not know that its dtype is `dtype`.
    pub fn text(self, dtype: DType) -> String {
        self.shortest_text(dtype.written_as())
    }

    /// The value with the fewest digits that identify it in `dtype`, for text that names the dtype.
    pub fn shortest_text(self, dtype: DType) -> String {
        self.text_with(|real| match real {
            _ if real.is_finite() => {
                let mut digits = Vec::new();
                write_float(real, dtype.component(), &mut digits);
                String::from_utf8_lossy(&digits).into_owned()
            }
            _ => real.to_string().to_lowercase(),
        })
    }

    /// The value for people, with each float spelled by `float`.
    pub fn text_with(self, float: impl Fn(f64) -> String) -> String {
        match self {
            Self::Bool(flag) => flag.to_string(),
            Self::Int(whole) => whole.to_string(),
            Self::UInt(whole) => whole.to_string(),
            Self::Float(real) => float(real),
            Self::Complex(real, imaginary) => {
                let imaginary = float(imaginary);
                format!(
                    "{}{}{imaginary}j",
                    float(real),
                    if imaginary.starts_with('-') { "" } else { "+" }
                )
            }
        }
    }
}
