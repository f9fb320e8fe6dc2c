//! GGUF, the format of llama.cpp: metadata, a list of tensors, and their bytes.
//!
//! The file gives the fastest axis first, so shapes are turned round. A quantised tensor reads as
//! `float32`.

mod blocks;
mod floats;
mod header;
mod keys;
mod parts;
mod write;

use self::blocks::{Dequantised, StoredBlocks, TypeTally};
pub use self::floats::is_needed_as_floats;
use self::header::ListedTensor;
use self::parts::ModelPart;
pub use self::parts::later_parts;
pub use self::write::write;
use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::format::collection::metadata::TypedMetadata;
use crate::format::input::incoming::Incoming;
use crate::format::{Collection, Contents, Entry, Member, Metadata, member_label};
use crate::graph::Tensor;
use crate::labels::Array;
use crate::layout::{Layout, check_shape, count};
use crate::phrases::listed;
use crate::storage::{Declared, Leftover, Storage};

/// What every GGUF file begins with.
pub const MAGIC: &[u8] = b"GGUF";

/// Lists the tensors of a file, or of all the parts of the model that the file belongs to.
pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    let (name, neighbours) = (file.name, file.neighbours());
    let given = ModelPart::read(name, file.bytes.into_storage(engine, name)?)?;
    let (mut members, mut metadata) = (Vec::new(), None);
    let mut tally = TypeTally::default();
    for ModelPart { header, file } in parts::all_of(engine, name, given, &neighbours)? {
        let (whole, tensors) = (name.to_owned(), header.tensors);
        tensors
            .iter()
            .for_each(|it| tally.add(it.type_id, &it.shape));
        let data = file.part(header.data_start.min(file.len())..file.len());
        members.extend(Member::listed(
            header.names,
            move |engine, number, member| {
                load(
                    engine,
                    member_label(&whole, member),
                    &tensors[number],
                    &data,
                )
            },
        ));
        metadata.get_or_insert((header.metadata, header.typed));
    }
    let mut collection = Collection::new(name, members)?;
    let main_type = tally.main_type();
    collection.metadata = metadata.map(|(attributes, values)| Metadata {
        typed: Some(TypedMetadata { values, main_type }.into()),
        ..attributes.into()
    });
    Ok(Contents::Many(collection))
}

fn load(engine: &Engine, label: String, tensor: &ListedTensor, data: &Storage) -> Result<Entry> {
    let ListedTensor {
        shape,
        type_id,
        offset,
    } = tensor;
    check_shape(shape).about(&label)?;
    let Some(stored) = StoredBlocks::of(*type_id) else {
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
    let tensor_of = |dtype, shape: &[usize], elements: &Storage| {
        let declared = Declared {
            name: label.clone(),
            dtype,
            order: ByteOrder::Little,
            layout: Layout::contiguous(shape),
            leftover: Leftover::Error,
        };
        Tensor::declared(engine, declared, elements)
    };
    Ok(Entry::Array(match stored {
        StoredBlocks::Plain(dtype) => tensor_of(dtype, shape, &bytes)?.into(),
        StoredBlocks::Quantised(kind) => {
            let blocks = bytes.clone();
            let values = tensor_of(
                DType::F32,
                shape,
                &Storage::of(Dequantised { kind, blocks }),
            )?;
            Array::from(values).with_blocks(kind, tensor_of(DType::U8, &[needed], &bytes)?)
        }
    }))
}
