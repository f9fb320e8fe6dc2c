//! The bytes of one output file, on their way to a disk, a pipe or S3.
//!
//! A write goes one way. A format's writer takes members from `outgoing`, and puts their bytes into
//! a sink: the one for its destination, or one for each file of a `file_set`. Neither a sink nor a
//! set calls back into a writer.
//!
//! Any sink takes bytes in order. A writer that must go back calls [`Sink::by_way_of_file`], which
//! works for pipes, S3 and gzip too.

use std::fs::{File, FileType};
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileTypeExt;

use super::destination::Destination;
use super::gzip::GzipWriter;
use crate::engine::{Engine, Extent};
use crate::error::{About, Error, Result};
use crate::exec::Pass;
use crate::graph::Tensor;
use crate::os::{self, AtomicFile};
use crate::storage::{FileRange, Scratch, Upload};

/// Small writes wait here. A header then reaches a pipe only with its first block, and not at all
/// if that fails.
const HELD_BACK: usize = 32 << 10;
/// The bytes of a temporary file that go to the output in one write.
const COPIED_AT_ONCE: usize = 256 << 10;

/// Where the bytes of a sink go.
enum Outlet {
    File(AtomicFile),
    /// A file of a set, which the set will give its name; or a temporary file.
    Staged(File),
    OutputStream(os::OutputStream),
    Upload(Box<Upload>),
    Gzip(Box<GzipWriter<Outlet>>),
    /// Under `--explain`. Writers treat it as they would the destination, and nothing is kept.
    Nowhere {
        is_file: bool,
        position: u64,
    },
}

impl Outlet {
    /// The file that takes the bytes as they are, if there is one.
    fn file(&self) -> Option<&File> {
        match self {
            Self::File(atomic) => Some(atomic.file()),
            Self::Staged(file) => Some(file),
            Self::OutputStream(stream) => Some(stream.file()),
            Self::Upload(_) | Self::Gzip(_) | Self::Nowhere { .. } => None,
        }
    }

    /// Ends the output, and makes it appear unless a set will. `name` is for messages.
    fn close(self, name: &str, sync: bool) -> Result<()> {
        match self {
            Self::File(atomic) => atomic.commit(sync).about(name),
            Self::Upload(upload) => upload.finish(),
            Self::Gzip(gzip) => gzip.finish().about(name)?.close(name, sync),
            Self::Staged(_) | Self::OutputStream(_) | Self::Nowhere { .. } => {
                let Some(file) = self.file() else {
                    return Ok(());
                };
                if sync && file.metadata().is_ok_and(|it| it.is_file()) {
                    file.sync_all().about(name)?;
                }
                os::confirm_writes(file).about(name)
            }
        }
    }
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::File(atomic) => atomic.file().write(bytes),
            Self::Staged(file) => file.write(bytes),
            Self::OutputStream(stream) => stream.write(bytes),
            Self::Upload(upload) => upload.write(bytes),
            Self::Gzip(gzip) => gzip.write(bytes),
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
    /// The output as messages give it.
    pub name: String,
    outlet: Outlet,
    /// Small writes that have not reached the outlet yet.
    pending: Vec<u8>,
    /// The first write that failed. An encoder may reword the error, or drop it.
    failure: Option<Error>,
}

impl Sink {
    /// The sink for an output of one file.
    pub fn open(engine: &Engine, destination: &Destination) -> Result<Self> {
        let name = destination.name();
        let outlet = match destination {
            _ if engine.is_explaining() => {
                return Ok(Self::nowhere(
                    name,
                    matches!(destination, Destination::File(_)),
                ));
            }
            Destination::Object(key) | Destination::Prefix(key) => {
                Outlet::Upload(Upload::new(engine, key.clone()).into())
            }
            Destination::Stdout => Outlet::OutputStream(os::standard_output().about(&name)?),
            Destination::Device(path) => {
                Outlet::OutputStream(os::OutputStream::open_output(path).about(&name)?)
            }
            Destination::File(path) | Destination::Folder(path) => {
                Outlet::File(AtomicFile::create(path).about(&name)?)
            }
        };
        if let Outlet::OutputStream(stream) = &outlet {
            os::grow_pipe(stream.file());
        }
        Ok(Self::of(outlet, name))
    }

    /// The sink for a file of a set, which the set will give its name.
    pub fn of_staged(file: File, name: String) -> Self {
        Self::of(Outlet::Staged(file), name)
    }

    /// The sink for an object of a set, which the set will make appear.
    pub fn of_upload(name: String, upload: Upload) -> Self {
        Self::of(Outlet::Upload(upload.into()), name)
    }

    /// The sink for `--explain`, which keeps nothing.
    pub fn nowhere(name: String, is_file: bool) -> Self {
        Self::of(
            Outlet::Nowhere {
                is_file,
                position: 0,
            },
            name,
        )
    }

    fn of(outlet: Outlet, name: String) -> Self {
        Self {
            name,
            outlet,
            pending: Vec::new(),
            failure: None,
        }
    }

    /// The same sink, with gzip around all that is written. Nothing may have been written yet.
    pub fn in_gzip(self, engine: &Engine) -> Self {
        let gzip = GzipWriter::new(self.outlet, &engine.budget);
        Self::of(Outlet::Gzip(gzip.into()), self.name)
    }

    /// Whether the bytes are compressed on their way.
    pub fn is_in_gzip(&self) -> bool {
        matches!(self.outlet, Outlet::Gzip(_))
    }

    /// The file, if it is of such a type.
    fn file_if(&self, is_wanted: fn(FileType) -> bool) -> Option<&File> {
        let file = self.outlet.file()?;
        is_wanted(file.metadata().ok()?.file_type()).then_some(file)
    }

    /// Whether the bytes would be shown on a terminal.
    pub fn is_terminal(&self) -> bool {
        self.outlet.file().is_some_and(File::is_terminal)
    }

    /// Whether another program reads the bytes as they come.
    pub fn is_pipe(&self) -> bool {
        self.file_if(|it| it.is_fifo() || it.is_socket()).is_some()
    }

    /// Whether bytes can be written by position, and written again.
    pub fn can_seek(&self) -> bool {
        matches!(
            self.outlet,
            Outlet::File(_) | Outlet::Staged(_) | Outlet::Nowhere { is_file: true, .. }
        )
    }

    /// The label of a progress bar, if one may show. A bar would garble output that goes to the same terminal.
    pub fn progress_label(&self) -> Option<&'static str> {
        (!self.is_terminal()).then_some("writing")
    }

    /// Claims the space for an output of exactly this size.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        match self.outlet.file().filter(|_| self.can_seek()) {
            Some(file) => os::reserve(file, bytes).about(&self.name),
            None => self.expect_at_least(bytes),
        }
    }

    /// Fails at once if an output of this size cannot fit.
    pub fn expect_at_least(&self, bytes: usize) -> Result<()> {
        let regular = self.file_if(|it| it.is_file());
        regular.map_or(Ok(()), |file| os::check_room(file, bytes).about(&self.name))
    }

    /// Appends bytes.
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
        match self.outlet.file() {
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
        self.go_to(start + tensor.bytes())
    }

    /// Has the next bytes go to this position of a sink that can seek.
    pub fn go_to(&mut self, position: usize) -> Result<()> {
        self.seek(SeekFrom::Start(position as u64))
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
            let pipe = self.outlet.file().expect("a pipe is a file");
            self.put(block.data[0].give_to(pipe))
        })
    }

    /// Has `write` fill a sink that can seek, with the whole of the output. That is this sink if it
    /// can, and otherwise a temporary file, which is then copied here.
    pub fn by_way_of_file(
        &mut self,
        engine: &Engine,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.can_seek() {
            return write(self);
        }
        if engine.is_explaining() {
            return write(&mut Self::nowhere(self.name.clone(), true));
        }
        let Extent { name, file, .. } = engine.spill_files().growing()?;
        let mut spool = Self::of_staged(file.try_clone().about(&name)?, name.to_string());
        let written = write(&mut spool);
        spool.check().and(written)?;
        spool.rewind().about(&name)?;
        self.put_copy_of(engine, &file, &name)
    }

    /// Appends all of a file that stands at its start, and that messages call `name`.
    fn put_copy_of(&mut self, engine: &Engine, mut file: &File, name: &str) -> Result<()> {
        let len = file.metadata().about(name)?.len() as usize;
        self.reserve(len)?;
        let progress = engine.progress(self.progress_label(), Some(len));
        let mut buffer = vec![0; len.min(COPIED_AT_ONCE)];
        for start in (0..len).step_by(COPIED_AT_ONCE) {
            let part = &mut buffer[..COPIED_AT_ONCE.min(len - start)];
            file.read_exact(part).about(name)?;
            self.put(part)?;
            progress.advance(part.len());
        }
        Ok(())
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

    /// Ends a file of a set. The inputs are verified only when the set is committed, since later
    /// files may still read from them.
    pub fn close(mut self, sync: bool) -> Result<()> {
        self.check()?;
        self.flush().about(&self.name)?;
        self.outlet.close(&self.name, sync)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() + bytes.len() > HELD_BACK {
            self.flush()?;
        }
        if bytes.len() > HELD_BACK {
            let written = self.outlet.write_all(bytes);
            return written
                .map(|()| bytes.len())
                .map_err(|error| self.remember(error));
        }
        self.pending.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.outlet.write_all(&self.pending);
        self.pending.clear();
        written.map_err(|error| self.remember(error))
    }
}

impl Seek for Sink {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        match (&mut self.outlet, to) {
            (Outlet::Nowhere { position, .. }, SeekFrom::Start(start)) => {
                *position = start;
                Ok(start)
            }
            (Outlet::Nowhere { position, .. }, _) => Ok(*position),
            _ => self
                .outlet
                .file()
                .ok_or(io::ErrorKind::NotSeekable)?
                .seek(to),
        }
    }
}
