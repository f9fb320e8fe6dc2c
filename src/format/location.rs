//! Where an input lies. Formats that are made of several files find the others through this.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use super::bytes::Bytes;
use super::names::label;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::os::{Buffer, FileId, folder_of};
use crate::phrases::shown;
use crate::storage::{Part, Storage};

#[derive(Debug, Clone)]
pub enum Location {
    Local(PathBuf),
}

impl Location {
    /// As messages give it.
    pub fn label(&self) -> String {
        match self {
            Self::Local(path) => label(path),
        }
    }

    /// For its name and its extension.
    pub fn path(&self) -> &Path {
        match self {
            Self::Local(path) => path,
        }
    }

    /// Which file it is, if it is a local one that exists.
    pub fn id(&self) -> Option<FileId> {
        match self {
            Self::Local(path) => path.metadata().ok().as_ref().map(FileId::from),
        }
    }

    /// Something in this folder. The caller has made sure that the path stays inside.
    pub fn below(&self, relative: impl AsRef<Path>) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.join(relative)),
        }
    }

    /// The file that this one names, which must lie in its folder or below. That is judged by the
    /// text alone, since the caches of model hubs are made of links that lead elsewhere.
    pub fn beside(&self, named: &str) -> Result<Self> {
        if !stays_inside(named) {
            fail!(
                Damaged,
                "it names the file '{}', which is outside its folder",
                shown(named)
            );
        }
        match self {
            Self::Local(path) if path == Path::new("-") => {
                fail!(
                    "it needs the file '{}' beside it, so give its path",
                    shown(named)
                )
            }
            Self::Local(path) => Ok(Self::Local(folder_of(path).join(named))),
        }
    }

    pub fn open(&self, engine: &Engine) -> Result<Bytes> {
        let name = self.label();
        match self {
            Self::Local(path) => {
                Bytes::of_file(engine, &name, File::open(path).about(&name)?, Some(path))
            }
        }
    }

    /// For a file that another names, and that so must be a regular one: a FIFO could keep us
    /// waiting, and a device never end.
    pub fn open_stored(&self, engine: &Engine) -> Result<Storage> {
        let name = self.label();
        if matches!(self, Self::Local(path) if !path.metadata().about(&name)?.is_file()) {
            fail!(Damaged, "{name} is not a regular file");
        }
        self.open(engine)?.into_storage(engine, &name)
    }

    /// Reads a part of a small file at one go. False if there is no such file.
    pub fn read(&self, part: Part, out: &mut Buffer) -> Result<bool> {
        match self {
            Self::Local(path) => {
                read_file(path, part, out).map_err(|error| error.about(self.label()))
            }
        }
    }

    /// The names of the folders in this one.
    pub fn folders(&self) -> Result<Vec<String>> {
        match self {
            Self::Local(path) => {
                let mut names = Vec::new();
                for entry in path.read_dir().about(self.label())? {
                    let entry = entry.about(self.label())?;
                    names.extend(
                        entry
                            .file_name()
                            .into_string()
                            .ok()
                            .filter(|_| entry.path().is_dir()),
                    );
                }
                Ok(names)
            }
        }
    }
}

/// Whether a path from a file names something in the folder that it is taken from.
pub fn stays_inside(named: &str) -> bool {
    let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    !named.is_empty() && Path::new(named).components().all(is_inside)
}

fn read_file(path: &Path, part: Part, out: &mut Buffer) -> Result<bool> {
    // Opening a FIFO must not wait for a writer.
    let file = match File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
    {
        // A link that leads nowhere stands for a file that has yet to be fetched.
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
            return Ok(false);
        }
        opened => opened?,
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        fail!(Damaged, "it is not a regular file");
    }
    let range = part.within(metadata.len() as usize)?;
    out.reset(range.len());
    file.read_exact_at(out, range.start as u64)?;
    Ok(true)
}
