//! The bytes of one output file, on their way to a disk, a pipe or S3.
//!
//! A write goes one way. A format's writer takes members from `outgoing`, and puts their bytes into
//! a sink: the one for its destination, or one for each file of a `file_set`. Neither a sink nor a
//! set calls back into a writer.

use std::fs::{File, FileType};
use std::io::{self, IsTerminal, Seek, SeekFrom, Write};
use std::os::unix::fs::FileTypeExt;

use super::destination::Destination;
use crate::engine::Engine;
use crate::error::{About, Error, Result};
use crate::exec::Pass;
use crate::graph::Tensor;
use crate::os::{self, AtomicFile};
use crate::storage::{FileRange, Scratch, Upload};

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

/// One output file that is being written.
pub struct Sink {
    pub name: String,
    target: Target,
    pending: Vec<u8>,
    /// The first write that failed. An encoder may reword the error, or drop it.
    failure: Option<Error>,
}

impl Sink {
    /// The sink for an output of one file.
    pub fn open(engine: &Engine, destination: &Destination) -> Result<Self> {
        let name = destination.name();
        let target = match destination {
            _ if engine.is_explaining() => {
                return Ok(Self::nowhere(
                    name,
                    matches!(destination, Destination::File(_)),
                ));
            }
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

    /// The sink for a file of a set, which the set will give its name.
    pub fn of_staged(file: File, name: String) -> Self {
        Self::of(Target::Staged(file), name)
    }

    /// The sink for an object of a set, which the set will make appear.
    pub fn of_upload(name: String, upload: Upload) -> Self {
        Self::of(Target::Upload(upload.into()), name)
    }

    /// The sink for `--explain`, which keeps nothing.
    pub fn nowhere(name: String, is_file: bool) -> Self {
        Self::of(
            Target::Nowhere {
                is_file,
                position: 0,
            },
            name,
        )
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

    /// The label of a progress bar, if one may show. A bar would garble output that goes to the same terminal.
    pub fn progress_label(&self) -> Option<&'static str> {
        (!self.is_terminal()).then_some("writing")
    }

    /// Claims the space for an output of exactly this size.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        match self.file().filter(|_| self.can_seek()) {
            Some(file) => os::reserve(file, bytes).about(&self.name),
            None => self.expect_at_least(bytes),
        }
    }

    /// Fails at once if an output of this size cannot fit.
    pub fn expect_at_least(&self, bytes: usize) -> Result<()> {
        let regular = self.file_if(|it| it.is_file());
        regular.map_or(Ok(()), |file| os::check_room(file, bytes).about(&self.name))
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).about(&self.name)
    }

    /// Writes the whole of an output that is a header and then the elements.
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
    pub fn finish(self, engine: &Engine, sync: bool) -> Result<()> {
        self.check()?;
        engine.close_inputs()?;
        self.close(sync)
    }

    /// Ends a file of a set. The set hears the inputs when it is committed, since later files may
    /// still read from them.
    pub fn close(mut self, sync: bool) -> Result<()> {
        self.check()?;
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
