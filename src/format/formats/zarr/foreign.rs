//! What replacing a store would destroy. A store is replaced whole, so it may hold nothing but
//! Zarr's own files, and where it is an input, no array that the result lacks.

use std::collections::HashSet;

use walkdir::WalkDir;

use super::job::{CLAIM, DONE};
use super::nodes::{StoreNode, is_document};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::files::location::Location;
use crate::format::files::names::is_passed_over;
use crate::os;
use crate::phrases::{shown, some_of};

/// What desktops leave in the folders that they show.
const LITTER: [&str; 2] = [".DS_Store", "Thumbs.db"];

/// Whether a path within an array's folder has the form of a chunk's key, in any encoding.
fn is_chunk_key(key: &str) -> bool {
    let is_index = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let mut parts = key.split(['.', '/']);
    parts
        .next()
        .is_some_and(|first| first == "c" || is_index(first))
        && parts.all(is_index)
}

/// Tells Zarr's own files from others.
struct FileJudge<'a> {
    root: &'a Location,
    /// What the keys of the latest array that was found begin with.
    array: Option<String>,
    has_documents: bool,
}

impl FileJudge<'_> {
    fn is_zarrs(&mut self, key: &str) -> bool {
        let name = key.rsplit('/').next().unwrap_or_default();
        let is_own =
            is_document(name) || name == CLAIM || key.starts_with(DONE) || os::is_swap_mark(name);
        if is_own || LITTER.contains(&name) || key.split('/').any(is_passed_over) {
            return true;
        }
        if self
            .array
            .as_ref()
            .is_some_and(|folder| key.strip_prefix(folder).is_some_and(is_chunk_key))
        {
            return true;
        }
        // An array whose document is damaged or gone has chunks all the same.
        let is_array = |folder: &str| {
            let node = StoreNode::read(&self.root.below(folder));
            !self.has_documents || node.map_or(true, |node| node.is_some_and(|it| it.is_array()))
        };
        let mut starts = [0]
            .into_iter()
            .chain(key.match_indices('/').map(|(slash, _)| slash + 1));
        let start = starts.find(|&start| is_chunk_key(&key[start..]) && is_array(&key[..start]));
        self.array = start.map(|start| key[..start].into());
        start.is_some()
    }
}

/// Fails if the store at `root` holds a file that is not Zarr's.
pub fn check_only_zarr(root: &Location) -> Result<()> {
    let has_documents = StoreNode::read(root).is_ok_and(|node| node.is_some());
    let mut sorter = FileJudge {
        root,
        array: None,
        has_documents,
    };
    let mut check = |key: &str| match sorter.is_zarrs(key) {
        true => Ok(()),
        false => fail!(
            "{} is not replaced, since it holds '{}', which is no part of a Zarr store; move that away, or write elsewhere",
            root.label(),
            shown(key)
        ),
    };
    if let Some(prefix) = root.key() {
        return prefix
            .list_all()?
            .files
            .iter()
            .try_for_each(|file| check(&file.0));
    }
    for entry in WalkDir::new(root.path()).min_depth(1) {
        let entry = entry.map_err(std::io::Error::from).about(root.label())?;
        let relative = entry
            .path()
            .strip_prefix(root.path())
            .unwrap_or(entry.path());
        // Replacing a link to a folder destroys nothing in that.
        if !entry.path().is_dir() {
            check(&relative.to_string_lossy())?;
        }
    }
    Ok(())
}

/// Fails if the store at `root`, which is also an input, has arrays that would be lost. `folders` are
/// those of the result's arrays, of which a new one may be an old one under another name.
pub fn check_members_carried(engine: &Engine, root: &Location, folders: &[String]) -> Result<()> {
    let Some(group) = StoreNode::read(root)?.filter(|node| !node.is_array()) else {
        return Ok(());
    };
    let old = group.descendants(engine, root)?.arrays;
    let new: HashSet<&str> = folders.iter().map(|it| it.trim_end_matches('/')).collect();
    if new.len() < old.len() {
        let lost = old
            .iter()
            .map(|(path, _)| path)
            .filter(|path| !new.contains(path.as_str()));
        fail!(
            "{} would lose {}, which the result does not carry; write elsewhere",
            root.label(),
            some_of(lost)
        );
    }
    Ok(())
}
