//! Datasets of records, each of whose fields is a member `DATASET:FIELD`. A nested field is `OUTER.INNER`.

use hdf5_reader::io::Cursor;
use hdf5_reader::messages::datatype;

use super::file::{damaged, parsing};
use super::types::StoredElement;
use crate::dtype::{ByteOrder, DType};
use crate::error::{Result, error};
use crate::format::Entry;
use crate::graph::Tensor;
use crate::labels::{Array, Labels};
use crate::layout::{Dims, check_shape, count};
use crate::ops::elementwise::reinterpret;

const COMPOUND: u8 = 6;
const MOST_DEPTH: usize = 16;

/// A field that is no record itself.
pub struct RecordField {
    pub name: String,
    /// From the start of the outermost record.
    offset: usize,
    element: StoredElement,
}

/// The bytes of a record, and its fields, if a datatype message describes records.
pub fn fields_of(message: &[u8]) -> Option<(usize, Vec<RecordField>)> {
    if !is_record(message) {
        return None;
    }
    let mut fields = Vec::new();
    add_fields(message, ("", 0, 0), &mut fields).ok()?;
    Some((ByteOrder::Little.unsigned(&message[4..8]), fields))
}

/// A compound may also be a complex number.
fn is_record(message: &[u8]) -> bool {
    message.first().is_some_and(|it| it & 0xf == COMPOUND)
        && matches!(StoredElement::of(message), Ok(StoredElement::Other(_)))
}

/// Adds the fields of a record that lies at the offset `base`, within `depth` others.
fn add_fields(
    message: &[u8],
    (prefix, base, depth): (&str, usize, usize),
    fields: &mut Vec<RecordField>,
) -> Result<()> {
    let number = |start: usize, len: usize| {
        let bytes = message.get(start..start + len).ok_or_else(damaged);
        bytes.map(|it| ByteOrder::Little.unsigned(it))
    };
    let (version, size, mut next) = (number(0, 1)? >> 4, number(4, 4)?, 8);
    for _ in 0..number(1, 2)? {
        let rest = message
            .get(next..)
            .filter(|_| depth < MOST_DEPTH)
            .ok_or_else(damaged)?;
        let name_len = rest
            .iter()
            .position(|&byte| byte == 0)
            .ok_or_else(damaged)?;
        let name = format!("{prefix}{}", String::from_utf8_lossy(&rest[..name_len]));
        let (name_bytes, offset_bytes) = match version {
            ..3 => ((name_len + 1).next_multiple_of(8), 4),
            _ => (name_len + 1, size.max(1).ilog2() as usize / 8 + 1),
        };
        let offset = base + number(next + name_bytes, offset_bytes)?;
        next += name_bytes + offset_bytes;
        // Version 1 has room for up to four axes, which later ones say in the field's type.
        let has_axes = version == 1 && number(next, 1)? > 0;
        next += if version == 1 { 28 } else { 0 };
        let own = message.get(next..).ok_or_else(damaged)?;
        let mut cursor = Cursor::new(own);
        parsing(|| datatype::parse_datatype_description(&mut cursor))?;
        let own = &own[..cursor.position() as usize];
        next += own.len();
        match has_axes {
            true => fields.push(RecordField {
                name,
                offset,
                element: StoredElement::Other("arrays"),
            }),
            false if is_record(own) => {
                add_fields(own, (&format!("{name}."), offset, depth + 1), fields)?
            }
            false => fields.push(RecordField {
                name,
                offset,
                element: StoredElement::of(own)?,
            }),
        }
    }
    Ok(())
}

impl RecordField {
    /// The field, from the bytes of the records, which lie along the last axis. `label` is for errors.
    pub fn picked(&self, label: &str, records: &Tensor) -> Result<Entry> {
        let (&size, shape) = records
            .shape()
            .split_last()
            .expect("there is an axis of bytes");
        let bytes = |len: usize| match self.offset.saturating_add(len) {
            end if end <= size && len > 0 => Ok(records.narrowed(shape.len(), self.offset..end)),
            _ => Err(damaged().about(label)),
        };
        let what = match &self.element {
            &StoredElement::FixedText(width, _) => {
                let mut labels = Labels::default();
                labels.encoding.has_fixed_strings = true;
                return Ok(Entry::of_array(
                    label,
                    Array::of_string_bytes(bytes(width)?, labels),
                ));
            }
            StoredElement::Numbers(dtype, order, inner) => {
                check_shape(inner)?;
                let bytes = bytes(count(inner).saturating_mul(dtype.width()))?;
                let whole = Dims::from_iter(shape.iter().chain(inner).copied());
                check_shape(&whole)?;
                return Ok(Entry::Array(
                    numbers(&bytes, (*dtype, *order), &whole)?.into(),
                ));
            }
            StoredElement::VariableText => "strings of any length",
            StoredElement::Other(what) => what,
        };
        let why = error!(
            Unsupported,
            "{label} holds {what}, which tensor cannot read in a record; --exclude leaves it out"
        );
        Ok(Entry::unreadable(what.into(), shape.into(), why))
    }
}

/// The numbers of this shape whose bytes these are.
fn numbers(bytes: &Tensor, (dtype, order): (DType, ByteOrder), shape: &[usize]) -> Result<Tensor> {
    let part = dtype.component().width();
    let parts = bytes.reshaped(&[bytes.count() / part, part]);
    let parts = match order {
        ByteOrder::Big => parts.with_layout(parts.layout().flipped(&[1])),
        ByteOrder::Little => parts,
    };
    Ok(reinterpret(&parts.reshaped(&[count(shape), dtype.width()]), dtype)?.reshaped(shape))
}
