//! The messages that describe a dataset, as the HDF5 File Format Specification lays them out.
//! Addresses and lengths always take eight bytes.

use crate::dtype::{DType, Kind};
use crate::format::codec::Compression;
use crate::format::formats::hdf5::chunks::{DEFLATE, SHUFFLE, ZSTD};

/// The address of what does not exist, and the greatest length of an axis that has none.
pub const UNDEFINED: u64 = u64::MAX;
/// The bytes of an element that lies in a global heap: its length, an address and an index.
pub const HEAP_POINTER_BYTES: usize = 16;
/// The bytes of an entry of `REFERENCE_LIST`: a dataset's address, an axis, and padding.
pub const BACK_REFERENCE_BYTES: usize = 16;

/// The type of the elements of a dataset or an attribute.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ElementType {
    Number(DType),
    /// A string of so many bytes, padded with zeros.
    FixedText(usize),
    /// A string of so many bytes, of which the last is zero.
    TerminatedText(usize),
    /// A string in UTF-8, which lies in a global heap.
    VariableText,
    /// A list of the addresses of dimension scales, which lies in a global heap.
    Scales,
    /// A dataset and one of its axes, as a dimension scale lists those that use it.
    BackReference,
}

/// The first byte of a datatype message: its class, with the version of the message in the high bits.
mod class {
    pub const INTEGER: u8 = 0x10;
    pub const FLOAT: u8 = 0x11;
    pub const STRING: u8 = 0x13;
    pub const REFERENCE: u8 = 0x17;
    pub const VARIABLE_LENGTH: u8 = 0x19;
    pub const COMPOUND: u8 = 0x36;
    pub const ENUMERATION: u8 = 0x38;
}

fn datatype(class: u8, flags: [u8; 2], size: usize, properties: &[u8]) -> Vec<u8> {
    let head = [class, flags[0], flags[1], 0];
    [&head, &(size as u32).to_le_bytes(), properties].concat()
}

/// A compound of under 256 bytes, from the name, the offset and the datatype of each field.
fn compound(size: usize, fields: [(&str, usize, Vec<u8>); 2]) -> Vec<u8> {
    let field = |(name, offset, own): (&str, usize, Vec<u8>)| {
        [name.as_bytes(), &[0, offset as u8], &own].concat()
    };
    datatype(class::COMPOUND, [2, 0], size, &fields.map(field).concat())
}

/// A little-endian number. `bool` and complex numbers are as h5py writes them.
fn number(dtype: DType) -> Vec<u8> {
    const SIGNED: u8 = 0x08;
    const IMPLIED_LEADING_BIT: u8 = 0x20;
    let (size, bits) = (dtype.width(), (8 * dtype.width()) as u8);
    match dtype.kind() {
        Kind::Bool => {
            let properties = [&number(DType::I8)[..], b"FALSE\0TRUE\0", &[0, 1]].concat();
            datatype(class::ENUMERATION, [2, 0], size, &properties)
        }
        Kind::Integer => {
            let sign = if dtype.is_unsigned() { 0 } else { SIGNED };
            datatype(class::INTEGER, [sign, 0], size, &[0, 0, bits, 0])
        }
        Kind::Float => {
            let format = dtype.float_format();
            let (exponent, fraction) = (format.exponent_bits as u8, format.fraction_bits as u8);
            let bias = (1u32 << (exponent - 1)) - 1;
            let fields = [0, 0, bits, 0, fraction, exponent, 0, fraction];
            let properties = [&fields[..], &bias.to_le_bytes()].concat();
            datatype(
                class::FLOAT,
                [IMPLIED_LEADING_BIT, bits - 1],
                size,
                &properties,
            )
        }
        Kind::Complex => {
            let part = number(dtype.component());
            compound(size, [("r", 0, part.clone()), ("i", size / 2, part)])
        }
    }
}

impl ElementType {
    /// The bytes of one element.
    pub fn size(self) -> usize {
        match self {
            Self::Number(dtype) => dtype.width(),
            Self::FixedText(size) | Self::TerminatedText(size) => size,
            Self::VariableText | Self::Scales => HEAP_POINTER_BYTES,
            Self::BackReference => BACK_REFERENCE_BYTES,
        }
    }

    /// The datatype message.
    pub fn message(self) -> Vec<u8> {
        const ZERO_PADDED: u8 = 1;
        const STRING_IN_UTF8: [u8; 2] = [1, 1];
        let reference = || datatype(class::REFERENCE, [0, 0], 8, &[]);
        let size = self.size();
        match self {
            Self::Number(dtype) => number(dtype),
            Self::FixedText(_) => datatype(class::STRING, [ZERO_PADDED, 0], size, &[]),
            Self::TerminatedText(_) => datatype(class::STRING, [0, 0], size, &[]),
            Self::VariableText => datatype(
                class::VARIABLE_LENGTH,
                STRING_IN_UTF8,
                size,
                &number(DType::U8),
            ),
            Self::Scales => datatype(class::VARIABLE_LENGTH, [0, 0], size, &reference()),
            Self::BackReference => compound(
                size,
                [
                    ("dataset", 0, reference()),
                    ("dimension", 8, number(DType::I32)),
                ],
            ),
        }
    }
}

/// The dataspace message of a shape, whose `unlimited` axes may grow.
pub fn dataspace(shape: &[usize], unlimited: &[usize]) -> Vec<u8> {
    let is_simple = u8::from(!shape.is_empty());
    let greatest = |(axis, &len): (usize, &usize)| match unlimited.contains(&axis) {
        true => UNDEFINED,
        false => len as u64,
    };
    let lengths = shape.iter().map(|&len| len as u64);
    let lengths = lengths.chain(shape.iter().enumerate().map(greatest));
    let head = [2, shape.len() as u8, is_simple, is_simple];
    head.into_iter()
        .chain(lengths.flat_map(u64::to_le_bytes))
        .collect()
}

/// The dataspace message of an attribute that has no elements.
pub const NULL_DATASPACE: [u8; 4] = [2, 0, 0, 2];

/// The fill value message. Without an `element`, what was never written reads as zeros.
pub fn fill_value(element: Option<&[u8]>, is_chunked: bool) -> Vec<u8> {
    const ALLOCATED_LATE: u8 = 2;
    const ALLOCATED_BY_CHUNK: u8 = 3;
    const WRITTEN_IF_SET: u8 = 2 << 2;
    const IS_DEFINED: u8 = 0x20;
    let flags = WRITTEN_IF_SET
        | if is_chunked {
            ALLOCATED_BY_CHUNK
        } else {
            ALLOCATED_LATE
        };
    match element {
        None => vec![3, flags],
        Some(element) => {
            let size = (element.len() as u32).to_le_bytes();
            [&[3, flags | IS_DEFINED][..], &size, element].concat()
        }
    }
}

/// The layout message of `len` bytes that lie in one run.
pub fn contiguous_layout(address: u64, len: usize) -> Vec<u8> {
    [
        &[3, 1][..],
        &address.to_le_bytes(),
        &(len as u64).to_le_bytes(),
    ]
    .concat()
}

/// The layout message of chunks, whose elements have `size` bytes and whose index is at an address.
pub fn chunked_layout(address: u64, chunk: &[usize], size: usize) -> Vec<u8> {
    let sides = chunk
        .iter()
        .chain([&size])
        .flat_map(|&side| (side as u32).to_le_bytes());
    let head = [3, 2, chunk.len() as u8 + 1]
        .into_iter()
        .chain(address.to_le_bytes());
    head.chain(sides).collect()
}

/// The filter pipeline message, unless there is no filter. `shuffled` is the bytes of an element,
/// if those are shuffled first.
pub fn filter_pipeline(compression: Compression, shuffled: Option<usize>) -> Option<Vec<u8>> {
    const FIRST_WITH_A_NAME: u16 = 256;
    const OPTIONAL: u16 = 1;
    let compressor = match compression {
        Compression::Gzip(level) => (DEFLATE, level as u32),
        Compression::Zstd(level) => (ZSTD, level as u32),
        Compression::None | Compression::Blosc(_) => return None,
    };
    let filters = Vec::from_iter(
        shuffled
            .map(|size| (SHUFFLE, size as u32))
            .into_iter()
            .chain([compressor]),
    );
    let mut message = vec![2, filters.len() as u8];
    for (id, parameter) in filters {
        let name_len = (id >= FIRST_WITH_A_NAME).then_some(0);
        let fields = [id].into_iter().chain(name_len).chain([OPTIONAL, 1]);
        message.extend(fields.flat_map(u16::to_le_bytes));
        message.extend(parameter.to_le_bytes());
    }
    Some(message)
}
