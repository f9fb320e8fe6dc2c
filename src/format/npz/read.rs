//! Reading an archive. The `zip` crate only lists it: members are read where they lie, or inflated
//! on demand, so that any number can be open at once.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::format::bytes::{BoxedReader, Bytes, COMPRESSED_BUFFER, Inflated};
use crate::format::detect::refuse;
use crate::format::{Collection, Entry, Member, member_label, npy};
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
struct Stored {
    label: String,
    bytes: Storage,
    method: CompressionMethod,
    size: usize,
    checksum: u32,
    encrypted: bool,
}

pub fn read(name: &str, storage: &Storage) -> Result<Collection> {
    let damaged = |error| unreadable(name, error);
    let mut archive =
        ZipArchive::new(BufReader::with_capacity(4 << 10, storage.reader())).map_err(damaged)?;
    if archive.has_duplicate_names() {
        fail!(Damaged, "{name} has two members of the same name");
    }
    let (mut members, mut extents) = (Vec::new(), Vec::new());
    for number in 0..archive.len() {
        let file = archive.by_index_raw(number).map_err(damaged)?;
        let path = String::from_utf8(file.name_raw().to_vec())
            .or_else(|_| file.name().map(Into::into))
            .map_err(damaged)?;
        match path.rsplit('/').next() {
            Some("data.pkl") => return refuse(name, "a PyTorch checkpoint (a pickle)"),
            Some("[Content_Types].xml") => return refuse(name, "a spreadsheet or document"),
            Some(last) if DESKTOP_FILES.contains(&last) => continue,
            _ if file.is_dir() || path.starts_with("__MACOSX/") => continue,
            _ => {}
        }
        let member = path.strip_suffix(".npy").unwrap_or(&path).to_owned();
        let start = file.data_start().unwrap_or(u64::MAX) as usize;
        let Some(end) = start
            .checked_add(file.compressed_size() as usize)
            .filter(|&end| end <= storage.len())
        else {
            fail!(
                Damaged,
                "{} is cut short: it reaches beyond the archive's {} bytes",
                member_label(name, &member),
                storage.len()
            );
        };
        extents.push((file.header_start() as usize, end));
        let stored = Stored {
            label: member_label(name, &member),
            bytes: storage.part(start..end),
            method: file.compression(),
            size: file.size() as usize,
            checksum: file.crc32(),
            encrypted: file.encrypted(),
        };
        drop(file);
        // macOS keeps the attributes of `NAME` in `._NAME`.
        let (folder, last) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let owner = last
            .strip_prefix("._")
            .map(|owner| format!("{folder}{owner}"));
        if owner.is_some_and(|owner| archive.index_for_name(&owner).is_some()) {
            continue;
        }
        members.push(Member::new(member, move |engine| stored.load(engine)));
    }
    extents.sort_unstable();
    if let Some(pair) = extents.windows(2).find(|pair| pair[1].0 < pair[0].1) {
        fail!(
            Damaged,
            "{name} is damaged: two members overlap at byte {}",
            pair[1].0
        );
    }
    Collection::new(name, members)
}

impl Stored {
    fn load(&self, engine: &Engine) -> Result<Entry> {
        let (label, whole) = (&self.label, self.bytes.part(0..self.bytes.len()));
        let mut bytes = match self.method {
            _ if self.encrypted => fail!(Unsupported, "{label} is encrypted"),
            CompressionMethod::Stored => {
                Bytes::Stored(whole.with_checksum(engine, label, self.checksum)?)
            }
            CompressionMethod::Deflated => {
                let (left, checksum) = (self.size, self.checksum);
                let open = move || -> BoxedReader {
                    let inflated = Inflated(DeflateDecoder::new(BufReader::with_capacity(
                        COMPRESSED_BUFFER,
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
                }
            }
            other => fail!(
                Unsupported,
                "{label} is compressed with {}; only stored and deflated members are read",
                method_name(other)
            ),
        };
        if bytes.peek(label, npy::MAGIC.len())? != npy::MAGIC {
            let why = error!(
                Unsupported,
                "{label} is not an .npy file; --exclude leaves it out"
            );
            return Ok(Entry::of_other_file(engine, label, bytes, self.size, why));
        }
        npy::read(engine, label, bytes, Some(self.size))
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
