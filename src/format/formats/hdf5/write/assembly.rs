//! From a blueprint and the members' values to the bytes of a file.

use std::collections::HashSet;
use std::io::Seek;

use super::blueprint::{Blueprint, PlannedDataset};
use super::dataset::{Chunking, NewDataset};
use super::global_heap::GlobalHeap;
use super::headers::{header, superblock};
use super::index::WrittenChunks;
use super::messages::{ElementType, HEAP_POINTER_BYTES, UNDEFINED};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{About, Result};
use crate::format::Member;
use crate::format::codec;
use crate::format::output::batch::{Batch, write_end_to_end};
use crate::format::output::chunk_options::{ChunkOptions, check_rank};
use crate::format::output::chunked::ChunkedOutput;
use crate::format::output::outgoing::{Encode, Outgoing};
use crate::format::output::sink::Sink;
use crate::graph::Tensor;
use crate::layout::count;
use crate::os::Buffer;
use crate::phrases::shown;
use crate::storage::Storage;

/// Where the values begin, after the superblock.
const FIRST_VALUE: usize = 64;
/// The values of each member begin at a multiple of this, so that they can be read where they lie.
const ALIGNMENT: usize = 16;

/// What has been written of a member.
enum WrittenValues {
    /// So many bytes, in one run.
    Run(usize),
    /// Chunks of these lengths, end to end.
    Chunks(Vec<u32>),
    /// Nothing yet, since the strings need a heap first. These are their bytes, all padded alike.
    Strings(Vec<u8>),
}

/// Where the values of a member go.
enum ValueOutlet<'a> {
    Batch(&'a mut Batch),
    Sink(&'a mut Sink),
}

impl WrittenValues {
    /// The bytes that have been written, before any padding.
    fn len(&self) -> usize {
        match self {
            Self::Run(len) => *len,
            Self::Chunks(lengths) => lengths.iter().map(|&len| len as usize).sum(),
            Self::Strings(_) => 0,
        }
    }

    fn padded_len(&self) -> usize {
        self.len().next_multiple_of(ALIGNMENT)
    }
}

impl ValueOutlet<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Batch(batch) => batch.put(bytes),
            Self::Sink(sink) => sink.put(bytes)?,
        }
        Ok(())
    }

    /// Writes the elements of a dataset, and pads them. An element that is no number lies along a last axis.
    fn put_elements(
        &mut self,
        engine: &Engine,
        planned: &PlannedDataset,
        tensor: &Tensor,
    ) -> Result<WrittenValues> {
        let written = match &planned.chunking {
            Some(chunking) if !chunking.is_one_run(&planned.dataset.shape) => {
                self.put_chunks(engine, (&planned.dataset, chunking), tensor)?
            }
            chunking => {
                match self {
                    Self::Batch(batch) => batch.put_tensor(engine, tensor)?,
                    Self::Sink(sink) => sink.put_tensor(engine, tensor)?,
                }
                match chunking
                    .as_ref()
                    .map(|it| count(&it.chunk) * planned.dataset.element.size())
                {
                    Some(chunk_bytes) => WrittenValues::Chunks(vec![
                        chunk_bytes as u32;
                        tensor.bytes() / chunk_bytes
                    ]),
                    None => WrittenValues::Run(tensor.bytes()),
                }
            }
        };
        self.put(&[0; ALIGNMENT][..written.padded_len() - written.len()])?;
        Ok(written)
    }

    fn put_chunks(
        &mut self,
        engine: &Engine,
        (dataset, chunking): (&NewDataset, &Chunking),
        tensor: &Tensor,
    ) -> Result<WrittenValues> {
        let output = ChunkedOutput {
            chunk: &[&chunking.chunk, &tensor.shape()[dataset.shape.len()..]].concat(),
            fill: &dataset
                .fill_bytes()
                .unwrap_or(vec![0; tensor.dtype().width()]),
            compression: chunking.compression,
        };
        let shuffle = |_: &[usize], chunk: &mut Buffer, spare: &mut Buffer| {
            if chunking.is_shuffled {
                codec::shuffle(chunk, dataset.element.size(), spare);
            }
        };
        let mut lengths = Vec::new();
        output.write_in_order(engine, tensor, shuffle, |_, bytes| {
            lengths.push(bytes.len() as u32);
            self.put(bytes)
        })?;
        Ok(WrittenValues::Chunks(lengths))
    }

    fn put_member(
        mut self,
        engine: &Engine,
        planned: &PlannedDataset,
        tensor: &Tensor,
    ) -> Result<WrittenValues> {
        if planned.dataset.element != ElementType::VariableText {
            return self.put_elements(engine, planned, tensor);
        }
        let mut strings = Batch::default();
        strings.put_tensor(engine, tensor)?;
        Ok(WrittenValues::Strings(strings.to_vec()))
    }
}

/// The end of a file, to which structures are appended.
struct Tail<'a> {
    sink: &'a mut Sink,
    address: u64,
}

impl Tail<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.address += bytes.len() as u64;
        self.sink.put(bytes)
    }

    /// Appends what a dataset still lacks after its values were written at `start`. Gives the address
    /// that the dataset's layout points at.
    fn complete(
        &mut self,
        engine: &Engine,
        planned: &PlannedDataset,
        written: &WrittenValues,
        start: u64,
    ) -> Result<u64> {
        let dataset = &planned.dataset;
        match (written, &planned.chunking) {
            _ if count(&dataset.shape) == 0 => Ok(UNDEFINED),
            (WrittenValues::Strings(padded), _) => {
                let mut heap = GlobalHeap::at(self.address);
                let mut pointers = Vec::new();
                for cell in padded.chunks(padded.len() / count(&dataset.shape)) {
                    let string = cell.split(|&byte| byte == 0).next().unwrap_or_default();
                    pointers.extend(heap.add(string, string.len()));
                }
                self.put(&heap.finish())?;
                let shape = [&dataset.shape[..], &[HEAP_POINTER_BYTES]].concat();
                let pointers = Tensor::dense(DType::U8, &shape, Storage::small(pointers));
                let start = self.address;
                let written =
                    ValueOutlet::Sink(self.sink).put_elements(engine, planned, &pointers)?;
                self.address += written.padded_len() as u64;
                self.complete(engine, planned, &written, start)
            }
            (WrittenValues::Chunks(lengths), Some(chunking)) => {
                let chunks = WrittenChunks {
                    shape: &dataset.shape,
                    chunk: &chunking.chunk,
                    size: dataset.element.size(),
                    address: start,
                    lengths,
                };
                chunks.write_index(self.address, |node| self.put(node))
            }
            _ => Ok(start),
        }
    }
}

/// Builds every member, and gives the datasets that `encode` makes of them, in order.
pub fn describe_members(
    engine: &Engine,
    members: Vec<Member>,
    encode: Encode<NewDataset>,
) -> Result<(Outgoing<NewDataset>, Vec<NewDataset>)> {
    let mut datasets = Vec::new();
    let members = Outgoing::new(engine, members, encode, |_, (dataset, _)| {
        datasets.push(dataset.clone());
        Ok(())
    })?;
    Ok((members, datasets))
}

/// Chooses the chunks of every dataset. Gives the bytes of the members that are not compressed.
fn choose_chunks(blueprint: &mut Blueprint, options: &ChunkOptions) -> Result<usize> {
    let (mut ranks, mut plain_bytes) = (HashSet::new(), 0usize);
    for (path, planned) in blueprint.datasets() {
        let dataset = &planned.dataset;
        if planned.member.is_none() {
            planned.chunking = dataset.chunking(&ChunkOptions::default())?;
            continue;
        }
        planned.chunking = dataset.chunking(options).about(shown(path))?;
        ranks.insert(dataset.shape.len());
        if planned
            .chunking
            .iter()
            .all(|it| it.compression == codec::Compression::None)
        {
            plain_bytes =
                plain_bytes.saturating_add(count(&dataset.shape) * dataset.element.size());
        }
    }
    check_rank("--chunks", options.shape.as_deref(), &ranks)?;
    Ok(plain_bytes)
}

/// Where each header begins if the first begins at 0, and then where the last ends.
fn header_offsets(blueprint: &Blueprint) -> Result<Vec<u64>> {
    let (unknown, mut offsets) = (vec![0; blueprint.objects.len()], vec![0]);
    for (number, (path, object)) in blueprint.objects.iter().enumerate() {
        let subject = if path.is_empty() { "the result" } else { path };
        let bytes = header(object, &unknown, &mut GlobalHeap::at(0)).about(shown(subject))?;
        offsets.push(offsets[number] + bytes.len() as u64);
    }
    Ok(offsets)
}

/// Writes the values of all members after the superblock, and then their indices. Notes in the
/// blueprint where they lie, and gives the end of the file.
fn write_values<'a>(
    engine: &Engine,
    sink: &'a mut Sink,
    blueprint: &mut Blueprint,
    members: &Outgoing<NewDataset>,
) -> Result<Tail<'a>> {
    let mut by_member = Vec::from_iter((0..members.len()).map(|_| None));
    for (_, planned) in blueprint.datasets() {
        if let Some(member) = planned.member {
            by_member[member] = Some(planned);
        }
    }
    let datasets = Vec::from_iter(by_member.into_iter().flatten());
    let all_written = write_end_to_end(
        engine,
        members,
        sink,
        &Vec::from_iter(0..members.len()),
        |own, (batch, ()): (&mut Batch, &mut ()), number, (_, tensor)| {
            ValueOutlet::Batch(batch).put_member(own, datasets[number], &tensor)
        },
        |own, sink, number, (_, tensor)| {
            ValueOutlet::Sink(sink).put_member(own, datasets[number], &tensor)
        },
    )?;
    let values: usize = all_written.iter().map(WrittenValues::padded_len).sum();
    let mut tail = Tail {
        sink,
        address: (FIRST_VALUE + values) as u64,
    };
    let mut start = FIRST_VALUE as u64;
    for (planned, written) in datasets.into_iter().zip(all_written) {
        planned.address = tail.complete(engine, planned, &written, start)?;
        start += written.padded_len() as u64;
    }
    Ok(tail)
}

/// Writes a whole file. The blueprint must have one dataset for each member.
pub fn write_file(
    engine: &Engine,
    sink: &mut Sink,
    (mut blueprint, members): (Blueprint, &Outgoing<NewDataset>),
    options: &ChunkOptions,
) -> Result<()> {
    let plain_bytes = choose_chunks(&mut blueprint, options)?;
    let offsets = header_offsets(&blueprint)?;
    sink.by_way_of_file(engine, |sink| {
        sink.reserve(plain_bytes)?;
        sink.put(&[0; FIRST_VALUE])?;
        let mut tail = write_values(engine, sink, &mut blueprint, members)?;
        let addresses = Vec::from_iter(offsets.iter().map(|offset| tail.address + offset));
        let mut heap = GlobalHeap::at(addresses[blueprint.objects.len()]);
        for (_, object) in &blueprint.objects {
            tail.put(&header(object, &addresses, &mut heap)?)?;
        }
        tail.put(&heap.finish())?;
        let superblock = superblock(addresses[0], tail.address);
        sink.rewind().about(&sink.name)?;
        sink.put(&superblock)
    })
}
