//! From the bytes of an `.npy` file to an entry.

use super::code::{parse_code, unsupported_name};
use super::descr::{fields, holds_objects, item_size};
use super::header::{NpyDescription, describe};
use super::literal::Literal;
use crate::engine::Engine;
use crate::error::{About, Result, error};
use crate::format::files::bytes::{Bytes, Rereadable};
use crate::format::{Declaration, Entry, Verbatim};
use crate::layout::{Layout, check_shape};
use crate::phrases::some_of;
use crate::storage::{Declared, Leftover};

/// Reads the header of a whole file, and none of its elements. `member_size` is the length that an
/// archive states for these bytes, and `leftover` is what any after the array deserve.
pub fn read(
    engine: &Engine,
    name: &str,
    mut bytes: Bytes,
    member_size: Option<usize>,
    leftover: Leftover,
) -> Result<Entry> {
    let described = describe(name, &mut bytes)?;
    read_described(engine, name, described, bytes, member_size, leftover)
}

fn read_described(
    engine: &Engine,
    name: &str,
    described: NpyDescription,
    mut bytes: Bytes,
    member_size: Option<usize>,
    leftover: Leftover,
) -> Result<Entry> {
    let Some((dtype, order)) = parse_code(described.code()) else {
        let file = bytes.into_rereadable(engine, name)?;
        return Ok(unsupported(
            engine,
            name,
            file,
            &described,
            (member_size, leftover),
        ));
    };
    let inflated = member_size.filter(|_| !matches!(bytes, Bytes::Stored(_)));
    let declared = Declared {
        name: name.into(),
        dtype,
        order,
        layout: described.layout,
        leftover: if inflated.is_some() {
            Leftover::Error
        } else {
            leftover
        },
    };
    if let Some(size) = inflated {
        declared.check_size(engine, size.saturating_sub(described.header_bytes))?;
    }
    bytes.skip(name, described.header_bytes)?;
    Ok(Entry::Array(bytes.into_tensor(engine, declared)?.into()))
}

/// Reads the elements of an array that is described elsewhere than in a header: by NumPy's code for
/// its dtype, its shape, and whether its first axis is the fastest.
pub fn read_elements(
    engine: &Engine,
    name: &str,
    code: &str,
    (shape, is_fortran): (&[usize], bool),
    bytes: Bytes,
) -> Result<Entry> {
    check_shape(shape).about(name)?;
    let described = NpyDescription {
        descr: Literal::Text(code.into()),
        layout: match is_fortran {
            true => Layout::fortran(shape),
            false => Layout::contiguous(shape),
        },
        header_bytes: 0,
    };
    read_described(engine, name, described, bytes, None, Leftover::Error)
}

fn unsupported(
    engine: &Engine,
    name: &str,
    file: Rereadable,
    described: &NpyDescription,
    (member_size, leftover): (Option<usize>, Leftover),
) -> Entry {
    let what = unsupported_name(described.code());
    let mut why = format!("{name} holds {what}, which tensor cannot compute on");
    let data =
        verbatim(engine, name, file, described, (member_size, leftover)).unwrap_or_else(|damage| {
            why += &format!("; besides, {damage}");
            None
        });
    let fields = fields(&described.descr);
    if data.is_some() && !fields.is_empty() {
        let names = some_of(fields.iter().map(|field| field.name));
        why += &format!("; pick a field with PATH:FIELD: {names}");
    } else if data.is_some() && member_size.is_some() {
        why += "; --exclude leaves it out";
    }
    Entry::Unsupported {
        dtype: described.code().into(),
        shape: described.layout.shape().into(),
        bytes: member_size.map(|size| size.saturating_sub(described.header_bytes)),
        why: error!(Unsupported, "{why}"),
        data,
    }
}

/// `None` if there is no telling where the data ends.
fn verbatim(
    engine: &Engine,
    name: &str,
    file: Rereadable,
    NpyDescription {
        descr,
        layout,
        header_bytes,
    }: &NpyDescription,
    (member_size, leftover): (Option<usize>, Leftover),
) -> Result<Option<Verbatim>> {
    let mut bytes = file.bytes();
    bytes.skip(name, *header_bytes)?;
    let declaration = Declaration::Npy(descr.to_string());
    let Some(size) = item_size(descr) else {
        // A pickle runs to the end of the file, and has the elements' order inside it.
        let rest = match &bytes {
            Bytes::Stored(storage) => Some(storage.len()),
            _ => member_size.map(|size| size.saturating_sub(*header_bytes)),
        };
        let pickle = rest.filter(|_| holds_objects(descr));
        return pickle
            .map(|len| Verbatim::of(engine, name, bytes, len, declaration))
            .transpose();
    };
    let outer = layout.shape().iter().map(|&len| len.max(1)).product();
    check_shape(&[outer, size])?;
    let len = layout.count() * size;
    let stored = Verbatim::followed_by(engine, name, bytes, (len, leftover), declaration)?;
    let in_row_major_order = if layout.is_contiguous() || len == 0 {
        stored.bytes
    } else {
        let elements = layout
            .axes()
            .map(|(len, stride)| (len, stride * size as isize));
        let axes = elements.filter(|&(len, _)| len != 1).chain([(size, 1)]);
        stored
            .bytes
            .with_layout(Layout::from_axes(0, axes))
            .reshaped(&[len])
    };
    Ok(Some(Verbatim {
        bytes: in_row_major_order,
        declaration: stored.declaration,
        records: (!fields(descr).is_empty()).then_some(file),
        strings: None,
    }))
}
