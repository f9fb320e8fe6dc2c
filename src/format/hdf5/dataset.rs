//! One dataset: its values wherever they lie, its attributes, and the names of its axes.

use std::collections::HashMap;
use std::sync::Arc;

use hdf5_reader::io::Cursor;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::dataspace::{DataspaceType, UNLIMITED};
use hdf5_reader::messages::external_files::ExternalFilesMessage;
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::messages::layout::DataLayout;

use super::chunks::{self, Chunks, Grid};
use super::file::{File, damaged, parsing};
use super::types::{self, Element};
use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, ErrorKind, Result, error, fail};
use crate::exec::{DeclaredChunks, Details, Value};
use crate::format::{Entry, codec};
use crate::graph::Tensor;
use crate::labels::Attributes;
use crate::layout::{Dims, Layout, check_shape, count};
use crate::storage::{Declared, Leftover, Storage};

/// Strings of any length are held in memory, so only so many are read.
const MOST_STRINGS: usize = 1 << 16;
const MOST_STRING_BYTES: usize = 4 << 20;

pub struct Dataset {
    file: Arc<File>,
    parsed: hdf5_reader::Dataset,
    pub shape: Dims,
    pub attributes: Attributes,
    /// The names of the dimension scales that are attached to it, if every axis has one.
    pub dimensions: Option<Vec<String>>,
}

/// A dataset as far as it could be read.
pub enum Loaded {
    Numbers(Tensor, Details, Attributes),
    Other(Entry),
}

/// What the header says about where the values are.
#[derive(Default)]
struct Placement {
    layout: Option<DataLayout>,
    filters: Vec<FilterDescription>,
    external: Option<ExternalFilesMessage>,
    is_null: bool,
}

impl Loaded {
    pub fn into_entry(self) -> Entry {
        match self {
            Self::Numbers(tensor, details, attributes) => {
                let details = Details {
                    attributes: attributes.json(),
                    ..details
                };
                Entry::Value(Value {
                    details: Some(details.into()),
                    ..tensor.into()
                })
            }
            Self::Other(entry) => entry,
        }
    }
}

impl Dataset {
    /// `names` are those of the file's datasets, by address.
    pub(super) fn open(file: &Arc<File>, path: &str, names: &HashMap<u64, String>) -> Result<Self> {
        let parsed = parsing(|| file.parsed.dataset(path))?;
        let stored = parsing(|| Ok(parsed.attributes()))?;
        let shape = Dims::from_iter(parsed.shape().iter().map(|&len| len as usize));
        check_shape(&shape)?;
        let offsets = file.sizes().0;
        let scale = |reference: &[u8]| {
            let addresses =
                parsing(|| parsed.resolve_vlen_reference_bytes(reference, offsets.into())).ok()?;
            names
                .get(&Cursor::new(&addresses).read_offset(offsets).ok()?)
                .cloned()
        };
        let list = stored.iter().find(|it| it.name == "DIMENSION_LIST");
        let scales = list.and_then(|it| {
            it.raw_data
                .chunks_exact(parsed.vlen_reference_size())
                .map(scale)
                .collect()
        });
        Ok(Self {
            file: file.clone(),
            attributes: types::attributes(&stored),
            dimensions: scales.filter(|names: &Vec<String>| names.len() == shape.len()),
            shape,
            parsed,
        })
    }

    pub fn is_unlimited(&self, axis: usize) -> bool {
        self.parsed
            .max_dims()
            .is_some_and(|most| most.get(axis) == Some(&UNLIMITED))
    }

    pub(super) fn load(
        self,
        engine: &Engine,
        label: &str,
        padded: Option<&[usize]>,
    ) -> Result<Loaded> {
        let message = parsing(|| self.parsed.raw_datatype()).about(label)?;
        let unreadable = |dtype: &str, why| {
            Loaded::Other(Entry::unreadable(dtype.into(), self.shape.to_vec(), why))
        };
        let (dtype, outcome) = match Element::of(self.parsed.dtype(), &message) {
            Element::Numbers(dtype, order, inner) => {
                let found = self.elements(engine, label, (dtype, order), &inner, padded);
                let loaded = |(tensor, mut details): (_, Details)| {
                    details.dimensions = self.dimensions.clone().filter(|_| inner.is_empty());
                    Loaded::Numbers(tensor, details, self.attributes.clone())
                };
                (dtype.name(), found.map(loaded))
            }
            Element::Text(Some(width)) => {
                let found = self.elements(
                    engine,
                    label,
                    (DType::U8, ByteOrder::Little),
                    &[width],
                    padded,
                );
                let strings = |(bytes, _): (Tensor, _)| {
                    Entry::of_strings(
                        label,
                        &bytes.shape()[..self.shape.len()],
                        width,
                        bytes.clone(),
                    )
                };
                ("strings", found.map(strings).map(Loaded::Other))
            }
            Element::Text(None) => ("strings", self.strings(label).map(Loaded::Other)),
            Element::Other(what) => {
                let why = error!(
                    Unsupported,
                    "{label} holds {what}, which tensor cannot read; --exclude leaves it out"
                );
                (what, Err(why))
            }
        };
        match outcome {
            Err(why) if why.kind() == ErrorKind::Unsupported => Ok(unreadable(dtype, why)),
            other => other,
        }
    }

    /// Padded to the longest, as NumPy would hold them.
    fn strings(&self, label: &str) -> Result<Entry> {
        let too_many = || {
            error!(
                Unsupported,
                "{label} holds more strings than tensor reads; --exclude leaves it out"
            )
        };
        if count(&self.shape) > MOST_STRINGS {
            return Err(too_many());
        }
        let unread = |_| {
            error!(
                Unsupported,
                "{label} holds strings that tensor cannot read; --exclude leaves it out"
            )
        };
        let strings = parsing(|| self.parsed.read_strings()).map_err(unread)?;
        let width = strings.iter().map(String::len).max().unwrap_or(0).max(1);
        if width * strings.len() > MOST_STRING_BYTES || strings.len() != count(&self.shape) {
            return Err(too_many());
        }
        let padded =
            |text: &String| Vec::from_iter(text.bytes().chain(std::iter::repeat(0)).take(width));
        let bytes = Storage::small(strings.iter().flat_map(padded).collect());
        Ok(Entry::of_strings(
            label,
            &self.shape,
            width,
            Tensor::dense(DType::U8, &[bytes.len()], bytes),
        ))
    }

    fn placement(&self) -> Result<Placement> {
        let header = parsing(|| self.file.parsed.get_or_parse_header(self.parsed.address()))?;
        let mut placement = Placement::default();
        for message in &header.messages {
            match message {
                HdfMessage::DataLayout(it) => placement.layout = Some(it.layout.clone()),
                HdfMessage::FilterPipeline(it) => placement.filters.clone_from(&it.filters),
                HdfMessage::ExternalFiles(it) => placement.external = Some(it.clone()),
                HdfMessage::Dataspace(it) => {
                    placement.is_null = it.dataspace_type == DataspaceType::Null
                }
                _ => {}
            }
        }
        Ok(placement)
    }

    /// The crate drops this flag of a layout message. The message is made with its dataset, so it
    /// lies early in the header, where its version, its class and the chunk's shape give it away.
    fn has_plain_edges(&self, chunk: &[u32]) -> Result<bool> {
        const PLAIN_EDGES: u8 = 1;
        let header = self.file.bytes_from(self.parsed.address(), 4 << 10)?;
        let is_flagged = |at: usize| match header[at..] {
            [4 | 5, 2, flags @ 0..=3, axes, width @ 1..=4, ref sides @ ..] => {
                let spelled = chunk
                    .iter()
                    .flat_map(|side| side.to_le_bytes().into_iter().take(width.into()));
                flags & PLAIN_EDGES != 0
                    && usize::from(axes) == chunk.len() + 1
                    && sides.starts_with(&Vec::from_iter(spelled))
            }
            _ => false,
        };
        Ok((0..header.len()).any(is_flagged))
    }

    /// `inner` are the axes of an element that is itself an array.
    fn elements(
        &self,
        engine: &Engine,
        label: &str,
        (dtype, order): (DType, ByteOrder),
        inner: &[usize],
        padded: Option<&[usize]>,
    ) -> Result<(Tensor, Details)> {
        let placement = self.placement().about(label)?;
        let outer: &[usize] = if placement.is_null { &[0] } else { &self.shape };
        let shape = [outer, inner].concat();
        check_shape(&shape).about(label)?;
        let (size, stored_fill) = (count(inner) * dtype.width(), self.parsed.fill_value());
        let fill = stored_fill.and_then(|it| it.value.clone());
        if fill.as_ref().is_some_and(|fill| fill.len() != size) {
            return Err(damaged().about(label));
        }
        let stored = |layout: Layout, bytes: &Storage| {
            let declared = Declared {
                name: label.into(),
                dtype,
                order,
                layout,
                leftover: Leftover::Ignore,
            };
            Tensor::declared(engine, declared, bytes)
        };
        let (len, dense) = (count(&shape) * dtype.width(), Layout::contiguous(&shape));
        let tensor = match (
            placement.layout.ok_or_else(damaged).about(label)?,
            placement.external,
        ) {
            (DataLayout::Compact { data }, _) => stored(dense, &Storage::small(data))?,
            (DataLayout::Contiguous { .. }, Some(external)) => {
                stored(dense, &self.external(engine, &external, len).about(label)?)?
            }
            (DataLayout::Contiguous { address, .. }, None) if self.file.is_nowhere(address) => {
                let axes = if fill.is_some() { inner } else { &[] };
                let element = Storage::small(fill.unwrap_or(vec![0; dtype.width()]));
                stored(Layout::contiguous(axes), &element)?.broadcast(&shape)?
            }
            (DataLayout::Contiguous { address, .. }, None) => {
                stored(dense, &self.file.part(address, len).about(label)?)?
            }
            (
                DataLayout::Chunked {
                    address,
                    mut dims,
                    chunk_indexing,
                    ..
                },
                _,
            ) => {
                // The size of an element may follow.
                dims.truncate(outer.len());
                let codecs = chunks::codecs(&placement.filters, size).about(label)?;
                let sides = Dims::from_iter(dims.iter().map(|&side| side as usize));
                let details = Details {
                    compression: codec::describe(&codecs),
                    chunks: Some([&sides, inner].concat().into()),
                    ..Details::default()
                };
                let declared = DeclaredChunks {
                    name: label,
                    dtype,
                    order,
                    shape: &[padded.unwrap_or(outer), inner].concat(),
                    chunk: &[&sides, inner].concat(),
                    work: codec::work(&codecs),
                };
                let grid = Grid {
                    address,
                    has_plain_edges: chunk_indexing.is_some() && self.has_plain_edges(&dims)?,
                    indexing: chunk_indexing,
                    chunk: dims,
                    shape: self.parsed.shape().into(),
                    most: self.parsed.max_dims().unwrap_or(self.parsed.shape()).into(),
                    size,
                };
                let chunks = Chunks::new(
                    label,
                    self.file.clone(),
                    grid,
                    codecs,
                    (fill, dtype.width()),
                );
                return Ok((Tensor::chunked(declared, chunks)?, details));
            }
        };
        Ok((tensor, Details::default()))
    }

    /// The first `len` bytes of what the dataset has in other files.
    fn external(
        &self,
        engine: &Engine,
        message: &ExternalFilesMessage,
        mut len: usize,
    ) -> Result<Storage> {
        let (storage, (offsets, lengths)) = (self.file.parsed.storage(), self.file.sizes());
        let heap = parsing(|| {
            LocalHeap::parse_at_storage(storage, message.heap_address, offsets, lengths)
        })?;
        let mut parts = Vec::new();
        for slot in &message.slots {
            let (start, taken) = (slot.offset as usize, len.min(slot.size as usize));
            if taken == 0 {
                continue;
            }
            let named = parsing(|| heap.get_string_storage(slot.name_offset, storage))?;
            let (other, bytes) = self.file.neighbours.open(engine, &named)?;
            if start.saturating_add(taken) > bytes.len() {
                fail!(Damaged, "{} is cut short", other.location().label());
            }
            parts.push(bytes.part(start..start + taken));
            len -= taken;
        }
        Ok(Storage::joined(parts))
    }
}
