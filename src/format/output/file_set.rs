//! An output of several files, which appear together or not at all.
//!
//! A writer asks the set for a [`Sink`] for each file, closes each, and commits the set. Whether the
//! files wait in a hidden folder or as unfinished uploads is no concern of the writer's.

use std::path::{Path, PathBuf};

use super::sink::Sink;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::files::location::Location;
use crate::format::files::names::label;
use crate::net::ObjectKey;
use crate::os::{self, AtomicFolder, AtomicSet};
use crate::storage::{Swap, UploadSet};

/// Files that are being written into one folder, and cannot be seen yet.
pub struct FileSet<'a> {
    folder: Location,
    staging: SetStaging,
    part: Option<PartOfFolder<'a>>,
}

/// Describes a set that shares its folder with other files, as the shards of a model do.
pub struct PartOfFolder<'a> {
    /// Tells the set from others in the folder.
    pub name: &'a str,
    /// Whether a file leads a reader to the set's values. Such a file must be written last.
    pub is_key: &'a (dyn Fn(&str) -> bool + Sync),
    /// Lists the files that the set takes the place of, their key first.
    pub find_old: &'a (dyn Fn() -> Result<Vec<PathBuf>> + Sync),
}

/// A small file that appears together with a set, but is not removed with it.
pub struct Companion {
    pub name: PathBuf,
    pub bytes: CompanionBytes,
}

/// What a [`Companion`] holds.
pub enum CompanionBytes {
    Text(String),
    CopyOf(Location),
}

/// Where the files wait until all are whole.
enum SetStaging {
    Folder(AtomicFolder),
    Files(AtomicSet),
    Objects(ObjectKey, UploadSet),
    /// Under `--explain`.
    Nowhere,
}

/// Fails if the prefix holds anything, but for the mark of a swap.
fn check_vacant(prefix: &ObjectKey) -> Result<()> {
    let names = prefix.list_first(2)?.files;
    if !names.iter().all(|(name, _)| os::is_swap_mark(name)) {
        fail!("the folder is not empty; name a new or an empty one");
    }
    Ok(())
}

impl<'a> FileSet<'a> {
    /// Begins a set of about `bytes`. Unless it is a `part` of the folder, that must be new or
    /// empty.
    pub fn create(
        engine: &Engine,
        folder: Location,
        part: Option<PartOfFolder<'a>>,
        bytes: usize,
    ) -> Result<Self> {
        let stage = || match (folder.key(), &part) {
            _ if engine.is_explaining() => Ok(SetStaging::Nowhere),
            (Some(prefix), Some(_)) => {
                Ok(SetStaging::Objects(prefix.clone(), UploadSet::default()))
            }
            (Some(prefix), None) => check_vacant(prefix)
                .map(|()| SetStaging::Objects(prefix.clone(), UploadSet::default())),
            (None, Some(_)) => {
                let files = AtomicSet::create(folder.path())?;
                files.check_room(bytes).map(|()| SetStaging::Files(files))
            }
            (None, None) => {
                let staged = AtomicFolder::create(folder.path())?;
                staged
                    .check_room(bytes)
                    .map(|()| SetStaging::Folder(staged))
            }
        };
        let staging = stage().about(subject(&folder, &part))?;
        Ok(Self {
            folder,
            staging,
            part,
        })
    }

    /// The sink for a file, which the caller must close. The path stays inside the folder.
    pub fn sink(&self, engine: &Engine, relative: &Path) -> Result<Sink> {
        let name = label(&self.folder.path().join(relative));
        let file = match &self.staging {
            SetStaging::Folder(folder) => folder.create_file(relative),
            SetStaging::Files(files) => files.create_file(relative),
            SetStaging::Objects(prefix, uploads) => {
                let key = prefix.below(&relative.to_string_lossy());
                return Ok(Sink::of_upload(key.label(), uploads.upload(engine, key)));
            }
            SetStaging::Nowhere => return Ok(Sink::nowhere(name, true)),
        };
        Ok(Sink::of_staged(file.about(&name)?, name))
    }

    /// Writes the whole of one file.
    pub fn add(&self, engine: &Engine, companion: &Companion, sync: bool) -> Result<()> {
        let mut sink = self.sink(engine, &companion.name)?;
        match &companion.bytes {
            CompanionBytes::Text(text) => sink.put(text.as_bytes())?,
            CompanionBytes::CopyOf(file) => {
                let copied = std::io::copy(&mut file.open_stored(engine)?.reader(), &mut sink);
                sink.check().and(copied.map(drop).map_err(Into::into))?;
            }
        }
        sink.close(sync)
    }

    /// Makes the files appear, once every input has proved sound.
    pub fn commit(self, engine: &Engine, sync: bool) -> Result<()> {
        engine.close_inputs()?;
        let subject = subject(&self.folder, &self.part);
        match (self.staging, self.part) {
            (SetStaging::Folder(folder), _) => folder.commit(|_| (), sync).about(subject),
            (SetStaging::Files(files), Some(part)) => {
                files.commit(part.name, part.find_old, sync).about(subject)
            }
            (SetStaging::Objects(folder, uploads), Some(part)) => {
                let turn = &|name: &str| usize::from((part.is_key)(name));
                let as_text = |name: PathBuf| name.to_string_lossy().into_owned();
                let find_old = || Ok((part.find_old)()?.into_iter().map(as_text).collect());
                Swap {
                    folder: &folder,
                    set: part.name,
                    uploads,
                    turn,
                }
                .run(find_old)
            }
            (SetStaging::Objects(folder, uploads), None) => {
                let find_old = || check_vacant(&folder).about(subject).map(|()| Vec::new());
                Swap {
                    folder: &folder,
                    set: "",
                    uploads,
                    turn: &|_| 0,
                }
                .run(find_old)
            }
            (SetStaging::Nowhere, _) | (SetStaging::Files(_), None) => Ok(()),
        }
    }
}

/// The name of a set, for messages.
fn subject(folder: &Location, part: &Option<PartOfFolder>) -> String {
    match part {
        Some(part) => folder.below(part.name).label(),
        None => folder.label(),
    }
}
