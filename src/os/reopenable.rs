//! Temporary files for libraries that open their output by its path.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::linux;
use super::temp_path::TempPath;

/// An empty temporary file that can be opened again by a path. It goes when this is dropped.
pub enum ReopenableFile {
    /// It has no name in any folder, and so vanishes even if the process is killed.
    Unnamed { path: PathBuf, _open: File },
    /// On systems without unnamed files.
    Hidden(TempPath),
}

impl ReopenableFile {
    /// Makes a file that only its owner may read.
    pub fn create_in(folder: &Path) -> io::Result<Self> {
        const PRIVATE: u32 = 0o600;
        if let Some(file) = linux::unnamed_file(folder, PRIVATE)
            && let Some(path) = linux::path_of_open(&file)
        {
            return Ok(Self::Unnamed { path, _open: file });
        }
        let mut options = File::options();
        options.write(true).create_new(true).mode(PRIVATE);
        let (hidden, _) = TempPath::create(folder, |path| options.open(path))?;
        Ok(Self::Hidden(hidden))
    }

    /// The path by which this process can open the file.
    pub fn path(&self) -> &Path {
        match self {
            Self::Unnamed { path, .. } => path,
            Self::Hidden(hidden) => hidden.path(),
        }
    }
}
