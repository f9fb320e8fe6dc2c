//! Named tensors that belong together, whatever holds them.

pub mod dataset;
pub mod entry;
pub mod filter;
pub mod metadata;
pub mod pattern;
mod renaming;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use self::entry::Entry;
use self::metadata::Metadata;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::labels::dataset::split_path;
use crate::labels::{Array, Coordinate};
use crate::phrases::{did_you_mean, names_or_count, shown, some_of};

/// Names that a missing one is compared with. Every member of another collection may be missing.
const MOST_CANDIDATES: usize = 1024;

/// Loads the member of some number, which was listed under some name.
type Load = dyn Fn(&Engine, usize, &str) -> Result<Entry> + Send + Sync;
/// Changes the member of some name.
type Change = dyn Fn(&Engine, &str, Entry) -> Result<Entry> + Send + Sync;

/// The changes that a chain makes to each member, last first. The members share the list, so a step
/// adds nothing to any of them.
struct Changes {
    last: Arc<Change>,
    earlier: Option<Arc<Self>>,
    count: usize,
}

/// The names that a member has lost, last first. Most have none, and then pay for one pointer.
#[derive(Clone)]
struct FormerName {
    name: Box<str>,
    /// How many changes had been made when it lost this one.
    change_count: usize,
    earlier: Option<Box<Self>>,
}

/// Whether a member is one of those that its format's own library gives as the file's arrays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Ordinary,
    /// A tensor beside a model's weights, such as a buffer that `state_dict()` leaves out. Only a
    /// verdict takes such a member unasked, and `diff` only if both sides have it.
    Incidental,
    /// Text beside the arrays of MATLAB or Parquet. Only `diff` takes it unasked, and misses it on
    /// the other side only if [that could hold text](Collection::lists_text).
    Text,
    /// It stands for a file of a folder that could not be opened, and loading it gives the reason.
    Unreadable,
}

/// A name, and a way to its tensor that costs nothing until it is taken.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub standing: Standing,
    /// Whether a folder has it from a file that is no dataset. The search for coordinates does not load
    /// such a member, whose file may be slow to parse, or a FIFO.
    pub is_outside_dataset: bool,
    former_name: Option<Box<FormerName>>,
    load: Arc<Load>,
    /// Narrow, since there may be a million members.
    number: u32,
    changes: Option<Arc<Changes>>,
}

impl Member {
    /// A member with a way of its own to be loaded.
    pub fn new(
        name: String,
        load: impl Fn(&Engine) -> Result<Entry> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            standing: Standing::Ordinary,
            is_outside_dataset: false,
            former_name: None,
            load: Arc::new(move |engine, _, _| load(engine)),
            number: 0,
            changes: None,
        }
    }

    /// A member for each name. They share `load`, which is given a member's place in the list.
    pub fn numbered(
        names: impl IntoIterator<Item = String>,
        load: impl Fn(&Engine, usize) -> Result<Entry> + Send + Sync + 'static,
    ) -> Vec<Self> {
        Self::listed(names, move |engine, number, _| load(engine, number))
    }

    /// As [`Self::numbered`], but `load` is also given the member's name, so that it needs no copy
    /// for its messages.
    pub fn listed(
        names: impl IntoIterator<Item = String>,
        load: impl Fn(&Engine, usize, &str) -> Result<Entry> + Send + Sync + 'static,
    ) -> Vec<Self> {
        let load: Arc<Load> = Arc::new(load);
        let member = |(number, name)| Self {
            name,
            standing: Standing::Ordinary,
            is_outside_dataset: false,
            former_name: None,
            load: load.clone(),
            number: number as u32,
            changes: None,
        };
        names.into_iter().enumerate().map(member).collect()
    }

    /// Gives a standing to the members that are marked, unless there are no others.
    pub fn set_apart(members: &mut [Self], marks: Vec<bool>, standing: Standing) {
        if marks.contains(&false) {
            for (member, _) in members.iter_mut().zip(marks).filter(|(_, mark)| *mark) {
                member.standing = standing;
            }
        }
    }

    /// A member whose entry has been loaded already.
    pub fn of_entry(name: String, entry: Entry) -> Self {
        Self::new(name, move |_| Ok(entry.clone()))
    }

    fn change_count(&self) -> usize {
        self.changes.as_ref().map_or(0, |changes| changes.count)
    }

    /// The member under a new name. Its file, and the changes so far, go on knowing it by the name
    /// that it had.
    pub fn renamed(mut self, name: String) -> Self {
        let (count, old) = (self.change_count(), std::mem::replace(&mut self.name, name));
        let last = self.former_name.as_ref();
        if last.is_none_or(|last| last.change_count < count) && old != self.name {
            self.former_name = Some(Box::new(FormerName {
                name: old.into(),
                change_count: count,
                earlier: self.former_name.take(),
            }));
        }
        self
    }

    /// The name that it had when so many changes had been made.
    fn name_after(&self, changes: usize) -> &str {
        let lost = std::iter::successors(self.former_name.as_deref(), |it| it.earlier.as_deref());
        let lost_since = lost.take_while(|it| it.change_count >= changes);
        lost_since.last().map_or(&self.name, |it| &it.name)
    }

    /// Builds the member anew each time. Its inputs are then open in `engine`.
    pub fn load(&self, engine: &Engine) -> Result<Entry> {
        let changes = std::iter::successors(self.changes.as_deref(), |it| it.earlier.as_deref());
        let changes: Vec<_> = changes.collect();
        let stored = (self.load)(engine, self.number as usize, self.name_after(0))?;
        changes.iter().rev().try_fold(stored, |entry, change| {
            (change.last)(engine, self.name_after(change.count), entry)
        })
    }

    /// Loads the member's numbers.
    pub fn array(&self, engine: &Engine) -> Result<Array> {
        self.load(engine)?.array()
    }
}

/// Where the order of a collection's members comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemberOrder {
    /// Whoever made the collection chose it, so it may be the order in which they were computed.
    Stored,
    /// The format keeps none, so the names were sorted.
    ByName,
}

/// Members with distinct names. None is read until it is loaded.
#[derive(Clone)]
pub struct Collection {
    pub members: Vec<Member>,
    pub order: MemberOrder,
    pub metadata: Option<Metadata>,
    /// The note on what its file or folder holds besides.
    pub left_out: Option<String>,
    /// Whether the file names the axes of its members, which makes it a dataset.
    pub names_axes: bool,
    /// Whether its format has members of [`Standing::Text`], so that the lack of one says something.
    pub lists_text: bool,
    /// Present once the members of a dataset have been tied to their coordinates.
    pub dataset: Option<DatasetFacts>,
    /// The members' places, sorted by name. It is made by the first search, after which `members`
    /// must stay as it is.
    by_name: OnceLock<Box<[u32]>>,
}

/// What a collection that is a dataset knows beyond its members.
#[derive(Clone, Default)]
pub struct DatasetFacts {
    /// All the coordinates, whether or not they are members.
    pub coordinates: Arc<[Coordinate]>,
    /// Whether variables were picked, so that the only coordinates among the members are those that
    /// were picked too. The others go only into outputs that can mark them as coordinates.
    pub is_picked: bool,
    /// Whether the members are all those of the file, unchanged.
    pub is_as_stored: bool,
    /// Whether the file itself gave one name to axes of several lengths, as image pyramids do.
    pub has_clashing_lengths: bool,
}

/// What a file or a folder holds.
#[derive(Clone)]
pub enum Contents {
    Single(Entry),
    Many(Collection),
}

impl Contents {
    /// The same values as plain arrays. `name` is for errors.
    pub fn without_labels(self, name: &str) -> Self {
        match self {
            Self::Single(entry) => Self::Single(entry.relabelled(name, Array::without_meaning)),
            Self::Many(mut collection) => {
                collection.names_axes = false;
                collection.change_each(|_, name, entry| {
                    Ok(entry.relabelled(name, Array::without_meaning))
                });
                Self::Many(collection)
            }
        }
    }

    /// The one tensor that this is, or holds. `name` is for the error.
    pub fn entry(&self, engine: &Engine, name: &str) -> Result<Entry> {
        match self {
            Self::Single(entry) => Ok(entry.clone()),
            Self::Many(collection) => collection.sole(name)?.load(engine),
        }
    }
}

/// `PATH:NAME`, for messages.
pub fn member_label(collection: &str, member: &str) -> String {
    format!("{collection}:{}", shown(member))
}

/// The places of the members in the order of their names, which take a fifth of the memory of a set of names.
fn places_by_name(members: &[Member]) -> Box<[u32]> {
    let mut places: Box<[u32]> = (0..members.len() as u32).collect();
    places.sort_unstable_by_key(|&place| &members[place as usize].name);
    places
}

impl Collection {
    /// The members in the order given. Fails if two share a name; `name` is the collection's, for
    /// that error.
    pub fn new(name: &str, members: Vec<Member>) -> Result<Self> {
        let name_at = |place: &u32| &members[*place as usize].name;
        let places = places_by_name(&members);
        if let Some(pair) = places
            .windows(2)
            .find(|pair| name_at(&pair[0]) == name_at(&pair[1]))
        {
            fail!(
                Damaged,
                "{name} has two members named '{}'",
                shown(name_at(&pair[0]))
            );
        }
        Ok(Self::of_distinct(members))
    }

    /// The members in the order given, whose names the caller knows to differ.
    pub fn of_distinct(members: Vec<Member>) -> Self {
        Self {
            members,
            order: MemberOrder::Stored,
            metadata: None,
            left_out: None,
            names_axes: false,
            lists_text: false,
            dataset: None,
            by_name: OnceLock::new(),
        }
    }

    /// Other members, with the metadata of this one and its kind of order.
    pub fn with_members(&self, name: &str, members: Vec<Member>) -> Result<Self> {
        Ok(Self {
            order: self.order,
            metadata: self.metadata.clone(),
            dataset: self.dataset.clone(),
            ..Self::new(name, members)?
        })
    }

    /// The members sorted by [`natural_order`]. Fails if two share a name.
    pub fn in_natural_order(name: &str, mut members: Vec<Member>) -> Result<Self> {
        members.sort_unstable_by(|a, b| natural_order(&a.name, &b.name));
        Ok(Self {
            order: MemberOrder::ByName,
            ..Self::new(name, members)?
        })
    }

    /// Has each member go through `change` when it is loaded.
    pub fn change_each(
        &mut self,
        change: impl Fn(&Engine, &str, Entry) -> Result<Entry> + Send + Sync + 'static,
    ) {
        let change: Arc<Change> = Arc::new(change);
        let history = |member: &Member| member.changes.as_ref().map(Arc::as_ptr);
        for alike in self.members.chunk_by_mut(|a, b| history(a) == history(b)) {
            let changes = Arc::new(Changes {
                last: change.clone(),
                earlier: alike[0].changes.clone(),
                count: alike[0].change_count() + 1,
            });
            alike
                .iter_mut()
                .for_each(|member| member.changes = Some(changes.clone()));
        }
    }

    /// The first few names, for a message.
    pub fn names(&self) -> String {
        if self.members.is_empty() {
            return "no members".into();
        }
        some_of(self.members.iter().map(|member| &member.name))
    }

    /// Keeps only the members for which `is_kept` holds.
    pub fn retain(&mut self, is_kept: impl FnMut(&Member) -> bool) {
        self.members.retain(is_kept);
        self.by_name.take();
    }

    /// The places of the members in the order of their names, and where a name is or would be among them.
    fn search(&self, name: &str) -> (&[u32], Result<usize, usize>) {
        let name_at = |place: u32| self.members[place as usize].name.as_str();
        let by_name = self.by_name.get_or_init(|| places_by_name(&self.members));
        (
            by_name,
            by_name.binary_search_by_key(&name, |&place| name_at(place)),
        )
    }

    /// The member of that exact name, if there is one.
    pub fn find(&self, name: &str) -> Option<&Member> {
        let (by_name, rank) = self.search(name);
        Some(&self.members[by_name[rank.ok()?] as usize])
    }

    /// The member of that exact name. `collection` is this one's name, for the error.
    pub fn member(&self, collection: &str, name: &str) -> Result<&Member> {
        let name_at = |place: u32| self.members[place as usize].name.as_str();
        let (by_name, rank) = match self.search(name) {
            (by_name, Ok(rank)) => return Ok(&self.members[by_name[rank] as usize]),
            (by_name, Err(rank)) => (by_name, rank),
        };
        let nearby = by_name
            .iter()
            .skip(rank.saturating_sub(MOST_CANDIDATES / 2));
        let mut candidates: Vec<_> = nearby.take(MOST_CANDIDATES).copied().collect();
        candidates.sort_unstable();
        let mut following = by_name.iter().skip(rank).take(MOST_CANDIDATES);
        let advice = match following.find_map(|&place| below(name, name_at(place))) {
            Some(mark) => format!("; '{}{mark}*' gives those below it", shown(name)),
            None => did_you_mean(name, candidates.iter().map(|&place| name_at(place))),
        };
        let choice = match self.members.is_empty() {
            true => self.names(),
            false => names_or_count(self.members.iter().map(|member| &member.name), &advice),
        };
        fail!(
            Missing,
            "{collection} has no member '{}'; it has {choice}",
            shown(name)
        )
    }

    /// The members that fit a pattern in which `*` is any text. Each is named by what the stars
    /// stand for, so that it pairs with a member that is named in another way.
    pub fn matching(&self, collection: &str, pattern: &str) -> Result<Self> {
        let literals = Vec::from_iter(pattern.split('*').map(regex_lite::escape));
        let Ok(regex) = regex_lite::Regex::new(&format!("(?s)^{}$", literals.join("(.*)"))) else {
            fail!(Limit, "'{}' is too long for a pattern", shown(pattern));
        };
        let renamed = |member: &Member| {
            let found = regex.captures(&member.name)?;
            let parts = found.iter().skip(1).flatten().map(|part| part.as_str());
            let name = Vec::from_iter(parts.filter(|part| !part.is_empty())).join(".");
            Some(member.clone().renamed(if name.is_empty() {
                member.name.clone()
            } else {
                name
            }))
        };
        let members: Vec<_> = self.members.iter().filter_map(renamed).collect();
        if members.is_empty() {
            fail!(
                Missing,
                "{collection} has no member that fits '{}'; it has {}",
                shown(pattern),
                self.names()
            );
        }
        self.with_members(&member_label(collection, pattern), members)
    }

    /// Whether the members are tied together by named axes and coordinates.
    pub fn is_dataset(&self) -> bool {
        self.dataset.is_some()
    }

    /// The coordinates of a dataset, whether or not they are members.
    pub fn coordinates(&self) -> &[Coordinate] {
        self.dataset.as_ref().map_or(&[], |it| &it.coordinates)
    }

    /// The coordinate that has this path, if any has.
    pub fn coordinate(&self, path: &str) -> Option<&Coordinate> {
        let (group, name) = split_path(path);
        self.coordinates()
            .iter()
            .find(|it| *it.name == *name && *it.group == *group)
    }

    /// The members that are no coordinates. If there are none, the coordinates stand for them.
    pub fn variables(&self) -> Vec<&Member> {
        let coordinates: HashSet<_> = self.coordinates().iter().map(Coordinate::path).collect();
        let variables = Vec::from_iter(
            self.members
                .iter()
                .filter(|it| !coordinates.contains(&it.name)),
        );
        if variables.is_empty() {
            self.members.iter().collect()
        } else {
            variables
        }
    }

    /// Where one tensor is needed, a collection of one member or one variable stands for that.
    pub fn sole(&self, collection: &str) -> Result<&Member> {
        match &self.variables()[..] {
            [only] => Ok(only),
            [] => fail!(Missing, "{collection} has no members"),
            many => fail!(
                "one tensor is needed, but {collection} has {}: {}; \
                 pick one with PATH:NAME or --key",
                many.len(),
                some_of(many.iter().map(|member| &member.name))
            ),
        }
    }
}

/// The mark that follows `group` in a name that begins with it.
fn below(group: &str, name: &str) -> Option<char> {
    name.strip_prefix(group)?
        .chars()
        .next()
        .filter(|mark| matches!(mark, '.' | '/'))
}

/// Compares names with their runs of digits as numbers, so `layer2` comes before `layer10`.
pub fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    fn key(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
        text.as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
            .map(|run| {
                let digits = &run[run.iter().take_while(|&&byte| byte == b'0').count()..];
                (
                    if run[0].is_ascii_digit() {
                        b'0'
                    } else {
                        run[0]
                    },
                    digits.len(),
                    digits,
                )
            })
    }
    key(a).cmp(key(b)).then_with(|| a.cmp(b))
}
