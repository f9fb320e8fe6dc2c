//! A file that appears whole or not at all.
//!
//! It is written without a name, or under a hidden one, and takes its name only when the system has
//! confirmed every write. The exception is a target that is itself a mount point, as a file handed
//! to a container is. That cannot be renamed over, so the finished file is copied into it.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Seek};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::attributes::{self, if_allowed};
use super::links::{folder_of, followed};
use super::temp_path::TempPath;
use super::{confirm_writes, linux};
use crate::error::{About, Result};

/// What an error begins with when a folder takes no new file.
pub(super) fn cannot_create(folder: &Path) -> String {
    format!("cannot create a file in '{}'", folder.display())
}

/// Makes a new name durable, where the file system can.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if_allowed(File::open(folder).and_then(|folder| folder.sync_all())).map(drop)
}

/// A new file that takes its name, and replaces what had it, only on `commit`.
pub struct AtomicFile {
    file: File,
    target: PathBuf,
    name: StagedName,
}

enum StagedName {
    /// None yet, in the target's folder.
    Unnamed,
    /// On systems without unnamed files.
    Hidden(TempPath),
    /// The file lies elsewhere, because the target is mounted in a folder that may not be written.
    Never,
}

impl AtomicFile {
    /// Begins the file for `path`, or for where that links to. It already has the owner,
    /// permissions and attributes of any that it will replace.
    pub fn create(path: &Path) -> Result<Self> {
        let target = followed(path)?;
        let folder = folder_of(&target);
        let Ok(old) = target.metadata() else {
            let (file, name) = stage_in(folder, 0o666).about(cannot_create(folder))?;
            return Ok(Self { file, target, name });
        };
        // A rename would get round a file's write protection.
        rustix::fs::access(&target, rustix::fs::Access::WRITE_OK).map_err(io::Error::from)?;
        // It is no more open than the old one even if `chmod` is refused.
        let (file, name) = match stage_in(folder, old.mode() & 0o666) {
            Ok((file, name)) => {
                attributes::inherit(&file, &target, &old).about("cannot keep its attributes")?;
                (file, name)
            }
            Err(error) if shows_mount(&error, folder, &old) => {
                let elsewhere = super::default_temp_dir();
                let file = tempfile::tempfile_in(&elsewhere).map_err(|_| error);
                (file.about(cannot_create(folder))?, StagedName::Never)
            }
            Err(error) => return Err(error).about(cannot_create(folder)),
        };
        Ok(Self { file, target, name })
    }

    /// The file for reading and writing, which nobody else can see yet.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives the file its name. With `sync`, the data is on the disk before that.
    pub fn commit(self, sync: bool) -> Result<()> {
        let Self { file, target, name } = self;
        if sync {
            file.sync_all()?;
        }
        confirm_writes(&file)?;
        let folder = folder_of(&target);
        let hidden = match name {
            StagedName::Never => return copy_into(&file, &target, sync),
            StagedName::Hidden(hidden) => Some(hidden),
            StagedName::Unnamed => match linux::name_file(&file, &target) {
                Ok(()) => None,
                // A link cannot replace a file, so the new one has another name for an instant.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    Some(TempPath::create(folder, |path| linux::name_file(&file, path))?.0)
                }
                Err(error) => return Err(error.into()),
            },
        };
        if let Some(hidden) = hidden {
            hidden.undisturbed(|path| match fs::rename(path, &target) {
                Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                    copy_into(&file, &target, sync)
                }
                outcome => Ok(outcome?),
            })?;
        }
        if sync {
            sync_folder(folder)?;
        }
        Ok(())
    }
}

fn stage_in(folder: &Path, mode: u32) -> io::Result<(File, StagedName)> {
    if let Some(file) = linux::unnamed_file(folder, mode) {
        return Ok((file, StagedName::Unnamed));
    }
    let mut options = File::options();
    options.read(true).write(true).create_new(true).mode(mode);
    let (hidden, file) = TempPath::create(folder, |path| options.open(path))?;
    Ok((file, StagedName::Hidden(hidden)))
}

/// Whether a writable file, in a folder that refused a new one with `error`, is mounted there.
fn shows_mount(error: &io::Error, folder: &Path, file: &Metadata) -> bool {
    error.kind() == ErrorKind::ReadOnlyFilesystem
        || folder
            .metadata()
            .is_ok_and(|folder| folder.dev() != file.dev())
}

/// The space is claimed before the first byte changes, so that a full disk costs nothing.
fn copy_into(mut finished: &File, target: &Path, sync: bool) -> Result<()> {
    let mut target = File::options().write(true).open(target)?;
    let (old_len, new_len) = (target.metadata()?.len(), finished.metadata()?.len());
    if let Err(error) = linux::allocate(&target, new_len) {
        target.set_len(old_len)?;
        return Err(error.into());
    }
    finished.rewind()?;
    io::copy(&mut finished, &mut target)?;
    target.set_len(new_len)?;
    if sync {
        target.sync_all()?;
    }
    Ok(confirm_writes(&target)?)
}
