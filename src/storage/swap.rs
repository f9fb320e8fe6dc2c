//! Several objects in S3 that take the place of others as one.
//!
//! S3 changes one object at a time. So the new objects are first uploaded unseen, and then swapped
//! in under a mark, as files are in a local folder. The objects that lead a reader to the others,
//! such as an index, leave first and come last, and whoever lists the folder sees the mark. Wherever
//! the swap stops, a reader finds the old whole, the new whole, or an error.
//!
//! The mark is written on the condition that there is none, so writers take turns. It lists its
//! writer's uploads. If a mark stays for too long, the next writer aborts those uploads, so that
//! their writer can add nothing even if it is alive, and takes over.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::part::Part;
use super::remote::{receive, request_part};
use super::upload::UploadSet;
use crate::engine::executor;
use crate::error::{About, Result, fail};
use crate::net::{Address, IN_FLIGHT, Multipart, ObjectKey, WITHHELD, stall};
use crate::os::{self, Buffer};

const LONGEST_MARK: usize = 1 << 30;

/// How often a writer looks whether another's mark has gone.
const POLL: Duration = Duration::from_millis(200);

/// How often a writer may find no mark at all where it has just tried to put its own.
const MOST_MISSES: usize = 50;

/// A writer makes sure that it still holds the mark before it removes so many objects.
const REMOVALS_AT_ONCE: usize = 16 * IN_FLIGHT;

/// What a mark holds. Names are relative to its folder.
#[derive(Default, Serialize, Deserialize)]
struct MarkContents {
    /// The id of the upload of each new object.
    uploads: BTreeMap<String, String>,
    /// Other objects that this writer or one before it was to remove.
    stale: BTreeSet<String>,
}

/// A swap of objects in one folder, ready to run.
pub struct Swap<'a> {
    /// The prefix below which all the objects lie.
    pub folder: &'a ObjectKey,
    /// The name of the set, which is empty if the set is the whole folder.
    pub set: &'a str,
    /// The new objects.
    pub uploads: UploadSet,
    /// The turn of an object, by its name in the folder. Objects appear in ascending order of their
    /// turns, and go in descending order. Those of turn 0 lead a reader to no others.
    pub turn: &'a (dyn Fn(&str) -> usize + Sync),
}

/// The mark of a swap, as this process wrote it.
struct HeldMark {
    key: ObjectKey,
    text: Vec<u8>,
    contents: MarkContents,
    /// Whether it replaced the mark of a swap that never ended.
    is_inherited: bool,
}

/// The bytes of a mark and its ETag, if there is one.
fn read_mark(key: &ObjectKey) -> Result<Option<(Buffer, String)>> {
    let (part, mut text) = (Part::Whole { most: LONGEST_MARK }, Buffer::default());
    let download = match request_part(&Address::S3(key.clone()), &part) {
        Ok(Some(download)) => download,
        // That is how S3 says to those who may not list that there is none.
        Err(why) if why.kind() == WITHHELD => return Ok(None),
        other => return other.map(|_| None),
    };
    let tag = download.object.version.clone().unwrap_or_default();
    receive(download, part, &mut text).about(key.label())?;
    Ok(Some((text, tag)))
}

impl HeldMark {
    /// Waits for any other writer, or takes over from one that does not finish.
    fn place(folder: &ObjectKey, set: &str, uploads: BTreeMap<String, String>) -> Result<Self> {
        let key = folder.below(&os::swap_mark_name(set));
        // A mark that could not be removed would shut the folder for good.
        let removable = folder.below(&format!("{}probe", os::TEMP_PREFIX)).remove();
        removable.about("writing several objects needs the right to delete")?;
        let contents = MarkContents {
            uploads,
            stale: BTreeSet::new(),
        };
        let mut mark = Self {
            key,
            text: Vec::new(),
            contents,
            is_inherited: false,
        };
        mark.encode();
        mark.key.put_unless_present(&mark.text)?;
        let (mut awaited, mut since, mut misses) = (None, Instant::now(), 0);
        loop {
            let Some((text, tag)) = read_mark(&mark.key)? else {
                mark.key.put_unless_present(&mark.text)?;
                std::thread::sleep(POLL);
                misses += 1;
                if misses == MOST_MISSES {
                    fail!("{} cannot be read back", mark.key.label());
                }
                continue;
            };
            if *text == *mark.text {
                return Ok(mark);
            }
            if awaited.as_ref() != Some(&tag) {
                (awaited, since) = (Some(tag.clone()), Instant::now());
            }
            let other: MarkContents = serde_json::from_slice(&text).unwrap_or_default();
            // A swap of many objects takes longer.
            let patience = (stall() / 4 * (1 + other.uploads.len() as u32 / 50)).min(3 * stall());
            if since.elapsed() > patience {
                mark.take_over(folder, other, &tag)?;
            }
            std::thread::sleep(POLL);
        }
    }

    fn encode(&mut self) {
        self.text = serde_json::to_vec(&self.contents).expect("names are JSON");
    }

    fn take_over(&mut self, folder: &ObjectKey, mut other: MarkContents, tag: &str) -> Result<()> {
        // Text from a file must not lead out of the folder.
        let is_inside = |name: &String| name.split('/').all(|it| !matches!(it, "" | "." | ".."));
        other.uploads.retain(|name, _| is_inside(name));
        executor::for_each(IN_FLIGHT, other.uploads.iter(), |(name, id)| {
            Multipart::abort(&folder.below(name), id)
        })?;
        let names = other.stale.into_iter().chain(other.uploads.into_keys());
        self.contents.stale.extend(names.filter(is_inside));
        self.is_inherited = true;
        self.encode();
        self.key.put_in_place_of(tag, &self.text)
    }

    /// Adds objects for the next writer to clear away if this one is killed.
    fn list_stale(&mut self, names: impl Iterator<Item = String>) -> Result<()> {
        let tag = self.check_held()?;
        self.contents.stale.extend(names);
        self.encode();
        self.key.put_in_place_of(&tag, &self.text)
    }

    /// Gives the mark's ETag.
    fn check_held(&self) -> Result<String> {
        match read_mark(&self.key)? {
            Some((text, tag)) if *text == *self.text => Ok(tag),
            _ => fail!("another writer has taken over"),
        }
    }

    fn release(self) -> Result<()> {
        self.check_held().and_then(|_| self.key.remove())
    }
}

/// Objects by their turns.
fn by_turn<T>(objects: impl Iterator<Item = (usize, T)>) -> BTreeMap<usize, Vec<T>> {
    let mut turns = BTreeMap::<_, Vec<_>>::new();
    objects.for_each(|(turn, object)| turns.entry(turn).or_default().push(object));
    turns
}

/// Removes objects of a folder, those of the highest [turn](Swap::turn) first. `may_go_on` is asked
/// before each batch.
pub fn remove_in_order<'a>(
    folder: &ObjectKey,
    names: impl Iterator<Item = &'a String>,
    turn: impl Fn(&str) -> usize,
    may_go_on: impl Fn() -> Result<()>,
) -> Result<()> {
    let turns = by_turn(names.map(|name| (turn(name), name)));
    for batch in turns
        .values()
        .rev()
        .flat_map(|it| it.chunks(REMOVALS_AT_ONCE))
    {
        may_go_on()?;
        executor::for_each(IN_FLIGHT, batch.iter(), |name| folder.below(name).remove())?;
    }
    Ok(())
}

impl Swap<'_> {
    /// Makes the new objects appear. `find_old` names those that go, and is called once no other
    /// writer can change them. A signal waits for the end of the swap.
    pub fn run(self, find_old: impl FnOnce() -> Result<Vec<String>>) -> Result<()> {
        let Self {
            folder, set, turn, ..
        } = self;
        let named = |upload: Arc<Multipart>| (upload.key.name_in(folder).to_owned(), upload);
        let new = BTreeMap::from_iter(self.uploads.take().into_iter().map(named));
        let ids = new
            .iter()
            .map(|(name, upload)| (name.clone(), upload.id.clone()));
        os::with_signals_held(|| {
            let mut mark = HeldMark::place(folder, set, ids.collect())?;
            let mut old = match find_old() {
                Err(why) if !mark.is_inherited => return mark.release().and(Err(why)),
                found => BTreeSet::from_iter(found?),
            };
            let swap = || {
                // Without its index, nothing else would name the shards of an old model.
                if !set.is_empty() && !old.is_empty() {
                    mark.list_stale(old.iter().cloned())?;
                }
                old.extend(mark.contents.stale.iter().cloned());
                // A plain object that has a successor need not be removed first.
                let leaving = old
                    .iter()
                    .filter(|name| turn(name) > 0 || !new.contains_key(*name));
                remove_in_order(folder, leaving, turn, || mark.check_held().map(drop))?;
                let coming = by_turn(new.iter().map(|(name, upload)| (turn(name), upload)));
                for uploads in coming.values() {
                    executor::for_each(IN_FLIGHT, uploads.iter(), |upload| upload.complete())?;
                }
                mark.release()
            };
            swap().about(format_args!("{} is unfinished", folder.label()))
        })
    }
}
