//! Reading NIfTI, as nibabel does.

use super::header::{Header, VERSIONS, version_of};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::input::incoming::{Incoming, Likeness};
use crate::format::{Contents, Entry};
use crate::labels::{Array, Attribute, Decoding};
use crate::layout::{Dims, Layout, check_shape};
use crate::ops::cast::widen;
use crate::storage::{Declared, Leftover};

/// Tells a header by its size and its magic number.
pub fn signature(head: &[u8]) -> Likeness {
    Likeness::certain_if(version_of(head).is_some())
}

/// Reads the voxels, with their scaling and their geometry.
pub fn read(
    engine: &Engine,
    Incoming {
        name,
        mut bytes,
        options,
        ..
    }: Incoming,
) -> Result<Contents> {
    let head = bytes.peek(name, VERSIONS[1].size)?;
    let Some((version, order)) = version_of(&head).filter(|it| head.len() >= it.0.size) else {
        fail!(Damaged, "{name} is cut short, or no NIfTI file");
    };
    if head[version.magic + 1] == b'i' {
        fail!(
            Unsupported,
            "{name} is the header of a NIfTI pair; its .img is column-major, so give --raw DTYPE:SHAPE with the shape reversed, and then transpose"
        );
    }
    let header = Header {
        bytes: head,
        version,
        order,
    };
    let ((dtype, channels), shape) = (header.dtype(name)?, header.shape(name)?);
    let stored_shape = Dims::from_iter(shape.iter().rev().copied().chain(channels));
    check_shape(&stored_shape).about(name)?;
    // Four bytes after the header say whether there are extensions.
    let start = match header.item(version.vox_offset, 0) {
        0.0 => version.size + 4,
        start if start >= version.size as f64 => start as usize,
        _ => fail!(
            Damaged,
            "{name} is damaged: its voxels begin within its header"
        ),
    };
    bytes.skip(name, start)?;
    let declared = Declared {
        name: name.into(),
        dtype,
        order,
        layout: Layout::contiguous(&stored_shape),
        leftover: Leftover::Note,
    };
    let axes = Dims::from_iter((0..shape.len()).rev().chain(channels.map(|_| shape.len())));
    let mut stored = bytes.into_tensor(engine, declared)?.permuted(&axes);
    let mut labels = header.labels(shape.len(), channels);
    if options.decoding == Decoding::Meant
        && channels.is_none()
        && let Some([slope, intercept]) = header.scaling(name)?
    {
        for (name, number, neutral) in
            [("scale_factor", slope, 1.0), ("add_offset", intercept, 0.0)]
        {
            if number != neutral {
                labels.attributes.set(
                    name,
                    Attribute::Numbers(DType::F64, vec![Scalar::Float(number)]),
                );
            }
        }
        // nibabel scales complex numbers in double precision too.
        stored = widen(
            &stored,
            if dtype == DType::C64 {
                DType::C128
            } else {
                dtype
            },
        );
    }
    Ok(Contents::Single(Entry::Array(Array::unpacked(
        name,
        stored,
        labels,
        None,
        options.decoding,
    )?)))
}
