//! Tuples, dicts and sets, and the cell in which whatever can change is shared.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Class, Object};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};

/// Values in a list, a dict or a string, or in a tuple and those nested in it. A short script could
/// otherwise double one until the memory is gone.
const MOST_ITEMS: usize = 1 << 22;
/// Levels of nested tuples, and of lists that are taken as a whole. Code may recurse through them.
pub(super) const MOST_DEPTH: usize = 64;

/// Refuses to make a tuple, list, dict or string of so many values.
#[inline]
pub fn check_item_count(count: usize) -> Result<()> {
    if count > MOST_ITEMS {
        fail!(
            Limit,
            "a tuple, list, dict or string may hold {MOST_ITEMS} values; use an array for more"
        );
    }
    Ok(())
}

/// Refuses containers that nest so deep.
pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth > MOST_DEPTH {
        fail!(Limit, "tuples, lists and dicts may nest {MOST_DEPTH} deep");
    }
    Ok(())
}

/// Which container some [`Items`] are, or are the snapshot of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemsKind {
    Tuple,
    List,
    Dict,
}

/// Values that never change.
pub struct Items {
    pub form: ItemsKind,
    /// One for each value of a dict or a named tuple, and otherwise none.
    pub names: Vec<String>,
    pub values: Vec<Object>,
    nested_count: usize,
    depth: usize,
}

impl Items {
    /// The items, unless they nest too deep or are too many with those nested in them.
    pub(super) fn new(form: ItemsKind, names: Vec<String>, values: Vec<Object>) -> Result<Self> {
        let (mut nested_count, mut depth) = (values.len(), 1);
        for value in &values {
            if let Object::Items(inner) = value {
                nested_count += inner.nested_count;
                depth = depth.max(inner.depth + 1);
            }
        }
        check_item_count(nested_count).and(check_depth(depth))?;
        Ok(Self {
            form,
            names,
            values,
            nested_count,
            depth,
        })
    }
}

/// Something that several objects can change. A chain of any length can be dropped without
/// recursing down all of it.
pub struct Mutable<T: Default + 'static>(RefCell<T>);

impl<T: Default> Mutable<T> {
    /// A new cell with one owner so far.
    pub fn shared(contents: T) -> Rc<Self> {
        Rc::new(Self(contents.into()))
    }
}

impl<T: Default> Deref for Mutable<T> {
    type Target = RefCell<T>;

    fn deref(&self) -> &RefCell<T> {
        &self.0
    }
}

thread_local! {
    /// How many drops of a `Mutable` are under way.
    static DROPPING: Cell<usize> = const { Cell::new(0) };
    /// The contents that lay too deep, and wait for the outermost drop.
    static POSTPONED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

impl<T: Default> Drop for Mutable<T> {
    fn drop(&mut self) {
        const MOST_NESTED_DROPS: usize = 8;
        let (contents, depth) = (self.0.take(), DROPPING.get());
        if depth == MOST_NESTED_DROPS {
            return POSTPONED.with_borrow_mut(|later| later.push(Box::new(contents)));
        }
        DROPPING.set(depth + 1);
        drop(contents);
        while depth == 0
            && let Some(next) = POSTPONED.with_borrow_mut(Vec::pop)
        {
            drop(next);
        }
        DROPPING.set(depth);
    }
}

/// What a key of a dict is compared by. Equal numbers of any type have equal ones.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Hashed {
    None,
    Whole(i128),
    /// The bits of the real and the imaginary part.
    Inexact(u64, u64),
    Text(Arc<str>),
    DType(DType),
    Class(Class),
    Tuple(Vec<Self>),
    /// A function, by its address.
    Identity(Option<usize>),
}

impl Hashed {
    fn of(engine: &Engine, key: &Object) -> Result<Self> {
        let number = match key {
            Object::None => return Ok(Self::None),
            Object::Text(text) => return Ok(Self::Text(text.clone())),
            &Object::DType(dtype) => return Ok(Self::DType(dtype)),
            &Object::Class(class) => return Ok(Self::Class(class)),
            Object::Function(_) | Object::Builtin(_) => return Ok(Self::Identity(key.address())),
            Object::Items(items) => {
                let parts = items.values.iter().map(|it| Self::of(engine, it));
                return parts.collect::<Result<_>>().map(Self::Tuple);
            }
            &Object::Number(number) => number,
            &Object::Scalar(_, value) => value.into(),
            Object::Array(array) if array.shape().is_empty() => array.only_element(engine)?.into(),
            other => fail!("{} cannot be a key; a tuple can", other.described()),
        };
        let (z, whole) = (number.complex(), number.integer());
        Ok(match whole {
            Some(whole) => Self::Whole(whole),
            None if z.im == 0.0 && z.re.fract() == 0.0 && z.re.abs() < i128::MAX as f64 => {
                Self::Whole(z.re as i128)
            }
            None => Self::Inexact(z.re.to_bits(), z.im.to_bits()),
        })
    }
}

/// Keys with their values, in the order in which they came. In a set every value is `None`.
#[derive(Clone, Default)]
pub struct Dict {
    entries: IndexMap<Hashed, [Object; 2]>,
    pub kind: DictKind,
    /// Whether this is an input, which the script may also have meant member by member.
    pub is_input: bool,
}

/// Which of Python's types of dict a [`Dict`] is.
#[derive(Clone, Default)]
pub enum DictKind {
    #[default]
    Plain,
    /// Two of these are equal only if their keys have the same order.
    Ordered,
    /// A missing key has the value 0.
    Counter,
    /// A `defaultdict`, with the function that makes the value of a missing key.
    Defaulting(Object),
}

/// What a loop over a dict gives for each entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DictPart {
    Keys,
    Values,
    Items,
}

impl Dict {
    /// The number of keys.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The value of a key, if there is one. A key that cannot be hashed is an error.
    pub fn get(&self, engine: &Engine, key: &Object) -> Result<Option<&Object>> {
        Ok(self
            .entries
            .get(&Hashed::of(engine, key)?)
            .map(|[_, value]| value))
    }

    /// The value of a key that is a string.
    pub fn named(&self, name: &str) -> Option<&Object> {
        let entry = self.entries.get(&Hashed::Text(name.into()));
        entry.map(|[_, value]| value)
    }

    /// Removes every key.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// Gives a key a value. A key that is there already keeps its place.
    pub fn insert(&mut self, engine: &Engine, key: Object, value: Object) -> Result<()> {
        let entry = self.entries.entry(Hashed::of(engine, &key)?);
        entry.or_insert([key, Object::None])[1] = value;
        check_item_count(self.len())
    }

    /// Removes a key, and gives its value. The other keys keep their order.
    pub fn remove(&mut self, engine: &Engine, key: &Object) -> Result<Option<Object>> {
        let entry = self.entries.shift_remove(&Hashed::of(engine, key)?);
        Ok(entry.map(|[_, value]| value))
    }

    /// The key and the value at a position.
    pub fn entry(&self, at: usize) -> Option<&[Object; 2]> {
        self.entries.get_index(at).map(|(_, entry)| entry)
    }

    /// Each key with its value.
    pub fn entries(&self) -> impl Iterator<Item = &[Object; 2]> {
        self.entries.values()
    }

    /// The keys of a set. Integers ascend, as small ones do in CPython.
    pub fn members(&self) -> Vec<Object> {
        let ranks = self.entries().map(|[key, _]| key.as_index());
        let mut order = Vec::from_iter(ranks.zip(0usize..));
        order.sort_unstable();
        let key = |(_, at): (_, usize)| self.entries[at][0].clone();
        order.into_iter().map(key).collect()
    }

    /// The dict with these strings as its keys.
    pub fn of_names<T: Into<Arc<str>>>(entries: impl IntoIterator<Item = (T, Object)>) -> Self {
        let entry = |(name, value): (T, Object)| {
            let name: Arc<str> = name.into();
            (Hashed::Text(name.clone()), [Object::Text(name), value])
        };
        Self {
            entries: entries.into_iter().map(entry).collect(),
            ..Self::default()
        }
    }
}

impl From<Dict> for Object {
    fn from(dict: Dict) -> Self {
        Self::Dict(Mutable::shared(dict))
    }
}
