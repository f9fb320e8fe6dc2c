//! How a script uses its inputs, as far as its text shows.
//!
//! A collection is either one dict, or stands for each of its members in turn. That must be known
//! before the script runs, so any sign that a name is a dict counts: a dict's method, a loop over
//! it, a computed string or another dict's key as its index. Signs follow plain assignments and
//! arguments back.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

/// A value that comes from outside the script.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct InputName {
    pub name: String,
    /// For `name['member']`.
    pub member: Option<String>,
}

/// A variable of the script.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Holder {
    /// `None` for a global variable. Comprehensions and lambdas at the top level share the empty name.
    pub function: Option<Arc<str>>,
    pub name: Arc<str>,
    /// How many unrelated variables had the name before this one, in the text.
    pub generation: usize,
}

impl Holder {
    fn of_input(name: &str) -> Self {
        Self {
            function: None,
            name: name.into(),
            generation: 0,
        }
    }
}

/// Where a value that may be a key, or a list of keys, comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum KeyOrigin {
    /// From strings, of which this is the first if the script spells it out.
    Text(Option<Arc<str>>),
    /// From the items of an input or a parameter.
    Variable(Holder),
}

/// The parameter of a call that an argument is for.
#[derive(Clone)]
pub enum Recipient {
    Position(usize),
    Keyword(Arc<str>),
}

/// A function's name, and one of its parameters.
pub type CalledParameter = (Arc<str>, Recipient);

/// What shows that the script uses an input as a dict, if that is a collection.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum DictSign {
    /// A loop, a dict's method, or a computed string as its index.
    Sure,
    /// This string as its index, by way of a variable. In a dataset it may name a coordinate instead.
    Named(Arc<str>),
    /// An item of this other input as its index, which is a key only if that is a dict too.
    ItemOf(String),
}

/// What the resolver has seen of the script's variables so far.
#[derive(Default)]
pub struct Uses {
    pub variables: Vec<InputName>,
    seen: HashSet<InputName>,
    /// The variables that are used as dicts.
    pub mappings: HashSet<Holder>,
    /// Each variable with a string literal that is its index. Of an input itself, that takes one member.
    pub subscripts: HashSet<(Holder, Arc<str>)>,
    /// Each variable with the origin of any other index that may be a key.
    pub lookups: HashSet<(Holder, KeyOrigin)>,
    /// Each variable with one that is assigned to it.
    pub copies: Vec<(Holder, Holder)>,
    /// Each parameter with a variable that is passed for it.
    pub arguments: Vec<(CalledParameter, Holder)>,
    /// Each parameter with the origin of a key that may be passed for it.
    pub key_arguments: Vec<(CalledParameter, KeyOrigin)>,
    /// The parameters of each function, by its name.
    pub parameters: HashMap<Arc<str>, Vec<Holder>>,
}

impl Uses {
    /// Records that an input, or one member of it, is read.
    pub fn read(&mut self, name: &str, member: Option<&str>) {
        let (name, member) = (name.into(), member.map(String::from));
        let variable = InputName { name, member };
        if self.seen.insert(variable.clone()) {
            self.variables.push(variable);
        }
    }

    /// The signs that the `known` names are dicts, each with its name.
    pub fn signs_among(&self, known: &[&str]) -> HashSet<(String, DictSign)> {
        let passed = self.arguments.iter();
        let passed = passed.filter_map(|(to, from)| Some((from.clone(), self.parameter(to)?)));
        let copied = self
            .copies
            .iter()
            .map(|(to, from)| (from.clone(), to.clone()));
        let further_names = Links::of(copied.chain(passed));
        let passed_keys = Links::of(self.key_arguments.iter().filter_map(|(to, from)| {
            Some((KeyOrigin::Variable(self.parameter(to)?), from.clone()))
        }));
        let mut signs = HashSet::new();
        for &name in known {
            let input = Holder::of_input(name);
            let names = further_names.reached_from([input.clone()]);
            let lookups = self.lookups.iter().filter(|(base, _)| names.contains(base));
            let origins = passed_keys.reached_from(lookups.map(|it| it.1.clone()));
            let of_keys = origins.into_iter().filter_map(|origin| match origin {
                KeyOrigin::Text(text) => Some(text.map_or(DictSign::Sure, DictSign::Named)),
                KeyOrigin::Variable(other) if other == Holder::of_input(&other.name) => {
                    Some(DictSign::ItemOf(other.name.to_string()))
                }
                KeyOrigin::Variable(_) => None,
            });
            let of_literals = (self.subscripts.iter())
                .filter(|(base, _)| *base != input && names.contains(base))
                .map(|(_, text)| DictSign::Named(text.clone()));
            let of_uses = (!names.is_disjoint(&self.mappings)).then_some(DictSign::Sure);
            let all = of_keys.chain(of_literals).chain(of_uses);
            signs.extend(all.map(|sign| (name.into(), sign)));
        }
        signs
    }

    fn parameter(&self, (function, recipient): &CalledParameter) -> Option<Holder> {
        let parameters = self.parameters.get(function)?;
        match recipient {
            &Recipient::Position(at) => parameters.get(at).cloned(),
            Recipient::Keyword(name) => parameters.iter().find(|it| it.name == *name).cloned(),
        }
    }
}

/// A directed graph.
struct Links<T>(HashMap<T, Vec<T>>);

impl<T: Clone + Eq + Hash> Links<T> {
    fn of(edges: impl Iterator<Item = (T, T)>) -> Self {
        let mut links = HashMap::<T, Vec<T>>::new();
        edges.for_each(|(from, to)| links.entry(from).or_default().push(to));
        Self(links)
    }

    /// Some nodes, and all that any number of links lead to from them.
    fn reached_from(&self, nodes: impl IntoIterator<Item = T>) -> HashSet<T> {
        let (mut reached, mut open) = (HashSet::new(), Vec::from_iter(nodes));
        while let Some(node) = open.pop() {
            if reached.insert(node.clone()) {
                open.extend(self.0.get(&node).into_iter().flatten().cloned());
            }
        }
        reached
    }
}
