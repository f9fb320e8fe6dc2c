//! Files that people bring and that we do not read, so that the error can say what they are.

use std::path::Path;

use super::names::has_extension;
use crate::error::{Result, fail};

type Signature = &'static [u8];

/// What each is, its signatures and its extensions.
#[rustfmt::skip]
const UNREAD: &[(&str, &[Signature], &[&str])] = &[
    ("an HDF5 file", &[b"\x89HDF\r\n"], &["h5", "hdf5"]),
    ("a pickle", &[b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"], &["pkl", "pickle"]),
    ("a Parquet file", &[b"PAR1"], &["parquet"]),
    ("an Arrow file", &[b"ARROW1"], &["arrow", "feather"]),
    ("a NetCDF file", &[b"CDF\x01", b"CDF\x02", b"CDF\x05"], &["nc"]),
    ("a MATLAB file", &[b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"], &["mat"]),
    ("a spreadsheet", &[b"\xd0\xcf\x11\xe0"], &["xls", "xlsx", "ods"]),
    ("a PNG image", &[b"\x89PNG"], &["png"]),
    ("a JPEG or TIFF image", &[b"\xff\xd8\xff", b"II*\0", b"MM\0*"], &["jpg", "jpeg", "tif", "tiff"]),
    ("compressed with zstd, xz or bzip2", &[b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY"], &["zst", "xz", "bz2"]),
];

pub fn by_signature(head: &[u8]) -> Option<&'static str> {
    let begins = |signature: &Signature| head.starts_with(signature);
    Some(UNREAD.iter().find(|row| row.1.iter().any(begins))?.0)
}

pub fn by_extension(path: &Path) -> Option<&'static str> {
    let ends = |extension: &&str| has_extension(path, extension);
    Some(UNREAD.iter().find(|row| row.2.iter().any(ends))?.0)
}

pub fn refuse<T>(name: &str, what: &str) -> Result<T> {
    fail!(
        Unsupported,
        "{name} is {what}, which tensor does not read; 'tensor --help' lists what it does read, under --from"
    )
}

pub fn check_not_pointer(name: &str, head: &[u8]) -> Result<()> {
    if head.starts_with(b"version https://git-lfs") {
        fail!(
            Damaged,
            "{name} is a Git LFS pointer, not the file itself; 'git lfs pull' fetches it"
        );
    }
    Ok(())
}
