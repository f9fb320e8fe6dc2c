//! How a script uses its inputs, as far as its text shows.
//!
//! A collection is either one dict, or stands for each of its members in turn. That must be known
//! before the script runs, so any sign that a name is a dict counts: a dict's method, a loop over
//! it, a computed string as its index. Signs follow plain assignments and arguments back.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::tree::{Expression, SyntaxTerm};

/// A value that comes from outside the script.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct InputName {
    pub name: String,
    /// For `name['member']`.
    pub member: Option<String>,
}

/// A variable of the script: the function that has it, if any does, and its name.
pub type Holder = (Option<Arc<str>>, Arc<str>);

/// The parameter of a call that an argument is for.
pub enum Recipient {
    Position(usize),
    Keyword(Arc<str>),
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
    /// Each with a variable that is assigned to it.
    pub copies: Vec<(Holder, Holder)>,
    /// A function's name, one of its parameters, and a variable that is passed for it.
    pub arguments: Vec<(Arc<str>, Recipient, Holder)>,
    /// The names of each function's parameters.
    pub parameters: HashMap<Arc<str>, Vec<Arc<str>>>,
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

    /// Those of the `known` names that are used as dicts.
    pub fn mappings_among(&mut self, known: &[&str]) -> Vec<String> {
        let passed = self.arguments.drain(..).filter_map(|(function, to, from)| {
            let parameter = match to {
                Recipient::Position(at) => self.parameters.get(&function)?.get(at)?.clone(),
                Recipient::Keyword(name) => name,
            };
            Some(((Some(function), parameter), from))
        });
        let mut origins: HashMap<Holder, Vec<Holder>> = HashMap::new();
        for (to, from) in self.copies.drain(..).chain(passed) {
            origins.entry(to).or_default().push(from);
        }
        let mut open = Vec::from_iter(self.mappings.union(&self.subscripted).cloned());
        while let Some(holder) = open.pop() {
            for origin in origins.remove(&holder).unwrap_or_default() {
                self.mappings.insert(origin.clone());
                open.push(origin);
            }
        }
        let is_mapping = |name: &&&str| self.mappings.contains(&(None, Arc::from(**name)));
        known
            .iter()
            .filter(is_mapping)
            .map(|&it| it.into())
            .collect()
    }
}

/// Whether an expression is sure to give a string.
pub fn is_textual(expression: &Expression) -> bool {
    match &expression.term {
        SyntaxTerm::Text(_) | SyntaxTerm::Formatted(_) => true,
        SyntaxTerm::Chain(first, links) => {
            is_textual(first) || links.iter().any(|link| is_textual(&link.operand))
        }
        SyntaxTerm::Call(callee, _) => match &callee.term {
            SyntaxTerm::Attribute(base, name) => is_textual(base) || &*name.text == "replace",
            SyntaxTerm::Name(name) => &*name.text == "str",
            _ => false,
        },
        _ => false,
    }
}

/// Whether a loop over an expression is sure to give strings.
pub fn lists_texts(expression: &Expression) -> bool {
    match &expression.term {
        SyntaxTerm::Tuple(items) | SyntaxTerm::List(items) => items.first().is_some_and(is_textual),
        _ => is_textual(expression),
    }
}
