//! One dataset: its values wherever they lie, its attributes, and the names of its axes.

use std::sync::Arc;

use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::dataspace::{self, DataspaceType, UNLIMITED};
use hdf5_reader::messages::external_files::ExternalFilesMessage;
use hdf5_reader::messages::layout::DataLayout;
use hdf5_reader::messages::{MSG_DATA_LAYOUT, MSG_DATASPACE, MSG_DATATYPE};

use super::attributes::Annotations;
use super::chunks::{self, ChunkGrid, DatasetChunks};
use super::file::{File, damaged, parsing};
use super::header::ObjectHeader;
use super::mapping::{self, VirtualMapping};
use super::matlab::MatlabClass;
use super::placement::{self, Placement};
use super::records::RecordField;
use super::slabs::Slabs;
use super::types::{StoredElement, enum_names};
use crate::dtype::{ByteOrder, DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, ErrorKind, Result, error, fail};
use crate::exec::DeclaredChunks;
use crate::format::{Entry, codec};
use crate::graph::Tensor;
use crate::labels::{Array, Attribute, Attributes, Encoding, Labels};
use crate::layout::{Dims, Layout, MAX_RANK, check_shape, count};
use crate::ops::assign::slice_assign;
use crate::phrases::shown;
use crate::storage::{Declared, Leftover, Storage};

/// Strings of any length are held in memory, so only so many are read.
const MOST_STRINGS: usize = 1 << 16;
const MOST_STRING_BYTES: usize = 4 << 20;

/// A dataset whose header has been read.
pub struct Dataset {
    pub(super) file: Arc<File>,
    /// The address of the header.
    address: u64,
    header: ObjectHeader,
    /// `[0]` for a dataset without a dataspace.
    pub shape: Dims,
    /// The shape that the dataset may grow to.
    most: Vec<u64>,
    pub attributes: Attributes,
    /// The address of a dimension scale for each axis, if every axis has one.
    pub(super) scales: Option<Vec<u64>>,
}

impl Dataset {
    /// Reads the shape and the attributes of the dataset whose header lies at an address.
    pub(super) fn open(file: &Arc<File>, address: u64) -> Result<Self> {
        file.renew_allowance();
        let header = ObjectHeader::at(file, address)?;
        let space = header.body(file, MSG_DATASPACE)?.ok_or_else(damaged)?;
        let mut space = file.parse(&space, dataspace::parse)?;
        if space.dataspace_type == DataspaceType::Null {
            (space.dims, space.max_dims) = (vec![0], None);
        }
        let shape = Dims::from_iter(space.dims.iter().map(|&len| len as usize));
        check_shape(&shape)?;
        let Annotations { attributes, scales } = Annotations::of(file, &header)?;
        Ok(Self {
            file: file.clone(),
            address,
            header,
            shape,
            most: space.max_dims.unwrap_or(space.dims),
            attributes,
            scales,
        })
    }

    /// Whether an axis can grow without end.
    pub fn is_unlimited(&self, axis: usize) -> bool {
        self.most.get(axis) == Some(&UNLIMITED)
    }

    /// The values, or what stands for them. Chunks are `padded` to a shape if one is given, and
    /// with `stored` MATLAB's classes are disregarded.
    pub(super) fn load(
        self,
        engine: &Engine,
        label: &str,
        padded: Option<&[usize]>,
        stored: bool,
    ) -> Result<Entry> {
        let message = self.header.body(&self.file, MSG_DATATYPE).about(label)?;
        let message = message.ok_or_else(damaged).about(label)?;
        let element = StoredElement::of(&message).about(label)?;
        let is_unused = |(name, _): &(String, Attribute)| self.attributes.get(name).is_none();
        let flags = enum_names(&message).filter(|it| it.0.iter().all(is_unused));
        let fixed_strings = |width: usize| {
            let (bytes, mut encoding) = self.elements(
                engine,
                label,
                (DType::U8, ByteOrder::Little),
                &[width],
                padded,
            )?;
            let shape = &bytes.shape()[..self.shape.len()];
            (encoding.chunks, encoding.has_fixed_strings) = (None, true);
            let labels = Labels {
                encoding,
                ..Labels::default()
            };
            let bytes = bytes.reshaped(&[shape, &[width]].concat());
            Ok(Entry::of_array(
                label,
                Array::of_string_bytes(bytes, labels),
            ))
        };
        let (dtype, outcome) = match (
            element,
            MatlabClass::of(&self.attributes).filter(|_| !stored),
        ) {
            (StoredElement::Other(what), _) | (_, Some(MatlabClass::Other(what))) => {
                let why = error!(
                    Unsupported,
                    "{label} holds {what}, which tensor cannot read; --exclude leaves it out"
                );
                (what, Err(why))
            }
            (StoredElement::Numbers(own, order, _), Some(MatlabClass::Empty(dtype))) => {
                let shape = self.lengths(own, order).about(label)?;
                let tensor = Tensor::dense(dtype, &shape, Storage::small(Vec::new()));
                (dtype.name(), Ok(Entry::Array(tensor.into())))
            }
            (StoredElement::Numbers(dtype, _, inner), Some(MatlabClass::Characters))
                if inner.is_empty() =>
            {
                ("strings", fixed_strings(dtype.width()))
            }
            (StoredElement::Numbers(dtype, order, inner), _) => {
                let found = self.elements(engine, label, (dtype, order), &inner, padded);
                let loaded = |(tensor, encoding)| {
                    Entry::Array(Array::new(
                        tensor,
                        Labels {
                            encoding,
                            ..Labels::default()
                        },
                    ))
                };
                (dtype.name(), found.map(loaded))
            }
            (StoredElement::FixedText(width, _), _) => ("strings", fixed_strings(width)),
            (StoredElement::VariableText, _) => ("strings", self.strings(label)),
        };
        match outcome {
            Err(why) if why.kind() == ErrorKind::Unsupported => {
                Ok(Entry::unreadable(dtype.into(), self.shape.to_vec(), why))
            }
            other => Ok(other?.relabelled(label, |mut array| {
                let axes = 0..self.shape.len().min(array.shape().len());
                array.labels_mut().encoding.unlimited_by_number =
                    axes.filter(|&axis| self.is_unlimited(axis)).collect();
                let attributes = &mut array.labels_mut().attributes;
                *attributes = self.attributes;
                attributes.0.extend(flags.unwrap_or_default().0);
                attributes.remove(if stored { &[] } else { &["MATLAB_empty"] });
                array
            })),
        }
    }

    /// The mappings of a virtual dataset. `None` for any other.
    pub(super) fn mappings(&self) -> Result<Option<Vec<VirtualMapping>>> {
        let layout = self.header.body(&self.file, MSG_DATA_LAYOUT)?;
        mapping::mappings(&self.file, &layout.ok_or_else(damaged)?)
    }

    /// The values of a virtual dataset: its fill value, with a slice of each source put in its place.
    /// `source` loads the dataset that a mapping names.
    pub(super) fn assemble(
        self,
        engine: &Engine,
        label: &str,
        mappings: &[VirtualMapping],
        mut source: impl FnMut(&VirtualMapping) -> Result<Tensor>,
    ) -> Result<Entry> {
        let message = self
            .header
            .body(&self.file, MSG_DATATYPE)?
            .ok_or_else(damaged)?;
        let (dtype, order) = match StoredElement::of(&message)? {
            StoredElement::Numbers(dtype, order, inner) if inner.is_empty() => (dtype, order),
            _ => fail!(
                Unsupported,
                "it is a virtual dataset that holds no plain numbers, which tensor cannot read"
            ),
        };
        let fill = placement::fill(&self.file, &self.header)?;
        let fill = fill.and_then(|it| Attribute::of_bytes(dtype, order, &it).numbers()?.pop());
        let mut values =
            Tensor::scalar(dtype, fill.unwrap_or(Scalar::Int(0))).broadcast(&self.shape)?;
        for mapping in mappings {
            let (to, whole) = (mapping.to.selection(&self.shape)?, source(mapping)?);
            let part = whole.with_layout(
                whole
                    .layout()
                    .sliced(&mapping.from.selection(whole.shape())?),
            );
            if part.count() != count(&to.shape()) {
                fail!(
                    Damaged,
                    "its source {} has another size than it declares",
                    shown(&mapping.dataset)
                );
            }
            values = slice_assign(
                engine,
                label,
                &values,
                &to,
                &part.reshaped(&to.shape()).into(),
            )?;
        }
        let labels = Labels {
            attributes: self.attributes,
            ..Labels::default()
        };
        Ok(Entry::Array(Array::new(values, labels)))
    }

    /// One field of a dataset whose records have `size` bytes, with the dataset's attributes.
    pub(super) fn load_field(
        self,
        engine: &Engine,
        label: &str,
        (size, field): (usize, &RecordField),
    ) -> Result<Entry> {
        match self.elements(engine, label, (DType::U8, ByteOrder::Little), &[size], None) {
            Err(why) if why.kind() == ErrorKind::Unsupported => Ok(Entry::unreadable(
                "records".into(),
                self.shape.to_vec(),
                why,
            )),
            found => Ok(field
                .picked(label, &found?.0)?
                .relabelled(label, |mut array| {
                    array.labels_mut().attributes = self.attributes;
                    array
                })),
        }
    }

    /// The shape of an empty MATLAB array, reversed as that of any other is.
    fn lengths(&self, dtype: DType, order: ByteOrder) -> Result<Dims> {
        let bytes = (count(&self.shape) <= MAX_RANK).then(|| self.few_elements(dtype.width()));
        let Attribute::Numbers(_, lengths) =
            Attribute::of_bytes(dtype, order, &bytes.ok_or_else(damaged)??)
        else {
            return Err(damaged());
        };
        let shape = Dims::from_iter(lengths.iter().rev().map(|len| len.real() as usize));
        check_shape(&shape)?;
        shape.contains(&0).then_some(shape).ok_or_else(damaged)
    }

    /// Reads strings of any length, and pads them to the longest, as NumPy would hold them.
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
        let (mut strings, mut width, pointer) = (Vec::new(), 1, self.file.sequence_pointer_bytes());
        for pointer in self.few_elements(pointer).about(label)?.chunks(pointer) {
            let string = self.file.sequence(pointer, 1).about(label)?;
            width = width.max(string.len());
            if width * count(&self.shape) > MOST_STRING_BYTES {
                return Err(too_many());
            }
            strings.push(string);
        }
        strings
            .iter_mut()
            .for_each(|string| string.resize(width, 0));
        let bytes = Storage::small(strings.concat());
        Ok(Entry::of_strings(
            label,
            &self.shape,
            width,
            Tensor::dense(DType::U8, &[bytes.len()], bytes),
        ))
    }

    /// All the elements, of `size` bytes each, of a dataset that is small enough to be read at once.
    fn few_elements(&self, size: usize) -> Result<Vec<u8>> {
        let (placement, len) = (self.placement(size)?, count(&self.shape) * size);
        match &placement.layout {
            _ if placement.external.is_some() => {
                fail!(
                    Unsupported,
                    "it has strings or lengths in other files, which tensor cannot read"
                )
            }
            DataLayout::Compact { data } => Ok(data.get(..len).ok_or_else(damaged)?.into()),
            &DataLayout::Contiguous { address, .. } if self.file.is_nowhere(address) => {
                Ok(placement
                    .fill
                    .unwrap_or(vec![0; size])
                    .repeat(count(&self.shape)))
            }
            &DataLayout::Contiguous { address, .. } => self.file.exactly(address, len),
            DataLayout::Chunked { .. } => self.chunks("its data", placement, size, 1)?.read_all(),
        }
    }

    /// How the dataset is stored, if its fill value fits elements of `size` bytes.
    fn placement(&self, size: usize) -> Result<Placement> {
        let placement = Placement::of(&self.file, &self.header)?;
        match &placement.fill {
            Some(fill) if fill.len() != size => Err(damaged()),
            _ => Ok(placement),
        }
    }

    /// The chunks of a dataset whose elements have `size` bytes, and are made of numbers of `width`.
    fn chunks(
        &self,
        label: &str,
        placement: Placement,
        size: usize,
        width: usize,
    ) -> Result<DatasetChunks> {
        let DataLayout::Chunked {
            address,
            mut dims,
            chunk_indexing,
            ..
        } = placement.layout
        else {
            return Err(damaged());
        };
        // The size of an element may follow.
        dims.truncate(self.shape.len());
        if dims.len() < self.shape.len() || dims.contains(&0) {
            return Err(damaged());
        }
        let grid = ChunkGrid {
            header: self.address,
            address,
            has_plain_edges: placement.has_plain_edges,
            indexing: chunk_indexing,
            chunk: dims,
            shape: self.shape.iter().map(|&len| len as u64).collect(),
            most: self.most.clone(),
            size,
        };
        let codecs = chunks::codecs(&placement.filters, size)?;
        Ok(DatasetChunks::new(
            label,
            self.file.clone(),
            grid,
            codecs,
            (placement.fill, width),
        ))
    }

    /// The stored numbers and their encoding. `inner` are the axes of an element that is itself an array.
    fn elements(
        &self,
        engine: &Engine,
        label: &str,
        (dtype, order): (DType, ByteOrder),
        inner: &[usize],
        padded: Option<&[usize]>,
    ) -> Result<(Tensor, Encoding)> {
        let shape = [&self.shape, inner].concat();
        check_shape(&shape).and(check_shape(inner)).about(label)?;
        let size = count(inner) * dtype.width();
        let placement = self.placement(size).about(label)?;
        let fill = placement.fill.as_ref().filter(|_| inner.is_empty());
        let mut encoding = Encoding {
            unwritten: fill.and_then(|it| Attribute::of_bytes(dtype, order, it).numbers()?.pop()),
            compression_level: chunks::compression_level(&placement.filters),
            ..Encoding::default()
        };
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
        let tensor = match (&placement.layout, &placement.external) {
            (DataLayout::Compact { data }, _) => stored(dense, &Storage::small(data.clone()))?,
            (DataLayout::Contiguous { .. }, Some(external)) => {
                stored(dense, &self.external(engine, external, len).about(label)?)?
            }
            (&DataLayout::Contiguous { address, .. }, None) if self.file.is_nowhere(address) => {
                let axes = if placement.fill.is_some() { inner } else { &[] };
                let element = Storage::small(placement.fill.unwrap_or(vec![0; dtype.width()]));
                stored(Layout::contiguous(axes), &element)?.broadcast(&shape)?
            }
            (&DataLayout::Contiguous { address, .. }, None) => {
                stored(dense, &self.file.part(address, len).about(label)?)?
            }
            (DataLayout::Chunked { .. }, _) => {
                let chunks = self
                    .chunks(label, placement, size, dtype.width())
                    .about(label)?;
                let chunk = [&chunks.sides(), inner].concat();
                encoding.compression = codec::describe(&chunks.codecs);
                encoding.chunks = Some(chunk[..].into());
                let outer = padded.unwrap_or(&self.shape);
                let shape = [outer, inner].concat();
                check_shape(&shape).about(label)?;
                let chunks = match Slabs::of(chunks, outer, size) {
                    Ok(slabs) => {
                        return Ok((
                            stored(Layout::contiguous(&shape), &Storage::of(slabs))?,
                            encoding,
                        ));
                    }
                    Err(chunks) => *chunks,
                };
                let declared = DeclaredChunks {
                    name: label,
                    dtype,
                    order,
                    shape: &shape,
                    chunk: &chunk,
                    work: codec::work(&chunks.codecs),
                };
                return Ok((Tensor::chunked(declared, chunks)?, encoding));
            }
        };
        Ok((tensor, encoding))
    }

    /// The first `len` bytes of what the dataset has in other files.
    fn external(
        &self,
        engine: &Engine,
        message: &ExternalFilesMessage,
        mut len: usize,
    ) -> Result<Storage> {
        let (storage, (offsets, lengths)) = (&self.file.bytes, self.file.sizes());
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
