//! HDF5's datatypes as our dtypes, by h5py's conventions for `bool` and complex numbers.

use hdf5_reader::messages::datatype::StringSize;
use hdf5_reader::{ByteOrder as Order, Datatype};

use crate::dtype::{ByteOrder, DType, Kind};
use crate::labels::{Attribute, Attributes};
use crate::layout::Dims;

/// What one element of a dataset is.
pub enum Element {
    /// A number, or an array of such numbers with these axes.
    Numbers(DType, ByteOrder, Dims),
    /// Of so many bytes, or of any length.
    Text(Option<usize>),
    /// By this name.
    Other(&'static str),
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

/// The dtype whose bits are laid out as a datatype message says. The crate goes by the size alone,
/// which takes `bfloat16` for `float16`, and 12 bits within 16 for all 16.
fn by_its_bits(dtype: DType, message: &[u8]) -> Option<DType> {
    const FIXED_POINT: u8 = 0;
    const FLOATING_POINT: u8 = 1;
    let (class, properties) = (message.first()? & 0xf, message.get(8..)?);
    let is_whole = properties.get(..4)? == [0, 0, 8 * dtype.component().width() as u8, 0];
    match class {
        FIXED_POINT => is_whole.then_some(dtype),
        FLOATING_POINT => {
            let is_vax_order = message[1] & 0x40 != 0;
            // The place and the size of the exponent and of the mantissa, and the bias.
            let found = match *properties.get(4..12)? {
                [10, 5, 0, 10, 15, 0, 0, 0] => DType::F16,
                [7, 8, 0, 7, 127, 0, 0, 0] => DType::BF16,
                [23, 8, 0, 23, 127, 0, 0, 0] => DType::F32,
                [52, 11, 0, 52, 255, 3, 0, 0] => DType::F64,
                _ => return None,
            };
            (is_whole && !is_vax_order && found.width() == dtype.width()).then_some(found)
        }
        _ => Some(dtype),
    }
}

impl Element {
    /// `message` is the datatype as the file has it.
    pub fn of(datatype: &Datatype, message: &[u8]) -> Self {
        if let Some((dtype, order)) = number(datatype) {
            let exact = by_its_bits(dtype, message);
            return exact.map_or(Self::Other("numbers of unusual precision"), |dtype| {
                Self::Numbers(dtype, order, Dims::new())
            });
        }
        match datatype {
            Datatype::Array { base, dims } => match number(base) {
                Some((dtype, order)) if dtype != DType::F16 => {
                    Self::Numbers(dtype, order, dims.iter().map(|&len| len as usize).collect())
                }
                _ => Self::Other("arrays"),
            },
            &Datatype::String {
                size: StringSize::Fixed(width),
                ..
            } => Self::Text(Some(width as usize)),
            Datatype::String { .. } => Self::Text(None),
            Datatype::VarLen {
                kind: hdf5_reader::VarLenKind::String,
                ..
            } => Self::Text(None),
            Datatype::VarLen { .. } => Self::Other("sequences"),
            Datatype::Compound { .. } => Self::Other("records"),
            Datatype::Reference { .. } => Self::Other("references"),
            Datatype::Opaque { .. } => Self::Other("opaque bytes"),
            _ => Self::Other("numbers of unusual precision"),
        }
    }
}

/// Those that are text or real numbers.
pub fn attributes(stored: &[hdf5_reader::Attribute]) -> Attributes {
    let convert = |stored: &hdf5_reader::Attribute| {
        let value = match number(&stored.datatype) {
            Some((dtype, _)) if dtype.kind() == Kind::Complex => return None,
            Some((dtype, order)) => Attribute::of_bytes(dtype, order, &stored.raw_data),
            None => {
                let texts = stored
                    .read_string()
                    .map(|text| vec![text])
                    .ok()
                    .filter(|_| stored.num_elements().is_ok_and(|it| it == 1));
                Attribute::Texts(
                    texts
                        .or(stored.decoded_strings.clone())
                        .or_else(|| stored.read_strings().ok())?,
                )
            }
        };
        Some((stored.name.clone(), value))
    };
    Attributes(stored.iter().filter_map(convert).collect())
}
