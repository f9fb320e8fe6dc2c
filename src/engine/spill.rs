//! Temporary files. They have no name, so they vanish however the process ends.
//!
//! Small values share a file, or thousands of them would take a descriptor each. A shared file goes
//! when the last value in it does.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use super::executor::lock;
use crate::error::{About, Result};
use crate::os;

/// A shared file takes no more values once it would pass this size.
const SHARED_FILE_BYTES: usize = 32 << 20;
/// Values begin at multiples of this, so that no two share a page.
const PAGE: usize = 4 << 10;

/// Room in a temporary file.
#[derive(Clone)]
pub struct Extent {
    /// What messages call the file.
    pub name: Arc<str>,
    pub file: Arc<File>,
    pub start: usize,
}

/// Hands out room in temporary files of one folder.
pub struct SpillFiles {
    folder: PathBuf,
    /// The file that small values go into, and how much of it is taken.
    shared: Mutex<(Weak<File>, usize)>,
}

impl SpillFiles {
    /// No file is made until room is asked for.
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            shared: Mutex::default(),
        }
    }

    fn name(&self) -> Arc<str> {
        let folder = self.folder.display();
        format!("a temporary file in '{folder}' (see --temp-dir)").into()
    }

    /// Words the failure to create a file without the random name that was tried.
    fn created<T>(&self, attempt: io::Result<T>) -> Result<T> {
        let reworded = attempt.map_err(|error| {
            let own = File::open(&self.folder).err();
            own.unwrap_or_else(|| error.kind().into())
        });
        reworded.about(format_args!("cannot create {}", self.name()))
    }

    /// A new file, which may grow to any length.
    pub fn growing(&self) -> Result<Extent> {
        let name = self.name();
        let file = self.created(tempfile::tempfile_in(&self.folder))?.into();
        Ok(Extent {
            name,
            file,
            start: 0,
        })
    }

    /// Room for `len` bytes. If they need a file of their own, a disk that cannot hold it is found
    /// out now.
    pub fn sized(&self, len: usize) -> Result<Extent> {
        let mut shared = lock(&self.shared);
        let (start, end) = (shared.1, shared.1.saturating_add(len));
        if let Some(file) = shared.0.upgrade()
            && end <= SHARED_FILE_BYTES
            && os::check_size_limit(end).is_ok()
        {
            shared.1 = end.next_multiple_of(PAGE);
            return Ok(Extent {
                name: self.name(),
                file,
                start,
            });
        }
        let extent = self.growing()?;
        os::reserve(&extent.file, len).about(&extent.name)?;
        if len < SHARED_FILE_BYTES {
            *shared = (Arc::downgrade(&extent.file), len.next_multiple_of(PAGE));
        }
        Ok(extent)
    }
}
