//! Named tensors that belong together, whatever holds them.

use std::collections::HashSet;
use std::rc::Rc;

use super::Entry;
use crate::engine::{Engine, Value};
use crate::error::{Result, error, fail};
use crate::phrases::{did_you_mean, shown, some_of};

/// The free-form strings of a safetensors file.
pub type Metadata = serde_json::Map<String, serde_json::Value>;

type Load = dyn Fn(&Engine) -> Result<Entry>;

#[derive(Clone)]
pub struct Member {
    pub name: String,
    load: Rc<Load>,
}

impl Member {
    /// A member that costs nothing until it is loaded.
    pub fn new(name: String, load: impl Fn(&Engine) -> Result<Entry> + 'static) -> Self {
        Self {
            name,
            load: Rc::new(load),
        }
    }

    pub fn ready(name: String, value: Value) -> Self {
        Self::new(name, move |_| Ok(Entry::Value(value.clone())))
    }

    pub fn load(&self, engine: &Engine) -> Result<Entry> {
        (self.load)(engine)
    }

    pub fn value(&self, engine: &Engine) -> Result<Value> {
        self.load(engine)?.value()
    }
}

/// Where the order of a collection's members comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Whoever made the collection chose it, so it may be the order in which they were computed.
    Stored,
    /// The format keeps none, so the names were sorted.
    ByName,
}

#[derive(Clone)]
pub struct Collection {
    pub members: Vec<Member>,
    pub order: Order,
    pub metadata: Option<Metadata>,
}

/// What a file or a folder holds.
#[derive(Clone)]
pub enum Contents {
    Single(Entry),
    Many(Collection),
}

impl Contents {
    /// The one tensor that this is, or holds. `name` is for the error.
    pub(super) fn entry(&self, engine: &Engine, name: &str) -> Result<Entry> {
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

impl Collection {
    /// In the order given.
    pub fn new(name: &str, members: Vec<Member>) -> Result<Self> {
        let mut seen = HashSet::new();
        if let Some(twice) = members.iter().find(|member| !seen.insert(&member.name)) {
            fail!(
                Damaged,
                "{name} has two members named '{}'",
                shown(&twice.name)
            );
        }
        Ok(Self {
            members,
            order: Order::Stored,
            metadata: None,
        })
    }

    /// With `layer2` before `layer10`.
    pub fn in_natural_order(name: &str, mut members: Vec<Member>) -> Result<Self> {
        members.sort_by(|a, b| natural_order(&a.name, &b.name));
        Ok(Self {
            order: Order::ByName,
            ..Self::new(name, members)?
        })
    }

    /// The first few names, for a message.
    pub fn names(&self) -> String {
        if self.members.is_empty() {
            return "no members".into();
        }
        some_of(self.members.iter().map(|member| &member.name))
    }

    /// The member of that exact name. `collection` is this one's name, for the error.
    pub fn member(&self, collection: &str, name: &str) -> Result<&Member> {
        let found = self.members.iter().find(|member| member.name == name);
        found.ok_or_else(|| {
            error!(
                Missing,
                "{collection} has no member '{}'; it has {}{}",
                shown(name),
                self.names(),
                did_you_mean(name, self.members.iter().map(|member| &*member.name))
            )
        })
    }

    /// Where one tensor is needed, a collection of one stands for its member.
    pub fn sole(&self, collection: &str) -> Result<&Member> {
        match &self.members[..] {
            [only] => Ok(only),
            [] => fail!(Missing, "{collection} has no members"),
            many => fail!(
                "one tensor is needed, but {collection} has {}: {}; \
                 pick one with PATH:NAME or --key",
                many.len(),
                self.names()
            ),
        }
    }
}

/// Runs of digits compare as numbers.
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
