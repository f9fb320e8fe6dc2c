//! GGUF, the format of llama.cpp: metadata, a list of tensors, and their bytes.
//!
//! The file gives the fastest axis first, so shapes are turned round. A quantised tensor reads as
//! `float32`.

mod blocks;
mod header;

use self::blocks::{Dequantised, Stored};
use self::header::{Header, Listed};
use super::incoming::Incoming;
use super::{Collection, Contents, Entry, Member, member_label};
use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::exec::{Details, Value};
use crate::graph::Tensor;
use crate::layout::{Layout, check_shape, count};
use crate::phrases::listed;
use crate::storage::{Declared, Leftover, Storage};

pub const MAGIC: &[u8] = b"GGUF";

pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    let (name, storage) = (file.name, file.bytes.into_storage(engine, file.name)?);
    let Header {
        metadata,
        names,
        tensors,
        data_start,
    } = Header::read(name, &storage)?;
    let (whole, data) = (
        name.to_owned(),
        storage.part(data_start.min(storage.len())..storage.len()),
    );
    let members = Member::listed(names, move |engine, number, member| {
        load(
            engine,
            member_label(&whole, member),
            &tensors[number],
            &data,
        )
    });
    let mut collection = Collection::new(name, members)?;
    collection.left_out = (metadata.get("split.count").and_then(|it| it.as_u64()))
        .filter(|&parts| parts > 1)
        .map(|parts| format!("{name} is one of the {parts} parts of a model; 'merge' joins them"));
    collection.metadata = Some(metadata);
    Ok(Contents::Many(collection))
}

fn load(engine: &Engine, label: String, tensor: &Listed, data: &Storage) -> Result<Entry> {
    let Listed {
        shape,
        type_id,
        offset,
    } = tensor;
    check_shape(shape).about(&label)?;
    let Some(stored) = Stored::of(*type_id) else {
        let why = error!(
            Unsupported,
            "{label} has GGML's type {type_id}, which tensor cannot read; --exclude leaves it out"
        );
        return Ok(Entry::unreadable(
            format!("GGML type {type_id}"),
            shape.to_vec(),
            why,
        ));
    };
    let [block_len, block_bytes] = stored.block();
    if !shape.last().unwrap_or(&1).is_multiple_of(block_len) {
        fail!(
            Damaged,
            "{label} is damaged: the rows of {} are not whole blocks of {block_len}",
            listed(shape)
        );
    }
    let (needed, found) = (
        count(shape) / block_len * block_bytes,
        data.len().saturating_sub(*offset),
    );
    if found < needed {
        fail!(
            Damaged,
            "{label} is cut short: it needs {needed} bytes of data, found {found}"
        );
    }
    let bytes = data.part(data.len() - found..data.len() - found + needed);
    let (dtype, elements, details) = match stored {
        Stored::Plain(dtype) => (dtype, bytes, None),
        Stored::Quantised(kind) => {
            let details = Details {
                stored: Some(format!("{kind:?}")),
                ..Details::default()
            };
            (
                DType::F32,
                Storage::of(Dequantised {
                    kind,
                    blocks: bytes,
                }),
                Some(details.into()),
            )
        }
    };
    let declared = Declared {
        name: label,
        dtype,
        order: ByteOrder::Little,
        layout: Layout::contiguous(shape),
        leftover: Leftover::Error,
    };
    let tensor = Tensor::declared(engine, declared, &elements)?;
    Ok(Entry::Value(Value {
        details,
        ..tensor.into()
    }))
}
