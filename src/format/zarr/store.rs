//! Where the files of a Zarr output go. None can be opened as an array before all are there.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::documents::Documents;
use super::nodes::is_store;
use crate::error::{About, Result, fail};
use crate::format::Destination;
use crate::os::{self, AtomicFolder};
use crate::storage::Storage;

pub struct Store {
    path: PathBuf,
    folder: AtomicFolder,
    sync: bool,
}

impl Store {
    pub fn create(destination: &Destination, sync: bool) -> Result<Self> {
        let Destination::File(path) = destination else {
            fail!(
                "a Zarr store is a folder, so it cannot go to {}; give -o x.zarr",
                destination.name()
            );
        };
        let is_empty = path
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none());
        let folder = match is_store(path) {
            true => AtomicFolder::replacing(path),
            false if is_empty || !path.exists() => AtomicFolder::create(path),
            false => fail!(
                "{} exists and is no Zarr store, so it is not replaced",
                path.display()
            ),
        };
        Ok(Self {
            path: path.clone(),
            folder: folder.about(path.display())?,
            sync,
        })
    }

    fn copy(&self, key: &str, mut content: impl Read) -> Result<()> {
        let mut write = || {
            let mut file = self.folder.create_file(Path::new(key))?;
            io::copy(&mut content, &mut file)?;
            if self.sync {
                file.sync_all()?;
            }
            Ok(os::confirm_writes(&file)?)
        };
        write().map_err(|why: crate::error::Error| why.about(self.path.join(key).display()))
    }

    pub fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.copy(key, bytes)
    }

    pub fn put_stored(&self, key: &str, bytes: &Storage) -> Result<()> {
        self.copy(key, BufReader::with_capacity(256 << 10, bytes.reader()))
    }

    pub fn publish(self, documents: Documents) -> Result<()> {
        for (key, document) in documents {
            self.put(&key, format!("{document:#}\n").as_bytes())?;
        }
        self.folder.commit(self.sync).about(self.path.display())
    }
}
