//! A file as the reader of its format is given it.

use std::path::{Component, Path, PathBuf};

use super::bytes::Bytes;
use super::options::ReadOptions;
use crate::error::{Result, fail};
use crate::os::folder_of;
use crate::phrases::shown;

pub struct Incoming<'a> {
    /// For messages.
    pub name: &'a str,
    /// For its extension, and to find the files that it names. Without any `.gz`.
    pub path: &'a Path,
    pub bytes: Bytes,
    pub options: &'a ReadOptions,
}

/// How well the first bytes of a file fit a format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    None,
    /// They begin a container that other formats use too.
    Possible,
    Certain,
}

impl Likeness {
    pub fn certain_if(fits: bool) -> Self {
        if fits { Self::Certain } else { Self::None }
    }
}

/// The file that the one at `path` names, which must lie in its folder or below. That is judged by
/// the text alone, since the caches of model hubs are made of links that lead elsewhere.
pub fn path_beside(path: &Path, named: &str) -> Result<PathBuf> {
    let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if named.is_empty() || !Path::new(named).components().all(is_inside) {
        fail!(
            Damaged,
            "it names the file '{}', which is outside its folder",
            shown(named)
        );
    }
    if path == Path::new("-") {
        fail!(
            "it needs the file '{}' beside it, so give its path",
            shown(named)
        );
    }
    Ok(folder_of(path).join(named))
}
