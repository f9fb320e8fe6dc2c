//! Telling what an input is: by its signature, then its extension, then `--from`, then its content.

use std::path::Path;

use super::kind::extension;
use super::{Format, ReadOptions, npy, safetensors};
use crate::error::{Result, fail};

/// Enough for every signature.
pub const SIGNATURE_BYTES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detected {
    Known(Format),
    Gzip,
    /// JSON or a table.
    Text,
}

type Signature = &'static [u8];

/// Files that people bring and that we do not read: what they are, their signatures, their
/// extensions.
const UNREAD: [(&str, &[Signature], &[&str]); 12] = [
    ("an HDF5 file", &[b"\x89HDF\r\n"], &["h5", "hdf5"]),
    (
        "a pickle or PyTorch file",
        &[b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"],
        &["pkl", "pickle", "pt", "pth", "ckpt"],
    ),
    ("a GGUF file", &[b"GGUF"], &["gguf"]),
    ("a Parquet file", &[b"PAR1"], &["parquet"]),
    ("an Arrow file", &[b"ARROW1"], &["arrow", "feather"]),
    (
        "a NetCDF file",
        &[b"CDF\x01", b"CDF\x02", b"CDF\x05"],
        &["nc"],
    ),
    (
        "a MATLAB file",
        &[b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"],
        &["mat"],
    ),
    ("an ONNX file", &[], &["onnx"]),
    (
        "a spreadsheet",
        &[b"\xd0\xcf\x11\xe0"],
        &["xls", "xlsx", "ods"],
    ),
    ("a PNG image", &[b"\x89PNG"], &["png"]),
    (
        "a JPEG or TIFF image",
        &[b"\xff\xd8\xff", b"II*\0", b"MM\0*"],
        &["jpg", "jpeg", "tif", "tiff"],
    ),
    (
        "compressed with zstd, xz or bzip2",
        &[b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY"],
        &["zst", "xz", "bz2"],
    ),
];

pub fn refuse<T>(name: &str, what: &str) -> Result<T> {
    fail!(
        Unsupported,
        "{name} is {what}, which tensor does not read; \
         it reads .npy, .npz, safetensors, JSON, CSV, raw bytes and .gz"
    )
}

/// `path` is only looked at for its extension.
pub fn detect(name: &str, path: &Path, head: &[u8], options: &ReadOptions) -> Result<Detected> {
    let (by_extension, extension) = (Format::of_path(path), extension(path).unwrap_or_default());
    if head.starts_with(npy::MAGIC) {
        return Ok(Detected::Known(Format::Npy));
    }
    if head.starts_with(b"version https://git-lfs") {
        fail!(
            Damaged,
            "{name} is a Git LFS pointer, not the file itself; 'git lfs pull' fetches it"
        );
    }
    // Bare bytes may begin with anything, so no shorter signature is believed.
    if options.raw.is_some()
        && extension != "gz"
        && by_extension.is_none_or(|format| format == Format::Raw)
    {
        return Ok(Detected::Known(Format::Raw));
    }
    if head.is_empty() {
        fail!(Damaged, "{name} is empty");
    }
    if safetensors::has_signature(head) {
        return Ok(Detected::Known(Format::Safetensors));
    }
    if head.starts_with(b"\x1f\x8b") {
        return Ok(Detected::Gzip);
    }
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        return Ok(Detected::Known(Format::Npz));
    }
    let signed = UNREAD.iter().find(|(_, signatures, _)| {
        signatures
            .iter()
            .any(|signature| head.starts_with(signature))
    });
    let named = || {
        UNREAD.iter().find(|(.., extensions)| {
            options.from.is_none() && extensions.contains(&extension.as_str())
        })
    };
    if let Some((what, ..)) = signed.or_else(named) {
        return refuse(name, what);
    }
    // A `.txt` says only that it is text: JSON that was printed into one reads back.
    match by_extension
        .filter(|&format| format != Format::Txt && format != Format::Png)
        .or(options.from)
    {
        Some(format) => Ok(Detected::Known(format)),
        None if by_extension.is_none()
            && head.contains(&0)
            && !head.starts_with(b"\xff\xfe")
            && !head.starts_with(b"\xfe\xff") =>
        {
            fail!(
                Unsupported,
                "{name} is in no format that tensor knows; for bare bytes, give --raw DTYPE:SHAPE"
            )
        }
        None => Ok(Detected::Text),
    }
}
