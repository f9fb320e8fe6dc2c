//! A folder that appears whole or not at all.
//!
//! It is filled under a hidden name beside its target, and renamed. Some empty folders cannot be
//! replaced like that: a mount point, one in a folder that may not be written, and the working
//! directory, since the shell would be left in the old one. Then the hidden folder lies inside the
//! target, and what it holds moves up once all of it is written, under a [`SwapMark`].

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::atomic::{cannot_create, sync_folder};
use super::atomic_set::rename_all;
use super::links::{folder_of, followed};
use super::mark::SwapMark;
use super::temp_path::{TEMP_PREFIX, TempPath};
use super::{FileId, attributes, linux, room, with_signals_held};
use crate::error::{About, Result, fail};

/// A new folder, or the contents of an empty one, that take their names only on `commit`.
pub struct AtomicFolder {
    staged: TempPath,
    target: PathBuf,
    replaces: bool,
}

impl AtomicFolder {
    /// Begins the folder for `path`, which must be new or empty.
    pub fn create(path: &Path) -> Result<Self> {
        let target = followed(path)?;
        let Ok(old) = target.metadata() else {
            let staged = hidden_folder_in(folder_of(&target))?;
            return Ok(Self {
                staged,
                target,
                replaces: false,
            });
        };
        let target = target.canonicalize()?;
        let has_leftovers = check_empty(&target)?;
        let inside = hidden_folder_in(&target)?;
        // Whatever would forbid the final rename forbids this one too.
        let move_out = |beside: &Path| fs::rename(inside.path(), beside);
        let beside = (!has_leftovers && !is_working_directory(&old))
            .then(|| TempPath::create(folder_of(&target), move_out));
        let Some(Ok((beside, ()))) = beside else {
            return Ok(Self {
                staged: inside,
                target,
                replaces: false,
            });
        };
        attributes::inherit(&File::open(beside.path())?, &target, &old)?;
        Ok(Self {
            staged: beside,
            target,
            replaces: false,
        })
    }

    /// Begins a folder that will take the place of the one at `path`, and of all that is in it.
    pub fn replacing(path: &Path) -> Result<Self> {
        let target = path.canonicalize()?;
        rustix::fs::access(&target, rustix::fs::Access::WRITE_OK).map_err(io::Error::from)?;
        let staged = hidden_folder_in(folder_of(&target))?;
        attributes::inherit(&File::open(staged.path())?, &target, &target.metadata()?)?;
        Ok(Self {
            staged,
            target,
            replaces: true,
        })
    }

    /// Refuses at once if the disk cannot take that much.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        room::check_disk(&File::open(self.staged.path())?, bytes)
    }

    /// Creates a file at a relative path, which the caller has made sure stays inside.
    pub fn create_file(&self, relative: &Path) -> Result<File> {
        Ok(self.staged.undisturbed(|root| {
            let path = root.join(relative);
            if folder_of(&path) != root {
                fs::create_dir_all(folder_of(&path))?;
            }
            File::create_new(path)
        })?)
    }

    /// Makes the folder appear. Where its contents have to move one by one, they go in ascending
    /// order of the `rank` of their names. The caller has closed every file, and with `sync` flushed
    /// them.
    pub fn commit<R: Ord>(self, rank: impl Fn(&str) -> R, sync: bool) -> Result<()> {
        let changed = folder_of(self.staged.path());
        if sync {
            sync_folder(self.staged.path())?;
        }
        if self.replaces {
            // The old folder ends up under a hidden name, and goes with that.
            let aside = hidden_folder_in(changed)?;
            self.staged
                .undisturbed(|staged| match linux::exchange(staged, &self.target) {
                    true => Ok(()),
                    false => rename_all(&[
                        [self.target.clone(), aside.path().into()],
                        [staged.into(), self.target.clone()],
                    ]),
                })?;
        } else if changed == self.target {
            with_signals_held(|| move_contents(self.staged.path(), &self.target, rank, sync))?;
        } else {
            self.staged
                .undisturbed(|staged| fs::rename(staged, &self.target))?;
        }
        if sync {
            sync_folder(changed)?;
        }
        Ok(())
    }
}

fn hidden_folder_in(folder: &Path) -> Result<TempPath> {
    let made = TempPath::create(folder, |path| fs::create_dir(path));
    Ok(made.about(cannot_create(folder))?.0)
}

fn is_working_directory(folder: &Metadata) -> bool {
    fs::metadata(".").is_ok_and(|working| FileId::from(&working) == FileId::from(folder))
}

/// What a new file system or a killed run leaves in a folder does not count. Says whether there is
/// any of that.
fn check_empty(folder: &Path) -> Result<bool> {
    let mut has_leftovers = false;
    for entry in folder.read_dir()? {
        let name = entry?.file_name();
        if name != "lost+found" && !name.to_string_lossy().starts_with(TEMP_PREFIX) {
            fail!("the folder is not empty; name a new or an empty one");
        }
        has_leftovers = true;
    }
    Ok(has_leftovers)
}

/// Moves everything into an empty folder, or else nothing.
fn move_contents<R: Ord>(
    from: &Path,
    to: &Path,
    rank: impl Fn(&str) -> R,
    sync: bool,
) -> Result<()> {
    let mut mark = SwapMark::place(to, "")?;
    check_empty(to)?;
    let names = from.read_dir()?.map(|entry| Ok(entry?.file_name().into()));
    let mut names = names.collect::<Result<Vec<PathBuf>>>()?;
    names.sort_by_key(|name| rank(&name.to_string_lossy()));
    let moves = Vec::from_iter(names.iter().map(|name| [from.join(name), to.join(name)]));
    mark.around(&names, sync, || rename_all(&moves))
}
