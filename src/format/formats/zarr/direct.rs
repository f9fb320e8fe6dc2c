//! A folder or an S3 prefix that is written where it is to stay. Each of its files appears whole.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::nodes::turn_of;
use crate::engine::Engine;
use crate::error::{About, Result};
use crate::format::files::location::Location;
use crate::format::files::names::is_passed_over;
use crate::os::{self, AtomicFile};
use crate::storage::{Upload, remove_in_order};

/// A store whose files are written where they are to stay. With `sync`, each local one is flushed to the
/// disk.
#[derive(Clone)]
pub struct Direct {
    pub root: Location,
    pub sync: bool,
}

impl Direct {
    /// Writes the file of a key, which appears whole and replaces any that is there.
    pub fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let file = self.root.below(key);
        match file.key() {
            Some(key) => key.put(bytes.len(), || bytes),
            None => self.write_file(file.path(), bytes).about(file.label()),
        }
    }

    /// Writes the file of a key from content that may be too large for one request.
    pub fn put_read(&self, engine: &Engine, key: &str, content: impl io::Read) -> Result<()> {
        let file = self.root.below(key);
        match file.key() {
            Some(key) => Upload::new(engine, key.clone()).of_all(content),
            None => self.write_file(file.path(), content).about(file.label()),
        }
    }

    fn write_file(&self, path: &Path, mut content: impl io::Read) -> Result<()> {
        fs::create_dir_all(os::folder_of(path))?;
        let file = AtomicFile::create(path)?;
        io::copy(&mut content, &mut file.file())?;
        file.commit(self.sync)
    }

    /// Writes the file of a key unless there is one. Of several writers at once, one has its bytes kept, and
    /// none fails.
    pub fn put_unless_present(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let file = self.root.below(key);
        let link = || {
            fs::create_dir_all(self.root.path())?;
            let mut staged = tempfile::Builder::new()
                .prefix(os::TEMP_PREFIX)
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(self.root.path())?;
            staged.write_all(bytes)?;
            staged.as_file().sync_all()?;
            match staged.persist_noclobber(file.path()) {
                Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                    Err(failure.error)
                }
                _ => Ok(()),
            }
        };
        match file.key() {
            Some(key) => key.put_unless_present(bytes),
            None => link().about(self.root.label()),
        }
    }

    /// Whether the store holds nothing but hidden files.
    pub fn is_vacant(&self) -> Result<bool> {
        let is_hidden = |name: &String| is_passed_over(name) || name == "lost+found";
        match self.root.key() {
            Some(key) => key.is_vacant(),
            None => Ok(self.names("")?.iter().all(is_hidden)),
        }
    }

    /// The names right below a key. There are none if nothing has that key.
    pub fn names(&self, key: &str) -> Result<Vec<String>> {
        let folder = self.root.below(key);
        if let Some(key) = folder.key() {
            return Ok(key.list()?.files.into_iter().map(|it| it.0).collect());
        }
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
        match folder
            .path()
            .read_dir()
            .and_then(|entries| entries.map(name).collect())
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            names => names.about(folder.label()),
        }
    }

    /// Removes all that lies below a key. Other processes may be removing the same files.
    pub fn clear(&self, key: &str) -> Result<()> {
        let folder = self.root.below(key);
        let Some(prefix) = folder.key() else {
            // What one leaves, the last to add to it removes.
            let _ = fs::remove_dir_all(folder.path());
            return Ok(());
        };
        let files = prefix.list_all()?.files;
        remove_in_order(prefix, files.iter().map(|it| &it.0), turn_of, || Ok(()))
    }
}
