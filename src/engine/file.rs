//! A regular file that is read by position.

use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::Engine;
use super::context::Closing;
use crate::error::{About, Error, Result, error, fail};
use crate::os::{self, FileId, Mapping};

/// Files beyond this many are opened anew for each read, so that ten thousand inputs need few
/// descriptors.
const MOST_KEPT_OPEN: usize = 32;
static KEPT_OPEN: AtomicUsize = AtomicUsize::new(0);

enum Handle {
    Open(File),
    Closed(PathBuf, FileId),
}

pub struct InputFile {
    name: String,
    handle: Handle,
    len: usize,
    was_mapped: AtomicBool,
}

impl InputFile {
    /// `path` is given if the file can be opened again by it.
    pub fn new(
        engine: &Engine,
        name: &str,
        file: File,
        metadata: &Metadata,
        path: Option<&Path>,
    ) -> Arc<Self> {
        let handle = match path {
            Some(path) if KEPT_OPEN.load(Relaxed) >= MOST_KEPT_OPEN => {
                Handle::Closed(path.into(), metadata.into())
            }
            _ => Handle::Open(file),
        };
        let input = Self::with_handle(name.into(), handle, metadata.len() as usize);
        engine.close_later(input.clone());
        input
    }

    pub(super) fn temporary(name: String, file: File, len: usize) -> Arc<Self> {
        Self::with_handle(name, Handle::Open(file), len)
    }

    fn with_handle(name: String, handle: Handle, len: usize) -> Arc<Self> {
        KEPT_OPEN.fetch_add(matches!(handle, Handle::Open(_)).into(), Relaxed);
        Arc::new(Self {
            name,
            handle,
            len,
            was_mapped: AtomicBool::new(false),
        })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn with_file<T>(&self, use_file: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        match &self.handle {
            Handle::Open(file) => use_file(file),
            Handle::Closed(path, id) => {
                let file = File::open(path).about(&self.name)?;
                if FileId::from(&file.metadata().about(&self.name)?) != *id {
                    fail!("{} was replaced while it was being read", self.name);
                }
                use_file(&file)
            }
        }
    }

    pub(super) fn shrank(&self) -> Error {
        error!(
            "{} shrank while it was being read; it had {} bytes",
            self.name, self.len
        )
    }

    fn read_from(&self, file: &File, buffer: &mut [u8], offset: usize) -> Result<()> {
        match file.read_exact_at(buffer, offset as u64) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(self.shrank()),
            outcome => outcome.about(&self.name),
        }
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        self.with_file(|file| self.read_from(file, buffer, offset))
    }

    /// Fills `buffer` with `run` bytes from each offset.
    pub(super) fn read_runs(
        &self,
        buffer: &mut [u8],
        run: usize,
        mut offsets: impl Iterator<Item = usize> + Clone,
    ) -> Result<()> {
        // Tiles follow each other along these runs. Asking for several tiles' worth keeps the
        // disk's requests long.
        let ahead = (32 * run).min(256 << 10).max(run);
        self.with_file(|file| {
            let mut probing = buffer.len() > run;
            for part in buffer.chunks_exact_mut(run) {
                let Some(offset) = offsets.next() else { break };
                if probing {
                    match os::read_if_cached(file, part, offset) {
                        Some(true) => continue,
                        Some(false) => offsets
                            .clone()
                            .chain([offset])
                            .for_each(|at| os::read_ahead(file, at, ahead)),
                        None => {}
                    }
                    probing = false;
                }
                self.read_from(file, part, offset)?;
            }
            Ok(())
        })
    }

    pub(super) fn map(&self, bytes: Range<usize>) -> Option<Mapping> {
        self.was_mapped.store(true, Relaxed);
        self.with_file(|file| Ok(Mapping::new(file, bytes)?)).ok()
    }
}

impl Closing for InputFile {
    /// A mapping shows zeros, and raises nothing, where a file has lost only part of its last page.
    fn close(&self, _engine: &Engine) -> Result<()> {
        if self.was_mapped.load(Relaxed)
            && self
                .with_file(|file| file.metadata().about(&self.name))?
                .len()
                < self.len as u64
        {
            return Err(self.shrank());
        }
        Ok(())
    }
}

impl Drop for InputFile {
    fn drop(&mut self) {
        KEPT_OPEN.fetch_sub(matches!(self.handle, Handle::Open(_)).into(), Relaxed);
    }
}
