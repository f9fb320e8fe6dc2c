//! A `TensorProto`, whose values are bare bytes, a list of numbers, or part of another file. The
//! numbers or strings of an `AttributeProto` are listed in the same way, in fields of other numbers.

use std::ops::Range;

use super::wire::{WireField, WireMessage};
use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::format::Entry;
use crate::format::files::fields::Fields;
use crate::format::input::incoming::Neighbours;
use crate::graph::Tensor;
use crate::layout::{Dims, Layout, MAX_RANK, check_shape, count};
use crate::storage::{Declared, Leftover, Scratch, Storage};

const RAW_DATA: u64 = 9;
/// Of a tensor's strings, each padded to the longest.
const MOST_STRING_BYTES: usize = 256 << 20;
/// ONNX's numbers for the dtypes that an attribute can have.
const FLOAT: u64 = 1;
const INT64: u64 = 7;
const STRING: u64 = 8;

/// The numbers of the fields in which a message lists its elements.
struct Lists {
    /// These are laid out as bare bytes are.
    floats: &'static [u64],
    integers: &'static [u64],
    strings: &'static [u64],
}

const OF_TENSOR: Lists = Lists {
    floats: &[4, 10],
    integers: &[5, 7, 11],
    strings: &[6],
};

/// The first field of each pair is for a single value.
const OF_ATTRIBUTE: Lists = Lists {
    floats: &[2, 7],
    integers: &[3, 8],
    strings: &[4, 9],
};

/// What a message says about a tensor, and where in the file its values are.
#[derive(Default)]
pub struct Proto {
    pub name: String,
    shape: Dims,
    data_type: u64,
    values: ValuePlace,
    external: External,
    is_external: bool,
    /// Where the message lies in its file.
    bytes: Range<usize>,
}

#[derive(Default)]
enum ValuePlace {
    #[default]
    None,
    InPlace(Range<usize>),
    /// As integers of varying length, or in several fields.
    Listed,
    /// Listed by an attribute, which may leave out a single value that is zero.
    OfAttribute,
    Sparse,
}

#[derive(Default)]
struct External {
    location: String,
    offset: Option<String>,
    length: Option<String>,
}

/// Our dtype for ONNX's number, or else its name there.
fn dtype_of(data_type: u64) -> Result<DType, String> {
    Ok(match data_type {
        1 => DType::F32,
        2 => DType::U8,
        3 => DType::I8,
        4 => DType::U16,
        5 => DType::I16,
        6 => DType::I32,
        7 => DType::I64,
        9 => DType::Bool,
        10 => DType::F16,
        11 => DType::F64,
        12 => DType::U32,
        13 => DType::U64,
        14 => DType::C64,
        15 => DType::C128,
        16 => DType::BF16,
        17 => DType::E4M3,
        18 => return Err("FLOAT8E4M3FNUZ".into()),
        19 => DType::E5M2,
        20 => return Err("FLOAT8E5M2FNUZ".into()),
        21 => return Err("UINT4".into()),
        22 => return Err("INT4".into()),
        23 => return Err("FLOAT4E2M1".into()),
        24 => return Err("FLOAT8E8M0".into()),
        other => return Err(format!("ONNX type {other}")),
    })
}

impl Proto {
    /// Reads what a `TensorProto` says about its tensor, and skips the values.
    pub fn read(mut message: WireMessage) -> Result<Self> {
        let bytes = message.position()..message.end();
        let mut proto = Self {
            bytes,
            ..Self::default()
        };
        while let Some(field) = message.next()? {
            match field {
                (1, lengths) => proto.add_lengths(&mut message, lengths)?,
                (2, WireField::Varint(data_type)) => proto.data_type = data_type,
                (8, WireField::Bytes(end)) => proto.name = message.text(end)?,
                (13, WireField::Bytes(end)) => {
                    proto.external.set(message.inner(end).key_and_value()?)
                }
                (14, WireField::Varint(location)) => proto.is_external = location == 1,
                (number, WireField::Bytes(end))
                    if number == RAW_DATA
                        || (OF_TENSOR.floats.contains(&number)
                            && matches!(proto.values, ValuePlace::None)) =>
                {
                    proto.values = ValuePlace::InPlace(message.position()..end);
                }
                (number, _)
                    if OF_TENSOR.floats.contains(&number)
                        || OF_TENSOR.integers.contains(&number) =>
                {
                    proto.values = ValuePlace::Listed;
                }
                _ => {}
            }
        }
        Ok(proto)
    }

    /// Reads the name and the shape of a `SparseTensorProto`.
    pub fn read_sparse(mut message: WireMessage) -> Result<Self> {
        let mut proto = Self {
            values: ValuePlace::Sparse,
            ..Self::default()
        };
        while let Some(field) = message.next()? {
            match field {
                (1, WireField::Bytes(end)) => proto.name = Self::read(message.inner(end))?.name,
                (3, lengths) => proto.add_lengths(&mut message, lengths)?,
                _ => {}
            }
        }
        Ok(proto)
    }

    fn add_lengths(&mut self, message: &mut WireMessage, lengths: WireField) -> Result<()> {
        message.each_varint(lengths, |len| {
            // One too many is enough for the shape to be refused.
            if self.shape.len() <= MAX_RANK {
                self.shape.push(len as usize);
            }
            Ok(())
        })
    }

    /// The plain values of an `AttributeProto` that is about to be read.
    pub fn of_attribute(message: &WireMessage) -> Self {
        Self {
            bytes: message.position()..message.end(),
            values: ValuePlace::OfAttribute,
            ..Self::default()
        }
    }

    /// Learns the dtype or the length of an attribute's plain values from one of its fields.
    pub fn add_attribute_field(
        &mut self,
        message: &mut WireMessage,
        number: u64,
        field: WireField,
    ) -> Result<()> {
        let mut added = 0;
        let (data_type, is_list) = match (number, field) {
            (2, _) | (20, WireField::Varint(1)) => (FLOAT, false),
            (3, _) | (20, WireField::Varint(2)) => (INT64, false),
            (4, _) | (20, WireField::Varint(3)) => (STRING, false),
            (7, _) | (20, WireField::Varint(6)) => (FLOAT, true),
            (8, _) | (20, WireField::Varint(7)) => (INT64, true),
            (9, _) | (20, WireField::Varint(8)) => (STRING, true),
            _ => return Ok(()),
        };
        match (number, field) {
            (7, WireField::Bytes(end)) => added = (end - message.position()) / size_of::<f32>(),
            (8, _) => message.each_varint(field, |_| {
                added += 1;
                Ok(())
            })?,
            (9, _) => added = 1,
            _ => {}
        }
        self.data_type = data_type;
        if is_list {
            self.shape = Dims::from_slice(&[self.shape.first().unwrap_or(&0) + added]);
        }
        Ok(())
    }

    /// Whether any field has said what the elements are.
    pub fn has_dtype(&self) -> bool {
        self.data_type != 0
    }

    /// The tensor that the message describes. `file` holds the message, and `label` names it in
    /// errors.
    pub fn load(
        &self,
        engine: &Engine,
        label: &str,
        neighbours: &Neighbours,
        file: &Storage,
    ) -> Result<Entry> {
        let is_sparse = matches!(self.values, ValuePlace::Sparse);
        if !self.has_dtype() && !is_sparse {
            fail!(
                Damaged,
                "{label} is cut short, or no ONNX tensor: it names no dtype"
            );
        }
        check_shape(&self.shape).about(label)?;
        let message = file.part(self.bytes.clone());
        let lists = match self.values {
            ValuePlace::OfAttribute => &OF_ATTRIBUTE,
            _ => &OF_TENSOR,
        };
        if self.data_type == STRING {
            return self.strings(engine, label, &message, lists);
        }
        if is_sparse {
            let why = error!(
                Unsupported,
                "{label} is a sparse tensor, which tensor cannot read; --exclude leaves it out"
            );
            return Ok(Entry::unreadable("sparse".into(), self.shape.to_vec(), why));
        }
        let dtype = match dtype_of(self.data_type) {
            Ok(dtype) => dtype,
            Err(name) => {
                let why = error!(
                    Unsupported,
                    "{label} holds {name}, which tensor cannot read; --exclude leaves it out"
                );
                return Ok(Entry::unreadable(name, self.shape.to_vec(), why));
            }
        };
        let declared = Declared {
            name: label.into(),
            dtype,
            order: ByteOrder::Little,
            layout: Layout::contiguous(&self.shape),
            leftover: Leftover::Error,
        };
        let elements = match &self.values {
            _ if self.is_external => self
                .external
                .open(engine, neighbours, declared.bytes())
                .about(label)?,
            ValuePlace::None | ValuePlace::Sparse => file.part(0..0),
            ValuePlace::InPlace(bytes) => file.part(bytes.clone()),
            ValuePlace::Listed => listed(engine, label, &message, lists, dtype)?,
            ValuePlace::OfAttribute => match listed(engine, label, &message, lists, dtype)? {
                none if none.len() == 0 && self.shape.is_empty() => {
                    Storage::small(vec![0; dtype.width()])
                }
                elements => elements,
            },
        };
        Ok(Entry::Array(
            Tensor::declared(engine, declared, &elements)?.into(),
        ))
    }

    /// The strings that a message lists, padded to one width so that they can be compared.
    fn strings(
        &self,
        engine: &Engine,
        label: &str,
        bytes: &Storage,
        lists: &Lists,
    ) -> Result<Entry> {
        let fields = &mut Fields::new(label, bytes);
        let (mut message, mut places) = (WireMessage::whole(fields), Vec::new());
        while let Some(field) = message.next()? {
            match field {
                (number, WireField::Bytes(end)) if lists.strings.contains(&number) => {
                    places.push(message.position()..end);
                }
                _ => {}
            }
        }
        if matches!(self.values, ValuePlace::OfAttribute) && self.shape.is_empty() {
            places.resize(1, 0..0);
        }
        if places.len() != count(&self.shape) {
            fail!(
                Damaged,
                "{label} is damaged: its strings do not fill its shape"
            );
        }
        let width = places.iter().map(Range::len).max().unwrap_or(0).max(1);
        if width.saturating_mul(places.len()) > MOST_STRING_BYTES {
            let why = error!(
                Unsupported,
                "{label} holds too many strings; --exclude leaves it out"
            );
            return Ok(Entry::unreadable("string".into(), self.shape.to_vec(), why));
        }
        let mut padded = Scratch::new();
        for place in &places {
            let mut string = bytes.read_vec(place.clone())?;
            string.resize(width, 0);
            padded.append(engine, &string)?;
        }
        let padded = Tensor::dense(
            DType::U8,
            &[width * places.len()],
            padded.into_storage(engine)?,
        );
        Ok(Entry::of_strings(label, &self.shape, width, padded))
    }
}

/// The elements that a message lists. An integer holds the bits of one, whatever its dtype.
fn listed(
    engine: &Engine,
    label: &str,
    bytes: &Storage,
    lists: &Lists,
    dtype: DType,
) -> Result<Storage> {
    let fields = &mut Fields::new(label, bytes);
    let (mut message, mut elements) = (WireMessage::whole(fields), Scratch::new());
    let width = dtype.width().min(size_of::<u64>());
    let mut pending = Vec::new();
    let mut put = |more: &[u8], is_last: bool| {
        pending.extend_from_slice(more);
        if is_last || pending.len() >= 64 << 10 {
            elements.append(engine, &pending)?;
            pending.clear();
        }
        Ok(())
    };
    while let Some((number, field)) = message.next()? {
        match field {
            _ if lists.integers.contains(&number) => {
                message.each_varint(field, |bits| put(&bits.to_le_bytes()[..width], false))?;
            }
            WireField::Bytes(end) if lists.floats.contains(&number) => {
                put(&bytes.read_vec(message.position()..end)?, false)?
            }
            _ => {}
        }
    }
    put(&[], true)?;
    elements.into_storage(engine)
}

impl External {
    fn set(&mut self, [key, value]: [String; 2]) {
        match key.as_str() {
            "location" => self.location = value,
            "offset" => self.offset = Some(value),
            "length" => self.length = Some(value),
            _ => {}
        }
    }

    /// As many of the tensor's `needed` bytes as the file has.
    fn open(&self, engine: &Engine, model: &Neighbours, needed: usize) -> Result<Storage> {
        let number = |text: &Option<String>, usual: usize| {
            let parsed = text.as_ref().map_or(Ok(usual), |text| text.parse());
            parsed.map_err(|_| error!(Damaged, "the place of its external data is no number"))
        };
        let (offset, length) = (number(&self.offset, 0)?, number(&self.length, needed)?);
        let (_, file) = model.open(engine, &self.location)?;
        let end = offset.saturating_add(length).min(file.len());
        Ok(file.part(offset.min(end)..end))
    }
}
