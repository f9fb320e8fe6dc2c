//! Temporary files and folders that have a name, and so must be removed on every way out, signals
//! included.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fs, io};

use super::undo::Undo;

/// What the name of every temporary file begins with. No folder has such a file as a member.
pub const TEMP_PREFIX: &str = ".tensor-";

static KEEPS_ALL: AtomicBool = AtomicBool::new(false);
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A hidden name that is removed when this is dropped, unless it was renamed.
pub struct TempPath(PathBuf);

impl TempPath {
    /// Calls `make` with unused names in `folder` until one is free.
    pub fn create<T>(
        folder: &Path,
        make: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        watch_signals();
        let mut paths = paths();
        let mut builder = tempfile::Builder::new();
        let (made, path) = builder
            .prefix(TEMP_PREFIX)
            .suffix(".tmp")
            .make_in(folder, make)?
            .keep()?;
        paths.push(path.clone());
        Ok((Self(path), made))
    }

    /// The hidden name. Only [`Self::undisturbed`] keeps a signal from removing it meanwhile.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Runs `change` on the path while no sweep can start.
    pub fn undisturbed<T>(&self, change: impl FnOnce(&Path) -> T) -> T {
        let _paths = paths();
        change(&self.0)
    }
}

impl Drop for TempPath {
    fn drop(&mut self) {
        let mut paths = paths();
        remove(&self.0);
        paths.retain(|path| *path != self.0);
    }
}

/// From now on nothing is removed, since it may be the only copy of something.
pub fn keep_all() {
    KEEPS_ALL.store(true, Relaxed);
}

/// Whether a failed change could not be undone.
pub fn keeps_all() -> bool {
    KEEPS_ALL.load(Relaxed)
}

fn remove(path: &Path) {
    if keeps_all() {
        return;
    }
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Removes everything, for a process that is about to end without unwinding.
pub fn sweep() {
    if let Ok(paths) = PATHS.try_lock() {
        paths.iter().for_each(|path| remove(path));
    }
}

/// Has a signal remove everything.
fn watch_signals() {
    static SWEEP: OnceLock<Undo> = OnceLock::new();
    SWEEP.get_or_init(|| {
        Undo::new(|| {
            let paths = paths();
            paths.iter().for_each(|path| remove(path));
            // Nothing may be made or renamed in the moment that the process has left.
            std::mem::forget(paths);
        })
    });
}
