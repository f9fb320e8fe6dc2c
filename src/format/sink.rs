//! Where the bytes of one output go.

use std::fs::File;
use std::io::{self, IsTerminal, Seek, SeekFrom, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::engine::Engine;
use crate::error::{About, Error, Result, fail};
use crate::exec::Pass;
use crate::graph::Tensor;
use crate::os::{self, AtomicFile};
use crate::storage::FileRange;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    /// A regular file or a store, which appears whole or not at all.
    File(PathBuf),
    /// A device, a FIFO or an open descriptor, which is written to and never replaced.
    Device(PathBuf),
    Folder(PathBuf),
}

impl Destination {
    /// The regular file that this would replace, if it exists.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            _ => None,
        }
    }

    /// What `-o PATH` means. `is_store` says that the format is one whose files are folders.
    pub fn of_path(path: &Path, is_store: bool) -> Result<Self> {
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
    /// Under `--explain`. It takes the path that the destination would, and keeps nothing.
    Nowhere {
        null: File,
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
                null: File::open("/dev/null").about(&name)?,
                is_file: matches!(destination, Destination::File(_)),
                position: 0,
            },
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

    fn of(target: Target, name: String) -> Self {
        Self {
            name,
            target,
            pending: Vec::new(),
            failure: None,
        }
    }

    fn file(&self) -> &File {
        match &self.target {
            Target::File(atomic) => atomic.file(),
            Target::Staged(file) => file,
            Target::Stream(stream) => stream.file(),
            Target::Nowhere { null, .. } => null,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.file().is_terminal()
    }

    pub fn is_pipe(&self) -> bool {
        self.file()
            .metadata()
            .is_ok_and(|found| found.file_type().is_fifo() || found.file_type().is_socket())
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
        if matches!(self.target, Target::File(_) | Target::Staged(_)) {
            os::reserve(self.file(), bytes).about(&self.name)
        } else {
            self.expect_at_least(bytes)
        }
    }

    pub fn expect_at_least(&self, bytes: usize) -> Result<()> {
        let is_regular = self.file().metadata().is_ok_and(|found| found.is_file());
        if is_regular {
            os::check_room(self.file(), bytes).about(&self.name)
        } else {
            Ok(())
        }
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
        let place = FileRange {
            name: &self.name,
            file: self.file(),
            start,
            existing: false,
        };
        tensor.write_dense(engine, "writing", &place)?;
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
            self.put(block.data[0].give_to(self.file()))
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
            Target::Nowhere { .. } => Ok(()),
            Target::Staged(_) | Target::Stream(_) => {
                let file = self.file();
                if sync && file.metadata().is_ok_and(|found| found.is_file()) {
                    file.sync_all().about(&self.name)?;
                }
                os::confirm_writes(file).about(&self.name)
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
            _ => self.file().seek(to),
        }
    }
}
