//! Giving the arguments of a call to the parameters of a function, by Python's rules.

use std::sync::Arc;

use smallvec::SmallVec;

use super::object::{Dict, Object};
use super::syntax::tree::{Parameter, Passing};
use crate::error::{Error, Result, error};
use crate::phrases::closest;

/// The values of one call, which are seldom many.
pub type Objects = SmallVec<[Object; 4]>;

/// The arguments of a call as they are written, before each has found its parameter.
#[derive(Clone, Default)]
pub struct CallArguments {
    pub positional: Objects,
    pub keywords: Vec<(Arc<str>, Object)>,
}

/// Why some arguments do not fit a function.
pub enum ArgumentMisfit<'a> {
    Unknown(&'a str),
    Missing(&'a str),
    Twice(&'a str),
    TooMany,
}

impl Parameter {
    fn answers_to(&self, word: &str) -> bool {
        matches!(
            self.passing,
            Passing::Either | Passing::KeywordOnly | Passing::Spread
        ) && (*self.name == *word || self.alias.as_deref() == Some(word))
    }
}

impl ArgumentMisfit<'_> {
    /// The message for the user, which shows the signature and suggests a parameter's name.
    pub fn error(&self, signature: &str, parameters: &[Parameter]) -> Error {
        match *self {
            Self::Unknown(word) => {
                let likely = if matches!(word, "dim" | "dims") {
                    "axis"
                } else {
                    word
                };
                let similar = closest(likely, parameters.iter().map(|it| &*it.name));
                let advice = similar.map_or(String::new(), |it| format!("; did you mean '{it}'?"));
                error!("{signature} has no parameter '{word}'{advice}")
            }
            Self::Missing(name) => error!("{signature} needs '{name}'"),
            Self::Twice(name) => error!("{signature} gets '{name}' twice"),
            Self::TooMany => error!("there are too many arguments for {signature}"),
        }
    }
}

impl CallArguments {
    /// Arguments that are all given by position.
    pub fn of(positional: impl IntoIterator<Item = Object>) -> Self {
        Self {
            positional: positional.into_iter().collect(),
            keywords: Vec::new(),
        }
    }

    /// The positional arguments, and then the others.
    pub fn values(&self) -> impl Iterator<Item = &Object> {
        self.positional
            .iter()
            .chain(self.keywords.iter().map(|(_, value)| value))
    }

    /// Puts `change(value)` in the place of each value.
    pub fn change_each(&mut self, mut change: impl FnMut(Object) -> Result<Object>) -> Result<()> {
        let named = self.keywords.iter_mut().map(|(_, value)| value);
        for value in self.positional.iter_mut().chain(named) {
            *value = change(std::mem::take(value))?;
        }
        Ok(())
    }

    /// Removes the argument of a keyword, and gives it.
    pub fn take(&mut self, keyword: &str) -> Option<Object> {
        let at = self
            .keywords
            .iter()
            .position(|(word, _)| **word == *keyword)?;
        Some(self.keywords.remove(at).1)
    }

    /// The first reason why the arguments do not fit, if there is any.
    pub fn misfit<'a>(&'a self, parameters: &'a [Parameter]) -> Option<ArgumentMisfit<'a>> {
        let is_known = |word: &str| {
            parameters
                .iter()
                .any(|it| it.passing == Passing::Keywords || it.answers_to(word))
        };
        if let Some((word, _)) = self.keywords.iter().find(|(word, _)| !is_known(word)) {
            return Some(ArgumentMisfit::Unknown(word));
        }
        let mut left = self.positional.len();
        for parameter in parameters {
            let taken = match parameter.passing {
                Passing::PositionOnly | Passing::Either => left.min(1),
                Passing::Rest | Passing::Spread => left,
                Passing::KeywordOnly | Passing::Keywords => 0,
            };
            left -= taken;
            let by_name = self
                .keywords
                .iter()
                .filter(|(word, _)| parameter.answers_to(word));
            let is_optional = parameter.has_default
                || matches!(parameter.passing, Passing::Rest | Passing::Keywords);
            match taken.min(1) + by_name.count() {
                0 if !is_optional => return Some(ArgumentMisfit::Missing(&parameter.name)),
                0 | 1 => {}
                _ => return Some(ArgumentMisfit::Twice(&parameter.name)),
            }
        }
        (left > 0).then_some(ArgumentMisfit::TooMany)
    }

    /// A value for each parameter, which the arguments must fit. `default` is given a parameter's
    /// number.
    pub fn bind(
        self,
        parameters: &[Parameter],
        default: impl Fn(usize) -> Object,
    ) -> Result<Objects> {
        let (mut positional, mut keywords) = (self.positional.into_iter(), self.keywords);
        let mut bound = Objects::with_capacity(parameters.len());
        for (number, parameter) in parameters.iter().enumerate() {
            let given = match parameter.passing {
                Passing::Spread if positional.len() < 2 => positional.next(),
                Passing::PositionOnly | Passing::Either => positional.next(),
                Passing::Rest | Passing::Spread => Some(Object::tuple(positional.by_ref())?),
                Passing::Keywords => Some(Dict::of_names(keywords.drain(..)).into()),
                Passing::KeywordOnly => None,
            };
            let by_name = || {
                let at = keywords
                    .iter()
                    .position(|(word, _)| parameter.answers_to(word))?;
                Some(keywords.remove(at).1)
            };
            bound.push(given.or_else(by_name).unwrap_or_else(|| default(number)));
        }
        Ok(bound)
    }
}
