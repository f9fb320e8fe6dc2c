//! Output that appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};

use super::linux;
use super::litter::Litter;
use crate::error::{About, Result, fail};
use crate::phrases::size;

/// Below this, asking for space costs more than it saves.
const WORTH_ALLOCATING: usize = 1 << 20;

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Follows symbolic links, even to a file that does not exist yet.
fn followed(path: &Path) -> Result<PathBuf> {
    let mut path: PathBuf = path.components().collect();
    for _ in 0..40 {
        match path.read_link() {
            Ok(target) => path = folder_of(&path).join(target),
            Err(_) => return Ok(path),
        }
    }
    fail!("too many levels of symbolic links")
}

/// Refuses at once if `file` cannot grow to `bytes`, and claims the space where the system can.
pub fn reserve(file: &File, bytes: usize) -> Result<()> {
    check_room(file, bytes)?;
    if bytes >= WORTH_ALLOCATING {
        linux::allocate(file, bytes as u64)
            .about(format_args!("cannot reserve {}", size(bytes)))?;
    }
    Ok(())
}

pub fn check_room(file: &File, bytes: usize) -> Result<()> {
    check_size_limit(bytes)?;
    check_disk(file, bytes)
}

pub fn check_size_limit(bytes: usize) -> Result<()> {
    if let Some(limit) = getrlimit(Resource::Fsize)
        .current
        .filter(|&limit| limit < bytes as u64)
    {
        fail!(
            Limit,
            "it needs {}, but the file size limit (ulimit -f) is {}",
            size(bytes),
            size(limit as usize)
        );
    }
    Ok(())
}

fn check_disk(file: &File, bytes: usize) -> Result<()> {
    // Some network and virtual file systems report no size at all.
    if let Some(disk) = rustix::fs::fstatvfs(file)
        .ok()
        .filter(|disk| disk.f_blocks > 0)
    {
        let free = (disk.f_bavail as usize).saturating_mul(disk.f_frsize as usize);
        if free < bytes {
            fail!(
                Limit,
                "no space left: it needs {}, but the disk has {} free",
                size(bytes),
                size(free)
            );
        }
    }
    Ok(())
}

fn cannot_create(folder: &Path) -> String {
    format!("cannot create a file in '{}'", folder.display())
}

/// A new file that takes its name, and replaces what had it, only on `commit`.
pub struct AtomicFile {
    file: File,
    target: PathBuf,
    /// The temporary name, on systems without unnamed files.
    litter: Option<Litter>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        let target = followed(path)?;
        let folder = folder_of(&target);
        let replaced = target.metadata().ok();
        if replaced.is_some() {
            // A rename would get round a file's write protection.
            rustix::fs::access(&target, rustix::fs::Access::WRITE_OK).map_err(io::Error::from)?;
        }
        let (litter, file) = match linux::unnamed_file(folder) {
            Some(file) => (None, file),
            None => {
                let (litter, file) = Litter::create(folder, |path| File::create_new(path))
                    .about(cannot_create(folder))?;
                (Some(litter), file)
            }
        };
        if let Some(old) = replaced {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only some users may give a file away; the permissions matter more.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
            file.set_permissions(old.permissions())?;
        }
        Ok(Self {
            file,
            target,
            litter,
        })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn commit(self, sync: bool) -> Result<()> {
        let folder = folder_of(&self.target);
        if sync {
            self.file.sync_all()?;
        }
        let litter = match self.litter {
            Some(litter) => Some(litter),
            None => match linux::name_file(&self.file, &self.target) {
                Ok(()) => None,
                // A link cannot replace a file, so the new one has another name for an instant.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    Some(Litter::create(folder, |path| linux::name_file(&self.file, path))?.0)
                }
                Err(error) => return Err(error.into()),
            },
        };
        if let Some(litter) = litter {
            litter.undisturbed(|path| fs::rename(path, &self.target))?;
        }
        if sync {
            sync_folder(folder);
        }
        Ok(())
    }
}

/// Makes a new name durable. Not every file system can, and the data itself is already safe.
fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// A new folder that is filled under a hidden name.
pub struct AtomicFolder {
    litter: Litter,
    target: PathBuf,
}

impl AtomicFolder {
    pub fn create(path: &Path) -> Result<Self> {
        let target = followed(path)?;
        let replaced = target.metadata().ok();
        if replaced.is_some() && target.read_dir()?.next().is_some() {
            fail!("the folder is not empty; name a new or an empty one");
        }
        let target = if replaced.is_some() {
            target.canonicalize()?
        } else {
            target
        };
        let parent = folder_of(&target);
        let (litter, ()) =
            Litter::create(parent, |path| fs::create_dir(path)).about(cannot_create(parent))?;
        if let Some(old) = replaced {
            fs::set_permissions(litter.path(), old.permissions())?;
        }
        Ok(Self { litter, target })
    }

    pub fn check_room(&self, bytes: usize) -> Result<()> {
        check_disk(&File::open(self.litter.path())?, bytes)
    }

    /// Creates a file at a relative path, which the caller has made sure stays inside.
    pub fn create_file(&self, relative: &Path) -> Result<File> {
        Ok(self.litter.undisturbed(|root| {
            let path = root.join(relative);
            fs::create_dir_all(folder_of(&path))?;
            File::create_new(path)
        })?)
    }

    pub fn commit(self, sync: bool) -> Result<()> {
        if sync {
            sync_folder(self.litter.path());
        }
        self.litter
            .undisturbed(|path| fs::rename(path, &self.target))?;
        if sync {
            sync_folder(folder_of(&self.target));
        }
        Ok(())
    }
}
