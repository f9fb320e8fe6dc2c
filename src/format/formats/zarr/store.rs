//! Where the files of a Zarr output go. None can be opened as an array before all are there.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use super::direct::Direct;
use super::documents::Documents;
use super::foreign::check_only_zarr;
use super::job::{CLAIM, ClaimedShare, check_not_unfinished};
use super::nodes::{StoreNode, is_store, turn_of};
use crate::engine::Engine;
use crate::error::{About, Error, Result, error, fail};
use crate::format::files::location::{Location, Probing};
use crate::layout::Share;
use crate::net::ObjectKey;
use crate::os::{self, AtomicFolder, Undo};
use crate::storage::{Swap, UploadSet};

/// A Zarr store that is being written.
pub enum Store {
    /// A hidden folder that is renamed into place.
    Staged {
        path: PathBuf,
        folder: AtomicFolder,
        sync: bool,
    },
    Shared(ClaimedShare),
    /// A prefix that was empty, as a job of one share. It is emptied again on failure, once the
    /// requests under way have ended, which hold the lock.
    NewPrefix {
        job: ClaimedShare,
        is_open: Arc<RwLock<bool>>,
        undo: Undo,
    },
    /// Over a store in S3, which stays whole until every new object has been uploaded.
    Replacing {
        root: ObjectKey,
        uploads: UploadSet,
    },
}

fn no_store(root: &Location) -> Error {
    error!(
        "{} exists and is no Zarr store, so it is not replaced",
        root.label()
    )
}

/// Fails if an output `replaces` an array of which a group around it has a copy of the document, since
/// readers that trust the stale copy would get wrong values. A new array there only gets a note.
pub fn check_not_consolidated(engine: &Engine, root: &Location, replaces: bool) -> Result<()> {
    let mut inner = match root {
        Location::Local(path) => Location::Local(std::path::absolute(path).about(root.label())?),
        remote => remote.clone(),
    };
    while inner.path().parent().is_some() {
        inner = inner.folder();
        let Ok(Some(group)) = StoreNode::read(&inner) else {
            break;
        };
        if group.consolidated(&inner)?.is_some() {
            let (root, group) = (root.label(), inner.label());
            if replaces {
                fail!(
                    "{root} is described in the consolidated metadata of {group}, which would go stale; write the whole group, with --only for a step on some members"
                );
            }
            engine.note(format!("{root} will not be in the consolidated metadata of {group}; 'merge' writes a group with both"));
        }
    }
    Ok(())
}

fn while_open(is_open: &RwLock<bool>, write: impl FnOnce() -> Result<()>) -> Result<()> {
    match is_open.read().as_deref() {
        Ok(true) => write(),
        _ => fail!("it was interrupted"),
    }
}

impl Store {
    /// Begins a store at `root`. It fails if anything is there but an empty folder or a store of only Zarr's
    /// own files, which stays whole until [`Store::publish`].
    pub fn create(engine: &Engine, root: &Location, sync: bool) -> Result<Self> {
        let replaces = match root {
            Location::Local(path) => is_store(path),
            // A swap that was cut short has left a store without its documents.
            Location::Remote(_) | Location::Zipped(_) => {
                let (mut probing, mark) = (Probing::default(), root.below(os::swap_mark_name("")));
                probing.past_refusal(root, StoreNode::read(root))?.is_some()
                    || probing.past_refusal(root, mark.look())?.is_some()
            }
        };
        check_not_consolidated(engine, root, replaces)?;
        match replaces {
            true => check_only_zarr(root)?,
            false => check_not_unfinished(root)?,
        }
        let Some(key) = root.key() else {
            return Self::staged(root, replaces, sync);
        };
        if replaces {
            return Ok(Self::Replacing {
                root: key.clone(),
                uploads: UploadSet::default(),
            });
        }
        if !key.is_vacant()? {
            return Err(no_store(root));
        }
        let (store, identity) = (
            Direct {
                root: root.clone(),
                sync,
            },
            fastrand::u128(..).to_string(),
        );
        let job = ClaimedShare::join(store.clone(), &identity, Share { index: 0, count: 1 })?;
        let is_open = Arc::new(RwLock::new(true));
        let gate = is_open.clone();
        let undo = Undo::new(move || {
            *gate.write().unwrap_or_else(PoisonError::into_inner) = false;
            if let Err(why) = store.clear("") {
                os::say("note", &format!("an unfinished store is left: {why}"));
            }
        });
        Ok(Self::NewPrefix {
            job: job.ok_or_else(|| no_store(root))?,
            is_open,
            undo,
        })
    }

    fn staged(root: &Location, replaces: bool, sync: bool) -> Result<Self> {
        let path = root.path();
        let is_empty = path
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none());
        let folder = match replaces {
            true => AtomicFolder::replacing(path),
            false if is_empty || !path.exists() => AtomicFolder::create(path),
            false => return Err(no_store(root)),
        };
        Ok(Self::Staged {
            path: path.into(),
            folder: folder.about(path.display())?,
            sync,
        })
    }

    /// Writes one file from bytes that are at hand.
    pub fn put(&self, engine: &Engine, key: &str, bytes: &[u8]) -> Result<()> {
        self.put_by(engine, key, bytes, |store, bytes| store.put(key, bytes))
    }

    /// Writes one file, which may be too large to be held.
    pub fn put_read(&self, engine: &Engine, key: &str, content: impl Read) -> Result<()> {
        let content = BufReader::with_capacity(256 << 10, content);
        self.put_by(engine, key, content, |store, content| {
            store.put_read(engine, key, content)
        })
    }

    /// `directly` writes the content where no staging is possible.
    fn put_by<R: Read>(
        &self,
        engine: &Engine,
        key: &str,
        mut content: R,
        directly: impl FnOnce(&Direct, R) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Staged { path, folder, sync } => {
                let mut write = || {
                    let mut file = folder.create_file(Path::new(key))?;
                    io::copy(&mut content, &mut file)?;
                    if *sync {
                        file.sync_all()?;
                    }
                    Ok(os::confirm_writes(&file)?)
                };
                write().map_err(|why: Error| why.about(path.join(key).display()))
            }
            Self::Shared(job) => directly(&job.store, content),
            Self::NewPrefix { job, is_open, .. } => {
                while_open(is_open, || directly(&job.store, content))
            }
            Self::Replacing { root, uploads } => {
                uploads.upload(engine, root.below(key)).of_all(content)
            }
        }
    }

    /// Whether this is a share whose chunks an earlier run has written.
    pub fn has_chunks(&self) -> bool {
        matches!(self, Self::Shared(job) if job.is_done)
    }

    /// Writes the documents, and makes the store appear.
    pub fn publish(self, engine: &Engine, documents: &Documents) -> Result<()> {
        if let Self::Staged { .. } | Self::Replacing { .. } = self {
            (documents.iter())
                .try_for_each(|(key, text)| self.put_read(engine, key, text.reader()))?;
        }
        match self {
            Self::Staged { path, folder, sync } => {
                // A file may have been put into the old store meanwhile.
                if is_store(&path) {
                    check_only_zarr(&Location::Local(path.clone()))?;
                }
                folder.commit(turn_of, sync).about(path.display())
            }
            Self::Shared(job) => job.finish(engine, documents),
            Self::NewPrefix { job, is_open, undo } => {
                while_open(&is_open, || job.finish(engine, documents))?;
                undo.cancel();
                // It does no harm where it may not be removed.
                let _ = job.store.root.below(CLAIM).key().map(ObjectKey::remove);
                Ok(())
            }
            Self::Replacing { root, uploads } => {
                let find_old = || {
                    let names = root.list_all()?.files.into_iter().map(|it| it.0);
                    Ok(names.filter(|name| !os::is_swap_mark(name)).collect())
                };
                Swap {
                    folder: &root,
                    set: "",
                    uploads,
                    turn: &turn_of,
                }
                .run(find_old)
            }
        }
    }
}
