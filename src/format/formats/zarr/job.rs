//! Shares of one job that write one store, with no coordinator.
//!
//! The first share claims the store by creating `.tensor-job`, which says which job it is for. Each
//! share writes its chunks where they belong, and then a file in `tensor-shares-done/`. Whoever finds all
//! of those there writes the documents, without which no reader sees an array. A share that runs
//! twice at once writes the same bytes, and two that finish together write the same documents.
//!
//! `.tensor-job` stays, so that a share which is retried late knows the array for its own.

use std::path::Path;

use super::direct::Direct;
use super::documents::Documents;
use super::nodes::{StoreNode, turn_of};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::files::location::{Location, Probing};
use crate::layout::Share;
use crate::os::Buffer;
use crate::storage::Part;

/// The file in a store that says which job writes it, and in how many shares.
pub const CLAIM: &str = ".tensor-job";
/// The folder in a store that has a file for each finished share. It is not hidden, so that `rm -r x.zarr/*`
/// takes it along with the chunks.
pub const DONE: &str = "tensor-shares-done";

/// One share of a job that has claimed its store.
pub struct ClaimedShare {
    pub store: Direct,
    claim: String,
    share: Share,
    /// Whether an earlier run has done this share. Its chunks are then left alone, since a run that
    /// fails on the way might leave others.
    pub is_done: bool,
}

fn claim_at(root: &Location) -> Result<Option<String>> {
    let mut bytes = Buffer::default();
    let exists = root
        .below(CLAIM)
        .read(Part::Whole { most: 1 << 10 }, &mut bytes)?;
    Ok(exists.then(|| String::from_utf8_lossy(&bytes).into()))
}

/// Whether a job in shares has begun to write a store in this folder, finished or not.
pub fn is_claimed(folder: &Path) -> bool {
    folder.join(CLAIM).exists()
}

/// The shares that have finished.
fn done(store: &Direct) -> Result<Vec<usize>> {
    Ok(store
        .names(DONE)?
        .iter()
        .filter_map(|name| name.parse().ok())
        .collect())
}

/// Fails if a job has claimed a place where there is no array and no group yet, and says which share is
/// lacking.
pub fn check_not_unfinished(root: &Location) -> Result<()> {
    let can_be_written = matches!(root, Location::Local(_)) || root.key().is_some();
    let Some(claim) = can_be_written
        .then(|| claim_at(root).ok())
        .flatten()
        .flatten()
    else {
        return Ok(());
    };
    let count = claim
        .split_whitespace()
        .nth(1)
        .and_then(|it| it.parse().ok());
    let done = done(&Direct {
        root: root.clone(),
        sync: false,
    })?;
    let lacking = (0..count.unwrap_or(1).min(Share::MOST)).find(|index| !done.contains(index));
    let state = match (count, lacking) {
        (None | Some(1), _) => {
            "it is being written, or its writer was killed; then remove it".into()
        }
        (Some(count), lacking) => format!(
            "{} of its {count} shares are done, and --part {}/{count} is not; run those that are lacking, or remove it",
            done.len(),
            lacking.unwrap_or(0)
        ),
    };
    fail!("{} is unfinished: {state}", root.label())
}

impl ClaimedShare {
    /// Claims a vacant store for the job that `identity` names, or joins that job. `None` if the job has been
    /// finished already. A store that belongs to no job or to another is an error.
    pub fn join(store: Direct, identity: &str, share: Share) -> Result<Option<Self>> {
        let claim = format!("{identity} {}\n", share.count);
        // A claim comes before any chunk, so the folder is looked at first.
        if store.is_vacant()? {
            store.put_unless_present(CLAIM, claim.as_bytes())?;
        }
        let job = Self {
            is_done: done(&store)?.contains(&share.index),
            store,
            claim,
            share,
        };
        job.check_claim()?;
        Ok((!job.is_published()?).then_some(job))
    }

    fn check_claim(&self) -> Result<()> {
        let name = self.store.root.label();
        match claim_at(&self.store.root)? {
            Some(claim) if claim == self.claim => Ok(()),
            Some(_) => fail!(
                "{name} belongs to another job: the command, the number of shares, an input or the version of tensor differs; remove it, or write elsewhere"
            ),
            None => fail!(
                "{name} exists, and a share never replaces anything; remove it, or write elsewhere"
            ),
        }
    }

    fn is_published(&self) -> Result<bool> {
        let root = &self.store.root;
        Ok(Probing::default()
            .past_refusal(root, StoreNode::read(root))?
            .is_some())
    }

    /// Marks the share as done, once all its chunks have been written. The last share to finish writes the
    /// documents.
    pub fn finish(&self, engine: &Engine, documents: &Documents) -> Result<()> {
        self.check_claim()?;
        self.store
            .put(&format!("{DONE}/{}", self.share.index), b"")?;
        if done(&self.store)?.len() == self.share.count {
            let mut documents = Vec::from_iter(documents.iter());
            documents.sort_by_key(|(key, _)| turn_of(key));
            for (key, document) in documents {
                self.store
                    .put(key, &document.read_vec(0..document.len())?)?;
            }
        } else if !self.is_published()? {
            return Ok(());
        }
        if let Err(why) = self.store.clear(DONE) {
            engine.note(format!(
                "the store is whole, but a mark is left in it: {why}"
            ));
        }
        Ok(())
    }
}
