//! Where an input lies. Formats that are made of several files find the others through this.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::bytes::{Bytes, stamp_of};
use super::names::label;
use super::sighting::Sighting;
use super::zip::ZippedPath;
use crate::engine::Engine;
use crate::error::{About, Error, Result, fail};
use crate::net::{Address, Download, ObjectKey, WITHHELD, is_url};
use crate::os::{Buffer, FileId, folder_of};
use crate::phrases::shown;
use crate::storage::{
    Part, RemoteFile, Scratch, Storage, changed_while_read, receive, request_part,
};

/// A file or a folder, here or on another machine.
#[derive(Debug, Clone)]
pub enum Location {
    Local(PathBuf),
    Remote(Address),
    /// Within a zip archive. Only a Zarr store is read from there.
    Zipped(ZippedPath),
}

/// A file of which a part has been read, for reading more of the same version.
pub enum Pinned {
    Local(Location, Sighting),
    Remote(RemoteFile),
    /// All of a file that the server sent in gzip, or that lies in an archive.
    Decoded(String, Storage),
}

impl Pinned {
    /// Reads a range of the file, which must not have changed.
    pub fn read(&self, range: Range<usize>, out: &mut Buffer) -> Result<()> {
        self.read_part(Part::Range(range), out)
    }

    fn read_part(&self, part: Part, out: &mut Buffer) -> Result<()> {
        match self {
            Self::Local(file, first) => match file.read_seen(part, out)? {
                Some(now) if now.edition == first.edition => Ok(()),
                _ => Err(changed_while_read(&file.label())),
            },
            Self::Remote(file) => {
                let range = part.within(file.len()).about(file.name())?;
                out.reset(range.len());
                file.read_at(out, range.start)
            }
            Self::Decoded(name, bytes) => {
                let range = part.within(bytes.len()).about(name)?;
                out.reset(range.len());
                bytes.read_at(out, range.start)
            }
        }
    }
}

/// A search for whichever of several names exists.
///
/// Many servers answer 403 for what they lack, so a refusal does not end the search. It is the
/// answer only if no name is found.
#[derive(Default)]
pub struct Probing {
    refusal: Option<Error>,
}

impl Probing {
    /// Takes a refusal of one name in a remote folder for its absence, and remembers that.
    pub fn past_refusal<T>(
        &mut self,
        folder: &Location,
        found: Result<Option<T>>,
    ) -> Result<Option<T>> {
        match found {
            Err(why) if folder.has_withheld(&why) => {
                self.refusal.get_or_insert(why);
                Ok(None)
            }
            found => found,
        }
    }

    /// Ends a search that has found nothing. Fails if any name was refused.
    pub fn finish(self) -> Result<()> {
        self.refusal.map_or(Ok(()), Err)
    }

    /// Whether the server has refused a name so far.
    pub fn was_refused(&self) -> bool {
        self.refusal.is_some()
    }
}

impl Location {
    /// What a word of the command line names. Nothing else can become a URL.
    pub fn of_word(word: &Path) -> Result<Self> {
        match word.to_str().filter(|word| is_url(word)) {
            Some(url) => Address::parse(url).map(Self::Remote),
            None => Ok(Self::Local(word.into())),
        }
    }

    /// The key of a location in S3. Only there can a folder on another machine be listed.
    pub fn key(&self) -> Option<&ObjectKey> {
        match self {
            Self::Remote(Address::S3(key)) => Some(key),
            _ => None,
        }
    }

    /// The location as messages give it.
    pub fn label(&self) -> String {
        match self {
            Self::Local(path) => label(path),
            Self::Remote(address) => address.label(),
            Self::Zipped(place) => place.label(),
        }
    }

    /// The path, for the sake of the file's name and extension.
    pub fn path(&self) -> &Path {
        match self {
            Self::Local(path) => path,
            Self::Remote(address) => address.path(),
            Self::Zipped(place) => place.path(),
        }
    }

    /// What identifies the file under any name. `None` for a local one that does not exist, and
    /// within an archive.
    pub fn id(&self) -> Option<FileId> {
        match self {
            Self::Local(path) => path.metadata().ok().as_ref().map(FileId::from),
            Self::Remote(address) => Some(address.id()),
            Self::Zipped(_) => None,
        }
    }

    /// Something in this folder. The caller has made sure that the path stays inside.
    pub fn below(&self, relative: impl AsRef<Path>) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.join(relative)),
            Self::Zipped(place) => Self::Zipped(place.with_path(place.path().join(relative))),
            Self::Remote(address) => {
                Self::Remote(address.below(&relative.as_ref().to_string_lossy()))
            }
        }
    }

    /// The folder that holds this location.
    pub fn folder(&self) -> Self {
        match self {
            Self::Local(path) => Self::Local(folder_of(path).into()),
            Self::Remote(address) => Self::Remote(address.folder()),
            Self::Zipped(place) => {
                Self::Zipped(place.with_path(place.path().parent().unwrap_or(place.path()).into()))
            }
        }
    }

    /// Whether an error about this place is a server's refusal to say if a file exists.
    pub fn has_withheld(&self, error: &Error) -> bool {
        matches!(self, Self::Remote(_)) && error.kind() == WITHHELD
    }

    /// Whether nobody can change the file while we read: a hub's files come from one commit.
    pub fn is_immutable(&self) -> bool {
        matches!(self, Self::Remote(Address::Hub(_)))
    }

    /// Looks at the file without reading it. `None` if there is no such file.
    pub fn look(&self) -> Result<Option<Sighting>> {
        Ok(match self {
            Self::Local(path) => path.metadata().ok().as_ref().map(Sighting::of_file),
            Self::Zipped(place) => place.exists().then_some(Sighting::UNCHANGING),
            Self::Remote(address) => {
                let download = request_part(address, &Part::Range(0..1))?;
                download.map(|it| Sighting::of_object(&it.object))
            }
        })
    }

    /// Whether there is such a file.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.look()?.is_some())
    }

    /// Fails unless the file is still the one that was seen. `input` names what it belongs to.
    pub fn check_same(&self, first: Sighting, input: &str) -> Result<()> {
        match self.is_immutable() || self.look()?.is_some_and(|now| now.edition == first.edition) {
            true => Ok(()),
            false => Err(changed_while_read(input)),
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

    /// The bytes of the file. Fails as `Missing` if there is none.
    pub fn open(&self, engine: &Engine) -> Result<Bytes> {
        let name = self.label();
        match self {
            Self::Local(path) => {
                Bytes::of_file(engine, &name, File::open(path).about(&name)?, Some(path))
            }
            Self::Remote(address) => Bytes::of_address(engine, &name, address),
            Self::Zipped(place) => match place.open(&Part::Whole { most: usize::MAX })? {
                Some(bytes) => Ok(Bytes::Stored(bytes)),
                None => fail!(Missing, "{name} does not exist"),
            },
        }
    }

    /// The bytes of a file that another names. Fails unless it is a regular one: a FIFO could keep
    /// us waiting, and a device never end.
    pub fn open_stored(&self, engine: &Engine) -> Result<Storage> {
        let name = self.label();
        if matches!(self, Self::Local(path) if !path.metadata().about(&name)?.is_file()) {
            fail!(Damaged, "{name} is not a regular file");
        }
        self.open(engine)?.into_storage(engine, &name)
    }

    /// Reads all of a small file at one go. False if there is no such file.
    pub fn read(&self, part: Part, out: &mut Buffer) -> Result<bool> {
        Ok(self.read_seen(part, out)?.is_some())
    }

    /// Reads all of a small file, or a part of a local one, and says how the file was then. `None`
    /// if there is no such file.
    pub fn read_seen(&self, part: Part, out: &mut Buffer) -> Result<Option<Sighting>> {
        let address = match self {
            Self::Local(path) => {
                return read_file(path, part, out).map_err(|it| it.about(self.label()));
            }
            Self::Zipped(place) => return Ok(read_zipped(place, part, out)?.map(|it| it.1)),
            Self::Remote(address) => address,
        };
        let Some(download) = request_part(address, &part)? else {
            return Ok(None);
        };
        let seen = Sighting::of_object(&download.object);
        let received = match part {
            Part::Whole { most } if download.object.is_gzipped => {
                Part::read_whole(decoded(download), most, out)
            }
            part => receive(download, part, out),
        };
        received.about(self.label()).map(|()| Some(seen))
    }

    /// Reads a part of a file of which more will be needed. `None` if there is no such file.
    pub fn read_and_pin(
        &self,
        engine: &Engine,
        part: Part,
        out: &mut Buffer,
    ) -> Result<Option<(Pinned, Sighting)>> {
        if let Self::Zipped(place) = self {
            return read_zipped(place, part, out);
        }
        let Self::Remote(address) = self else {
            let seen = self.read_seen(part, out)?;
            return Ok(seen.map(|seen| (Pinned::Local(self.clone(), seen), seen)));
        };
        let Some(download) = request_part(address, &part)? else {
            return Ok(None);
        };
        let (name, object) = (self.label(), download.object.clone());
        let seen = Sighting::of_object(&object);
        if !object.is_gzipped {
            receive(download, part, out).about(name)?;
            let file = RemoteFile::new(engine.ranges(), object);
            return Ok(Some((Pinned::Remote(file), seen)));
        }
        // A range of the gzip is of no use.
        let whole = match object.has_ranges {
            true => object.download(0..object.len.unwrap_or(usize::MAX)),
            false => download,
        };
        let bytes = Scratch::spool(engine, &name, decoded(whole))?;
        let pinned = Pinned::Decoded(name, bytes);
        pinned.read_part(part, out).map(|()| Some((pinned, seen)))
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
            // An archive has a stamp of its own.
            Self::Remote(_) | Self::Zipped(_) => {}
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
            Self::Zipped(place) => Ok(Some(place.folders())),
        }
    }
}

/// Whether a path from a file names something in the folder that it is taken from.
pub fn stays_inside(named: &str) -> bool {
    let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    !named.is_empty() && Path::new(named).components().all(is_inside)
}

/// The body of an answer that has `Content-Encoding: gzip`.
fn decoded(download: Download) -> impl Read {
    Bytes::Piped(Box::new(download)).gunzipped().into_reader()
}

fn read_zipped(
    place: &ZippedPath,
    part: Part,
    out: &mut Buffer,
) -> Result<Option<(Pinned, Sighting)>> {
    let Some(bytes) = place.open(&part)? else {
        return Ok(None);
    };
    let pinned = Pinned::Decoded(place.label(), bytes);
    pinned
        .read_part(part, out)
        .map(|()| Some((pinned, Sighting::UNCHANGING)))
}

fn read_file(path: &Path, part: Part, out: &mut Buffer) -> Result<Option<Sighting>> {
    // Opening a FIFO must not wait for a writer.
    let file = match File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
    {
        // A link that leads nowhere stands for a file that has yet to be fetched.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
            return Ok(None);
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
    // The look comes last, so that it shows a write during the reading too.
    Ok(Some(Sighting::of_file(&file.metadata()?)))
}
