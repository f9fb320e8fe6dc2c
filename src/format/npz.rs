//! NumPy's `.npz`: a zip archive of `.npy` files.

use std::io::{self, BufReader, Read, Seek, Write};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use super::bytes::{BoxedReader, Bytes, COMPRESSED_BUFFER, Inflated};
use super::detect::refuse;
use super::{Collection, Declaration, Entry, Member, Verbatim, member_label, npy};
use crate::engine::{Engine, Pass, Storage, Tensor, Unread};
use crate::error::{About, Error, Result, error, fail};

impl From<ZipError> for Error {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            other => error!(Damaged, "{other}"),
        }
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

pub(super) fn read(name: &str, storage: &Storage) -> Result<Collection> {
    let damaged = format!("{name} is cut short or damaged");
    let mut archive =
        ZipArchive::new(BufReader::with_capacity(4 << 10, storage.reader())).about(&damaged)?;
    if archive.has_duplicate_names() {
        fail!(Damaged, "{name} has two members of the same name");
    }
    let (mut members, mut extents) = (Vec::new(), Vec::new());
    for number in 0..archive.len() {
        let file = archive.by_index_raw(number).about(&damaged)?;
        let path = String::from_utf8(file.name_raw().to_vec())
            .or_else(|_| file.name().map(Into::into))
            .about(&damaged)?;
        match path.rsplit('/').next() {
            Some("data.pkl") => return refuse(name, "a PyTorch checkpoint (a pickle)"),
            Some("[Content_Types].xml") => return refuse(name, "a spreadsheet or document"),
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
                "{label} is compressed with {other}; only stored and deflated members are read"
            ),
        };
        if bytes.peek(label, npy::MAGIC.len())? != npy::MAGIC {
            let why = error!(
                Unsupported,
                "{label} is not an .npy file; --exclude leaves it out"
            );
            return Ok(Entry::Unsupported {
                dtype: "bytes".into(),
                shape: vec![self.size],
                bytes: Some(self.size),
                why,
                data: Verbatim::of(engine, label, bytes, self.size, Declaration::File),
            });
        }
        npy::read(engine, label, bytes, Some(self.size))
    }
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

pub(super) fn write<W: Write + Seek + Send>(
    engine: &Engine,
    name: &str,
    mut archive: ZipWriter<W>,
    members: Vec<(String, Tensor)>,
    compress: bool,
) -> Result<()> {
    // A fixed time makes the bytes reproducible.
    let options = SimpleFileOptions::default()
        .last_modified_time(DateTime::default())
        .unix_permissions(0o644);
    let options = match compress {
        true => options.compression_method(CompressionMethod::Deflated),
        false => options
            .compression_method(CompressionMethod::Stored)
            .with_alignment(64),
    };
    let written = members.into_iter().try_for_each(|(member, tensor)| {
        // Well below 4 GiB, since deflate can make data grow.
        let large = tensor.bytes() > 3 << 30;
        archive
            .start_file(format!("{member}.npy"), options.large_file(large))
            .about(name)?;
        archive
            .write_all(&npy::header(tensor.dtype(), tensor.shape()))
            .about(name)?;
        Pass::new(engine, Some("writing"), &[&tensor])
            .for_each(|block| archive.write_all(&block.data[0]).about(name))
    });
    if let Err(error) = written.and_then(|()| engine.close_inputs()) {
        // Dropping it would write a directory, and so make what went into a pipe look like a whole
        // archive.
        std::mem::forget(archive);
        return Err(error);
    }
    archive.finish().map(drop).about(name)
}
