//! Whether the output may replace the file that has its name.
//!
//! It may if that file has nothing to do with the inputs, or if all of it goes into the result. It
//! may not if only some of its members do, or if it lies in an input folder that leaves it out or
//! renames its members: then what looks like rewriting a file would ruin it.

use std::cell::Cell;
use std::path::Path;

use super::folder::FolderListing;
use crate::error::{Result, fail};
use crate::format::files::location::Location;
use crate::format::{Contents, Member};
use crate::os::FileId;

/// How much of the old file goes into the result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum OldFileUse {
    #[default]
    Unrelated,
    LeftOut,
    Renamed,
    Partly,
    Wholly,
}

/// Where the old file turns up in one input.
pub enum InputOverlap {
    None,
    LeftOut,
    Renamed,
    /// As these members, or with none as the input's only tensor.
    Members(Vec<String>),
}

/// What the inputs so far have made of the file that the output will replace.
#[derive(Default)]
pub struct Overwrite {
    /// `None` for a local output that does not exist.
    pub old: Option<FileId>,
    /// The shards that go with it.
    parts: Vec<FileId>,
    /// Where it really is, if it may be a folder.
    folder: Option<Location>,
    usage: Cell<OldFileUse>,
}

fn members(members: &[Member]) -> InputOverlap {
    InputOverlap::Members(members.iter().map(|member| member.name.clone()).collect())
}

impl Overwrite {
    /// Watches the first of `replaced`. Any others are its shards.
    pub fn of(replaced: &[Location]) -> Self {
        let Some((output, parts)) = replaced.split_first() else {
            return Self::default();
        };
        let folder = match output {
            Location::Local(path) => path
                .canonicalize()
                .ok()
                .filter(|it| it.is_dir())
                .map(Location::Local),
            remote => Some(remote.clone()),
        };
        Self {
            old: output.id(),
            parts: parts.iter().filter_map(Location::id).collect(),
            folder,
            ..Self::default()
        }
    }

    /// Refuses an input that is only a part of what the output replaces.
    pub fn check_outside(&self, input: &Location) -> Result<()> {
        let is_inside = |folder: &Location| match (input, folder) {
            (Location::Local(input), Location::Local(folder)) => input
                .canonicalize()
                .is_ok_and(|real| real != *folder && real.starts_with(folder)),
            _ => input
                .key()
                .zip(folder.key())
                .is_some_and(|(it, folder)| it.is_below(folder)),
        };
        let is_shard =
            !self.parts.is_empty() && input.id().is_some_and(|id| self.parts.contains(&id));
        if is_shard || self.folder.as_ref().is_some_and(is_inside) {
            fail!(
                "{} is a part of what the output would replace, and the rest would be lost; write elsewhere",
                input.label()
            );
        }
        Ok(())
    }

    /// Where the old file turns up in an input that is one file or store.
    pub fn in_file(&self, file: FileId, contents: &Contents) -> InputOverlap {
        match contents {
            _ if self.old != Some(file) => InputOverlap::None,
            Contents::Single(_) => members(&[]),
            Contents::Many(collection) => members(&collection.members),
        }
    }

    /// Where the old file turns up in an input that is a folder.
    pub fn in_folder(&self, root: &Location, listing: &FolderListing) -> InputOverlap {
        let is_old = |path: &Path| self.old.is_some() && root.below(path).id() == self.old;
        let mut first = 0;
        for file in listing.taken.iter() {
            match is_old(&file.path) {
                true if file.is_renamed => return InputOverlap::Renamed,
                true => return members(&listing.collection.members[first..][..file.members]),
                false => first += file.members,
            }
        }
        if listing
            .left_out
            .iter()
            .chain(&listing.shards)
            .any(|path| is_old(path))
        {
            InputOverlap::LeftOut
        } else {
            InputOverlap::None
        }
    }

    /// Notes how one input uses the old file. `are_all_used` is asked about the members that come
    /// from that file. An operand that is read whole does not make up for an INPUT that is not.
    pub fn record(
        &self,
        overlap: InputOverlap,
        is_operand: bool,
        are_all_used: impl FnOnce(&[String]) -> bool,
    ) {
        let usage = match overlap {
            InputOverlap::None => OldFileUse::Unrelated,
            InputOverlap::LeftOut => OldFileUse::LeftOut,
            InputOverlap::Renamed => OldFileUse::Renamed,
            InputOverlap::Members(names) if are_all_used(&names) => OldFileUse::Wholly,
            InputOverlap::Members(_) => OldFileUse::Partly,
        };
        if !is_operand || self.usage.get() != OldFileUse::Partly {
            self.usage.set(self.usage.get().max(usage));
        }
    }

    /// Refuses an output that would lose data, and otherwise says whether it replaces an input.
    pub fn check(&self, output: &str) -> Result<bool> {
        match self.usage.get() {
            OldFileUse::Unrelated => Ok(false),
            OldFileUse::Wholly => Ok(true),
            OldFileUse::Partly => {
                fail!("{output} would lose the members that were not picked; write to another file")
            }
            OldFileUse::Renamed => fail!(
                "{output} would have its members renamed to FILE/MEMBER, as its folder has them; \
                 give the file itself as INPUT, or write to another file"
            ),
            OldFileUse::LeftOut => fail!(
                "{output} lies in an input folder but is not among its members, so its contents \
                 would be lost; write to another file, or remove it first"
            ),
        }
    }
}
