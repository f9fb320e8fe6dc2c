//! Several files that appear together in a folder, in place of some that are there.
//!
//! They are written in a hidden folder inside it. No system renames several files at once, so one
//! of each set is its key: the old key leaves first and the new one comes last, and nobody who goes
//! by the key sees a mixture. If a rename fails, those before it are undone.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::atomic::{cannot_create, sync_folder};
use super::temp_path::{self, TempPath};
use super::{attributes, room};
use crate::error::{About, Result};

const NEW: &str = "new";
const OLD: &str = "old";

pub struct AtomicSet {
    staged: TempPath,
    folder: Folder,
    names: Vec<PathBuf>,
}

/// One that was made for the set goes again if it stays empty.
struct Folder {
    path: PathBuf,
    is_new: bool,
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.is_new {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

impl AtomicSet {
    /// The folder is made if it does not exist.
    pub fn create(path: &Path) -> Result<Self> {
        let folder = Folder {
            path: path.into(),
            is_new: !path.exists() && fs::create_dir_all(path).is_ok(),
        };
        let made = TempPath::create(path, |staged| fs::create_dir(staged));
        let (staged, ()) = made.about(cannot_create(path))?;
        for part in [NEW, OLD] {
            staged.undisturbed(|staged| fs::create_dir(staged.join(part)))?;
        }
        let names = Vec::new();
        Ok(Self {
            staged,
            folder,
            names,
        })
    }

    /// Refuses at once if the disk cannot take that much.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        room::check_disk(&File::open(self.staged.path())?, bytes)
    }

    /// The key must be the last. A file has the permissions of any that it will replace.
    pub fn create_file(&mut self, name: &Path) -> Result<File> {
        let create = |staged: &Path| File::create_new(staged.join(NEW).join(name));
        let (file, target) = (
            self.staged.undisturbed(create)?,
            self.folder.path.join(name),
        );
        if let Ok(old) = target.metadata() {
            if old.is_dir() {
                return Err(io::Error::from(io::ErrorKind::IsADirectory).into());
            }
            rustix::fs::access(&target, rustix::fs::Access::WRITE_OK).map_err(io::Error::from)?;
            attributes::inherit(&file, &target, &old)?;
        }
        self.names.push(name.into());
        Ok(file)
    }

    /// `old` are the files to remove, their key first. The caller has closed the new ones, and with
    /// `sync` flushed them.
    pub fn commit(self, old: &[PathBuf], sync: bool) -> Result<()> {
        let folder = &self.folder.path;
        self.staged.undisturbed(|staged| {
            let replaced = self.names.iter().filter(|name| !old.contains(name));
            let is_there = |name: &&PathBuf| {
                folder
                    .join(name)
                    .symlink_metadata()
                    .is_ok_and(|it| !it.is_dir())
            };
            let leaving = old.iter().chain(replaced).filter(is_there);
            let leaving = leaving.map(|name| [folder.join(name), staged.join(OLD).join(name)]);
            let coming = self.names.iter();
            let coming = coming.map(|name| [staged.join(NEW).join(name), folder.join(name)]);
            rename_all(&Vec::from_iter(leaving.chain(coming)))
        })?;
        if sync {
            sync_folder(folder)?;
        }
        Ok(())
    }
}

/// Makes every move, or else none.
pub(super) fn rename_all(moves: &[[PathBuf; 2]]) -> io::Result<()> {
    for (done, [from, to]) in moves.iter().enumerate() {
        if let Err(error) = fs::rename(from, to) {
            for [from, to] in moves[..done].iter().rev() {
                // What cannot go back must not be removed with a hidden folder.
                if fs::rename(to, from).is_err() {
                    let kept = format!("{error}; {} is left as {}", from.display(), to.display());
                    temp_path::keep_all();
                    return Err(io::Error::new(error.kind(), kept));
                }
            }
            return Err(error);
        }
    }
    Ok(())
}
