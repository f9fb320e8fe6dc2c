//! Noticing that an input of many files changes while it is read.
//!
//! An open file can be asked afterwards whether it has changed. A Zarr store or a sharded model is
//! opened a file at a time, and might be swapped for another in between. Each has a key file that
//! leads to the rest, and that a careful writer removes first and puts back last. So the key is
//! looked at before and after. Where the clocks allow it, every other file must also be older than
//! the first look, which shows a writer that changes chunks where they lie.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::location::Location;
use super::sighting::Sighting;
use crate::engine::{Engine, Verify};
use crate::error::{About, Result};
use crate::net::Address;
use crate::os;
use crate::storage::changed_while_read;

/// Holds the files of one folder to how they were when its key file was first read.
pub struct Watch {
    folder: Location,
    key: &'static str,
    first: Sighting,
    /// Whether the times of the files can be compared with that of the first look.
    has_one_clock: bool,
    /// Whether any file has been read on the word of the key.
    is_relied_on: AtomicBool,
    is_stamped: AtomicBool,
}

impl Watch {
    /// Watches a folder whose file `key` was seen as `first`, until the engine closes its inputs.
    pub fn begin(
        engine: &Engine,
        folder: &Location,
        key: &'static str,
        first: Sighting,
    ) -> Arc<Self> {
        let watch = Arc::new(Self {
            folder: folder.clone(),
            key,
            first,
            has_one_clock: match folder {
                Location::Local(path) => os::shares_our_clock(path),
                Location::Remote(_) | Location::Zipped(_) => true,
            },
            is_relied_on: false.into(),
            is_stamped: false.into(),
        });
        engine.verify_later(watch.clone());
        watch
    }

    /// Says that the result depends on more than the key, which is then looked at again.
    pub fn rely(&self) {
        self.is_relied_on.store(true, Relaxed);
    }

    /// Fails if a file of the folder has been written since the first look, or if it was not
    /// `found`, may have been removed since then.
    pub fn check(&self, file: &Location, found: Option<Sighting>) -> Result<()> {
        self.rely();
        if !self.has_one_clock {
            return Ok(());
        }
        let latest = found.or_else(|| match file {
            // Removing a file writes to the nearest folder that is left.
            Location::Local(path) => {
                let mut around = path.ancestors().skip(1);
                let nearest = around.find_map(|folder| folder.metadata().ok());
                nearest.as_ref().map(Sighting::of_file)
            }
            Location::Remote(_) | Location::Zipped(_) => None,
        });
        match latest.is_some_and(|it| it.is_written_after(&self.first)) {
            true => Err(changed_while_read(&self.folder.label())),
            false => Ok(()),
        }
    }

    /// Leaves the stamp of all the folder's files, which tells the shares of a job whether they read
    /// the same. The folder is held to that stamp at the end.
    pub fn stamp(&self, engine: &Engine) -> Result<()> {
        self.is_stamped.store(true, Relaxed);
        engine.stamp(|| {
            let files = match &self.folder {
                // A folder on the web cannot be listed.
                Location::Remote(Address::Web(_) | Address::Hub(_)) => {
                    self.first.edition.to_string()
                }
                listable => listable.stamp_of_files()?,
            };
            Ok(format!("{} {files}", self.folder.label()))
        })
    }
}

impl Verify for Watch {
    fn verify(&self, engine: &Engine) -> Result<()> {
        if !self.is_relied_on.load(Relaxed) {
            return Ok(());
        }
        let name = self.folder.label();
        self.folder.below(self.key).check_same(self.first, &name)?;
        match self.is_stamped.load(Relaxed) {
            true => self.stamp(engine).about(name),
            false => Ok(()),
        }
    }
}
