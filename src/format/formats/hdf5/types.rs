//! HDF5's datatypes as our dtypes, by h5py's conventions for `bool` and complex numbers.

use hdf5_reader::io::Cursor;
use hdf5_reader::messages::datatype::{self, StringPadding, StringSize};
use hdf5_reader::{ByteOrder as Order, Datatype};

use super::file::parsing;
use crate::dtype::{ByteOrder, DType};
use crate::error::{ErrorKind, Result};
use crate::labels::{Attribute, Attributes};
use crate::layout::Dims;

/// What one element of a dataset is.
pub enum StoredElement {
    /// A number, or an array of such numbers with these axes.
    Numbers(DType, ByteOrder, Dims),
    /// A string of so many bytes.
    FixedText(usize, TextFilling),
    VariableText,
    /// What is not read, by its name.
    Other(&'static str),
}

/// How a string fills the room that it has.
#[derive(Clone, Copy)]
pub enum TextFilling {
    ZeroPadded,
    SpacePadded,
}

const UNUSUAL: StoredElement = StoredElement::Other("numbers of unusual precision");

impl TextFilling {
    /// The string without its padding.
    pub fn read(self, bytes: &[u8]) -> String {
        let text =
            String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default());
        match self {
            Self::ZeroPadded => text.into(),
            Self::SpacePadded => text.trim_end_matches(' ').into(),
        }
    }
}

fn number(datatype: &Datatype) -> Option<(DType, ByteOrder)> {
    let sized = |dtypes: &[DType], size: u8, order: Order| {
        let order = if order == Order::BigEndian {
            ByteOrder::Big
        } else {
            ByteOrder::Little
        };
        Some((
            *dtypes.iter().find(|it| it.width() == usize::from(size))?,
            order,
        ))
    };
    use DType::*;
    match *datatype {
        Datatype::FixedPoint {
            size,
            signed: true,
            byte_order,
        } => sized(&[I8, I16, I32, I64], size, byte_order),
        Datatype::FixedPoint {
            size, byte_order, ..
        }
        | Datatype::Bitfield { size, byte_order } => sized(&[U8, U16, U32, U64], size, byte_order),
        Datatype::FloatingPoint { size, byte_order } => sized(&[F16, F32, F64], size, byte_order),
        Datatype::Enum {
            ref base,
            ref members,
        } => {
            let meanings = members.iter().map(|it| (it.name.as_str(), &it.value[..]));
            match meanings.eq([("FALSE", &[0][..]), ("TRUE", &[1])]) {
                true => Some((Bool, ByteOrder::Little)),
                false => number(base),
            }
        }
        Datatype::Compound { size, ref fields } => {
            let [real, imaginary] = &fields[..] else {
                return None;
            };
            let (part, order) = number(&real.datatype)?;
            let dtype = [C64, C128].into_iter().find(|it| it.component() == part)?;
            let is_complex = matches!(
                [&*real.name, &*imaginary.name],
                ["r", "i"] | ["real", "imag"]
            ) && number(&imaginary.datatype) == Some((part, order))
                && [real.byte_offset, imaginary.byte_offset, size].map(|it| it as usize)
                    == [0, part.width(), dtype.width()];
            is_complex.then_some((dtype, order))
        }
        _ => None,
    }
}

/// The names of an enum's values as CF's `flag_values` and `flag_meanings`, in which a name has `_` for a
/// space. `None` if a datatype message describes no enum, or h5py's `bool`.
pub fn enum_names(message: &[u8]) -> Option<Attributes> {
    let parsed = parsing(|| datatype::parse(&mut Cursor::new(message), message.len())).ok()?;
    let Datatype::Enum { members, .. } = &parsed.datatype else {
        return None;
    };
    let (dtype, order) = number(&parsed.datatype).filter(|it| it.0 != DType::Bool)?;
    let values = Vec::from_iter(members.iter().flat_map(|it| it.value.iter().copied()));
    let names = Vec::from_iter(
        members
            .iter()
            .map(|it| it.name.replace(char::is_whitespace, "_")),
    );
    Some(Attributes(vec![
        (
            "flag_values".into(),
            Attribute::of_bytes(dtype, order, &values),
        ),
        ("flag_meanings".into(), Attribute::text(names.join(" "))),
    ]))
}

/// The dtype whose bits are laid out as a datatype message says. The crate goes by the size alone,
/// which takes `bfloat16` for `float16`, and 12 bits within 16 for all 16.
fn by_its_bits(dtype: DType, message: &[u8]) -> Option<DType> {
    const FIXED_POINT: u8 = 0;
    const FLOATING_POINT: u8 = 1;
    const BIT_FIELD: u8 = 4;
    const COMPOUND: u8 = 6;
    const ENUMERATION: u8 = 8;
    const ARRAY: u8 = 10;
    let (version, class) = (message.first()? >> 4, message[0] & 0xf);
    let (properties, bits) = (message.get(8..)?, 8 * dtype.component().width() as u8);
    let is_whole = properties.get(..4)? == [0, 0, bits, 0];
    match class {
        FIXED_POINT | BIT_FIELD => is_whole.then_some(dtype),
        ENUMERATION => by_its_bits(dtype, properties),
        ARRAY => {
            let rank = usize::from(properties[0]);
            let lengths = if version < 3 {
                4 + 8 * rank
            } else {
                1 + 4 * rank
            };
            by_its_bits(dtype, properties.get(lengths..)?)
        }
        // The type of the real part follows its name and its offset.
        COMPOUND => {
            let name = properties.iter().position(|&byte| byte == 0)? + 1;
            let skipped = match version {
                1 => name.next_multiple_of(8) + 32,
                2 => name.next_multiple_of(8) + 4,
                _ => name + 1,
            };
            by_its_bits(dtype.component(), properties.get(skipped..)?).map(|_| dtype)
        }
        FLOATING_POINT => {
            // Not in VAX's order, with an implied leading bit, and with the sign on top.
            let is_ieee = message[1] & 0x70 == 0x20 && message[2] == bits - 1;
            // The place and the size of the exponent and of the mantissa, and the bias.
            let found = match *properties.get(4..12)? {
                [10, 5, 0, 10, 15, 0, 0, 0] => DType::F16,
                [7, 8, 0, 7, 127, 0, 0, 0] => DType::BF16,
                [23, 8, 0, 23, 127, 0, 0, 0] => DType::F32,
                [52, 11, 0, 52, 255, 3, 0, 0] => DType::F64,
                _ => return None,
            };
            (is_whole && is_ieee && found.width() == dtype.width()).then_some(found)
        }
        _ => None,
    }
}

impl StoredElement {
    /// Parses a datatype message.
    pub fn of(message: &[u8]) -> Result<Self> {
        const COMPLEX: u8 = 11;
        if message.first().is_some_and(|it| it & 0xf == COMPLEX) {
            return Self::complex(message);
        }
        match parsing(|| datatype::parse(&mut Cursor::new(message), message.len())) {
            Ok(parsed) => Ok(Self::of_parsed(&parsed.datatype, message)),
            Err(why) if why.kind() == ErrorKind::Unsupported => {
                Ok(Self::Other("elements of a newer type"))
            }
            Err(why) => Err(why),
        }
    }

    /// HDF5 2 has a class for complex numbers, whose one property is the type of both parts.
    fn complex(message: &[u8]) -> Result<Self> {
        const CARTESIAN_OF_ONE_TYPE: u8 = 1;
        let is_float = |part: &&[u8]| part.first().is_some_and(|it| it & 0xf == 1);
        let ([_, CARTESIAN_OF_ONE_TYPE, ..], Some(part)) =
            (message, message.get(8..).filter(is_float))
        else {
            return Ok(UNUSUAL);
        };
        Ok(match Self::of(part)? {
            Self::Numbers(DType::F32, order, inner) => Self::Numbers(DType::C64, order, inner),
            Self::Numbers(DType::F64, order, inner) => Self::Numbers(DType::C128, order, inner),
            _ => UNUSUAL,
        })
    }

    fn of_parsed(datatype: &Datatype, message: &[u8]) -> Self {
        let (base, inner) = match datatype {
            Datatype::Array { base, dims } => {
                (&**base, dims.iter().map(|&len| len as usize).collect())
            }
            _ => (datatype, Dims::new()),
        };
        if let Some((dtype, order)) = number(base) {
            return by_its_bits(dtype, message)
                .map_or(UNUSUAL, |dtype| Self::Numbers(dtype, order, inner));
        }
        match *datatype {
            Datatype::Array { .. } => Self::Other("arrays"),
            Datatype::String {
                size: StringSize::Fixed(width),
                padding,
                ..
            } => Self::FixedText(
                width as usize,
                match padding {
                    StringPadding::SpacePad => TextFilling::SpacePadded,
                    _ => TextFilling::ZeroPadded,
                },
            ),
            Datatype::String { .. }
            | Datatype::VarLen {
                kind: hdf5_reader::VarLenKind::String,
                ..
            } => Self::VariableText,
            Datatype::VarLen { .. } => Self::Other("sequences"),
            Datatype::Compound { .. } => Self::Other("records"),
            Datatype::Reference { .. } => Self::Other("references"),
            Datatype::Opaque { .. } => Self::Other("opaque bytes"),
            _ => UNUSUAL,
        }
    }
}
