//! Reading an archive. The `zip` crate only lists it: members are read where they lie, or inflated
//! on demand, so that any number can be open at once.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use zip::CompressionMethod;
use zip::read::Config;
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;

use super::records::{LOCAL_BYTES, LOCAL_SIGNATURE};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::format::files::bytes::{BoxedReader, Bytes, COMPRESSED_BUFFER, Inflated};
use crate::format::member_label;
use crate::storage::{Storage, Unread};

/// What file managers leave in the folders that people zip.
const DESKTOP_FILES: [&str; 4] = [".DS_Store", "Thumbs.db", "desktop.ini", ".directory"];

/// The crate's own words name the records of the zip format, which help no user.
fn unreadable(name: &str, error: ZipError) -> Error {
    match error {
        ZipError::Io(error) if error.get_ref().is_some_and(|inner| inner.is::<Error>()) => {
            error.into()
        }
        ZipError::UnsupportedArchive(_) => {
            error!(
                Unsupported,
                "{name} is a kind of zip archive that tensor does not read"
            )
        }
        _ => error!(
            Damaged,
            "{name} is cut short or damaged: its list of members cannot be read"
        ),
    }
}

/// A member as the archive's directory describes it.
#[derive(Clone, Copy)]
struct ListedFile {
    /// Of its local header.
    start: usize,
    /// Where the next member starts, or the archive ends.
    limit: usize,
    stored_size: usize,
    size: usize,
    checksum: u32,
    method: CompressionMethod,
    encrypted: bool,
    /// Whether no file of the archive has a checksum.
    is_unsummed: bool,
}

/// The crate seeks to each entry of the directory, at which a `BufReader` would drop its buffer.
struct KeepingBuffer<R>(BufReader<R>);

impl<R: Read> Read for KeepingBuffer<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R: Seek> Seek for KeepingBuffer<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let here = self.0.stream_position()?;
        let distance = match to {
            SeekFrom::Start(there) => there.checked_signed_diff(here),
            SeekFrom::Current(distance) => Some(distance),
            SeekFrom::End(_) => None,
        };
        match distance {
            Some(distance) => self
                .0
                .seek_relative(distance)
                .and_then(|()| self.0.stream_position()),
            None => self.0.seek(to),
        }
    }
}

/// The paths of the files that may be members, and what the directory says of each.
fn list(name: &str, storage: &Storage) -> Result<(Vec<String>, Vec<ListedFile>)> {
    let damaged = |error| unreadable(name, error);
    let reader = KeepingBuffer(BufReader::new(storage.reader()));
    let mut archive = ZipIterable::try_new(reader, Config::default()).map_err(damaged)?;
    let (mut paths, mut files, mut first_start) = (Vec::new(), Vec::new(), None::<u64>);
    for file in archive.files().map_err(damaged)? {
        let file = file.map_err(damaged)?;
        first_start = Some(first_start.unwrap_or(u64::MAX).min(file.header_start()));
        let path = String::from_utf8(file.name_raw().to_vec())
            .or_else(|_| file.name().map(Into::into))
            .map_err(damaged)?;
        match path.rsplit('/').next() {
            Some(last) if DESKTOP_FILES.contains(&last) => continue,
            _ if file.is_dir() || path.starts_with("__MACOSX/") => continue,
            _ => {}
        }
        let listed = ListedFile {
            start: file.header_start() as usize,
            limit: storage.len(),
            stored_size: file.compressed_size() as usize,
            size: file.size() as usize,
            checksum: file.crc32(),
            method: file.compression(),
            encrypted: file.encrypted(),
            is_unsummed: false,
        };
        if listed.earliest_end() > storage.len() {
            fail!(
                Damaged,
                "{} is cut short: it reaches beyond the archive's {} bytes",
                member_label(name, path.strip_suffix(".npy").unwrap_or(&path)),
                storage.len()
            );
        }
        paths.push(path);
        files.push(listed);
    }
    // Only the last list of members is found, so those of an archive before it would go unseen.
    if let Some(start @ 1..) = first_start
        && has_signature(&storage.read_vec(0..LOCAL_BYTES)?)
    {
        fail!(
            Damaged,
            "{name} has members before byte {start} that its list leaves out, as if two archives \
             were written end to end; save them to separate files"
        );
    }
    Ok((paths, files))
}

/// Keeps each file clear of the next. Files that shared bytes could make a small archive vast.
fn set_limits(name: &str, files: &mut [ListedFile]) -> Result<()> {
    let mut by_start: Vec<_> = files.iter_mut().collect();
    by_start.sort_unstable_by_key(|file| file.start);
    for next in 1..by_start.len() {
        let limit = by_start[next].start;
        if by_start[next - 1].earliest_end() > limit {
            fail!(
                Damaged,
                "{name} is damaged: two members overlap at byte {limit}"
            );
        }
        by_start[next - 1].limit = limit;
    }
    Ok(())
}

/// Whether a file that begins with `head` is a zip archive, which may be empty.
pub fn has_signature(head: &[u8]) -> bool {
    head.starts_with(LOCAL_SIGNATURE) || head.starts_with(b"PK\x05\x06")
}

/// The path of the archive's first file, if the head holds all of it.
pub fn first_path(head: &[u8]) -> Option<&[u8]> {
    let (header, rest) = head.split_first_chunk::<LOCAL_BYTES>()?;
    let &[.., low, high, _, _] = header;
    let path = rest.get(..usize::from(u16::from_le_bytes([low, high])));
    path.filter(|_| header.starts_with(LOCAL_SIGNATURE))
}

/// An archive whose directory has been read. Its files are known by their numbers, and do not
/// overlap.
pub struct Archive {
    storage: Storage,
    files: Vec<ListedFile>,
}

impl Archive {
    /// Reads the directory, and also gives the path of each file by its number. Folders and what
    /// file managers leave are no files.
    pub fn list(name: &str, storage: Storage) -> Result<(Self, Vec<String>)> {
        let (paths, mut files) = list(name, &storage)?;
        set_limits(name, &mut files)?;
        if files.len() > 1 && files.iter().all(|file| file.checksum == 0) {
            files.iter_mut().for_each(|file| file.is_unsummed = true);
        }
        Ok((Self { storage, files }, paths))
    }

    /// Whether the archive lies on another machine.
    pub fn is_distant(&self) -> bool {
        self.storage.is_distant()
    }

    /// The bytes of a file once it is inflated, as the directory claims.
    pub fn size(&self, number: usize) -> usize {
        self.files[number].size
    }

    /// The bytes of a file. They are held to their checksum when the engine closes its inputs.
    pub fn open(&self, engine: &Engine, label: &str, number: usize) -> Result<Bytes> {
        self.files[number].open(engine, label, &self.storage)
    }

    /// The bytes of a file, which have been held to their checksum when this returns.
    pub fn read_whole(&self, engine: &Engine, label: &str, number: usize) -> Result<Storage> {
        engine.reading(|| {
            let storage = self
                .open(engine, label, number)?
                .into_storage(engine, label)?;
            storage.count_fetch(storage.len());
            Ok(storage)
        })
    }
}

impl ListedFile {
    /// Only the local header says how long it is itself.
    fn earliest_end(&self) -> usize {
        (self.start.saturating_add(LOCAL_BYTES)).saturating_add(self.stored_size)
    }

    /// The bytes after the local header.
    fn data(&self, label: &str, archive: &Storage) -> Result<Storage> {
        let file = archive.part(self.start..self.limit).with_head()?;
        let mut header = [0; LOCAL_BYTES];
        file.read_at(&mut header, 0)?;
        // It ends in the lengths of the name and of the extra fields.
        let lengths = header[LOCAL_BYTES - 4..].as_chunks().0.iter();
        let lengths = lengths.map(|&len| usize::from(u16::from_le_bytes(len)));
        let start = LOCAL_BYTES + lengths.sum::<usize>();
        if !header.starts_with(LOCAL_SIGNATURE) || start + self.stored_size > file.len() {
            fail!(
                Damaged,
                "{label} is damaged: it does not lie where the archive's list of members says"
            );
        }
        Ok(file.part(start..start + self.stored_size))
    }

    fn open(&self, engine: &Engine, label: &str, archive: &Storage) -> Result<Bytes> {
        let whole = self.data(label, archive)?;
        Ok(match self.method {
            _ if self.encrypted => fail!(Unsupported, "{label} is encrypted"),
            // PyTorch can be told to leave out the checksums.
            CompressionMethod::Stored if self.is_unsummed => Bytes::Stored(whole),
            CompressionMethod::Stored => {
                Bytes::Stored(whole.with_checksum(engine, label, self.checksum)?)
            }
            CompressionMethod::Deflated => {
                let (left, checksum) = (self.size, self.checksum);
                let open = move || -> BoxedReader {
                    let inflated = Inflated(DeflateDecoder::new(BufReader::with_capacity(
                        COMPRESSED_BUFFER.min(whole.len()).max(1),
                        whole.reader(),
                    )));
                    Box::new(Verified {
                        reader: CrcReader::new(inflated),
                        left,
                        checksum,
                    })
                };
                Bytes::Compressed {
                    open: Arc::new(open),
                    skip: 0,
                    unread: Unread::Skip,
                    head: Vec::new(),
                }
            }
            other => fail!(
                Unsupported,
                "{label} is compressed with {}; only stored and deflated members are read",
                method_name(other)
            ),
        })
    }
}

fn method_name(method: CompressionMethod) -> &'static str {
    let known = [
        (CompressionMethod::DEFLATE64, "Deflate64"),
        (CompressionMethod::BZIP2, "bzip2"),
        (CompressionMethod::LZMA, "LZMA"),
        (CompressionMethod::ZSTD, "zstd"),
        (CompressionMethod::XZ, "xz"),
    ];
    known
        .iter()
        .find(|row| row.0 == method)
        .map_or("an unknown method", |row| row.1)
}

/// Holds an inflating member to the size and checksum that the archive states.
struct Verified<R> {
    reader: CrcReader<R>,
    left: usize,
    checksum: u32,
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer)?;
        let Some(left) = self.left.checked_sub(read) else {
            fail!(
                Damaged,
                "it inflates beyond the size that the archive states"
            );
        };
        self.left = left;
        if read == 0 && !buffer.is_empty() && self.reader.crc().sum() != self.checksum {
            fail!(
                Damaged,
                "its bytes do not match the checksum in the archive"
            );
        }
        Ok(read)
    }
}
