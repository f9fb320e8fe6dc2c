//! Several files that appear together in a folder, in place of some that are there.
//!
//! They are written in a hidden folder inside it. No system renames several files at once, so one
//! of each set is its key: the old key leaves first and the new one comes last, and nobody who goes
//! by the key sees a mixture. A [`SwapMark`] keeps out other writers, and those who list the folder.
//! If a rename fails, those before it are undone.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::atomic::cannot_create;
use super::mark::SwapMark;
use super::temp_path::{self, TempPath};
use super::{attributes, room, with_signals_held};
use crate::error::{About, ErrorKind, Result};

const NEW: &str = "new";
const OLD: &str = "old";

/// New files that take their names in a folder only on `commit`.
pub struct AtomicSet {
    staged: TempPath,
    folder: TargetFolder,
    names: Mutex<Vec<PathBuf>>,
}

/// One that was made for the set goes again if it stays empty.
struct TargetFolder {
    path: PathBuf,
    is_new: bool,
}

impl Drop for TargetFolder {
    fn drop(&mut self) {
        if self.is_new {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

impl AtomicSet {
    /// Begins a set in the folder `path`, which is made if it does not exist.
    pub fn create(path: &Path) -> Result<Self> {
        let folder = TargetFolder {
            path: path.into(),
            is_new: !path.exists() && fs::create_dir_all(path).is_ok(),
        };
        let made = TempPath::create(path, |staged| fs::create_dir(staged));
        let (staged, ()) = made.about(cannot_create(path))?;
        for part in [NEW, OLD] {
            staged.undisturbed(|staged| fs::create_dir(staged.join(part)))?;
        }
        let names = Mutex::default();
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

    /// Creates a file of the set, with the permissions of any that it will replace. The key must be
    /// created last.
    pub fn create_file(&self, name: &Path) -> Result<File> {
        let create = |staged: &Path| File::create_new(staged.join(NEW).join(name));
        let (file, target) = (
            self.staged.undisturbed(create)?,
            self.folder.path.join(name),
        );
        if let Ok(old) = target.metadata() {
            if old.is_dir() {
                return Err(io::Error::from(io::ErrorKind::IsADirectory).into());
            }
            let inherit = || -> Result<()> {
                let access = rustix::fs::access(&target, rustix::fs::Access::WRITE_OK);
                access.map_err(io::Error::from)?;
                Ok(attributes::inherit(&file, &target, &old)?)
            };
            match inherit() {
                // Another writer is putting its own set in place.
                Err(error) if error.kind() == ErrorKind::Missing => {}
                outcome => outcome?,
            }
        }
        self.names
            .lock()
            .expect("no holder panics")
            .push(name.into());
        Ok(file)
    }

    /// Puts the files in place of the set called `name`. `find_old` gives the files to remove, their
    /// key first, and is called once no other writer can change them. The caller has closed the new
    /// files, and with `sync` flushed them.
    pub fn commit(
        self,
        name: &str,
        find_old: impl FnOnce() -> Result<Vec<PathBuf>>,
        sync: bool,
    ) -> Result<()> {
        let (folder, staged) = (&self.folder.path, self.staged.path());
        let new = self.names.into_inner().expect("no holder panics");
        with_signals_held(|| {
            let mut mark = SwapMark::place(folder, name)?;
            let mut involved = find_old()?;
            involved.extend(mark.left_behind().iter().chain(&new).cloned());
            let mut seen = HashSet::new();
            involved.retain(|name| seen.insert(name.clone()));
            let is_there = |name: &&PathBuf| {
                let found = folder.join(name).symlink_metadata();
                found.is_ok_and(|it| !it.is_dir())
            };
            let leaving = involved.iter().filter(is_there);
            let leaving = leaving.map(|name| [folder.join(name), staged.join(OLD).join(name)]);
            let coming = new.iter();
            let coming = coming.map(|name| [staged.join(NEW).join(name), folder.join(name)]);
            let moves = Vec::from_iter(leaving.chain(coming));
            mark.around(&involved, sync, || rename_all(&moves))
        })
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
