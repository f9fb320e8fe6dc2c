//! The bytes of one input, before any format is known.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use flate2::bufread::GzDecoder;

use super::names::has_extension;
use crate::engine::Engine;
use crate::error::{About, Result, error};
use crate::graph::Tensor;
use crate::net::Address;
use crate::os;
use crate::storage::{Declared, InputFile, OpenedRemote, RemoteFile, Scratch, Storage, Unread};

/// Bytes that arrive in order, and may be read on any thread.
pub type BoxedReader = Box<dyn Read + Send>;

/// Starts a decompressor from the beginning.
pub type Opener = Arc<dyn Fn() -> BoxedReader + Send + Sync>;

/// The buffer in front of a decompressor.
pub const COMPRESSED_BUFFER: usize = 32 << 10;
/// The usual `.npy` header. Starting a decompressor costs more than inflating that much.
const PEEKED_BYTES: usize = 128;

/// The contents of one input. The variant says in what order, and how often, they can be read.
pub enum Bytes {
    /// Readable in any order.
    Stored(Storage),
    /// Readable once.
    Piped(BoxedReader),
    /// Readable from the start, any number of times. Nothing is held between reads, so thousands
    /// can wait their turn.
    Compressed {
        open: Opener,
        skip: usize,
        unread: Unread,
        /// The bytes after `skip` that have been looked at.
        head: Vec<u8>,
    },
}

/// An input whose bytes can be read from the start any number of times.
#[derive(Clone)]
pub struct Rereadable(Arc<dyn Fn() -> Bytes + Send + Sync>);

impl Rereadable {
    /// A new reading, from the first byte.
    pub fn bytes(&self) -> Bytes {
        self.0()
    }
}

/// A file's name, length and time: what every machine that mounts the file sees alike, until it
/// changes.
pub fn stamp_of(name: &str, file: &Metadata) -> String {
    format!(
        "{name} {} {}.{}",
        file.len(),
        file.mtime(),
        file.mtime_nsec()
    )
}

impl Bytes {
    /// Takes an open file, which is stored if it is regular and piped otherwise. `name` is for
    /// messages, and `path` is given if the file can be opened again by it.
    pub fn of_file(
        engine: &Engine,
        name: &str,
        mut file: File,
        path: Option<&Path>,
    ) -> Result<Self> {
        let metadata = file.metadata().about(name)?;
        engine.stamp(|| match metadata.is_file() {
            true => Ok(stamp_of(name, &metadata)),
            false => Err(error!(
                "--part cannot tell whether all shares read the same from {name}; give a file"
            )),
        })?;
        // Files under /proc claim to be empty.
        if !metadata.is_file() || metadata.len() == 0 {
            os::grow_pipe(&file);
            engine.mark_pipe_opened();
            return Ok(Self::Piped(Box::new(os::OutputStream::from(file))));
        }
        // Standard input may be part-way through a file, and is left consumed.
        let start = if path.is_none() {
            file.stream_position().about(name)?.min(metadata.len())
        } else {
            0
        };
        if path.is_none() {
            file.seek(SeekFrom::End(0)).about(name)?;
        }
        let whole = Storage::of_file(InputFile::new(engine, name, file, &metadata, path));
        let rest = whole.part(start as usize..whole.len());
        rest.with_head().map(Self::Stored)
    }

    /// Opens a file on another machine, which is piped if the server has no ranges. A
    /// `Content-Encoding` of gzip is undone.
    pub fn of_address(engine: &Engine, name: &str, address: &Address) -> Result<Self> {
        let (object, mut bytes) = match RemoteFile::open(engine.ranges(), address)? {
            OpenedRemote::File(file) => {
                let object = file.object.clone();
                (
                    object,
                    Self::Stored(Storage::of_file(InputFile::remote(name, file))),
                )
            }
            OpenedRemote::Stream(download) => {
                engine.mark_pipe_opened();
                (download.object.clone(), Self::Piped(Box::new(download)))
            }
        };
        // A query may be a signature, which changes, or say what is meant. An ETag settles that.
        let has_tag = object.version.as_ref().is_some_and(|it| it.ends_with('"'));
        let with_query = (!has_tag).then(|| address.id());
        engine.stamp(|| {
            Ok(format!(
                "{name} {:?}",
                (object.len, &object.version, with_query)
            ))
        })?;
        let mut is_encoded = object.is_gzipped;
        // A server may call the gzip of a `.gz` file its encoding, or may have added another layer.
        if is_encoded && has_extension(address.path(), "gz") {
            let (head, mut inner) = (bytes.peek(name, COMPRESSED_BUFFER)?, [0; 2]);
            is_encoded =
                GzDecoder::new(&head[..]).read_exact(&mut inner).is_ok() && inner == [0x1f, 0x8b];
        }
        Ok(if is_encoded { bytes.gunzipped() } else { bytes })
    }

    /// Up to `len` bytes from the front, without consuming them.
    pub fn peek(&mut self, name: &str, len: usize) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        match self {
            Self::Stored(storage) => return storage.read_vec(0..len),
            Self::Piped(reader) => {
                reader.take(len as u64).read_to_end(&mut head).about(name)?;
                *reader = Box::new(
                    Cursor::new(head.clone())
                        .chain(std::mem::replace(reader, Box::new(io::empty()))),
                );
            }
            Self::Compressed {
                open,
                skip,
                head: known,
                ..
            } => {
                if known.len() < len {
                    known.clear();
                    let wanted = len.max(PEEKED_BYTES) as u64;
                    let mut reader = Reopened::new(open.clone(), *skip).take(wanted);
                    // A fault beyond `len` is for whoever reads that far.
                    if let Err(error) = reader.read_to_end(known)
                        && known.len() < len
                    {
                        return Err(error).about(name);
                    }
                }
                head.extend(known.iter().take(len));
            }
        }
        Ok(head)
    }

    /// Drops up to `len` bytes from the front.
    pub fn skip(&mut self, name: &str, len: usize) -> Result<()> {
        match self {
            Self::Stored(storage) => *storage = storage.part(len.min(storage.len())..storage.len()),
            Self::Piped(reader) => {
                io::copy(&mut reader.take(len as u64), &mut io::sink()).about(name)?;
            }
            Self::Compressed { skip, head, .. } => {
                head.clear();
                *skip += len;
            }
        }
        Ok(())
    }

    /// The bytes in order. A decompressor starts only with the first read.
    pub fn into_reader(self) -> BoxedReader {
        match self {
            Self::Stored(storage) => Box::new(storage.reader()),
            Self::Piped(reader) => reader,
            Self::Compressed { open, skip, .. } => Box::new(Reopened::new(open, skip)),
        }
    }

    /// The bytes for reading in any order. Unless they are stored, all are spooled now.
    pub fn into_storage(self, engine: &Engine, name: &str) -> Result<Storage> {
        match self {
            Self::Stored(storage) => Ok(storage),
            other => Scratch::spool(engine, name, other.into_reader()),
        }
    }

    /// The bytes for reading several times. Only a pipe is spooled.
    pub fn into_rereadable(self, engine: &Engine, name: &str) -> Result<Rereadable> {
        if let Self::Compressed { open, skip, .. } = self {
            // Most of the readings are never begun.
            let again = move || Self::Compressed {
                open: open.clone(),
                skip,
                unread: Unread::Skip,
                head: Vec::new(),
            };
            return Ok(Rereadable(Arc::new(again)));
        }
        let storage = self.into_storage(engine, name)?;
        Ok(Rereadable(Arc::new(move || {
            Self::Stored(storage.part(0..storage.len()))
        })))
    }

    /// The bytes as the elements that `declared` describes. Their number is checked now if they are
    /// stored, and otherwise when the stream ends.
    pub fn into_tensor(self, engine: &Engine, declared: Declared) -> Result<Tensor> {
        let unread = match self {
            Self::Stored(storage) => return Tensor::declared(engine, declared, &storage),
            Self::Piped(_) => Unread::Drain,
            Self::Compressed { unread, .. } => unread,
        };
        Ok(Tensor::streamed(
            engine,
            declared,
            self.into_reader(),
            unread,
        ))
    }

    /// What the bytes inflate to, if they are gzip of one or more members.
    pub fn gunzipped(self) -> Self {
        let gunzip = |reader: BoxedReader| -> BoxedReader {
            let buffered = BufReader::with_capacity(COMPRESSED_BUFFER, reader);
            Box::new(Inflated(GzipMembers(Some(GzDecoder::new(buffered)))))
        };
        match self {
            Self::Stored(storage) => Self::Compressed {
                open: Arc::new(move || gunzip(Box::new(storage.reader()))),
                skip: 0,
                unread: Unread::Drain,
                head: Vec::new(),
            },
            other => Self::Piped(gunzip(other.into_reader())),
        }
    }
}

/// The members of a gzip file, end to end. Zeros may follow each, as tapes and block devices pad
/// them, which the crate's own reader takes for damage.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let has_more = skip_zeros(member.get_mut())?;
            let finished = self.0.take().filter(|_| has_more);
            self.0 = finished.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Consumes zeros, and says whether anything follows them.
fn skip_zeros(reader: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = reader.fill_buf()?;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(!bytes.is_empty());
        }
        reader.consume(zeros);
    }
}

/// Puts a decompressor's complaints in the user's terms.
pub struct Inflated<R>(pub R);

impl<R: Read> Read for Inflated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                error!(Damaged, "the compressed data is cut short").into()
            }
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                error!(Damaged, "the compressed data is damaged").into()
            }
            _ => error,
        })
    }
}

/// Opens on the first read.
struct Reopened {
    open: Opener,
    skip: usize,
    reader: Option<BoxedReader>,
}

impl Reopened {
    fn new(open: Opener, skip: usize) -> Self {
        Self {
            open,
            skip,
            reader: None,
        }
    }
}

impl Read for Reopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.reader.is_none() {
            let mut reader = (self.open)();
            io::copy(&mut reader.by_ref().take(self.skip as u64), &mut io::sink())?;
            self.reader = Some(reader);
        }
        self.reader
            .as_mut()
            .map_or(Ok(0), |reader| reader.read(buffer))
    }
}
