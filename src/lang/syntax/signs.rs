//! Which phrases of a script show that a variable is a dict.
//!
//! The resolver hands over each phrase once its names have their places, in the order of evaluation. What
//! they show is kept as [`Uses`], which draws the conclusions when the whole text has been seen.

use std::sync::Arc;

use super::inputs::{KeyOrigin, Recipient, Uses};
use super::keys::{Course, KeyOrigins};
use super::tree::{Argument, Code, CodeBody, Expression, Relation, SyntaxTerm};

const DICT_METHODS: [&str; 6] = ["items", "keys", "values", "get", "pop", "update"];
/// The functions and the methods that loop over their arguments.
const ITERATING_FUNCTIONS: [&str; 8] = [
    "dict",
    "list",
    "set",
    "tuple",
    "sorted",
    "enumerate",
    "zip",
    "iter",
];
#[rustfmt::skip]
const ITERATING_METHODS: [&str; 8] = [
    "update", "union", "intersection", "difference", "symmetric_difference",
    "issubset", "issuperset", "isdisjoint",
];

/// Looks for signs of dicts in resolved phrases. Each method records one kind of phrase.
pub struct SignFinder<'a> {
    keys: KeyOrigins<'a>,
    pub uses: Uses,
}

impl<'a> SignFinder<'a> {
    /// At the start of a script with these inputs.
    pub fn new(known: &'a [&'a str]) -> Self {
        Self {
            keys: KeyOrigins::new(known),
            uses: Uses::default(),
        }
    }

    /// Whether the point that has been resolved last lies in a `def`.
    pub fn is_in_function(&self) -> bool {
        self.keys.function.is_some()
    }

    /// An expression that is looped over, or has some other use that only a dict of members would allow.
    pub fn mapping(&mut self, expression: &Expression) {
        self.uses.mappings.extend(self.keys.holder(expression));
    }

    /// `target = value`.
    pub fn assignment(&mut self, target: &Expression, value: &Expression, course: Course) {
        let copies = self.keys.assign(target, value, course);
        self.uses.copies.extend(copies);
        if let (SyntaxTerm::Name(name), SyntaxTerm::Function(code, _)) = (&target.term, &value.term)
            && let CodeBody::Lambda(_) = code.body
        {
            let parameters = code.parameters.iter().map(|it| self.keys.local(&it.name));
            (self.uses.parameters).insert(name.text.clone(), parameters.collect());
        }
    }

    /// `for target in iterable`.
    pub fn iteration(&mut self, target: &Expression, iterable: &Expression) {
        self.keys.iterate(target, iterable);
    }

    /// A variable of a comprehension, which has nothing to do with any earlier one of its name.
    pub fn fresh_local(&mut self, name: &Arc<str>) {
        self.keys.renew(self.keys.local(name));
    }

    /// A global variable, wherever the text names it.
    pub fn global(&mut self, name: &Arc<str>) {
        if self.is_in_function() {
            self.keys.shared.insert(self.keys.global(name));
        }
    }

    /// `base[index]`, where it is read.
    pub fn subscript(&mut self, base: &Expression, index: &Expression) {
        match (self.keys.holder(base), &index.term) {
            (Some(holder), SyntaxTerm::Text(member)) => {
                self.uses.subscripts.insert((holder, member.clone()));
            }
            (holder, _) => self.uses.lookups.extend(holder.zip(self.keys.of(index))),
        }
    }

    /// `base[index]`, where it is assigned to or deleted.
    pub fn target_subscript(&mut self, base: &Expression, index: &Expression) {
        match self.keys.of(index) {
            Some(KeyOrigin::Text(_)) => self.mapping(base),
            _ => self.subscript(base, index),
        }
    }

    /// `base.name`.
    pub fn attribute(&mut self, base: &Expression, name: &str) {
        if name == "files" {
            self.mapping(base);
        }
    }

    /// One link of a chain of comparisons that begins with `first`.
    pub fn relation(&mut self, first: &Expression, relation: &Relation, operand: &Expression) {
        // No key is a number. One that the text does not show to be a number is refused when it is sought.
        if matches!(relation, Relation::In | Relation::NotIn) && !is_number(first) {
            self.mapping(operand);
        }
    }

    /// What a call calls.
    pub fn callee(&mut self, callee: &Expression) {
        if let SyntaxTerm::Attribute(base, name) = &callee.term
            && DICT_METHODS.contains(&&*name.text)
        {
            self.mapping(base);
        }
    }

    /// The argument at one position of a call.
    pub fn argument(&mut self, callee: &Expression, position: usize, argument: &Argument) {
        let (value, recipient) = match argument {
            Argument::Positional(value) if !iterates(callee) => {
                (value, Recipient::Position(position))
            }
            Argument::Keyword(name, value) => (value, Recipient::Keyword(name.clone())),
            Argument::Positional(value) | Argument::Keywords(value) => return self.mapping(value),
        };
        if let SyntaxTerm::Name(function) = &callee.term {
            let parameter = || (function.text.clone(), recipient.clone());
            let (holder, origin) = (self.keys.holder(value), self.keys.of(value));
            (self.uses.arguments).extend(holder.map(|it| (parameter(), it)));
            (self.uses.key_arguments).extend(origin.map(|it| (parameter(), it)));
        }
    }

    /// The start of a function, a lambda or a generator. Gives the `def` around it, for [`Self::leave`].
    pub fn enter(&mut self, code: &Code) -> Option<Arc<str>> {
        let around = self.keys.function.clone();
        let name = matches!(code.body, CodeBody::Block(_))
            .then(|| Arc::from(code.signature.split('(').next().unwrap_or_default()));
        self.keys.function = name.clone().or(around.clone());
        let parameters = code.parameters.iter();
        let parameters = parameters.map(|it| self.keys.renew(self.keys.local(&it.name)));
        let parameters = Vec::from_iter(parameters);
        self.uses.parameters.extend(name.map(|it| (it, parameters)));
        around
    }

    /// The end of the code that was entered last.
    pub fn leave(&mut self, around: Option<Arc<str>>) {
        self.keys.function = around;
    }
}

/// Whether a call of this loops over its positional arguments.
fn iterates(callee: &Expression) -> bool {
    match &callee.term {
        SyntaxTerm::Attribute(_, name) => ITERATING_METHODS.contains(&&*name.text),
        SyntaxTerm::Name(name) => ITERATING_FUNCTIONS.contains(&&*name.text),
        _ => false,
    }
}

fn is_number(expression: &Expression) -> bool {
    match &expression.term {
        SyntaxTerm::Prefix(_, inner) => is_number(inner),
        term => matches!(term, SyntaxTerm::Number(_)),
    }
}
