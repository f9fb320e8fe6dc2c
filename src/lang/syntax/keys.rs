//! Which values of a script may be strings that name members.
//!
//! In `for k in sorted(f): g[k]`, it takes following `k` back to `f` to see that `g` is a dict. So each
//! variable has an *origin*: the strings, or the variable, whose keys it may hold. Only the operations
//! that are known to pass keys on are followed, since a position that is taken for a key would make a
//! dict of a collection that is meant member by member.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::inputs::{Holder, KeyOrigin};
use super::tree::{Argument, Container, Expression, SyntaxTerm, VariablePlace};

/// The functions that give the items of their first argument again.
const RELISTING: [&str; 8] = [
    "dict", "list", "set", "tuple", "sorted", "reversed", "iter", "next",
];
/// The methods that make keys of the keys in their receiver.
#[rustfmt::skip]
const KEEPING_KEYS: [&str; 11] = [
    "keys", "copy", "intersection", "union", "difference",
    "removeprefix", "removesuffix", "strip", "lower", "upper", "format",
];

/// Whether a statement runs whenever the statements around it do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Course {
    Straight,
    /// It lies in a branch or a loop.
    Forked,
}

/// The origins of the variables at the point of the text that has been resolved last. The last assignment
/// in the text counts, whether or not it runs.
#[derive(Default)]
pub struct KeyOrigins<'a> {
    /// The names of the inputs.
    known: &'a [&'a str],
    /// The `def` that this point lies in.
    pub function: Option<Arc<str>>,
    /// Of the variables that have been assigned. Any other, an input or a parameter, is its own origin.
    assigned: HashMap<Holder, Option<KeyOrigin>>,
    /// The global variables that a `def` names. It may run after any later assignment to them.
    pub shared: HashSet<Holder>,
    /// The generation that each name has reached, by its function. Any other is in its first.
    generations: HashMap<(Option<Arc<str>>, Arc<str>), usize>,
}

impl<'a> KeyOrigins<'a> {
    /// At the start of a script with these inputs.
    pub fn new(known: &'a [&'a str]) -> Self {
        Self {
            known,
            ..Self::default()
        }
    }

    /// The variable that a resolved expression is, if it is one.
    pub fn holder(&self, expression: &Expression) -> Option<Holder> {
        let SyntaxTerm::Name(name) = &expression.term else {
            return None;
        };
        Some(match name.place {
            VariablePlace::Local(_) => self.local(&name.text),
            VariablePlace::Global(_) => self.global(&name.text),
        })
    }

    /// The local variable of this name.
    pub fn local(&self, name: &Arc<str>) -> Holder {
        self.latest((
            Some(self.function.clone().unwrap_or_default()),
            name.clone(),
        ))
    }

    /// The global variable of this name.
    pub fn global(&self, name: &Arc<str>) -> Holder {
        self.latest((None, name.clone()))
    }

    fn latest(&self, key: (Option<Arc<str>>, Arc<str>)) -> Holder {
        let generation = self.generations.get(&key).copied().unwrap_or_default();
        let (function, name) = key;
        Holder {
            function,
            name,
            generation,
        }
    }

    /// Has a variable's name stand for a new one from here on, and gives that.
    pub fn renew(&mut self, old: Holder) -> Holder {
        let (key, generation) = ((old.function.clone(), old.name.clone()), old.generation + 1);
        self.generations.insert(key, generation);
        Holder { generation, ..old }
    }

    /// The origin of the keys that a resolved expression may give.
    pub fn of(&self, expression: &Expression) -> Option<KeyOrigin> {
        match &expression.term {
            SyntaxTerm::Text(text) => Some(KeyOrigin::Text(Some(text.clone()))),
            _ if is_textual(expression) => Some(KeyOrigin::Text(None)),
            SyntaxTerm::Tuple(items) | SyntaxTerm::List(items) | SyntaxTerm::Set(items) => {
                let origins: Option<Vec<_>> = items.iter().map(|it| self.of(it)).collect();
                origins?.into_iter().next()
            }
            SyntaxTerm::Dict(entries) => self.of(entries.first()?.0.as_ref()?),
            SyntaxTerm::Name(_) => {
                let holder = self.holder(expression)?;
                let known = self.assigned.get(&holder).cloned();
                known.unwrap_or(Some(KeyOrigin::Variable(holder)))
            }
            SyntaxTerm::Chain(first, links) => {
                (self.of(first)).or_else(|| links.iter().find_map(|link| self.of(&link.operand)))
            }
            SyntaxTerm::Attribute(base, name) if &*name.text == "files" => self.of(base),
            SyntaxTerm::Subscript(parts)
                if matches!(parts[1].term, SyntaxTerm::Number(_) | SyntaxTerm::Slice(_)) =>
            {
                self.of(&parts[0])
            }
            SyntaxTerm::Comprehension(container, _, rest) => {
                match (container, &rest.element.term) {
                    (Container::Dict, SyntaxTerm::Tuple(entry)) => self.of(entry.first()?),
                    _ => self.of(&rest.element),
                }
            }
            _ => match call_of(expression)? {
                (name, operands) if RELISTING.contains(&name) || KEEPING_KEYS.contains(&name) => {
                    self.of(operands.first()?)
                }
                _ => None,
            },
        }
    }

    /// Records `target = value`, and gives each of its variables with the one whose value or copy it gets.
    pub fn assign(
        &mut self,
        target: &Expression,
        value: &Expression,
        course: Course,
    ) -> Vec<(Holder, Holder)> {
        let pairs = unpacked(target, value).into_iter();
        let sources =
            Vec::from_iter(pairs.map(|(to, from)| (to, self.of(from), self.original(from))));
        let mut copies = Vec::new();
        for (target, origin, original) in sources {
            // A function above may read a global variable that gets its first value only here.
            let is_replaced = |old: &Holder| {
                let has_value = old.function.is_some()
                    || self.assigned.contains_key(old)
                    || self.known.contains(&&*old.name);
                let is_placeholder = self.shared.contains(old) && self.assigned.contains_key(old);
                has_value && course == Course::Straight && !is_placeholder
            };
            if let Some(old) = self.holder(target).filter(is_replaced) {
                self.renew(old);
            }
            self.set(target, origin);
            copies.extend(self.holder(target).zip(original));
        }
        copies
    }

    /// The variable that a resolved expression is, or is a copy of.
    fn original(&self, value: &Expression) -> Option<Holder> {
        let (name, operands) = call_of(value).unwrap_or_default();
        match (name, &operands[..]) {
            ("copy", [original]) | ("deepcopy", [.., original]) => self.holder(original),
            _ => self.holder(value),
        }
    }

    /// Records `for target in iterable`.
    pub fn iterate(&mut self, target: &Expression, iterable: &Expression) {
        let (SyntaxTerm::Tuple(targets) | SyntaxTerm::List(targets)) = &target.term else {
            return self.set(target, self.of(iterable));
        };
        self.set(target, None);
        let Some((name, operands)) = call_of(iterable) else {
            return;
        };
        match (name, &targets[..], &operands[..]) {
            ("items", [key, _], [dict]) | ("enumerate", [_, key], [dict, ..]) => {
                self.iterate(key, dict)
            }
            ("zip", ..) => {
                (targets.iter().zip(operands)).for_each(|(to, from)| self.iterate(to, from))
            }
            (_, _, [inner, ..]) if RELISTING.contains(&name) => self.iterate(target, inner),
            _ => {}
        }
    }

    /// Gives a variable an origin. The variables of a tuple get none.
    fn set(&mut self, target: &Expression, origin: Option<KeyOrigin>) {
        match &target.term {
            SyntaxTerm::Tuple(items) | SyntaxTerm::List(items) => {
                items.iter().for_each(|it| self.set(it, None))
            }
            _ => self
                .assigned
                .extend(self.holder(target).map(|it| (it, origin))),
        }
    }
}

/// The two sides of an assignment, item by item if both are written out as tuples.
fn unpacked<'a>(
    target: &'a Expression,
    value: &'a Expression,
) -> Vec<(&'a Expression, &'a Expression)> {
    match (&target.term, &value.term) {
        (SyntaxTerm::Tuple(targets), SyntaxTerm::Tuple(values))
            if targets.len() == values.len() =>
        {
            targets.iter().zip(values).collect()
        }
        _ => vec![(target, value)],
    }
}

/// The name that a call calls, and its positional arguments, after the receiver if it is a method.
fn call_of(expression: &Expression) -> Option<(&str, Vec<&Expression>)> {
    let SyntaxTerm::Call(callee, arguments) = &expression.term else {
        return None;
    };
    let (name, receiver) = match &callee.term {
        SyntaxTerm::Name(name) => (&*name.text, None),
        SyntaxTerm::Attribute(base, name) => (&*name.text, Some(&**base)),
        _ => return None,
    };
    let positional = arguments.iter().filter_map(|argument| match argument {
        Argument::Positional(value) => Some(value),
        _ => None,
    });
    Some((name, receiver.into_iter().chain(positional).collect()))
}

/// Whether an expression is sure to give a string, or several.
fn is_textual(expression: &Expression) -> bool {
    match &expression.term {
        SyntaxTerm::Text(_) | SyntaxTerm::Formatted(_) => true,
        SyntaxTerm::Chain(first, links) => {
            is_textual(first) || links.iter().any(|link| is_textual(&link.operand))
        }
        SyntaxTerm::Call(callee, _) => match &callee.term {
            SyntaxTerm::Attribute(base, name) => match &*name.text {
                "replace" => true,
                "index" | "rindex" | "find" | "rfind" | "count" => false,
                _ => is_textual(base),
            },
            SyntaxTerm::Name(name) => &*name.text == "str",
            _ => false,
        },
        _ => false,
    }
}
