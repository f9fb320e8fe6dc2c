//! The files below a folder, and what each is by its name.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{About, Error, Result, error, fail};
use crate::format::files::location::{Location, Probing};
use crate::format::files::names::{
    dtype_in_name, has_extension, is_passed_over, label, without_gz,
};
use crate::format::files::unread;
use crate::format::formats::zarr;
use crate::format::formats::{Format, Holds};
use crate::net::{Address, ObjectKey};
use crate::os::is_swap_mark;
use crate::phrases::shown;

/// The files that make a folder a model, in the order in which transformers looks for them.
pub const MODELS: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];

/// What a file's extension says about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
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
    Json,
    Picture,
    /// Of a format for arrays that is known and not read, so that only its bytes can be compared.
    Unread,
    Other,
}

impl FileKind {
    /// Judges by the extension alone, behind any `.gz`.
    pub fn of(path: &Path) -> Self {
        let inner = without_gz(path);
        match Format::of_input(inner) {
            Some(format) if format == Format::NPY && inner == path => Self::Npy,
            Some(format) if format == Format::RAW && inner == path => Self::Raw,
            Some(format) => match format.holds {
                Holds::Tensor => Self::Tensor,
                Holds::Collection => Self::Archive,
                Holds::Text => Self::Text,
                Holds::Json => Self::Json,
                Holds::Picture => Self::Picture,
                Holds::Other => Self::Other,
            },
            None if is_dat(path) => Self::Text,
            None if dtype_in_name(path).is_some() && inner == path => Self::Raw,
            None if dtype_in_name(path).is_some() => Self::Tensor,
            None if unread::by_extension(inner).is_some() => Self::Unread,
            None => Self::Other,
        }
    }
}

/// Whether a file is a `.dat`, behind any `.gz`. People so name both tables of text and bare bytes.
pub fn is_dat(path: &Path) -> bool {
    has_extension(without_gz(path), "dat")
}

/// The files' paths relative to `root`, in no order. Links are followed, but never back into a
/// folder that they are inside. One that leads nowhere counts as a file, and so does a Zarr store.
pub fn files_below(root: &Location) -> Result<Vec<PathBuf>> {
    match root {
        Location::Local(path) => local_files(path),
        Location::Remote(Address::S3(key)) => keys_below(key),
        Location::Remote(_) | Location::Zipped(_) => usual_model(root),
    }
}

/// The error for a folder in which a writer's mark lies, and whose files may be a mixture.
fn unfinished(mark: &str) -> Error {
    error!(
        Damaged,
        "{mark} shows that the files beside it are unfinished: they are being written, or their writer was stopped; write them again"
    )
}

/// A folder at a time, so that the chunks of a store are not listed.
fn keys_below(root: &ObjectKey) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let listing = root.below(&folder.to_string_lossy()).list()?;
        if let Some((mark, _)) = listing.files.iter().find(|it| is_swap_mark(&it.0)) {
            return Err(unfinished(
                &root.below(&folder.join(mark).to_string_lossy()).label(),
            ));
        }
        let path = |name: String| (!is_passed_over(&name)).then(|| folder.join(name));
        files.extend(listing.files.into_iter().filter_map(|(name, _)| path(name)));
        for inner in listing.folders.into_iter().filter_map(path) {
            match has_extension(&inner, "zarr") {
                true => files.push(inner),
                false => folders.push(inner),
            }
        }
    }
    if files.is_empty() {
        fail!(
            Missing,
            "{}: there is no such object (404), and none below it",
            root.label()
        );
    }
    Ok(files)
}

/// All that can be found of a folder that cannot be listed.
fn usual_model(root: &Location) -> Result<Vec<PathBuf>> {
    let mut probing = Probing::default();
    for name in MODELS {
        if probing
            .past_refusal(root, root.below(name).look())?
            .is_some()
        {
            return Ok(vec![name.into()]);
        }
    }
    probing.finish()?;
    fail!(
        Missing,
        "{}: the server answers 404 for a Zarr store there, and for a model such as {}; \
         a folder on the web cannot be listed, so name a file",
        root.label(),
        MODELS[0]
    )
}

fn local_files(root: &Path) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(root)
        .min_depth(1)
        .follow_links(true)
        .into_iter();
    let is_ignored = |path: &Path| {
        path.file_name()
            .is_some_and(|name| is_passed_over(&name.to_string_lossy()))
    };
    let mut files = Vec::new();
    let is_mark = |entry: &DirEntry| is_swap_mark(&entry.file_name().to_string_lossy());
    let mut entries = entries.filter_entry(|entry| !is_ignored(entry.path()) || is_mark(entry));
    while let Some(entry) = entries.next() {
        let path = match entry {
            Ok(entry) if is_mark(&entry) => return Err(unfinished(&label(entry.path()))),
            Ok(entry) if entry.file_type().is_dir() && is_zarr(entry.path()) => {
                entries.skip_current_dir();
                entry.into_path()
            }
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                match error.into_io_error() {
                    None => continue,
                    Some(error) if is_system_folder(&path, &error) || is_ignored(&path) => continue,
                    Some(_) if path.is_symlink() && !path.is_dir() => path,
                    Some(error) => return Err(error).about(shown(&path.to_string_lossy())),
                }
            }
        };
        files.push(path.strip_prefix(root).unwrap_or(&path).to_owned());
    }
    Ok(files)
}

/// Whether a folder is a Zarr store. One that is unfinished counts too, so that no verdict passes
/// over it.
fn is_zarr(folder: &Path) -> bool {
    zarr::is_store(folder) || zarr::is_claimed(folder)
}

/// Whether a file, or a folder on the way to it, has a name that begins with a dot.
pub fn is_hidden(relative: &Path) -> bool {
    (relative.iter()).any(|part| part.as_encoded_bytes().starts_with(b"."))
}

/// Whether a file may be opened before its turn, which would use up a FIFO.
pub fn is_safe_to_open(location: &Location) -> bool {
    match location {
        Location::Local(path) => path
            .metadata()
            .map_or(true, |it| it.is_file() || it.is_dir()),
        Location::Remote(_) | Location::Zipped(_) => true,
    }
}

/// The top of a file system has a `lost+found` that only its administrator may read.
fn is_system_folder(path: &Path, error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && path.ends_with("lost+found")
}
