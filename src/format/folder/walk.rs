//! The files below a folder, and what each is by its name.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{About, Result};
use crate::format::formats::{Format, Holds};
use crate::format::location::Location;
use crate::format::names::{has_extension, is_passed_over, without_gz};
use crate::format::zarr;
use crate::phrases::shown;

/// What a file's extension says about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    /// An `.npy` that is not compressed.
    Npy,
    /// Bare bytes that are not compressed.
    Raw,
    /// Any other array file that holds one tensor.
    Tensor,
    /// An array file that holds a collection.
    Archive,
    /// Text that may or may not be an array.
    Text,
    Other,
}

impl Sort {
    pub fn of(path: &Path) -> Self {
        let inner = without_gz(path);
        match Format::of_input(inner) {
            Some(format) if format == Format::NPY && inner == path => Self::Npy,
            Some(format) if format == Format::RAW && inner == path => Self::Raw,
            Some(format) => match format.holds {
                Holds::Tensor => Self::Tensor,
                Holds::Collection => Self::Archive,
                Holds::Text => Self::Text,
                Holds::Other => Self::Other,
            },
            None if has_extension(inner, "dat") => Self::Text,
            None => Self::Other,
        }
    }
}

/// The files' paths relative to `root`, in no order. Links are followed, but never back into a
/// folder that they are inside. One that leads nowhere counts as a file, and so does a Zarr store.
pub fn files_below(root: &Location) -> Result<Vec<PathBuf>> {
    let Location::Local(root) = root;
    let entries = WalkDir::new(root)
        .min_depth(1)
        .follow_links(true)
        .into_iter();
    let is_hidden = |path: &Path| {
        path.file_name()
            .is_some_and(|name| is_passed_over(&name.to_string_lossy()))
    };
    let mut files = Vec::new();
    let mut entries = entries.filter_entry(|entry| !is_hidden(entry.path()));
    while let Some(entry) = entries.next() {
        let path = match entry {
            Ok(entry) if has_extension(entry.path(), "zarr") && zarr::is_store(entry.path()) => {
                entries.skip_current_dir();
                entry.into_path()
            }
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                match error.into_io_error() {
                    None => continue,
                    Some(error) if is_system_folder(&path, &error) || is_hidden(&path) => continue,
                    Some(_) if path.is_symlink() && !path.is_dir() => path,
                    Some(error) => return Err(error).about(shown(&path.to_string_lossy())),
                }
            }
        };
        files.push(path.strip_prefix(root).unwrap_or(&path).to_owned());
    }
    Ok(files)
}

/// The top of a file system has a `lost+found` that only its administrator may read.
fn is_system_folder(path: &Path, error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && path.ends_with("lost+found")
}
