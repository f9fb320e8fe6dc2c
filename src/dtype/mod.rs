//! The fifteen element types: their names, how they promote, and single values as numbers and text.

mod decimal;
mod element;
mod scalar;

use std::fmt;
use std::str::FromStr;

pub use decimal::{Decimal, Misfit, Spelling, is_inexact_integer, write_float};
pub(crate) use element::with_element;
pub use element::{Bool, Element};
pub use scalar::Scalar;

use crate::error::{Error, Result, error, fail};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    C64,
    C128,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Integer,
    Float,
    Complex,
}

/// In the order of the variants: name, short name, NumPy's code, bytes, kind.
const TABLE: [(DType, &str, &str, &str, usize, Kind); 15] = [
    (DType::Bool, "bool", "bool", "b1", 1, Kind::Bool),
    (DType::I8, "int8", "int8", "i1", 1, Kind::Integer),
    (DType::I16, "int16", "i16", "i2", 2, Kind::Integer),
    (DType::I32, "int32", "i32", "i4", 4, Kind::Integer),
    (DType::I64, "int64", "i64", "i8", 8, Kind::Integer),
    (DType::U8, "uint8", "u8", "u1", 1, Kind::Integer),
    (DType::U16, "uint16", "u16", "u2", 2, Kind::Integer),
    (DType::U32, "uint32", "u32", "u4", 4, Kind::Integer),
    (DType::U64, "uint64", "u64", "u8", 8, Kind::Integer),
    (DType::F16, "float16", "f16", "f2", 2, Kind::Float),
    (DType::BF16, "bfloat16", "bf16", "V2", 2, Kind::Float),
    (DType::F32, "float32", "f32", "f4", 4, Kind::Float),
    (DType::F64, "float64", "f64", "f8", 8, Kind::Float),
    (DType::C64, "complex64", "c64", "c8", 8, Kind::Complex),
    (DType::C128, "complex128", "c128", "c16", 16, Kind::Complex),
];

impl DType {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// NumPy's code, without the mark for byte order.
    pub fn code(self) -> &'static str {
        TABLE[self as usize].3
    }

    /// Bytes per element.
    pub const fn width(self) -> usize {
        TABLE[self as usize].4
    }

    pub const fn kind(self) -> Kind {
        TABLE[self as usize].5
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The least and greatest value of an integer dtype.
    pub fn bounds(self) -> (i128, i128) {
        let values = 1i128 << (8 * self.width().min(8));
        if self.is_unsigned() {
            (0, values - 1)
        } else {
            (-values / 2, values / 2 - 1)
        }
    }

    /// The dtype of each half of a complex value; any other dtype is its own.
    pub fn component(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            real => real,
        }
    }

    /// The dtype that arithmetic runs in: 16-bit floats have none of their own.
    pub fn computed_as(self) -> Self {
        if matches!(self, Self::F16 | Self::BF16) {
            Self::F32
        } else {
            self
        }
    }

    /// The dtype of a sum or product: integers and bool widen to 64 bits.
    pub fn accumulated(self) -> Self {
        match self.kind() {
            Kind::Float | Kind::Complex => self,
            _ if self.is_unsigned() => Self::U64,
            _ => Self::I64,
        }
    }

    /// The smallest float that NumPy holds this dtype's values in; floats and complex stay.
    pub fn inexact(self) -> Self {
        match (self.kind(), self.width()) {
            (Kind::Float | Kind::Complex, _) => self,
            (_, 1) => Self::F16,
            (_, 2) => Self::F32,
            _ => Self::F64,
        }
    }

    /// The common dtype of two arrays, as in NumPy 2.
    pub fn promote(self, other: Self) -> Self {
        let (low, high) = if self.kind() <= other.kind() {
            (self, other)
        } else {
            (other, self)
        };
        let wider = |a: Self, b: Self| if a.width() > b.width() { a } else { b };
        match (low.kind(), high.kind()) {
            _ if low == high => low,
            (Kind::Bool, _) => high,
            (Kind::Integer, Kind::Integer) if low.is_unsigned() == high.is_unsigned() => {
                wider(low, high)
            }
            (Kind::Integer, Kind::Integer) => {
                let (unsigned, signed) = if low.is_unsigned() {
                    (low, high)
                } else {
                    (high, low)
                };
                let bytes = signed.width().max(2 * unsigned.width());
                [Self::I16, Self::I32, Self::I64]
                    .into_iter()
                    .find(|t| t.width() == bytes)
                    .unwrap_or(Self::F64)
            }
            (Kind::Float, Kind::Float) if low.width() == high.width() => Self::F32,
            (_, Kind::Float) => wider(low.inexact(), high),
            _ if low.inexact().component() == Self::F64 || high == Self::C128 => Self::C128,
            _ => Self::C64,
        }
    }

    /// The dtype that this one takes beside a Python scalar of the given kind.
    pub fn promote_weak(self, scalar: Kind) -> Self {
        match scalar {
            _ if scalar <= self.kind() => self,
            Kind::Complex if self.kind() == Kind::Float => self.promote(Self::C64),
            Kind::Complex => Self::C128,
            Kind::Float => Self::F64,
            Kind::Bool | Kind::Integer => Self::I64,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        if lower == "i8" {
            fail!("'{text}' is ambiguous, since it is int64 to NumPy; write int8 or int64");
        }
        let named = |name: &str| {
            TABLE
                .iter()
                .find(|row| row.1 == name || row.2 == name)
                .map(|row| row.0)
        };
        named(&lower).ok_or_else(|| {
            // As in `torch.half`, `np.float16` or `fp16`.
            let likely = match lower.rsplit('.').next().unwrap_or_default() {
                "half" => Some(Self::F16),
                "double" => Some(Self::F64),
                bare => named(&bare.replace("fp", "f")),
            };
            match likely {
                Some(dtype) => error!("unknown dtype '{text}'; did you mean {dtype}?"),
                None => error!(
                    "unknown dtype '{text}'; the dtypes are {}",
                    TABLE.map(|row| row.1).join(", ")
                ),
            }
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

#[cfg(test)]
mod tests {
    use super::DType::{self, *};

    #[test]
    fn the_table_is_in_the_order_of_the_variants() {
        assert!(
            DType::all()
                .enumerate()
                .all(|(row, dtype)| dtype as usize == row)
        );
    }

    #[test]
    fn bfloat16_promotes_as_float16_does() {
        for (other, common) in [
            (Bool, BF16),
            (U8, BF16),
            (I16, F32),
            (I32, F64),
            (F16, F32),
            (C64, C64),
        ] {
            assert_eq!(BF16.promote(other), common);
            assert_eq!(other.promote(BF16), common);
        }
    }
}
