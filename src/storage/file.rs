//! A regular file that is read by position. A local one is looked at again afterwards in case it has
//! changed; a distant one finds that out with each request.

use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::SystemTime;

use super::remote::RemoteFile;
use crate::engine::{Engine, Extent, Verify};
use crate::error::{About, Error, Result, error, fail};
use crate::os::{self, FileId, HUGE_PAGE, Mapping};

/// Files beyond this many are opened anew for each read, so that ten thousand inputs need few
/// descriptors. Most of those that the system allows are left for outputs, spills and connections.
static MOST_KEPT_OPEN: LazyLock<usize> = LazyLock::new(|| (os::most_open_files() / 4).min(256));
static KEPT_OPEN: AtomicUsize = AtomicUsize::new(0);

enum Handle {
    Open(File),
    Closed(PathBuf),
    Temporary(Arc<File>),
    Remote(RemoteFile),
}

/// A file of a fixed length, which any thread may read. A change to it becomes an error.
pub struct InputFile {
    name: Arc<str>,
    handle: Handle,
    id: FileId,
    len: usize,
    modified: Option<SystemTime>,
    /// A mapping of the whole file, if that is cached in huge pages.
    huge_pages: OnceLock<Option<Box<Mapping>>>,
}

/// The error for an input whose values may be a mixture of old and new ones.
pub fn changed_while_read(name: &str) -> Error {
    error!(
        Damaged,
        "{name} changed while it was being read; run this again once nothing writes to it"
    )
}

impl InputFile {
    /// Takes a local file, which is looked at again when the engine closes its inputs. `path` is
    /// given if the file can be opened again by it.
    pub fn new(
        engine: &Engine,
        name: &str,
        file: File,
        metadata: &Metadata,
        path: Option<&Path>,
    ) -> Arc<Self> {
        let handle = match path {
            Some(path) if KEPT_OPEN.load(Relaxed) >= *MOST_KEPT_OPEN => Handle::Closed(path.into()),
            _ => {
                KEPT_OPEN.fetch_add(1, Relaxed);
                Handle::Open(file)
            }
        };
        let input = Arc::new(Self {
            name: name.into(),
            handle,
            id: metadata.into(),
            len: metadata.len() as usize,
            modified: metadata.modified().ok(),
            huge_pages: OnceLock::new(),
        });
        engine.verify_later(input.clone());
        input
    }

    /// The first `len` bytes of the file that holds an extent.
    pub(super) fn temporary(Extent { name, file, .. }: Extent, len: usize) -> Result<Arc<Self>> {
        let id = FileId::from(&file.metadata().about(&name)?);
        let handle = Handle::Temporary(file);
        Ok(Arc::new(Self {
            name,
            handle,
            id,
            len,
            modified: None,
            huge_pages: OnceLock::new(),
        }))
    }

    /// Takes a file on another machine. `name` is for messages.
    pub fn remote(name: &str, file: RemoteFile) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            id: file.id(),
            len: file.len(),
            modified: None,
            huge_pages: OnceLock::new(),
            handle: Handle::Remote(file),
        })
    }

    /// Whether each read is a request to another machine.
    pub fn is_distant(&self) -> bool {
        matches!(self.handle, Handle::Remote(_))
    }

    /// What identifies the file, and for a distant one its version too.
    pub fn id(&self) -> FileId {
        self.id
    }

    /// The bytes that the file had when it was opened.
    pub fn len(&self) -> usize {
        self.len
    }

    fn with_file<T>(&self, use_file: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        match &self.handle {
            Handle::Open(file) => use_file(file),
            Handle::Temporary(file) => use_file(file),
            Handle::Remote(_) => fail!(Internal, "{} has no descriptor", self.name),
            Handle::Closed(path) => {
                let file = File::open(path).about(&self.name)?;
                let now = file.metadata().about(&self.name)?;
                if FileId::from(&now) != self.id {
                    fail!("{} was replaced while it was being read", self.name);
                }
                self.check_unchanged(&now)?;
                use_file(&file)
            }
        }
    }

    /// The error for a file that no longer has all its bytes.
    pub(super) fn shrank(&self) -> Error {
        error!(
            Damaged,
            "{} shrank while it was being read; it had {} bytes", self.name, self.len
        )
    }

    fn check_unchanged(&self, now: &Metadata) -> Result<()> {
        // A mapping shows zeros, and raises nothing, where a file has lost part of its last page.
        if now.len() < self.len as u64 {
            return Err(self.shrank());
        }
        if now.modified().ok() != self.modified || now.len() != self.len as u64 {
            return Err(changed_while_read(&self.name));
        }
        Ok(())
    }

    fn read_from(&self, file: &File, buffer: &mut [u8], offset: usize) -> Result<()> {
        match file.read_exact_at(buffer, offset as u64) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(self.shrank()),
            outcome => outcome.about(&self.name),
        }
    }

    /// Fills all of `buffer` from an offset.
    pub fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        match &self.handle {
            Handle::Remote(file) => file.read_at(buffer, offset),
            _ => self.with_file(|file| self.read_from(file, buffer, offset)),
        }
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

    /// A mapping of the whole file with no page in it yet, if some places across the file show that
    /// the system has it cached in huge pages.
    pub(super) fn in_huge_pages(&self) -> Option<&Mapping> {
        const PROBES: usize = 6;
        let probe = |file: &File| {
            let (mapping, pages) = (Mapping::new(file, 0..self.len)?, self.len / HUGE_PAGE);
            let is_huge = |number: &usize| {
                let offset = (2 * number + 1) * pages / (2 * PROBES) * HUGE_PAGE;
                os::read_if_cached(file, &mut [0], offset) == Some(true)
                    && mapping.has_huge_page_at(offset)
            };
            // One stretch of small pages costs little.
            let is_mostly_huge =
                pages > 0 && (0..PROBES).filter(|it| !is_huge(it)).nth(1).is_none();
            Ok(is_mostly_huge.then(|| mapping.into()))
        };
        let found = self
            .huge_pages
            .get_or_init(|| self.with_file(probe).ok().flatten());
        found.as_deref()
    }

    /// A mapping of a range. `None` for a distant file, or if the system refuses.
    pub(super) fn map(&self, bytes: Range<usize>) -> Option<Mapping> {
        self.with_file(|file| Ok(Mapping::new(file, bytes)?)).ok()
    }
}

impl Verify for InputFile {
    fn verify(&self, _: &Engine) -> Result<()> {
        let now = match &self.handle {
            // A file that has only lost its name was whole when it was last read.
            Handle::Closed(path) => path
                .metadata()
                .ok()
                .filter(|now| FileId::from(now) == self.id),
            _ => Some(self.with_file(|file| file.metadata().about(&self.name))?),
        };
        now.map_or(Ok(()), |now| self.check_unchanged(&now))
    }
}

impl Drop for InputFile {
    fn drop(&mut self) {
        KEPT_OPEN.fetch_sub(matches!(self.handle, Handle::Open(_)).into(), Relaxed);
    }
}
