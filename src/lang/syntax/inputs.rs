//! How a script uses its inputs, as far as its text shows.
//!
//! A collection is either one dict, or stands for each of its members in turn. That must be known
//! before the script runs, so any sign that a name is a dict counts: a dict's method, a loop over
//! it, a computed string or another dict's key as its index. Signs follow plain assignments and
//! arguments back.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A value that comes from outside the script.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct InputName {
    pub name: String,
    /// For `name['member']`.
    pub member: Option<String>,
}

/// A variable of the script: the function that has it, if any does, and its name.
pub type Holder = (Option<Arc<str>>, Arc<str>);

/// Stands for all the strings that the script spells out, as a variable that no script can name.
pub fn literals() -> Holder {
    (None, "".into())
}

/// The parameter of a call that an argument is for.
#[derive(Clone)]
pub enum Recipient {
    Position(usize),
    Keyword(Arc<str>),
}

/// A function's name, and one of its parameters.
pub type CalledParameter = (Arc<str>, Recipient);

/// An input that the script uses as a dict, if that is a collection.
pub struct Mapping {
    pub name: String,
    /// The input whose items are the only sign of it. Those are keys only if that is a collection too.
    pub indexed_by: Option<String>,
}

/// What the resolver has seen of the script's variables so far.
#[derive(Default)]
pub struct Uses {
    pub variables: Vec<InputName>,
    seen: HashSet<InputName>,
    /// The variables that are used as dicts.
    pub mappings: HashSet<Holder>,
    /// The variables with a string literal as their index.
    pub subscripted: HashSet<Holder>,
    /// Each with the variable that its index may be a key of.
    pub lookups: HashSet<(Holder, Holder)>,
    /// Each with a variable that is assigned to it.
    pub copies: Vec<(Holder, Holder)>,
    /// Each with the variable that is passed.
    pub arguments: Vec<(CalledParameter, Holder)>,
    /// Each with the variable whose key may be passed.
    pub key_arguments: Vec<(CalledParameter, Holder)>,
    /// The names of each function's parameters.
    pub parameters: HashMap<Arc<str>, Vec<Arc<str>>>,
}

/// For each variable, those that are one assignment or one call away from it.
type Links = HashMap<Holder, Vec<Holder>>;

impl Uses {
    /// Records that an input, or one member of it, is read.
    pub fn read(&mut self, name: &str, member: Option<&str>) {
        let (name, member) = (name.into(), member.map(String::from));
        let variable = InputName { name, member };
        if self.seen.insert(variable.clone()) {
            self.variables.push(variable);
        }
    }

    /// Those of the `known` names that are used as dicts.
    pub fn mappings_among(&self, known: &[&str]) -> Vec<Mapping> {
        let as_copy = |((function, to), from): &(CalledParameter, Holder)| {
            let parameter = match to {
                &Recipient::Position(at) => self.parameters.get(function)?.get(at)?,
                Recipient::Keyword(name) => name,
            };
            Some(((Some(function.clone()), parameter.clone()), from.clone()))
        };
        let (mut backwards, mut forwards) = (Links::new(), Links::new());
        let passed = self.arguments.iter().filter_map(as_copy);
        for (to, from) in self.copies.iter().cloned().chain(passed) {
            backwards.entry(to).or_default().push(from);
        }
        for (to, from) in self.key_arguments.iter().filter_map(as_copy) {
            forwards.entry(from).or_default().push(to);
        }
        let inputs_behind = |holders: Vec<&Holder>| {
            let origins = reached(&backwards, holders);
            let is_origin = move |name: &&str| origins.contains(&global(name));
            known.iter().copied().filter(is_origin)
        };
        let indexed_by = |source: &Holder| {
            let keys = reached(&forwards, vec![source]);
            let lookups = self.lookups.iter().filter(|(_, key)| keys.contains(key));
            Vec::from_iter(lookups.map(|(base, _)| base))
        };
        let aliases = self.subscripted.iter().filter_map(|it| backwards.get(it));
        let mut sure = indexed_by(&literals());
        sure.extend(self.mappings.iter().chain(aliases.flatten()));
        let mapping = |name: &str, source: Option<&str>| Mapping {
            name: name.into(),
            indexed_by: source.map(String::from),
        };
        let mut mappings = Vec::new();
        for source in inputs_behind(sure) {
            mappings.push(mapping(source, None));
            let indexed = inputs_behind(indexed_by(&global(source)));
            mappings.extend(indexed.map(|name| mapping(name, Some(source))));
        }
        mappings
    }
}

fn global(name: &str) -> Holder {
    (None, name.into())
}

/// Some variables, and all that any number of links lead to from them.
fn reached<'a>(links: &'a Links, mut open: Vec<&'a Holder>) -> HashSet<Holder> {
    let mut reached = HashSet::new();
    while let Some(holder) = open.pop() {
        if reached.insert(holder.clone()) {
            open.extend(links.get(holder).into_iter().flatten());
        }
    }
    reached
}
