//! Files that people bring and that we do not read, so that the error can say what they are.

use std::path::Path;

use super::names::has_extension;
use crate::error::{Result, fail};

type Signature = &'static [u8];

/// What each is, its signatures and its extensions.
#[rustfmt::skip]
const UNREAD: &[(&str, &[Signature], &[&str])] = &[
    ("a pickle", &[b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"], &["pkl", "pickle"]),
    ("an Arrow file", &[b"ARROW1"], &["arrow", "feather"]),
    ("an HDF4 file", &[b"\x0e\x03\x13\x01"], &["hdf"]),
    ("a GRIB file", &[b"GRIB\0"], &["grib", "grib2", "grb"]),
    ("a GIF picture", &[b"GIF87a", b"GIF89a"], &["gif"]),
    ("a BMP picture", &[], &["bmp"]),
    ("a WebP picture", &[], &["webp"]),
    ("a Netpbm picture", &[], &["ppm", "pgm", "pbm", "pnm", "pam", "pfm"]),
    ("an AVIF or HEIF picture", &[], &["avif", "heic", "heif"]),
    ("a JPEG 2000 or JPEG XL picture", &[], &["jp2", "j2k", "jxl"]),
    ("an OpenEXR picture", &[b"\x76\x2f\x31\x01"], &["exr"]),
    ("a TGA picture", &[], &["tga"]),
    ("a spreadsheet", &[b"\xd0\xcf\x11\xe0"], &["xls", "xlsx", "ods"]),
    ("compressed with zstd, xz or bzip2", &[b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY"], &["zst", "xz", "bz2"]),
];

/// What a file that begins with `head` is, in words that follow "is", if it is of such a format.
pub fn by_signature(head: &[u8]) -> Option<&'static str> {
    let begins = |signature: &Signature| head.starts_with(signature);
    Some(UNREAD.iter().find(|row| row.1.iter().any(begins))?.0)
}

/// What a file of this name is, in words that follow "is", if it is of such a format.
pub fn by_extension(path: &Path) -> Option<&'static str> {
    let ends = |extension: &&str| has_extension(path, extension);
    Some(UNREAD.iter().find(|row| row.2.iter().any(ends))?.0)
}

/// Fails with the news that the file `name` is `what`.
pub fn refuse<T>(name: &str, what: &str) -> Result<T> {
    fail!(
        Unsupported,
        "{name} is {what}, which tensor does not read; 'tensor --help' lists what it does read, under --from"
    )
}

/// Fails if a file that begins with `head` is only Git LFS's stand-in for the real one.
pub fn check_not_pointer(name: &str, head: &[u8]) -> Result<()> {
    if head.starts_with(b"version https://git-lfs") {
        fail!(
            Damaged,
            "{name} is a Git LFS pointer, not the file itself; 'git lfs pull' fetches it"
        );
    }
    Ok(())
}
