//! Picking the members of collections, and the files of folders.
//!
//! A pattern is an exact name, or else a glob. It is judged over the whole command line: it has
//! matched if it has in any input.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use super::pattern;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::{Collection, Entry, Member, Standing};
use crate::phrases::{shown, some_of};

/// `--key`, `--exclude`, `--ndim` and `--include`.
#[derive(Default)]
pub struct Filter {
    keys: Vec<NamePattern>,
    excluded: Vec<NamePattern>,
    included: Vec<NamePattern>,
    rank: Option<usize>,
    /// The collections that were left without members.
    emptied: RefCell<Vec<String>>,
    has_kept_any: Cell<bool>,
}

struct NamePattern {
    text: String,
    outcome: RefCell<MatchState>,
}

#[derive(PartialEq, Eq)]
enum MatchState {
    Untried,
    /// With what there was to choose from, for the message.
    Missed(String),
    Matched,
}

impl NamePattern {
    /// Which of `names` it stands for. `owner` is what has them.
    fn hits(&self, owner: &str, names: &[&str]) -> Vec<bool> {
        let hits = pattern::hits(&self.text, names);
        let mut outcome = self.outcome.borrow_mut();
        if hits.contains(&true) {
            *outcome = MatchState::Matched;
        } else if *outcome != MatchState::Matched {
            *outcome = MatchState::Missed(pattern::choice(&self.text, owner, names));
        }
        hits
    }

    /// `untried` says why it may never have been tried.
    fn complaint(&self, option: &str, untried: &str) -> Option<String> {
        let outcome = self.outcome.borrow();
        let reason = match &*outcome {
            MatchState::Matched => return None,
            MatchState::Missed(choice) => choice,
            MatchState::Untried => untried,
        };
        Some(format!(
            "{option} '{}' matches nothing; {reason}",
            shown(&self.text)
        ))
    }
}

/// Which of `names` any of the patterns stands for.
fn any_hits(patterns: &[NamePattern], owner: &str, names: &[&str]) -> Vec<bool> {
    let mut any = vec![false; names.len()];
    for pattern in patterns {
        let hits = pattern.hits(owner, names);
        any.iter_mut().zip(hits).for_each(|(any, hit)| *any |= hit);
    }
    any
}

const NO_COLLECTION: &str = "no INPUT is a collection";

impl Filter {
    /// The filter of a command line, from what its four options were given.
    pub fn new(
        keys: &[String],
        excluded: &[String],
        included: &[String],
        rank: Option<usize>,
    ) -> Self {
        let pattern = |text: &String| NamePattern {
            text: text.clone(),
            outcome: MatchState::Untried.into(),
        };
        let [keys, excluded, included] =
            [keys, excluded, included].map(|texts| texts.iter().map(pattern).collect());
        Self {
            keys,
            excluded,
            included,
            rank,
            ..Self::default()
        }
    }

    /// Drops the members that are not picked. `name` is the collection's, for messages.
    pub fn apply(&self, engine: &Engine, name: &str, collection: &mut Collection) {
        if !self.is_active() {
            return;
        }
        let names: Vec<_> = collection
            .members
            .iter()
            .map(|member| &*member.name)
            .collect();
        let picked = any_hits(&self.keys, name, &names);
        let dropped = any_hits(&self.excluded, name, &names);
        for (member, &is_picked) in collection.members.iter_mut().zip(&picked) {
            if is_picked && member.standing == Standing::Text {
                member.standing = Standing::Ordinary;
            }
        }
        let mut verdicts = picked.into_iter().zip(dropped);
        let is_kept =
            |(picked, dropped): (bool, bool)| (picked || self.keys.is_empty()) && !dropped;
        collection.retain(|_| verdicts.next().is_some_and(is_kept));
        if let Some(rank) = self.rank {
            // One that cannot be read stays, so that its error is told.
            let fits = |entry: Entry| entry.shape().len() == rank;
            collection.retain(|it: &Member| it.load(&engine.scoped()).map_or(true, fits));
        }
        if collection.members.is_empty() {
            self.emptied.borrow_mut().push(name.into());
        } else {
            self.has_kept_any.set(true);
        }
    }

    /// Drops the members of one standing, with a note, unless `--key` or `--exclude` decides on them.
    pub fn drop_unasked(
        &self,
        engine: &Engine,
        name: &str,
        collection: &mut Collection,
        standing: Standing,
    ) {
        let is_unasked = |member: &mut Member| {
            member.standing == standing && self.keys.is_empty() && !self.excludes(&member.name)
        };
        collection.lists_text &= standing != Standing::Text || !self.keys.is_empty();
        let dropped = Vec::from_iter(collection.members.extract_if(.., is_unasked));
        if dropped.is_empty() {
            return;
        }
        let names = some_of(dropped.iter().map(|member| &member.name));
        engine.note(match standing {
            Standing::Text => format!("{name}: passing over text: {names}"),
            _ => format!(
                "{name}: leaving out what is not among the model's weights: {names}; --key takes it"
            ),
        });
    }

    /// Which of a folder's files `--include` names, if it is given.
    pub fn included(&self, files: &[PathBuf]) -> Option<Vec<bool>> {
        if self.included.is_empty() {
            return None;
        }
        let paths: Vec<_> = files.iter().map(|path| path.to_string_lossy()).collect();
        let paths: Vec<_> = paths.iter().map(|path| &**path).collect();
        Some(any_hits(&self.included, "the folder", &paths))
    }

    /// Whether members are picked, and not merely left out.
    pub fn picks(&self) -> bool {
        !self.keys.is_empty() || self.rank.is_some()
    }

    /// Whether `--exclude` stands for a member of this name.
    pub fn excludes(&self, name: &str) -> bool {
        self.excluded
            .iter()
            .any(|it| pattern::hits(&it.text, &[name])[0])
    }

    /// Whether the filter would drop a member. Asking does not count as a match of any pattern.
    pub fn leaves_out(&self, engine: &Engine, member: &Member) -> bool {
        let is_key = |key: &NamePattern| pattern::hits(&key.text, &[&member.name])[0];
        let has_other_rank = |rank| {
            let entry = member.load(&engine.scoped());
            entry.is_ok_and(|it| it.shape().len() != rank)
        };
        self.excludes(&member.name)
            || !(self.keys.is_empty() || self.keys.iter().any(is_key))
            || self.rank.is_some_and(has_other_rank)
    }

    /// Whether `--include` was given.
    pub fn names_files(&self) -> bool {
        !self.included.is_empty()
    }

    /// Whether any option picks or drops members.
    pub fn is_active(&self) -> bool {
        !self.keys.is_empty() || !self.excluded.is_empty() || self.rank.is_some()
    }

    /// Fails if a `--key` or `--include` has matched nothing, or no member is left: working on
    /// nothing must never pass for success.
    pub fn check(&self) -> Result<()> {
        let keys = self
            .keys
            .iter()
            .map(|key| key.complaint("--key", NO_COLLECTION));
        let globs = self
            .included
            .iter()
            .map(|glob| glob.complaint("--include", "no input is a folder"));
        if let Some(complaint) = keys.chain(globs).flatten().next() {
            fail!(Missing, "{complaint}");
        }
        match self.emptied.borrow().first() {
            Some(name) if !self.has_kept_any.get() => fail!(Missing, "{}", nothing_left(name)),
            _ => Ok(()),
        }
    }

    /// Tells of what is probably a slip, but leaves something to work on.
    pub fn note_slips(&self, engine: &Engine) {
        let idle = self
            .excluded
            .iter()
            .filter_map(|name| name.complaint("--exclude", NO_COLLECTION));
        idle.for_each(|complaint| engine.note(complaint));
        if self.rank.is_some() && !self.has_kept_any.get() && self.emptied.borrow().is_empty() {
            engine.note(format!("--ndim picks nothing out; {NO_COLLECTION}"));
        }
        if self.has_kept_any.get() {
            self.emptied
                .borrow()
                .iter()
                .for_each(|name| engine.note(nothing_left(name)));
        }
    }
}

fn nothing_left(collection: &str) -> String {
    format!("{collection}: no member is left after --key, --exclude and --ndim")
}
