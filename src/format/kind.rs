//! The formats, by name and by extension.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    Json,
    TypedJson,
    JsonLines,
    Npz,
    Safetensors,
    Csv,
    Tsv,
    /// A table separated by spaces, as `np.savetxt` writes it.
    Txt,
    Raw,
    Png,
}

const TABLE: [(Format, &str, &[&str]); 11] = [
    (Format::Npy, "npy", &["npy"]),
    (Format::Json, "json", &["json"]),
    (Format::TypedJson, "typed-json", &[]),
    (Format::JsonLines, "jsonl", &["jsonl", "ndjson"]),
    (Format::Npz, "npz", &["npz"]),
    (Format::Safetensors, "safetensors", &["safetensors"]),
    (Format::Csv, "csv", &["csv"]),
    (Format::Tsv, "tsv", &["tsv"]),
    (Format::Txt, "txt", &["txt"]),
    (Format::Raw, "raw", &["raw", "bin"]),
    (Format::Png, "png", &["png"]),
];

/// In lower case.
pub fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

/// The name of what a `.gz` holds. Any other path stays.
pub fn without_gz(path: &Path) -> &Path {
    let bytes = path.as_os_str().as_bytes();
    match extension(path).as_deref() {
        Some("gz") => Path::new(OsStr::from_bytes(&bytes[..bytes.len() - ".gz".len()])),
        _ => path,
    }
}

impl Format {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = extension(path)?;
        TABLE
            .iter()
            .find(|row| row.2.contains(&extension.as_str()))
            .map(|row| row.0)
    }

    /// Whether two outputs, end to end, are one file of this format.
    pub fn can_be_appended_to(self) -> bool {
        matches!(
            self,
            Self::Csv | Self::Tsv | Self::Txt | Self::JsonLines | Self::Raw
        )
    }

    pub fn is_binary(self) -> bool {
        matches!(
            self,
            Self::Npy | Self::Npz | Self::Safetensors | Self::Raw | Self::Png
        )
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
