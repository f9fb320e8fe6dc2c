//! Safetensors: the length of a JSON header, the header, and the tensors' bytes end to end.

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;

use safetensors::tensor::TensorInfo;
use safetensors::{Dtype, SafeTensorError};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use super::bytes::Bytes;
use super::sink::Sink;
use super::{Collection, Declaration, Entry, Member, Metadata, Verbatim, member_label};
use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, Error, Result, error, fail};
use crate::graph::Tensor;
use crate::layout::{Layout, check_shape};
use crate::phrases::{counted, quoted, shown};
use crate::storage::{Declared, Leftover, Storage};

/// The format's own limit.
const LONGEST_HEADER: usize = 100_000_000;
const METADATA_KEY: &str = "__metadata__";

const DTYPES: [(DType, Dtype); 14] = [
    (DType::Bool, Dtype::BOOL),
    (DType::I8, Dtype::I8),
    (DType::I16, Dtype::I16),
    (DType::I32, Dtype::I32),
    (DType::I64, Dtype::I64),
    (DType::U8, Dtype::U8),
    (DType::U16, Dtype::U16),
    (DType::U32, Dtype::U32),
    (DType::U64, Dtype::U64),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::F32, Dtype::F32),
    (DType::F64, Dtype::F64),
    (DType::C64, Dtype::C64),
];

pub(super) fn has_signature(head: &[u8]) -> bool {
    matches!(
        head,
        [_, _, _, _, 0, 0, 0, 0, b'{', b'"' | b'}' | b' ' | b'\n', ..]
    )
}

/// The header with every entry kept. The crate's own type keeps only the last of two that share a
/// name.
#[derive(Default)]
struct Header {
    metadata: Option<Metadata>,
    tensors: Vec<(String, TensorInfo)>,
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == METADATA_KEY {
                self.metadata = map.next_value()?
            } else {
                self.tensors.push((name, map.next_value()?))
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

pub(super) fn read(engine: &Engine, name: &str, storage: &Storage) -> Result<Collection> {
    let Ok(length) = storage.read_vec(0..8)?.try_into().map(usize::from_le_bytes) else {
        fail!(Damaged, "{name} is cut short in its header");
    };
    if length > LONGEST_HEADER {
        fail!(
            Limit,
            "{name} is not a safetensors file: it claims a header of {length} bytes, \
             and the limit is {LONGEST_HEADER}"
        );
    }
    if 8 + length > storage.len() {
        fail!(
            Damaged,
            "{name} is cut short in its header: it needs {} bytes, found {}",
            8 + length,
            storage.len()
        );
    }
    let header = storage.read_vec(8..8 + length)?;
    let Header {
        metadata,
        mut tensors,
    } = serde_json::from_slice(&header).map_err(|error| damaged_header(name, &header, &error))?;
    drop(header);
    let data = Arc::new(storage.part(8 + length..storage.len()));
    let member = |(member, info): &(String, TensorInfo)| {
        let (label, info, data) = (member_label(name, member), info.clone(), data.clone());
        Member::new(member.clone(), move |engine| {
            load(engine, &label, &info, &data)
        })
    };
    let collection = Collection::in_natural_order(name, tensors.iter().map(member).collect())?;
    tensors.sort_by_key(|(_, info)| info.data_offsets);
    let needed =
        safetensors::tensor::Metadata::new(None, tensors).map_err(|error| match error {
            SafeTensorError::InvalidOffset(member) => {
                error!(
                    Damaged,
                    "{name} is damaged: the offsets of '{}' overlap another tensor or leave a gap",
                    shown(&member)
                )
            }
            _ => error!(
                Damaged,
                "{name} is damaged: the shape and dtype of a tensor do not fit its offsets"
            ),
        })?;
    match data.len().checked_sub(needed.data_len()) {
        None => {
            fail!(
                Damaged,
                "{name} is cut short: its tensors need {} bytes of data, found {}",
                needed.data_len(),
                data.len()
            )
        }
        Some(0) => {}
        Some(extra) => engine.note(format!(
            "{name}: ignoring {} after the last tensor",
            counted(extra, "byte")
        )),
    }
    Ok(Collection {
        metadata,
        ..collection
    })
}

/// Shows the text before the place where the parser gave up.
fn damaged_header(name: &str, header: &[u8], error: &serde_json::Error) -> Error {
    let line = header
        .split(|&byte| byte == b'\n')
        .nth(error.line().saturating_sub(1));
    let before = line
        .and_then(|line| line.get(..error.column()))
        .unwrap_or_default();
    let place = quoted(&before[before.len().saturating_sub(40)..]);
    let problem = match error.is_data() {
        true => "each tensor needs a known dtype, a shape and data_offsets",
        false => "it is not JSON",
    };
    error!(
        Damaged,
        "{name} has a damaged header, after {place}: {problem}"
    )
}

fn load(engine: &Engine, label: &str, info: &TensorInfo, data: &Storage) -> Result<Entry> {
    check_shape(&info.shape).about(label)?;
    let bytes = data.part(info.data_offsets.0..info.data_offsets.1);
    let Some(&(dtype, _)) = DTYPES.iter().find(|(_, theirs)| *theirs == info.dtype) else {
        let why = error!(
            Unsupported,
            "{label} holds {}, which tensor cannot compute on; --exclude leaves it out", info.dtype
        );
        let (len, declaration) = (bytes.len(), Declaration::Safetensors(info.dtype));
        return Ok(Entry::Unsupported {
            dtype: info.dtype.to_string(),
            shape: info.shape.clone(),
            bytes: Some(len),
            why,
            data: Verbatim::of(engine, label, Bytes::Stored(bytes), len, declaration).ok(),
        });
    };
    let layout = Layout::contiguous(&info.shape);
    let declared = Declared {
        name: label.into(),
        dtype,
        order: ByteOrder::Little,
        layout,
        leftover: Leftover::Error,
    };
    Ok(Entry::Value(
        Tensor::declared(engine, declared, &bytes)?.into(),
    ))
}

/// A tensor as the header will describe it, and its elements or their bytes.
pub(super) struct Encoded {
    dtype: Dtype,
    shape: Vec<usize>,
    tensor: Tensor,
}

/// Fails for an entry that the format cannot hold.
pub(super) fn encode(name: &str, entry: Entry) -> Result<Encoded> {
    if let Entry::Unsupported {
        shape,
        data: Some(data),
        ..
    } = &entry
        && let Declaration::Safetensors(dtype) = data.declaration
    {
        return Ok(Encoded {
            dtype,
            shape: shape.clone(),
            tensor: data.bytes.clone(),
        });
    }
    let tensor = entry.value()?.tensor;
    let Some(&(_, dtype)) = DTYPES.iter().find(|(ours, _)| *ours == tensor.dtype()) else {
        fail!(
            Unsupported,
            "safetensors has no {}, the dtype of '{}'; cast it to complex64, or write .npz",
            tensor.dtype(),
            shown(name)
        );
    };
    Ok(Encoded {
        dtype,
        shape: tensor.shape().into(),
        tensor,
    })
}

pub(super) fn write(
    engine: &Engine,
    sink: &mut Sink,
    mut members: Vec<(String, Encoded)>,
    metadata: Option<Metadata>,
) -> Result<()> {
    // The widest first, which leaves every tensor aligned.
    members.sort_by(|(a, left), (b, right)| {
        (Reverse(left.dtype.bitsize()), a).cmp(&(Reverse(right.dtype.bitsize()), b))
    });
    let (mut header, mut end) = (Metadata::new(), 0usize);
    header.extend(metadata.map(|metadata| (METADATA_KEY.into(), metadata.into())));
    for (
        name,
        Encoded {
            dtype,
            shape,
            tensor,
        },
    ) in &members
    {
        if name == METADATA_KEY {
            fail!("safetensors keeps the name {METADATA_KEY} for itself");
        }
        let info = TensorInfo {
            dtype: *dtype,
            shape: shape.clone(),
            data_offsets: (end, end.saturating_add(tensor.bytes())),
        };
        end = info.data_offsets.1;
        header.insert(name.clone(), serde_json::json!(info));
    }
    let mut text = serde_json::Value::from(header).to_string().into_bytes();
    text.resize(text.len().next_multiple_of(8), b' ');
    if text.len() > LONGEST_HEADER {
        fail!(
            Limit,
            "{} need a header of {} bytes; safetensors allows {LONGEST_HEADER}",
            counted(members.len(), "member"),
            text.len()
        );
    }
    sink.reserve(end.saturating_add(8 + text.len()))?;
    sink.put(&[&text.len().to_le_bytes(), &text[..]].concat())?;
    members
        .into_iter()
        .try_for_each(|(_, encoded)| sink.put_tensor(engine, &encoded.tensor))
}
