//! A zip archive seen as a folder, for formats that are made of many files.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::read::Archive;
use crate::engine::Engine;
use crate::error::{About, Result};
use crate::phrases::shown;
use crate::storage::{Part, Storage};

/// An open archive, and the number of each file by its path.
struct ZipContents {
    name: String,
    archive: Archive,
    numbers: BTreeMap<PathBuf, usize>,
    is_distant: bool,
    engine: Engine,
}

/// A file or a folder within an archive, which may not exist.
#[derive(Clone)]
pub struct ZippedPath {
    contents: Arc<ZipContents>,
    path: PathBuf,
}

impl ZippedPath {
    /// The top of an archive that messages call `name`. Of two files with one path, the later counts.
    pub fn top(engine: &Engine, name: &str, archive: Archive, paths: Vec<String>) -> Self {
        let contents = ZipContents {
            name: name.into(),
            is_distant: archive.is_distant(),
            archive,
            numbers: paths.into_iter().map(PathBuf::from).zip(0..).collect(),
            engine: engine.scoped(),
        };
        Self {
            contents: contents.into(),
            path: PathBuf::new(),
        }
    }

    /// The path from the top of the archive.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The place in the same archive that has another path.
    pub fn with_path(&self, path: PathBuf) -> Self {
        Self {
            contents: self.contents.clone(),
            path,
        }
    }

    /// The archive's name and the path, for messages.
    pub fn label(&self) -> String {
        format!(
            "{}/{}",
            self.contents.name,
            shown(&self.path.to_string_lossy())
        )
    }

    /// Whether the archive lies on another machine.
    pub fn is_distant(&self) -> bool {
        self.contents.is_distant
    }

    /// Whether the archive has a file at this path.
    pub fn exists(&self) -> bool {
        self.contents.numbers.contains_key(&self.path)
    }

    /// The bytes of the file, if it exists and has this part. A whole file is held to its checksum; a
    /// file that is read in parts is read where it lies, unless it is deflated.
    pub fn open(&self, part: &Part) -> Result<Option<Storage>> {
        let ZipContents {
            archive,
            numbers,
            engine,
            ..
        } = &*self.contents;
        let Some(&number) = numbers.get(&self.path) else {
            return Ok(None);
        };
        let (label, engine) = (self.label(), engine.scoped());
        part.clone().within(archive.size(number)).about(&label)?;
        match part {
            Part::Whole { .. } => archive.read_whole(&engine, &label, number),
            _ => engine.reading(|| {
                archive
                    .open(&engine, &label, number)?
                    .into_storage(&engine, &label)
            }),
        }
        .map(Some)
    }

    /// The names of the folders in this one.
    pub fn folders(&self) -> Vec<String> {
        let later = self.contents.numbers.range(self.path.clone()..);
        let below = later.map_while(|(path, _)| path.strip_prefix(&self.path).ok());
        let outermost = |path: &Path| Some(path.parent()?.iter().next()?.to_str()?.to_owned());
        let mut names = Vec::from_iter(below.filter_map(outermost));
        names.dedup();
        // A path that begins with a slash or leads upwards is in no folder.
        names.retain(|name| !matches!(&**name, "/" | "." | ".."));
        names
    }
}

impl fmt::Debug for ZippedPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.label())
    }
}
