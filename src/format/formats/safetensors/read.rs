//! Reading safetensors. The whole header is checked at once, and tensors are read where they lie.

use std::fmt;

use safetensors::Dtype;
use safetensors::tensor::TensorInfo;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use super::table::{HeaderTable, LONGEST_HEADER, METADATA_KEY, ORDER_KEY, ORDERS, dtype_of};
use crate::dtype::ByteOrder;
use crate::engine::Engine;
use crate::error::{About, Error, Result, error, fail};
use crate::format::files::bytes::Bytes;
use crate::format::formats::piped_labels;
use crate::format::input::incoming::Incoming;
use crate::format::{
    Collection, Contents, Declaration, Entry, Member, Metadata, Verbatim, member_label,
};
use crate::graph::Tensor;
use crate::layout::{Layout, check_shape};
use crate::phrases::{counted, quoted};
use crate::storage::{Declared, Leftover, Storage};

/// Whether `head` is a length of under 4 GiB, and then the start of a JSON object.
pub fn has_signature(head: &[u8]) -> bool {
    matches!(
        head,
        [_, _, _, _, 0, 0, 0, 0, b'{', b'"' | b'}' | b' ' | b'\n', ..]
    )
}

/// The header with every entry kept. The crate's own type keeps only the last of two that share a
/// name.
#[derive(Default)]
struct ParsedHeader {
    metadata: Option<serde_json::Map<String, serde_json::Value>>,
    names: Vec<String>,
    table: HeaderTable,
}

impl<'de> Visitor<'de> for ParsedHeader {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == METADATA_KEY {
                self.metadata = map.next_value()?
            } else {
                let info: TensorInfo = map.next_value()?;
                let (start, end) = info.data_offsets;
                self.table.push(info.dtype, &info.shape, start..end);
                self.names.push(name);
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for ParsedHeader {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

/// Lists the tensors in the natural order of their names, unless `-o -` has marked another.
pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    let (name, storage) = (file.name, file.bytes.into_storage(engine, file.name)?);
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
    let ParsedHeader {
        mut metadata,
        names,
        table,
    } = serde_json::from_slice(&header).map_err(|error| damaged_header(name, &header, &error))?;
    drop(header);
    let (data, needed) = (
        storage.part(8 + length..storage.len()),
        table.check(name, &names),
    );
    let (whole, found) = (name.to_owned(), data.len());
    let members = Member::listed(names, move |engine, number, member| {
        let row = &table.rows[number];
        let bytes = data.part(row.data.clone());
        load(
            engine,
            member_label(&whole, member),
            row.dtype,
            table.shape(row),
            bytes,
        )
    });
    let mark = metadata.as_mut().and_then(|it| it.shift_remove(ORDER_KEY));
    let mut collection = match mark.and_then(|mark| ORDERS.into_iter().find(|row| mark == row.1)) {
        Some((order, _)) => {
            metadata.take_if(|rest| rest.is_empty());
            let mut collection = Collection::new(name, members)?;
            collection.order = order;
            collection
        }
        None => Collection::in_natural_order(name, members)?,
    };
    let needed = needed?;
    match found.checked_sub(needed) {
        None => {
            fail!(
                Damaged,
                "{name} is cut short: its tensors need {needed} bytes of data, found {found}"
            )
        }
        Some(0) => {}
        Some(_) if file.options.ignore_trailing => {}
        Some(extra) => fail!(
            Damaged,
            "{name} has {} after its last tensor, which may be another file; \
             --ignore-trailing allows them",
            counted(extra, "byte")
        ),
    }
    collection.metadata = metadata.map(Metadata::from);
    piped_labels::restore(name, &mut collection)?;
    Ok(Contents::Many(collection))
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

fn load(
    engine: &Engine,
    label: String,
    stored: Dtype,
    shape: &[usize],
    bytes: Storage,
) -> Result<Entry> {
    check_shape(shape).about(&label)?;
    let Some(dtype) = dtype_of(stored) else {
        let why = error!(
            Unsupported,
            "{label} holds {stored}, which tensor cannot compute on; --exclude leaves it out"
        );
        let (len, declaration) = (bytes.len(), Declaration::Safetensors(stored));
        return Ok(Entry::Unsupported {
            dtype: stored.to_string(),
            shape: shape.into(),
            bytes: Some(len),
            why,
            data: Verbatim::of(engine, &label, Bytes::Stored(bytes), len, declaration).ok(),
        });
    };
    let layout = Layout::contiguous(shape);
    let declared = Declared {
        name: label,
        dtype,
        order: ByteOrder::Little,
        layout,
        leftover: Leftover::Error,
    };
    Ok(Entry::Array(
        Tensor::declared(engine, declared, &bytes)?.into(),
    ))
}
