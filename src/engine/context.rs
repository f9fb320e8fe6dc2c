//! What all the work of one command line shares.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::Budget;
use crate::error::Result;
use crate::os::{self, Progress};

/// An input that has a last word: a pipe to drain, a checksum to compare, a size to confirm.
pub trait Closing: Send + Sync {
    fn close(&self, engine: &Engine) -> Result<()>;
}

pub struct Engine {
    pub budget: Budget,
    /// Where spills go.
    pub temp_dir: PathBuf,
    quiet: bool,
    /// When the command began, if it is to show progress.
    progress_from: Option<Instant>,
    noted: Mutex<HashSet<String>>,
    open: Mutex<Vec<Arc<dyn Closing>>>,
}

/// A panic is already on its way to the user as an error, so a poisoned lock need not raise
/// another.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    pub fn new(budget: Budget, temp_dir: PathBuf, quiet: bool) -> Self {
        let progress_from = (!quiet).then(Instant::now);
        Self {
            budget,
            temp_dir,
            quiet,
            progress_from,
            noted: Mutex::default(),
            open: Mutex::default(),
        }
    }

    /// Tells the user, once.
    pub fn note(&self, message: String) {
        if !self.quiet && lock(&self.noted).insert(message.clone()) {
            os::say("note", &message);
        }
    }

    pub fn progress(&self, label: Option<&'static str>, bytes: Option<usize>) -> Progress {
        Progress::new(
            label.unwrap_or_default(),
            bytes,
            self.progress_from.filter(|_| label.is_some()),
        )
    }

    pub(super) fn close_later(&self, input: Arc<dyn Closing>) {
        lock(&self.open).push(input);
    }

    /// Hears the last word of every input opened so far. No result may be trusted or kept before
    /// this has passed.
    pub fn close_inputs(&self) -> Result<()> {
        self.close_from(0)
    }

    /// Forgets inputs whose reading has already failed.
    pub fn abandon_inputs(&self) {
        lock(&self.open).clear();
    }

    fn close_from(&self, first: usize) -> Result<()> {
        let open = lock(&self.open).split_off(first);
        open.iter().try_for_each(|input| input.close(self))
    }

    /// Runs `read`, and closes just the inputs that it opened, so that a fault is laid at the right
    /// door.
    pub fn reading<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let first = lock(&self.open).len();
        let outcome = read();
        let first = first.min(lock(&self.open).len());
        if outcome.is_err() {
            lock(&self.open).truncate(first);
        }
        self.close_from(first).and(outcome)
    }
}
