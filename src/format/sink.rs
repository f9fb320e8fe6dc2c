//! Where the bytes of one output go.

use std::fs::{File, FileType};
use std::io::{self, IsTerminal, Seek, SeekFrom, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::location::Location;
use crate::engine::Engine;
use crate::error::{About, Error, Result, fail};
use crate::exec::Pass;
use crate::graph::Tensor;
use crate::net::{Address, Key};
use crate::os::{self, AtomicFile};
use crate::storage::{FileRange, Scratch, Upload, UploadSet};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    /// A regular file or a store, which appears whole or not at all.
    File(PathBuf),
    /// A device, a FIFO or an open descriptor, which is written to and never replaced.
    Device(PathBuf),
    Folder(PathBuf),
    /// An object or a store in S3.
    Object(Key),
    /// A folder in S3.
    Prefix(Key),
}

impl Destination {
    /// The file, object or store that this would replace, if it exists.
    pub fn file(&self) -> Option<Location> {
        match self {
            Self::File(path) => Some(Location::Local(path.clone())),
            Self::Object(key) => Some(Location::Remote(Address::S3(key.clone()))),
            _ => None,
        }
    }

    /// What `-o PATH` means. `is_store` says that the format is one whose files are folders.
    pub fn of_path(path: &Path, is_store: bool) -> Result<Self> {
        if let Location::Remote(address) = Location::of_word(path)? {
            return match (address.is_folder(), address) {
                (true, Address::S3(key)) => Ok(Self::Prefix(key)),
                (false, Address::S3(key)) => Ok(Self::Object(key)),
                (_, other) => fail!("{} cannot be written; only s3:// can", other.label()),
            };
        }
        Ok(match path.metadata() {
            _ if path == Path::new("-") => Self::Stdout,
            _ if path.as_os_str().as_encoded_bytes().ends_with(b"/") => Self::Folder(path.into()),
            Ok(found) if found.is_dir() && is_store => Self::File(path.into()),
            Ok(found) if found.is_dir() => {
                fail!(
                    "{0} is a folder; to write .npy files into it, say '-o {0}/'",
                    path.display()
                )
            }
            Ok(found) if !found.is_file() || os::descriptor_named(path).is_some() => {
                Self::Device(path.into())
            }
            // The number might later be that of an input.
            Err(_) if os::descriptor_named(path).is_some() => {
                fail!(Missing, "{} is not open", path.display())
            }
            _ => Self::File(path.into()),
        })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Stdout => "standard output".into(),
            Self::Object(key) | Self::Prefix(key) => key.label(),
            Self::File(path) | Self::Device(path) | Self::Folder(path) => {
                path.display().to_string()
            }
        }
    }
}

/// Small writes wait here. A header then reaches a pipe only with its first block, and not at all
/// if that fails.
const HELD_BACK: usize = 32 << 10;

enum Target {
    File(AtomicFile),
    /// A file that somebody else will give its name.
    Staged(File),
    Stream(os::Stream),
    Upload(Box<Upload>),
    /// Under `--explain`. It takes the path that the destination would, and keeps nothing.
    Nowhere {
        is_file: bool,
        position: u64,
    },
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::File(atomic) => atomic.file().write(bytes),
            Self::Staged(file) => file.write(bytes),
            Self::Stream(stream) => stream.write(bytes),
            Self::Upload(upload) => upload.write(bytes),
            Self::Nowhere { position, .. } => {
                *position += bytes.len() as u64;
                Ok(bytes.len())
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Sink {
    pub name: String,
    target: Target,
    pending: Vec<u8>,
    /// The first write that failed. An encoder may reword the error, or drop it.
    failure: Option<Error>,
}

impl Sink {
    pub fn open(engine: &Engine, destination: &Destination) -> Result<Self> {
        let name = destination.name();
        let target = match destination {
            _ if engine.is_explaining() => Target::Nowhere {
                is_file: matches!(destination, Destination::File(_) | Destination::Folder(_)),
                position: 0,
            },
            Destination::Object(key) | Destination::Prefix(key) => {
                Target::Upload(Upload::new(engine, key.clone()).into())
            }
            Destination::Stdout => Target::Stream(os::standard_output().about(&name)?),
            Destination::Device(path) => {
                Target::Stream(os::Stream::open_output(path).about(&name)?)
            }
            Destination::File(path) | Destination::Folder(path) => {
                Target::File(AtomicFile::create(path).about(&name)?)
            }
        };
        if let Target::Stream(stream) = &target {
            os::grow_pipe(stream.file());
        }
        Ok(Self::of(target, name))
    }

    pub fn of_staged(file: File, name: String) -> Self {
        Self::of(Target::Staged(file), name)
    }

    /// For an object that appears only with the others of a set.
    pub fn of_set(engine: &Engine, set: &UploadSet, key: Key) -> Self {
        let name = key.label();
        Self::of(Target::Upload(set.upload(engine, key).into()), name)
    }

    fn of(target: Target, name: String) -> Self {
        Self {
            name,
            target,
            pending: Vec::new(),
            failure: None,
        }
    }

    fn file(&self) -> Option<&File> {
        match &self.target {
            Target::File(atomic) => Some(atomic.file()),
            Target::Staged(file) => Some(file),
            Target::Stream(stream) => Some(stream.file()),
            Target::Upload(_) | Target::Nowhere { .. } => None,
        }
    }

    /// The file, if it is of such a type.
    fn file_if(&self, is_wanted: fn(FileType) -> bool) -> Option<&File> {
        let file = self.file()?;
        is_wanted(file.metadata().ok()?.file_type()).then_some(file)
    }

    pub fn is_terminal(&self) -> bool {
        self.file().is_some_and(File::is_terminal)
    }

    pub fn is_pipe(&self) -> bool {
        self.file_if(|it| it.is_fifo() || it.is_socket()).is_some()
    }

    pub fn can_seek(&self) -> bool {
        matches!(
            self.target,
            Target::File(_) | Target::Staged(_) | Target::Nowhere { is_file: true, .. }
        )
    }

    /// A bar would garble output that goes to the same terminal.
    pub fn progress_label(&self) -> Option<&'static str> {
        (!self.is_terminal()).then_some("writing")
    }

    /// For output of exactly this size.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        match self.file().filter(|_| self.can_seek()) {
            Some(file) => os::reserve(file, bytes).about(&self.name),
            None => self.expect_at_least(bytes),
        }
    }

    pub fn expect_at_least(&self, bytes: usize) -> Result<()> {
        let regular = self.file_if(|it| it.is_file());
        regular.map_or(Ok(()), |file| os::check_room(file, bytes).about(&self.name))
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).about(&self.name)
    }

    /// The whole of an output that is a header and then the elements.
    pub fn put_file(&mut self, engine: &Engine, header: &[u8], tensor: &Tensor) -> Result<()> {
        self.reserve(header.len() + tensor.bytes())?;
        self.put(header)?;
        self.put_tensor(engine, tensor)
    }

    /// Writes the elements in row-major order: by position into a file, and in order into anything
    /// else.
    pub fn put_tensor(&mut self, engine: &Engine, tensor: &Tensor) -> Result<()> {
        if !self.can_seek() {
            return self.stream_tensor(engine, tensor);
        }
        let start = self.stream_position().about(&self.name)? as usize;
        match self.file() {
            Some(file) => {
                let place = FileRange {
                    name: &self.name,
                    file,
                    start,
                    existing: false,
                };
                tensor.write_dense(engine, "writing", &place)?;
            }
            // Under `--explain` it is only planned.
            None => tensor.write_dense(engine, "writing", &Scratch::new())?,
        }
        self.seek(SeekFrom::Start((start + tensor.bytes()) as u64))
            .map(drop)
            .about(&self.name)
    }

    fn stream_tensor(&mut self, engine: &Engine, tensor: &Tensor) -> Result<()> {
        let pass = Pass::new(engine, self.progress_label(), &[tensor]);
        if !self.is_pipe() || tensor.bytes() <= HELD_BACK {
            return pass.for_each(|block| self.put(&block.data[0]));
        }
        pass.for_pipe().for_each(|block| {
            self.flush().about(&self.name)?;
            let pipe = self.file().expect("a pipe is a file");
            self.put(block.data[0].give_to(pipe))
        })
    }

    /// Fails as the first failed write did, if any has.
    pub fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err).about(&self.name)
    }

    fn remember(&mut self, error: io::Error) -> io::Error {
        self.failure.get_or_insert(error.into()).clone().into()
    }

    /// Makes the output final, once every input has proved sound.
    pub fn finish(mut self, engine: &Engine, sync: bool) -> Result<()> {
        self.check()?;
        engine.close_inputs()?;
        self.flush().about(&self.name)?;
        match self.target {
            Target::File(atomic) => atomic.commit(sync).about(&self.name),
            Target::Upload(upload) => upload.finish(),
            Target::Staged(_) | Target::Stream(_) | Target::Nowhere { .. } => {
                if let Some(file) = self.file_if(|it| it.is_file()).filter(|_| sync) {
                    file.sync_all().about(&self.name)?;
                }
                self.file()
                    .map_or(Ok(()), os::confirm_writes)
                    .about(&self.name)
            }
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() + bytes.len() > HELD_BACK {
            self.flush()?;
        }
        if bytes.len() > HELD_BACK {
            let written = self.target.write_all(bytes);
            return written
                .map(|()| bytes.len())
                .map_err(|error| self.remember(error));
        }
        self.pending.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.target.write_all(&self.pending);
        self.pending.clear();
        written.map_err(|error| self.remember(error))
    }
}

impl Seek for Sink {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        match (&mut self.target, to) {
            (Target::Nowhere { position, .. }, SeekFrom::Start(start)) => {
                *position = start;
                Ok(start)
            }
            (Target::Nowhere { position, .. }, _) => Ok(*position),
            _ => self.file().ok_or(io::ErrorKind::NotSeekable)?.seek(to),
        }
    }
}
