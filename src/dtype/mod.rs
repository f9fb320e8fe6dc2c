//! The element types: their names, how they promote, and single values as numbers and text.

mod decimal;
mod element;
mod float8;
mod float_format;
mod scalar;

use std::fmt;
use std::str::FromStr;

pub use decimal::{Decimal, Misfit, Spelling, is_inexact_integer, write_float};
pub use element::{Bool, Element};
pub(crate) use element::{with_element, with_real};
pub use float_format::FloatFormat;
pub use float8::{E4M3, E5M2, Float8};
pub use scalar::Scalar;

use crate::error::{Error, Result, error, fail};

/// The type of a tensor's elements. The variants are in the order of the rows of `TABLE`.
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
    E4M3,
    E5M2,
}

/// NumPy's kinds of dtype, in the order of promotion. Signed and unsigned integers are one kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Integer,
    Float,
    Complex,
}

struct DTypeFacts {
    dtype: DType,
    name: &'static str,
    short_name: &'static str,
    /// NumPy's code, without the mark for byte order.
    code: Option<&'static str>,
    /// Its name in a safetensors header.
    tag: Option<&'static str>,
    width: usize,
    kind: Kind,
}

/// An empty code or tag stands for none.
const fn row(dtype: DType, names: [&'static str; 4], width: usize, kind: Kind) -> DTypeFacts {
    let [name, short_name, code, tag] = names;
    DTypeFacts {
        dtype,
        name,
        short_name,
        code: if code.is_empty() { None } else { Some(code) },
        tag: if tag.is_empty() { None } else { Some(tag) },
        width,
        kind,
    }
}

/// In the order of the variants.
#[rustfmt::skip]
const TABLE: &[DTypeFacts] = &[
    row(DType::Bool, ["bool", "bool", "b1", "BOOL"], 1, Kind::Bool),
    row(DType::I8, ["int8", "int8", "i1", "I8"], 1, Kind::Integer),
    row(DType::I16, ["int16", "i16", "i2", "I16"], 2, Kind::Integer),
    row(DType::I32, ["int32", "i32", "i4", "I32"], 4, Kind::Integer),
    row(DType::I64, ["int64", "i64", "i8", "I64"], 8, Kind::Integer),
    row(DType::U8, ["uint8", "u8", "u1", "U8"], 1, Kind::Integer),
    row(DType::U16, ["uint16", "u16", "u2", "U16"], 2, Kind::Integer),
    row(DType::U32, ["uint32", "u32", "u4", "U32"], 4, Kind::Integer),
    row(DType::U64, ["uint64", "u64", "u8", "U64"], 8, Kind::Integer),
    row(DType::F16, ["float16", "f16", "f2", "F16"], 2, Kind::Float),
    row(DType::BF16, ["bfloat16", "bf16", "V2", "BF16"], 2, Kind::Float),
    row(DType::F32, ["float32", "f32", "f4", "F32"], 4, Kind::Float),
    row(DType::F64, ["float64", "f64", "f8", "F64"], 8, Kind::Float),
    row(DType::C64, ["complex64", "c64", "c8", "C64"], 8, Kind::Complex),
    row(DType::C128, ["complex128", "c128", "c16", ""], 16, Kind::Complex),
    row(DType::E4M3, ["float8_e4m3fn", "e4m3", "", "F8_E4M3"], 1, Kind::Float),
    row(DType::E5M2, ["float8_e5m2", "e5m2", "", "F8_E5M2"], 1, Kind::Float),
];

impl DType {
    /// Every dtype, in the order in which messages list them.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.dtype)
    }

    /// NumPy's name for the dtype, or that of `ml_dtypes`.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    /// NumPy's code, without the mark for byte order.
    pub fn code(self) -> Option<&'static str> {
        TABLE[self as usize].code
    }

    /// The dtype's name in a safetensors header, if that format has it.
    pub fn tag(self) -> Option<&'static str> {
        TABLE[self as usize].tag
    }

    /// The bits of a float, or of each part of a complex value. For any other dtype, those of `float64`.
    pub const fn float_format(self) -> FloatFormat {
        match self {
            Self::E4M3 => FloatFormat {
                has_infinity: false,
                ..FloatFormat::ieee(4, 3)
            },
            Self::E5M2 => FloatFormat::ieee(5, 2),
            Self::F16 => FloatFormat::ieee(5, 10),
            Self::BF16 => FloatFormat::ieee(8, 7),
            Self::F32 | Self::C64 => FloatFormat::ieee(8, 23),
            _ => FloatFormat::ieee(11, 52),
        }
    }

    /// Whether the dtype is a float that has no arithmetic of its own, and is computed as `float32`.
    pub const fn is_narrow_float(self) -> bool {
        matches!(self.kind(), Kind::Float) && self.width() < 4
    }

    /// Bytes per element.
    #[inline]
    pub const fn width(self) -> usize {
        TABLE[self as usize].width
    }

    /// Whether the dtype is bool, integer, float or complex.
    #[inline]
    pub const fn kind(self) -> Kind {
        TABLE[self as usize].kind
    }

    /// Whether the dtype is an unsigned integer. `bool` is not.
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

    /// The dtype that arithmetic runs in.
    pub fn computed_as(self) -> Self {
        if self.is_narrow_float() {
            Self::F32
        } else {
            self
        }
    }

    /// The dtype whose digits a value gets in text that does not name its dtype. The fewest digits
    /// that identify a `bfloat16` are, to any other reader, another number.
    pub fn written_as(self) -> Self {
        match self {
            Self::BF16 => Self::F32,
            other => other,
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
            (Kind::Integer, Kind::Float) if low.width() == 1 => high,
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
                .find(|row| row.name == name || row.short_name == name)
                .map(|row| row.dtype)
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
                    Vec::from_iter(Self::all().map(Self::name)).join(", ")
                ),
            }
        })
    }
}

/// The order of the bytes of a number in a file. In memory they are always little-endian.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    /// The unsigned number that up to eight bytes in this order stand for.
    pub fn unsigned(self, bytes: &[u8]) -> usize {
        let append = |number: usize, byte: &u8| number << 8 | usize::from(*byte);
        match self {
            Self::Big => bytes.iter().fold(0, append),
            Self::Little => bytes.iter().rev().fold(0, append),
        }
    }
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
    fn eight_bit_floats_promote_as_in_ml_dtypes() {
        for (other, common) in [
            (Bool, E4M3),
            (U8, E4M3),
            (I16, F32),
            (BF16, BF16),
            (E5M2, F32),
        ] {
            assert_eq!([E4M3.promote(other), other.promote(E4M3)], [common; 2]);
        }
    }

    #[test]
    fn the_limits_of_floats_follow_from_their_bits() {
        let greatest = [E4M3, E5M2, F16, F32, F64].map(|dtype| dtype.float_format().greatest());
        assert_eq!(
            greatest,
            [448.0, 57344.0, 65504.0, f32::MAX.into(), f64::MAX]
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
