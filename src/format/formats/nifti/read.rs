//! Reading NIfTI, as nibabel does.

use super::header::{NiftiHeader, VERSIONS, version_of};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::files::bytes::Bytes;
use crate::format::files::names::{has_extension, without_gz};
use crate::format::formats::raw;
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

/// The other file of a pair, which has this extension, and is in gzip if the file at hand is.
fn other_of_pair(engine: &Engine, file: &Incoming, extension: &str) -> Result<Bytes> {
    let path = file.location.path();
    let (is_in_gzip, plain) = (has_extension(path, "gz"), without_gz(path));
    let is_upper_case = plain
        .extension()
        .is_some_and(|it| it == "HDR" || it == "IMG");
    let other = plain.with_extension(if is_upper_case {
        extension.to_uppercase()
    } else {
        extension.into()
    });
    let named = other.file_name().unwrap_or_default().to_string_lossy()
        + if is_in_gzip { ".gz" } else { "" };
    let opened = file.neighbours().open(engine, &named);
    let bytes = Bytes::Stored(
        opened
            .about(format_args!("{} is half of a NIfTI pair", file.name))?
            .1,
    );
    Ok(if is_in_gzip { bytes.gunzipped() } else { bytes })
}

/// Reads a pair by the name of either file. Other programs use `.img` too, so `--raw` is heeded.
pub fn read_pair(engine: &Engine, file: Incoming) -> Result<Contents> {
    match has_extension(without_gz(file.location.path()), "img") {
        _ if file.options.raw.is_some() => raw::read(engine, file),
        true => read_with(engine, Some(other_of_pair(engine, &file, "hdr")?), file),
        false => read(engine, file),
    }
}

/// Reads the voxels of a file that begins with a header, with their scaling and their geometry.
pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    read_with(engine, None, file)
}

/// `apart` has the header, if the file has only voxels.
fn read_with(engine: &Engine, mut apart: Option<Bytes>, mut file: Incoming) -> Result<Contents> {
    let (name, options) = (file.name, file.options);
    let head = apart
        .as_mut()
        .unwrap_or(&mut file.bytes)
        .peek(name, VERSIONS[1].size)?;
    let Some((version, order)) = version_of(&head).filter(|it| head.len() >= it.0.size) else {
        fail!(Damaged, "{name} is cut short, or no NIfTI file");
    };
    let is_pair = apart.is_some() || head[version.magic + 1] == b'i';
    let mut bytes = match is_pair && apart.is_none() {
        true => other_of_pair(engine, &file, "img")?,
        false => file.bytes,
    };
    let header = NiftiHeader {
        bytes: head,
        version,
        order,
    };
    let ((dtype, channels), shape) = (header.dtype(name)?, header.shape(name)?);
    let stored_shape = Dims::from_iter(shape.iter().rev().copied().chain(channels));
    check_shape(&stored_shape).about(name)?;
    // Four bytes after the header say whether there are extensions.
    let start = match header.item(version.vox_offset, 0) {
        start if is_pair && start >= 0.0 => start as usize,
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
