//! Where a path leads.

use std::path::{Path, PathBuf};

use crate::error::{Result, fail};

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Linux gives up after this many.
const MOST_LINKS: usize = 40;

/// `path`, and then each path that its symbolic links lead to. The last need not exist.
pub(super) fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |path: &PathBuf| Some(folder_of(path).join(path.read_link().ok()?));
    std::iter::successors(Some(path.components().collect()), next).take(MOST_LINKS)
}

/// Follows symbolic links, even to a file that does not exist yet.
pub(super) fn followed(path: &Path) -> Result<PathBuf> {
    match link_chain(path).enumerate().last() {
        Some((links, target)) if links + 1 < MOST_LINKS => Ok(target),
        _ => fail!(Limit, "too many levels of symbolic links"),
    }
}
