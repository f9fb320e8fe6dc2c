//! A `TensorProto`, whose values are bare bytes, a list of numbers, or part of another file.

use std::ops::Range;

use super::wire::{Field, Message};
use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::format::Entry;
use crate::format::fields::Fields;
use crate::format::incoming::Neighbours;
use crate::graph::Tensor;
use crate::layout::{Dims, Layout, MAX_RANK, check_shape};
use crate::storage::{Declared, Leftover, Scratch, Storage};

/// The fields that list floats, which are laid out as bare bytes are, and those that list integers.
const FLOAT_LISTS: [u64; 2] = [4, 10];
const INTEGER_LISTS: [u64; 3] = [5, 7, 11];
const RAW_DATA: u64 = 9;

#[derive(Default)]
pub struct Proto {
    pub name: String,
    shape: Dims,
    data_type: u64,
    values: Values,
    external: External,
    is_external: bool,
    /// Where the message lies in its file.
    bytes: Range<usize>,
}

#[derive(Default)]
enum Values {
    #[default]
    None,
    InPlace(Range<usize>),
    /// As integers of varying length, or in several fields.
    Listed,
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
        8 => return Err("STRING".into()),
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
    pub fn read(mut message: Message) -> Result<Self> {
        let bytes = message.position()..message.end();
        let mut proto = Self {
            bytes,
            ..Self::default()
        };
        while let Some(field) = message.next()? {
            match field {
                (1, lengths) => message.each_varint(lengths, |len| {
                    // One too many is enough for the shape to be refused.
                    if proto.shape.len() <= MAX_RANK {
                        proto.shape.push(len as usize);
                    }
                    Ok(())
                })?,
                (2, Field::Varint(data_type)) => proto.data_type = data_type,
                (8, Field::Bytes(end)) => proto.name = message.text(end)?,
                (13, Field::Bytes(end)) => proto.external.set(message.inner(end).key_and_value()?),
                (14, Field::Varint(location)) => proto.is_external = location == 1,
                (number, Field::Bytes(end))
                    if number == RAW_DATA
                        || (FLOAT_LISTS.contains(&number)
                            && matches!(proto.values, Values::None)) =>
                {
                    proto.values = Values::InPlace(message.position()..end);
                }
                (number, _) if FLOAT_LISTS.contains(&number) || INTEGER_LISTS.contains(&number) => {
                    proto.values = Values::Listed;
                }
                _ => {}
            }
        }
        Ok(proto)
    }

    /// `file` holds the message.
    pub fn load(
        &self,
        engine: &Engine,
        label: &str,
        neighbours: &Neighbours,
        file: &Storage,
    ) -> Result<Entry> {
        if self.data_type == 0 {
            fail!(
                Damaged,
                "{label} is cut short, or no ONNX tensor: it names no dtype"
            );
        }
        check_shape(&self.shape).about(label)?;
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
            Values::None => file.part(0..0),
            Values::InPlace(bytes) => file.part(bytes.clone()),
            Values::Listed => listed(engine, label, &file.part(self.bytes.clone()), dtype)?,
        };
        Ok(Entry::Value(
            Tensor::declared(engine, declared, &elements)?.into(),
        ))
    }
}

/// The elements that a message lists. An integer holds the bits of one, whatever its dtype.
fn listed(engine: &Engine, label: &str, bytes: &Storage, dtype: DType) -> Result<Storage> {
    let fields = &mut Fields::new(label, bytes);
    let (mut message, mut elements) = (Message::whole(fields), Scratch::new());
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
            _ if INTEGER_LISTS.contains(&number) => {
                message.each_varint(field, |bits| put(&bits.to_le_bytes()[..width], false))?;
            }
            Field::Bytes(end) if FLOAT_LISTS.contains(&number) => {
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
