//! The mark that lies in a folder while several of its files change as one.
//!
//! A writer holds a lock on the mark, so that writers take turns. Whoever lists the folder and finds
//! the mark refuses to read it. A writer that is killed leaves the mark, with the names of the files
//! that it was moving, and the next writer clears those away.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::FileId;
use super::atomic::sync_folder;
use super::links::folder_of;
use super::temp_path;
use crate::error::{About, Result};

const PREFIX: &str = ".tensor-unfinished";

/// The name of the mark for one set of files in a folder. The set of all of them has an empty name.
pub fn swap_mark_name(set: &str) -> String {
    format!("{PREFIX}{}{set}", if set.is_empty() { "" } else { "-" })
}

/// Whether a file's name is that of a mark.
pub fn is_swap_mark(file_name: &str) -> bool {
    file_name.starts_with(PREFIX)
}

/// A mark that this process holds.
pub(super) struct SwapMark {
    path: PathBuf,
    file: File,
    left_behind: Vec<PathBuf>,
    /// Whether the folder is whole, so that the mark may go.
    is_whole: bool,
}

impl SwapMark {
    /// Waits for any other writer of the set, and then holds the mark.
    pub fn place(folder: &Path, set: &str) -> Result<Self> {
        let path = folder.join(swap_mark_name(set));
        let mut file = lock_file(&path).about(path.display())?;
        let mut listed = Vec::new();
        file.read_to_end(&mut listed)?;
        let names = listed.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let names = names.filter(|&name| Path::new(name).file_name() == Some(name));
        let left_behind = Vec::from_iter(names.map(PathBuf::from));
        Ok(Self {
            path,
            file,
            is_whole: left_behind.is_empty(),
            left_behind,
        })
    }

    /// The files that a killed writer was moving. Any of them may be there.
    pub fn left_behind(&self) -> &[PathBuf] {
        &self.left_behind
    }

    /// Runs `change`, which moves the files of these names, and undoes itself if it fails.
    pub fn around(
        &mut self,
        names: &[PathBuf],
        sync: bool,
        change: impl FnOnce() -> io::Result<()>,
    ) -> Result<()> {
        let mut listed = Vec::new();
        for name in names {
            listed.extend(name.as_os_str().as_bytes().iter().chain(&[0]));
        }
        self.file
            .write_all_at(&listed, self.file.metadata()?.len())?;
        let make_durable = || match sync {
            true => self.file.sync_all().and(sync_folder(folder_of(&self.path))),
            false => Ok(()),
        };
        make_durable()?;
        let changed = change();
        self.is_whole = changed.is_ok() || (self.is_whole && !temp_path::keeps_all());
        Ok(changed.and_then(|()| make_durable())?)
    }
}

impl Drop for SwapMark {
    fn drop(&mut self) {
        if self.is_whole {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Opens or creates the file, and waits for its lock. The holder before us may have removed it.
fn lock_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options
        .read(true)
        .write(true)
        .create(true)
        .custom_flags(libc::O_NOFOLLOW);
    loop {
        let file = options.open(path)?;
        match file.lock() {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            // Some file systems have no locks, and must still be written to.
            Err(_) => return Ok(file),
            Ok(()) => {}
        }
        let locked = FileId::from(&file.metadata()?);
        if path
            .metadata()
            .is_ok_and(|now| FileId::from(&now) == locked)
        {
            return Ok(file);
        }
    }
}
