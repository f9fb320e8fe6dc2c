//! Where an input lies. Formats that are made of several files find the others through this.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::bytes::{Bytes, stamp_of};
use super::names::label;
use crate::engine::Engine;
use crate::engine::ranges::Ranges;
use crate::error::{About, ErrorKind, Result, fail};
use crate::net::{Address, Key, Object, Span, is_url};
use crate::os::{Buffer, FileId, folder_of};
use crate::phrases::shown;
use crate::storage::{Part, RemoteFile, Storage, fetch_part};

#[derive(Debug, Clone)]
pub enum Location {
    Local(PathBuf),
    Remote(Address),
}

/// A file of which a part has been read, for reading more of the same.
pub enum Pinned {
    Local(Location),
    Remote(RemoteFile),
}

impl Pinned {
    pub fn read(&self, range: Range<usize>, out: &mut Buffer) -> Result<()> {
        match self {
            Self::Local(file) if file.read(Part::Range(range.clone()), out)? => Ok(()),
            Self::Local(file) => fail!("{} was removed while it was being read", file.label()),
            Self::Remote(file) => {
                let range = Part::Range(range).within(file.len()).about(file.name())?;
                out.reset(range.len());
                file.read_at(out, range.start)
            }
        }
    }
}

impl Location {
    /// For a word of the command line. Nothing else can become a URL.
    pub fn of_word(word: &Path) -> Result<Self> {
        match word.to_str().filter(|word| is_url(word)) {
            Some(url) => Address::parse(url).map(Self::Remote),
            None => Ok(Self::Local(word.into())),
        }
    }

    /// The key, if it is in S3. Only there can a folder on another machine be listed.
    pub fn key(&self) -> Option<&Key> {
        match self {
            Self::Remote(Address::S3(key)) => Some(key),
            _ => None,
        }
    }

    /// As messages give it.
    pub fn label(&self) -> String {
        match self {
            Self::Local(path) => label(path),
            Self::Remote(address) => address.label(),
        }
    }

    /// For its name and its extension.
    pub fn path(&self) -> &Path {
        match self {
            Self::Local(path) => path,
            Self::Remote(address) => address.path(),
        }
    }

    /// Which file it is. `None` for a local one that does not exist.
    pub fn id(&self) -> Option<FileId> {
        match self {
            Self::Local(path) => path.metadata().ok().as_ref().map(FileId::from),
            Self::Remote(address) => Some(address.id()),
        }
    }

    /// Something in this folder. The caller has made sure that the path stays inside.
    pub fn below(&self, relative: impl AsRef<Path>) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.join(relative)),
            Self::Remote(address) => {
                Self::Remote(address.below(&relative.as_ref().to_string_lossy()))
            }
        }
    }

    /// The folder that it lies in.
    pub fn folder(&self) -> Self {
        match self {
            Self::Local(path) => Self::Local(folder_of(path).into()),
            Self::Remote(address) => Self::Remote(address.folder()),
        }
    }

    pub fn exists(&self) -> Result<bool> {
        match self {
            Self::Local(path) => Ok(path.exists()),
            Self::Remote(address) => match Object::open(address, &Span::Range(0..1)) {
                Err(error) if error.kind() == ErrorKind::Missing => Ok(false),
                opened => opened.map(|_| true),
            },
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
            _ => Ok(self.folder().below(named)),
        }
    }

    pub fn open(&self, engine: &Engine) -> Result<Bytes> {
        let name = self.label();
        match self {
            Self::Local(path) => {
                Bytes::of_file(engine, &name, File::open(path).about(&name)?, Some(path))
            }
            Self::Remote(address) => Bytes::of_address(engine, &name, address),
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
            Self::Remote(address) => Ok(fetch_part(address, part, out)?.is_some()),
        }
    }

    /// The same where more of the file will be needed.
    pub fn read_and_pin(
        &self,
        ranges: &Arc<Ranges>,
        part: Part,
        out: &mut Buffer,
    ) -> Result<Option<Pinned>> {
        Ok(match self {
            Self::Local(_) => self.read(part, out)?.then(|| Pinned::Local(self.clone())),
            Self::Remote(address) => {
                let object = fetch_part(address, part, out)?;
                object.map(|object| Pinned::Remote(RemoteFile::new(ranges, object)))
            }
        })
    }

    /// A digest that changes when any file below this folder does, as far as they can be listed.
    pub fn stamp_of_files(&self) -> Result<String> {
        let mut digest = Sha256::new();
        match self {
            Self::Local(root) => {
                for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
                    let entry = entry.map_err(io::Error::from).about(self.label())?;
                    let found = entry.path().metadata().about(self.label())?;
                    if found.is_file() {
                        digest.update(stamp_of(&entry.path().to_string_lossy(), &found));
                    }
                }
            }
            Self::Remote(Address::S3(key)) => digest.update(format!("{:?}", key.list_all()?.files)),
            Self::Remote(_) => {}
        }
        Ok(BASE64_STANDARD.encode(digest.finalize()))
    }

    /// The names of the folders in this one. `None` if it cannot be listed.
    pub fn folders(&self) -> Result<Option<Vec<String>>> {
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
                Ok(Some(names))
            }
            Self::Remote(Address::S3(key)) => Ok(Some(key.list()?.folders)),
            Self::Remote(_) => Ok(None),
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
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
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
