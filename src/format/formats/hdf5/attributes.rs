//! The attributes of a group or a dataset, whether they lie in its header or in a heap.

use std::cmp::Ordering;

use hdf5_reader::io::Cursor;
use hdf5_reader::messages::{MSG_ATTRIBUTE, MSG_ATTRIBUTE_INFO, MSG_DATASPACE, MSG_DATATYPE};
use hdf5_reader::messages::{attribute_info, dataspace};

use super::btree;
use super::file::{File, damaged, parsing};
use super::header::{self, ObjectHeader, SHARED};
use super::heap::Heap;
use super::types::{StoredElement, TextFilling};
use crate::dtype::Scalar;
use crate::error::Result;
use crate::labels::{Attribute, AttributeForm, Attributes};
use crate::layout::check_shape;

/// What the attributes of an object say.
#[derive(Default)]
pub struct Annotations {
    /// The attributes that are text or numbers.
    pub attributes: Attributes,
    /// The address of the first dimension scale of each axis, if every axis has one.
    pub scales: Option<Vec<u64>>,
}

/// The parts of an attribute's message.
struct AttributeMessage<'a> {
    name: String,
    datatype: Vec<u8>,
    count: usize,
    shape: Vec<usize>,
    values: &'a [u8],
}

impl<'a> AttributeMessage<'a> {
    fn parse(file: &File, message: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(message);
        let (flags, [name, datatype, space]) = parsing(|| {
            let (version, flags) = (cursor.read_u8()?, cursor.read_u8()?);
            let lengths = [
                cursor.read_u16_le()?,
                cursor.read_u16_le()?,
                cursor.read_u16_le()?,
            ];
            cursor.skip(usize::from(version >= 3))?;
            let mut parts = [&message[..0]; 3];
            for (part, len) in parts.iter_mut().zip(lengths) {
                *part = cursor.read_bytes(len.into())?;
                cursor.align(if version == 1 { 8 } else { 1 })?;
            }
            Ok((if version == 1 { 0 } else { flags }, parts))
        })?;
        let resolved = |bit: u8, kind, bytes: &[u8]| match flags & bit {
            0 => Ok(bytes.to_vec()),
            _ => header::shared(file, kind, bytes),
        };
        let space = file.parse(&resolved(2, MSG_DATASPACE, space)?, dataspace::parse)?;
        let count = space.num_elements().map_err(|_| damaged())?;
        Ok(Self {
            name: TextFilling::ZeroPadded.read(name),
            datatype: resolved(1, MSG_DATATYPE, datatype)?,
            count: count as usize,
            shape: space.dims.iter().map(|&len| len as usize).collect(),
            values: &message[cursor.position() as usize..],
        })
    }

    /// The bytes of each element.
    fn elements(&self, width: usize) -> Result<std::slice::Chunks<'a, u8>> {
        let all = self.values.get(..self.count.saturating_mul(width));
        Ok(all.ok_or_else(damaged)?.chunks(width.max(1)))
    }

    /// `None` for what is neither text nor numbers.
    fn value(&self, file: &File) -> Result<Option<Attribute>> {
        let element = StoredElement::of(&self.datatype)?;
        let has_fixed_width = matches!(element, StoredElement::FixedText(..));
        let value = match element {
            StoredElement::Numbers(dtype, order, inner) => {
                let width = inner
                    .iter()
                    .fold(dtype.width(), |all, &len| all.saturating_mul(len));
                let len = self.elements(width)?.len() * width;
                file.spend(len / dtype.width() * size_of::<Scalar>())?;
                Attribute::of_bytes(dtype, order, &self.values[..len])
            }
            StoredElement::FixedText(width, padding) => {
                let texts = self.elements(width)?;
                file.spend(texts.len() * size_of::<String>())?;
                Attribute::Texts(texts.map(|it| padding.read(it)).collect())
            }
            StoredElement::VariableText => {
                let text = |pointer| Ok(TextFilling::ZeroPadded.read(&file.sequence(pointer, 1)?));
                let texts = self.elements(file.sequence_pointer_bytes())?.map(text);
                Attribute::Texts(texts.collect::<Result<_>>()?)
            }
            StoredElement::Other(_) => return Ok(None),
        };
        if !has_fixed_width && matches!(self.shape[..], [] | [(2..)]) {
            return Ok(Some(value));
        }
        let shape = if check_shape(&self.shape).is_ok() {
            self.shape.clone()
        } else {
            Vec::new()
        };
        Ok(Some(Attribute::Formed(
            value.into(),
            AttributeForm {
                shape,
                has_fixed_width,
            },
        )))
    }

    /// Reads the attribute `DIMENSION_LIST`: a sequence of references for each axis.
    fn scales(&self, file: &File) -> Option<Vec<u64>> {
        let offsets = file.sizes().0;
        let first = |pointer| {
            let addresses = file.sequence(pointer, offsets.into()).ok()?;
            Cursor::new(&addresses).read_offset(offsets).ok()
        };
        self.elements(file.sequence_pointer_bytes())
            .ok()?
            .map(first)
            .collect()
    }
}

impl Annotations {
    /// Reads the attributes in the order of their creation if the object keeps that, and else as
    /// they lie in the header, or by name.
    pub fn of(file: &File, header: &ObjectHeader) -> Result<Self> {
        let (mut found, mut scales) = (Vec::new(), None);
        let mut add = |order: u32, message: &[u8]| {
            let stored = AttributeMessage::parse(file, message)?;
            match stored.value(file)? {
                Some(value) => found.push((order, stored.name, value)),
                None if stored.name == "DIMENSION_LIST" => scales = stored.scales(file),
                None => {}
            }
            Ok(())
        };
        for (place, message) in (0..).zip(header.all(MSG_ATTRIBUTE)) {
            add(
                message.creation_order.map_or(place, u32::from),
                &message.body(file)?,
            )?;
        }
        if let Some(info) = header.body(file, MSG_ATTRIBUTE_INFO)? {
            each_in_heap(file, &info, add)?;
        }
        found.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
        let named = found.into_iter().map(|(_, name, value)| (name, value));
        Ok(Self {
            attributes: Attributes(named.collect()),
            scales,
        })
    }
}

/// Visits each attribute's order of creation and message, for an object with too many for its header.
fn each_in_heap(
    file: &File,
    info: &[u8],
    mut visit: impl FnMut(u32, &[u8]) -> Result<()>,
) -> Result<()> {
    let info = file.parse(info, attribute_info::parse)?;
    if file.is_nowhere(info.fractal_heap_address) {
        return Ok(());
    }
    let mut heap = Heap::at(file, info.fractal_heap_address)?;
    let mut read = |record: &[u8]| {
        let mut cursor = Cursor::new(record);
        let (id, flags, order) = parsing(|| {
            Ok((
                cursor.read_bytes(8)?,
                cursor.read_u8()?,
                cursor.read_u32_le()?,
            ))
        })?;
        let message = match flags & SHARED {
            0 => heap.object(id)?,
            _ => header::shared_heap(file, MSG_ATTRIBUTE)?.object(id)?,
        };
        visit(
            if info.creation_order_tracked {
                order
            } else {
                0
            },
            &message,
        )
    };
    btree::each_record(
        file,
        info.btree_name_index_address,
        &|_| Ordering::Equal,
        &mut read,
    )
}
