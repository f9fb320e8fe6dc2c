//! Writing GGUF of version 3: the metadata, the list of tensors, and their bytes, each aligned.
//!
//! A member that still has the blocks which it was read from, or quantised to, is written as those.

use std::io;

use super::MAGIC;
use super::blocks::{StoredBlocks, TypeTally};
use super::header::{ALIGNMENT_KEY, USUAL_ALIGNMENT};
use super::keys::{encoded_text, encoded_value};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::format::output::batch::write_end_to_end;
use crate::format::output::outgoing::{Encoded, Outgoing};
use crate::format::output::payload::{Payload, WriteOptions};
use crate::format::output::sink::Sink;
use crate::format::{Entry, Metadata};
use crate::labels::Attribute;
use crate::layout::Dims;
use crate::phrases::shown;

const VERSION: u32 = 3;
const MOST_AXES: usize = 4;
const LONGEST_NAME: usize = 63;
const LARGEST_ALIGNMENT: u64 = 1 << 20;
const FILE_TYPE_KEY: &str = "general.file_type";
const QUANTIZATION_KEY: &str = "general.quantization_version";
/// The version of the block formats.
const QUANTIZATION_VERSION: u32 = 2;

/// A tensor as the list will describe it.
#[derive(Hash)]
struct GgufHeading {
    type_id: u32,
    shape: Dims,
}

fn encode(name: &str, entry: Entry) -> Result<Encoded<GgufHeading>> {
    let (array, name_shown) = (entry.array()?, shown(name));
    let (shape, dtype) = (Dims::from_slice(array.shape()), array.tensor.dtype());
    if name.len() > LONGEST_NAME {
        fail!(
            Limit,
            "GGUF allows {LONGEST_NAME} bytes in a name, and '{name_shown}' has more; 'rename' shortens it"
        );
    }
    if shape.len() > MOST_AXES {
        fail!(
            Limit,
            "GGUF allows {MOST_AXES} axes, and '{name_shown}' has {}; 'reshape' merges some",
            shape.len()
        );
    }
    let (stored, bytes) = match array.blocks() {
        Some(blocks) => (StoredBlocks::Quantised(blocks.kind), blocks.bytes.clone()),
        None => (StoredBlocks::Plain(dtype), array.tensor),
    };
    let Some(type_id) = stored.type_id() else {
        let remedy = match dtype.kind() {
            Kind::Float => "cast it to float16",
            Kind::Complex => "write safetensors or .npz",
            _ => "cast it to a signed integer",
        };
        fail!(
            Unsupported,
            "GGUF has no {dtype}, the dtype of '{name_shown}'; {remedy}"
        );
    };
    Ok((GgufHeading { type_id, shape }, bytes))
}

/// Makes the keys that describe the tensors true, unless the user has set them.
fn describe_types(metadata: &mut Metadata, tally: &TypeTally) {
    let as_read = metadata.typed.as_deref();
    let is_edited = matches!(
        metadata.attributes.get(FILE_TYPE_KEY),
        Some(Attribute::Texts(_))
    );
    // A file's own type says more than its tensors do: which mixture they are.
    if is_edited || as_read.is_some_and(|it| it.main_type == tally.main_type()) {
        return;
    }
    let number = |value: u32| Attribute::Numbers(DType::U32, vec![Scalar::UInt(value.into())]);
    match tally.file_type() {
        Some(file_type) => metadata.attributes.set(FILE_TYPE_KEY, number(file_type)),
        None => metadata.attributes.remove(&[FILE_TYPE_KEY]),
    }
    if tally.has_blocks() && metadata.attributes.get(QUANTIZATION_KEY).is_none() {
        metadata
            .attributes
            .set(QUANTIZATION_KEY, number(QUANTIZATION_VERSION));
    }
}

fn alignment_of(metadata: &Metadata) -> Result<usize> {
    let Some(attribute) = metadata.attributes.get(ALIGNMENT_KEY) else {
        return Ok(USUAL_ALIGNMENT as usize);
    };
    let number = attribute
        .numbers()
        .and_then(|it| u64::try_from(it.first()?.integer()?).ok());
    let alignment = number.filter(|&it| it.is_power_of_two() && it <= LARGEST_ALIGNMENT);
    let alignment = alignment
        .ok_or_else(|| error!("{ALIGNMENT_KEY} must be a power of two, up to {LARGEST_ALIGNMENT}"));
    alignment.map(|it| it as usize)
}

/// Writes the members in their order.
pub fn write(engine: &Engine, sink: &mut Sink, payload: Payload, _: &WriteOptions) -> Result<()> {
    let payload = payload.without_text_coordinates(engine);
    let mut metadata = payload.metadata.unwrap_or_default();
    let (alignment, mut tally) = (alignment_of(&metadata)?, TypeTally::default());
    let (mut list, mut data_len) = (Vec::new(), 0usize);
    let mut has_narrow_vectors = false;
    let members = Outgoing::new(engine, payload.members, encode, |name, (heading, bytes)| {
        list.extend(encoded_text(name));
        list.extend((heading.shape.len() as u32).to_le_bytes());
        list.extend(
            heading
                .shape
                .iter()
                .rev()
                .flat_map(|&len| (len as u64).to_le_bytes()),
        );
        list.extend(heading.type_id.to_le_bytes());
        list.extend((data_len as u64).to_le_bytes());
        data_len = data_len.saturating_add(bytes.bytes().next_multiple_of(alignment));
        tally.add(heading.type_id, &heading.shape);
        has_narrow_vectors |=
            heading.shape.len() == 1 && matches!(bytes.dtype(), DType::F16 | DType::BF16);
        Ok(())
    })?;
    describe_types(&mut metadata, &tally);
    if has_narrow_vectors && metadata.attributes.get("general.architecture").is_some() {
        engine.note(format!(
            "{}: llama.cpp needs norms and biases as float32; --except '*_norm.*' --except '*.bias' leaves them so",
            sink.name
        ));
    }
    let mut keys = Vec::new();
    for (group, attributes) in metadata.all_groups() {
        for (name, attribute) in &attributes.0 {
            let key = format!("{group}{name}");
            let old = metadata.typed.as_ref().and_then(|it| it.values.get(&key));
            // Whatever has spelled the alignment, readers need it as a number.
            let typed = Attribute::Numbers(DType::U32, vec![Scalar::UInt(alignment as u64)]);
            let attribute = if key == ALIGNMENT_KEY {
                &typed
            } else {
                attribute
            };
            keys.push((encoded_text(&key), encoded_value(&key, attribute, old)?));
        }
    }
    let counts = [members.len(), keys.len()].map(|count| (count as u64).to_le_bytes());
    let start = [MAGIC, &VERSION.to_le_bytes(), &counts[0], &counts[1]].concat();
    let header_len = start.len()
        + keys
            .iter()
            .map(|(key, value)| key.len() + value.len())
            .sum::<usize>()
        + list.len();
    let zeros = vec![0; alignment];
    let padding = |len: usize| &zeros[..len.next_multiple_of(alignment) - len];
    sink.reserve(
        header_len
            .next_multiple_of(alignment)
            .saturating_add(data_len),
    )?;
    sink.put(&start)?;
    for (key, value) in keys {
        sink.put(&key)?;
        io::copy(&mut value.reader(), sink).about(&sink.name)?;
    }
    sink.put(&list)?;
    sink.put(padding(header_len))?;
    write_end_to_end(
        engine,
        &members,
        sink,
        &Vec::from_iter(0..members.len()),
        |own, (batch, ()), _, (_, bytes)| {
            batch
                .put_tensor(own, &bytes)
                .map(|()| batch.put(padding(bytes.bytes())))
        },
        |whole, sink, _, (_, bytes)| {
            sink.put_tensor(whole, &bytes)
                .and_then(|()| sink.put(padding(bytes.bytes())))
        },
    )
    .map(drop)
}
